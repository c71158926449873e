"""Tiled's objects: the names that they answer to, what they inherit, and their outlines."""

import math

import numpy as np

from navkit.errors import FormatError
from navkit.formats.files import Json
from navkit.formats.lattices import along_axes
from navkit.formats.names import tags_of
from navkit.formats.regions import UNIT_SQUARE, Figure
from navkit.formats.tiled.documents import point_of, properties_of
from navkit.formats.tiled.projection import Projection
from navkit.geometry.angles import direction
from navkit.geometry.arguments import FloatArray

SHAPES = ("polygon", "polyline", "ellipse", "capsule", "point", "text")  # with none, a rectangle
SIDES_PER_QUARTER = 8
# The four quarters of a circle, each with both ends. Corners lie on the curve, as in `circle`.
ARCS = np.array(
    [
        [direction(quarter + side / SIDES_PER_QUARTER) for side in range(SIDES_PER_QUARTER + 1)]
        for quarter in range(4)
    ]
)
CIRCLE = ARCS[:, :-1].reshape(-1, 2)
QUADRANTS = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)], np.float64)


def turned(points: FloatArray, degrees: float) -> FloatArray:
    """The points, turned clockwise on screen about (0, 0). Right angles are exact."""
    if degrees == 0:
        return points
    if not math.isfinite(degrees):
        raise FormatError(f"a rotation must be finite, not {degrees}")
    cosine, sine = direction(degrees / 90)
    return along_axes(points, (cosine, sine), (-sine, cosine))


def class_of(item: Json) -> str:
    """An object's or a tile's class. Tiled 1.9 saves it as "class", and all others as "type"."""
    return str(item.get("class") or item.get("type") or "")


def tags_on(item: Json, tile: Json | None = None) -> set[str]:
    """What an object or a tile answers to: its name, its class and its properties.

    An object that shows a `tile` has that tile's class and properties, unless it sets its own.
    """
    tile = tile or {}
    names = {str(item.get("name") or ""), class_of(item) or class_of(tile)} - {""}
    return names | tags_of(properties_of(tile) | properties_of(item))


def from_template(item: Json, template: Json) -> Json:
    """The object, with all that it does not override taken from its template's object."""
    if any(item.get(shape) for shape in SHAPES):
        template = {key: value for key, value in template.items() if key not in SHAPES}
    own = {key: value for key, value in item.items() if key not in SHAPES or value}
    return (
        template
        | own
        | {
            "name": item.get("name") or template.get("name"),
            "class": class_of(item) or class_of(template),
            "properties": properties_of(template) | properties_of(item),
        }
    )


def _outline_of(item: Json) -> Figure | None:
    """Measured from the object's own position, before any turn."""
    if "polygon" in item or "polyline" in item:
        corners = item.get("polygon") or item.get("polyline") or []
        points = np.array([(float(c.get("x", 0)), float(c.get("y", 0))) for c in corners])
        return Figure(points, "polygon" in item and len(points) > 2) if len(points) > 1 else None
    if item.get("point") or "text" in item:
        return None
    size = point_of(item, "width", "height")
    if item.get("ellipse"):
        return Figure((CIRCLE + 1) * (size / 2))
    if item.get("capsule"):
        radius = np.abs(size).min() / 2
        centers = QUADRANTS * (np.abs(size) / 2 - radius)
        return Figure(size / 2 + (centers[:, None] + radius * ARCS).reshape(-1, 2))
    return Figure(UNIT_SQUARE * size)


def placed(item: Json, points: FloatArray, projection: Projection) -> FloatArray:
    """Pixels round an object's position, turned as the object is, and moved to where it is."""
    return turned(points, float(item.get("rotation", 0))) + projection.place(point_of(item))


def figure_of(item: Json, projection: Projection) -> Figure | None:
    """The outline in pixels of an object that is not a tile. Points and text have none."""
    outline = _outline_of(item)
    if outline is None:
        return None
    return Figure(placed(item, projection.stretch(outline.points), projection), outline.is_ring)
