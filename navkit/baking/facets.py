"""Joins pairs of triangles into flat quadrilaterals, which halves the work on most scenery.

A facet is four corners. A triangle that finds no partner repeats its first corner as its fourth.
Exporters write the two halves of a quadrilateral one after the other, so only those are tried.
"""

import numpy as np

from navkit.baking.primitives import as_vec3s
from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.records import Vec3, Vec3Array
from navkit.native import Bool, Bytes, f64, fabs, i32, kernel, sqrt

MAX_AREA_RATIO = 64.0  # a facet's plane is its first triangle's, so that must be no sliver


def as_facets(
    corners: FloatArray, is_gentle: BoolArray, tolerance: f64
) -> tuple[FloatArray, BoolArray]:
    """The (n, 4, 3) facets, and which are gentle. No corner is over `tolerance` off its plane."""
    triangles: Vec3Array = as_vec3s(corners)
    gentle: Bytes = is_gentle.view(np.uint8)
    found, kinds = np.empty((len(corners), 4, 3)), np.empty(len(corners), np.uint8)
    facets: Vec3Array = as_vec3s(found)
    is_facet_gentle: Bytes = kinds
    count: i32 = 0
    triangle: i32 = 0
    while triangle < gentle.shape[0]:
        for corner in range(4):
            facets[4 * count + corner] = triangles[3 * triangle + corner % 3]
        is_facet_gentle[count] = gentle[triangle]
        triangle += 1
        if triangle < gentle.shape[0] and gentle[triangle] == is_facet_gentle[count]:
            triangle += _join(
                facets, 4 * count, triangles, 3 * triangle, gentle[triangle], tolerance
            )
        count += 1
    return found[:count], kinds[:count].view(bool)


@kernel(inline=True)
def _join(
    facets: Vec3Array, first: i32, triangles: Vec3Array, other: i32, is_gentle: i32, tolerance: f64
) -> Bool:
    """Add the triangle at `other` to the facet at `first`, if they make a convex, flat one."""
    shared: i32 = 0  # a bit for each corner of the facet
    d = triangles[other]
    for corner in range(other, other + 3):
        matches: i32 = 0
        for own in range(3):
            matches |= _are_equal(facets[first + own], triangles[corner]) << own
        shared |= matches
        d = d if matches else triangles[corner]
    if shared not in (3, 5, 6):
        return False
    apex: i32 = (7 - shared) // 2
    a, b, c = facets[first + (apex + 2) % 3], facets[first + apex], facets[first + (apex + 1) % 3]
    normal = _turn(a, b, c)
    size = fabs(normal.z) if is_gentle else sqrt(_inner(normal, normal))
    if fabs(_inner(normal, _from(a, d))) > tolerance * size:
        return False
    if min(_inner(normal, _turn(b, c, d)), _inner(normal, _turn(d, a, b))) < 0:
        return False
    if not 0 < _inner(normal, _turn(c, d, a)) < MAX_AREA_RATIO * _inner(normal, normal):
        return False
    facets[first], facets[first + 1], facets[first + 2], facets[first + 3] = a, b, c, d
    return True


@kernel(inline=True)
def _are_equal(a: Vec3, b: Vec3) -> i32:
    return (a.x == b.x) & (a.y == b.y) & (a.z == b.z)


@kernel(inline=True)
def _from(start: Vec3, end: Vec3) -> Vec3:
    return Vec3(end.x - start.x, end.y - start.y, end.z - start.z)


@kernel(inline=True)
def _inner(a: Vec3, b: Vec3) -> f64:
    return a.x * b.x + a.y * b.y + a.z * b.z


@kernel(inline=True)
def _turn(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """The normal of a triangle, as long as twice its area."""
    u, v = _from(a, b), _from(b, c)
    return Vec3(u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x)
