"""Bakes the walkable ground out of 3D scenery.

Recast turns scenery into voxels. Here it stays as polygons, so walls lie where the scenery has
them, no doorway is lost, and the work follows the number of triangles and not the area.

Words used throughout:

- The plan is the view from above. Points have their height last.
- A gentle triangle is one that is not too steep to walk on, whichever way it is wound.
- A facet is a triangle, or two that make a flat quadrilateral.
- A tile is a convex piece of ground, and a joint is where two tiles meet within a step.
- The snap is the length below which two lines, or two heights, count as one. It is a 256th
  of the resolution. The rounding is far smaller: it is the error of the arithmetic.

In reading order:

- `baker`, `walker`: the whole process, and its options.
- `shells`, `solids`: find the closed shapes. Nothing inside a solid is ground.
- `slopes`, `cracks`: find the gentle triangles, and bridge the cracks between them.
- `quads`, `facets`: join triangles into facets, and tell how one lies to a part of the plan.
- `partition`, `regions`: cut the plan into convex regions that each lie on one facet.
- `carving`, `tiles`: take out what is in a body's way, and keep the rest as tiles.
- `joints`: join the tiles.
- `islands`: measure the connected parts, to leave out the narrow ones and those in solids.
- `polygons`, `plan_mesh`: cut the tiles into triangles.
- `simplifying`, `flipping`: make those few and well shaped.
- `ramps`: give them heights, with no jumps.
- `heightmap`: the triangles of a heightmap, which needs none of the above.
- `clearance`: whether a jump is clear of the scenery.
- `records`, `primitives`, `union_find`: structs, and arithmetic on them.
"""
