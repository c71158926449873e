"""3D meshes: ramps, bridges and floors over one another.

A 3D mesh is searched in plan, by adjacency, so its faces may overlap. As in Detour, the sloping
triangles are kept beside it as a detail mesh, which only gives heights.

In reading order:

- `baked`: the sloping triangles, from scenery.
- `ready_made`, `seams`: the same, from a navmesh that another tool made.
- `building`, `vertex_removal`: from the sloping triangles to a mesh that can be searched.
- `height_query`: the height at a point.
- `path_heights`: the heights along a path.
- `hills`: leads a path round a hill.
- `picking`, `jumps`: where a ray meets the ground, and where a body can jump.
- `backend`: gives points of the plan their heights.
- `stacked`, `cutting`: edits of a stacked mesh.
- `validation`, `saving`: checks on a 3D mesh that comes from a file.
"""
