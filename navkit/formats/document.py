"""What the 2D formats with layers share: from the caller's names to a `Level`.

A reader only says what each name covers. The ground, the obstacles and the areas are made here.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.lattices import Patch, merged, overlap
from navkit.formats.level import MAX_CELLS, Area, Bounds, Hexagons, Level, Name
from navkit.formats.names import ChoiceError, NamedParts
from navkit.formats.regions import Region
from navkit.geometry.shapes.reading import read_shapes

MAX_CELLS_IN_ALL = 4 * MAX_CELLS


class CellCounter:
    """Adds up the cells of the layers read, since a short file can claim many large ones."""

    def __init__(self) -> None:
        self._total = 0

    def add(self, count: int) -> None:
        """Call it before making the cells. It raises once the total is over the limit."""
        self._total += count
        if self._total > MAX_CELLS_IN_ALL:
            raise FormatError(f"the chosen layers are over the limit of {MAX_CELLS_IN_ALL:,} cells")


class Document(NamedParts):
    """An opened 2D file: a Tiled map or world, an LDtk project, GeoJSON or an image."""

    @abstractmethod
    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        """Add what has that name to the region, and say whether the file knows the name.

        `is_solid` says that the region will block, so a tile's collision shapes may count.
        """

    @abstractmethod
    def whole(self) -> Region:
        """The ground, if nothing is named as walkable."""

    def default_solid(self) -> list[Name] | None:
        """What blocks if the caller names nothing, or None if the caller has to say."""
        return None

    def tile_side(self) -> float | None:
        """The side of the map's tiles, or None unless they are square."""
        return None

    def hexagons(self) -> Hexagons | None:
        """The map's tiles, or None unless they are hexagons."""
        return None

    def region(self, option: str, names: Sequence[Name]) -> Region:
        """All that the names cover. They were given as `option`, such as "solid"."""
        region = Region()
        for name in names:
            if not self.select(str(name), region, option == "solid"):
                raise self.wrong_name(option, name)
        return region

    def areas(self, costs: Mapping[Name, float]) -> tuple[Area, ...]:
        """An area for each name in `costs`. A layer with nothing on it makes none."""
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
        """The ground stays `Cells` if it and all that blocks are the same square tiles."""
        if solid is None and walkable is None and (solid := self.default_solid()) is None:
            raise ChoiceError(f"say what blocks, with solid=. {self.menu()}")
        blocked = self.region("solid", solid or ())
        floors = None if walkable is None else self.region("walkable", walkable)
        areas, whole = self.areas(costs), self.whole()
        ground, frame, side = floors or whole, _bounds(whole), self.tile_side()
        tile = None if side is None else (frame[:2], side)
        floor = ground.as_patch()
        if floor is not None:
            floor = _without_walls(floor, whole, blocked.patches.pop(floor.lattice, []))
        obstacles = blocked.shapes()
        cells = floor.as_cells() if floor is not None and len(obstacles) == 0 else None
        shapes = cells or (ground.shapes() if floor is None else floor.polygons())
        if len(shapes) == 0:
            raise FormatError("no cell or shape of it is walkable")
        return Level(shapes, obstacles, areas, frame, tile, self.hexagons())


def _without_walls(floor: Patch, whole: Region, walls: list[Patch]) -> Patch:
    """The result spans the whole map, so that a grid has the map's own rows and columns."""
    blanks = [p.with_values(np.zeros_like(p.values)) for p in whole.patches.get(floor.lattice, [])]
    floor = merged([floor.with_values(floor.values.copy()), *blanks])
    for wall in walls:
        overlap(floor, wall)[overlap(wall, floor)] = False
    return floor


def _bounds(region: Region) -> Bounds:
    if (patch := region.as_patch()) is not None:
        return patch.bounds()
    left, top, right, bottom = shapely.total_bounds(region.shapes()).tolist()
    return left, top, right, bottom
