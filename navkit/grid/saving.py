"""A grid as plain arrays."""

import zlib
from typing import Any

import numpy as np

from navkit._kernels import (
    FindingSubgoals,
    JoiningSubgoals,
    Tariff,
    as_flag,
    as_number,
    as_point,
    measures_of,
    set_measures,
    set_speedups,
    speedups_of,
    steps_of,
)
from navkit.grid.layers import Layers, inner
from navkit.grid.reading import as_costs, read_walkable
from navkit.navmesh.saving import describe_hubs, read_hubs, read_landmarks
from navkit.search.records import LANDMARK_COUNT
from navkit.space.archive import Document, indexes, require, whole


def describe_layers(layers: Layers) -> Document:
    return {
        "walkable": inner(layers.walkable),
        "cost": None if layers.cost is None else inner(layers.cost),
        "least_cost": layers.least_cost,
        "cell_size": layers.size,
        "origin": layers.origin,
        "diagonal_cost": layers.diagonal_cost,
        "cuts_corners": layers.cuts_corners,
    }


def read_layers(saved: Document, diagonal_costs: tuple[float, ...]) -> Layers:
    walkable = read_walkable(saved["walkable"].view(np.uint8))
    size, slant = as_number(saved["cell_size"], "cell_size"), saved["diagonal_cost"]
    require(size > 0 and slant in diagonal_costs, "a cell's measure")
    cuts = as_flag(saved["cuts_corners"], "cut_corners")
    layers = Layers(walkable, None, size, as_point(saved["origin"], "origin"), slant, cuts)
    layers.least_cost = as_number(saved["least_cost"], "the least cost")
    if saved["cost"] is not None:
        require(saved["cost"].shape == walkable.shape, "the costs")
        layers.cost = np.pad(as_costs(saved["cost"]), 1, constant_values=1)
    return layers


def digest_layers(layers: Layers) -> bytes:
    costs = layers.least_cost if layers.cost is None else zlib.crc32(inner(layers.cost).tobytes())
    measures = layers.bounds, layers.size, float(layers.diagonal_cost), layers.cuts_corners
    return ascii((zlib.crc32(layers.walkable.data), costs, measures)).encode()


def describe_speedups(tariff: Tariff) -> Document:
    subgoals, landmark_count, landmarks = speedups_of(tariff)
    return {
        "subgoals": None if subgoals is None else _describe_subgoals(subgoals),
        "landmark_count": landmark_count,
        "landmarks": steps_of(landmarks) if landmark_count else None,
    }


def read_speedups(saved: Document, tariff: Tariff, layers: Layers) -> None:
    subgoals = landmarks = None
    if saved["subgoals"] is not None:
        subgoals = _read_subgoals(saved["subgoals"], tariff.ground, layers)
    if count := whole(saved["landmark_count"], 0, LANDMARK_COUNT, "a landmark"):
        landmarks = read_landmarks(saved["landmarks"], layers.walkable.size)
    set_speedups(tariff, (subgoals, count, landmarks))


def _describe_subgoals(subgoals: Any) -> Document:
    _, landmarks, cells, labels = measures_of(subgoals)
    hubs = None if labels is None else describe_hubs(labels)
    return {"landmarks": steps_of(landmarks), "landmark_cells": cells, "labels": hubs}


def _read_subgoals(saved: Document, ground: Any, layers: Layers) -> Any:
    """They are found and joined again, which takes no longer than checking them would."""
    finding = FindingSubgoals(ground)
    finding.complete()
    require(not finding.has_failed, "the subgoals")
    joining = JoiningSubgoals(ground, finding)
    joining.complete()
    require(not joining.has_failed, "the subgoals")
    count, labels = measures_of(finding.subgoals)[0], None
    if saved["labels"] is not None:
        labels = read_hubs(saved["labels"], count, layers.rows + layers.columns)
    cells = indexes(saved["landmark_cells"], 0, layers.walkable.size, "a landmark")
    require(len(cells) <= LANDMARK_COUNT and (len(cells) > 0 or count == 0), "a landmark")
    set_measures(finding.subgoals, read_landmarks(saved["landmarks"], count), cells, labels)
    return finding.subgoals
