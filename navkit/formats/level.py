"""What every reader gives: plain shapes and arrays, from which either kind of map is built."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np
import shapely

from navkit.errors import FormatError, InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, Point, UpAxis
from navkit.geometry.axes import UP_AXES, height_last
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.reading import Geometries
from navkit.geometry.soup.floors import as_max_slope

MAX_CELLS = 1 << 26
SCENERY_MAX_SLOPE = 60  # degrees: the default for a grid, and for scenery that is not baked

Bounds: TypeAlias = tuple[float, float, float, float]
"""The least x and y, and then the greatest."""
Name: TypeAlias = str | int
"""A layer, class, property or other name in a level file, or a tile's or a value's number."""
Names: TypeAlias = Name | Iterable[Name]
"""One name, or several."""
TileShapes: TypeAlias = bool | Literal["only"]
"""What the collision shapes of Tiled's tiles do: see `LevelOptions.tile_shapes`."""


class LevelOptions(TypedDict, total=False):
    """The keyword arguments that `NavMesh.load` and `Grid.load` take for a level file."""

    walkable: Names | None
    """What is ground: layers of a 2D level, or objects of a 3D one. By default, all of it."""
    costs: Mapping[Name, float] | None
    """Layers that cost more or less to cross, as in `{"Mud": 4}`. Each becomes an area."""
    level: str | None
    """The one level, or the one world, to load from an LDtk project. By default, all levels."""
    tile_shapes: TileShapes
    """In Tiled maps. With True, the default, a solid tile blocks by its collision shapes, or
    whole if it has none. With False it always blocks whole. With "only", just the shapes block."""
    up: Literal["y", "z"] | None
    """In 3D files, the axis that points up in your game: "y", the default, or "z". A glTF scene
    is turned to suit. An OBJ file is taken as it is, so it must have that axis up already."""
    max_slope: float | None
    """In 3D files, the steepest face that is ground, in degrees. By default a mesh keeps every
    face, and a grid those of up to 60."""
    max_step: float | None
    """In 3D files for a mesh, the highest step that is walked, after `scale`. By default only the
    small steps at the seams of tiles are."""
    headroom: float | None
    """In 3D files, the height between floors, after `scale`. By default it is measured."""
    y_up: bool
    """Measure y up from the bottom of the map, as arcade does. By default it runs down."""
    scale: float
    """A factor for every coordinate, such as 1 / 16 for pixels to tiles. The default is 1."""


class Cells(NamedTuple):
    """Ground made of squares of side `size`. `walkable[0, 0]` has its least corner at `origin`."""

    walkable: BoolArray
    size: float = 1
    origin: Point = (0, 0)

    @property
    def bounds(self) -> Bounds:
        """The box round all the cells, walkable or not."""
        (x, y), (rows, columns) = self.origin, self.walkable.shape
        return x, y, x + columns * self.size, y + rows * self.size


class Hexagons(NamedTuple):
    """A block of hexagonal tiles, in which every other row or column is shifted by half a tile."""

    rows: int
    columns: int
    shifts_rows: bool
    """If so, a tile has a corner at its top. Otherwise the columns are shifted, and it is flat."""
    shifts_even: bool
    """Whether the shifted lines are the even ones. They lie toward greater x or y."""
    width: float
    """Of a tile, between the two sides that it shares with others of its line."""
    side: float
    """The length of those sides."""
    cap: float
    """How far each of its other two corners stands out beyond the ends of those sides."""
    origin: Point = (0, 0)
    """The least corner of the box round tile (0, 0), if that were not shifted."""

    def moved(self, scale: float, bottom: float | None) -> "Hexagons":
        """Mirrored so that y runs up from `bottom`, if that is given, and then scaled."""
        (x, y), shifts_even = self.origin[:2], self.shifts_even
        if bottom is not None and self.shifts_rows:
            y = bottom - y - self.rows * (self.side + self.cap) - self.cap
            shifts_even ^= self.rows % 2 == 0
        elif bottom is not None:
            y, shifts_even = bottom - y - (self.rows + 0.5) * self.width, not shifts_even
        measures = self.width * scale, self.side * scale, self.cap * scale
        return Hexagons(*self[:3], shifts_even, *measures, (x * scale, y * scale))


class Faces(NamedTuple):
    """Flat ground made of triangles, each a row of three indexes of `vertices`."""

    vertices: FloatArray
    triangles: IntArray
    walls: IntArray
    """Pairs of vertices between which nothing passes."""


class Surface(NamedTuple):
    """Ground made of triangles in space, with the caller's options for walking on it."""

    corners: FloatArray
    """(n, 3, 3), with the height last whichever axis is `up`."""
    up: UpAxis
    max_slope: float | None
    headroom: float | None
    max_step: float | None

    @classmethod
    def asked(
        cls,
        up: UpAxis,
        max_slope: float | None = None,
        headroom: float | None = None,
        max_step: float | None = None,
    ) -> "Surface":
        """The options, checked, with no faces yet. `filled` adds those."""
        slope = None if max_slope is None else as_max_slope(max_slope)
        if headroom is not None and as_number(headroom, "headroom") == 0:
            raise InputError("headroom must be above zero")
        step = None if max_step is None else as_number(max_step, "max_step")
        return cls(np.empty((0, 3, 3)), up, slope, headroom and float(headroom), step)

    def filled(self, vertices: FloatArray, faces: IntArray) -> "Surface":
        """The surface with these triangles, whose vertices are in the game's own axes."""
        return self._replace(corners=height_last(vertices, UP_AXES[self.up])[faces])


class Area(NamedTuple):
    """Polygons that `costs` named, which become an area of the map."""

    name: str
    cost: float
    shape: Geometries


@dataclass(frozen=True)
class Level:
    """What a file says of where one can walk, in a form that no longer depends on its format."""

    ground: Cells | Faces | Surface | Geometries
    obstacles: Geometries = field(default_factory=lambda: np.empty(0, object))
    """Polygons and lines. There are none where the ground is `Cells`, `Faces` or a `Surface`."""
    areas: tuple[Area, ...] = ()
    frame: Bounds | None = None
    """The edges of the map in its editor. Only files whose y runs down have one."""
    tile: tuple[Point, float] | None = None
    """A corner and the side of one tile, in a map of square tiles."""
    hexagons: Hexagons | None = None
    """The tiles of a hexagonal map."""

    def moved(self, scale: float, y_up: bool) -> "Level":
        """Mirrored so that y runs up from the bottom of the frame, if asked, and then scaled."""
        if scale == 1 and not y_up:
            return self
        bottom = self.frame[3] if self.frame and y_up else 0

        def move(points: FloatArray) -> FloatArray:
            return np.asarray((points * (1, -1 if y_up else 1) + (0, bottom)) * scale)

        def move_box(bounds: Bounds) -> Bounds:
            left, low, right, high = np.sort(move(np.reshape(bounds, (2, 2))), axis=0).flat
            return float(left), float(low), float(right), float(high)

        ground: Cells | Faces | Surface | Geometries
        if isinstance(self.ground, Cells):
            rows = self.ground.walkable[::-1] if y_up else self.ground.walkable
            ground = Cells(rows, self.ground.size * scale, move_box(self.ground.bounds)[:2])
        elif isinstance(self.ground, Surface):
            ground = self.ground._replace(corners=self.ground.corners * scale)
        elif isinstance(self.ground, Faces):
            ground = self.ground._replace(vertices=move(self.ground.vertices))
        else:
            ground = shapely.transform(self.ground, move)
        return replace(
            self,
            ground=ground,
            obstacles=shapely.transform(self.obstacles, move),
            areas=tuple(a._replace(shape=shapely.transform(a.shape, move)) for a in self.areas),
            frame=self.frame and move_box(self.frame),
            tile=self.tile and (tuple(move(np.array(self.tile[0])).tolist()), self.tile[1] * scale),
            hexagons=self.hexagons and self.hexagons.moved(scale, bottom if y_up else None),
        )


def level_of_cells(walkable: BoolArray) -> Level:
    """The level in which `walkable[y, x]` is the unit square from (x, y)."""
    cells = Cells(walkable)
    return Level(cells, frame=cells.bounds, tile=(cells.origin, cells.size))


def check_cells(columns: int, rows: int) -> None:
    """Refuse a size that a file claims, before an array of that size is made."""
    if columns < 0 or rows < 0:
        raise FormatError(f"it claims a size of {columns} by {rows}")
    if max(columns, 1) * max(rows, 1) > MAX_CELLS:
        raise FormatError(f"it is {columns:,} by {rows:,} cells; the limit is {MAX_CELLS:,}")
