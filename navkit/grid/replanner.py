"""The public replanner of a grid, which keeps a D* Lite search in step with the map."""

from navkit.geometry.arguments import AreaCosts, PointLike
from navkit.grid.search.dstar import GridDStarLite
from navkit.map.backend import QueryFilter
from navkit.map.query.path import Path
from navkit.map.query.queries import Queries
from navkit.native import INFINITY, Bool, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.scheduler.lock import MapLock
from navkit.search.replanner import Replanner


@kernel
class GridReplannerCore:
    """The compiled part of `GridReplanner`. A game calls it at every step, so it must be quick."""

    queries: Queries
    # The game's costs of areas, to find the query filter again after an edit.
    costs: AreaCosts | None
    query_filter: QueryFilter
    search: GridDStarLite
    earlier_expansions: i64  # by the searches that had to be replaced
    lock: MapLock

    def __init__(self, queries: Queries, start: i32, goal: i32, costs: AreaCosts | None) -> None:
        self.queries = queries
        self.query_filter = queries.query_filter(costs)
        self.lock = queries.backend.lock
        self.costs = None if costs is None else dict(costs)
        self.search = GridDStarLite(self.query_filter, start, goal)

    def move_to(self, point: PointLike) -> None:
        """Tell the replanner where the unit is now. It need not have followed the route.

        Args:
            point: Any point on the grid, in map units.

        Raises:
            InputError: The point is off the grid.
        """
        self.lock.acquire()
        try:
            self.search.move_start(self.search.backend.cell_number(point, "point"))
        finally:
            self.lock.release()

    @property
    def next_step(self) -> tuple[float, float] | None:
        """The centre of the cell to go to next, or None if there is no route.

        At the goal, it is the centre of the goal's cell.
        """
        self.lock.acquire()
        try:
            if not self._repair():
                return None
            table = self.search.table
            center = table.center(table.coords(self.search.next_on_path(self.search.start)))
            return center.x, center.y
        finally:
            self.lock.release()

    @property
    def cost(self) -> float:
        """The cost of the cheapest route from where the unit is, or `inf` if there is none."""
        with self.lock:
            return self.search.cost_from(self.search.start) if self._repair() else INFINITY

    @property
    def expanded(self) -> int:
        """How many cells the replanner has expanded since it was made."""
        return self.earlier_expansions + self.search.expanded

    def path(self) -> Path:
        """Return the cheapest route from where the unit is. The path is false if there is none."""
        with self.lock:
            self._repair()
            return self.search.path()

    def _run(self, budget: Budget) -> bool:
        self._catch_up()
        return not self.search.is_connected() or self.search.advance(budget)

    @kernel(gil=True)
    def _catch_up(self) -> None:
        """Tell the search of edits, or replace it if it cannot follow them."""
        self.queries.backend.preview_edits()
        query_filter = self.queries.query_filter(self.costs)
        if query_filter is not self.query_filter or not self.search.catch_up():
            self.earlier_expansions += self.search.expanded
            self.search = GridDStarLite(query_filter, self.search.start, self.search.goal)
            self.query_filter = query_filter

    @kernel(gil=True)
    def _repair(self) -> Bool:
        """Bring the search up to date. Returns whether there is a route."""
        self._catch_up()
        if not self.search.is_connected():
            return False
        self.search.finish()
        return True


class GridReplanner(GridReplannerCore, Replanner[Path]):
    """A route to one goal that is repaired as the grid changes. It comes from `Grid.replanner`.

    It hears of every edit by itself, and repairs its search when something is next read.
    """
