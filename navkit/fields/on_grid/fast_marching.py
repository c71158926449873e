"""A field on a grid by fast marching (Sethian, 1996), whose ways run at any angle.

A cell's cost solves the eikonal equation on the best triangle that it makes with a side
neighbour and a diagonal one, which errs far less than two side neighbours do. The slope of the
costs is still wide of corners, so a reading follows it for some cells and pulls that stretch tight.
"""

import cython

from navkit.fields.field import no_sample
from navkit.fields.on_grid.cell_flood import MIN_RISE
from navkit.fields.on_grid.repair import RepairableCellFlood
from navkit.fields.records import NO_LINK, CellLabel, FlowSample, SightCone, Source
from navkit.geometry.arrays import IntList
from navkit.geometry.records import Vec
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import (
    along,
    clamp,
    cross,
    distance,
    dot,
    left_of,
    same,
    sub,
    unit,
)
from navkit.grid.lines import cost_of_line, fraction_to_border, is_in_sight
from navkit.grid.records import FIRST_DIAGONAL, Coords
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import (
    INFINITY,
    Bool,
    Pointer,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)

# Marching errs most where the front is most curved, so cells near a source get their exact cost.
EXACT_REACH = 16.0  # this and the next three are in cells
CELLS_FOLLOWED = 14
MARCHING_ERROR = 2.0  # the most that a straight way's cost is too high by
INSIDE = 1e-7
ABOVE_ROUNDING = 1 + 1e-10  # so that no exact cost is undercut
MARCHING_ERROR_SHARE = 0.04  # the same, for a short way
STRAIGHT_SLACK = 0.01  # the share of a straight stretch that may be wasted


@kernel
class FastMarchingFlood(RepairableCellFlood):
    @kernel
    def start_source(self, origin: i32) -> None:
        crowding = sqrt(1 + (self.goals.shape[0] + self.stops.count) // 16)
        reach = 1 + cython.cast(i32, EXACT_REACH / crowding)
        for quadrant in range(FIRST_DIAGONAL, 8):
            self._start_quadrant(origin, self.table.dx[quadrant], self.table.dy[quadrant], reach)

    @kernel
    def _start_quadrant(self, origin: i32, dx: i32, dy: i32, reach: i32) -> None:
        """The cells that span an open rectangle of one rate with the source."""
        source, width = self.sources[origin], reach
        home, rate = self.table.coords(source.cell), self.rate_of(source.cell)
        for row in range(reach):
            for column in range(width):
                coords = Coords(home.x + dx * column, home.y + dy * row)
                cell = self.table.cell(coords)
                if not self.is_open[cell] or self.rate_of(cell) != rate:
                    width = column
                    break
                cost = straight_cost(source, self.table.center(coords), rate)
                self.max_start_cost = max(self.max_start_cost, cost)
                self.reach(cell, cost, origin)

    @kernel
    def expand(self, cell: i64) -> None:
        stride: i64 = self.table.stride
        cost, origin = self.cost_of(cell), self.source_of(cell)
        across, down = self._sideways_drop(cell, 1), self._sideways_drop(cell, stride)
        self._march_to(cell + 1, cost, down, origin)
        self._march_to(cell - 1, cost, down, origin)
        self._march_to(cell + stride, cost, across, origin)
        self._march_to(cell - stride, cost, across, origin)

    @kernel(inline=True)
    def _march_to(self, cell: i64, behind: f64, sideways: f64, origin: i32) -> None:
        step = self.table.size * self.rate_of(cell)
        if self.is_open[cell] and self.cost_of(cell) > behind + MIN_RISE * step:
            self.reach(cell, behind + rise_over(step, sideways), origin)

    @kernel(inline=True)
    def _sideways_drop(self, cell: i64, offset: i64) -> f64:
        cost = self.cost_of(cell)
        return cost - min(self.cost_of(cell - offset), self.cost_of(cell + offset), cost)

    @kernel
    def best_offer(self, cell: i32) -> CellLabel:
        lead, step = CellLabel(INFINITY, 0), self.table.size * self.rate_of(cell)
        for side in range(4 if self.is_open[cell] else 0):
            other = cell + self.table.offsets[side]
            if self.cost_of(other) + MIN_RISE * step < lead.cost:
                sideways = self._sideways_drop(other, self.table.offsets[side ^ 1])
                lead = self.better_label(
                    lead, self.cost_of(other) + rise_over(step, sideways), other
                )
        return lead

    @kernel(inline=True)
    def _sees_source(self, cell: i32, center: Vec) -> Bool:
        """Whether it has its exact cost, so that all of it sees its source."""
        source = self.sources[self.source_of(cell)]
        return self.cost_of(cell) == straight_cost(source, center, self.rate_of(cell))

    @kernel(inline=True)
    def _downhill_slope(self, cell: i64, offset: i64) -> f64:
        """How much cheaper its cheaper neighbour on one axis is; negative for the one before."""
        before, after = self.cost_of(cell - offset), self.cost_of(cell + offset)
        fall = max(self.cost_of(cell) - min(before, after), 0.0)
        return -fall if before < after else fall

    @kernel(inline=True)
    def _downhill(self, cell: i64) -> Vec:
        stride: i64 = self.table.stride
        fall = Vec(self._downhill_slope(cell, 1), self._downhill_slope(cell, stride))
        if self.is_open[cell + (1 if fall.x > 0 else -1) + (stride if fall.y > 0 else -stride)]:
            return fall
        return Vec(fall.x, 0) if fabs(fall.x) > fabs(fall.y) else Vec(0, fall.y)  # round the corner

    @kernel
    def cost_from(self, location: Location) -> f64:
        cell: i32 = location.cell
        center = self.table.center(self.table.coords(cell))
        if self.cost_of(cell) == INFINITY:
            return INFINITY
        if self._sees_source(cell, center):
            return straight_cost(
                self.sources[self.source_of(cell)], location.point, self.rate_of(cell)
            )
        gained = dot(self._downhill(cell), sub(location.point, center)) / self.table.size
        return max(self.cost_of(cell) - gained, 0.0)

    @kernel
    def sample(self, location: Location, wall_query: WallQuery, scratch: IntList) -> FlowSample:
        cost, source = self.settled_cost(location), self.sources[self.source_of(location.cell)]
        if cost == INFINITY:
            return no_sample(location.point)
        if self._sees_source(location.cell, self.table.center(self.table.coords(location.cell))):
            return FlowSample(source.point, source.point, cost, source.link, True)
        line = strip_around(location.point, source.point, 0)
        end = along(location.point, line.axis, min(line.length, CELLS_FOLLOWED * self.table.size))
        if not self._leads_straight(location, cost, end):
            return self._follow_slope(location, cost)
        if line.length <= CELLS_FOLLOWED * self.table.size:
            return FlowSample(source.point, source.point, cost, source.link, True)
        return FlowSample(end, source.point, cost, NO_LINK, False)

    @kernel(inline=True)
    def _leads_straight(self, location: Location, cost: f64, end: Vec) -> Bool:
        """Whether the way costs what a line to the source would, and that is good up to `end`."""
        source, rate = self.sources[self.source_of(location.cell)], self.rate_of(location.cell)
        straight = straight_cost(source, location.point, rate)
        error = min(
            MARCHING_ERROR * rate * self.table.size, MARCHING_ERROR_SHARE * (straight - source.cost)
        )
        if fabs(cost - straight) > error or not is_in_sight(self.table, location.point, end, 0):
            return False
        place = self.table.to_cell_space(end)
        onward = Location(end, self.table.cell(self.table.coords_at(place.x, place.y)))
        walk = max(
            cost_of_line(self.table, self.rates, location.point, end),
            rate * distance(location.point, end),
        )
        return self.settled_cost(onward) + (1 - STRAIGHT_SLACK) * walk <= cost

    @kernel
    def _follow_slope(self, location: Location, cost: f64) -> FlowSample:
        """The funnel algorithm up to its first corner, over the borders that the slope meets."""
        cell: i32 = location.cell
        coords, rate = self.table.coords(cell), self.rate_of(cell)
        place = self.table.to_cell_space(location.point)
        start = place = Vec(
            clamp(place.x, coords.x + INSIDE, coords.x + 1 - INSIDE),
            clamp(place.y, coords.y + INSIDE, coords.y + 1 - INSIDE),
        )
        sight = SightCone(Vec(0, 0), Vec(0, 0))
        for _ in range(CELLS_FOLLOWED):
            descent = self._downhill(cell)
            if same(descent, Vec(0, 0)):
                return self._sample_toward_source(location, cost, cell, start, sight)
            if self.rate_of(cell) != rate:  # the way bends here, so no line cuts it short
                place = along(place, unit(descent), 0.5)
                break
            side = leave_square(cython.address(place), coords, descent)
            if not narrow_cone(cython.address(sight), self._gap(cell, coords, side, rate), start):
                break
            cell += self.table.offsets[side]
            coords = Coords(coords.x + self.table.dx[side], coords.y + self.table.dy[side])
        return self._sample_within(sub(place, start), cost, start, sight)

    @kernel(inline=True)
    def _gap(self, cell: i32, coords: Coords, side: i32, rate: f64) -> SightCone:
        """The ends of that side, each a cell further out if the ground there is as good."""
        ahead = Vec(self.table.dx[side], self.table.dy[side])
        middle = along(Vec(coords.x + 0.5, coords.y + 0.5), ahead, 0.5)
        beyond, leftward = cell + self.table.offsets[side], self.table.offsets[(side + 1) & 3]
        left = self._is_as_good(cell + leftward, rate) & self._is_as_good(beyond + leftward, rate)
        right = self._is_as_good(cell - leftward, rate) & self._is_as_good(beyond - leftward, rate)
        return SightCone(
            along(middle, left_of(ahead), 0.5 + left), along(middle, left_of(ahead), -0.5 - right)
        )

    @kernel(inline=True)
    def _is_as_good(self, cell: i64, rate: f64) -> i32:
        return self.is_open[cell] & (self.rate_of(cell) <= rate)

    @kernel
    def _sample_toward_source(
        self, location: Location, cost: f64, cell: i32, start: Vec, sight: SightCone
    ) -> FlowSample:
        source = self.sources[self.source_of(cell)]
        aim = sub(self.table.to_cell_space(source.point), start)
        if is_in_cone(sight, aim):
            return FlowSample(source.point, source.point, cost, source.link, True)
        return self._sample_within(aim, cost, start, sight)

    @kernel(inline=True)
    def _sample_within(self, aim: Vec, cost: f64, start: Vec, sight: SightCone) -> FlowSample:
        """To the aim if it is in sight, and else to the corner that hides it."""
        bend = aim
        if not is_in_cone(sight, aim):
            is_left: Bool = dot(unit(sight.left), aim) > dot(unit(sight.right), aim)
            bend = sight.left if is_left else sight.right
        target = self.table.to_world(start.x + bend.x, start.y + bend.y)
        after = self.table.to_world(start.x + aim.x, start.y + aim.y)
        return FlowSample(target, after, cost, NO_LINK, False)


@kernel(inline=True)
def rise_over(step: f64, sideways: f64) -> f64:
    """From a neighbour at which the cost changes by `sideways` across the step."""
    return sqrt(max(step * step - sideways * sideways, step * step / 2)) * ABOVE_ROUNDING


@kernel(inline=True)
def straight_cost(source: Source, point: Vec, rate: f64) -> f64:
    return source.cost + rate * distance(source.point, point)


@kernel(inline=True)
def leave_square(place: Pointer[Vec], coords: Coords, heading: Vec) -> i32:
    """Move the place to where that heading leaves the cell, and return the side."""
    across = fraction_to_border(place.x, coords.x, heading.x)
    down = fraction_to_border(place.y, coords.y, heading.y)
    place.x += heading.x * min(across, down)
    place.y += heading.y * min(across, down)
    if across < down:
        return 0 if heading.x > 0 else 2
    return 1 if heading.y > 0 else 3


@kernel(inline=True)
def is_in_cone(sight: SightCone, ray: Vec) -> Bool:
    return cross(sight.left, ray) <= 0 <= cross(sight.right, ray)


@kernel(inline=True)
def narrow_cone(sight: Pointer[SightCone], gap: SightCone, start: Vec) -> Bool:
    """Take in the two ends of a gap, unless no line from `start` passes that too."""
    left, right = sub(gap.left, start), sub(gap.right, start)
    if cross(sight.right, left) < 0 and cross(sight.left, left) < 0:
        return False
    if cross(sight.left, right) > 0 and cross(sight.right, right) > 0:
        return False
    if is_in_cone(SightCone(sight.left, sight.right), left):  # as any ray is, before the first gap
        sight.left = left
    if is_in_cone(SightCone(sight.left, sight.right), right):
        sight.right = right
    return True
