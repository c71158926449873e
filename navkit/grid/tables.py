"""Moves what a grid has precomputed out of its compiled objects and back in.

A checkpoint keeps it as `Speedups`, and `saving.py` turns those into arrays. Plain Python cannot
see the objects' attributes. Nothing here checks what it is given.
"""

from typing import NamedTuple

import cython
import numpy as np

from navkit.geometry.extents import as_extent
from navkit.grid.backend import GridBackend
from navkit.grid.costs import CellCosts
from navkit.grid.search.subgoals import Subgoals
from navkit.map.backend import QueryFilter
from navkit.map.saving.archive import Document
from navkit.native import Bool, kernel
from navkit.search.hub_labels.contraction import ContractionHierarchy
from navkit.search.landmarks import Landmarks


class Speedups(NamedTuple):
    """What `prepare` gives the searches of one query filter, and what edits have done to that."""

    subgoals: "Subgoals | None"
    changed_cell_count: int  # how many cells differ from those that the subgoals were found on
    opened_bounds: tuple[float, ...]  # round the cells that have been opened since, in cells
    landmark_count: int  # how many of the cells' own landmarks are in use
    landmarks: "Landmarks | None"


def speedups_of(query_filter: QueryFilter) -> Speedups:
    backend: GridBackend
    costs: CellCosts
    backend, costs = GridBackend.backend_and_costs(query_filter)
    is_measured: Bool = costs.prefers_landmarks(backend.cell_table)
    low, high = backend.opened_extent.low, backend.opened_extent.high
    return Speedups(
        backend.usable_subgoals(),
        backend.changed_cell_count,
        (low.x, low.y, high.x, high.y),
        costs.default_landmark_count if is_measured else 0,
        costs.landmarks,
    )


def set_speedups(query_filter: QueryFilter, speedups: Speedups) -> None:
    """The cells must be as they were when the speedups were taken."""
    backend: GridBackend
    costs: CellCosts
    backend, costs = GridBackend.backend_and_costs(query_filter)
    backend.subgoals = cython.cast(Subgoals, speedups.subgoals)
    backend.subgoals_edit_count = backend.cell_table.log.count
    backend.changed_cell_count = speedups.changed_cell_count
    backend.opened_extent = as_extent(speedups.opened_bounds)
    costs.default_landmark_count = speedups.landmark_count
    if speedups.landmark_count > 0:
        costs.landmarks = cython.cast(Landmarks, speedups.landmarks)
        costs.landmarks_edit_count = backend.cell_table.log.count


def tables_of_subgoals(subgoals: Subgoals) -> Document:
    return {
        "count": subgoals.cells.count,
        "cells": subgoals.table.is_open.base,
        "jump_targets": subgoals.jump_targets.array(),
        "jump_offsets": subgoals.jump_offsets.array(),
        "landmarks": subgoals.landmarks,
        "landmark_cells": subgoals.landmark_cells.array(),
        "labels": subgoals.labels,
        "hierarchy": None
        if subgoals.hierarchy is None
        else _tables_of_hierarchy(subgoals.hierarchy),
        "useful_moves": subgoals.useful_moves.base,
    }


@kernel(gil=True)
def _tables_of_hierarchy(hierarchy: ContractionHierarchy) -> Document:
    return {
        "firsts": hierarchy.firsts.base,
        "arcs": hierarchy.arcs.base,
        "members": hierarchy.members.array(),
        "first_inners": hierarchy.first_inners.array(),
        "inners": hierarchy.inners.array(),
    }


@kernel(gil=True)
def _hierarchy_from(tables: Document) -> ContractionHierarchy:
    hierarchy = ContractionHierarchy(len(tables["firsts"]) - 1, 0)
    hierarchy.firsts, hierarchy.arcs = tables["firsts"], tables["arcs"]
    hierarchy.members.take(tables["members"])
    hierarchy.first_inners.take(tables["first_inners"])
    hierarchy.inners.take(tables["inners"])
    hierarchy.core_indices.base.fill(-1)
    hierarchy.core_indices.base[tables["members"]] = np.arange(hierarchy.members.count)
    return hierarchy


def fill_subgoals(subgoals: Subgoals, tables: Document) -> None:
    """Give the saved tables to subgoals that have only been found."""
    subgoals.list_coords()
    subgoals.jump_targets.take(tables["jump_targets"])
    subgoals.jump_offsets.take(tables["jump_offsets"])
    subgoals.landmark_cells.take(tables["landmark_cells"])
    subgoals.landmarks, subgoals.labels = tables["landmarks"], tables["labels"]
    subgoals.useful_moves = tables["useful_moves"]
    for cell in range(subgoals.useful_moves.shape[0]):  # a forged file must not lead off the grid
        subgoals.useful_moves[cell] &= subgoals.table.moves(cell)
    if tables["hierarchy"] is not None:
        subgoals.hierarchy = _hierarchy_from(tables["hierarchy"])
