"""Builds a mesh from shapes, triangles or cells.

In reading order:

- `outline`: turns every kind of input into segments and a test for ground.
- `triangulate`: the constrained Delaunay triangulation of an outline.
- `noding`: welds points, and splits segments that cross.
- `adjacency`, `measures`: compiled helpers for triangles that are still plain arrays.
- `refine`: makes every bottleneck an edge, so that one mesh serves all radii.
- `dead_ends`: ranks the faces, so that searches can skip dead ends.
- `landmarks`: measures the distances behind the searches' heuristic.
- `hole_filling`: triangulates small holes, for edits, areas and 3D meshes.
"""
