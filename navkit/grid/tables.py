"""What a grid has precomputed, for a rollback or a file to bring back."""

from typing import Any

import numpy as np

from navkit.geometry.extents import as_extent
from navkit.grid.cells import CellCosts
from navkit.grid.ground import GridGround
from navkit.grid.subgoals import Subgoals
from navkit.native import Bool, kernel
from navkit.search.contraction import Hierarchy
from navkit.space.ground import Tariff


def speedups_of(tariff: Tariff) -> tuple[Any, ...]:
    """What edits take from a tariff's ground and costs, and `prepare` gives."""
    ground: GridGround
    costs: CellCosts
    ground, costs = GridGround.parts_of(tariff)
    is_measured: Bool = costs.prefers_landmarks(ground.cells_table)
    low, high = ground.opened.low, ground.opened.high
    subgoals = ground.subgoals, ground.drift, (low.x, low.y, high.x, high.y)
    return subgoals, costs.usual_landmarks if is_measured else 0, costs.landmarks


def set_speedups(tariff: Tariff, speedups: tuple[Any, ...]) -> None:
    """The cells must be as they were when those were taken."""
    ground: GridGround
    costs: CellCosts
    ground, costs = GridGround.parts_of(tariff)
    (ground.subgoals, ground.drift, opened), costs.usual_landmarks, landmarks = speedups
    ground.opened = as_extent(opened)
    if costs.usual_landmarks > 0:
        costs.landmarks, costs.landmarks_edit = landmarks, ground.cells_table.edit_count


def tables_of_subgoals(subgoals: Subgoals) -> dict[str, Any]:
    return {
        "count": subgoals.cells.count,
        "cells": subgoals.table.is_open.base,
        "leaps": subgoals.leaps.array(),
        "first_leaps": subgoals.first_leaps.array(),
        "landmarks": subgoals.landmarks,
        "landmark_cells": subgoals.landmark_cells.array(),
        "labels": subgoals.labels,
        "hierarchy": None
        if subgoals.hierarchy is None
        else _tables_of_hierarchy(subgoals.hierarchy),
        "prospects": subgoals.prospects.base,
    }


@kernel(gil=True)
def _tables_of_hierarchy(hierarchy: Hierarchy) -> dict[str, Any]:
    return {
        "firsts": hierarchy.firsts.base,
        "arcs": hierarchy.arcs.base,
        "members": hierarchy.members.array(),
        "first_inners": hierarchy.first_inners.array(),
        "inners": hierarchy.inners.array(),
    }


@kernel(gil=True)
def _hierarchy_from(tables: dict[str, Any]) -> Hierarchy:
    hierarchy = Hierarchy(len(tables["firsts"]) - 1, 0)
    hierarchy.firsts, hierarchy.arcs = tables["firsts"], tables["arcs"]
    hierarchy.members.take(tables["members"])
    hierarchy.first_inners.take(tables["first_inners"])
    hierarchy.inners.take(tables["inners"])
    hierarchy.seats.base.fill(-1)
    hierarchy.seats.base[tables["members"]] = np.arange(hierarchy.members.count)
    return hierarchy


def fill_subgoals(subgoals: Subgoals, tables: dict[str, Any]) -> None:
    """Those that have only been found."""
    subgoals.list_tiles()
    subgoals.leaps.take(tables["leaps"])
    subgoals.first_leaps.take(tables["first_leaps"])
    subgoals.landmark_cells.take(tables["landmark_cells"])
    subgoals.landmarks, subgoals.labels = tables["landmarks"], tables["labels"]
    subgoals.prospects = tables["prospects"]
    for cell in range(subgoals.prospects.shape[0]):  # a forged file must not lead off the grid
        subgoals.prospects[cell] &= subgoals.table.moves(cell)
    if tables["hierarchy"] is not None:
        subgoals.hierarchy = _hierarchy_from(tables["hierarchy"])
