"""D* Lite on a grid whose cells change."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from navkit._kernels import Budget, GridRepair, Path
from navkit.errors import InputError
from navkit.geometry.arguments import Point, PointLike
from navkit.search.replanner import Replanner

if TYPE_CHECKING:
    from navkit.grid.grid import Grid


class GridReplanner(Replanner[Path]):
    """From `Grid.replanner`. It hears of every edit by itself."""

    _search: GridRepair

    def __init__(
        self, grid: "Grid", start: PointLike, goal: PointLike, costs: Mapping[str, float] | None
    ) -> None:
        self._grid, self._stride = grid, grid.columns + 2
        self._start, self._goal = self._number(start, "start"), self._number(goal, "goal")
        self._tariff = grid._queries.tariff(costs)
        self._costs = None if costs is None else dict(costs)
        self._search = GridRepair(self._tariff, self._start, self._goal)
        self._earlier_expansions = 0

    def move_to(self, point: PointLike) -> None:
        """The unit is now at `point`, which may be anywhere on the grid."""
        self._start = self._number(point, "point")
        self._search.move_start(self._start)

    @property
    def cost(self) -> float:
        self._settle()
        return self._search.start_cost() if self._search.is_connected() else math.inf

    @property
    def expanded(self) -> int:
        return self._earlier_expansions + self._search.expansions()

    @property
    def next_step(self) -> Point | None:
        """The centre of the cell to go to next: at the goal, the goal's. None without a route."""
        if self.cost == math.inf:
            return None
        row, column = divmod(self._search.next_node(), self._stride)
        return self._grid.center_of((column - 1, row - 1))

    def path(self) -> Path:
        self._settle()
        return self._search.path()

    def _number(self, point: PointLike, name: str) -> int:
        x, y = self._grid._whole.cell_at(point, name)
        if not (0 <= x < self._grid.columns and 0 <= y < self._grid.rows):
            raise InputError(f"{name} is off the grid, which covers {self._grid.bounds}")
        return (y + 1) * self._stride + x + 1

    def _catch_up(self) -> None:
        tariff = self._grid._queries.tariff(self._costs)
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
