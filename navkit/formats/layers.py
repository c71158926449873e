"""Makes a level of a file whose parts have names, by what the caller says each part is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from navkit.errors import FormatError, NavkitError
from navkit.formats.lattices import Patch, merged, overlap
from navkit.formats.level import MAX_CELLS, Area, Bounds, Level, Name
from navkit.formats.regions import Region
from navkit.geometry.shapes.reading import read_shapes

MAX_LISTED = 100
MAX_CELLS_IN_ALL = 4 * MAX_CELLS


class ChoiceError(NavkitError):
    """The options do not suit the file. The caller sees it as an `InputError`."""


class Document(ABC):
    _cells_read = 0

    @abstractmethod
    def choices(self) -> dict[str, list[str]]:
        """The names that `select` takes, by kind."""

    @abstractmethod
    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        """Add what has that name to the region, and say whether the name is known."""

    @abstractmethod
    def whole(self) -> Region:
        """The ground, if nothing is named as walkable."""

    def default_solid(self) -> list[Name] | None:
        return None

    def tile_side(self) -> float | None:
        """The side of the map's tiles, if they are square."""
        return None

    def count_cells(self, count: int) -> None:
        """Before they are made: a short file can claim many large layers."""
        self._cells_read += count
        if self._cells_read > MAX_CELLS_IN_ALL:
            raise FormatError(f"the chosen layers are over the limit of {MAX_CELLS_IN_ALL:,} cells")

    def region(self, option: str, names: Sequence[Name]) -> Region:
        region = Region()
        for name in names:
            if not self.select(str(name), region, option == "solid"):
                raise ChoiceError(f"{option} names {name!r}, which it does not have. {self.menu()}")
        return region

    def menu(self) -> str:
        lists = [
            f"Its {kind}: {', '.join(map(repr, names[:MAX_LISTED]))}"
            + (f" and {len(names) - MAX_LISTED:,} more." if len(names) > MAX_LISTED else ".")
            for kind, names in self.choices().items()
            if names
        ]
        return " ".join(lists) or "Nothing in it has a name."

    def areas(self, costs: Mapping[Name, float]) -> tuple[Area, ...]:
        """A layer with nothing on it makes no area."""
        shapes = {name: self.region("costs", [name]).shapes() for name in costs}
        parts = {name: read_shapes(shape, repr(name)).polygons for name, shape in shapes.items()}
        return tuple(
            Area(str(name), costs[name], parts[name]) for name in costs if len(parts[name])
        )

    def level(
        self,
        solid: Sequence[Name] | None,
        walkable: Sequence[Name] | None,
        costs: Mapping[Name, float],
    ) -> Level:
        if solid is None and walkable is None and (solid := self.default_solid()) is None:
            raise ChoiceError(f"say what blocks, with solid=. {self.menu()}")
        blocked = self.region("solid", solid or ())
        floors = None if walkable is None else self.region("walkable", walkable)
        areas, whole = self.areas(costs), self.whole()
        ground, frame, side = floors or whole, _bounds(whole), self.tile_side()
        tile = None if side is None else (frame[:2], side)
        floor = ground.as_patch()
        if floor is not None:
            floor = _less(floor, whole, blocked.patches.pop(floor.lattice, []))
        obstacles = blocked.shapes()
        cells = floor.as_cells() if floor is not None and len(obstacles) == 0 else None
        shapes = cells or (ground.shapes() if floor is None else floor.polygons())
        if len(shapes) == 0:
            raise FormatError("no cell or shape of it is walkable")
        return Level(shapes, obstacles, areas, frame, tile)


def _less(floor: Patch, whole: Region, walls: list[Patch]) -> Patch:
    """The floor without the walls, in a block that spans the whole map."""
    blanks = [p.where(np.zeros_like(p.values)) for p in whole.patches.get(floor.lattice, [])]
    floor = merged([floor.where(floor.values.copy()), *blanks])
    for wall in walls:
        overlap(floor, wall)[overlap(wall, floor)] = False
    return floor


def _bounds(region: Region) -> Bounds:
    if (patch := region.as_patch()) is not None:
        return patch.bounds()
    left, top, right, bottom = shapely.total_bounds(region.shapes()).tolist()
    return left, top, right, bottom


def tags_of(properties: Mapping[str, Any]) -> set[str]:
    """A property answers to `name=value`, and to its name alone unless it is false or empty."""
    tags = set()
    for name, value in properties.items():
        if isinstance(value, str | int | float):
            text = str(value).lower() if isinstance(value, bool) else str(value)
            text = text.removesuffix(".0") if isinstance(value, float) else text
            tags.add(f"{name}={text}")
            if text.lower() not in ("", "0", "false", "no"):
                tags.add(name)
    return tags


def listed(tags: set[str]) -> list[str]:
    return sorted(tag for tag in tags if "=" not in tag)
