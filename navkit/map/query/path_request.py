"""A path query as resumable work, for `World.request_path` and `Map.step_path`.

This is the counterpart of Detour's sliced path queries, but it drives the same `PathSearch` as a
blocking call. An anytime request follows ARA* (Likhachev, Gordon and Thrun, 2003): it finds a path
with an inflated heuristic, and searches again at lower weights until the weight is 1.
"""

from typing import Any

import cython

from navkit.geometry.positions import as_position, point_of
from navkit.geometry.records import Position
from navkit.geometry.scalars import as_flag, as_number
from navkit.map.query.path import Path, found_path, pay_for_guide
from navkit.map.query.path_search import PathSearch
from navkit.map.query.queries import PathOptions
from navkit.map.query.thing import Thing
from navkit.native import Bool, f64, i64, kernel
from navkit.scheduler.budget import MAX_RESTARTS, Budget
from navkit.scheduler.starvation import haste_after, is_hopeless, top_up

FIRST_ANYTIME_WEIGHT = 3.0
# Each round keeps this share of the weight's excess over 1, until too little is left to matter.
ANYTIME_SHRINK = 0.25
LAST_ANYTIME_WEIGHT = 1.05


@kernel(gc=False)
class PathRequest:
    """One such query. An edit of the map makes it start over.

    It borrows a search, with its scratch space, only from its first slice to its last.
    """

    options: PathOptions
    start: Position
    goal: Position  # unless it is a thing
    thing: Thing  # None if the goal is a point
    stop_distance: f64
    is_anytime: Bool
    weight: f64  # of the present round
    search: PathSearch  # valid only while `is_running`
    is_running: Bool
    is_done: Bool
    path: Path  # the best so far, or None
    version: i64  # of the map that `options` are for
    last_version: i64  # the backend's `last_version` when the search was borrowed
    restarts: i64  # how often edits have made it start over
    first_weight: f64  # `weight` and `path` as they were when the search was borrowed
    first_path: Path
    spent: i64  # the units of work done since then

    def __init__(
        self,
        start: object,
        goal: object,
        options: PathOptions,
        anytime: object = False,
        stop_distance: object = 0,
    ) -> None:
        self.start = as_position(start, "start", options.query_filter.backend.up)
        if isinstance(goal, Thing):
            self.thing = goal
        else:
            self.goal = as_position(goal, "goal", options.query_filter.backend.up)
        self.stop_distance = as_number(stop_distance, "stop_distance")
        self.options, self.is_anytime = options, as_flag(anytime, "anytime")
        self.version = options.queries.backend.version
        self._forget_rounds()

    @kernel(gil=True)
    def follow_map(self) -> Bool:
        """Start over if the map has changed, and return whether it had."""
        if self.is_done or self.version == self.options.queries.backend.version:
            return False
        self.restarts += self.is_running
        self.close()
        self.options = self.options.renewed()
        self.version = self.options.queries.backend.version
        self._forget_rounds()
        return True

    @kernel(gil=True)
    def _forget_rounds(self) -> None:
        self.weight, self.path = self.options.values.weight, cython.cast(Path, None)
        if self.is_anytime and self.weight == 1:
            self.weight = FIRST_ANYTIME_WEIGHT

    @property
    def best_so_far(self) -> Path | None:
        return self.path

    @property
    def is_starved(self) -> bool:
        return self.restarts >= MAX_RESTARTS

    def run(self, budget: Budget) -> bool:
        """Work until finished (true) or out of budget (false)."""
        if self.follow_map():
            self.weight *= haste_after(self.restarts)
        if is_hopeless(self.restarts):
            return self._advance(Budget())
        top_up(budget, self.restarts)
        return self._advance(budget)

    @kernel(gil=True)
    def _advance(self, budget: Budget) -> Bool:
        try:
            while not self.is_done:
                self._start()
                self.spent += budget.unspent()
                has_ended: Bool = self.search.advance(budget)
                budget.spend(has_ended)
                self.spent -= budget.unspent()
                if not has_ended:
                    return False
                self._end_round(self.restarts > MAX_RESTARTS)
        except MemoryError:
            self._drop_search()
            raise
        return True

    def result(self) -> Path:
        """Do what is left of the work, and return the path."""
        self.follow_map()
        try:
            while not self.is_done:
                self._start()
                self.search.finish()
                self._end_round(False)
        except MemoryError:
            self._drop_search()
            raise
        return self.path

    def bookmark(self) -> tuple[Any, ...]:
        """Whether it is current, its restarts, a weight and a path, and the work since those."""
        if self.version != self.options.queries.backend.version:
            return False, self.restarts + self.is_running, 1.0, None, -1
        if self.is_running:
            return True, self.restarts, self.first_weight, self.first_path, self.spent
        return True, self.restarts, self.weight, self.path, -1

    def return_to(self, bookmark: tuple[Any, ...]) -> None:
        """Go back to a bookmark by redoing its work. The map must be as it was then."""
        is_undisturbed: Bool = self.last_version == self.options.queries.backend.last_version
        if is_undisturbed and not self.is_done and bookmark[0] and bookmark == self.bookmark():
            return
        self.close()
        self.is_done, self.version, self.path = False, -1, cython.cast(Path, None)
        is_current, self.restarts, weight, path, spent = bookmark
        if is_current:
            self.follow_map()
            self.weight, self.path = weight, path
        if spent >= 0:
            self._advance(Budget(spent))

    def describe(self) -> dict[str, Any]:
        values = self.options.values
        return {
            "start": point_of(self.start, self.options.query_filter.backend.up),
            "goal": point_of(self.goal, self.options.query_filter.backend.up),
            "thing": self.thing,
            "stop_distance": self.stop_distance,
            "anytime": self.is_anytime,
            "radius": values.radius,
            "weight": values.weight,
            "costs": self.options.query_filter.costs,
            "partial": values.partial != 0,
            "smooth": values.smooth != 0,
            "algorithm": self.options.algorithm,
            "heuristic": self.options.heuristic,
        }

    def name_method(self, algorithm: object, heuristic: object) -> None:
        """Set these two for a restored request. They are checked when it next runs."""
        self.options.algorithm, self.options.heuristic, self.version = algorithm, heuristic, -1

    @kernel(public=True)
    def close(self) -> None:
        """Give the search back. If the request runs again, its present round starts over."""
        if self.is_running:
            self.is_running = False
            self.search.release()

    @kernel(gil=True)
    def _drop_search(self) -> None:
        """A search that has run out of memory is neither continued nor lent again."""
        self.is_running = False

    @kernel(gil=True)
    def _start(self) -> None:
        if not self.is_running:
            self.search = self.options.query_filter.borrow_search()
            self.is_running, self.spent = True, 0
            self.last_version = self.options.queries.backend.last_version
            self.first_weight, self.first_path = self.weight, self.path
            options = self.options.values
            options.weight, options.is_anytime = self.weight, self.is_anytime
            self.search.begin_to_either(
                self.start, self.goal, self.thing, self.stop_distance, options
            )

    @kernel(gil=True)
    def _end_round(self, is_hurried: Bool) -> None:
        """Keep the round's path unless it is dearer, and begin the next round if there is one."""
        path = found_path(self.search, self.options.query_filter)
        if self.path is not None and self.path.total_cost < path.total_cost:
            self.path = self.path.with_bound(path.suboptimality)
        else:
            self.path = path
        is_last: Bool = is_hurried or not self.is_anytime or self.weight == 1
        self.is_done = is_last or path.point_count == 0
        if self.is_done:
            self.close()
            pay_for_guide(path, self.options.query_filter)
            return
        self.weight = 1 + ANYTIME_SHRINK * (self.weight - 1)
        if self.weight < LAST_ANYTIME_WEIGHT:
            self.weight = 1
        self.search.tighten(self.weight)
