"""Local questions about walls: which cell holds a point, how near a wall is, what a move hits.

These are the counterparts of Detour's `findNearestPoly`, `findDistanceToWall`, `raycast` and
`moveAlongSurface`. The mesh is not shrunk by a radius, so each question takes the body's radius. A
map only has to list the walls near a segment (`gather`), and the answers are worked out here in the
same way for meshes and grids.
"""

import cython

from navkit.geometry.arrays import IntList, VecList, WallList
from navkit.geometry.records import GroundPlane, Position, Strip, SweepHit, Vec
from navkit.geometry.sweeps import strip_around, sweep_disc_to_corner, sweep_disc_to_wall
from navkit.geometry.vectors import (
    along,
    clamp,
    dot,
    left_of,
    lerp,
    nearest_on_segment,
    norm,
    scale,
    segment_distance_squared,
    sub,
    unit,
)
from navkit.map.query.height_profile import HeightProfile
from navkit.map.query.link_nodes import LinkNodes
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)

# Each turn of a slide meets a new wall; what is left after this many is given up.
MAX_SLIDE_TURNS = 8


@kernel
class WallQuery:
    """Answers those questions. It holds scratch space, so each search and thread has its own.

    Each kind of map supplies `locate`, `gather`, `gathered_cell` and `nudge_off_wall`. A 3D mesh
    also supplies the methods about floors and heights, whose versions here suit a flat map.
    """

    tolerance: f64  # in map units; lengths below this are rounding error
    walls: WallList  # left by the latest `gather`
    had_choice: Bool  # whether several cells held the point last located

    def __init__(self, tolerance: f64) -> None:
        self.tolerance = tolerance
        self.walls = WallList()

    @kernel
    def locate(self, point: Vec, toward: Vec) -> Location:
        """Find the cell that holds a point. Of several, take the one that faces `toward`."""
        return Location(point, NOWHERE)

    @kernel
    def locate_at(self, place: Position, toward: Vec) -> Location:
        """Like `locate`, but only on the floor that the position's height names."""
        return self.locate(place.point, toward)

    @kernel
    def footing(self, location: Location) -> GroundPlane:
        """The height and slope of the ground at a location."""
        return GroundPlane(0, Vec(0, 0))

    @kernel
    def place_of(self, location: Location) -> Position:
        return Position(location.point, self.footing(location).height)

    @kernel
    def floor_height(self, place: Position) -> f64:
        """The height of the floor that a position names, ignoring obstacles; infinite if none."""
        return 0

    @kernel
    def is_on_floor(self, location: Location, height: f64) -> Bool:
        """False if that height names another floor than the location's."""
        return True

    @kernel
    def gathered_floor(self, place: Position) -> Bool:
        """False if the latest `gather` has met the point on another floor."""
        return True

    @kernel
    def is_on_other_floor(self, start: Location, bend: Vec, end: Location) -> Bool:
        """Whether floors overlap, and a walk that turns only at `bend` fails to get to `end`."""
        return False

    @kernel
    def place_toward(self, start: Location, end: Vec) -> Position:
        """The point `end`, at the height where a straight walk from `start` gets to it."""
        return Position(end, 0)

    @kernel(gil=True)
    def height_profile(
        self, walks: LinkNodes, points: VecList, cells: IntList, radius: f64
    ) -> HeightProfile:
        """The heights along a path, on a 3D mesh.

        `walks` are the path's parts between links. Each has an `entrance`, and ranges in `points`
        and `cells`.
        """
        return cython.cast(HeightProfile, None)

    @kernel
    def gather(self, cell: i32, strip: Strip) -> i32:
        """Fill `walls` with those met by flooding from `cell` without leaving the strip.

        Returns how many cells were flooded. Where floors overlap, a wall or a part of it may be on
        another floor: ask `is_on_other_floor` about the point that matters.
        """
        return 0

    @kernel
    def gather_round(self, location: Location, reach: f64) -> None:
        """Gather round a point, leaving out any wall whose nearest point is on another floor."""
        self.gather(location.cell, Strip(location.point, Vec(1, 0), 0, reach))

    @kernel
    def gather_corners(self, cell: i32, strip: Strip) -> i32:
        """Like `gather`, but only walls that start at a reflex corner in the strip are needed."""
        return self.gather(cell, strip)

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        """The cell that holds `point` among those of the latest `gather`, or NOWHERE."""
        return NOWHERE

    @kernel
    def nudge_off_wall(self, location: Location) -> Location:
        """Move a point that lies on a wall of no thickness very slightly to its own side."""
        return location

    @kernel(gil=True)
    def add_far_sides(self, place: Position, cells: IntList) -> None:
        """Add the cells that also hold the point, but are walled off from the one located."""

    @kernel
    def still_holds(self, location: Location) -> Bool:
        """Whether a location from before an edit is sure to have the right cell still."""
        return False

    @kernel(public=True)
    def has_cell(self, cell: i64) -> Bool:
        """Whether a number read from a file is that of a cell."""
        return False

    @kernel
    def nearest_wall(self, location: Location, reach: f64) -> i32:
        """The index in `walls` of the nearest wall closer than `reach`, or -1."""
        self.gather_round(location, reach)
        nearest: i32 = -1
        least = reach * reach
        for index in range(self.walls.count):
            wall = cython.address(self.walls.items[index])
            squared = segment_distance_squared(wall.start, wall.end, location.point)
            if squared < least:
                nearest, least = index, squared
        return nearest

    @kernel
    def clearance(self, location: Location, reach: f64) -> f64:
        """The distance to the nearest wall, or `reach` if that is less."""
        index = self.nearest_wall(location, reach)
        if index < 0:
            return reach
        wall = cython.address(self.walls.items[index])
        return sqrt(segment_distance_squared(wall.start, wall.end, location.point))

    @kernel
    def overlapped_wall(self, location: Location, radius: f64) -> i32:
        """The index in `walls` of the wall that a body here is deepest in, or -1."""
        return self.nearest_wall(location, radius - 2 * self.tolerance) if radius > 0 else -1

    @kernel
    def fits(self, location: Location, radius: f64) -> Bool:
        """Whether a body of that radius can stand at the location."""
        return location.cell != NOWHERE and self.overlapped_wall(location, radius) < 0

    @kernel
    def cast(self, start: Location, end: Vec, radius: f64) -> SweepHit:
        """Where a body moving in a straight line first meets a wall; at fraction 1 if never."""
        self.gather(start.cell, strip_around(start.point, end, radius + self.tolerance))
        if radius > 0:
            return self._first_contact(start, end, radius)
        if self.gathered_cell(end) != NOWHERE:
            return SweepHit(1, Vec(0, 0))
        return self._last_exit(start.point, end)

    @kernel
    def _first_contact(self, start: Location, end: Vec, radius: f64) -> SweepHit:
        """Sweep a disc against the faces and corners of the gathered walls."""
        first = SweepHit(1, Vec(0, 0))
        for index in range(self.walls.count):
            wall = self.walls.items[index]
            hit = sweep_disc_to_wall(start.point, end, radius, wall, self.tolerance)
            if hit.fraction < first.fraction:
                center = lerp(start.point, end, hit.fraction)
                contact = Location(nearest_on_segment(wall.start, wall.end, center), wall.cell)
                if not self.is_on_other_floor(start, center, contact):
                    first = hit
            hit = sweep_disc_to_corner(start.point, end, radius, wall.start, self.tolerance)
            if hit.fraction < first.fraction:
                center = lerp(start.point, end, hit.fraction)
                if not self.is_on_other_floor(start, center, Location(wall.start, wall.cell)):
                    first = hit
        return first

    @kernel
    def _last_exit(self, start: Vec, end: Vec) -> SweepHit:
        """Find what stops a point, which may graze any corner: the last wall that it reaches."""
        span = sub(end, start)
        last = SweepHit(0, scale(unit(span), -1))
        furthest = -INFINITY
        for index in range(self.walls.count):
            wall = cython.address(self.walls.items[index])
            normal = left_of(unit(sub(wall.end, wall.start)))
            height = dot(sub(start, wall.start), normal)
            descent = -dot(span, normal)
            if descent <= 0 or height - descent > -self.tolerance / 2:
                continue
            # Kept on the wall itself, which a shallow line may cross well beyond its end.
            crossing = nearest_on_segment(
                wall.start, wall.end, along(start, span, height / descent)
            )
            fraction = dot(sub(crossing, start), span) / dot(span, span)
            if fraction > furthest:
                furthest = fraction
                last = SweepHit(clamp(height / descent, 0, 1), normal)
                if fabs(fraction - last.fraction) * norm(span) > self.tolerance:
                    last.fraction = clamp(fraction, 0, 1)
        return last

    @kernel
    def slide(self, start: Location, end: Vec, radius: f64) -> Location:
        """Move toward `end`, gliding along the walls in the way."""
        desired = sub(end, start.point)
        for _ in range(MAX_SLIDE_TURNS):
            hit = self.cast(start, end, radius)
            reached = end if hit.fraction == 1 else lerp(start.point, end, hit.fraction)
            cell = self.gathered_cell(reached)
            if cell == NOWHERE:
                break
            start = Location(reached, cell)
            end = along(end, hit.normal, -dot(sub(end, reached), hit.normal))
            if hit.fraction == 1 or dot(sub(end, reached), desired) <= self.tolerance * norm(
                desired
            ):
                break
        return start
