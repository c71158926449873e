"""A map's areas, and the query filters that are made from them.

A query names its costs as overrides, such as `{"swamp": 5}`. The terrain turns those into a
`QueryFilter`: a backend with the forbidden areas cut out, and a cost for each area that is left.
Building one can take as long as building the map, so filters and their parts are cached here until
an edit outdates them.
"""

import bisect
import math
import reprlib
import weakref
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import AreaCosts, FloatArray
from navkit.map.areas import Area, as_cost, key_of
from navkit.map.backend import Backend, QueryFilter
from navkit.map.derived_meshes import Costs, DerivedMesh, DerivedMeshes, ExcludedAreas, KeptMesh
from navkit.map.edit.footprints import Bounds, Placement
from navkit.map.edit.journal import Journal
from navkit.map.edit.patcher import MapPatcher, Patches
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.saving.archive import Document

MAX_CACHED_FILTERS = 256
# A map without a world counts as in play once changes of its areas have made it throw away its
# landmarks for costs this many times.
MAX_WASTED_GUIDANCE = 3


def checked_costs(
    costs: AreaCosts | None, names: Collection[str] = (), former_names: Collection[str] = ()
) -> Costs:
    """Check a `costs` argument for a map whose areas have those names, or have had them."""
    if costs is None:
        return {}
    if not isinstance(costs, Mapping):
        raise InputError(f"costs must map names of areas to numbers, not {reprlib.repr(costs)}")
    for name in costs:
        if name not in names and name not in former_names:
            known = reprlib.repr(sorted(names)) if names else "none"
            raise InputError(f"costs names the area {name!r}, but this map's areas are {known}")
    return {name: as_cost(cost, f"costs[{name!r}]") for name, cost in costs.items()}


class AreaCache(Protocol):
    """A mesh's record of where the areas lie on it, which is costly to make."""

    def follow(self, areas: tuple[Area, ...]) -> object:
        """Catch up with those areas, and return what searches read: `QueryFilter.area_cache`."""


class TerrainState(NamedTuple):
    """A state of the terrain, for a mark. It shares the terrain's dictionaries."""

    areas: tuple[Area, ...]
    names: frozenset[str]
    guiding_count: int
    query_filters: dict[object, QueryFilter]
    kept: dict[ExcludedAreas, KeptMesh]
    temporary: dict[ExcludedAreas, DerivedMesh]
    area_caches: dict[Backend, AreaCache]
    own: Any = None  # whatever else the kind of map needs to go back


class Terrain(ABC):
    """The areas that are laid on one map, and its cached filters. Each kind of map extends it.

    A mark shares the caches, so an edit replaces any dictionary whose entries it outdates.
    """

    def __init__(self, backend: Backend, bounds: Bounds) -> None:
        self.backend, self.bounds = backend, bounds  # the bounds of the map as it was built
        # The shapes that are on the backend now, by key and by place. The applier keeps them.
        self.laid: dict[int, Placement] = {}
        self.shape_index = ShapeIndex(bounds)
        self.journal = Journal(backend)
        self.is_trial = False  # the edit in hand will be undone before anything else sees it
        self.areas: list[Area] = []  # in order of key; a large one may be laid in parts
        self.names: set[str] = set()  # of every area that the map has ever had
        # Searches are guided by landmarks that were measured with the costs of this many of the
        # first areas. Later areas count in costs too, but make searches slower.
        self.guiding_count = 0
        self.derived_meshes = DerivedMeshes()
        # Names that a rollback has taken back. Paths and other worlds may still use them.
        self._undone_names: set[str] = set()
        self._area_caches: dict[Backend, AreaCache] = {}
        self._wasted_guidance = 0
        self._forget_areas()
        backend.terrain = weakref.ref(self)

    def _forget_areas(self) -> None:
        self._query_filters: dict[object, QueryFilter] = {}
        self._excluded_cache: dict[bytes, ExcludedAreas] = {}
        self._frozen: tuple[tuple[Area, ...], frozenset[str]] | None = None

    def last_part(self, id: int) -> Area | None:
        """The last part laid of the area with that id, which may be all of it; or None."""
        place = bisect.bisect_right(self.areas, id, key=lambda area: area.id)
        return self.areas[place - 1] if place and self.areas[place - 1].id == id else None

    def add_names(self, *names: str) -> None:
        if not self.names.issuperset(names):
            self.names.update(names)
            self._frozen = None

    def set_areas(self, areas: list[Area]) -> None:
        """Replace all the areas, for a map that is being loaded."""
        if areas != self.areas:
            self.areas, self.guiding_count = areas, len(areas)
            self.add_names(*(area.name for area in areas))
            self._forget_areas()

    def toggle(self, area: Area, patches: Patches) -> None:
        """Add an area, or remove it if it is there. Derived meshes add to `patches`."""
        self.journal.note_attributes(self, "guiding_count")
        self.journal.note_attributes(self.derived_meshes, "kept")
        self._toggle_listed(area)
        self.journal.note(self._toggle_listed, area)
        self.derived_meshes.follow_area(area, self.excluded_by, patches)

    def _toggle_listed(self, area: Area) -> None:
        place = bisect.bisect_left(self.areas, key_of(area), key=key_of)
        if place < self.guiding_count:
            self.guiding_count = 0  # the area caches notice that by themselves
        if self.areas[place : place + 1] == [area]:
            del self.areas[place]
        else:
            self.areas.insert(place, area)
            self.add_names(area.name)
        self._forget_areas()

    def set_guiding_count(self, count: int) -> bool:
        """Let that many of the first areas guide searches. Returns whether that is a change."""
        if count == self.guiding_count:
            return False
        self.guiding_count = count
        self._forget_guidance()
        return True

    @property
    def areas_keep_changing(self) -> bool:
        """Whether a map without a world is changing its areas between queries.

        It is never true with a world, because queries must not change the course of a game.
        """
        return self._wasted_guidance >= MAX_WASTED_GUIDANCE and not self.derived_meshes.is_watched

    def _forget_guidance(self) -> None:
        self._wasted_guidance += bool(self._area_caches)
        self._area_caches = {}
        self._forget_areas()
        self.derived_meshes.drop(lambda derived: derived.excluded != derived.first_excluded)

    def keep_only_for_worlds(self) -> None:
        """From now on, only the derived meshes that worlds use follow edits."""
        self.derived_meshes.is_watched = True
        if self.derived_meshes.temporary:
            self.derived_meshes.temporary = {}
            self._forget_areas()

    def follow_backend(self) -> None:
        """Drop what an edit has outdated. The derived meshes must have followed it already."""
        if self.areas or self._area_caches:
            left = {self.backend, *self.derived_meshes.backends()}
            self._area_caches = {
                key: area_cache for key, area_cache in self._area_caches.items() if key in left
            }
            self._query_filters = {}

    @property
    def frozen_areas(self) -> tuple[Area, ...]:
        """The areas as a tuple, which is the same object until they change."""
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
        """Go back to a state. The backend and the derived meshes must have gone back already."""
        if self._frozen == (state.areas, state.names) and self.guiding_count == state.guiding_count:
            # An area cache is costly, and fits itself to any state of its backend.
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
            area_cache.follow(state.areas)

    def renewed(self, query_filter: QueryFilter) -> QueryFilter:
        """The filter with the same costs, for the map as it is now."""
        return self.query_filter(query_filter.costs)

    def widened(self, narrow: QueryFilter) -> QueryFilter:
        """The same filter for bodies over `Backend.widest_radius`. Only a grid needs another."""
        return narrow

    def wide_backend(self) -> Backend:
        """The backend for those bodies, with no area excluded."""
        return self.backend

    def cell_centers(self) -> FloatArray | None:
        """On a map that has cells but is searched as a mesh, their centres by `[row, column]`."""
        return None

    def query_filter(self, costs: AreaCosts | None) -> QueryFilter:
        """The filter for those overrides, from the cache if it is there."""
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

    def checked(self, costs: AreaCosts | None) -> Costs:
        """Check a `costs` argument from the game, and return it as a new dictionary."""
        return checked_costs(costs, self.names, self._undone_names)

    def _rates(self, overrides: Costs) -> list[float]:
        """The cost of a unit of length on open ground, and then in each area."""
        return [1.0, *(overrides.get(area.name, area.cost) for area in self.areas)]

    def excluded_by(self, overrides: Costs) -> ExcludedAreas:
        """The areas that those overrides exclude."""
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

    # What each kind of map supplies.

    @abstractmethod
    def new_patcher(self) -> MapPatcher:
        """Make the patcher that keeps the map's own backend in step with `shape_index`."""

    @abstractmethod
    def part_side(self) -> float:
        """About how wide the parts of a large area should be, in map units."""

    @abstractmethod
    def backend_for(self, costs: AreaCosts | None, is_wide: bool) -> Backend:
        """The backend of the filter for those costs, without building the rest of the filter."""

    @abstractmethod
    def new_derived_mesh(self, excluded: ExcludedAreas, saved: Document | None) -> DerivedMesh:
        """Build the mesh without those areas, or restore it from what it `saved`."""

    @abstractmethod
    def _new_query_filter(self, overrides: Costs) -> QueryFilter: ...
