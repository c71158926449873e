"""Areas: ground that costs more or less to cross, or that is forbidden.

A mesh has vertices only on walls, so the borders of areas are not among its edges. Costs are
searched on an overlay, a finer mesh whose pieces each lie in one area. Forbidden areas become walls
of a derived mesh. A rate is the cost of one unit of length.

In reading order:

- `overlay`, `face_splitter`, `face_cdt`: the finer mesh, and how one face is split.
- `area_cache`: keeps the overlay in step with the map's areas.
- `segment_cost`: the rates under one query filter, and the cost of a straight line.
- `router`: the stages of a path query where costs vary.
- `astar`, `funnel_pool`: the search for a corridor of pieces.
- `string_pulling`, `pinned_corridor`: the cheapest path through that corridor.
- `cost_landmarks`: a heuristic that knows the areas' costs.
- `terrain`: makes a mesh's query filters from these parts.
- `cutter`, `exclusion`: the derived meshes without forbidden areas.
"""
