"""Maps of square cells: how they are stored, searched and edited.

The kernels number cells row by row, inside a border of walls that is one cell thick. "Cell space"
is the system of coordinates in which a cell is one unit wide, and the border's first cell starts at
(0, 0). In reading order:

- `grid`: the public class `Grid`. `arguments` checks what it is given, and `arrays` keeps that.
- `records`, `move_tables`, `cells`: directions, the moves that neighbours allow, and the open
  cells. `edit_log` says which have changed.
- `costs`: what it costs to enter each cell.
- `backend`: the grid as queries and steering see it. `algorithms` lists what they may ask for.
- `wall_query`, `lines`: walls and sight.
- `clearance`, `nearest`: where a body has room.
- `connectivity`, `tile_regions`: reachability.
- `search/`: A*, JPS, HPA*, subgoal graphs, D* Lite, and the search for bodies wider than a cell.
- `coarse_route`, `replanner`: the public handles on HPA* and D* Lite.
- `precompute/`: the tables that make searches quicker.
- `edit/`: changing cells, directly or with obstacles.
- `areas/`: named areas and their costs.
- `saving`, `tables`: a grid in files and rollbacks.
"""
