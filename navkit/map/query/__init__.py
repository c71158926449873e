"""Path queries and the other questions that a game asks of a map, for any kind of map.

A blocking `find_path` passes through the first four modules in order:

- `queries`: the compiled entry points, which check the arguments and borrow a search.
- `path_search`: one query from end to end, as a state machine that can pause.
- `interfaces`: the parts of that search which a mesh or a grid supplies.
- `path`: the result, and the test of whether a path is still walkable after an edit.

The parts that those use:

- `edit_view`: which of the waiting edits a path query must see.
- `wall_query`: point location, wall distances, raycasts and sliding.
- `ray_caster`: many raycasts in a row.
- `clear_point`: the nearest point at which a body fits.
- `widen`: turns the path of a point into the path of a disc.
- `height_profile`: the heights along a path on a 3D mesh.
- `status`, `results`: the small public result types.

Off-mesh links:

- `link_search`: the route to one goal. It chooses between the next two.
- `leg_search`: tries the walks between a few links.
- `link_scout`: searches the ground with many links as edges.
- `link_access`: where a body gets on and off each link, and what it pays.
- `link_estimate`, `link_reach`: lower bounds on cost; the regions that links lead to.
- `link_nodes`: lists of links, and a route over them.

Goals that are more than one point:

- `goal_search`: the cheapest of several points.
- `thing`, `thing_search`: a goal that has a shape, and the place soonest reached beside it.

Other ways to run a query:

- `path_request`: in slices, under a world's budget.
- `batch`, `batch_threads`: many at once, without the GIL.
- `stepping`: one expansion at a time, for a `Stepper`.
- `flee`, `nearby_points`: `flee_point` and `random_points(near=)`, which are built from the others.
"""
