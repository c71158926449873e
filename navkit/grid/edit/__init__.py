"""Changing the cells of a grid, in reading order.

- `cell_array`: the views `Grid.walkable` and `Grid.cost`, which a game assigns to.
- `patcher`: applies each change as a patch that can be undone.
- `rasterizer`: finds the cells that an obstacle's shape covers.
"""
