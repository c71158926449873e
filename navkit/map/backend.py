"""`Backend`, the compiled side of a map, and `QueryFilter`, the costs that a query runs under.

Queries, flow fields and steering see a map only through these two. A mesh and a grid each extend
`Backend`, chiefly to supply the parts of a `PathSearch`.

A filter plays the part of Detour's `dtQueryFilter`. Detour tests flags on each polygon, but here a
body must keep its radius clear of a forbidden area. So a filter that forbids areas has a filtered
backend, which shares the map's cells and treats those areas as walls.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from navkit.geometry.arguments import AreaCosts
from navkit.geometry.extents import extent_grown
from navkit.geometry.records import Extent
from navkit.map.area_index import AreaIndex
from navkit.map.edit.footprints import Bounds
from navkit.map.link_table import LinkTable
from navkit.map.query.interfaces import NearestSearch, Regions, Router
from navkit.map.query.link_scout import LinkScout
from navkit.map.query.path_search import PathSearch
from navkit.map.query.ray_caster import RayCaster
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import SearchOptions
from navkit.native import Bool, Floats, Readable, Writable, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.scheduler.lock import MapLock

if TYPE_CHECKING:
    from navkit.map.terrain import Terrain

# A radius below this many tolerances would be lost in rounding, and counts as none.
MIN_RADIUS = 1000.0
WORK_PER_PRECOMPUTING_SLICE: i64 = 128


class EditSource(Protocol):
    """Whatever holds a backend's queued edits. See `Editor` for the methods."""

    def preview_edits(self) -> None: ...

    def preview_edits_within(self, bounds: Bounds, with_areas: bool) -> bool: ...

    def least_waiting_cost(self) -> float: ...

    def apply_edits_within(self, bounds: Bounds) -> None: ...

    def end_preview(self) -> None: ...

    def pay_for_guide(self, query_filter: QueryFilter, waste: int) -> None: ...


@kernel
class Backend:
    """What searches need of a map. This base class is a map with no ground.

    Edits change a backend in place and raise its `version`, so paused searches must then start
    over.
    """

    tolerance: f64  # in map units; lengths below this are rounding error
    edit_margin: Writable[f64]  # how far beyond its shape an edit may change the ground
    # Lent by `borrow_search`, since their scratch space is costly to make.
    idle_searches: list[PathSearch]
    up: Writable[i32]  # the axis of height in the game's points: FLAT, Y_UP or Z_UP
    is_stacked: Writable[Bool]  # whether some floors lie over others
    floor_reach: Writable[f64]  # half the height between floors, in map units
    links: Readable[LinkTable]  # the whole map's
    area_index: Writable[AreaIndex]  # None on a filtered backend
    version: Writable[i64]  # names the map's present state; a rollback brings an old one back
    last_version: i64  # the greatest version that there has been
    prepared: Writable[Any]  # what `prepare` has made, or None
    terrain: Writable[Callable[[], Terrain | None]]  # a weak reference
    whole: Backend | None  # the map's own backend if this one is filtered; otherwise None
    editor: Writable[Callable[[], EditSource | None]]  # a weak reference
    has_queued_edits: Writable[Bool]  # whether some edits wait for a tick
    has_unseen_edits: Writable[Bool]  # whether some of those have not even been previewed

    lock: Readable[MapLock]

    def __init__(self, tolerance: f64, whole: Backend | None = None) -> None:
        self.lock = MapLock() if whole is None else whole.lock
        self.tolerance, self.whole = tolerance, whole
        self.edit_margin = MIN_RADIUS * tolerance
        self.links = LinkTable() if whole is None else whole.links
        if whole is not None:
            self.up, self.floor_reach = whole.up, whole.floor_reach
        self.idle_searches = []
        if whole is None:  # a filtered backend may be made during play
            search = self.borrow_search()  # made now, so that the first query is quick
            search.version = -1  # shapes may yet be laid before that query
            search.release()

    @kernel(public=True)
    def own(self) -> Backend:
        """The map's own backend, which alone has the areas, the version and the terrain."""
        return self if self.whole is None else self.whole

    @kernel(public=True)
    def note_change(self) -> None:
        """Give the map a version that it has never had."""
        self.last_version = self.version = max(self.last_version, self.version) + 1

    @kernel(public=True)
    def preview_edits(self) -> None:
        """Call this before a blocking query reads the backend."""
        if self.has_unseen_edits and (editor := self.editor()) is not None:
            editor.preview_edits()

    @kernel(gil=True)
    def preview_edits_within(self, extent: Extent) -> Bool:
        """Like `preview_edits`, for a query that reads only the walls there. True on a change."""
        if self.has_queued_edits and (editor := self.editor()) is not None:
            return editor.preview_edits_within(self._bounds_round(extent), False)
        return False

    @kernel(gil=True)
    def preview_edits_and_areas_within(self, extent: Extent) -> None:
        """The same, for a query that heeds areas too."""
        if self.has_queued_edits and (editor := self.editor()) is not None:
            editor.preview_edits_within(self._bounds_round(extent), True)

    @kernel(gil=True)
    def least_waiting_cost(self) -> f64:
        """The least cost of the areas that wait to be added, or 1 if that is less."""
        editor = self.editor()
        return 1.0 if editor is None else editor.least_waiting_cost()

    @kernel(gil=True)
    def apply_edits_within(self, extent: Extent) -> None:
        """Apply the queued edits that touch the extent, for a world that cannot wait for them."""
        if self.has_queued_edits and (editor := self.editor()) is not None:
            editor.apply_edits_within(self._bounds_round(extent))

    @kernel(gil=True)
    def _bounds_round(self, extent: Extent) -> Bounds:
        extent = extent_grown(extent, self.edit_margin)
        return extent.low.x, extent.low.y, extent.high.x, extent.high.y

    @kernel(public=True)
    def sync_edits(self) -> None:
        """Call this before a world reads the backend. Queued edits stay queued."""
        if self.has_queued_edits and (editor := self.editor()) is not None:
            editor.end_preview()

    def has_cells(self, cells: Iterable[int]) -> bool:
        """Whether numbers that were read from a file are all those of cells."""
        search = self.borrow_search()
        known = [search.wall_query.has_cell(cell) for cell in cells]
        search.release()
        return all(known)

    @property
    def precision(self) -> float:
        """`tolerance`, for plain Python."""
        return self.tolerance

    @kernel(gil=True)
    def new_search(self) -> PathSearch:
        """A new search, made of this kind of map's parts."""
        return PathSearch(
            self.new_wall_query(), Regions(), NearestSearch(), NearestSearch(), Router()
        )

    @kernel(gil=True)
    def new_wall_query(self) -> WallQuery:
        """A new wall query, with its own scratch space."""
        return WallQuery(self.tolerance)

    @kernel(gil=True)
    def new_ray_caster(self, wall_query: WallQuery) -> RayCaster:
        """A caster that uses one of this backend's wall queries, and heeds no area."""
        return RayCaster(wall_query, self.up)

    @kernel(gil=True)
    def borrow_search(self) -> PathSearch:
        """Lend a search on which all ground costs 1. The caller must `release` it."""
        search: PathSearch
        if self.idle_searches:
            search = self.idle_searches.pop()
        else:
            search = self.new_search()
            if self.whole is not None:
                search.whole = self.whole.new_wall_query()
            search.link_search.access.table = self.links
        search.pool = self.idle_searches
        search.set_filter(None)
        self.update(search)
        return search

    @kernel(gil=True)
    def has_lent(self, search: PathSearch) -> Bool:
        return search.pool is self.idle_searches

    @kernel(gil=True)
    def update(self, search: PathSearch) -> None:
        """Tell a search what has changed on the map since it was last used."""
        if self.links.count == 0:
            return
        own = self.own()
        if search.version != own.version or search.last_version != own.last_version:
            search.version, search.last_version = own.version, own.last_version
            search.link_search.access.forget()
        if search.link_search.scout is None:
            search.link_search.scout = self.new_link_scout(search)

    @kernel(gil=True)
    def new_link_scout(self, search: PathSearch) -> LinkScout:
        """This kind of map's scout, for a search that `new_search` has made."""
        return LinkScout(search.link_search.access, search.link_search.to_goal)

    @kernel(gil=True)
    def choose_method(
        self,
        algorithm: object,
        heuristic: object,
        query_filter: QueryFilter,
        options: SearchOptions,
    ) -> SearchOptions:
        """Put those two names in the options as numbers. Raises if they do not suit the query."""
        return options

    def corridor(self, path: Any) -> list[int]:
        """The faces that a `Path` crosses, on a mesh."""
        return []

    def cells(self, path: Any) -> list[tuple[int, int]]:
        """The cells that a `Path` crosses, on a grid."""
        return []

    def is_prepared(self) -> bool:
        return False

    def new_preparation(self) -> PrecomputationRunner:
        return PrecomputationRunner(self)

    @kernel(gil=True)
    def begin_preparing(self) -> Precomputation:
        """Start the work of `Map.prepare`."""
        return Precomputation()

    @kernel(gil=True)
    def end_preparing(self, preparing: Precomputation) -> None:
        """Take up the result of what `begin_preparing` returned."""

    @kernel(inline=True)
    def effective_radius(self, radius: f64) -> f64:
        """The radius, or 0 if it is too small to tell from rounding error."""
        return radius if radius >= MIN_RADIUS * self.tolerance else 0.0


@kernel
class QueryFilter:
    """One table of costs: the backend that it leaves open, and what each area costs there.

    `Terrain` makes and caches filters. A change of the areas outdates them.
    """

    backend: Readable[Backend]  # the map's own, or a filtered one without the forbidden areas
    area_cache: Any  # the map's own record of where areas lie; None if all ground costs 1
    rates: Floats  # the cost of a unit of length: on open ground, and then in each area
    least: f64  # the least of those
    costs: Writable[AreaCosts | None]  # the overrides that the game gave, or None

    def __init__(
        self, backend: Backend, area_cache: Any = None, rates: Sequence[float] = (1.0,)
    ) -> None:
        self.backend, self.area_cache = backend, area_cache
        self.rates, self.least = np.array(rates), min(rates)

    @kernel(gil=True)
    def borrow_search(self) -> PathSearch:
        """Lend a search that is set to this filter. The caller must `release` it."""
        search = self.backend.borrow_search()
        search.set_filter(self)
        return search

    @property
    def is_uniform(self) -> bool:
        return self.area_cache is None

    @property
    def terms(self) -> tuple[tuple[str, float], ...]:
        """A key that names it across edits: its costs as sorted pairs."""
        return tuple(sorted((self.costs or {}).items()))


@kernel
class Precomputation(Task):
    """The work that `Backend.begin_preparing` returns."""

    @kernel(gil=True)
    def progress(self) -> f64:
        """The share that is done, from 0 to 1."""
        return 1


@kernel
class PrecomputationRunner:
    """Runs a backend's precomputation in slices. The map answers as before until it is done.

    A rollback keeps the work, which does not depend on edits. It is only paid for again.
    """

    backend: Backend
    task: Precomputation
    progress: Readable[f64]
    worked: i64  # the units of work that the task has done
    paid: i64  # how many of them budgets have been charged
    has_ended: Bool  # whether the task has
    is_done: Bool  # whether the backend has taken up its result

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def run(self, budget: Budget) -> bool:
        while not (self.is_done or self.backend.is_prepared()):
            if self.has_ended and self.paid == self.worked:
                self.backend.end_preparing(self.task)
                self.is_done = True
            elif budget.is_spent():
                return False
            elif self.paid == self.worked:
                self._work_one_slice()
            else:
                payment = min(self.worked - self.paid, budget.work_left)
                self.paid += payment
                budget.spend(payment)
        self.progress = 1
        return True

    @kernel(gil=True)
    def _work_one_slice(self) -> None:
        if self.task is None:
            self.task = self.backend.begin_preparing()
        budget = Budget(WORK_PER_PRECOMPUTING_SLICE)
        self.has_ended = self.task.advance(budget)
        self.worked += 1 + WORK_PER_PRECOMPUTING_SLICE - budget.work_left
        self.progress = self.task.progress()

    def rewind(self, paid: i64) -> bool:
        """Go back to when that much had been paid for. False if it has not got so far."""
        if paid > self.worked:
            return False
        self.paid, self.is_done = paid, False
        return True
