"""What whole-graph floods give: landmarks, and a check on a user's heuristic."""

from typing import Any, NamedTuple

import numpy as np

from navkit._kernels import Chart, Network, flood_network, heuristic_values, landmarks_from
from navkit.graphs.route import Heuristic
from navkit.search.records import LANDMARK_COUNT

SEEDS = 8  # floods that look for the largest connected part
TOLERANCE = 1e-9


class HeuristicReport(NamedTuple):
    inadmissible: list[tuple[Any, float, float]]
    """Each node that is overestimated, with its estimate and its true cost. Worst first."""
    inconsistent: list[tuple[Any, Any, float, float]]
    """Each edge (u, v) over which the estimate drops too far, with that drop and its cost."""


def place_landmarks(network: Network) -> Any:
    """Each as far as can be from those before. Edges count both ways, which keeps bounds sound."""
    _, twins, costs = network.arrays()
    if not len(costs):
        return None
    both_ways = network.with_costs(np.minimum(costs, costs[twins]))
    nearest = _flood_largest_part(both_ways)
    is_reached = np.isfinite(nearest)
    rows = np.empty((LANDMARK_COUNT, network.node_count))
    for landmark in range(LANDMARK_COUNT):
        farthest = int(np.where(is_reached, nearest, -1).argmax())
        rows[landmark] = np.where(is_reached, flood_network(both_ways, farthest), 0)
        nearest = rows[: landmark + 1].min(axis=0)
    is_usable = rows.max() > 1e-200
    return landmarks_from(rows.reshape(-1), network.node_count, rows.max()) if is_usable else None


def _flood_largest_part(network: Network) -> Any:
    largest, most = None, 0
    for seed in np.linspace(0, network.node_count - 1, SEEDS).astype(int).tolist():
        costs = flood_network(network, seed)
        if (reached := int(np.isfinite(costs).sum())) > most:
            largest, most = costs, reached
        if 2 * most >= network.node_count:
            break
    return largest


def check_heuristic(
    network: Network, chart: Chart, names: list[Any], goal: int, heuristic: Heuristic
) -> HeuristicReport:
    estimates = np.array(heuristic_values(heuristic, names))
    heads, twins, costs = network.arrays()
    tails = heads[twins]
    truths = flood_network(network.with_costs(chart.network.arrays()[2][twins]), goal)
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
