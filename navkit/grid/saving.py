"""A grid as plain arrays."""

import zlib
from typing import Any

import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.geometry.places import as_point
from navkit.geometry.scalars import as_flag, as_number
from navkit.grid.ground import GridGround
from navkit.grid.layers import Layers, inner
from navkit.grid.precomputing import FindingSubgoals
from navkit.grid.reading import as_costs, read_walkable
from navkit.grid.tables import fill_subgoals, set_speedups, speedups_of, tables_of_subgoals
from navkit.navmesh.saving import describe_hubs, read_hubs, read_landmarks
from navkit.navmesh.tables import steps_of
from navkit.search.records import LANDMARK_COUNT
from navkit.space.archive import Document, columns_of, fill_columns, indexes, require, whole
from navkit.space.ground import Tariff

NOTHING_OPENED = (np.inf, np.inf, -np.inf, -np.inf)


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
    (subgoals, _, opened), landmark_count, landmarks = speedups_of(tariff)
    ground = GridGround.parts_of(tariff)[0]
    return {
        "subgoals": None if subgoals is None else _describe_subgoals(subgoals, ground),
        "opened": opened if subgoals is not None else NOTHING_OPENED,
        "landmark_count": landmark_count,
        "landmarks": steps_of(landmarks) if landmark_count else None,
    }


def read_speedups(saved: Document, tariff: Tariff, layers: Layers) -> None:
    subgoals = landmarks = None
    ground, opened = GridGround.parts_of(tariff)[0], tuple(saved["opened"])
    found_on = ground
    if saved["subgoals"] is not None:
        if (cells := saved["subgoals"]["cells"]) is not None:
            is_open = np.pad(cells.reshape(layers.rows, layers.columns) != 0, 1)
            found_on = layers.new_ground(is_open)
        subgoals = _read_subgoals(saved["subgoals"], found_on, layers)
    if count := whole(saved["landmark_count"], 0, LANDMARK_COUNT, "a landmark"):
        landmarks = read_landmarks(saved["landmarks"], layers.walkable.size)
    is_within = all(0 <= edge <= max(layers.walkable.shape) for edge in opened)
    require(len(opened) == 4 and (is_within or opened == NOTHING_OPENED), "the subgoals")
    drift = int(np.count_nonzero(found_on.open_cells() != ground.open_cells()))
    set_speedups(tariff, ((subgoals, drift, opened), count, landmarks))


def _describe_subgoals(subgoals: Any, ground: GridGround) -> Document:
    tables = tables_of_subgoals(subgoals)
    cells = inner(tables["cells"].reshape(ground.open_cells().shape))
    hierarchy = tables["hierarchy"]
    return tables | {
        "hierarchy": hierarchy and hierarchy | {"arcs": columns_of(hierarchy["arcs"])},
        "cells": None if ground.has_fresh_subgoals() else cells,
        "landmarks": steps_of(tables["landmarks"]),
        "labels": tables["labels"] and describe_hubs(tables["labels"]),
    }


def _read_subgoals(saved: Document, ground: GridGround, layers: Layers) -> Any:
    finding = FindingSubgoals(ground)
    finding.complete()
    count, leaps = whole(saved["count"], 0, layers.walkable.size, "a count"), saved["leaps"]
    require(not finding.has_failed and count == finding.count, "the subgoals")
    firsts = indexes(saved["first_leaps"], 0, len(leaps) + 1, "the subgoals", 4 * count + 1)
    cells = indexes(saved["landmark_cells"], 0, layers.walkable.size, "a landmark")
    require(len(cells) <= LANDMARK_COUNT and (len(cells) > 0 or count == 0), "a landmark")
    extent, prospects = layers.rows + layers.columns, saved["prospects"]
    is_for_cells = prospects.shape in ((0,), (layers.walkable.size,))
    require(prospects.dtype == np.uint8 and is_for_cells, "the subgoals")
    hierarchy = (
        None if saved["hierarchy"] is None else _read_hierarchy(saved["hierarchy"], count, extent)
    )
    labelled = count if hierarchy is None else len(hierarchy["members"])
    tables = {
        "leaps": indexes(leaps, 0, 4 * count, "the subgoals"),
        "first_leaps": firsts,
        "landmarks": read_landmarks(saved["landmarks"], count),
        "landmark_cells": cells,
        "labels": saved["labels"] and read_hubs(saved["labels"], labelled, extent),
        "hierarchy": hierarchy,
        "prospects": prospects,
    }
    fill_subgoals(finding.subgoals, tables)
    return finding.subgoals


def _read_hierarchy(saved: Document, count: int, extent: int) -> Document:
    """Its arcs have one to spare at their end."""
    arcs = fill_columns(zeroed("Arc", len(saved["arcs"]["target"])), saved["arcs"])
    inners = indexes(saved["inners"], 0, count, "a shortcut")
    first_inners = indexes(saved["first_inners"], 0, len(inners) + 1, "a shortcut")
    indexes(arcs["target"], 0, count, "an arc")
    indexes(arcs["shortcut"], 0, len(first_inners) - 1, "an arc")
    lengths = arcs["length"][:-1]
    require(len(arcs) > 0 and ((lengths >= 1) & (lengths <= extent**2)).all(), "an arc")
    return {
        "firsts": indexes(saved["firsts"], 0, len(arcs), "an arc", count + 1),
        "arcs": arcs,
        "members": indexes(saved["members"], 0, count, "the core"),
        "first_inners": first_inners,
        "inners": inners,
    }
