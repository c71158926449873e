"""Queries and steering see a map through this alone.

A map's `prepare` as resumable work.
"""

from __future__ import annotations

from typing import Any

import cython
import numpy as np

from navkit.map.query.interfaces import NearestSearch, Regions, Router
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import SearchOptions
from navkit.native import INFINITY, Bool, Floats, Readable, Writable, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.scheduler.lock import MapLock

# A radius below this many tolerances would be lost in rounding, and counts as none.
MIN_RADIUS = 1000.0


@kernel
class Backend:
    """The compiled side of a map. Edits change it in place, which voids the searches under way."""

    tolerance: f64
    widest_radius: f64  # for a wider body, the map's terrain has another ground
    idle_searches: list[Any]
    up: Writable[i32]  # the axis of height in the game's points
    is_stacked: Writable[Bool]  # some floors lie over others
    floor_reach: Writable[f64]  # half the height between floors
    links: Writable[list[Any]]  # replaced, and never changed
    version: Writable[i64]  # a rollback brings an old one back
    last_version: i64
    prepared: Writable[Any]  # what `prepare` has made, or None
    terrain: Writable[Any]  # a weak reference to the `Terrain`
    whole: Any  # the map's own `Backend`, if this is that less some forbidden areas
    editor: Writable[Any]  # a weak reference to the `Editor`
    has_queued_edits: Writable[Bool]  # some edits wait for a tick
    has_unseen_edits: Writable[Bool]  # and not all of them are previewed

    lock: Readable[MapLock]

    def __init__(self, tolerance: f64, whole: Any = None) -> None:
        self.lock = MapLock() if whole is None else whole.lock
        self.tolerance, self.whole, self.widest_radius = tolerance, whole, INFINITY
        self.links = []
        if whole is not None:
            self.up, self.floor_reach = whole.up, whole.floor_reach
        self.idle_searches = []
        search: PathSearch = self.borrow_search()  # so that the first query is quick
        search.version = -1  # shapes may yet be laid before that
        self.give_back(search)

    @kernel(public=True)
    def own(self) -> Backend:
        """The map's own ground, which alone has the links, the version and the terrain."""
        return self if self.whole is None else cython.cast(Backend, self.whole)

    @kernel(public=True)
    def note_change(self) -> None:
        self.last_version = self.version = max(self.last_version, self.version) + 1

    @kernel(public=True)
    def preview_edits(self) -> None:
        """Call before a blocking query reads the ground."""
        if self.has_unseen_edits and (editor := self.editor()) is not None:
            editor.preview_edits()

    @kernel(public=True)
    def sync_edits(self) -> None:
        """Call before a world reads the ground."""
        if self.has_queued_edits:
            self.editor().sync_edits()

    def has_cells(self, cells: Any) -> bool:
        search: PathSearch = self.borrow_search()
        known = [search.wall_query.has_cell(cell) for cell in cells]
        self.give_back(search)
        return all(known)

    @property
    def precision(self) -> float:
        return self.tolerance

    @kernel(gil=True)
    def new_search(self) -> Any:
        """A `PathSearch` with its own scratch space. This base class is ground with no area."""
        return PathSearch(
            self.new_wall_query(), Regions(), NearestSearch(), NearestSearch(), Router()
        )

    @kernel(gil=True)
    def new_wall_query(self) -> Any:
        """A `WallQuery` with its own scratch space."""
        return WallQuery(self.tolerance)

    @kernel(gil=True)
    def borrow_search(self) -> Any:
        search: PathSearch
        if self.idle_searches:
            search = self.idle_searches.pop()
        else:
            search = self.new_search()
            if self.whole is not None:
                search.whole = cython.cast(Backend, self.whole).new_wall_query()
        search.backend = self
        search.set_filter(None)
        self.update(search)
        return search

    @kernel(gil=True)
    def update(self, search: Any) -> None:
        """Tell a search what has changed on the map since it was last used."""
        version = self.version if self.whole is None else cython.cast(Backend, self.whole).version
        if cython.cast(PathSearch, search).version != version:
            cython.cast(PathSearch, search).learn_links(self.own().links, version)

    @kernel(gil=True)
    def give_back(self, search: Any) -> None:
        cython.cast(PathSearch, search).backend = cython.cast(Backend, None)  # no cycle to collect
        self.idle_searches.append(search)

    @kernel(gil=True)
    def choose_method(
        self, algorithm: Any, heuristic: Any, query_filter: Any, options: SearchOptions
    ) -> SearchOptions:
        """The options with those two names as numbers. Raises if they do not suit the query."""
        return options

    def without(self, excluded: Any, shapes: Any, saved: Any) -> Any:
        """A `DerivedMesh` in which the forbidden areas are walls."""

    def area_cache(self, surveyed: Any) -> Any:
        """What keeps track of where areas lie, for this kind of map to search."""

    def corridor(self, path: Any) -> Any:
        """The faces that a path crosses."""
        return []

    def cells(self, path: Any) -> Any:
        """The grid cells that a path crosses."""
        return []

    def is_prepared(self) -> bool:
        return False

    def new_preparation(self) -> Any:
        return PrecomputationRunner(self)

    @kernel(gil=True)
    def begin_preparing(self) -> Any:
        return Precomputation()

    @kernel(gil=True)
    def end_preparing(self, preparing: Any) -> None:
        """Take up the result of what `begin_preparing` returned."""

    @kernel(inline=True)
    def effective_radius(self, radius: f64) -> f64:
        return radius if radius >= MIN_RADIUS * self.tolerance else 0.0


@kernel
class QueryFilter:
    """One table of costs: the ground that it leaves, and what each area costs there."""

    backend: Readable[Backend]
    area_cache: Any  # None if every area costs 1
    rates: Floats  # by area, counted from 1; open ground is the first
    least: f64
    costs: Writable[Any]  # as they were asked for, or None
    is_wide: Writable[Bool]  # for bodies over the widest radius

    def __init__(self, backend: Backend, area_cache: Any = None, rates: Any = (1.0,)) -> None:
        self.backend, self.area_cache = backend, area_cache
        self.rates, self.least = np.array(rates), min(rates)

    @kernel(public=True)
    def keep(self) -> None:
        """A world walks on its ground, which should therefore follow the map's edits."""
        if self.backend.whole is not None:
            self.backend.whole.terrain().derived_meshes.keep(self.backend, self.costs or {})

    @property
    def is_uniform(self) -> bool:
        return self.area_cache is None

    @property
    def terms(self) -> tuple[Any, float]:
        """Its name from edit to edit: the costs as sorted pairs, and a radius that it serves."""
        return tuple(sorted((self.costs or {}).items())), INFINITY if self.is_wide else 0.0


@kernel
class Precomputation(Task):
    @kernel(gil=True)
    def progress(self) -> f64:
        return 1


@kernel
class PrecomputationRunner:
    """The map answers as before until it is done."""

    backend: Backend
    task: Precomputation
    progress: Readable[f64]
    is_done: Bool

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def run(self, budget: Budget) -> bool:
        if not (self.is_done or self.backend.is_prepared()):
            if self.task is None:
                self.task = self.backend.begin_preparing()
            if not self.task.advance(budget):
                self.progress = self.task.progress()
                return False
            self.backend.end_preparing(self.task)
        self.is_done, self.progress, self.task = True, 1, cython.cast(Precomputation, None)
        return True
