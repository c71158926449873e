"""Cuts convex polygons into triangles, and joins those across the polygons' edges."""

import numpy as np

from navkit.baking.joints import Joints
from navkit.baking.primitives import flat, lifted, unfilled
from navkit.baking.records import NOTHING, Stop, StopArray
from navkit.geometry.arguments import BoolArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.records import Vec, Vec3Array
from navkit.geometry.vectors import manhattan_norm, orient, sub
from navkit.native import INFINITY, Bool, Bytes, Ints, check_signals, f64, i32, kernel, reserve

# Thicknesses, in units of the rounding.
THIN_EAR = 64.0
PLUMP_EAR = 1048576.0


@kernel
class PolygonMesher:
    """Call `add_stop` round a polygon, anticlockwise, and then `close`. Stops may be in line."""

    rounding: f64
    stops: StopArray  # of the polygon in hand; a key under NOTHING stands for an edge made here
    stop_count: i32
    edge_of_key: Ints  # NOTHING until that edge is made
    corners: Vec3Array  # the output: by edge, three to a face
    twins: IntList  # by edge
    owners: IntList  # by face: the number that `close` was given

    def __init__(self, key_count: i32, face_count: i32, rounding: f64) -> None:
        """`face_count` is a guess."""
        self.rounding, self.stops = rounding, zeroed("Stop", 64)
        self.edge_of_key = np.full(key_count, NOTHING, np.int32)
        self.corners = unfilled("Vec3", 3 * face_count)
        self.twins, self.owners = IntList(3 * face_count), IntList(face_count)

    @kernel(inline=True)
    def add_stop(self, stop: Stop) -> None:
        """It replaces the last one if that would start a wall of no length."""
        if self.stop_count > 0 and self._is_empty_wall(flat(stop.point)):
            self.stop_count -= 1
        reserve(self.stops, self.stop_count + 1)
        self.stops[self.stop_count] = stop
        self.stop_count += 1

    @kernel(inline=True)
    def _is_empty_wall(self, end: Vec) -> Bool:
        last = self.stop_count - 1
        length = manhattan_norm(sub(self._point(last), end))
        return self.stops[last].key == NOTHING and length <= 2 * self.rounding

    @kernel(inline=True)
    def _point(self, stop: i32) -> Vec:
        return flat(self.stops[stop].point)

    @kernel
    def close(self, owner: i32) -> None:
        """Clip ears: first at raised stops, and plump ones before thin. It never leaves a hole."""
        self.stop_count -= self._is_empty_wall(self._point(0))
        while self._clip_ears(True, THIN_EAR * self.rounding):
            pass
        least = PLUMP_EAR * self.rounding
        while self.stop_count > 3:
            if not self._clip_ears(False, least):
                least = least / 32 if least > self.rounding else -INFINITY
        if self.stop_count == 3:
            self._add_face(0, 1, 2, self.stops[2].key)
        self.stop_count = 0
        while 3 * self.owners.count < self.twins.count:
            self.owners.push(owner)

    @kernel
    def _clip_ears(self, only_raised: Bool, least: f64) -> Bool:
        """Go round once, and clip ears that are over `least` thick. Returns whether any was."""
        count = self.stop_count
        tip: i32 = 0
        while tip < self.stop_count and self.stop_count > 3:
            if (self.stops[tip].is_raised or not only_raised) and self._is_ear(tip, least):
                self._clip(tip)
            tip += 1
        return self.stop_count < count

    @kernel(inline=True)
    def _wrap(self, stop: i32) -> i32:
        return stop - self.stop_count if stop >= self.stop_count else stop

    @kernel(inline=True)
    def _is_ear(self, tip: i32, least: f64) -> Bool:
        """Whether both the ear and what it leaves are thick enough."""
        before = self._point(self._wrap(tip + self.stop_count - 1))
        after, beyond = self._point(self._wrap(tip + 1)), self._point(self._wrap(tip + 2))
        area = least * (manhattan_norm(sub(after, before)) + self.rounding)
        return orient(before, self._point(tip), after) > area and (
            orient(before, after, beyond) > area
        )

    @kernel
    def _clip(self, tip: i32) -> None:
        before = self._wrap(tip + self.stop_count - 1)
        self._add_face(before, tip, self._wrap(tip + 1), NOTHING)
        self.stops[before].key = NOTHING - self.twins.count
        self.stop_count -= 1
        for stop in range(tip, self.stop_count):
            self.stops[stop] = self.stops[stop + 1]

    @kernel(inline=True)
    def _add_face(self, a: i32, b: i32, c: i32, last_key: i32) -> None:
        reserve(self.corners, self.twins.count + 3)
        self._add_edge(a, self.stops[a].key)
        self._add_edge(b, self.stops[b].key)
        self._add_edge(c, last_key)

    @kernel(inline=True)
    def _add_edge(self, stop: i32, key: i32) -> None:
        edge = self.twins.count
        twin: i32 = NOTHING
        if key > NOTHING:
            self.edge_of_key[key], twin = edge, self.edge_of_key[key ^ 1]
        elif key < NOTHING:
            twin = NOTHING - key - 1
        self.corners[edge] = self.stops[stop].point
        self.twins.push(twin)
        if twin != NOTHING:
            self.twins.items[twin] = edge


def mesh_tiles(joints: Joints, is_kept: BoolArray) -> PolygonMesher:
    """The triangles of the kept tiles, without heights. Each one's owner is its tile."""
    tiles = joints.tiles
    kept: Bytes = is_kept.view(np.uint8)
    mesher = PolygonMesher(joints.count, tiles.border_count - tiles.count, tiles.limits.rounding)
    for tile in range(tiles.count):
        check_signals()
        if kept[tile]:
            for border in range(tiles.items[tile].borders.first, tiles.items[tile].borders.stop):
                _add_border_stops(mesher, joints, border)
            mesher.close(tile)
    return mesher


@kernel
def _add_border_stops(mesher: PolygonMesher, joints: Joints, border: i32) -> None:
    start = joints.point_on(border, joints.tiles.borders[border].whole.low)
    mesher.add_stop(Stop(lifted(start, 0), NOTHING, False))
    joint = joints.tiles.borders[border].first_joint
    while joint != NOTHING:
        whole = joints.items[joint].whole
        if whole.high > whole.low:
            mesher.add_stop(Stop(lifted(joints.point_on(border, whole.low), 0), joint, False))
            mesher.add_stop(Stop(lifted(joints.point_on(border, whole.high), 0), NOTHING, False))
        joint = joints.items[joint].following
