"""Navigation meshes: walkable ground of any shape, cut into triangles.

One mesh serves bodies of every radius, because it is not shrunk from the walls as Detour's is.
Instead every bottleneck is an edge, and a search skips the edges that are too short for the body.

Words used throughout:

- A face is a triangle. A portal is an edge between two faces, and a wall is an edge with no face
  beyond it. Every vertex lies on a wall.
- A reflex corner is a vertex whose walls jut into the ground. Shortest paths bend only there.
- The base mesh is the mesh as it was built, before any obstacle or other edit.
- The tolerance is the length below which a difference counts as rounding.
- The plan is the view from above. A mesh is stacked if some of its faces overlap in plan.

In reading order:

- `mesh`: the public `NavMesh` and `SurfaceMesh`.
- `records`, `triangles`: the structs, and the half-edge mesh that is made of them.
- `backend`: gives the map's queries their searches and indexes.
- `wall_query`, `face_hints`: locating points, and finding walls.
- `strip_flood`, `line_walk`: following a moving disc, and a line.
- `connectivity`: whether a body can get from one face to another, without a search.
- `saving`, `tables`, `loading`: a mesh in a file.
- `building/`: from shapes to triangles.
- `search/`: Polyanya, A*, the funnel and hub labels.
- `edit/`: retriangulating round an obstacle.
- `areas/`: ground that costs more, or is forbidden.
- `surface/`: heights, ramps and floors.
"""
