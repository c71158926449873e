"""Which of an LDtk project's levels are loaded, and where each lies in the world."""

import pathlib
from typing import NamedTuple

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.files import Json, blaming, parse_json, read_text
from navkit.formats.lattices import Pair
from navkit.formats.names import ChoiceError


class PlacedLevel(NamedTuple):
    """One of LDtk's levels: a rectangle of the world, in pixels, with layers of its own."""

    name: str
    corner: Pair
    width: int
    height: int
    layers: list[Json]

    @property
    def box(self) -> shapely.Polygon:
        """The rectangle that it covers."""
        x, y = self.corner
        return shapely.box(x, y, x + self.width, y + self.height)


def read_levels(project: Json, folder: pathlib.Path, name: str | None) -> list[PlacedLevel]:
    """The level or the world of that name. With no name, the project's only world."""
    worlds = project.get("worlds") or [project if "levels" in project else {"levels": [project]}]
    levels = [
        PlacedLevel(raw["identifier"], corner, raw["pxWid"], raw["pxHei"], _layers(raw, folder))
        for raw, corner in _placed(worlds, name)
    ]
    _check_apart(levels)
    return levels


def _placed(worlds: list[Json], name: str | None) -> list[tuple[Json, Pair]]:
    levels = [level for world in worlds for level in world["levels"]]
    if chosen := [level for level in levels if name == level["identifier"]]:
        return [(chosen[0], (0, 0))]
    named = [world for world in worlds if name in (None, world.get("identifier"))]
    if len(named) != 1:
        names = [item["identifier"] for item in worlds + levels if "identifier" in item]
        fault = "it has several worlds" if named else f"it has no level {name!r}"
        raise ChoiceError(f"{fault}; level can be {', '.join(map(repr, names))}")
    layout, x, y = named[0].get("worldLayout") or "LinearHorizontal", 0.0, 0.0
    placed = []
    for level in named[0]["levels"]:
        if not layout.startswith("Linear"):  # a linear layout saves no places
            x, y = float(level["worldX"]), float(level["worldY"])
        placed.append((level, (x, y)))
        x, y = (x, y + level["pxHei"]) if layout == "LinearVertical" else (x + level["pxWid"], y)
    if not placed:
        raise FormatError("it has no levels")
    return placed


def _layers(level: Json, folder: pathlib.Path) -> list[Json]:
    if level["layerInstances"] is None:
        with blaming(level["externalRelPath"]):
            level = parse_json(read_text(folder / level["externalRelPath"]))
    return list(level["layerInstances"])


def _check_apart(levels: list[PlacedLevel]) -> None:
    boxes = np.array([level.box for level in levels])
    tree = shapely.STRtree(boxes)
    for index, level in enumerate(levels):
        for other in tree.query(boxes[index]):
            if other > index and not boxes[index].touches(boxes[other]):
                raise ChoiceError(
                    f"{level.name!r} and {levels[other].name!r} lie over each other, "
                    "and a map is flat; choose one with level="
                )
