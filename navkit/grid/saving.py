"""A grid's part of a map file: its cells, and the tables that speed up its searches.

The cells are read by every release. The tables (subgoals, their jumps, landmarks and hub labels)
could be made again, but that is slow. Everything that is read is checked here, because kernels
follow indexes without checking them.
"""

import zlib

import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.geometry.positions import as_point
from navkit.geometry.scalars import as_flag, as_number
from navkit.grid.arguments import as_costs, read_walkable
from navkit.grid.arrays import GridArrays, without_border
from navkit.grid.backend import GridBackend
from navkit.grid.precompute.subgoal_stages import FindSubgoalsStage
from navkit.grid.search.subgoals import Subgoals
from navkit.grid.tables import (
    Speedups,
    fill_subgoals,
    set_speedups,
    speedups_of,
    tables_of_subgoals,
)
from navkit.map.backend import QueryFilter
from navkit.map.saving.archive import Document, columns_of, fill_columns, indexes, require, whole
from navkit.navmesh.saving import describe_hubs, read_hubs, read_landmarks
from navkit.navmesh.tables import steps_of
from navkit.search.records import LANDMARK_COUNT

NOTHING_OPENED = (np.inf, np.inf, -np.inf, -np.inf)  # the bounds round no cells


def describe_arrays(arrays: GridArrays) -> Document:
    return {
        "walkable": without_border(arrays.walkable),
        "cost": None if arrays.cost is None else without_border(arrays.cost),
        "least_cost": arrays.min_cost,
    }


def describe_cells(arrays: GridArrays) -> Document:
    return describe_arrays(arrays) | {
        "cell_size": arrays.size,
        "origin": arrays.origin,
        "diagonal_cost": arrays.diagonal_cost,
        "cuts_corners": arrays.cuts_corners,
    }


def read_cells(saved: Document, diagonal_costs: tuple[float, ...]) -> GridArrays:
    walkable = read_walkable(saved["walkable"].view(np.uint8))
    size, slant = as_number(saved["cell_size"], "cell_size"), saved["diagonal_cost"]
    require(size > 0 and slant in diagonal_costs, "a cell's measure")
    cuts = as_flag(saved["cuts_corners"], "cut_corners")
    arrays = GridArrays(walkable, None, size, as_point(saved["origin"], "origin"), slant, cuts)
    read_costs(saved, arrays)
    return arrays


def read_costs(saved: Document, arrays: GridArrays) -> None:
    arrays.min_cost = as_number(saved["least_cost"], "the least cost")
    if saved["cost"] is not None:
        require(saved["cost"].shape == (arrays.rows, arrays.columns), "the costs")
        arrays.cost = np.pad(as_costs(saved["cost"]), 1, constant_values=1)


def digest_cells(arrays: GridArrays) -> bytes:
    costs = (
        arrays.min_cost
        if arrays.cost is None
        else zlib.crc32(without_border(arrays.cost).tobytes())
    )
    measures = arrays.bounds, arrays.size, float(arrays.diagonal_cost), arrays.cuts_corners
    return ascii((zlib.crc32(arrays.walkable.data), costs, measures)).encode()


def describe_speedups(query_filter: QueryFilter) -> Document:
    """Subgoals that are older than the last edit are saved with the cells they were found on."""
    subgoals, _, opened_extent, landmark_count, landmarks = speedups_of(query_filter)
    backend = GridBackend.backend_and_costs(query_filter)[0]
    return {
        "subgoals": None if subgoals is None else _describe_subgoals(subgoals, backend),
        "opened": opened_extent if subgoals is not None else NOTHING_OPENED,
        "landmark_count": landmark_count,
        "landmarks": steps_of(landmarks) if landmarks and landmark_count else None,
    }


def read_speedups(saved: Document, query_filter: QueryFilter, arrays: GridArrays) -> None:
    subgoals = landmarks = None
    backend, opened_extent = GridBackend.backend_and_costs(query_filter)[0], tuple(saved["opened"])
    changed_cell_count = 0
    if saved["subgoals"] is not None:
        found_on = backend.surveyed()
        if (cells := saved["subgoals"]["cells"]) is not None:
            is_open = np.pad(cells.reshape(arrays.rows, arrays.columns) != 0, 1)
            found_on = arrays.new_backend(is_open)
            changed_cell_count = int(np.count_nonzero(is_open != backend.open_cells()))
        subgoals = _read_subgoals(saved["subgoals"], found_on, arrays)
    if count := whole(saved["landmark_count"], 0, LANDMARK_COUNT, "a landmark"):
        landmarks = read_landmarks(saved["landmarks"], arrays.walkable.size)
    is_within = all(0 <= edge <= max(arrays.walkable.shape) for edge in opened_extent)
    require(
        len(opened_extent) == 4 and (is_within or opened_extent == NOTHING_OPENED), "the subgoals"
    )
    set_speedups(
        query_filter, Speedups(subgoals, changed_cell_count, opened_extent, count, landmarks)
    )


def _describe_subgoals(subgoals: Subgoals, backend: GridBackend) -> Document:
    tables = tables_of_subgoals(subgoals)
    cells = without_border(tables["cells"].reshape(backend.open_cells().shape))
    hierarchy = tables["hierarchy"]
    return tables | {
        "hierarchy": hierarchy and hierarchy | {"arcs": columns_of(hierarchy["arcs"])},
        "cells": None if backend.has_fresh_subgoals() else cells,
        "landmarks": steps_of(tables["landmarks"]),
        "labels": tables["labels"] and describe_hubs(tables["labels"]),
    }


def _read_subgoals(saved: Document, backend: GridBackend, arrays: GridArrays) -> Subgoals:
    """Finding the subgoals is quick, so only what was worked out on them is in the file."""
    finding = FindSubgoalsStage(backend)
    finding.complete()
    count, jump_targets = (
        whole(saved["count"], 0, arrays.walkable.size, "a count"),
        saved["jump_targets"],
    )
    require(not finding.has_failed and count == finding.count, "the subgoals")
    firsts = indexes(saved["jump_offsets"], 0, len(jump_targets) + 1, "the subgoals", 4 * count + 1)
    cells = indexes(saved["landmark_cells"], 0, arrays.walkable.size, "a landmark")
    require(len(cells) <= LANDMARK_COUNT and (len(cells) > 0 or count == 0), "a landmark")
    extent, useful_moves = arrays.rows + arrays.columns, saved["useful_moves"]
    is_for_cells = useful_moves.shape in ((0,), (arrays.walkable.size,))
    require(useful_moves.dtype == np.uint8 and is_for_cells, "the subgoals")
    hierarchy = (
        None if saved["hierarchy"] is None else _read_hierarchy(saved["hierarchy"], count, extent)
    )
    labelled = count if hierarchy is None else len(hierarchy["members"])
    tables = {
        "jump_targets": indexes(jump_targets, 0, 4 * count, "the subgoals"),
        "jump_offsets": firsts,
        "landmarks": read_landmarks(saved["landmarks"], count),
        "landmark_cells": cells,
        "labels": saved["labels"] and read_hubs(saved["labels"], labelled, extent),
        "hierarchy": hierarchy,
        "useful_moves": useful_moves,
    }
    fill_subgoals(finding.subgoals, tables)
    return finding.subgoals


def _read_hierarchy(saved: Document, count: int, extent: int) -> Document:
    """The contraction hierarchy of `count` subgoals. Its arcs have a spare one at their end."""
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
