"""A grid's tariffs, and the edits that have to reach every one of them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.grid.cells import CellCosts
from navkit.grid.ground import GridGround
from navkit.grid.layers import Layers, inner
from navkit.grid.preparing import find_subgoals, place_first_landmarks
from navkit.grid.tables import set_speedups, speedups_of
from navkit.grid.wide import cost_areas, wide_annex
from navkit.grid.zoning import Zones
from navkit.space.annexes import MOST_ANNEXES, Annex, Costs, Fence
from navkit.space.areas import Area, area_bounds
from navkit.space.footprints import Bounds
from navkit.space.ground import Ground, Tariff
from navkit.space.terrain import Terrain, TerrainState

CELLS_ACROSS_A_PART = 64


class Fenced(NamedTuple):
    """The cells that some forbidden areas leave. They do not depend on the edits' order."""

    ground: GridGround
    is_allowed: BoolArray  # by area, counted from 1
    costs: Costs  # when areas come and go, it takes the cells that these leave


class GridTerrain(Terrain):
    def __init__(self, layers: Layers, precomputes: bool = True) -> None:
        self.layers, self._zones = layers, Zones(layers)
        self._fenced: dict[bytes, Fenced] = {}
        self.is_trying = False  # an edit that will be undone before anything else sees it
        is_open = layers.is_open()
        self.open_count = int(np.count_nonzero(is_open))
        self.whole = layers.new_ground(is_open)
        if layers.is_uniform and precomputes:
            find_subgoals(self.whole)
        super().__init__(self.whole)
        self.plain = Tariff(self.whole)
        if precomputes and not layers.is_uniform:
            place_first_landmarks(self.tariff(None), layers.rows * layers.columns)

    def _forget_areas(self) -> None:
        super()._forget_areas()
        self._widened: dict[Tariff, Tariff] = {}
        self.forget_costs()

    def forget_costs(self) -> None:
        """Of the cells, as areas on their mesh."""
        self._cost_charts: dict[tuple[Tariff, Ground], tuple[Any, tuple[Area, ...]]] = {}

    def part_side(self, frame: Bounds) -> float:
        return CELLS_ACROSS_A_PART * self.layers.size

    def toggle(self, area: Area, patches: list[Any]) -> None:
        super().toggle(area, patches)
        self.surveyed = 0
        fenced, self._fenced = self._fenced, {}
        for ground, _, costs in fenced.values():
            is_allowed = np.isfinite(self._rates(costs))
            one = Fenced(ground, is_allowed, costs)
            if self._fenced.setdefault(is_allowed.tobytes(), one) is one:
                self._refence(one, self._cells_round(area))

    def _cells_round(self, area: Area) -> IntArray:
        bounds = area_bounds(area)
        window = self.layers.window_round(bounds) if bounds else np.s_[:0, :0]
        return np.ravel(self.layers.row_numbers[window] + self.layers.column_numbers[window])

    def _refence(self, fenced: Fenced, cells: IntArray) -> None:
        states = self.layers.is_open(cells) & fenced.is_allowed[self._zoned()[cells]]
        differs = states != fenced.ground.open_cells().reshape(-1)[cells]
        fenced.ground.edit(cells[differs], states[differs].view(np.uint8))

    def _forget_guidance(self) -> None:
        self._fenced = {}
        self._forget_areas()

    def follow_ground(self) -> None:
        """`refresh` has done that for the cells' own grounds."""
        self._widened = {}

    def renewed(self, tariff: Tariff) -> Tariff:
        narrow = self.tariff(tariff.costs)
        return self.widened(narrow) if tariff.is_wide else narrow

    def state(self) -> TerrainState:
        speedups = {tariff: speedups_of(tariff) for tariff in (self.plain, *self._tariffs.values())}
        costs = self.layers.cost, self.layers.least_cost, self._tariffs.copy()
        wide = self._widened, self._cost_charts
        own = costs, self._fenced.copy(), wide, speedups
        return super().state()._replace(own=own)

    def return_to(self, state: TerrainState) -> None:
        """The cells have been put back already, in all the grounds that are now in use."""
        in_step = self._fenced if self.frozen_areas == state.areas else {}
        super().return_to(state)
        costs, fenced, (self._widened, self._cost_charts), speedups = state.own
        self.layers.cost, self.layers.least_cost, tariffs = costs
        self._tariffs = tariffs.copy()
        for key, one in fenced.items():
            if key not in in_step or in_step[key].ground is not one.ground:
                self._refence(one, np.arange(self.layers.walkable.size, dtype=np.int32))
        self._fenced = fenced.copy()
        for (narrow, _), (chart, areas) in self._cost_charts.items():
            if chart is not None and narrow in self._widened:
                chart.follow(areas)
        for tariff, its_own in speedups.items():
            set_speedups(tariff, its_own)

    def own_costs(self) -> FloatArray:
        """A cost for each cell, even if they have all been alike so far."""
        if self.layers.cost is None:
            self.layers.cost, self._tariffs = np.array(self.layers.costs(), order="C"), {}
        return self.layers.cost

    def refresh(self, cells: IntArray) -> None:
        """Pass on what the layers now say of these cells."""
        states = self.layers.is_open(cells)
        if self.layers.cost is not None and states.any():
            least = float(self.layers.cost.reshape(-1)[cells[states]].min())
            if least < self.layers.least_cost:
                self.layers.least_cost, self._tariffs = least, {}
        self.open_count += self.whole.edit(cells, states.view(np.uint8), self.is_trying)
        for ground, is_allowed, _ in self._fenced.values():
            allowed = states & is_allowed[self._zoned()[cells]]
            ground.edit(cells, allowed.view(np.uint8), self.is_trying)

    def ground_for(self, costs: Mapping[str, float] | None, is_wide: bool) -> Ground:
        if is_wide:
            return self._annex(self.fence_of(self.checked(costs))).ground
        return self.tariff(costs).ground

    def wide_ground(self) -> Ground:
        """The whole ground as a mesh, for bodies that are wider than a cell."""
        return self._annex(()).ground

    def new_annex(self, fence: Fence, saved: Any) -> Annex:
        return wide_annex(self.layers, self.whole, fence, saved)

    def widened(self, narrow: Tariff) -> Tariff:
        if narrow not in self._widened:
            if len(self._widened) >= MOST_ANNEXES:
                self._widened = {}
            mesh = self.ground_for(narrow.costs, True)
            chart, areas = self._chart_costs(narrow, mesh)
            rates = [1.0, *(area.cost for area in areas)]
            wide = self._widened[narrow] = Tariff(mesh, chart and chart.follow(areas), rates)
            wide.costs, wide.is_wide = narrow.costs, True
        return self._widened[narrow]

    def _chart_costs(self, narrow: Tariff, mesh: Ground) -> tuple[Any, tuple[Area, ...]]:
        if narrow.is_uniform:
            return None, ()
        if (narrow, mesh) not in self._cost_charts:
            if len(self._cost_charts) >= MOST_ANNEXES:
                self.forget_costs()
            costs = inner(self.whole.all_costs(GridGround.parts_of(narrow)[1]))
            is_open = self.layers.open_within(np.s_[:, :], heeds_obstacles=False)
            areas = tuple(cost_areas(self.layers, np.where(is_open, costs, np.nan)))
            self._cost_charts[narrow, mesh] = mesh.chart(areas) if areas else None, areas
        return self._cost_charts[narrow, mesh]

    def _new_tariff(self, overrides: Costs) -> Tariff:
        layers, rates = self.layers, np.array(self._rates(overrides))
        is_allowed = rates < math.inf
        ground = self.whole if is_allowed.all() else self._without(is_allowed, overrides)
        rates[~is_allowed] = 1
        least = layers.least_cost * rates.min()
        if not (rates == 1).all():
            factor = layers.least_cost if layers.is_uniform else 1
            chart = CellCosts(least, layers.cost, self._zoned(), rates * factor)
        elif layers.is_uniform and least == 1:
            chart = None
        else:
            chart = CellCosts(least, layers.cost)
        return Tariff(ground, chart, [least])

    def _without(self, is_allowed: BoolArray, costs: Costs) -> GridGround:
        key = is_allowed.tobytes()
        if key not in self._fenced:
            if len(self._fenced) >= MOST_ANNEXES:
                self._forget_guidance()
            is_open = self.layers.is_open() & is_allowed[self._zoned()]
            ground = self.layers.new_ground(is_open, self.whole)
            self._fenced[key] = Fenced(ground, is_allowed, costs)
            # As if it had always been there: when a query asked for it must make no difference.
            is_unedited = self.whole.has_fresh_subgoals() and self.surveyed == len(self.areas)
            if self.layers.is_uniform and is_unedited:
                find_subgoals(ground)
        return self._fenced[key].ground

    def _zoned(self) -> IntArray:
        return self._zones.of(self.frozen_areas).reshape(-1)
