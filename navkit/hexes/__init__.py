"""Maps of hexagons. They have no backend of their own: steps use `turns`, and the rest a mesh.

The cells are the truth, and the mesh follows them. In reading order:

- `hex_grid`: the public class `HexGrid`.
- `arrays`: the cells, and where each lies.
- `rasterizer`: finding the cells under a shape, or under a map's obstacles.
- `area_raster`: finding the area that each cell is in.
- `ground`: the mesh of the cells, and the shapes that keep it in step with their edits.
- `cost_patches`, `terrain`: the cells' costs on that mesh.
- `loading`: the cells of a level file, and of a saved map.
"""
