"""Sorts the scenery's triangles into gentle ones, which may be floors, and the rest."""

import numpy as np

from navkit.baking.primitives import as_vec3s, flat, plane_through
from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec3Array
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.geometry.vectors import dot, manhattan_norm, orient, sub
from navkit.native import Ints, f64, fabs


def turn_gentle_up(triangles: IndexedTriangles, max_gradient: f64, thinnest: f64) -> IntArray:
    """Wind the gentle triangles anticlockwise in plan, in place.

    Returns 1 for each that faced up already, -1 for each that faced down, and 0 for the rest. A
    triangle that is under `thinnest` across in plan has no slope worth the name.
    """
    points: Vec3Array = as_vec3s(triangles.points)
    corners: Ints = triangles.faces.reshape(-1)
    facings: Ints = zeroed("i32", len(triangles.faces))
    for face in range(facings.shape[0]):
        second, third = corners[3 * face + 1], corners[3 * face + 2]
        a, b, c = points[corners[3 * face]], points[second], points[third]
        area = orient(flat(a), flat(b), flat(c))
        size = manhattan_norm(sub(flat(b), flat(a))) + manhattan_norm(sub(flat(c), flat(a)))
        if fabs(area) <= thinnest * size:
            continue
        gradient = plane_through(a, b, c).gradient
        if dot(gradient, gradient) <= max_gradient * max_gradient:
            facings[face] = 1 if area > 0 else -1
            if area < 0:
                corners[3 * face + 1], corners[3 * face + 2] = third, second
    return np.asarray(facings.base)
