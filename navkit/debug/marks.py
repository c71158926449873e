"""The four kinds of mark that a `Drawing` is made of, and the view that puts them on a screen.

To draw with an engine that navkit has no back end for, go through `drawing.marks` in order. Points
are in map units. On a 3D mesh each has its height as a third number.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from navkit.geometry.arguments import BoolArray, FloatArray, Point

Color: TypeAlias = tuple[int, int, int, int]
"""Red, green, blue and opacity, each from 0 to 255."""
Item = TypeVar("Item")

MARGIN = 8  # pixels round a fitted picture
MIN_DOT_RADIUS = 1.5  # pixels
TEXT_SIZE = 14  # pixels
BARB_LENGTH, BARB_WIDTH = 0.3, 0.15  # of an arrow's length


class Fills(NamedTuple):
    """Filled convex polygons of one colour."""

    points: FloatArray
    """The corners of n convex polygons, of shape (n, corners, 2)."""
    color: Color
    """Red, green, blue and opacity, each from 0 to 255."""


class Lines(NamedTuple):
    """Line segments of one colour."""

    points: FloatArray
    """The two ends of n segments, of shape (n, 2, 2)."""
    color: Color
    """Red, green, blue and opacity, each from 0 to 255."""
    width: int = 1
    """The thickness of the lines, in pixels."""


class Discs(NamedTuple):
    """Filled circles of one colour."""

    points: FloatArray
    """The centres of n discs, of shape (n, 1, 2)."""
    color: Color
    """Red, green, blue and opacity, each from 0 to 255."""
    radii: FloatArray
    """The n radii, in map units. A radius of 0 means a small dot."""


class Label(NamedTuple):
    """One piece of text, centred on a point."""

    points: FloatArray
    """The middle of the text, of shape (1, 1, 2)."""
    color: Color
    """Red, green, blue and opacity, each from 0 to 255."""
    text: str
    """The text to show."""


Mark: TypeAlias = Fills | Lines | Discs | Label


def arrows(tails: FloatArray, spans: FloatArray, color: Color) -> Lines:
    """Arrows from `tails` along `spans`: all the shafts, then the barbs. Zero spans are skipped."""
    rows = np.flatnonzero(np.einsum("ij,ij->i", spans, spans))
    tails, spans = tails.take(rows, axis=0), spans.take(rows, axis=0)
    tips, across = tails + spans, np.zeros(spans.shape)
    across[:, 0], across[:, 1] = BARB_WIDTH * spans[:, 1], -BARB_WIDTH * spans[:, 0]
    necks = tips - BARB_LENGTH * spans
    segments = np.empty((3, len(rows), 2, spans.shape[1]))
    segments[:, :, 0], segments[:, :, 1] = (tails, necks + across, necks - across), tips
    return Lines(segments.reshape(-1, 2, spans.shape[1]), color)


def bounds_of(mark: Mark) -> tuple[Point, Point]:
    """The least and greatest corners of a mark's bounding box in plan."""
    xs, ys = mark.points[..., 0], mark.points[..., 1]
    reach = mark.radii[:, None] if isinstance(mark, Discs) else 0
    return ((xs - reach).min(), (ys - reach).min()), ((xs + reach).max(), (ys + reach).max())


def in_plan(mark: Mark) -> Mark:
    """The mark without the heights that its points have on a 3D mesh."""
    return mark._replace(points=mark.points[..., :2])


def within_heights(mark: Mark, low: float, high: float) -> Mark:
    """The parts of a 3D mark whose mean height is from `low` to `high`."""
    heights = mark.points[..., 2].mean(axis=1)
    is_kept = (low <= heights) & (heights <= high)
    if isinstance(mark, Discs):
        mark = mark._replace(radii=mark.radii[is_kept])
    return mark._replace(points=mark.points[is_kept])


class View(NamedTuple):
    """Which part of the map a picture shows."""

    size: tuple[int, int]
    """The picture's width and height, in pixels."""
    corner: Point = (0, 0)
    """The point of the map at the picture's top left."""
    zoom: float = 1
    """Pixels to a map unit."""
    y_up: bool = False
    """Whether the map's y runs up the picture."""

    @classmethod
    def fitting(cls, bounds: FloatArray, size: int | tuple[int, int], y_up: bool) -> "View":
        """A view centred on the (2, 2) `bounds`. A `size` of one number is the longer side."""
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
        """The point of the map that is at a pixel."""
        x, y = (np.divide(pixel, self._factors) + self.corner).tolist()
        return x, y

    def anchored(self, point: Point, pixel: tuple[float, float], zoom: float) -> "View":
        """The view at `zoom` that has `point` at `pixel`."""
        view = self._replace(zoom=zoom)
        x, y = np.subtract(point, np.divide(pixel, view._factors)).tolist()
        return view._replace(corner=(x, y))

    def to_pixels(self, mark: Mark) -> Mark:
        """The part of a mark that is in view, in pixels."""
        pixels = np.empty((*mark.points.shape[:2], 2))
        for axis, factor in enumerate(self._factors):  # NumPy is slow along rows this short
            pixels[..., axis] = (mark.points[..., axis] - self.corner[axis]) * factor
        if isinstance(mark, Discs):
            radii = np.maximum(mark.radii * self.zoom, MIN_DOT_RADIUS)
            is_in = self._rows_in_view(pixels, radii)
            return Discs(pixels[is_in], mark.color, radii[is_in])
        return mark._replace(points=pixels[self._rows_in_view(pixels, 4 * TEXT_SIZE)])

    def _rows_in_view(self, pixels: FloatArray, reach: FloatArray | float) -> BoolArray | slice:
        """An index that picks the shapes whose boxes come within `reach` pixels of the picture."""
        if pixels.min(initial=0) >= 0 and pixels.max(initial=0) <= min(self.size):
            return slice(None)
        xs, ys = pixels.T.copy()
        beside = np.maximum(-xs.max(axis=0), xs.min(axis=0) - self.size[0])
        beyond = np.maximum(-ys.max(axis=0), ys.min(axis=0) - self.size[1])
        return np.asarray(np.maximum(beside, beyond) <= reach)


def in_rows(items: Iterable[Item], width: int) -> Iterator[tuple[Item, ...]]:
    """Group items into tuples, lazily. Nested lists would keep the garbage collector busy."""
    return zip(*[iter(items)] * width, strict=True)


def as_triangles(polygons: FloatArray) -> FloatArray:
    """Split convex polygons into fans of triangles, of shape (n, 3, 2)."""
    corners = [(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)]
    return polygons[:, corners].reshape(-1, 3, polygons.shape[-1])


def disc_outlines(discs: Discs, sides: int = 16) -> FloatArray:
    """Regular polygons that stand for the discs, for back ends that cannot draw circles."""
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    offsets = discs.radii[:, None, None] * circle[:, : discs.points.shape[-1]]
    return np.asarray(discs.points + offsets)
