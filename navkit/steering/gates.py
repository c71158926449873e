"""The narrowest place on the way ahead, found by walking that way."""

import cython

from navkit.fields.field import Field
from navkit.fields.reader import guide_body
from navkit.fields.records import Gate
from navkit.geometry.arrays import IntList
from navkit.geometry.records import Vec
from navkit.geometry.sweeps import strip_round
from navkit.geometry.vectors import (
    add,
    distance,
    juts_out,
    left_of,
    lerp,
    limited,
    nearest_on_segment,
    norm,
    orient,
    scale,
    sub,
    unit,
)
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.space.path import Path
from navkit.space.records import Spot
from navkit.space.surveyor import Surveyor

# Lengths are in radii.
GATE_STRIDE = 2.0
WIDEST_GATE = 16.0
ALIKE = 1.25  # gates within this ratio are the two ends of one passage
OPENING_OUT = 2.5  # in widths: with this much room, a passage has ended
STRIDES_PAST_GATE = 2
WORK_PER_STRIDE: i64 = 8


@kernel
class GateFinder:
    surveyor: Surveyor
    scratch: IntList
    field: Field  # what it follows, unless that is the path
    path: Path
    waypoint: i32
    radius: f64
    stride: f64
    spot: Spot
    walked: f64
    gate: Gate  # the far end of the narrowest passage so far
    width: f64  # infinite if there is none
    entered_at: f64  # how far it had walked at each end of that
    left_at: f64
    is_in_passage: Bool
    past: Vec  # a point of the way, just beyond the gate
    strides_past: i32

    def __init__(self, surveyor: Surveyor, radius: f64, grain: f64) -> None:
        self.surveyor, self.scratch, self.radius = surveyor, IntList(), radius
        self.stride, self.width = max(GATE_STRIDE * radius, grain), INFINITY

    @kernel(gil=True)
    def stride_on(self) -> i64:
        """Returns the work that it took, or 0 where the way ends."""
        start = self.spot
        step = limited(sub(self._target(), start.point), self.stride)
        if norm(step) < self.stride / 4:
            return 0
        self.spot = self.surveyor.slide(start, add(start.point, step), self.radius)
        self.walked += self.stride
        if self.is_in_passage:
            across = scale(left_of(unit(step)), OPENING_OUT * self.width)
            self.is_in_passage = self._room(across) + self._room(scale(across, -1)) < 1
        if self.strides_past < STRIDES_PAST_GATE:
            self.past, self.strides_past = self.spot.point, self.strides_past + 1
        self._survey(start)
        return WORK_PER_STRIDE + self.surveyor.walls.count * self.surveyor.walls.count // 32

    @kernel(gil=True)
    def _target(self) -> Vec:
        if self.field is not None:
            body = guide_body(self.field, self.surveyor, self.scratch, self.spot, self.radius, 0)
            return body.target
        while (
            self.waypoint < self.path.point_count - 1
            and distance(self.spot.point, self.path.point(self.waypoint)) < self.stride
        ):
            self.waypoint += 1
        return self.path.point(self.waypoint)

    @kernel
    def _room(self, reach: Vec) -> f64:
        return self.surveyor.cast(self.spot, add(self.spot.point, reach), 0).fraction

    @kernel
    def _survey(self, start: Spot) -> None:
        """Try each line from a corner to the nearest point of a wall, that the stride crossed."""
        widest = min(WIDEST_GATE * self.radius, ALIKE * self.width)
        self.surveyor.gather(start.cell, strip_round(start.point, self.spot.point, widest))
        best, least = self.gate, widest
        for index in range(self.surveyor.walls.count):
            wall = self.surveyor.walls.items[index]
            if not juts_out(wall.before, wall.start, wall.end, self.surveyor.tolerance):
                continue
            for other in range(self.surveyor.walls.count):
                far = cython.address(self.surveyor.walls.items[other])
                gate = Gate(wall.start, nearest_on_segment(far.start, far.end, wall.start))
                width = distance(gate.start, gate.end)
                if width < least and passes_through(gate, start.point, self.spot.point):
                    best, least = gate, width
        if least < widest:
            self._note(best, least)

    @kernel
    def _note(self, gate: Gate, width: f64) -> None:
        if ALIKE * width < self.width:
            self.entered_at = self.walked
        elif not self.is_in_passage:
            return
        self.gate, self.width, self.left_at = gate, min(width, self.width), self.walked
        self.is_in_passage, self.past, self.strides_past = True, self.spot.point, 0


@kernel(inline=True)
def passes_through(gate: Gate, start: Vec, end: Vec) -> Bool:
    if (orient(gate.start, gate.end, start) > 0) == (orient(gate.start, gate.end, end) > 0):
        return False
    return orient(start, end, gate.start) * orient(start, end, gate.end) < 0


@kernel(inline=True)
def middle_of(gate: Gate) -> Vec:
    return lerp(gate.start, gate.end, 0.5)
