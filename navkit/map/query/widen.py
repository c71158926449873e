"""Turns the shortest path of a point into a path for a disc, on the same side of every obstacle.

Imagine a disc of the body's radius at each corner that the path turns round (a pivot), and a belt
pulled tight round those discs. The belt is built from the start onward. A corner that cuts into a
straight run becomes a new pivot, and a pivot that the belt no longer presses on is dropped.

The funnel algorithm has a variant for discs (Demyen, "Efficient Triangulation-Based Pathfinding",
2006), but it sees only the corners of the corridor. Corners outside the corridor can be in the way
too, so this asks the map for the walls near each run.
"""

import cython

from navkit.geometry.arrays import Marks, VecList, zeroed
from navkit.geometry.records import Strip, Vec, Wall
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import (
    add,
    along,
    cross,
    dot,
    is_reflex,
    left_of,
    lerp,
    manhattan_norm,
    orient,
    scale,
    sub,
    tangent_heading,
    unit,
)
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import LEFT, NOWHERE, RIGHT, Location, Pivot, PivotArray
from navkit.native import INFINITY, Bool, f64, fabs, i32, i64, kernel, reserve
from navkit.scheduler.budget import Budget, Task

# Arcs are drawn outside their circle in steps of 15 degrees, which bulge by 0.86% of the radius.
ARC_STEP_COS = 0.9659258262890683
ARC_STEP_SIN = 0.25881904510252074
STRAIGHT = 1e-9  # the sine of a bend that is only rounding
SIDESTEP_SHARE = 0.01  # of the radius: it tells the two sides of a ledge apart


@kernel
class PivotList:
    """A growable list of pivots."""

    items: PivotArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("Pivot", 128)

    @kernel(inline=True)
    def push(self, item: Pivot) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = item
        self.count += 1


@kernel
class CornerSides:
    """Says which side of a path a corner is on, when it lies exactly on the path's line.

    The direction of the solid behind the corner usually decides. For a wall of no thickness along
    the line it cannot, so the search notes which side it passed each corner on.
    """

    known: Marks  # the corners that the search has noted
    on_left: Marks  # those of them that it passed with the corner on its left
    corner_count: i32
    has_guessed: Bool  # whether `side` has met such a wall that was not noted, since `clear`

    def __init__(self, corner_count: i32) -> None:
        self.corner_count = corner_count
        self.known = Marks(corner_count)
        self.on_left = Marks(corner_count)

    @kernel(inline=True)
    def fit(self, corner_count: i32) -> None:
        """Make room for that many corners."""
        self.corner_count = corner_count
        self.known.fit(corner_count)
        self.on_left.fit(corner_count)

    @kernel
    def clear(self) -> None:
        self.known.clear()
        self.on_left.clear()
        self.has_guessed = False

    @kernel(inline=True)
    def note(self, corner: i32, side: f64) -> None:
        self.known.mark(corner)
        if side == LEFT:
            self.on_left.mark(corner)

    @kernel(inline=True)
    def _knows(self, corner: i32) -> Bool:
        return corner < self.corner_count and self.known.has(corner)  # a lazy mesh gains corners

    @kernel
    def side(self, wall: Wall, heading: Vec) -> f64:
        """LEFT or RIGHT, for the corner at the wall's start."""
        outgoing = unit(sub(wall.end, wall.start))
        incoming = unit(sub(wall.start, wall.before))
        into_solid = unit(sub(sub(outgoing, incoming), left_of(add(outgoing, incoming))))
        if fabs(cross(heading, into_solid)) < 1e-4:
            if self._knows(wall.corner):
                return LEFT if self.on_left.has(wall.corner) else RIGHT
            self.has_guessed = True
        return LEFT if cross(heading, into_solid) > 0 else RIGHT


@kernel
class Widener(Task):
    """Builds the belt and draws it as points. Fill `taut`, call `begin`, then `advance`."""

    wall_query: WallQuery
    sides: CornerSides
    taut: PivotList  # the input: the pivots of the point's path, from start to goal
    next_taut: i32  # the first of those that the belt has not yet headed for
    found: PivotList  # a stack of pivots still to be reached, with the nearest on top
    belt: PivotList  # the pivots that the belt goes round so far
    drawn: i32  # how many of those have been turned into points
    drops_left: i64  # how many more pivots may be dropped
    finds_left: i64  # how many more may be added
    radius: f64
    points: VecList  # the output

    def __init__(
        self, wall_query: WallQuery, sides: CornerSides, taut: PivotList, points: VecList
    ) -> None:
        self.wall_query, self.sides, self.taut, self.points = wall_query, sides, taut, points
        self.found = PivotList()
        self.belt = PivotList()

    @kernel
    def begin(self, radius: f64) -> None:
        self.radius = radius
        self.found.count = self.belt.count = self.points.count = self.drawn = 0
        self.next_taut = 1 if radius > 0 else self.taut.count
        for index in range(self.next_taut):
            self.belt.push(self.taut.items[index])
        # Rounding could make a corner come and go for ever. No corner needs dropping this often.
        self.drops_left = 64 + 4 * self.sides.corner_count
        self.finds_left = 2 * self.drops_left

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.next_taut < self.taut.count or self.found.count > 0:
            if budget.is_spent():
                return False
            budget.spend(self._lay_run())
        while self.drawn < self.belt.count:
            if budget.is_spent():
                return False
            self._draw(self.drawn)
            self.drawn += 1
            budget.spend(1)
        return True

    @kernel
    def _lay_run(self) -> i32:
        """Try the straight run from the belt's end to the next pivot; return the work done."""
        if self.found.count == 0:
            self.found.push(self.taut.items[self.next_taut])
            self.next_taut += 1
        last = self.belt.items[self.belt.count - 1]
        ahead = self.found.items[self.found.count - 1]
        offset = sub(ahead.point, last.point)
        heading = tangent_heading(offset, (ahead.side - last.side) * self.radius)
        leaves = along(last.point, left_of(heading), -last.side * self.radius)
        run = Strip(leaves, heading, dot(offset, heading), self.radius + self.wall_query.tolerance)
        work = self.wall_query.gather_corners(last.cell, run)
        cutter = self._cutting_corner(run, last, ahead)
        if cutter.side != 0 and self.finds_left > 0:
            self.found.push(cutter)
            self.finds_left -= 1
        elif self.drops_left > 0 and self._is_slack(last, ahead, heading):
            self.belt.count -= 1
            self.drops_left -= 1
        else:
            ahead.heading = heading
            self.belt.push(ahead)
            self.found.count -= 1
        return 1 + work

    @kernel
    def _cutting_corner(self, run: Strip, last: Pivot, ahead: Pivot) -> Pivot:
        """Of the corners that cut the run, the one nearest to the line between its pivots.

        That line is on the correct side of every obstacle, so it tells which side a corner is on,
        and bending it to the nearest corner carries it over no other. The result's `side` is 0 if
        no corner cuts the run.
        """
        tolerance = self.wall_query.tolerance
        line = strip_around(last.point, ahead.point, 0)
        cutter = Pivot(last.point, run.axis, -1, NOWHERE, 0)
        least = INFINITY
        for index in range(self.wall_query.walls.count):
            wall = cython.address(self.wall_query.walls.items[index])
            place = strip_coordinates(run, wall.start)
            aside = strip_coordinates(line, wall.start).y
            if fabs(aside) >= least or not 0 < place.x < run.length:
                continue
            if wall.corner in (last.corner, ahead.corner):
                continue
            side: f64 = LEFT if aside > 0 else RIGHT
            if fabs(aside) <= tolerance:
                side = self.sides.side(self.wall_query.walls.items[index], line.axis)
            cuts: Bool = side * place.y < self.radius - 4 * tolerance
            if not (cuts and is_reflex(wall.before, wall.start, wall.end, tolerance)):
                continue
            # Round a pivot, the walls gathered can be those of the floor above or below.
            beside = lerp(last.point, run.origin, SIDESTEP_SHARE)
            if not self.wall_query.is_on_other_floor(
                Location(last.point, last.cell), beside, Location(wall.start, wall.cell)
            ):
                least = fabs(aside)
                cutter = Pivot(wall.start, run.axis, wall.corner, wall.cell, side)
        return cutter

    @kernel
    def _is_slack(self, last: Pivot, ahead: Pivot, heading: Vec) -> Bool:
        """Whether the belt bends away from `last` instead of round it."""
        if last.side == 0 or last.side * cross(last.heading, heading) > STRAIGHT:
            return False
        if dot(last.heading, heading) > 0:
            return True
        # Half a turn or more round the corner looks the same as a sharp turn away from it.
        behind = self.belt.items[self.belt.count - 2]
        turn = last.side * orient(behind.point, last.point, ahead.point)
        return turn < -4 * self.wall_query.tolerance * manhattan_norm(sub(last.point, behind.point))

    @kernel
    def _draw(self, index: i32) -> None:
        """Add the points of the arc round the belt's pivot of that index."""
        pivot = self.belt.items[index]
        if pivot.side == 0 or self.radius == 0:
            self.points.push(pivot.point)
            return
        heading = pivot.heading
        final = self.belt.items[index + 1].heading
        while dot(heading, final) < ARC_STEP_COS - STRAIGHT:
            turned = along(
                scale(heading, ARC_STEP_COS), left_of(heading), pivot.side * ARC_STEP_SIN
            )
            self._draw_bend(pivot, heading, turned)
            heading = turned
        self._draw_bend(pivot, heading, final)

    @kernel(inline=True)
    def _draw_bend(self, pivot: Pivot, heading: Vec, turned: Vec) -> None:
        """Add the point where two tangents to the pivot's circle cross."""
        outward = -pivot.side * self.radius / (1 + dot(heading, turned))
        self.points.push(along(pivot.point, left_of(add(heading, turned)), outward))
