"""Turn-based movement on a board of square or hexagonal cells.

A game names a cell by its `(x, y)`. The kernels number cells row by row, inside a border of walls
that is one cell thick, as a grid's do. In reading order:

- `board`: the public methods that `Grid` and `HexGrid` share. `queries` is their compiled side.
- `records`, `lattice`: the structs, and which cells are neighbours.
- `arguments`, `game_array`: reading the cells, masks and arrays that a game passes in.
- `board_state`, `entry_costs`: what is on the board, and what each cell costs in one call.
- `node_pool`, `search`: A* and Dijkstra's algorithm, which find every cheapest route.
- `enclosure`: ending a search early when its goal is shut in.
- `straightest`: choosing one of those routes.
- `movement_range`, `reached_cells`: the public `MovementRange`, and its storage.
- `locks`: one lock for a board, and for a backend that it builds later.
"""
