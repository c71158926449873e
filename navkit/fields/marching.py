"""A field on a grid by fast marching (Sethian, 1996), whose ways run at any angle.

A cell's cost solves the eikonal equation on the best triangle that it makes with a side
neighbour and a diagonal one, which errs far less than two side neighbours do. The slope of the
costs is still wide of corners, so a reading follows it for some cells and pulls that stretch tight.
"""

import cython

from navkit.fields.cell_field import LEAST_RISE
from navkit.fields.field import no_guide
from navkit.fields.records import NO_LINK, Guide, Lead, Sightlines, Source
from navkit.fields.repair import MendableCells
from navkit.geometry.arrays import IntList
from navkit.geometry.records import Vec
from navkit.geometry.sweeps import strip_round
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
from navkit.grid.lines import cost_of_line, is_in_sight, share_to_border
from navkit.grid.records import FIRST_DIAGONAL, Tile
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
from navkit.space.records import Spot
from navkit.space.surveyor import Surveyor

# Marching errs most where the front is most curved, so cells near a source get their exact cost.
EXACT_REACH = 16.0  # this and the next three are in cells
CELLS_FOLLOWED = 14
MARCHING_ERROR = 2.0  # the most that a straight way's cost is too high by
INSIDE = 1e-7
ABOVE_ROUNDING = 1 + 1e-10  # so that no exact cost is undercut
MARCHING_ERROR_SHARE = 0.04  # the same, for a short way
STRAIGHT_SLACK = 0.01  # the share of a straight stretch that may be wasted


@kernel
class MarchingField(MendableCells):
    @kernel
    def plant(self, origin: i32) -> None:
        crowding = sqrt(1 + (self.goals.shape[0] + self.stops.count) // 16)
        reach = 1 + cython.cast(i32, EXACT_REACH / crowding)
        for quadrant in range(FIRST_DIAGONAL, 8):
            self._plant_quadrant(origin, self.table.dx[quadrant], self.table.dy[quadrant], reach)

    @kernel
    def _plant_quadrant(self, origin: i32, dx: i32, dy: i32, reach: i32) -> None:
        """The cells that span an open rectangle of one rate with the source."""
        source, width = self.sources[origin], reach
        home, rate = self.table.tile(source.cell), self.rate_of(source.cell)
        for row in range(reach):
            for column in range(width):
                tile = Tile(home.x + dx * column, home.y + dy * row)
                cell = self.table.cell(tile)
                if not self.is_open[cell] or self.rate_of(cell) != rate:
                    width = column
                    break
                cost = straight_cost(source, self.table.center(tile), rate)
                self.planted = max(self.planted, cost)
                self.reach(cell, cost, origin)

    @kernel
    def expand(self, cell: i64) -> None:
        stride: i64 = self.table.stride
        cost, origin = self.cost_of(cell), self.origin_of(cell)
        across, down = self._drop_beside(cell, 1), self._drop_beside(cell, stride)
        self._march_to(cell + 1, cost, down, origin)
        self._march_to(cell - 1, cost, down, origin)
        self._march_to(cell + stride, cost, across, origin)
        self._march_to(cell - stride, cost, across, origin)

    @kernel(inline=True)
    def _march_to(self, cell: i64, behind: f64, sideways: f64, origin: i32) -> None:
        step = self.table.size * self.rate_of(cell)
        if self.is_open[cell] and self.cost_of(cell) > behind + LEAST_RISE * step:
            self.reach(cell, behind + rise_over(step, sideways), origin)

    @kernel(inline=True)
    def _drop_beside(self, cell: i64, offset: i64) -> f64:
        cost = self.cost_of(cell)
        return cost - min(self.cost_of(cell - offset), self.cost_of(cell + offset), cost)

    @kernel
    def best_way(self, cell: i32) -> Lead:
        lead, step = Lead(INFINITY, 0), self.table.size * self.rate_of(cell)
        for side in range(4 if self.is_open[cell] else 0):
            other = cell + self.table.offsets[side]
            if self.cost_of(other) + LEAST_RISE * step < lead.cost:
                sideways = self._drop_beside(other, self.table.offsets[side ^ 1])
                lead = self.better_of(lead, self.cost_of(other) + rise_over(step, sideways), other)
        return lead

    @kernel(inline=True)
    def _sees_source(self, cell: i32, center: Vec) -> Bool:
        """Whether it has its exact cost, so that all of it sees its source."""
        source = self.sources[self.origin_of(cell)]
        return self.cost_of(cell) == straight_cost(source, center, self.rate_of(cell))

    @kernel(inline=True)
    def _fall(self, cell: i64, offset: i64) -> f64:
        """How much cheaper its cheaper neighbour on one axis is; negative for the one before."""
        before, after = self.cost_of(cell - offset), self.cost_of(cell + offset)
        fall = max(self.cost_of(cell) - min(before, after), 0.0)
        return -fall if before < after else fall

    @kernel(inline=True)
    def _descent(self, cell: i64) -> Vec:
        stride: i64 = self.table.stride
        fall = Vec(self._fall(cell, 1), self._fall(cell, stride))
        if self.is_open[cell + (1 if fall.x > 0 else -1) + (stride if fall.y > 0 else -stride)]:
            return fall
        return Vec(fall.x, 0) if fabs(fall.x) > fabs(fall.y) else Vec(0, fall.y)  # round the corner

    @kernel
    def cost_from(self, spot: Spot) -> f64:
        cell: i32 = spot.cell
        center = self.table.center(self.table.tile(cell))
        if self.cost_of(cell) == INFINITY:
            return INFINITY
        if self._sees_source(cell, center):
            return straight_cost(self.sources[self.origin_of(cell)], spot.point, self.rate_of(cell))
        gained = dot(self._descent(cell), sub(spot.point, center)) / self.table.size
        return max(self.cost_of(cell) - gained, 0.0)

    @kernel
    def guide(self, spot: Spot, surveyor: Surveyor, scratch: IntList) -> Guide:
        cost, source = self.settled_cost(spot), self.sources[self.origin_of(spot.cell)]
        if cost == INFINITY:
            return no_guide(spot.point)
        if self._sees_source(spot.cell, self.table.center(self.table.tile(spot.cell))):
            return Guide(source.point, source.point, cost, source.link, True)
        line = strip_round(spot.point, source.point, 0)
        end = along(spot.point, line.axis, min(line.length, CELLS_FOLLOWED * self.table.size))
        if not self._leads_straight(spot, cost, end):
            return self._follow_slope(spot, cost)
        if line.length <= CELLS_FOLLOWED * self.table.size:
            return Guide(source.point, source.point, cost, source.link, True)
        return Guide(end, source.point, cost, NO_LINK, False)

    @kernel(inline=True)
    def _leads_straight(self, spot: Spot, cost: f64, end: Vec) -> Bool:
        """Whether the way costs what a line to the source would, and that is good up to `end`."""
        source, rate = self.sources[self.origin_of(spot.cell)], self.rate_of(spot.cell)
        straight = straight_cost(source, spot.point, rate)
        error = min(
            MARCHING_ERROR * rate * self.table.size, MARCHING_ERROR_SHARE * (straight - source.cost)
        )
        if fabs(cost - straight) > error or not is_in_sight(self.table, spot.point, end, 0):
            return False
        place = self.table.in_cells(end)
        onward = Spot(end, self.table.cell(self.table.tile_at(place.x, place.y)))
        walk = max(
            cost_of_line(self.table, self.rates, spot.point, end), rate * distance(spot.point, end)
        )
        return self.settled_cost(onward) + (1 - STRAIGHT_SLACK) * walk <= cost

    @kernel
    def _follow_slope(self, spot: Spot, cost: f64) -> Guide:
        """The funnel algorithm up to its first corner, over the borders that the slope meets."""
        cell: i32 = spot.cell
        tile, rate = self.table.tile(cell), self.rate_of(cell)
        place = self.table.in_cells(spot.point)
        start = place = Vec(
            clamp(place.x, tile.x + INSIDE, tile.x + 1 - INSIDE),
            clamp(place.y, tile.y + INSIDE, tile.y + 1 - INSIDE),
        )
        sight = Sightlines(Vec(0, 0), Vec(0, 0))
        for _ in range(CELLS_FOLLOWED):
            descent = self._descent(cell)
            if same(descent, Vec(0, 0)):
                return self._guide_to_source(spot, cost, cell, start, sight)
            if self.rate_of(cell) != rate:  # the way bends here, so no line cuts it short
                place = along(place, unit(descent), 0.5)
                break
            side = leave_square(cython.address(place), tile, descent)
            if not narrow(cython.address(sight), self._gap(cell, tile, side, rate), start):
                break
            cell += self.table.offsets[side]
            tile = Tile(tile.x + self.table.dx[side], tile.y + self.table.dy[side])
        return self._guide_within(sub(place, start), cost, start, sight)

    @kernel(inline=True)
    def _gap(self, cell: i32, tile: Tile, side: i32, rate: f64) -> Sightlines:
        """The ends of that side, each a cell further out if the ground there is as good."""
        ahead = Vec(self.table.dx[side], self.table.dy[side])
        middle = along(Vec(tile.x + 0.5, tile.y + 0.5), ahead, 0.5)
        beyond, leftward = cell + self.table.offsets[side], self.table.offsets[(side + 1) & 3]
        left = self._is_as_good(cell + leftward, rate) & self._is_as_good(beyond + leftward, rate)
        right = self._is_as_good(cell - leftward, rate) & self._is_as_good(beyond - leftward, rate)
        return Sightlines(
            along(middle, left_of(ahead), 0.5 + left), along(middle, left_of(ahead), -0.5 - right)
        )

    @kernel(inline=True)
    def _is_as_good(self, cell: i64, rate: f64) -> i32:
        return self.is_open[cell] & (self.rate_of(cell) <= rate)

    @kernel
    def _guide_to_source(
        self, spot: Spot, cost: f64, cell: i32, start: Vec, sight: Sightlines
    ) -> Guide:
        source = self.sources[self.origin_of(cell)]
        aim = sub(self.table.in_cells(source.point), start)
        if is_between(sight, aim):
            return Guide(source.point, source.point, cost, source.link, True)
        return self._guide_within(aim, cost, start, sight)

    @kernel(inline=True)
    def _guide_within(self, aim: Vec, cost: f64, start: Vec, sight: Sightlines) -> Guide:
        """To the aim if it is in sight, and else to the corner that hides it."""
        bend = aim
        if not is_between(sight, aim):
            is_left: Bool = dot(unit(sight.left), aim) > dot(unit(sight.right), aim)
            bend = sight.left if is_left else sight.right
        target = self.table.in_world(start.x + bend.x, start.y + bend.y)
        after = self.table.in_world(start.x + aim.x, start.y + aim.y)
        return Guide(target, after, cost, NO_LINK, False)


@kernel(inline=True)
def rise_over(step: f64, sideways: f64) -> f64:
    """From a neighbour at which the cost changes by `sideways` across the step."""
    return sqrt(max(step * step - sideways * sideways, step * step / 2)) * ABOVE_ROUNDING


@kernel(inline=True)
def straight_cost(source: Source, point: Vec, rate: f64) -> f64:
    return source.cost + rate * distance(source.point, point)


@kernel(inline=True)
def leave_square(place: Pointer[Vec], tile: Tile, heading: Vec) -> i32:
    """Move the place to where that heading leaves the cell, and return the side."""
    across = share_to_border(place.x, tile.x, heading.x)
    down = share_to_border(place.y, tile.y, heading.y)
    place.x += heading.x * min(across, down)
    place.y += heading.y * min(across, down)
    if across < down:
        return 0 if heading.x > 0 else 2
    return 1 if heading.y > 0 else 3


@kernel(inline=True)
def is_between(sight: Sightlines, ray: Vec) -> Bool:
    return cross(sight.left, ray) <= 0 <= cross(sight.right, ray)


@kernel(inline=True)
def narrow(sight: Pointer[Sightlines], gap: Sightlines, start: Vec) -> Bool:
    """Take in the two ends of a gap, unless no line from `start` passes that too."""
    left, right = sub(gap.left, start), sub(gap.right, start)
    if cross(sight.right, left) < 0 and cross(sight.left, left) < 0:
        return False
    if cross(sight.left, right) > 0 and cross(sight.right, right) > 0:
        return False
    if is_between(Sightlines(sight.left, sight.right), left):  # as any ray is, before the first gap
        sight.left = left
    if is_between(Sightlines(sight.left, sight.right), right):
        sight.right = right
    return True
