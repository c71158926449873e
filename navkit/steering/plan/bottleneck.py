"""The narrowest place on the way ahead, found by walking that way."""

import cython

from navkit.fields.field import Field
from navkit.fields.reader import sample_for_body
from navkit.fields.records import Gate
from navkit.geometry.arrays import IntList
from navkit.geometry.records import Vec
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import (
    add,
    clamp_length,
    distance,
    is_reflex,
    left_of,
    lerp,
    nearest_on_segment,
    norm,
    orient,
    scale,
    sub,
    unit,
)
from navkit.map.query.path import Path
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, Writable, f64, i32, i64, kernel

# Lengths are in radii.
GATE_STRIDE = 2.0
WIDEST_GATE = 16.0
ALIKE = 1.25  # gates within this ratio are the two ends of one passage
OPENING_OUT = 2.5  # in widths: with this much room, a passage has ended
STRIDES_PAST_GATE = 2
WORK_PER_STRIDE: i64 = 8


@kernel
class BottleneckFinder:
    wall_query: WallQuery
    scratch: IntList
    field: Writable[Field]  # what it follows, unless that is the path
    path: Writable[Path]
    waypoint: Writable[i32]
    radius: f64
    stride: f64
    location: Writable[Location]
    walked: Writable[f64]
    gate: Writable[Gate]  # the far end of the narrowest passage so far
    width: Writable[f64]  # infinite if there is none
    passage_start: Writable[f64]  # how far it had walked at each end of that
    passage_end: Writable[f64]
    is_in_passage: Writable[Bool]
    past: Writable[Vec]  # a point of the way, just beyond the gate
    strides_past: Writable[i32]

    def __init__(self, wall_query: WallQuery, radius: f64, grain: f64) -> None:
        self.wall_query, self.scratch, self.radius = wall_query, IntList(), radius
        self.stride, self.width = max(GATE_STRIDE * radius, grain), INFINITY

    @kernel(gil=True)
    def advance_stride(self) -> i64:
        """Returns the work that it took, or 0 where the way ends."""
        start = self.location
        step = clamp_length(sub(self._target(), start.point), self.stride)
        if norm(step) < self.stride / 4:
            return 0
        self.location = self.wall_query.slide(start, add(start.point, step), self.radius)
        self.walked += self.stride
        if self.is_in_passage:
            across = scale(left_of(unit(step)), OPENING_OUT * self.width)
            self.is_in_passage = self._room(across) + self._room(scale(across, -1)) < 1
        if self.strides_past < STRIDES_PAST_GATE:
            self.past, self.strides_past = self.location.point, self.strides_past + 1
        self._survey(start)
        return WORK_PER_STRIDE + self.wall_query.walls.count * self.wall_query.walls.count // 32

    @kernel(gil=True)
    def _target(self) -> Vec:
        if self.field is not None:
            body = sample_for_body(
                self.field, self.wall_query, self.scratch, self.location, self.radius, 0
            )
            return body.target
        while (
            self.waypoint < self.path.point_count - 1
            and distance(self.location.point, self.path.point(self.waypoint)) < self.stride
        ):
            self.waypoint += 1
        return self.path.point(self.waypoint)

    @kernel
    def _room(self, reach: Vec) -> f64:
        return self.wall_query.cast(self.location, add(self.location.point, reach), 0).fraction

    @kernel
    def _survey(self, start: Location) -> None:
        """Try each line from a corner to the nearest point of a wall, that the stride crossed."""
        widest = min(WIDEST_GATE * self.radius, ALIKE * self.width)
        self.wall_query.gather(start.cell, strip_around(start.point, self.location.point, widest))
        best, least = self.gate, widest
        for index in range(self.wall_query.walls.count):
            wall = self.wall_query.walls.items[index]
            if not is_reflex(wall.before, wall.start, wall.end, self.wall_query.tolerance):
                continue
            for other in range(self.wall_query.walls.count):
                far = cython.address(self.wall_query.walls.items[other])
                gate = Gate(wall.start, nearest_on_segment(far.start, far.end, wall.start))
                width = distance(gate.start, gate.end)
                if width < least and passes_through(gate, start.point, self.location.point):
                    best, least = gate, width
        if least < widest:
            self._note(best, least)

    @kernel
    def _note(self, gate: Gate, width: f64) -> None:
        if ALIKE * width < self.width:
            self.passage_start = self.walked
        elif not self.is_in_passage:
            return
        self.gate, self.width, self.passage_end = gate, min(width, self.width), self.walked
        self.is_in_passage, self.past, self.strides_past = True, self.location.point, 0


@kernel(inline=True)
def passes_through(gate: Gate, start: Vec, end: Vec) -> Bool:
    if (orient(gate.start, gate.end, start) > 0) == (orient(gate.start, gate.end, end) > 0):
        return False
    return orient(start, end, gate.start) * orient(start, end, gate.end) < 0


@kernel(inline=True)
def middle_of(gate: Gate) -> Vec:
    return lerp(gate.start, gate.end, 0.5)
