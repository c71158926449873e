"""Tells what is inside a solid, however its triangles are wound.

A shell is closed if it has no unpaired edge, or has them only round its base, as a box without a
bottom does. A point is inside a closed shell if an odd number of its triangles are overhead.

A closed shell is a solid unless it is plainly a room: it holds other shells, and is either round
all the scenery or wound inside out where most are not.
"""

import numpy as np

from navkit.baking.primitives import as_vec3s, flat, height_at, plane_through
from navkit.baking.shells import Shells
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_around, extent_including
from navkit.geometry.records import Vec3, Vec3Array
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.geometry.spatial.pairs import BoxIndex, as_two_rows
from navkit.geometry.vectors import orient
from navkit.native import Bool, Ints, i32, kernel

# Points are moved by these odd shares of the snap, so that none is exactly under an edge.
NUDGE = (0.3183099, 0.1414214, 0.0)


class Solids:
    """The solids of some scenery."""

    def __init__(self, scenery: IndexedTriangles, shells: Shells, snap: float) -> None:
        self._scenery, self._shells, self._snap = scenery, shells, snap
        self._is_closed = shells.openings <= shells.lows[:, 2] + snap
        low, high = shells.lows.min(axis=0) + snap, shells.highs.max(axis=0) - snap
        is_round_all = ((shells.lows <= low) & (shells.highs >= high)).all(axis=1)
        windings = np.sign(shells.volumes) * self._is_closed
        usual = 1 if windings.sum() >= 0 else -1
        self._may_be_room = is_round_all | (windings == -usual)

    def are_undersides(self, facings: IntArray) -> BoolArray:
        """Which triangles have a solid right above them. See `turn_gentle_up` for `facings`."""
        shells = self._shells
        width, depth, _ = (shells.highs - shells.lows).T
        is_thick = np.abs(shells.volumes) > self._snap * width * depth
        is_sure = self._is_closed & shells.is_wound_one_way & is_thick & ~self._may_be_room
        outward = (np.sign(shells.volumes) * is_sure).astype(np.int32)
        return np.asarray(facings * outward.take(shells.of_face) < 0)

    def contain(self, points: FloatArray) -> BoolArray:
        """Which of some (n, 3) points are inside a solid. The smallest shell round one decides."""
        shells, count = self._shells, len(self._is_closed)
        faces = np.flatnonzero(self._is_closed.take(shells.of_face))
        closed = self._scenery._replace(faces=self._scenery.faces.take(faces, axis=0))
        below, overhead = triangles_overhead(points + np.multiply(NUDGE, self._snap), closed)
        pairs = below.astype(np.int64) * count + shells.of_face[faces[overhead]]
        pairs, crossings = np.unique(pairs, return_counts=True)
        point, shell = np.divmod(pairs[crossings % 2 == 1], count)
        is_above_base = shells.lows[shell, 2] < points[point, 2]
        point, shell = point[is_above_base], shell[is_above_base]
        rooms = set(filter(self._is_room, np.unique(shell[self._may_be_room[shell]]).tolist()))
        is_inside = np.zeros(len(points), bool)
        for index in np.argsort(-np.abs(shells.volumes[shell]), kind="stable").tolist():
            is_inside[point[index]] = shell[index] not in rooms
        return is_inside

    def _is_room(self, shell: int) -> bool:
        """A shell that is alone in the scenery is a room if it is wound inside out."""
        lows, highs, snap = self._shells.lows, self._shells.highs, self._snap
        is_held = ((lows >= lows[shell] - snap) & (highs <= highs[shell] + snap)).all(axis=1)
        return bool(is_held.sum() > 1 or (len(lows) == 1 and self._shells.volumes[shell] < 0))


def triangles_overhead(places: FloatArray, triangles: IndexedTriangles) -> IntArray:
    """A (2, n) array of indexes: each column is a place, and a triangle straight above it."""
    spots: Vec3Array = as_vec3s(places)
    points: Vec3Array = as_vec3s(triangles.points)
    corners: Ints = triangles.faces.reshape(-1)
    index, pairs = BoxIndex(places[:, :2], places[:, :2]), IntList()
    face: i32
    for face in range(corners.shape[0] // 3):
        a, b = points[corners[3 * face]], points[corners[3 * face + 1]]
        c = points[corners[3 * face + 2]]
        if orient(flat(a), flat(b), flat(c)) == 0:
            continue
        index.near.count = 0
        extent = extent_including(extent_around(flat(a), flat(b)), flat(c))
        index.tree.collect_within(index.tree.root, extent, index.near)
        for place in range(index.near.count):
            spot = index.order[index.near.items[place]]
            if _is_under(spots[spot], a, b, c):
                pairs.push(spot)
                pairs.push(face)
    return as_two_rows(pairs)


@kernel(inline=True)
def _is_under(place: Vec3, a: Vec3, b: Vec3, c: Vec3) -> Bool:
    point = flat(place)
    first, second = orient(flat(a), flat(b), point), orient(flat(b), flat(c), point)
    third = orient(flat(c), flat(a), point)
    if min(first, second, third) <= 0 <= max(first, second, third):
        return False
    return height_at(plane_through(a, b, c), point) > place.z
