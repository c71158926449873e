"""Finds paths on a mesh where all ground costs the same. `areas/` handles the rest.

In reading order:

- `router`: the stages of one query, from the search to the finished points.
- `corridor_search`: what the two searches share.
- `astar`: A* over portals, which is quick and nearly shortest.
- `polyanya`, `cones`, `shadows`: the exact search, its cones of sight, and its geometry at corners.
- `corner_search`, `sights`, `shadow_sweep`: the same search, keeping what each corner sees.
- `funnel`: pulls a corridor of faces tight.
- `nearest`: the nearest place where a body fits.
- `node_labeller`: describes search nodes for `step_path`.
- `hub_labels`, `hub_query`: what `prepare()` stores, and how a path is looked up in it.
- `hub_building`, `visibility`, `hub_pruning`: how `prepare()` computes that.
"""
