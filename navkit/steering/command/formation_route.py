"""Where the rows of a formation are, when its middle has gone a given distance along its route.

Rows follow the bends of the route, shift away from a wall on one side, and close up between two.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import (
    add,
    along,
    clamp,
    cross,
    distance,
    dot,
    left_of,
    lerp,
    same,
    scale,
    sub,
    unit,
)
from navkit.map.query.path import Path
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, Floats, f64, i32, kernel
from navkit.steering.command.formation_layout import FormationLayout

# Lengths are in radii.
MIN_LENGTH_TO_TURN = 3.0  # beyond half its width: on a shorter route it keeps its facing
ROOMY_CLEARANCE = 3.0  # with this much on each side of the route, members can pass each other
ROOMY_BEHIND = 6.0  # beyond half its width: a formation waits only this far past a narrow place
ROOMY_AHEAD = 40.0  # and this far before the next, where it would have to queue again


@kernel
class FormationRoute:
    """A route with at least one point, measured for a formation. It never changes."""

    path: Path
    distances: Floats  # how far along the route each of its points is
    length: f64
    radius: f64  # of the largest member
    width: f64  # between the outermost places
    turns: Bool  # as in the layout
    facing: Vec  # the direction that it keeps throughout; zero if it faces along the route

    def __init__(self, path: Path, layout: FormationLayout, radius: f64, facing: Vec) -> None:
        self.path, self.radius = path, radius
        self.width, self.turns = 2 * layout.half_width, layout.turns
        self.distances = zeroed("f64", path.point_count)
        for index in range(1, path.point_count):
            self.length += distance(path.point(index - 1), path.point(index))
            self.distances[index] = self.length
        is_short: Bool = self.length < self.width / 2 + MIN_LENGTH_TO_TURN * radius
        self.facing = facing if is_short else Vec(0, 0)

    @kernel(gil=True)
    def corner_after(self, travelled: f64) -> i32:
        """The index of the first point beyond this distance, or the number of points."""
        low: i32 = 0
        high: i32 = self.path.point_count
        while high - low > 1:
            middle: i32 = (low + high) // 2
            low, high = (middle, high) if self.distances[middle] <= travelled else (low, middle)
        return high

    @kernel(gil=True)
    def place_at(self, travelled: f64) -> Position:
        """The point that lies this far along the route, or the nearer end."""
        if travelled <= 0 or travelled >= self.length:
            return self.path.place(0 if travelled <= 0 else self.path.point_count - 1)
        end = self.corner_after(travelled)
        leg = self.distances[end] - self.distances[end - 1]
        share = (travelled - self.distances[end - 1]) / leg
        point = lerp(self.path.point(end - 1), self.path.point(end), share)
        return self.path.place_on_leg(end - 1, point)

    @kernel(gil=True)
    def direction_at(self, travelled: f64) -> Vec:
        """The route's direction, averaged over the formation's width so that rows wheel."""
        if not same(self.facing, Vec(0, 0)):
            return self.facing
        middle, reach = clamp(travelled, 0, self.length), self.width / 2 + self.radius
        return unit(sub(self.place_at(middle + reach).point, self.place_at(middle - reach).point))

    @kernel(gil=True)
    def turned(self, offset: Vec, travelled: f64) -> Vec:
        """A place of the layout as (ahead, to the left), when the middle has come this far."""
        if self.turns:
            return offset
        ahead = self.direction_at(travelled)
        return Vec(dot(ahead, offset), cross(ahead, offset))

    @kernel(gil=True)
    def is_roomy(self, wall_query: WallQuery, travelled: f64) -> Bool:
        """Whether there is no narrow place just behind a formation here, or well ahead of it."""
        rear = self.place_at(travelled - self.width / 2 - ROOMY_BEHIND * self.radius)
        front = self.place_at(travelled + self.width / 2 + ROOMY_AHEAD * self.radius).point
        start, clearance = wall_query.locate_at(rear, front), ROOMY_CLEARANCE * self.radius
        if not wall_query.fits(start, clearance):
            return False
        return wall_query.cast(start, front, clearance).fraction == 1

    @kernel(gil=True)
    def middle_of_row(self, wall_query: WallQuery, row: f64) -> Location:
        """Of the row that is this far along, or past an end. It is NOWHERE over a link's gap."""
        place = self.place_at(row)
        middle = wall_query.locate_at(place, place.point)
        overrun = row - clamp(row, 0, self.length)
        if overrun == 0 or middle.cell == NOWHERE:
            return middle
        beyond = along(place.point, self.direction_at(row), overrun)
        return wall_query.slide(middle, beyond, self.radius)

    @kernel(gil=True)
    def seat(self, wall_query: WallQuery, middle: Location, row: f64, aside: f64) -> Position:
        """The place in that row which would be this far to the left, if there were no walls."""
        if self.width == 0:
            return wall_query.place_of(middle)
        leftward = left_of(self.direction_at(row))
        left = self._room(wall_query, middle, leftward)
        right = self._room(wall_query, middle, scale(leftward, -1))
        squeeze = min((left + right) / self.width, 1.0)
        half = squeeze * self.width / 2
        shift = min(max(0.0, half - right), left - half)
        seat = along(middle.point, leftward, clamp(shift + squeeze * aside, -right, left))
        return wall_query.place_toward(middle, seat)

    @kernel(gil=True)
    def _room(self, wall_query: WallQuery, middle: Location, direction: Vec) -> f64:
        """How far a body can move that way before it meets a wall, up to the formation's width."""
        end = add(middle.point, scale(direction, self.width))
        return self.width * wall_query.cast(middle, end, self.radius).fraction
