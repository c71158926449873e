"""Areas: ground that costs more or less to cross, or that is forbidden.

The mesh has vertices only on walls, so the borders of areas are not among its edges. Instead a
query that needs them cuts each face that it comes to into pieces, which each lie in one area. A
rate is the cost of one unit of length.

In reading order:

- `terrain`: makes a mesh's query filters from the parts below.
- `border_index`, `rates`: where the areas are, and what each costs under one filter.
- `tiles`, `pieces`: the lazy mesh of pieces. `tile_cutter` and `face_cdt` cut one triangle.
- `bottlenecks`, `clear_spans`, `piece_meshes`: pieces and portals for a body with a radius.
- `filtered`, `filtered_backend`: walls, regions and nearest points where areas are forbidden.
- `router`: the stages of a path query on the pieces.
- `astar`, `portal_search`, `funnel_pool`: the search for a corridor. `estimates` is its heuristic.
- `string_pulling`, `pinned_corridor`, `segment_cost`: the cheapest path through that corridor.
- `guides`, `cost_landmarks`: a guide is landmarks that know some costs; how one is measured.
- `guidance`: which guides a mesh keeps, and how searches pay for them.
- `records`: structs and constants.
"""
