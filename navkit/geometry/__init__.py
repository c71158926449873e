"""Geometry that knows no kind of map: vectors, shapes, spatial indexes and checks on arguments.

"In plan" means as seen from above, with heights left out. In reading order:

- `records`: the structs, such as `Vec` and `Extent`.
- `arrays`, `scratch`: typed arrays, lists that grow, and large arrays that are used only in part.
- `vectors`, `extents`: arithmetic on points and on axis-aligned boxes.
- `half_edges`: going round a triangle.
- `sweeps`, `clipping`, `refraction`: a moving disc, a polygon cut by a line, and Snell's law.
- `angles`: sines and cosines that are the same on every platform.
- `hashing`: the hash function behind checksums and hash tables.
- `scalars`, `arguments`: checks on the numbers, points and arrays that a game passes in.
- `positions`, `axes`: conversion between the game's 3D axes and a plan with heights.
- `shapes/`: reading the shapes that a game gives for ground, obstacles and areas.
- `spatial/`: spatial indexes, and finding pairs of things that are close together.
- `soup/`: cleaning loose 3D triangles into a connected walkable surface.
"""
