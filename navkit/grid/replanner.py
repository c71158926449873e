"""D* Lite on a grid whose cells change."""

from collections.abc import Mapping

from navkit._kernels import Budget, GridGround, GridRepair, Path, Queries
from navkit.geometry.arguments import Point, PointLike
from navkit.scheduler.sharing import takes_turns
from navkit.search.replanner import Replanner


@takes_turns
class GridReplanner(Replanner[Path]):
    """From `Grid.replanner`. It hears of every edit by itself."""

    _search: GridRepair

    def __init__(
        self,
        queries: Queries,
        ground: GridGround,
        ends: tuple[PointLike, PointLike],
        costs: Mapping[str, float] | None,
    ) -> None:
        self._queries, self._tariff, self._turn = queries, queries.tariff(costs), ground.turn
        self._start = ground.cell_number(ends[0], "start")
        self._goal = ground.cell_number(ends[1], "goal")
        self._costs = None if costs is None else dict(costs)
        self._search = GridRepair(self._tariff, self._start, self._goal)
        self._earlier_expansions = 0

    def move_to(self, point: PointLike) -> None:
        """The unit is now at `point`, which may be anywhere on the grid."""
        self._start = self._search.move_to(point)

    @property
    def cost(self) -> float:
        self._settle()
        return self._search.whole_cost()

    @property
    def expanded(self) -> int:
        return self._earlier_expansions + self._search.expansions()

    @property
    def next_step(self) -> Point | None:
        """The centre of the cell to go to next: at the goal, the goal's. None without a route."""
        self._settle()
        return self._search.next_step()

    def path(self) -> Path:
        self._settle()
        return self._search.path()

    def _catch_up(self) -> None:
        self._queries.ground.preview()
        tariff = self._queries.tariff(self._costs)
        if tariff is not self._tariff or not self._search.catch_up():
            self._earlier_expansions = self.expanded
            self._tariff, self._search = tariff, GridRepair(tariff, self._start, self._goal)

    def _run(self, budget: Budget) -> bool:
        self._catch_up()
        return not self._search.is_connected() or self._search.run(budget)

    def _settle(self) -> None:
        self._catch_up()
        if self._search.is_connected():
            self._search.settle()
