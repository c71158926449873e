"""A mesh's query filters. Making one costs next to nothing, since its pieces come as needed."""

import collections
import math
import weakref
from typing import NamedTuple, TypeAlias

import numpy as np
import shapely

from navkit.geometry.arguments import AreaCosts
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.shapes.prisms import height_band
from navkit.map.area_index import borders_of
from navkit.map.areas import Area, key_of
from navkit.map.backend import Backend, QueryFilter
from navkit.map.terrain import Costs, Terrain, TerrainState
from navkit.navmesh.areas.border_index import BorderIndex
from navkit.navmesh.areas.cost_landmarks import GuideBuilder
from navkit.navmesh.areas.estimates import CostGuide
from navkit.navmesh.areas.filtered_backend import FilteredBackend, new_pieces, private_filter
from navkit.navmesh.areas.piece_meshes import PricedPieces
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.edit.patcher import MeshPatcher
from navkit.scheduler.budget import Budget

WORK_PER_SLICE = 100_000  # Ctrl-C is heard between two slices
# On a map without a world, each long search pays for some of the guide: several times its own work.
WORK_PAID_PER_NODE, MIN_NODES_TO_PAY, WORK_PER_AREA = 12, 64, 200
MIN_FACES_TO_GUIDE = 1000  # on a smaller map, queries do not find it worth paying for
MAX_IDLE_BANS = 8  # sets of forbidden areas whose pieces are kept though nothing uses them


class Kind(NamedTuple):
    """All about an area that a filter depends on."""

    name: str
    cost: float
    guide_rate: float  # the most that the guide took the ground under it to cost


class Guide(NamedTuple):
    """The landmarks for costs."""

    costs: CostGuide
    last_id: int  # of the areas that they were measured with


Ban: TypeAlias = tuple[tuple[str, float], ...]
"""The overrides that decide which areas are forbidden."""


class MeshTerrain(Terrain):
    """The terrain of a mesh. It keeps an index of the areas' borders in step with its list."""

    backend: MeshBackend
    guide: Guide | None
    _builder: GuideBuilder | None  # of a guide that queries are paying for
    _credit: int  # the work that they have paid and it has not done
    is_patcher_costly = True

    def __init__(self, backend: MeshBackend) -> None:
        self.borders = BorderIndex(backend.base_bounds)
        self._indexed: dict[Area, Kind] = {}
        self._kinds: collections.Counter[Kind] = collections.Counter()
        self._name_numbers: dict[str, int] = {}
        self._is_indexed = True
        self._for_trials: tuple[QueryFilter, QueryFilter] | None = None
        super().__init__(backend, backend.base_bounds)
        self._use_guide()

    def new_patcher(self) -> MeshPatcher:
        return MeshPatcher(self.backend, self.shape_index, self.laid)

    def part_side(self) -> float:
        return math.inf

    # The index.

    def contour_of(self, area: Area) -> Contour:
        """The lines along which the area's cost begins."""
        return borders_of(area.shape)

    def _number_of(self, name: str) -> int:
        return self._name_numbers.setdefault(name, len(self._name_numbers) + 1)

    def _put(self, index: BorderIndex, area: Area, cost: float) -> None:
        band = height_band(area.heights, self.backend.floor_reach)
        index.put(key_of(area), self.contour_of(area), band, self._number_of(area.name), cost)

    def _index(self, area: Area) -> None:
        if not shapely.is_empty(area.shape):
            self._put(self.borders, area, area.cost)
            self._count(area)

    def _count(self, area: Area) -> None:
        if self.guide is None:
            guide_rate = 1.0
        elif area.id <= self.guide.last_id:
            guide_rate = _guide_rate(area)
        else:
            bounds = shapely.bounds(area.shape).tolist()
            guide_rate = self.guide.costs.areas.greatest_cost_within(bounds)
        kind = self._indexed[area] = Kind(area.name, area.cost, guide_rate)
        self._kinds[kind] += 1

    def _unindex(self, area: Area) -> None:
        if (kind := self._indexed.pop(area, None)) is not None:
            self.borders.discard(key_of(area))
            self._kinds[kind] -= 1
            if self._kinds[kind] == 0:
                del self._kinds[kind]

    def _toggle_listed(self, area: Area) -> None:
        (self._unindex if area in self._indexed else self._index)(area)
        super()._toggle_listed(area)

    def _index_all(self) -> None:
        present = set(self.areas)
        for area in [area for area in self._indexed if area not in present]:
            self._unindex(area)
        for area in self.areas:
            if area not in self._indexed:
                self._index(area)

    def set_areas(self, areas: list[Area]) -> None:
        super().set_areas(areas)
        self._index_all()

    def return_to(self, state: TerrainState) -> None:
        is_alike = self.frozen_areas is state.areas
        super().return_to(state)
        if not (is_alike and self._is_indexed):
            self._is_indexed = False  # in case memory runs out
            self._index_all()
            self._is_indexed = True
        if self.guide is not self._guide_in_use:
            self._use_guide()

    # The landmarks for costs.

    def _new_builder(self, count: int) -> GuideBuilder | None:
        """A builder for that many of the first areas, unless they all cost 1."""
        areas = [area for area in self.areas[:count] if area in self._indexed]
        rates = [_guide_rate(area) for area in areas]
        if set(rates) <= {1}:
            return None
        index = BorderIndex(self.bounds)
        for area, rate in zip(areas, rates, strict=True):
            self._put(index, area, rate)
        return GuideBuilder(self.backend, index, max(1, *rates))

    def guide_by(self, count: int) -> None:
        builder = self._new_builder(count)
        while builder is not None and not builder.run(Budget(WORK_PER_SLICE)):
            pass
        self._take_guide(builder, count)

    def pay_for_guide(self, expanded: int) -> bool:
        if self.is_guide_fixed or self.guiding_count == len(self.areas):
            return False
        if self.backend.base_face_count < MIN_FACES_TO_GUIDE or expanded < MIN_NODES_TO_PAY:
            return False
        self._credit += WORK_PAID_PER_NODE * expanded
        if self._builder is None and self._credit < WORK_PER_AREA * len(self.areas):
            return False
        # It is put back only if it is still whole, since memory may run out.
        builder, self._builder = self._builder or self._new_builder(len(self.areas)), None
        credit, self._credit = self._credit, 0
        if builder is not None and not builder.run(Budget(credit)):
            self._builder = builder
            return False
        self._take_guide(builder, len(self.areas))
        return True

    def _take_guide(self, builder: GuideBuilder | None, count: int) -> None:
        self.guide = None if builder is None else Guide(builder.guide, self.areas[count - 1].id)
        self.guiding_count = count
        self._forget_areas()
        self._use_guide()

    def _forget_areas(self) -> None:
        super()._forget_areas()
        self._builder, self._credit = None, 0

    def _use_guide(self) -> None:
        """Start afresh with all that depends on the guide."""
        self._costs_guide = self.guide and self.guide.costs
        self._unbanned = new_pieces(self.backend, self.borders, None, self._costs_guide)
        self._banned = weakref.WeakValueDictionary[Ban, FilteredBackend]()
        self._last_banned = collections.deque[FilteredBackend]([], MAX_IDLE_BANS)
        self._kinds.clear()
        for area in self._indexed:
            self._count(area)
        self._guide_in_use = self.guide

    # Filters.

    def backend_for(self, costs: AreaCosts | None) -> Backend:
        query_filter = self.query_filter(costs)
        if not self.is_trial or query_filter.backend is self.backend:
            return query_filter.backend
        # A trial must leave the shared pieces as they are, since paused searches hold them.
        if self._for_trials is None or self._for_trials[0] is not query_filter:
            self._for_trials = query_filter, private_filter(query_filter)
        return self._for_trials[1].backend

    def private_filter(self, shared: QueryFilter) -> QueryFilter:
        return private_filter(shared)

    def ground_costs(self) -> tuple[float, float]:
        """The least and the greatest cost of the ground under the areas."""
        return 1, 1

    def _new_query_filter(self, overrides: Costs) -> QueryFilter:
        least_ground, is_ground_even = self.ground_costs()[0], self.ground_costs() == (1, 1)
        rates = {kind: overrides.get(kind.name, kind.cost) for kind in self._kinds}
        backend, meshes = self.backend, self._unbanned
        if math.inf in rates.values():
            backend = self._without(self._ban(overrides))
            meshes = backend.meshes
        allowed = {1.0, *rates.values()} - {math.inf}
        if allowed == {1} and is_ground_even:
            return QueryFilter(backend)
        priced = self._rates_of(overrides)
        priced.least = min(allowed) * least_ground
        if self.guiding_count and is_ground_even:
            shares = (rate / one.guide_rate for one, rate in rates.items() if rate < one.guide_rate)
            priced.share = min(shares, default=1)
        return QueryFilter(backend, PricedPieces(meshes, priced), [priced.least])

    def _rates_of(self, overrides: Costs) -> Rates:
        return Rates({self._number_of(name): cost for name, cost in overrides.items()})

    def _ban(self, overrides: Costs) -> Ban:
        forbidden_names = {kind.name for kind in self._kinds if kind.cost == math.inf}
        return tuple(
            (name, math.inf if cost == math.inf else 1.0)
            for name, cost in sorted(overrides.items())
            if cost == math.inf or name in forbidden_names
        )

    def _without(self, ban: Ban) -> FilteredBackend:
        backend = self._banned.get(ban)
        if backend is None:
            forbidding = self._rates_of(dict(ban))
            meshes = new_pieces(self.backend, self.borders, forbidding, self._costs_guide)
            backend = self._banned[ban] = FilteredBackend(self.backend, meshes)
            self._last_banned.append(backend)
        return backend


def _guide_rate(area: Area) -> float:
    return 1.0 if area.cost == np.inf else area.cost
