"""ORCA's half-planes against walls. The `orca` module gives the method and its paper.

Divided by the horizon, a wall becomes a segment in velocity space. The velocities that hit the wall
in time lie within the body's radius of that segment's shadow, which is bounded by the segment and a
leg from each end. The half-plane touches that region where it is nearest to the present velocity. A
wall does not give way, so these constraints are hard.
"""

import cython

from navkit.geometry.arrays import WallList
from navkit.geometry.records import Vec, Wall
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import (
    cross,
    dot,
    left_of,
    norm,
    orient,
    same,
    scale,
    segment_distance_squared,
    sub,
    tangent_heading,
    unit,
)
from navkit.map.records import LEFT, RIGHT
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel
from navkit.search.heap import Heap
from navkit.steering.avoid.linear_program import SPEED_ROUNDING, LinearProgram
from navkit.steering.records import ConeSide


@kernel
class WallPlanes:
    """Adds to a linear program one hard half-plane for each wall that a body could reach."""

    program: LinearProgram
    nearest_first: Heap  # near walls go first, since their half-planes often cover far ones
    position: Vec  # this and the next are the body's
    velocity: Vec
    radius: f64  # the body's, divided by the horizon as the walls are

    def __init__(self, program: LinearProgram) -> None:
        self.program = program
        self.nearest_first = Heap()

    @kernel
    def add(self, walls: WallList, position: Vec, velocity: Vec, radius: f64, horizon: f64) -> None:
        """Add the half-planes of the walls that face the body and are in reach."""
        reach = radius + horizon * self.program.max_speed
        for index in range(walls.count):
            wall = cython.address(walls.items[index])
            squared = segment_distance_squared(wall.start, wall.end, position)
            if squared < reach * reach and orient(wall.start, wall.end, position) > 0:
                self.nearest_first.push(squared, index)
        self.position, self.velocity, self.radius = position, velocity, radius / horizon
        while self.nearest_first.count > 0:
            self._add_wall(self._as_velocities(walls.items[self.nearest_first.pop()], horizon))

    @kernel(inline=True)
    def _as_velocities(self, wall: Wall, horizon: f64) -> Wall:
        rate = 1 / horizon
        wall.before = scale(sub(wall.before, self.position), rate)
        wall.start = scale(sub(wall.start, self.position), rate)
        wall.end = scale(sub(wall.end, self.position), rate)
        wall.after = scale(sub(wall.after, self.position), rate)
        return wall

    @kernel
    def _is_covered(self, wall: Wall) -> Bool:
        """Whether a half-plane already added rules out every velocity that hits this wall."""
        margin = self.radius - SPEED_ROUNDING * self.program.max_speed
        for index in range(self.program.hard_count):
            plane = self.program.hard[index]
            if (
                max(dot(plane.normal, wall.start), dot(plane.normal, wall.end)) + margin
                <= plane.offset
            ):
                return True
        return False

    @kernel
    def _add_wall(self, wall: Wall) -> None:
        """Add the half-plane of a wall that is given in velocity space, with the body at zero."""
        if self._is_covered(wall):
            return
        side = strip_around(wall.start, wall.end, 0)
        place = strip_coordinates(side, Vec(0, 0))
        # Seen from the ground, the wall starts on the right and ends on the left.
        is_right_convex: Bool = orient(wall.before, wall.start, wall.end) <= 0
        is_left_convex: Bool = orient(wall.start, wall.end, wall.after) <= 0
        if place.y > self.radius:
            left = (
                self._cone_side(wall.end, wall.after, LEFT)
                if is_left_convex
                else ConeSide(wall.end, side.axis, False)
            )
            right = (
                self._cone_side(wall.start, wall.before, RIGHT)
                if is_right_convex
                else ConeSide(wall.start, scale(side.axis, -1), False)
            )
            self._add_nearest_tangent(left, right, left_of(side.axis))
        elif 0 <= place.x <= side.length:
            self.program.add_hard(left_of(side.axis), 0)
        elif place.x < 0 and is_right_convex:
            # If the wall before faces the body too, a touch of their corner is left to that one.
            if norm(wall.start) > self.radius or cross(wall.start, wall.before) >= 0:
                self._add_corner(wall.end, wall.start, wall.before)
        elif place.x > 0 and is_left_convex:
            self._add_corner(wall.after, wall.end, wall.start)

    @kernel
    def _add_corner(self, to_left: Vec, corner: Vec, to_right: Vec) -> None:
        """Add the half-plane of a wall that is seen end on, so that its corner hides the rest."""
        if norm(corner) <= self.radius:
            self.program.add_hard(scale(unit(corner), -1), 0)
        else:
            left, right = (
                self._cone_side(corner, to_left, LEFT),
                self._cone_side(corner, to_right, RIGHT),
            )
            self._add_nearest_tangent(left, right, Vec(0, 0))

    @kernel(inline=True)
    def _cone_side(self, corner: Vec, next_corner: Vec, side: i32) -> ConeSide:
        """The cone's side at a convex corner: the tangent, or the next wall if that sticks out."""
        leg = tangent_heading(corner, -side * self.radius)
        next_wall = sub(next_corner, corner)
        if side * cross(leg, next_wall) >= 0:
            return ConeSide(corner, unit(next_wall), True)
        return ConeSide(corner, leg, False)

    @kernel
    def _add_nearest_tangent(self, left: ConeSide, right: ConeSide, normal: Vec) -> None:
        """Add the tangent at the part nearest to the velocity: a corner, the front or a leg."""
        from_left, from_right = sub(self.velocity, left.corner), sub(self.velocity, right.corner)
        up_left, up_right = dot(from_left, left.leg), dot(from_right, right.leg)
        span = sub(right.corner, left.corner)
        is_point: Bool = same(left.corner, right.corner)
        past_left: Bool = up_right < 0 if is_point else dot(from_left, span) < 0
        past_right: Bool = dot(from_right, span) > 0
        if past_left and up_left < 0:
            self._add_tangent(left.corner, unit(from_left))
            return
        if past_right and up_right < 0:
            self._add_tangent(right.corner, unit(from_right))
            return
        to_front = INFINITY if is_point or past_left or past_right else fabs(dot(from_left, normal))
        to_left = INFINITY if up_left < 0 else fabs(cross(left.leg, from_left))
        to_right = INFINITY if up_right < 0 else fabs(cross(right.leg, from_right))
        if to_front <= min(to_left, to_right):
            self._add_tangent(left.corner, normal)
        elif to_left <= to_right:
            if not left.is_foreign:
                self._add_tangent(left.corner, left_of(left.leg))
        elif not right.is_foreign:
            self._add_tangent(right.corner, scale(left_of(right.leg), -1))

    @kernel(inline=True)
    def _add_tangent(self, corner: Vec, normal: Vec) -> None:
        self.program.add_hard(normal, dot(normal, corner) + self.radius)
