"""An LDtk project: which of its cells, tiles and entities a name chooses."""

import pathlib
from collections.abc import Callable

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.document import CellCounter, Document
from navkit.formats.files import Json, blaming
from navkit.formats.lattices import Pair, Patch
from navkit.formats.ldtk.definitions import Definitions
from navkit.formats.ldtk.levels import PlacedLevel, read_levels
from navkit.formats.level import check_cells
from navkit.formats.names import listed
from navkit.formats.regions import Region, box
from navkit.geometry.arguments import BoolArray, IntArray

TILE_ID_PREFIX = "tile="


class LDtkProject(Document):
    """A project or a level file, narrowed to one world or one level of it."""

    def __init__(self, content: Json, folder: pathlib.Path, level: str | None) -> None:
        self._levels = read_levels(content, folder, level)
        self._layers = [(level, layer) for level in self._levels for layer in level.layers]
        self._definitions = Definitions(content.get("defs", {}))
        self._cells = CellCounter()
        self._chosen_sides: list[int] = []

    def choices(self) -> dict[str, list[str]]:
        """Its layers, IntGrid values and entities, and the tags of its entities and tiles."""
        layers, known = [layer for _, layer in self._layers], self._definitions
        entities = [entity for layer in layers for entity in layer["entityInstances"]]
        entity_tags = set().union(*known.entity_tags.values(), *map(known.tags_on, entities))
        return {
            "layers": list(dict.fromkeys(layer["__identifier"] for layer in layers)),
            "values": [f"{layer}/{v}" for layer, names in known.values.items() for v in names],
            "entities": sorted({*known.entity_tags, *(e["__identifier"] for e in entities)}),
            "entity tags and fields": listed(entity_tags),
            "tile tags": listed(tag for layer in layers for tag in known.tile_tags(layer)),
        }

    def menu(self) -> str:
        """The names, and also the range of the tile ids."""
        count = max((self._definitions.tile_count(layer) for _, layer in self._layers), default=0)
        ids = f" Its tiles: '{TILE_ID_PREFIX}0' to '{TILE_ID_PREFIX}{count - 1}'."
        return super().menu() + (ids if count else "")

    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        """The name is tried as a layer, then as a value or an entity, and then as a tag."""
        layer_names = {layer["__identifier"] for _, layer in self._layers}
        within, _, part = (name, "", "") if name in layer_names else name.rpartition("/")
        if within not in layer_names:
            within, part = "", name
        if not within and not part:
            return False
        for add in (self._add_named, self._add_tagged):
            is_known = False
            for level, layer in self._layers:
                if within in ("", layer["__identifier"]):
                    # A bare number is an IntGrid value. Within a layer of tiles, it is a tile's id.
                    is_id = within and part.isdecimal() and layer["__type"] != "IntGrid"
                    with blaming(f"layer {layer['__identifier']!r} of {level.name}"):
                        is_known |= add(level, layer, TILE_ID_PREFIX * bool(is_id) + part, region)
            if is_known:
                return True
        return False

    def _add_named(self, level: PlacedLevel, layer: Json, name: str, region: Region) -> bool:
        """Add the IntGrid values or the entities of that name. With none, add the whole layer."""
        if layer["__type"] == "Entities":
            chosen = [e for e in layer["entityInstances"] if name in ("", e["__identifier"])]
            _add_entities(level, layer, chosen, region)
            return bool(chosen) or not name or name in self._definitions.entity_tags
        if layer["__type"] != "IntGrid":
            if not name:
                self._add_cells(level, layer, lambda: _cells_under(layer, _tiles(layer)), region)
            return not name
        if not name:
            self._add_cells(level, layer, lambda: _read_values(layer) != 0, region)
        elif values := self._definitions.values_named(layer, name):
            self._add_cells(level, layer, lambda: np.isin(_read_values(layer), values), region)
        else:
            return False
        return True

    def _add_tagged(self, level: PlacedLevel, layer: Json, tag: str, region: Region) -> bool:
        """Add the entities or the tiles that have the tag. An IntGrid's tiles are its rules'."""
        known = self._definitions
        if layer["__type"] == "Entities":
            chosen = [entity for entity in layer["entityInstances"] if tag in known.tags_on(entity)]
            _add_entities(level, layer, chosen, region)
            return bool(chosen) or any(tag in tags for tags in known.entity_tags.values())
        ids, number = known.tile_tags(layer).get(tag), tag.removeprefix(TILE_ID_PREFIX)
        is_defined = ids is not None
        if ids is None and number != tag and number.isdecimal():
            ids, is_defined = {int(number)}, int(number) < known.tile_count(layer)
        tiles = [tile for tile in _tiles(layer) if tile.get("t") in ids] if ids else []
        if is_defined or tiles:
            self._add_cells(level, layer, lambda: _cells_under(layer, tiles), region)
        return is_defined or bool(tiles)

    def _add_cells(
        self, level: PlacedLevel, layer: Json, read: Callable[[], BoolArray], region: Region
    ) -> None:
        """`read` gives the chosen cells. It is called once the layer's size has been checked."""
        columns, rows, side = layer["__cWid"], layer["__cHei"], layer["__gridSize"]
        self._cells.add(abs(columns * rows))
        check_cells(columns, rows)
        if side <= 0:
            raise FormatError(f"its cells are {side} pixels wide")
        self._chosen_sides.append(side)
        corner = _corner_of(level, layer)
        patch = Patch.of_squares(read(), side, corner)
        if corner == level.corner and (columns * side, rows * side) == (level.width, level.height):
            region.add_patch(patch)
        else:  # cells that hang over the edge must not reach into the next level
            pieces = shapely.get_parts(shapely.intersection(patch.polygons(), level.box))
            region.add_geometries(pieces[shapely.area(pieces) > 0])

    def whole(self) -> Region:
        """The rectangles of all the levels."""
        region, side = Region(), self.tile_side()
        for level in self._levels:
            if level.width <= 0 or level.height <= 0:
                raise FormatError(f"{level.name} is {level.width} by {level.height} pixels")
            if level.width % side or level.height % side:
                region.add_figure(box((float(level.width), float(level.height)), level.corner))
            else:
                columns, rows = level.width // side, level.height // side
                check_cells(columns, rows)
                self._cells.add(columns * rows)
                cells = np.ones((rows, columns), bool)
                region.add_patch(Patch.of_squares(cells, side, level.corner))
        return region

    def tile_side(self) -> int:
        """Layers may differ in the size of their cells. This is the finest chosen so far."""
        sides = self._chosen_sides or [layer["__gridSize"] for _, layer in self._layers]
        return min(sides, default=1)


def _corner_of(level: PlacedLevel, layer: Json) -> Pair:
    key = "__pxTotalOffset" if "__pxTotalOffsetX" in layer else "pxOffset"
    return level.corner[0] + layer.get(f"{key}X", 0), level.corner[1] + layer.get(f"{key}Y", 0)


def _add_entities(level: PlacedLevel, layer: Json, entities: list[Json], region: Region) -> None:
    """An entity covers its box. Its position is that of its pivot, which may be anywhere in it."""
    (left, top), side = _corner_of(level, layer), float(layer["__gridSize"])
    for entity in entities:
        width, height = (float(entity.get(key, side)) for key in ("width", "height"))
        (x, y), (across, down) = entity["px"], entity.get("__pivot", (0, 0))
        corner = left + (x - across * width), top + (y - down * height)
        region.add_figure(box((width, height), corner))


def _tiles(layer: Json) -> list[Json]:
    return [*layer.get("gridTiles", []), *layer.get("autoLayerTiles", [])]


def _cells_under(layer: Json, tiles: list[Json]) -> BoolArray:
    columns, rows, side = layer["__cWid"], layer["__cHei"], layer["__gridSize"]
    cells = np.zeros((rows, columns), bool)
    for tile in tiles:
        column, row = (pixel // side for pixel in tile["px"])
        if 0 <= column < columns and 0 <= row < rows:
            cells[row, column] = True
    return cells


def _read_values(layer: Json) -> IntArray:
    """An IntGrid's values as [row, column], with 0 for an empty cell."""
    columns, rows = layer["__cWid"], layer["__cHei"]
    if "intGridCsv" in layer:
        values = np.array(layer["intGridCsv"], np.int32)
        if values.size != columns * rows:
            raise FormatError(f"it has {values.size:,} values for {columns} by {rows} cells")
        return values.reshape(rows, columns)
    values = np.zeros((rows, columns), np.int32)
    for cell in layer["intGrid"]:  # before 0.8, cells were listed, and values began at 0
        values.flat[cell["coordId"]] = cell["v"] + 1
    return values
