"""Paths that a vehicle can drive: straight lines, and arcs no tighter than its turning radius.

This package sees a map only through its wall query and its plain `PathSearch`, so the same code
serves meshes, grids and stacked floors. In reading order:

- `records`: poses, motions, and what a query says of the vehicle and its trip.
- `trigonometry`, `motions`: angles with the same bits everywhere, and where an arc leads.
- `curves`: the shortest ways between two poses in the open (Dubins, and Reeds and Shepp).
- `road`: whether a motion is clear of walls, and what it costs.
- `guides`, `buckets`: the plain paths that lead the search, and its hash table.
- `lattice`: how finely the search steps, and which poses count as alike.
- `tree`: hybrid A* from one end.
- `polish`: takes the kinks out of a route.
- `search`: one query from end to end. Start here.
- `track`: the result, as a `Path` that knows its arcs.
- `request`: the query behind `find_path` and `request_path`.

`navkit.steering.drive` moves agents along these paths.
"""
