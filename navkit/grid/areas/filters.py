"""The query filters of a grid, and passing each edit on to all of them.

A table of costs that forbids nothing shares the grid's own backend. One that forbids areas gets a
copy in which their cells are walls. A body wider than a cell gets a filter on the `wide_mesh`.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from navkit.geometry.arguments import AreaCosts, BoolArray, FloatArray, IntArray
from navkit.grid.areas.raster import AreaRaster
from navkit.grid.arrays import GridArrays, without_border
from navkit.grid.backend import GridBackend
from navkit.grid.costs import CellCosts
from navkit.grid.edit.patcher import GridPatcher
from navkit.grid.precompute.pipeline import find_subgoals, place_first_landmarks
from navkit.grid.tables import set_speedups, speedups_of
from navkit.grid.wide_mesh import build_wide_mesh, cost_areas
from navkit.map.areas import Area, area_bounds
from navkit.map.backend import Backend, QueryFilter
from navkit.map.derived_meshes import MAX_DERIVED_MESHES, Costs, DerivedMesh, ExcludedAreas
from navkit.map.edit.patcher import Patches
from navkit.map.saving.archive import Document
from navkit.map.terrain import AreaCache, Terrain, TerrainState
from navkit.navmesh.areas.area_cache import MeshAreaCache
from navkit.navmesh.areas.cutter import FlatCutter
from navkit.navmesh.backend import MeshBackend

CELLS_ACROSS_A_PART = 64  # a large area is added in square parts of this side


CostAreas: TypeAlias = tuple[AreaCache | None, tuple[Area, ...]]
"""The areas that stand for the cells' costs on a wide mesh, and where they lie on it."""


class FilteredGrid(NamedTuple):
    """A copy of the grid in which forbidden areas are walls. The order of edits never shows."""

    backend: GridBackend
    is_allowed: BoolArray  # by area, counted from 1
    costs: Costs  # the table that it was made for, to consult when areas come and go


class GridTerrain(Terrain):
    """A grid's areas, with the backends and query filters that follow from them."""

    def __init__(self, arrays: GridArrays, precomputes: bool = True) -> None:
        self.arrays, self._area_raster = arrays, AreaRaster(arrays)
        self._filtered: dict[bytes, FilteredGrid] = {}
        is_open = arrays.is_open()
        self.open_count = int(np.count_nonzero(is_open))
        self.whole = arrays.new_backend(is_open)
        if arrays.is_uniform and precomputes:
            find_subgoals(self.whole)
        super().__init__(self.whole, arrays.bounds)
        self.plain = QueryFilter(self.whole)
        if precomputes and not arrays.is_uniform:
            place_first_landmarks(self.query_filter(None), arrays.rows * arrays.columns)

    def _forget_areas(self) -> None:
        super()._forget_areas()
        self._widened: dict[QueryFilter, QueryFilter] = {}
        self.forget_costs()

    def forget_costs(self) -> None:
        """Drop the areas that stand for the cells' costs on the wide meshes."""
        self._cost_area_caches: dict[tuple[QueryFilter, Backend], CostAreas] = {}

    def new_patcher(self) -> GridPatcher:
        return GridPatcher(self, self.shape_index)

    def part_side(self) -> float:
        return CELLS_ACROSS_A_PART * self.arrays.size

    def toggle(self, area: Area, patches: Patches) -> None:
        super().toggle(area, patches)
        self.guiding_count = 0
        self.journal.note_attributes(self, "_filtered")
        filtered, self._filtered = self._filtered, {}
        for backend, _, costs in filtered.values():
            is_allowed = np.isfinite(self._rates(costs))
            one = FilteredGrid(backend, is_allowed, costs)
            if self._filtered.setdefault(is_allowed.tobytes(), one) is one:
                self._refilter(one, self._cells_around(area))

    def _cells_around(self, area: Area) -> IntArray:
        bounds = area_bounds(area)
        window = self.arrays.window_around(bounds) if bounds else np.s_[:0, :0]
        return np.ravel(self.arrays.row_numbers[window] + self.arrays.column_numbers[window])

    def _refilter(self, filtered: FilteredGrid, cells: IntArray) -> None:
        """Bring some cells of a filtered copy up to date."""
        states = self.arrays.is_open(cells) & filtered.is_allowed[self.cell_areas()[cells]]
        differs = states != filtered.backend.open_cells().reshape(-1)[cells]
        self._flip(filtered.backend, cells[differs], states[differs])

    def _flip(self, backend: GridBackend, cells: IntArray, states: BoolArray) -> None:
        """Give cells the opposite of their present states, and note how to undo that."""
        self.journal.note(self._flip, backend, cells, ~states)
        self.journal.note(backend.rebuild_indexes)
        backend.edit(cells, states.view(np.uint8))

    def _forget_guidance(self) -> None:
        self._filtered = {}
        self._forget_areas()

    def follow_backend(self) -> None:
        """Drop the wide filters. `refresh` has already updated the backends of cells."""
        self._widened = {}

    def renewed(self, query_filter: QueryFilter) -> QueryFilter:
        narrow = self.query_filter(query_filter.costs)
        return self.widened(narrow) if query_filter.is_wide else narrow

    def state(self) -> TerrainState:
        speedups = {
            query_filter: speedups_of(query_filter)
            for query_filter in (self.plain, *self._query_filters.values())
        }
        costs = self.arrays.cost, self.arrays.min_cost, self._query_filters.copy()
        wide = self._widened, self._cost_area_caches
        own = costs, self._filtered.copy(), wide, speedups
        return super().state()._replace(own=own)

    def return_to(self, state: TerrainState) -> None:
        """The cells have been put back already, in all the backends that are now in use."""
        in_step = self._filtered if self.frozen_areas == state.areas else {}
        self._filtered = {}  # if this fails, none is known to be in step
        super().return_to(state)
        costs, filtered, (self._widened, self._cost_area_caches), speedups = state.own
        self.arrays.cost, self.arrays.min_cost, query_filters = costs
        self._query_filters = query_filters.copy()
        for key, one in filtered.items():
            if key not in in_step or in_step[key].backend is not one.backend:
                self._refilter(one, np.arange(self.arrays.walkable.size, dtype=np.int32))
        self._filtered = filtered.copy()
        for (narrow, _), (area_cache, areas) in self._cost_area_caches.items():
            if area_cache is not None and narrow in self._widened:
                area_cache.follow(areas)
        for query_filter, its_own in speedups.items():
            set_speedups(query_filter, its_own)

    def own_costs(self) -> FloatArray:
        """Like `GridArrays.own_costs`, and drops the filters that a new array would outdate."""
        if self.arrays.cost is None:
            self._query_filters = {}
        return self.arrays.own_costs()

    def refresh(self, cells: IntArray) -> None:
        """Pass on to every backend what the arrays now say of these cells."""
        states = self.arrays.is_open(cells)
        if self.arrays.lower_min_cost(cells[states]):
            self._query_filters = {}
        self.open_count += self.whole.edit(cells, states.view(np.uint8), self.is_trial)
        for backend, is_allowed, _ in self._filtered.values():
            allowed = states & is_allowed[self.cell_areas()[cells]]
            backend.edit(cells, allowed.view(np.uint8), self.is_trial)

    def recover(self, cells: IntArray) -> None:
        """Like `refresh`, when the last one may have failed half way."""
        for backend in (self.whole, *(one.backend for one in self._filtered.values())):
            backend.rebuild_indexes()
        self.open_count = int(np.count_nonzero(self.whole.open_cells()))
        self.refresh(cells)

    def backend_for(self, costs: AreaCosts | None, is_wide: bool) -> Backend:
        if is_wide:
            return self._derived_mesh(self.excluded_by(self.checked(costs))).backend
        return self.query_filter(costs).backend

    def wide_backend(self) -> Backend:
        """Return the mesh of the whole grid, for bodies that are wider than a cell."""
        return self._derived_mesh(()).backend

    def new_derived_mesh(self, excluded: ExcludedAreas, saved: Document | None) -> DerivedMesh:
        return build_wide_mesh(self.arrays, self.whole, excluded, saved)

    def widened(self, narrow: QueryFilter) -> QueryFilter:
        """Return the filter with the same costs for a body that is wider than a cell."""
        if narrow not in self._widened:
            if len(self._widened) >= MAX_DERIVED_MESHES:
                self._widened = {}
            mesh = self.backend_for(narrow.costs, True)
            area_cache, areas = self._cache_costs(narrow, mesh)
            rates = [1.0, *(area.cost for area in areas)]
            wide = self._widened[narrow] = QueryFilter(
                mesh, area_cache and area_cache.follow(areas), rates
            )
            wide.costs, wide.is_wide = narrow.costs, True
        return self._widened[narrow]

    def _cache_costs(self, narrow: QueryFilter, mesh: Backend) -> CostAreas:
        """Turn the cells' costs under a filter into areas on a wide mesh, once."""
        if narrow.is_uniform:
            return None, ()
        if (narrow, mesh) not in self._cost_area_caches:
            if len(self._cost_area_caches) >= MAX_DERIVED_MESHES:
                self.forget_costs()
            costs = without_border(self.whole.all_costs(GridBackend.backend_and_costs(narrow)[1]))
            is_open = self.arrays.open_within(np.s_[:, :], heeds_obstacles=False)
            areas = tuple(cost_areas(self.arrays, np.where(is_open, costs, np.nan)))
            area_cache = None
            if areas and isinstance(mesh, MeshBackend):  # a grid with no ground has no mesh
                area_cache = MeshAreaCache(mesh, FlatCutter(), areas)
            self._cost_area_caches[narrow, mesh] = area_cache, areas
        return self._cost_area_caches[narrow, mesh]

    def _new_query_filter(self, overrides: Costs) -> QueryFilter:
        arrays, rates = self.arrays, np.array(self._rates(overrides))
        is_allowed = rates < math.inf
        backend = self.whole if is_allowed.all() else self._without(is_allowed, overrides)
        rates[~is_allowed] = 1
        least = arrays.min_cost * rates.min()
        if not (rates == 1).all():
            factor = arrays.min_cost if arrays.is_uniform else 1
            area_cache = CellCosts(least, arrays.cost, self.cell_areas(), rates * factor)
        elif arrays.is_uniform and least == 1:
            area_cache = None
        else:
            area_cache = CellCosts(least, arrays.cost)
        return QueryFilter(backend, area_cache, [least])

    def _without(self, is_allowed: BoolArray, costs: Costs) -> GridBackend:
        """Return the backend in which the areas that are not allowed are walls."""
        key = is_allowed.tobytes()
        if key not in self._filtered:
            if len(self._filtered) >= MAX_DERIVED_MESHES:
                self._forget_guidance()
            is_open = self.arrays.is_open() & is_allowed[self.cell_areas()]
            backend = self.arrays.new_backend(is_open, self.whole)
            self._filtered[key] = FilteredGrid(backend, is_allowed, costs)
            # Results must not depend on when a query first asked for this copy. So it gets
            # subgoals only if a copy that was made with the grid would still have them.
            is_unedited = self.whole.has_fresh_subgoals() and self.guiding_count == len(self.areas)
            if self.arrays.is_uniform and is_unedited:
                find_subgoals(backend)
        return self._filtered[key].backend

    def cell_areas(self) -> IntArray:
        """By cell number: the area that the cell is in, counted from 1, or 0 for none."""
        return self._area_raster.of(self.frozen_areas).reshape(-1)
