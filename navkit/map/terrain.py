"""A map's areas, and the query filters that are made from them.

A query names its costs as overrides, such as `{"swamp": 5}`. The terrain turns those into a
`QueryFilter`, and caches that until the areas change.
"""

import bisect
import reprlib
import weakref
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from navkit.errors import InputError
from navkit.geometry.arguments import AreaCosts, FloatArray
from navkit.map.areas import Area, as_cost, key_of
from navkit.map.backend import Backend, QueryFilter
from navkit.map.edit.footprints import Bounds, Placement
from navkit.map.edit.journal import Journal
from navkit.map.edit.patcher import MapPatcher, Patches
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.guides import Guides

MAX_CACHED_FILTERS = 256

Costs = dict[str, float]
"""A query's overrides of the costs of areas, by name."""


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
            raise InputError(
                f"costs names the area {name!r}, but this map's areas and links are {known}"
            )
    return {name: as_cost(cost, f"costs[{name!r}]") for name, cost in costs.items()}


class TerrainState(NamedTuple):
    """A state of the terrain, for a mark. It shares the terrain's dictionaries."""

    areas: tuple[Area, ...]
    names: frozenset[str]
    guidance: object  # see `Guides.state`
    query_filters: dict[object, QueryFilter]
    own: Any = None  # whatever else the kind of map needs to go back


class Terrain(ABC):
    """The areas that are laid on one map, and its cached filters. Each kind of map extends it.

    A mark shares the caches, so an edit replaces any dictionary whose entries it outdates.
    """

    is_patcher_costly = False  # if so, a world has it made while loading, and not by the first edit

    def __init__(self, backend: Backend, bounds: Bounds) -> None:
        self.backend, self.bounds = backend, bounds  # the bounds of the map as it was built
        # The shapes that are on the backend now, by key and by place. The applier keeps them.
        self.laid: dict[int, Placement] = {}
        self.shape_index = ShapeIndex(bounds)
        self.journal = Journal(backend)
        self.is_trial = False  # the edit in hand will be undone before anything else sees it
        self.areas: list[Area] = []  # in order of key; a large one may be laid in parts
        self.names: set[str] = set()  # of every area that the map has ever had
        self.guides = Guides()
        self.area_version = 0  # rises with each change of `areas`, and never goes back
        # Names that a rollback has taken back. Paths and other worlds may still use them.
        self._undone_names: set[str] = set()
        self._forget_areas()
        backend.terrain = weakref.ref(self)

    def _forget_areas(self) -> None:
        self._query_filters: dict[object, QueryFilter] = {}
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
            self.areas, self.area_version = areas, self.area_version + 1
            self.add_names(*(area.name for area in areas))
            self._forget_areas()

    def toggle(self, area: Area, patches: Patches) -> None:
        """Add an area, or remove it if it is there. A kind of map may add to `patches`."""
        self.journal.note_attributes(self.guides, "state")
        self._toggle_listed(area)
        self.journal.note(self._toggle_listed, area)

    def _toggle_listed(self, area: Area) -> None:
        place = bisect.bisect_left(self.areas, key_of(area), key=key_of)
        if self.areas[place : place + 1] == [area]:
            del self.areas[place]
        else:
            self.areas.insert(place, area)
            self.add_names(area.name)
        self.area_version += 1
        self._forget_areas()
        self.guides.follow(area, place)

    def forget_filters(self) -> None:
        self._query_filters = {}

    def expect_edits(self) -> None:  # noqa: B027
        """The map has its first world. Do now what would make the first edit slow."""

    def follow_backend(self) -> None:  # noqa: B027
        """Drop what an edit of the ground has outdated."""

    @property
    def frozen_areas(self) -> tuple[Area, ...]:
        """The areas as a tuple, which is the same object until they change."""
        return self._frozen_parts()[0]

    def _frozen_parts(self) -> tuple[tuple[Area, ...], frozenset[str]]:
        if self._frozen is None:
            self._frozen = tuple(self.areas), frozenset(self.names)
        return self._frozen

    def state(self) -> TerrainState:
        return TerrainState(*self._frozen_parts(), self.guides.state, self._query_filters)

    def return_to(self, state: TerrainState) -> None:
        """Go back to a state. The backend must have gone back already."""
        if self._frozen != (state.areas, state.names):
            self._undone_names |= self.names - state.names
            self.areas, self.names = list(state.areas), set(state.names)
            self.area_version += 1
        self.guides.state = state.guidance
        self._frozen, self._query_filters = (state.areas, state.names), state.query_filters

    def private_filter(self, shared: QueryFilter) -> QueryFilter:
        """The same filter, for a thread that searches while others do."""
        return shared

    def renewed(self, query_filter: QueryFilter) -> QueryFilter:
        """The filter with the same costs, for the map as it is now."""
        return self.query_filter(query_filter.costs)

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

    # What each kind of map supplies.

    @abstractmethod
    def new_patcher(self) -> MapPatcher:
        """Make the patcher that keeps the map's own backend in step with `shape_index`."""

    @abstractmethod
    def part_side(self) -> float:
        """About how wide the parts of a large area should be, in map units."""

    @abstractmethod
    def backend_for(self, costs: AreaCosts | None) -> Backend:
        """The backend of the filter for those costs, without building the rest of the filter."""

    @abstractmethod
    def _new_query_filter(self, overrides: Costs) -> QueryFilter: ...
