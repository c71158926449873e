"""What every reader gives: plain shapes and arrays, from which either kind of map is built."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias, TypedDict

import numpy as np
import shapely

from navkit.errors import FormatError, InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, Point
from navkit.geometry.axes import UP_AXES, height_last
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.reading import Geometries

MAX_CELLS = 1 << 26
STEEPEST_DEGREES = 60

Bounds: TypeAlias = tuple[float, float, float, float]
Name: TypeAlias = str | int
Names: TypeAlias = Name | Iterable[Name]


class LevelOptions(TypedDict, total=False):
    """What `load` takes beside `solid`."""

    walkable: Names | None
    """The layers that are ground. By default the whole map is."""
    costs: Mapping[Name, float] | None
    """Layers to add as areas of that name, with their costs."""
    level: str | None
    """One level, or one world, of an LDtk project."""
    tile_shapes: bool | str
    """Whether a solid tile with collision shapes blocks by those; "only" also frees the rest."""
    up: str | None
    """The axis of a 3D file that points up: "y", the default, or "z"."""
    max_slope: float | None
    """In degrees: steeper faces of a 3D file are left out. 60 by default."""
    headroom: float | None
    """The height between the floors of a 3D file, after `scale`. It is measured by default."""
    y_up: bool
    """Measure y up from the bottom of a map that was drawn with y down, as arcade does."""
    scale: float


class Cells(NamedTuple):
    """Squares. `walkable[0, 0]` has its least corner at `origin`."""

    walkable: BoolArray
    size: float = 1
    origin: Point = (0, 0)

    @property
    def bounds(self) -> Bounds:
        (x, y), (rows, columns) = self.origin, self.walkable.shape
        return x, y, x + columns * self.size, y + rows * self.size


class Faces(NamedTuple):
    vertices: FloatArray
    triangles: IntArray
    walls: IntArray
    """Pairs of vertices between which nothing passes."""


class Surface(NamedTuple):
    corners: FloatArray
    """(n, 3, 3), with the height last whichever axis is `up`."""
    up: str
    max_slope: float
    headroom: float | None

    @classmethod
    def asked(
        cls, up: str, max_slope: float | None = None, headroom: float | None = None
    ) -> "Surface":
        """With no faces yet."""
        slope = STEEPEST_DEGREES if max_slope is None else as_number(max_slope, "max_slope")
        if slope >= 90:
            raise InputError(f"max_slope must be under 90 degrees, not {slope:g}")
        if headroom is not None and as_number(headroom, "headroom") == 0:
            raise InputError("headroom must be above zero")
        return cls(np.empty((0, 3, 3)), up, slope, headroom and float(headroom))

    def filled(self, vertices: FloatArray, faces: IntArray) -> "Surface":
        return self._replace(corners=height_last(vertices, UP_AXES[self.up])[faces])


class Area(NamedTuple):
    name: str
    cost: float
    shape: Geometries


@dataclass(frozen=True)
class Level:
    ground: Cells | Faces | Surface | Geometries
    obstacles: Geometries = field(default_factory=lambda: np.empty(0, object))
    """Polygons and lines. There are none where the ground is `Cells`, `Faces` or a `Surface`."""
    areas: tuple[Area, ...] = ()
    frame: Bounds | None = None
    """The map as it was drawn, in a file whose y runs down."""
    tile: tuple[Point, float] | None = None
    """A corner and the side of one tile, in a map of square tiles."""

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
        )


def level_of_cells(walkable: BoolArray) -> Level:
    cells = Cells(walkable)
    return Level(cells, frame=cells.bounds, tile=(cells.origin, cells.size))


def check_cells(columns: int, rows: int) -> None:
    if columns < 0 or rows < 0:
        raise FormatError(f"it claims a size of {columns} by {rows}")
    if max(columns, 1) * max(rows, 1) > MAX_CELLS:
        raise FormatError(f"it is {columns:,} by {rows:,} cells; the limit is {MAX_CELLS:,}")
