"""Finds the narrowest passage on an agent's way, by walking that way a stride at a time.

A gate is a line across the way, from a corner to the nearest point of the wall opposite.
"""

import cython

from navkit.fields.field import Field
from navkit.fields.reader import sample_for_body
from navkit.fields.records import Gate
from navkit.geometry.records import Position, Vec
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
GATE_STRIDE = 2.0  # the length of a stride
MAX_GATE_WIDTH = 16.0  # anything wider is no bottleneck
SAME_PASSAGE_RATIO = 1.25  # gates whose widths are within this ratio belong to one passage
OPENING_OUT = 2.5  # in gate widths: with this much room across, a passage has ended
STRIDES_PAST_GATE = 2  # how far beyond the gate `past` lies
WORK_PER_STRIDE: i64 = 8


@kernel
class BottleneckFinder:
    """Walks along a field or a path, and remembers the narrowest gate that it has crossed."""

    wall_query: WallQuery
    field: Writable[Field | None]  # the field that it follows, or None to follow `path`
    path: Writable[Path]
    waypoint: Writable[i32]  # the next one on `path`
    radius: f64  # of the walking body
    stride: f64  # in map units, as are the other lengths
    location: Writable[Location]  # how far the walk has got
    walked: Writable[f64]
    gate: Writable[Gate]  # the far end of the narrowest passage so far
    gate_height: Writable[f64]  # of the ground at the gate's middle
    width: Writable[f64]  # of that passage; infinite if there is none
    passage_start: Writable[f64]  # this and the next are `walked` at the passage's two ends
    passage_end: Writable[f64]
    is_in_passage: Writable[Bool]  # the way has not opened out since the gate
    past: Writable[Position]  # a point of the way, just beyond the gate
    strides_past: Writable[i32]  # strides from the gate to `past`

    def __init__(self, wall_query: WallQuery, radius: f64, grain: f64) -> None:
        self.wall_query, self.radius = wall_query, radius
        self.stride, self.width = max(GATE_STRIDE * radius, grain), INFINITY

    @kernel(gil=True)
    def advance_stride(self) -> i64:
        """Walk one stride. Returns the work that it took, or 0 where the way ends."""
        start = self.location
        step = clamp_length(sub(self._target(), start.point), self.stride)
        if norm(step) < self.stride / 4:
            return 0
        self.location = self.wall_query.slide(start, add(start.point, step), self.radius)
        self.walked += self.stride
        if self.is_in_passage:
            across = scale(left_of(unit(step)), OPENING_OUT * self.width)
            self.is_in_passage = self._free_share(across) + self._free_share(scale(across, -1)) < 1
        if self.strides_past < STRIDES_PAST_GATE:
            self.past = self.wall_query.place_of(self.location)
            self.strides_past += 1
        self._find_gate(start)
        return WORK_PER_STRIDE + self.wall_query.walls.count * self.wall_query.walls.count // 32

    @kernel(gil=True)
    def _target(self) -> Vec:
        if self.field is not None:
            body = sample_for_body(self.field, self.wall_query, self.location, self.radius, 0)
            return body.target
        while (
            self.waypoint < self.path.point_count - 1
            and distance(self.location.point, self.path.point(self.waypoint)) < self.stride
        ):
            self.waypoint += 1
        return self.path.point(self.waypoint)

    @kernel
    def _free_share(self, reach: Vec) -> f64:
        """The share of `reach` that is free of walls, from the present location."""
        return self.wall_query.cast(self.location, add(self.location.point, reach), 0).fraction

    @kernel
    def _find_gate(self, start: Location) -> None:
        """Note the narrowest gate that the stride from `start` crossed, if it is narrow enough."""
        widest = min(MAX_GATE_WIDTH * self.radius, SAME_PASSAGE_RATIO * self.width)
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
                if width < least and self._crossed(start, gate, wall.cell, far.cell):
                    best, least = gate, width
        if least < widest:
            self._note(best, least)

    @kernel
    def _crossed(self, start: Location, gate: Gate, start_cell: i32, end_cell: i32) -> Bool:
        """Whether the stride from `start` crossed the gate, with both its ends on this floor."""
        if not passes_through(gate, start.point, self.location.point):
            return False
        crossing = crossing_of(gate, start.point, self.location.point)
        return not (
            self.wall_query.is_on_other_floor(start, crossing, Location(gate.start, start_cell))
            or self.wall_query.is_on_other_floor(start, crossing, Location(gate.end, end_cell))
        )

    @kernel
    def _note(self, gate: Gate, width: f64) -> None:
        """Start a new passage at a clearly narrower gate, or else extend the present passage."""
        if SAME_PASSAGE_RATIO * width < self.width:
            self.passage_start = self.walked
        elif not self.is_in_passage:
            return
        self.gate, self.width, self.passage_end = gate, min(width, self.width), self.walked
        self.gate_height = self.wall_query.place_toward(self.location, middle_of(gate)).height
        self.is_in_passage, self.strides_past = True, 0
        self.past = self.wall_query.place_of(self.location)


@kernel(inline=True)
def passes_through(gate: Gate, start: Vec, end: Vec) -> Bool:
    """Whether the segment from `start` to `end` crosses the gate."""
    if (orient(gate.start, gate.end, start) > 0) == (orient(gate.start, gate.end, end) > 0):
        return False
    return orient(start, end, gate.start) * orient(start, end, gate.end) < 0


@kernel(inline=True)
def crossing_of(gate: Gate, start: Vec, end: Vec) -> Vec:
    """Where a segment that passes through the gate does so."""
    before, after = orient(gate.start, gate.end, start), orient(gate.start, gate.end, end)
    return lerp(start, end, before / (before - after))


@kernel(inline=True)
def middle_of(gate: Gate) -> Vec:
    return lerp(gate.start, gate.end, 0.5)
