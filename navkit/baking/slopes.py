"""Sorts the scenery's triangles into gentle ones, which may be floors, and the rest."""

import numpy as np

from navkit.baking.primitives import as_vec3s, flat, plane_through
from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec3Array
from navkit.geometry.vectors import dot, manhattan_norm, orient, sub
from navkit.native import Bytes, f64, fabs


def turn_gentle_up(corners: FloatArray, max_gradient: f64, thinnest: f64) -> BoolArray:
    """Mark the gentle triangles, and wind them anticlockwise in place.

    A triangle that is under `thinnest` across in plan has no slope worth the name.
    """
    points: Vec3Array = as_vec3s(corners)
    is_gentle: Bytes = zeroed("u8", len(corners))
    for triangle in range(is_gentle.shape[0]):
        a, b, c = points[3 * triangle], points[3 * triangle + 1], points[3 * triangle + 2]
        area = orient(flat(a), flat(b), flat(c))
        size = manhattan_norm(sub(flat(b), flat(a))) + manhattan_norm(sub(flat(c), flat(a)))
        if fabs(area) > thinnest * size:
            gradient = plane_through(a, b, c).gradient
            is_gentle[triangle] = dot(gradient, gradient) <= max_gradient * max_gradient
        if is_gentle[triangle] and area < 0:
            points[3 * triangle + 1], points[3 * triangle + 2] = c, b
    return np.asarray(is_gentle.base.view(bool))
