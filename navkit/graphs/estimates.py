"""What whole-graph floods give: landmarks, and a check on a user's heuristic."""

from typing import Any, NamedTuple

import numpy as np

from navkit.graphs.explicit.csr import CsrGraph
from navkit.graphs.explicit.dijkstra import distances_from
from navkit.graphs.explicit.search import GraphView
from navkit.graphs.puzzles.state_search import heuristic_values
from navkit.graphs.route import Heuristic

TOLERANCE = 1e-9


class HeuristicReport(NamedTuple):
    inadmissible: list[tuple[Any, float, float]]
    """Each node that is overestimated, with its estimate and its true cost. Worst first."""
    inconsistent: list[tuple[Any, Any, float, float]]
    """Each edge (u, v) over which the estimate drops too far, with that drop and its cost."""


def check_heuristic(
    network: CsrGraph, chart: GraphView, names: list[Any], goal: int, heuristic: Heuristic
) -> HeuristicReport:
    estimates = np.array(heuristic_values(heuristic, names))
    heads, twins, costs = network.arrays()
    tails = heads[twins]
    truths = distances_from(network.with_costs(chart.network.arrays()[2][twins]), goal)
    if (heights := chart.reweighting()) is not None:
        truths += heights[goal] - heights
    with np.errstate(invalid="ignore"):  # inf less inf is no fault
        drops = estimates[tails] - estimates[heads]
        nodes = _worst_first(estimates - truths, np.abs(truths))
        arcs = _worst_first(drops - costs, np.abs(costs) + np.abs(estimates[heads]))
    return HeuristicReport(
        [(names[node], float(estimates[node]), float(truths[node])) for node in nodes],
        [(names[tails[a]], names[heads[a]], float(drops[a]), float(costs[a])) for a in arcs],
    )


def _worst_first(excess: Any, size: Any) -> Any:
    faults = np.flatnonzero((excess > TOLERANCE * size) | (excess == np.inf))
    return faults[np.argsort(-excess[faults], kind="stable")].tolist()
