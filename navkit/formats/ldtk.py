"""LDtk projects, from version 0.4 on."""

import pathlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.files import blaming, parse_json, read_text
from navkit.formats.lattices import Patch
from navkit.formats.layers import ChoiceError, Document
from navkit.formats.level import check_cells
from navkit.formats.regions import Region, box
from navkit.geometry.arguments import IntArray

Json = dict[str, Any]


class Room(NamedTuple):
    """What LDtk calls a level, and its place in the world."""

    name: str
    corner: complex
    width: int
    height: int
    layers: list[Json]

    @property
    def box(self) -> shapely.Polygon:
        x, y = self.corner.real, self.corner.imag
        return shapely.box(x, y, x + self.width, y + self.height)


class LDtkProject(Document):
    def __init__(self, content: Json, folder: pathlib.Path, level: str | None) -> None:
        self._worlds: list[Json] = content.get("worlds") or [
            content if "levels" in content else {"levels": [content]}
        ]
        self._rooms = [
            Room(raw["identifier"], corner, raw["pxWid"], raw["pxHei"], _layers(raw, folder))
            for raw, corner in self._placed(level)
        ]
        _check_apart(self._rooms)
        self._values = {
            layer["identifier"]: _value_names(layer)
            for layer in content.get("defs", {}).get("layers", [])
        }
        self._sides: list[int] = []

    def _placed(self, name: str | None) -> list[tuple[Json, complex]]:
        levels = [level for world in self._worlds for level in world["levels"]]
        if chosen := [level for level in levels if name == level["identifier"]]:
            return [(chosen[0], 0)]
        worlds = [world for world in self._worlds if name in (None, world.get("identifier"))]
        if len(worlds) != 1:
            names = [item["identifier"] for item in self._worlds + levels if "identifier" in item]
            fault = "it has several worlds" if worlds else f"it has no level {name!r}"
            raise ChoiceError(f"{fault}; level can be {', '.join(map(repr, names))}")
        layout, corner = worlds[0].get("worldLayout") or "LinearHorizontal", 0j
        placed = []
        for level in worlds[0]["levels"]:
            if not layout.startswith("Linear"):
                corner = complex(level["worldX"], level["worldY"])
            placed.append((level, corner))
            corner += level["pxHei"] * 1j if layout == "LinearVertical" else level["pxWid"]
        if not placed:
            raise FormatError("it has no levels")
        return placed

    def _each_layer(self) -> Iterator[tuple[Room, Json]]:
        return ((room, layer) for room in self._rooms for layer in room.layers)

    def choices(self) -> dict[str, list[str]]:
        layers = [layer for _, layer in self._each_layer()]
        entities = {e["__identifier"] for layer in layers for e in layer["entityInstances"]}
        return {
            "layers": list(dict.fromkeys(layer["__identifier"] for layer in layers)),
            "values": [f"{layer}/{v}" for layer, names in self._values.items() for v in names],
            "entities": sorted(entities),
        }

    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        names = {layer["__identifier"] for _, layer in self._each_layer()}
        wanted, _, part = (name, "", "") if name in names else name.rpartition("/")
        if not part and wanted not in names:
            return False
        is_known = False
        for room, layer in self._each_layer():
            if wanted in ("", layer["__identifier"]):
                with blaming(f"layer {layer['__identifier']!r} of {room.name}"):
                    is_known |= self._select_in(room, layer, part, region)
        return is_known

    def _select_in(self, room: Room, layer: Json, part: str, region: Region) -> bool:
        offset = "__pxTotalOffset" if "__pxTotalOffsetX" in layer else "pxOffset"
        corner = room.corner + complex(layer.get(f"{offset}X", 0), layer.get(f"{offset}Y", 0))
        if layer["__type"] == "Entities":
            entities = [e for e in layer["entityInstances"] if part in ("", e["__identifier"])]
            for entity in entities:
                width, height = (entity.get(k, layer["__gridSize"]) for k in ("width", "height"))
                x, y = np.subtract(
                    entity["px"], entity.get("__pivot", 0) * np.array([width, height])
                )
                region.add_figure(box(corner + complex(x, y), width, height))
            return bool(entities) or not part
        numbers = self._numbers(layer, part)
        if part and not numbers:
            return False
        self.count_cells(abs(layer["__cWid"] * layer["__cHei"]))
        values = _read_values(layer)
        is_chosen = np.isin(values, numbers) if part else values != 0
        patch = Patch.of_squares(is_chosen, layer["__gridSize"], corner)
        self._sides.append(layer["__gridSize"])
        size = tuple(np.multiply(values.shape, layer["__gridSize"]))
        if corner == room.corner and size == (room.height, room.width):
            region.add_patch(patch)
        else:  # cells that hang over the edge must not reach into the next level
            pieces = shapely.get_parts(shapely.intersection(patch.polygons(), room.box))
            region.add_geometries(pieces[shapely.area(pieces) > 0])
        return True

    def _numbers(self, layer: Json, part: str) -> list[int]:
        if layer["__type"] != "IntGrid":
            return []
        names = self._values.get(layer["__identifier"])
        if not part.isdecimal():
            return (names or {}).get(part, [])
        is_defined = names is None or any(int(part) in numbers for numbers in names.values())
        return [int(part)] if is_defined or int(part) == 0 else []

    def whole(self) -> Region:
        region, side = Region(), self.tile_side()
        for room in self._rooms:
            if room.width <= 0 or room.height <= 0:
                raise FormatError(f"{room.name} is {room.width} by {room.height} pixels")
            if room.width % side or room.height % side:
                region.add_figure(box(room.corner, room.width, room.height))
            else:
                check_cells(room.width // side, room.height // side)
                self.count_cells(room.width * room.height // side**2)
                cells = np.ones((room.height // side, room.width // side), bool)
                region.add_patch(Patch.of_squares(cells, side, room.corner))
        return region

    def tile_side(self) -> int:
        """That of the finest layer chosen so far."""
        sides = self._sides or [layer["__gridSize"] for _, layer in self._each_layer()]
        return min(sides, default=1)


def _layers(level: Json, folder: pathlib.Path) -> list[Json]:
    if level["layerInstances"] is None:
        with blaming(level["externalRelPath"]):
            level = parse_json(read_text(folder / level["externalRelPath"]))
    return list(level["layerInstances"])


def _check_apart(rooms: list[Room]) -> None:
    boxes = np.array([room.box for room in rooms])
    tree = shapely.STRtree(boxes)
    for index, room in enumerate(rooms):
        for other in tree.query(room.box):
            if other > index and not room.box.touches(boxes[other]):
                raise ChoiceError(
                    f"{room.name!r} and {rooms[other].name!r} lie over each other, "
                    "and a map is flat; choose one with level="
                )


def _value_names(layer: Json) -> dict[str, list[int]]:
    """The numbers that each name stands for. A value with no name goes by its number."""
    groups = {group["uid"]: group["identifier"] for group in layer.get("intGridValuesGroups", [])}
    names: dict[str, list[int]] = {}
    for place, value in enumerate(
        layer["intGridValues"] if layer["__type"] == "IntGrid" else [], 1
    ):
        number = value.get("value", place)
        for name in filter(
            None, [value["identifier"] or number, groups.get(value.get("groupUid"))]
        ):
            names.setdefault(str(name), []).append(number)
    return names


def _read_values(layer: Json) -> IntArray:
    """An IntGrid's numbers, or else 1 wherever there is a tile."""
    columns, rows, side = layer["__cWid"], layer["__cHei"], layer["__gridSize"]
    check_cells(columns, rows)
    if side <= 0:
        raise FormatError(f"its cells are {side} pixels wide")
    if layer["__type"] == "IntGrid" and "intGridCsv" in layer:
        values = np.array(layer["intGridCsv"], np.int32)
        if values.size != columns * rows:
            raise FormatError(f"it has {values.size:,} values for {columns} by {rows} cells")
        return values.reshape(rows, columns)
    values = np.zeros((rows, columns), np.int32)
    if layer["__type"] == "IntGrid":  # before 0.8, cells were listed, and values began at 0
        for cell in layer["intGrid"]:
            values.flat[cell["coordId"]] = cell["v"] + 1
    else:
        for tile in layer["gridTiles"] + layer["autoLayerTiles"]:
            column, row = (pixel // side for pixel in tile["px"])
            if 0 <= column < columns and 0 <= row < rows:
                values[row, column] = 1
    return values
