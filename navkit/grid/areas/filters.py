"""The areas of a grid, and the query filters that follow from them.

All filters read the grid's own arrays, so making one copies nothing, and an edit is made only once.
A filter is outdated only if the kinds of area change, or the least cost of a cell.
"""

import functools
import math
from typing import TypeAlias

import numpy as np

from navkit.geometry.arguments import AreaCosts, FloatArray, IntArray
from navkit.grid.areas.painter import AreaKind, AreaPainter
from navkit.grid.arrays import GridArrays
from navkit.grid.backend import GridBackend
from navkit.grid.edit.patcher import GridPatcher
from navkit.grid.precompute.pipeline import find_subgoals, place_first_landmarks
from navkit.grid.tables import set_speedups, speedups_of
from navkit.map.areas import Area
from navkit.map.backend import Backend, QueryFilter
from navkit.map.edit.patcher import Patches
from navkit.map.terrain import Costs, Terrain, TerrainState

CELLS_ACROSS_A_PART = 64  # a large area is added in square parts of this side
MAX_VIEWS = 16  # each holds the scratch space of its searches
NO_AREA = AreaKind("", 1.0)

ViewKey: TypeAlias = frozenset[tuple[str, bool]]
"""The names that a table of costs forbids (true), and the forbidden ones that it allows."""


class GridTerrain(Terrain):
    """A grid's areas and filters."""

    def __init__(self, arrays: GridArrays, precomputes: bool = True) -> None:
        self.arrays = arrays
        self._views: dict[ViewKey, GridBackend] = {}
        is_open = arrays.is_open()
        self.open_count = int(np.count_nonzero(is_open))
        self.whole = arrays.new_backend(is_open)
        if arrays.is_uniform and precomputes:
            find_subgoals(self.whole)
        super().__init__(self.whole, arrays.bounds)
        self.plain = QueryFilter(self.whole)
        if precomputes and not arrays.is_uniform:
            place_first_landmarks(self.query_filter(None), arrays.rows * arrays.columns)

    @functools.cached_property
    def _painter(self) -> AreaPainter:
        return AreaPainter(self.whole, self.bounds)

    def new_patcher(self) -> GridPatcher:
        return GridPatcher(self, self.shape_index)

    def part_side(self) -> float:
        return CELLS_ACROSS_A_PART * self.arrays.size

    def expect_edits(self) -> None:
        self.whole.expect_edits()
        self.arrays.expect_edits()

    def set_areas(self, areas: list[Area]) -> None:
        super().set_areas(areas)
        self._follow_areas()

    def toggle(self, area: Area, patches: Patches) -> None:
        query_filters = self._query_filters
        self.journal.note_tidying(self._follow_areas)
        super().toggle(area, patches)
        if not self._painter.toggle(area):
            self._query_filters = query_filters

    def _follow_areas(self) -> None:
        self._painter.follow(self.areas)

    def numbered_kinds(self) -> list[AreaKind]:
        """The kinds of area that the cells' numbers stand for, from 1 on."""
        kinds = self._painter.present_kinds()
        return [kinds.get(number + 1, NO_AREA) for number in range(max(kinds, default=0))]

    def state(self) -> TerrainState:
        query_filters = self.plain, self.query_filter(None), *self._query_filters.values()
        speedups = {query_filter: speedups_of(query_filter) for query_filter in query_filters}
        costs = self.arrays.cost, self.arrays.min_cost, self._query_filters.copy()
        return super().state()._replace(own=(costs, self._views, speedups))

    def return_to(self, state: TerrainState) -> None:
        """The cells have been put back already."""
        if self.frozen_areas != state.areas:
            self.journal.note_tidying(self._follow_areas)
            self._painter.follow(state.areas)
        super().return_to(state)
        costs, self._views, speedups = state.own
        self.arrays.cost, self.arrays.min_cost, query_filters = costs
        self._query_filters = query_filters.copy()
        for query_filter, its_own in speedups.items():
            set_speedups(query_filter, its_own)

    def own_costs(self) -> FloatArray:
        """Like `GridArrays.own_costs`, and drops the filters that a new array would outdate."""
        if self.arrays.cost is None:
            self._query_filters = {}
        return self.arrays.own_costs()

    def refresh(self, cells: IntArray) -> None:
        """Pass on to the backend what the arrays now say of these cells."""
        states = self.arrays.is_open(cells)
        if self.arrays.lower_min_cost(cells[states]):
            self._query_filters = {}
        self.open_count += self.whole.edit(cells, states.view(np.uint8), self.is_trial)

    def recover(self, cells: IntArray) -> None:
        """Like `refresh`, when the last one may have failed half way."""
        self.whole.rebuild_indexes()
        self.open_count = int(np.count_nonzero(self.whole.open_cells()))
        self.refresh(cells)

    def backend_for(self, costs: AreaCosts | None) -> Backend:
        return self.query_filter(costs).backend

    def _new_query_filter(self, overrides: Costs) -> QueryFilter:
        arrays, kinds = self.arrays, self._painter.present_kinds() if self.areas else {}
        rates = np.ones(max(kinds, default=0) + 2)
        rates[list(kinds)] = [overrides.get(name, cost) for name, cost in kinds.values()]
        is_forbidden, backend = rates == math.inf, self.whole
        if is_forbidden.any():
            backend = self._view(
                overrides, {name for name, cost in kinds.values() if cost == math.inf}
            )
            backend.forbid(np.flatnonzero(is_forbidden))
            rates[is_forbidden] = 1
        least = arrays.min_cost * rates.min()
        if not (rates == 1).all():
            factor = arrays.min_cost if arrays.is_uniform else 1
            costs = backend.new_costs(least, arrays.cost, rates * factor)
        elif arrays.is_uniform and least == 1:
            costs = None
        else:
            costs = backend.new_costs(least, arrays.cost, None)
        return QueryFilter(backend, costs, [least])

    def _view(self, overrides: Costs, forbidden_names: set[str]) -> GridBackend:
        """Return the view that serves all tables of costs which forbid the same as this one."""
        key = frozenset(
            (name, cost == math.inf)
            for name, cost in overrides.items()
            if cost == math.inf or name in forbidden_names
        )
        if key not in self._views:
            views = self._views
            if len(views) >= MAX_VIEWS:
                views = {key: view for key, view in views.items() if view.has_fresh_subgoals()}
            self._views = views | {key: self.whole.view()}  # a mark shares the old dictionary
        return self._views[key]
