"""Spatial indexes, which find what lies near a point or a box without looking at everything.

- `box_tree`: a packed R-tree, for items that never move.
- `quadtree`: a loose quadtree, for items that come and go.
- `pairs`: finds all the pairs of points, segments or triangles that coincide or come close.
"""
