"""Named areas on a grid, in reading order.

- `painter`: keeps in each cell the kind of area that it is in.
- `filters`: makes a query filter for each table of costs.
- `cost_areas`: turns the cells' own costs into areas, for a mesh.
"""
