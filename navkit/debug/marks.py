"""The few kinds of mark that every back end draws, and the view that puts them on a screen."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from navkit.geometry.arguments import BoolArray, FloatArray, Point

Color: TypeAlias = tuple[int, int, int, int]

MARGIN = 8
SMALLEST_DOT = 1.5  # a radius, in pixels
TEXT_SIZE = 14
BARB_LENGTH, BARB_WIDTH = 0.3, 0.15  # of an arrow's length


class Fills(NamedTuple):
    points: FloatArray
    """(n, corners, 2) convex polygons."""
    color: Color


class Lines(NamedTuple):
    points: FloatArray
    """(n, 2, 2) segments."""
    color: Color
    width: int = 1
    """In pixels."""


class Discs(NamedTuple):
    points: FloatArray
    """(n, 1, 2) centres."""
    color: Color
    radii: FloatArray


class Label(NamedTuple):
    points: FloatArray
    """(1, 1, 2): the middle of the text."""
    color: Color
    text: str


Mark: TypeAlias = Fills | Lines | Discs | Label


def arrows(tails: FloatArray, spans: FloatArray, color: Color) -> Lines:
    """All the shafts, and then the barbs. An arrow of no length is left out."""
    rows = np.flatnonzero(np.einsum("ij,ij->i", spans, spans))
    tails, spans = tails.take(rows, axis=0), spans.take(rows, axis=0)
    tips, across = tails + spans, np.zeros(spans.shape)
    across[:, 0], across[:, 1] = BARB_WIDTH * spans[:, 1], -BARB_WIDTH * spans[:, 0]
    necks = tips - BARB_LENGTH * spans
    segments = np.empty((3, len(rows), 2, spans.shape[1]))
    segments[:, :, 0], segments[:, :, 1] = (tails, necks + across, necks - across), tips
    return Lines(segments.reshape(-1, 2, spans.shape[1]), color)


def bounds_of(mark: Mark) -> tuple[Point, Point]:
    """Its least corner in plan, and its greatest."""
    xs, ys = mark.points[..., 0], mark.points[..., 1]
    reach = mark.radii[:, None] if isinstance(mark, Discs) else 0
    return ((xs - reach).min(), (ys - reach).min()), ((xs + reach).max(), (ys + reach).max())


def in_plan(mark: Mark) -> Mark:
    """On a 3D mesh, a mark's points have their height as a third number."""
    return mark._replace(points=mark.points[..., :2])


def between(mark: Mark, low: float, high: float) -> Mark:
    """The parts whose middles are at those heights."""
    heights = mark.points[..., 2].mean(axis=1)
    is_kept = (low <= heights) & (heights <= high)
    if isinstance(mark, Discs):
        mark = mark._replace(radii=mark.radii[is_kept])
    return mark._replace(points=mark.points[is_kept])


class View(NamedTuple):
    """Which part of the map a picture shows."""

    size: tuple[int, int]
    corner: Point = (0, 0)
    """The point of the map at the picture's top left."""
    zoom: float = 1
    y_up: bool = False

    @classmethod
    def fitting(cls, bounds: FloatArray, size: int | tuple[int, int], y_up: bool) -> "View":
        """All of the (2, 2) `bounds`, in the middle. One number is the picture's longer side."""
        spans = bounds[1] - bounds[0]
        zoom = 1 / (float((spans / np.maximum(np.subtract(size, 2 * MARGIN), 1)).max()) or 1)
        if isinstance(size, int):
            width, height = (np.round(spans * zoom).astype(int) + 2 * MARGIN).tolist()
            size = width, height
        x, y = bounds.mean(axis=0) - np.divide(size, 2 * zoom) * (1, -1 if y_up else 1)
        return cls(size, (float(x), float(y)), zoom, y_up)

    @property
    def _factors(self) -> Point:
        return self.zoom, -self.zoom if self.y_up else self.zoom

    def to_map(self, pixel: tuple[float, float]) -> Point:
        x, y = (np.divide(pixel, self._factors) + self.corner).tolist()
        return x, y

    def holding(self, point: Point, pixel: tuple[float, float], zoom: float) -> "View":
        """The view at `zoom` that has `point` at `pixel`."""
        view = self._replace(zoom=zoom)
        x, y = np.subtract(point, np.divide(pixel, view._factors)).tolist()
        return view._replace(corner=(x, y))

    def shown(self, mark: Mark) -> Mark:
        """The part of a mark that is in view, in pixels."""
        pixels = np.empty((*mark.points.shape[:2], 2))
        for axis, factor in enumerate(self._factors):  # NumPy is slow along rows this short
            pixels[..., axis] = (mark.points[..., axis] - self.corner[axis]) * factor
        if isinstance(mark, Discs):
            radii = np.maximum(mark.radii * self.zoom, SMALLEST_DOT)
            is_in = self._meets(pixels, radii)
            return Discs(pixels[is_in], mark.color, radii[is_in])
        return mark._replace(points=pixels[self._meets(pixels, 4 * TEXT_SIZE)])

    def _meets(self, pixels: FloatArray, reach: FloatArray | float) -> BoolArray | slice:
        """Picks the rows whose boxes come within `reach` of the picture."""
        if pixels.min(initial=0) >= 0 and pixels.max(initial=0) <= min(self.size):
            return slice(None)
        xs, ys = pixels.T.copy()
        beside = np.maximum(-xs.max(axis=0), xs.min(axis=0) - self.size[0])
        beyond = np.maximum(-ys.max(axis=0), ys.min(axis=0) - self.size[1])
        return np.asarray(np.maximum(beside, beyond) <= reach)


def in_rows(items: Iterable[Any], width: int) -> Iterator[tuple[Any, ...]]:
    """Tuples made as they are needed: nested lists of them all keep the garbage collector busy."""
    return zip(*[iter(items)] * width, strict=True)


def fans(polygons: FloatArray) -> FloatArray:
    """Convex polygons as (n, 3, 2) triangles."""
    corners = [(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)]
    return polygons[:, corners].reshape(-1, 3, polygons.shape[-1])


def rims(discs: Discs, sides: int = 16) -> FloatArray:
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    offsets = discs.radii[:, None, None] * circle[:, : discs.points.shape[-1]]
    return np.asarray(discs.points + offsets)
