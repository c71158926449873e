"""The fast marching method (Sethian, 1996), whose ways over a grid run at any angle.

Ours differs from the textbook's in three ways:

- A cell's cost solves the eikonal equation on the best triangle that it makes with a side neighbour
  and a diagonal one, which errs far less than two side neighbours do.
- Marching errs most where the front is most curved, so cells near a source get their exact cost.
- The gradient swings wide of corners, so a sample follows it for some cells and then pulls that
  stretch tight.
"""

import cython

from navkit.fields.flood import no_sample
from navkit.fields.on_grid.solver import MIN_LINK_RISE, MIN_RISE, CellLabel, CellSolver
from navkit.fields.on_grid.sources import Source
from navkit.fields.records import NO_LINK, FlowSample
from navkit.geometry.hashing import float_from_bits, float_to_bits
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
from navkit.map.records import Location
from navkit.native import (
    INFINITY,
    Bool,
    Pointer,
    Struct,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)

EXACT_REACH = 16.0  # in cells: how far from a lone source costs are exact
CELLS_FOLLOWED = 14  # how many cells a sample looks ahead
MARCHING_ERROR = 2.0  # in cells: the most by which the cost of a straight way is too high
INSIDE = 1e-7  # in cells: a point is moved this far into its own cell
ABOVE_ROUNDING = 1 + 1e-10  # a factor, so that rounding never undercuts an exact cost
MARCHING_ERROR_SHARE = 0.04  # the same limit for a short way, as a share of its cost
STRAIGHT_SLACK = 0.01  # the share of a straight stretch that may be wasted


class SightCone(Struct):
    """Two rays from one point, between which a line passes through all the gaps met so far."""

    left: Vec
    right: Vec


@kernel
class FastMarchingSolver(CellSolver):
    """Ways run at any angle, whatever moves the grid allows."""

    @kernel
    def list_starts(self, source_index: i32, source_total: i64) -> None:
        """The cells nearby get exact costs. With many sources, each gets fewer cells."""
        crowding = sqrt(1 + source_total // 16)
        side = 1 + cython.cast(i32, EXACT_REACH / crowding)
        for quadrant in range(FIRST_DIAGONAL, 8):
            self._start_quadrant(
                source_index, self.table.dx[quadrant], self.table.dy[quadrant], side
            )

    @kernel
    def _start_quadrant(self, source_index: i32, dx: i32, dy: i32, side: i32) -> None:
        """List each cell that spans an open, even rectangle with the source."""
        source, width = self.sources.items[source_index], side
        home, rate = self.table.coords(source.cell), self.rate_of(source.cell)
        back_x, back_y = 1 << self.table.direction(-dx, 0), 1 << self.table.direction(0, -dy)
        for row in range(side):
            for column in range(width):
                cell = self.table.cell(Coords(home.x + dx * column, home.y + dy * row))
                self.load_near(cell)
                back: i32 = (back_x if column > 0 else 0) | (back_y if row > 0 else 0)
                if self.exits(cell) & back != back or self.rate_of(cell) != rate:
                    width = column
                    break
                self.sources.starts.add(cell, source_index)

    @kernel
    def start_cost(self, source: Source, cell: i32) -> f64:
        return straight_cost(source, self.table.center(self.table.coords(cell)), self.rate_of(cell))

    @kernel
    def cost_over(self, link: Source) -> f64:
        """It never reads another link's cost, so only changes of cells can change it."""
        cell: i32 = link.landing.cell
        self.load_near(cell)
        is_near_goal: Bool = self.source_at(cell).link == NO_LINK
        beyond = self.cost_from(link.landing) if is_near_goal else self._interpolated(link.landing)
        least = self.cost_of(cell) + MIN_LINK_RISE * self.table.size * self.rate_of(cell)
        return max(beyond + link.link_cost, least)

    @kernel
    def expand_batch(self) -> i32:
        settled: i32 = 0
        for index in range(self.batch_count):
            if self.settles(self.batch[index]):
                self._expand(self.batch[index])
                settled += 1
        return settled

    @kernel(inline=True)
    def _expand(self, cell: i64) -> None:
        stride: i64 = self.table.stride
        cost, source_index = self.cost_of(cell), self.source_of(cell)
        if self.is_plain:  # walls are never reached, so no side need be left out
            exits: i32 = self.table.open_neighbors[cell]
            across = drop_to(cost, self.cost_of(cell - 1), self.cost_of(cell + 1))
            down = drop_to(cost, self.cost_of(cell - stride), self.cost_of(cell + stride))
        else:
            self.load_near(cell)
            exits = self.exits(cell)
            across, down = self._sideways_drop(cell, 0, exits), self._sideways_drop(cell, 1, exits)
        if exits & 1:
            self._march_to(cell + 1, cost, down, source_index)
        if exits & 4:
            self._march_to(cell - 1, cost, down, source_index)
        if exits & 2:
            self._march_to(cell + stride, cost, across, source_index)
        if exits & 8:
            self._march_to(cell - stride, cost, across, source_index)

    @kernel(inline=True)
    def _march_to(self, cell: i64, behind: f64, sideways: f64, source_index: i32) -> None:
        """Relax a cell from a side neighbour of cost `behind`, whose `_sideways_drop` is given."""
        step = self.table.size * self.rate_of(cell)
        if self.cost_of(cell) > behind + MIN_RISE * step:
            self.relax(cell, behind + rise_over(step, sideways), source_index)

    @kernel(inline=True)
    def _cost_beyond(self, cell: i64, side: i32, exits: i32) -> f64:
        return self.cost_of(cell + self.table.offsets[side]) if exits >> side & 1 else INFINITY

    @kernel(inline=True)
    def _sideways_drop(self, cell: i64, axis: i32, exits: i32) -> f64:
        """How much less than a cell its cheaper neighbour on one axis costs; 0 or more."""
        before, after = (
            self._cost_beyond(cell, axis + 2, exits),
            self._cost_beyond(cell, axis, exits),
        )
        return drop_to(self.cost_of(cell), before, after)

    @kernel
    def best_offer(self, cell: i32, reached: f64) -> CellLabel:
        self.load_near(cell)
        label, step = self.start_offer(cell), self.table.size * self.rate_of(cell)
        exits = self.exits(cell)
        for side in range(4):
            other = cell + self.table.offsets[side]
            if self._cost_beyond(cell, side, exits) + MIN_RISE * step < label.cost:
                sideways = self._sideways_drop(other, (side + 1) & 1, self.exits(other))
                cost = self.cost_of(other) + rise_over(step, sideways)
                label = self.better_label(label, cost, other, reached)
        return label

    @kernel(inline=True)
    def _sees_source(self, cell: i32, center: Vec) -> Bool:
        """Whether a cell has its exact cost, which means that all of it sees its source."""
        source = self.source_at(cell)
        return self.cost_of(cell) == straight_cost(source, center, self.rate_of(cell))

    @kernel(inline=True)
    def _downhill_slope(self, cell: i64, axis: i32, exits: i32) -> f64:
        """Like `_sideways_drop`, but negative if the cheaper neighbour is the one before."""
        before, after = (
            self._cost_beyond(cell, axis + 2, exits),
            self._cost_beyond(cell, axis, exits),
        )
        is_before: i32 = before < after
        return drop_to(self.cost_of(cell), before, after) * (1 - 2 * is_before)

    @kernel(inline=True)
    def _downhill(self, cell: i64) -> Vec:
        """The direction in which the cost falls, turned aside if a wall's corner is in the way."""
        exits = self.exits(cell)
        fall = Vec(self._downhill_slope(cell, 0, exits), self._downhill_slope(cell, 1, exits))
        across, down = 0 if fall.x > 0 else 2, 1 if fall.y > 0 else 3
        if self._is_square_open(cell, across, down):
            return fall
        return Vec(fall.x, 0) if fabs(fall.x) > fabs(fall.y) else Vec(0, fall.y)  # round the corner

    @kernel(inline=True)
    def _is_square_open(self, cell: i64, side: i32, other_side: i32) -> i32:
        """Whether the cells beyond two adjacent sides both lead to the cell between them."""
        one, other = cell + self.table.offsets[side], cell + self.table.offsets[other_side]
        return self.exits(one) >> other_side & self.exits(other) >> side & 1

    @kernel
    def cost_from(self, location: Location) -> f64:
        cell: i32 = location.cell
        center = self.table.center(self.table.coords(cell))
        if self.cost_of(cell) == INFINITY:
            return INFINITY
        if self._sees_source(cell, center):
            return straight_cost(self.source_at(cell), location.point, self.rate_of(cell))
        return self._interpolated(location)

    @kernel(inline=True)
    def _interpolated(self, location: Location) -> f64:
        """The cost from a point, by the slope of its cell."""
        offset = sub(location.point, self.table.center(self.table.coords(location.cell)))
        gained = dot(self._downhill(location.cell), offset) / self.table.size
        return max(self.cost_of(location.cell) - gained, 0.0)

    @kernel
    def sample(self, location: Location, known: f64) -> FlowSample:
        cost = self.settled_cost(location, known)
        source = self.source_at(location.cell)
        if cost == INFINITY:
            return no_sample(location.point)
        if self._sees_source(location.cell, self.table.center(self.table.coords(location.cell))):
            return FlowSample(source.point, source.point, cost, source.link, True)
        line = strip_around(location.point, source.point, 0)
        end = along(location.point, line.axis, min(line.length, CELLS_FOLLOWED * self.table.size))
        if not self._leads_straight(location, cost, end, known):
            return self._follow_slope(location, cost)
        if line.length <= CELLS_FOLLOWED * self.table.size:
            return FlowSample(source.point, source.point, cost, source.link, True)
        return FlowSample(end, source.point, cost, NO_LINK, False)

    @kernel(inline=True)
    def _leads_straight(self, location: Location, cost: f64, end: Vec, known: f64) -> Bool:
        """Whether the cost is that of a line to the source, and that line is good up to `end`."""
        source, rate = self.source_at(location.cell), self.rate_of(location.cell)
        straight = straight_cost(source, location.point, rate)
        error = min(
            MARCHING_ERROR * rate * self.table.size, MARCHING_ERROR_SHARE * (straight - source.cost)
        )
        radius = 0.0 if self.clearance is None else self.clearance.snug_radius
        if fabs(cost - straight) > error or not is_in_sight(
            self.table, location.point, end, radius
        ):
            return False
        place = self.table.to_cell_space(end)
        onward = Location(end, self.table.cell(self.table.coords_at(place.x, place.y)))
        walk = max(
            cost_of_line(self.table, self.rates, location.point, end),
            rate * distance(location.point, end),
        )
        return self.settled_cost(onward, known) + (1 - STRAIGHT_SLACK) * walk <= cost

    @kernel
    def _follow_slope(self, location: Location, cost: f64) -> FlowSample:
        """Follow the gradient, and run the funnel algorithm on the sides crossed, to one corner."""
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
        """The portal on one side of a cell. Each end goes a cell further if that costs no more."""
        ahead = Vec(self.table.dx[side], self.table.dy[side])
        middle = along(Vec(coords.x + 0.5, coords.y + 0.5), ahead, 0.5)
        left = self._is_as_good(cell, side, (side + 1) & 3, rate)
        right = self._is_as_good(cell, side, (side + 3) & 3, rate)
        return SightCone(
            along(middle, left_of(ahead), 0.5 + left), along(middle, left_of(ahead), -0.5 - right)
        )

    @kernel(inline=True)
    def _is_as_good(self, cell: i64, side: i32, aside: i32, rate: f64) -> i32:
        """Whether a step across a side could as well be taken one cell aside."""
        beside = cell + self.table.offsets[aside]
        return (
            self.exits(cell) >> aside & self._is_square_open(cell, side, aside)
            and max(self.rate_of(beside), self.rate_of(beside + self.table.offsets[side])) <= rate
        )

    @kernel
    def _sample_toward_source(
        self, location: Location, cost: f64, cell: i32, start: Vec, sight: SightCone
    ) -> FlowSample:
        """The sample for a slope that has ended in a source's cell."""
        source = self.source_at(cell)
        aim = sub(self.table.to_cell_space(source.point), start)
        if is_in_cone(sight, aim):
            return FlowSample(source.point, source.point, cost, source.link, True)
        return self._sample_within(aim, cost, start, sight)

    @kernel(inline=True)
    def _sample_within(self, aim: Vec, cost: f64, start: Vec, sight: SightCone) -> FlowSample:
        """Head for the aim if it is within the cone, and else for the corner that hides it."""
        bend = aim
        if not is_in_cone(sight, aim):
            is_left: Bool = dot(unit(sight.left), aim) > dot(unit(sight.right), aim)
            bend = sight.left if is_left else sight.right
        target = self.table.to_world(start.x + bend.x, start.y + bend.y)
        after = self.table.to_world(start.x + aim.x, start.y + aim.y)
        return FlowSample(target, after, cost, NO_LINK, False)


@kernel(inline=True)
def drop_to(cost: f64, one: f64, other: f64) -> f64:
    """How far the lesser of two costs is below a third; 0 or more.

    Costs have the order of their bits. Comparing those needs no branch to mispredict.
    """
    least = min(float_to_bits(one), float_to_bits(other), float_to_bits(cost))
    return cost - float_from_bits(least)


@kernel(inline=True)
def rise_over(step: f64, sideways: f64) -> f64:
    """The cost gained in one step, from a cell whose cost drops by `sideways` across the step."""
    lost = min(float_to_bits(sideways * sideways), float_to_bits(step * step / 2))
    return sqrt(step * step - float_from_bits(lost)) * ABOVE_ROUNDING


@kernel(inline=True)
def straight_cost(source: Source, point: Vec, rate: f64) -> f64:
    return source.cost + rate * distance(source.point, point)


@kernel(inline=True)
def leave_square(place: Pointer[Vec], coords: Coords, heading: Vec) -> i32:
    """Move a point of cell space to where the heading leaves its cell, and return that side."""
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
    """Narrow the cone to a gap's ends. Returns false if no line in it passes through the gap."""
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
