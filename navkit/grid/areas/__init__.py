"""Named areas on a grid, in reading order.

- `raster`: finds the area that each cell is in.
- `filters`: makes a query filter for each table of costs, and keeps them all in step with edits.
"""
