"""Path queries and the other questions that a game asks of a map, for any kind of map.

A blocking `find_path` passes through the first four modules in order:

- `queries`: the compiled entry points, which check the arguments and borrow a search.
- `path_search`: one query from end to end, as a state machine that can pause.
- `interfaces`: the parts of that search which a mesh or a grid supplies.
- `path`: the result, and the test of whether a path is still walkable after an edit.

The parts that those use:

- `wall_query`: point location, wall distances, raycasts and sliding.
- `clear_point`: the nearest point at which a body fits.
- `widen`: turns the path of a point into the path of a disc.
- `link_search`: the search over off-mesh links, and toward several goals.
- `height_profile`: the heights along a path on a 3D mesh.
- `status`, `results`: the small public result types.

Other ways to run a query:

- `path_request`: in slices, under a world's budget.
- `batch`, `batch_threads`: many at once, without the GIL.
- `stepping`: one expansion at a time, for a `Stepper`.
- `flee`: `flee_point`, which is built from the other queries.
"""
