"""What every kind of map does, written once. `navmesh` and `grid` supply the rest.

A map has two sides. `Map` is the public Python class, which holds the lock and the help. Its
`Backend` is the compiled side, which searches and steering read.

- `map`: `Map`. Its methods are in `path_queries`, `place_queries`, `shape_edits` and
  `areas_and_links`, which share a `core`.
- `backend`: `Backend`, which each kind of map extends, and `QueryFilter`, what a query may cross.
- `query/`: how a query is answered.
- `edit/`: how an edit reaches the backend.
- `obstacles`, `areas`, `links`: the handles that edits return.
- `link_table`, `area_index`: where the links and areas are. `outlines` tests points against shapes.
- `things`: reads an obstacle, area or geometry that is given as a goal.
- `terrain`: the map's areas, and the filters made from them. `guides` speeds those up.
- `prepare`: `Map.prepare` as work that can pause.
- `saving/`: maps to files and back.
- `records`: constants and C structs.
"""
