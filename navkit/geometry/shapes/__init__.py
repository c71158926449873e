"""The shapes that a game gives for ground, obstacles and areas.

- `reading`: turns point lists, rectangles and sprites into valid shapely geometry.
- `union`: merges polygons, with the same result on every platform.
- `prisms`: splits a shape on a 3D mesh into its plan and its range of heights.
- `contours`: holds a shape's segments in an array that the editing kernels can read.
"""
