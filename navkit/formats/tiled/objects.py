"""The outlines of Tiled's objects. Points are complex numbers, so a turn is a product."""

import cmath
import math

import numpy as np

from navkit.formats.lattices import Places
from navkit.formats.layers import tags_of
from navkit.formats.regions import Figure, box
from navkit.formats.tiled.documents import Json, point_of, properties_of
from navkit.formats.tiled.projection import Projection

# A quarter of a circle. The corners lie on the curve, as those of `navkit.circle` do.
QUARTER = np.array([1, *np.exp(1j * np.linspace(0, math.pi / 2, 9)[1:-1]), 1j])
QUARTER_TURNS = (1, 1j, -1, -1j)
CIRCLE = np.concatenate([QUARTER[:-1] * turn for turn in QUARTER_TURNS])


def turn_of(degrees: float) -> complex:
    """Exact for right angles, so that turned walls still meet."""
    quarters, rest = divmod(degrees, 90)
    return QUARTER_TURNS[int(quarters) % 4] if rest == 0 else cmath.rect(1, math.radians(degrees))


def stretched(points: Places, factors: complex) -> Places:
    return np.asarray(points.real * factors.real + 1j * (points.imag * factors.imag))


def tags_on(item: Json) -> set[str]:
    """What an object or a tile answers to: its name, its class and its properties."""
    tags = {item.get("name"), item.get("class"), item.get("type")} - {None, ""}
    return set(map(str, tags)) | tags_of(properties_of(item))


def outline_of(item: Json) -> Figure | None:
    """Measured from the object's own position, before any turn. Points and text have none."""
    if "polygon" in item or "polyline" in item:
        points = np.array([point_of(point) for point in item.get("polygon") or item["polyline"]])
        return Figure(points, "polygon" in item and len(points) > 2) if len(points) > 1 else None
    if item.get("point") or "text" in item:
        return None
    size = point_of(item, "width", "height")
    if item.get("ellipse"):
        return Figure(stretched(CIRCLE + (1 + 1j), size / 2))
    if item.get("capsule"):
        radius = min(abs(size.real), abs(size.imag)) / 2
        inner = complex(abs(size.real), abs(size.imag)) / 2 - complex(radius, radius)
        centers = (inner, -inner.conjugate(), -inner, inner.conjugate())
        arcs = [c + radius * QUARTER * t for c, t in zip(centers, QUARTER_TURNS, strict=True)]
        return Figure(size / 2 + np.concatenate(arcs))
    return box(0, size.real, size.imag)


def placed(item: Json, points: Places, projection: Projection) -> Places:
    """Pixels round the object's position, turned and moved to where the object is."""
    turn = turn_of(float(item.get("rotation", 0)))
    return (points if turn == 1 else points * turn) + projection.place(point_of(item))


def figure_of(item: Json, projection: Projection) -> Figure | None:
    """Where an object that is not a tile lies."""
    outline = outline_of(item)
    if outline is None:
        return None
    return Figure(placed(item, projection.stretch(outline.points), projection), outline.is_ring)
