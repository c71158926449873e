"""Areas: ground that costs more or less to cross, or that is forbidden.

The mesh has vertices only on walls, so the borders of areas are not among its edges. Instead a
query that needs them cuts each face that it comes to into pieces, which each lie in one area. A
rate is the cost of one unit of length.

In reading order:

- `terrain`: makes a mesh's query filters from the parts below.
- `border_index`, `rates`: where the areas are, and what each costs under one filter.
- `pieces`, `tile_cutter`, `face_cdt`: the lazy mesh of pieces, and how one triangle is cut.
- `bottlenecks`, `clear_spans`, `piece_meshes`: pieces and portals for a body with a radius.
- `filtered`, `filtered_backend`: walls, regions and nearest points where areas are forbidden.
- `router`: the stages of a path query on the pieces.
- `astar`, `funnel_pool`, `estimates`: the search for a corridor of pieces, and its heuristic.
- `string_pulling`, `pinned_corridor`, `segment_cost`: the cheapest path through that corridor.
- `cost_landmarks`: measures landmarks that know the areas' costs.
"""
