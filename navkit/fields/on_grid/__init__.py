"""Flow fields on a grid, in reading order.

- `grid_flood`: the flood, which runs a solver and its repairs, and crosses links.
- `sources`: the goals and links at which ways start.
- `solver`: the cost of each cell, and the queue of cells to expand.
- `dijkstra`, `fast_marching`: the two solvers, for a grid's own moves and for any angle.
- `repair`: updates a solver's costs after an edit.
"""
