"""Checks a game's heuristic against the true costs on a graph."""

from typing import NamedTuple

import numpy as np

from navkit.geometry.arguments import FloatArray
from navkit.graphs.explicit.csr import CsrGraph
from navkit.graphs.explicit.dijkstra import distances_from
from navkit.graphs.explicit.search import GraphView
from navkit.graphs.puzzles.state_search import heuristic_values
from navkit.graphs.route import Heuristic
from navkit.search.stepping import Node

TOLERANCE = 1e-9  # an excess below this share of the costs is put down to rounding


class HeuristicReport(NamedTuple):
    """Where a heuristic goes wrong on a graph. `Graph.check_heuristic` returns one.

    With both lists empty, the heuristic is admissible and consistent.
    """

    inadmissible: list[tuple[Node, float, float]]
    """`(node, estimate, true cost)` for each node that is overestimated, worst first."""
    inconsistent: list[tuple[Node, Node, float, float]]
    """`(u, v, drop, cost)` for each edge where the estimate drops by over its cost, worst first."""


def check_heuristic(
    csr: CsrGraph, view: GraphView, names: list[Node], goal: int, heuristic: Heuristic
) -> HeuristicReport:
    """Compare a heuristic with the true costs to `goal`. `csr` has the game's own costs."""
    estimates = np.array(heuristic_values(heuristic, names))
    heads, twins, costs = csr.arrays()
    tails = heads[twins]
    true_costs = distances_from(csr.with_costs(view.csr.arrays()[2][twins]), goal)
    if (potentials := view.potentials) is not None:
        true_costs += potentials[goal] - potentials
    with np.errstate(invalid="ignore"):  # inf less inf is no fault
        drops = estimates[tails] - estimates[heads]
        nodes = _worst_first(estimates - true_costs, np.abs(true_costs))
        arcs = _worst_first(drops - costs, np.abs(costs) + np.abs(estimates[heads]))
    return HeuristicReport(
        [(names[node], float(estimates[node]), float(true_costs[node])) for node in nodes],
        [(names[tails[a]], names[heads[a]], float(drops[a]), float(costs[a])) for a in arcs],
    )


def _worst_first(excess: FloatArray, size: FloatArray) -> list[int]:
    """The indexes at which `excess` is more than rounding in numbers of that `size`."""
    faults = np.flatnonzero((excess > TOLERANCE * size) | (excess == np.inf))
    return list(faults[np.argsort(-excess[faults], kind="stable")].tolist())
