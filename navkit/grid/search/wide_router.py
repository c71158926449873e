"""Finding the path of a body that is wider than a cell, from point to point and at any angle.

`WideSearch` chooses the way. Its steps may cut into the room round a corner, so they are first bent
round those. The path is then smoothed by lines of sight, and pulled tight.
"""

from navkit.geometry.arrays import VecList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, distance, nearest_on_segment, same, sub, unit
from navkit.grid.cells import CellTable
from navkit.grid.clearance import Clearance
from navkit.grid.costs import CellCosts
from navkit.grid.lines import cost_of_line, first_wall_in_way, is_in_sight, nearest_corner
from navkit.grid.search.node_pool import GridNodePool
from navkit.grid.search.path_builder import LineSmoother
from navkit.grid.search.tightening import Tightener
from navkit.grid.search.wide_search import WideSearch
from navkit.map.records import NOWHERE, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.scheduler.budget import Budget, Task

# The stages of a `WideRouter`.
SEARCHING_ROOM = 0
ROUNDING_CORNERS = 1
TAKING_SHORTCUTS = 2
PULLING_TIGHT = 3

ARC_BULGE = 1.009  # in radii: two points this far from a corner, 15 degrees apart, see each other
MIN_ARC_STEP = 0.1  # in radii; in a gap with no room to spare, it cuts 0.1% into the radius


@kernel
class WideRouter(Task):
    """Writes the path to the points of the smoother that it is given."""

    table: CellTable
    search: WideSearch
    ahead: VecList  # the search's points that are still to be passed, with the next on top
    rough: VecList  # those that have been passed: the smoother's input
    smoother: LineSmoother
    tightener: Tightener
    radius: f64  # the body's, less rounding
    stage: i32

    def __init__(
        self, clearance: Clearance, node_pool: GridNodePool, smoother: LineSmoother
    ) -> None:
        self.table, self.search = clearance.table, WideSearch(clearance, node_pool)
        self.ahead, self.rough, self.smoother = VecList(), smoother.rough, smoother
        self.tightener = Tightener(self.table, smoother.smooth)

    @kernel(gil=True)
    def set_costs(self, costs: CellCosts) -> None:
        self.search.costs = self.tightener.costs = costs

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        self.search.clearance.set_radius(options.radius)
        self.radius = self.search.clearance.snug_radius
        self.ahead.count = self.rough.count = 0
        self.rough.push(start.point)
        self.ahead.push(goal.point)
        bound = INFINITY
        if is_in_sight(self.table, start.point, goal.point, self.radius):
            line = cost_of_line(self.table, self.search.costs, start.point, goal.point)
            bound = 0 if self.search.costs.is_uniform else line / self.table.size
        self.search.begin(start, goal, options.weight, bound)
        self.stage = SEARCHING_ROOM

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if self.stage == SEARCHING_ROOM and self.search.advance(budget):
            self.search.trace(self.ahead)
            self.stage = ROUNDING_CORNERS
        if self.stage == ROUNDING_CORNERS and self.has_failed():
            return True
        while self.stage == ROUNDING_CORNERS and not budget.is_spent():
            self._pass_next_point()
            budget.spend(self.search.clearance.margin)
            if self.ahead.count == 0:
                self.smoother.begin(self.radius)
                self.stage = TAKING_SHORTCUTS
        if self.stage == TAKING_SHORTCUTS and self.smoother.advance(budget):
            self.tightener.begin(self.radius)
            self.stage = PULLING_TIGHT
        return self.stage == PULLING_TIGHT and self.tightener.advance(budget)

    @kernel(inline=True)
    def has_failed(self) -> Bool:
        """Whether the finished search found no way, which means that an edit has spoilt it."""
        return self.search.best == INFINITY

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
        self.ahead.count -= 1
        if not same(start, end) or self.rough.count == 1:
            self.rough.push(end)

    @kernel
    def _bend_round(self, wall: i32, start: Vec, end: Vec) -> Vec:
        a, b = self.table.to_cell_space(start), self.table.to_cell_space(end)
        place = nearest_corner(self.table.coords(wall), a, b)
        corner = self.table.to_world(place.x, place.y)
        outward = unit(sub(nearest_on_segment(start, end, corner), corner))
        bend = along(corner, outward, ARC_BULGE * self.radius)
        has_room = is_in_sight(self.table, bend, bend, self.radius)
        return bend if has_room else along(corner, outward, self.radius)
