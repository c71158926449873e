"""A map's areas, and the ground and rates that each table of costs leaves."""

import bisect
import math
import reprlib
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.map.areas import Area, as_cost, key_of
from navkit.map.backend import Backend, QueryFilter
from navkit.map.derived_meshes import Costs, DerivedMesh, DerivedMeshes, ExcludedAreas, KeptMesh
from navkit.map.edit.footprints import Bounds

MAX_CACHED_FILTERS = 256
# A map without a world counts as in play once changes of its areas have wasted this many surveys.
MAX_WASTED_SURVEYS = 3
FACES_PER_PART = 48  # of a large area, if they were spread evenly


class TerrainState(NamedTuple):
    areas: tuple[Area, ...]
    names: frozenset[str]
    guiding_count: int
    query_filters: dict[object, QueryFilter]
    kept: dict[ExcludedAreas, KeptMesh]
    temporary: dict[ExcludedAreas, DerivedMesh]
    area_caches: dict[Backend, Any]
    own: Any = None  # whatever a subclass adds


class Terrain:
    """A mark shares its dictionaries, so an edit replaces those whose entries it outdates."""

    def __init__(self, backend: Backend) -> None:
        self.areas: list[Area] = []  # in order of key; a large one may be laid in parts
        self.names: set[str] = set()  # of the areas that it has ever had
        self.guiding_count = 0  # this many of the first areas guide searches by their costs
        self.shapes: Any = None  # the imprints and the placements that are laid on the ground
        self.derived_meshes = DerivedMeshes()
        self._backend = backend
        self._undone_names: set[str] = set()  # paths and other worlds may still have these
        self._area_caches: dict[Backend, Any] = {}
        self._wasted_surveys = 0
        self._forget_areas()
        backend.terrain = weakref.ref(self)

    def _forget_areas(self) -> None:
        self._query_filters: dict[object, QueryFilter] = {}
        self._excluded_cache: dict[bytes, ExcludedAreas] = {}
        self._frozen: tuple[tuple[Area, ...], frozenset[str]] | None = None

    def last_part(self, id: int) -> Area | None:
        """Of those that are laid of the area with that id, which may be all of it."""
        place = bisect.bisect_right(self.areas, id, key=lambda area: area.id)
        return self.areas[place - 1] if place and self.areas[place - 1].id == id else None

    def part_side(self, frame: Bounds) -> float:
        """About how wide the parts of a large area should be."""
        mesh: Any = self._backend
        left, top, right, bottom = frame
        share = FACES_PER_PART / max(mesh.base_face_count, 1)
        return math.sqrt((right - left) * (bottom - top) * share) if share < 1 / 4 else math.inf

    def add_names(self, *names: str) -> None:
        if not self.names.issuperset(names):
            self.names.update(names)
            self._frozen = None

    def set_areas(self, areas: list[Area]) -> None:
        """Of a map that is being loaded."""
        if areas != self.areas:
            self.areas, self.guiding_count = areas, len(areas)
            self.add_names(*(area.name for area in areas))
            self._forget_areas()

    def toggle(self, area: Area, patches: list[Any]) -> None:
        """Add it, or take it away if it is there. The annexes add their patches to the list."""
        place = bisect.bisect_left(self.areas, key_of(area), key=key_of)
        if place < self.guiding_count:
            self.guiding_count = 0  # the charts notice that by themselves
        if self.areas[place : place + 1] == [area]:
            del self.areas[place]
        else:
            self.areas.insert(place, area)
            self.add_names(area.name)
        self._forget_areas()
        self.derived_meshes.follow_area(area, self.excluded_by, patches)

    def set_guiding_count(self, count: int) -> bool:
        """Returns whether that is a change."""
        if count == self.guiding_count:
            return False
        self.guiding_count = count
        self._forget_guidance()
        return True

    @property
    def is_restless(self) -> bool:
        """Whether its areas keep changing between queries. Those must not sway a world."""
        return self._wasted_surveys >= MAX_WASTED_SURVEYS and not self.derived_meshes.is_watched

    def _forget_guidance(self) -> None:
        self._wasted_surveys += bool(self._area_caches)
        self._area_caches = {}
        self._forget_areas()
        self.derived_meshes.drop(lambda derived: derived.excluded != derived.first_excluded)

    def keep_only_for_worlds(self) -> None:
        self.derived_meshes.is_watched = True
        if self.derived_meshes.temporary:
            self.derived_meshes.temporary = {}
            self._forget_areas()

    def follow_backend(self) -> None:
        """After any change, and after the annexes have followed it."""
        if self.areas or self._area_caches:
            left = {self._backend, *self.derived_meshes.backends()}
            self._area_caches = {
                key: area_cache for key, area_cache in self._area_caches.items() if key in left
            }
            self._query_filters = {}

    @property
    def frozen_areas(self) -> tuple[Area, ...]:
        return self._frozen_parts()[0]

    def _frozen_parts(self) -> tuple[tuple[Area, ...], frozenset[str]]:
        if self._frozen is None:
            self._frozen = tuple(self.areas), frozenset(self.names)
        return self._frozen

    def state(self) -> TerrainState:
        kept, temporary = self.derived_meshes.kept, self.derived_meshes.temporary
        return TerrainState(
            *self._frozen_parts(),
            self.guiding_count,
            self._query_filters,
            kept,
            temporary,
            self._area_caches,
        )

    def return_to(self, state: TerrainState) -> None:
        """The ground and the annexes have been put back already."""
        if self._frozen == (state.areas, state.names) and self.guiding_count == state.guiding_count:
            # A chart is dear, and fits itself to any state of its ground.
            self._area_caches = self._area_caches | state.area_caches
        else:
            self._undone_names |= self.names - state.names
            self.areas, self.names = list(state.areas), set(state.names)
            self._excluded_cache, self._area_caches, self.guiding_count = (
                {},
                state.area_caches,
                state.guiding_count,
            )
        self._frozen = state.areas, state.names
        self._query_filters = state.query_filters
        self.derived_meshes.kept, self.derived_meshes.temporary = state.kept, state.temporary
        for area_cache in state.area_caches.values():
            if area_cache is not None:
                area_cache.follow(state.areas)

    def renewed(self, query_filter: QueryFilter) -> QueryFilter:
        """The same for the map as it is now."""
        return self.query_filter(query_filter.costs)

    def query_filter(self, costs: Mapping[str, float] | None) -> QueryFilter:
        try:
            return self._query_filters[None if costs is None else tuple(costs.items())]
        except (KeyError, TypeError, AttributeError):
            overrides = self.checked(costs)
        query_filter = self._new_query_filter(overrides)
        query_filter.costs = overrides or None
        if len(self._query_filters) >= MAX_CACHED_FILTERS:
            self._query_filters = {}
        self._query_filters[None if costs is None else tuple(overrides.items())] = query_filter
        return query_filter

    def backend_for(self, costs: Mapping[str, float] | None, is_wide: bool) -> Backend:
        """That of the tariff. Only a grid has another for wide bodies."""
        return self._backend_left_by(self._rates(self.checked(costs)))

    def checked(self, costs: Mapping[str, float] | None) -> Costs:
        if costs is None:
            return {}
        if not isinstance(costs, Mapping):
            raise InputError(f"costs must map names of areas to numbers, not {reprlib.repr(costs)}")
        for name in costs:
            if name not in self.names and name not in self._undone_names:
                known = reprlib.repr(sorted(self.names)) if self.names else "none"
                raise InputError(f"costs names the area {name!r}, but this map's areas are {known}")
        return {name: as_cost(cost, f"costs[{name!r}]") for name, cost in costs.items()}

    def _rates(self, overrides: Costs) -> list[float]:
        """That of open ground, and then of each area."""
        return [1.0, *(overrides.get(area.name, area.cost) for area in self.areas)]

    def _new_query_filter(self, overrides: Costs) -> QueryFilter:
        rates = self._rates(overrides)
        backend = self._backend_left_by(rates)
        rates = [1.0 if rate == math.inf else rate for rate in rates]
        if set(rates) == {1}:
            return QueryFilter(backend, None, rates)
        if backend not in self._area_caches:
            self._area_caches[backend] = backend.area_cache(self.areas[: self.guiding_count])
        area_cache = self._area_caches[backend]
        return QueryFilter(backend, area_cache and area_cache.follow(self.frozen_areas), rates)

    def _backend_left_by(self, rates: list[float]) -> Backend:
        excluded = self._excluded(rates)
        return self._derived_mesh(excluded).backend if excluded else self._backend

    def excluded_by(self, overrides: Costs) -> ExcludedAreas:
        return self._excluded(self._rates(overrides))

    def _excluded(self, rates: list[float]) -> ExcludedAreas:
        if math.inf not in rates:
            return ()
        is_forbidden = np.isinf(rates[1:])
        key = is_forbidden.tobytes()
        if key not in self._excluded_cache:
            shapes = np.array([area.shape for area in self.areas], dtype=object)
            forbidden = np.flatnonzero(is_forbidden & ~shapely.is_empty(shapes))
            under, over = shapely.STRtree(shapes).query(shapes[forbidden])
            numbers = np.union1d(forbidden, over[over > forbidden[under]]).tolist()
            if len(self._excluded_cache) >= MAX_CACHED_FILTERS:
                self._excluded_cache = {}
            self._excluded_cache[key] = tuple(
                (self.areas[n], bool(is_forbidden[n])) for n in numbers
            )
        return self._excluded_cache[key]

    def _derived_mesh(self, excluded: ExcludedAreas) -> DerivedMesh:
        return self.derived_meshes.get(excluded, self.new_derived_mesh)

    def new_derived_mesh(self, excluded: ExcludedAreas, saved: Any) -> DerivedMesh:
        """`saved` is None, or what such an annex has described."""
        last_surveyed = self.areas[self.guiding_count - 1].id if self.guiding_count else 0
        derived: DerivedMesh = self._backend.without(excluded, (*self.shapes, last_surveyed), saved)
        return derived
