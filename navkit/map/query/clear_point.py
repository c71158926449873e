"""Finds the nearest point of a convex cell at which a body is clear of every wall.

The free part of the cell is bounded by curves: the cell's sides, a line on each side of every wall
at a distance of the radius, and a circle round each end of a wall. The nearest free point is either
a projection on to one curve or a crossing of two. Few walls matter, so they are added one at a
time: each is the wall that the best candidate so far overlaps.
"""

from navkit.geometry.arrays import VecList, WallList, zeroed
from navkit.geometry.records import Vec, Wall
from navkit.geometry.vectors import (
    along,
    cross,
    distance,
    distance_squared,
    dot,
    left_of,
    lerp,
    manhattan_norm,
    segment_distance_squared,
    sub,
    unit,
)
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Curve, CurveArray, Location
from navkit.native import Bool, f64, fabs, i32, kernel, reserve, sqrt


@kernel
class ClearPointFinder:
    """Scratch space for that search. Fill `outline`, then call `nearest`."""

    wall_query: WallQuery
    outline: VecList  # the cell's corners, anticlockwise; filled by the caller
    known_walls: WallList  # the walls that have been added so far
    curves: CurveArray  # those that come within reach of the origin
    curve_count: i32
    candidates: VecList  # points in the cell that are clear of the known walls
    origin: Vec  # the point that the answer should be nearest to
    radius: f64  # of the body
    reach: f64  # points further than this from the origin are ignored
    work: i32  # the units of budget that the latest call took

    def __init__(self, wall_query: WallQuery) -> None:
        self.wall_query = wall_query
        self.outline = VecList()
        self.known_walls = WallList()
        self.curves = zeroed("Curve", 64)
        self.candidates = VecList()

    @kernel
    def nearest(self, cell: i32, origin: Vec, radius: f64, reach: f64) -> Location:
        """The clear point of the cell nearest `origin`; NOWHERE if none is within `reach`."""
        self.origin, self.radius, self.reach = origin, radius, reach
        self.known_walls.count = self.curve_count = self.candidates.count = self.work = 0
        self._consider(origin)
        for index in range(self.outline.count):
            corner = self.outline.items[index]
            following = self.outline.items[(index + 1) % self.outline.count]
            self._add_curve(Curve(corner, unit(sub(following, corner)), 0))
        while self.candidates.count > 0:
            location = Location(self._nearest_candidate(), cell)
            index = self.wall_query.overlapped_wall(location, radius)
            if index < 0:
                return location
            self._add_wall(self.wall_query.walls.items[index])
        return Location(origin, NOWHERE)

    @kernel
    def _nearest_candidate(self) -> Vec:
        nearest = self.candidates.items[0]
        for index in range(1, self.candidates.count):
            point = self.candidates.items[index]
            if distance_squared(point, self.origin) < distance_squared(nearest, self.origin):
                nearest = point
        return nearest

    @kernel
    def _add_wall(self, wall: Wall) -> None:
        """Drop the candidates that overlap the wall, and add its four curves."""
        self.known_walls.push(wall)
        kept: i32 = 0
        for index in range(self.candidates.count):
            if self._clears(self.candidates.items[index], wall):
                self.candidates.items[kept] = self.candidates.items[index]
                kept += 1
        self.candidates.count = kept
        direction = unit(sub(wall.end, wall.start))
        self._add_curve(Curve(along(wall.start, left_of(direction), self.radius), direction, 0))
        self._add_curve(Curve(along(wall.start, left_of(direction), -self.radius), direction, 0))
        self._add_curve(Curve(wall.start, direction, self.radius))
        self._add_curve(Curve(wall.end, direction, self.radius))

    @kernel
    def _add_curve(self, curve: Curve) -> None:
        """Consider the origin's projection on to the curve, and its crossings with the others."""
        offset = sub(self.origin, curve.point)
        if curve.radius > 0:
            projection = along(curve.point, unit(offset), curve.radius)
        else:
            projection = along(curve.point, curve.direction, dot(offset, curve.direction))
        if distance(projection, self.origin) > self.reach:
            return
        self._consider(projection)
        for index in range(self.curve_count):
            if curve.radius > 0:
                self._cross_circle(self.curves[index], curve)
            elif self.curves[index].radius > 0:
                self._cross_circle(curve, self.curves[index])
            else:
                self._cross_lines(curve, self.curves[index])
        reserve(self.curves, self.curve_count + 1)
        self.curves[self.curve_count] = curve
        self.curve_count += 1
        self.work += 1 + self.curve_count // 2

    @kernel
    def _cross_lines(self, line: Curve, other: Curve) -> None:
        slant = cross(line.direction, other.direction)
        if slant != 0:
            run = cross(sub(other.point, line.point), other.direction) / slant
            self._consider(along(line.point, line.direction, run))

    @kernel
    def _cross_circle(self, curve: Curve, circle: Curve) -> None:
        if curve.radius > 0:
            # Equal circles cross on the line half way between them.
            between = left_of(unit(sub(circle.point, curve.point)))
            curve = Curve(lerp(curve.point, circle.point, 0.5), between, 0)
        offset = sub(circle.point, curve.point)
        height = fabs(cross(curve.direction, offset))
        if height <= circle.radius + self.wall_query.tolerance:
            middle = dot(curve.direction, offset)
            half_chord = sqrt(max(circle.radius * circle.radius - height * height, 0.0))
            self._consider(along(curve.point, curve.direction, middle - half_chord))
            self._consider(along(curve.point, curve.direction, middle + half_chord))

    @kernel
    def _consider(self, point: Vec) -> None:
        """Make the point a candidate if it is in reach, in the cell and clear of known walls."""
        if not distance_squared(point, self.origin) <= self.reach * self.reach:
            return
        for index in range(self.outline.count):
            corner = self.outline.items[index]
            side = sub(self.outline.items[(index + 1) % self.outline.count], corner)
            if (
                not cross(side, sub(point, corner))
                >= -self.wall_query.tolerance * manhattan_norm(side) / 4
            ):
                return
        for index in range(self.known_walls.count):
            if not self._clears(point, self.known_walls.items[index]):
                return
        self.candidates.push(point)

    @kernel(inline=True)
    def _clears(self, point: Vec, wall: Wall) -> Bool:
        least = self.radius - self.wall_query.tolerance
        return segment_distance_squared(wall.start, wall.end, point) >= least * least
