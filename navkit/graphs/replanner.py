"""The `Replanner` of a `Graph`."""

import math
from collections.abc import Hashable

from navkit.graphs.explicit.csr import CsrGraph
from navkit.graphs.explicit.reading import NodeNames
from navkit.graphs.explicit.search import GraphDStarLite, negative_costs_error
from navkit.graphs.route import Route
from navkit.map.query.status import PathStatus
from navkit.scheduler.budget import Budget
from navkit.search.replanner import Replanner
from navkit.search.stepping import Node


class GraphReplanner(Replanner[Route]):
    """D* Lite in the game's own names for nodes. Its graph tells it of every `set_cost`."""

    def __init__(self, nodes: NodeNames, search: GraphDStarLite) -> None:
        self._nodes, self._search = nodes, search
        self._has_negative_costs = False

    def move_to(self, node: Hashable) -> None:
        self._search.move_start(self._nodes.number(node, "node"))

    @property
    def cost(self) -> float:
        self._repair()
        return self._search.start_cost()

    @property
    def expanded(self) -> int:
        return self._search.expansions()

    @property
    def next_step(self) -> Node:
        self._repair()
        node = self._search.next_node()
        return None if node < 0 else self._nodes.names[node]

    def path(self) -> Route:
        cost = self.cost
        if cost == math.inf:
            return Route(PathStatus.UNREACHABLE, [], cost, self.expanded, 0, math.inf)
        nodes = [self._nodes.names[node] for node in self._search.path_nodes()]
        return Route(PathStatus.COMPLETE, nodes, cost, self.expanded, 0, 1.0)

    def _note_edit(
        self, csr: CsrGraph, tail: int, head: int, has_new_rate: bool, has_negative_costs: bool
    ) -> None:
        self._search.note_edit(csr, tail, head, has_new_rate)
        self._has_negative_costs = has_negative_costs

    def _run(self, budget: Budget) -> bool:
        self._check_costs()
        return self._search.run(budget)

    def _repair(self) -> None:
        self._check_costs()
        self._search.repair()

    def _check_costs(self) -> None:
        if self._has_negative_costs:
            raise negative_costs_error("a replanner")
