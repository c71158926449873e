"""A mesh's query filters. Making one costs next to nothing, since its pieces come as needed."""

import collections
import functools
import math
import weakref
from typing import TypeAlias

import shapely

from navkit.geometry.arguments import AreaCosts
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.shapes.prisms import height_band
from navkit.map.area_index import borders_of
from navkit.map.areas import Area, key_of
from navkit.map.backend import Backend, QueryFilter
from navkit.map.terrain import Costs, Terrain, TerrainState
from navkit.navmesh.areas.border_index import BorderIndex
from navkit.navmesh.areas.filtered_backend import FilteredBackend, new_pieces, private_filter
from navkit.navmesh.areas.guidance import MeshGuides
from navkit.navmesh.areas.guides import Kind
from navkit.navmesh.areas.piece_meshes import PricedPieces
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.edit.patcher import MeshPatcher

MAX_IDLE_BANS = 8  # sets of forbidden areas whose pieces are kept though nothing uses them


Ban: TypeAlias = tuple[tuple[str, float], ...]
"""The overrides that decide which areas are forbidden."""


class MeshTerrain(Terrain):
    """The terrain of a mesh. It keeps an index of the areas' borders in step with its list."""

    backend: MeshBackend
    guides: MeshGuides
    is_patcher_costly = True

    def __init__(self, backend: MeshBackend) -> None:
        self.borders = BorderIndex(backend.base_bounds)
        self._indexed: dict[Area, Kind] = {}
        self._kinds: collections.Counter[Kind] = collections.Counter()
        self._name_numbers: dict[str, int] = {}
        self._is_indexed = True
        self._for_trials: tuple[QueryFilter, QueryFilter] | None = None
        self._unbanned = new_pieces(backend, self.borders, None)
        self._banned = weakref.WeakValueDictionary[Ban, FilteredBackend]()
        self._last_banned = collections.deque[FilteredBackend]([], MAX_IDLE_BANS)
        super().__init__(backend, backend.base_bounds)
        self.guides = MeshGuides(
            backend, self, functools.partial(MeshTerrain._put, weakref.proxy(self))
        )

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

    def _put(self, index: BorderIndex, area: Area, name: int, cost: float) -> None:
        band = height_band(area.heights, self.backend.floor_reach)
        index.put(key_of(area), self.contour_of(area), band, name, cost)

    def _index(self, area: Area) -> None:
        if not shapely.is_empty(area.shape):
            self._put(self.borders, area, self._number_of(area.name), area.cost)
            kind = self._indexed[area] = Kind(area.name, area.cost)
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
        rates = {kind: kind.rate(overrides) for kind in self._kinds}
        backend, meshes = self.backend, self._unbanned
        if math.inf in rates.values():
            backend = self._without(self._ban(overrides))
            meshes = backend.meshes
        allowed = {1.0, *rates.values()} - {math.inf}
        if allowed == {1} and is_ground_even:
            return QueryFilter(backend)
        priced = self._rates_of(overrides)
        priced.least = min(allowed) * least_ground
        if is_ground_even:
            self.guides.assign(priced, overrides, max(allowed))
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
            meshes = new_pieces(self.backend, self.borders, forbidding)
            backend = self._banned[ban] = FilteredBackend(self.backend, meshes)
            self._last_banned.append(backend)
        return backend
