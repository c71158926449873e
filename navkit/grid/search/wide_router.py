"""Finding the path of a body that is wider than a cell, from point to point and at any angle.

`WideSearch` chooses the way. Its steps may cut into the room round a corner, so they are first bent
round those. The path is then smoothed by lines of sight, and pulled tight.

Where all cells cost the same, a narrow body's path is found far sooner, so that is the first guess.
If it can be pushed clear of the walls and gets hardly longer, no other way can be much better.
"""

import cython

from navkit.geometry.arrays import VecList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, clamp, distance, nearest_on_segment, same, sub, unit
from navkit.grid.cells import CellTable
from navkit.grid.clearance import Clearance
from navkit.grid.costs import CellCosts
from navkit.grid.lines import (
    CELLS_PER_WORK,
    cost_of_line,
    first_wall_in_way,
    is_in_sight,
    nearest_corner,
)
from navkit.grid.search.any_angle_jps import AnyAngleJps
from navkit.grid.search.jps import JumpPointSearch
from navkit.grid.search.node_pool import GridSearch
from navkit.grid.search.path_builder import LineSmoother
from navkit.grid.search.tightening import Tightener
from navkit.grid.search.wide_search import WideSearch
from navkit.map.records import NOWHERE, TO_THE_POINTS, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task

# The stages of a `WideRouter`.
GUESSING = 0
WIDENING_GUESS = 1
SEARCHING_ROOM = 2
ROUNDING_CORNERS = 3
TAKING_SHORTCUTS = 4
PULLING_TIGHT = 5

MAX_GUESS_GROWTH = 1.015  # a guess that widening lengthens by more than this factor is dropped
ARC_BULGE = 1.009  # in radii: two points this far from a corner, 15 degrees apart, see each other
MIN_ARC_STEP = 0.1  # in radii; in a gap with no room to spare, it cuts 0.1% into the radius
BENDS_PER_GUESSED_POINT = 32
MAX_PUSHES = 4  # a point that has no room after this many is in too narrow a gap
ROOM_AT_ENDS = 0.997  # in radii; an end may touch a corner's room, and see nothing past it


@kernel
class WideRouter(Task):
    """Writes the path to the points of the smoother that it is given."""

    table: CellTable
    guess: AnyAngleJps
    search: WideSearch
    ahead: VecList  # the search's points that are still to be passed, with the next on top
    rough: VecList  # those that have been passed: the smoother's input
    smoother: LineSmoother
    tightener: Tightener
    radius: f64  # the body's, less rounding
    start: Location
    goal: Location
    weight: f64
    max_cost: f64  # of a path that was made from the guess; infinite if any will do
    expanded: i64
    bends_left: i32  # that a guess may still get
    stage: i32

    def __init__(self, clearance: Clearance, jps: JumpPointSearch, smoother: LineSmoother) -> None:
        self.table, self.search = clearance.table, WideSearch(clearance, jps.node_pool)
        self.guess = AnyAngleJps(self.table, jps.bitboards, jps.borders, jps.node_pool)
        self.ahead, self.rough, self.smoother = VecList(), smoother.rough, smoother
        self.tightener = Tightener(self.table, smoother.smooth)

    @kernel(gil=True)
    def set_costs(self, costs: CellCosts) -> None:
        self.search.costs = self.tightener.costs = costs

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        self.search.clearance.set_radius(options.radius)
        self.radius, self.expanded = self.search.clearance.snug_radius, 0
        self.start, self.goal, self.weight = start, goal, options.weight
        is_in_line: Bool = is_in_sight(self.table, start.point, goal.point, self.radius)
        if is_in_line or self.table.cuts_corners or not self.search.costs.is_uniform:
            self._begin_search(is_in_line)
            return
        # An agent takes any guess that fits.
        self.max_cost = INFINITY if options.smooth == TO_THE_POINTS else 0.0
        self.guess.heuristic_weight, self.stage = options.weight, GUESSING
        self.guess.begin(start.cell, goal.cell)

    @kernel(gil=True)
    def present_search(self) -> GridSearch:
        return self.guess if self.stage == GUESSING else self.search

    @kernel
    def _begin_widening(self) -> None:
        self.expanded, node = self.guess.expanded, self.guess.last
        if node < 0:
            self._begin_search(False)
            return
        least = self.guess.node_pool.cost(node) * self.table.size * self.search.costs.min_cost
        self.max_cost = max(self.max_cost, self.weight * MAX_GUESS_GROWTH * least)
        self._set_ends()
        while node != self.start.cell:
            parent = self.guess.node_pool.nodes[node].parent
            start, end = self.table.coords(parent), self.table.coords(node)
            if not self.guess.sees(start, end):
                self.ahead.push(self._room_near(self.table.center(self.table.bend(start, end))))
            if parent != self.start.cell:
                self.ahead.push(self._room_near(self.table.center(start)))
            node = parent
        self.bends_left, self.stage = BENDS_PER_GUESSED_POINT * self.ahead.count, WIDENING_GUESS

    @kernel
    def _set_ends(self) -> None:
        self.ahead.count = self.rough.count = 0
        self.rough.push(self.start.point)
        self.ahead.push(self.goal.point)

    @kernel
    def _begin_search(self, is_in_line: Bool) -> None:
        self._set_ends()
        start, goal = self.start, self.goal
        bound = self.max_cost = INFINITY
        if is_in_line:
            line = cost_of_line(self.table, self.search.costs, start.point, goal.point)
            bound = 0 if self.search.costs.is_uniform else line / self.table.size
        self.search.begin_between(start, goal, self.weight, bound)
        self.stage = SEARCHING_ROOM

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if self.stage == GUESSING and self.guess.advance(budget):
            self._begin_widening()
        while self.stage == WIDENING_GUESS and not budget.is_spent():
            budget.spend(self._widen_next_leg())
        if self.stage == SEARCHING_ROOM and self.search.advance(budget):
            self.search.trace(self.ahead)
            self.expanded, self.stage = self.expanded + self.search.expanded, ROUNDING_CORNERS
        if self.has_failed():
            return True
        while self.stage == ROUNDING_CORNERS and not budget.is_spent():
            self._pass_next_point()
            budget.spend(self.search.clearance.margin)
        if self.stage == TAKING_SHORTCUTS and self.smoother.advance(budget):
            self.tightener.begin(self.radius, self.smoother.cost)
            self.stage = PULLING_TIGHT
        if not (self.stage == PULLING_TIGHT and self.tightener.advance(budget)):
            return False
        if self.tightener.cost > self.max_cost:
            self._begin_search(False)
            return self.advance(budget)
        return True

    @kernel(inline=True)
    def has_failed(self) -> Bool:
        """Whether the finished search found no way, which means that an edit has spoilt it."""
        return self.stage == ROUNDING_CORNERS and self.search.best == INFINITY

    @kernel
    def _pass_next_point(self) -> None:
        """Go on to the next point, or put one before it that leads round a corner in the way."""
        start, end = self.rough.items[self.rough.count - 1], self.ahead.items[self.ahead.count - 1]
        length, wall = distance(start, end), first_wall_in_way(self.table, start, end, self.radius)
        if wall != NOWHERE and length > MIN_ARC_STEP * self.radius:
            bend = self._bend_round(wall, start, end)
            if max(distance(start, bend), distance(bend, end)) * ARC_BULGE < length:
                self.ahead.push(bend)
                return
        self._take_leg(start, end)

    @kernel
    def _take_leg(self, start: Vec, end: Vec) -> None:
        self.ahead.count -= 1
        if not same(start, end) or self.rough.count == 1:
            self.rough.push(end)
        if self.ahead.count == 0:
            self.smoother.begin(self.radius)
            self.stage = TAKING_SHORTCUTS

    @kernel
    def _widen_next_leg(self) -> i64:
        """Like `_pass_next_point`, but a leg may be impassable. Returns the work done."""
        start, end = self.rough.items[self.rough.count - 1], self.ahead.items[self.ahead.count - 1]
        is_outer: Bool = self.rough.count == 1 or self.ahead.count == 1
        radius = ROOM_AT_ENDS * self.radius if is_outer else self.radius
        wall = first_wall_in_way(self.table, start, end, radius)
        if wall == NOWHERE:
            self._take_leg(start, end)
        elif self.bends_left > 0 and is_in_sight(self.table, end, end, self.radius):
            foot = nearest_on_segment(start, end, self._corner_in_way(wall, start, end))
            self.ahead.push(self._room_near(foot))
            self.bends_left -= 1
        else:
            self._begin_search(False)
        cells = cython.cast(i64, distance(start, end) / self.table.size)
        return self.search.clearance.margin * (2 + cells // CELLS_PER_WORK)

    @kernel
    def _room_near(self, point: Vec) -> Vec:
        """Push a point away from the nearest walls. The body may still not fit there."""
        for _ in range(MAX_PUSHES):
            wall = self._nearest_wall(point)
            if distance(wall, point) >= self.radius * (1 + ARC_BULGE) / 2:
                break
            point = along(wall, unit(sub(point, wall)), ARC_BULGE * self.radius)
        return point

    @kernel
    def _nearest_wall(self, point: Vec) -> Vec:
        """The nearest point of any wall within the body's reach; else some point that is far."""
        place, reach = self.table.to_cell_space(point), self.search.clearance.margin + 1
        first = self.table.coords_at(place.x - reach, place.y - reach)
        last = self.table.coords_at(place.x + reach, place.y + reach)
        nearest = Vec(place.x + 2 * reach, place.y)
        for y in range(first.y, last.y + 1):
            for x in range(first.x, last.x + 1):
                if not self.table.is_walkable(y * self.table.stride + x):
                    other = Vec(clamp(place.x, x, x + 1), clamp(place.y, y, y + 1))
                    nearest = (
                        other if distance(other, place) < distance(nearest, place) else nearest
                    )
        return self.table.to_world(nearest.x, nearest.y)

    @kernel
    def _corner_in_way(self, wall: i32, start: Vec, end: Vec) -> Vec:
        a, b = self.table.to_cell_space(start), self.table.to_cell_space(end)
        place = nearest_corner(self.table.coords(wall), a, b)
        return self.table.to_world(place.x, place.y)

    @kernel
    def _bend_round(self, wall: i32, start: Vec, end: Vec) -> Vec:
        corner = self._corner_in_way(wall, start, end)
        outward = unit(sub(nearest_on_segment(start, end, corner), corner))
        bend = along(corner, outward, ARC_BULGE * self.radius)
        has_room = is_in_sight(self.table, bend, bend, self.radius)
        return bend if has_room else along(corner, outward, self.radius)
