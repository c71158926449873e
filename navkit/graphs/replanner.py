"""D* Lite on a graph whose costs change."""

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from navkit.graphs.explicit.search import GraphDStarLite
from navkit.graphs.route import Route
from navkit.map.query.status import PathStatus
from navkit.scheduler.budget import Budget
from navkit.search.replanner import Replanner

if TYPE_CHECKING:
    from navkit.graphs.graph import Graph


class GraphReplanner(Replanner[Route]):
    """From `Graph.replanner`. It hears of every `set_cost` by itself."""

    def __init__(self, graph: "Graph", start: int, goal: int) -> None:
        self._graph = graph
        self._search = GraphDStarLite(graph._network, graph._places, start, goal)
        self._check_costs()

    def move_to(self, node: Hashable) -> None:
        """The unit is now at `node`, which may be anywhere."""
        self._search.move_start(self._graph._number(node, "node"))

    @property
    def cost(self) -> float:
        self._settle()
        return self._search.start_cost()

    @property
    def expanded(self) -> int:
        return self._search.expansions()

    @property
    def next_step(self) -> Any:
        """The node to go to next: at the goal, the goal. None if there is no route."""
        self._settle()
        node = self._search.next_node()
        return None if node < 0 else self._graph._names[node]

    def path(self) -> Route:
        cost = self.cost
        if cost == math.inf:
            return Route(PathStatus.UNREACHABLE, [], cost, self.expanded, 0, math.inf)
        nodes = [self._graph._names[node] for node in self._search.way()]
        return Route(PathStatus.COMPLETE, nodes, cost, self.expanded, 0, 1.0)

    def _run(self, budget: Budget) -> bool:
        self._check_costs()
        return self._search.run(budget)

    def _settle(self) -> None:
        self._check_costs()
        self._search.settle()

    def _check_costs(self) -> None:
        self._graph._refuse_negative_costs("a replanner")
