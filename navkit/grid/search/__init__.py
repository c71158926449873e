"""The searches on a grid, in reading order.

- `router`: chooses a search for each query, runs it, and turns its result into a path.
- `node_pool`: the costs and parents of the nodes, and the base class of the searches.
- `astar`: A* from cell to cell, with BFS, Dijkstra, greedy search and Theta* as variants.
- `jps`: jump point search, which scans the `bitboards`.
- `subgoals`, `subgoal_search`: JPS with its jumps listed in advance, and look-ups in hub labels.
- `core_search`: the look-up for large grids, where only some subgoals have labels.
- `clusters`, `hpa`: hierarchical search.
- `wide_router`: paths for bodies wider than a cell, by `any_angle_jps` or else `wide_search`, and
  then `tightening`.
- `dstar`: the grid as a graph for D* Lite.
- `path_builder`: from cells to points, and smoothing.
- `node_labeller`: describes nodes to someone who steps through a search.
"""
