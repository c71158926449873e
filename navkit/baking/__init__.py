"""Bakes the walkable ground out of 3D scenery.

Recast turns scenery into voxels. Here it stays as polygons, so walls lie where the scenery has
them, no doorway is lost, and the work follows the number of triangles and not the area.

Words used throughout:

- The plan is the view from above. Triangles are (n, 3, 3) `corners`, with the height last.
- A gentle triangle is one that is not too steep to walk on, whichever way it is wound.
- A tile is a convex piece of ground, and a joint is where two tiles meet within a step.
- The snap is the length below which two lines, or two heights, count as one.

In reading order:

- `baker`: the whole process, from triangles to `Floors`.
- `slopes`, `cracks`: find the gentle triangles, and bridge the cracks between them.
- `facets`: join pairs of triangles into quadrilaterals, called facets.
- `partition`, `regions`: cut the plan into convex regions that each lie on one facet.
- `carving`, `tiles`: take out what is in a body's way, and keep the rest as tiles.
- `joints`: join the tiles.
- `islands`, `solids`: leave out ground that is too narrow, or inside a solid.
- `polygons`, `simplifying`, `flipping`: make few and well shaped triangles of the tiles.
- `ramps`: give them heights, with no jumps.
- `heightmap`: the triangles of a heightmap, which needs none of the above.
- `clearance`: whether a jump is clear of the scenery.
- `records`, `primitives`: structs, and arithmetic on them.
"""
