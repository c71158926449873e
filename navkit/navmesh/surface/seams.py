"""Closes the steps that a ready-made navmesh has where its tiles meet.

After stitching, two borders that meet in plan have the same ends in plan. Such a pair is a step.
Steps that follow on from one another make a run, which is either a seam or a real ledge. A seam is
low all along, or is low on the whole and closes somewhere, as when one tile has a vertex in the
middle of its neighbour's edge. Its two sides are welded at their mean height.
"""

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.soup.floors import Floors, limit_fans
from navkit.geometry.soup.stitching import NO_TWIN, edge_corners, number_corners, pair_edges
from navkit.geometry.spatial.pairs import first_equal_rows

# In units of the lowest step that always counts as a seam.
MAX_MEAN_STEP, MAX_STEP = 2.5, 10


def weld_seams(floors: Floors, low_step: float, slivers: FloatArray) -> Floors:
    """`slivers` are upright faces that were left out. A step that one filled is a seam too."""
    points = floors.corners.reshape(-1, 3)
    near, far = _steps(points, floors.twins)
    if len(near) == 0:
        return floors
    numbers = number_corners(floors.corners)
    rises = np.abs(points[near, 2] - points[far, 2])
    sliver_corners = slivers.reshape(-1, 3)
    is_on_sliver = first_equal_rows(np.vstack([sliver_corners, points]))[len(sliver_corners) :]
    is_filled = (is_on_sliver[[near, far]] < len(sliver_corners)).any(axis=0) | (rises == 0)
    is_seam = is_filled.all(axis=1)
    low = np.flatnonzero(rises.max(axis=1) <= 2 * MAX_STEP * low_step)
    spans = points[near[low, 1], :2] - points[near[low, 0], :2]
    ends = numbers[np.hstack([near[low], far[low]])]
    runs = _least_linked(np.repeat(ends[:, 0], 3), ends[:, 1:].ravel(), len(points))[ends[:, 0]]
    is_seam[low] |= _are_seams(runs, rises[low] / low_step, np.abs(spans).sum(axis=1))
    if not is_seam.any():
        return floors
    groups = _least_linked(
        numbers[near[is_seam]].ravel(), numbers[far[is_seam]].ravel(), len(points)
    )
    lowest, highest = points[:, 2].copy(), points[:, 2].copy()
    np.minimum.at(lowest, groups, points[:, 2])
    np.maximum.at(highest, groups, points[:, 2])
    corners = floors.corners.copy()
    corners[..., 2] = ((lowest + highest) / 2)[groups[numbers]].reshape(-1, 3)
    return Floors(*limit_fans(corners, pair_edges(corners)), floors.slack)


def _steps(points: FloatArray, twins: IntArray) -> tuple[IntArray, IntArray]:
    """The (n, 2) corners at the ends of each step, on one side and on the other.

    Of several borders that face one, it is paired with the nearest in height.
    """
    borders = edge_corners(np.flatnonzero(twins == NO_TWIN))
    plans = points[borders, :2]
    lines = first_equal_rows(np.vstack([plans, plans[:, ::-1]]).reshape(-1, 4))
    order = np.lexsort((np.tile(points[borders, 2].sum(axis=1), 2), lines))
    first, second = order[:-1], order[1:]
    is_step = (lines[first] == lines[second]) & (first < len(borders)) & (second >= len(borders))
    return borders[first[is_step]], borders[second[is_step] - len(borders), ::-1]


def _are_seams(runs: IntArray, rises: FloatArray, lengths: FloatArray) -> IntArray:
    _, runs = np.unique(runs, return_inverse=True)
    count = runs.max(initial=-1) + 1
    least, most = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(least, runs, rises.min(axis=1))
    np.maximum.at(most, runs, rises.max(axis=1))
    means = np.bincount(runs, lengths * rises.sum(axis=1) / 2) / np.bincount(runs, lengths)
    return np.asarray(((least <= 1) & (means <= MAX_MEAN_STEP) & (most <= MAX_STEP))[runs])


def _least_linked(first: IntArray, second: IntArray, count: int) -> IntArray:
    """For each of `count` numbers, the least that a chain of the pairs links it to."""
    least = np.arange(count)
    while (least[first] != least[second]).any():
        ends = np.sort([least[first], least[second]], axis=0)
        np.minimum.at(least, ends[1], ends[0])
        while (least != least[least]).any():
            least = least[least]
    return least
