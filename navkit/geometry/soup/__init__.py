"""Turns a triangle soup, as a 3D tool exports it, into a connected walkable surface.

The triangles are an (n, 3, 3) array called `corners`. Each corner is x and y in plan, then its
height. Corner k of face f is numbered 3f + k, and so is the edge that starts there.

- `floors`: the whole process, from the soup to `Floors`.
- `stitching`: closes cracks and T-junctions, and finds which edges join.
- `indexed`: the same triangles as points and indexes, which is how scenery is kept.
- `planes`: the area, normal, gradient and heights of each triangle.
- `height_gaps`: the vertical distance between triangles that overlap in plan.
"""
