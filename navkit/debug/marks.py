"""The few kinds of mark that every back end draws, and the view that puts them on a screen."""

from typing import NamedTuple, TypeAlias

import numpy as np

from navkit.geometry.arguments import FloatArray, Point

Color: TypeAlias = tuple[int, int, int, int]

MARGIN = 8
SMALLEST_DOT = 1.5  # a radius, in pixels
TEXT_SIZE = 14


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
        pixels = (in_plan(mark).points - self.corner) * self._factors
        reach = np.zeros((len(pixels), 1)) + 4 * TEXT_SIZE
        if isinstance(mark, Discs):
            reach = np.maximum(mark.radii * self.zoom, SMALLEST_DOT)[:, None]
        is_in = ((pixels.max(axis=1) >= -reach) & (pixels.min(axis=1) - reach <= self.size)).all(1)
        if isinstance(mark, Discs):
            return Discs(pixels[is_in], mark.color, reach[is_in, 0])
        return mark._replace(points=pixels[is_in])


def fans(polygons: FloatArray) -> FloatArray:
    """Convex polygons as (n, 3, 2) triangles."""
    corners = [(0, corner, corner + 1) for corner in range(1, polygons.shape[1] - 1)]
    return polygons[:, corners].reshape(-1, 3, polygons.shape[-1])


def rims(discs: Discs, sides: int = 16) -> FloatArray:
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])[
        :, : discs.points.shape[-1]
    ]
    return np.asarray(discs.points + discs.radii[:, None, None] * circle)
