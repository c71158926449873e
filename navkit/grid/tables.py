"""What a grid has precomputed, for a rollback or a file to bring back."""

from typing import Any

import numpy as np

from navkit.geometry.extents import as_extent
from navkit.grid.backend import GridBackend
from navkit.grid.costs import CellCosts
from navkit.grid.search.subgoals import Subgoals
from navkit.map.backend import QueryFilter
from navkit.native import Bool, kernel
from navkit.search.hub_labels.contraction import ContractionHierarchy


def speedups_of(query_filter: QueryFilter) -> tuple[Any, ...]:
    """What edits take from a tariff's ground and costs, and `prepare` gives."""
    backend: GridBackend
    costs: CellCosts
    backend, costs = GridBackend.backend_and_costs(query_filter)
    is_measured: Bool = costs.prefers_landmarks(backend.cell_table)
    low, high = backend.opened_extent.low, backend.opened_extent.high
    subgoals = backend.subgoals, backend.changed_cell_count, (low.x, low.y, high.x, high.y)
    return subgoals, costs.default_landmark_count if is_measured else 0, costs.landmarks


def set_speedups(query_filter: QueryFilter, speedups: tuple[Any, ...]) -> None:
    """The cells must be as they were when those were taken."""
    backend: GridBackend
    costs: CellCosts
    backend, costs = GridBackend.backend_and_costs(query_filter)
    (
        (backend.subgoals, backend.changed_cell_count, opened_extent),
        costs.default_landmark_count,
        landmarks,
    ) = speedups
    backend.opened_extent = as_extent(opened_extent)
    if costs.default_landmark_count > 0:
        costs.landmarks, costs.landmarks_edit_count = landmarks, backend.cell_table.edit_count


def tables_of_subgoals(subgoals: Subgoals) -> dict[str, Any]:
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
def _tables_of_hierarchy(hierarchy: ContractionHierarchy) -> dict[str, Any]:
    return {
        "firsts": hierarchy.firsts.base,
        "arcs": hierarchy.arcs.base,
        "members": hierarchy.members.array(),
        "first_inners": hierarchy.first_inners.array(),
        "inners": hierarchy.inners.array(),
    }


@kernel(gil=True)
def _hierarchy_from(tables: dict[str, Any]) -> ContractionHierarchy:
    hierarchy = ContractionHierarchy(len(tables["firsts"]) - 1, 0)
    hierarchy.firsts, hierarchy.arcs = tables["firsts"], tables["arcs"]
    hierarchy.members.take(tables["members"])
    hierarchy.first_inners.take(tables["first_inners"])
    hierarchy.inners.take(tables["inners"])
    hierarchy.core_indices.base.fill(-1)
    hierarchy.core_indices.base[tables["members"]] = np.arange(hierarchy.members.count)
    return hierarchy


def fill_subgoals(subgoals: Subgoals, tables: dict[str, Any]) -> None:
    """Those that have only been found."""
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
