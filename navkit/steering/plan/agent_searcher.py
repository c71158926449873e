"""What the planner and the path optimiser share: a resumable path search for one agent at a time.

An edit of the map makes a search start over, and `scheduler.starvation` says what follows if that
keeps happening.
"""

from typing import TypeAlias

import cython

from navkit.geometry.records import Position
from navkit.map.backend import QueryFilter
from navkit.map.query.interfaces import plain_options
from navkit.map.query.path_search import PathSearch
from navkit.map.records import TO_THE_POINTS, Location
from navkit.native import Bool, Writable, f64, i32, kernel
from navkit.scheduler.budget import MAX_RESTARTS, Budget
from navkit.scheduler.starvation import haste_after, is_hopeless
from navkit.steering.command.orders import Orders
from navkit.steering.follow.courses import Courses
from navkit.steering.pool import AgentPool
from navkit.steering.thing_order import ThingOrder

SearchProgress: TypeAlias = "tuple[Location, Position, float, int]"


@kernel
class AgentSearcher:
    """The base class of the jobs that search paths for the agents in a queue."""

    pool: AgentPool
    courses: Courses
    slot: Writable[i32]  # of the agent being served, or -1
    restarts: Writable[i32]
    query_filter: Writable[QueryFilter]  # of that agent
    # This and the next are for the search under way, and are None unless it has them.
    thing_order: Writable[ThingOrder]  # whose thing is its goal
    link_waits: Writable[
        list[tuple[int, float]] | None
    ]  # by the link's id: what is added to its cost
    search: PathSearch  # borrowed from the filter's backend; None while nothing is borrowed

    def __init__(self, orders: Orders) -> None:
        self.pool, self.courses, self.slot = orders.pool, orders.courses, -1

    @property
    def is_starved(self) -> bool:
        return self._starves()

    @kernel(gil=True)
    def _starves(self) -> Bool:
        return self.slot >= 0 and self.restarts >= MAX_RESTARTS

    @kernel(gil=True)
    def _allowance(self, budget: Budget) -> Budget:
        """The budget that the work under way may spend: `budget`, or an unlimited one."""
        return Budget() if is_hopeless(self.restarts) and self._starves() else budget

    @kernel(gil=True)
    def _serve(self, slot: i32) -> None:
        self.slot = slot
        self.query_filter = self.pool.filter_of(slot)
        self.thing_order, self.link_waits = cython.cast(ThingOrder, None), None

    @kernel(gil=True)
    def _takes_links(self) -> Bool:
        """Whether the path that is searched next may use links."""
        return True

    @kernel(gil=True)
    def _allows_partial(self) -> Bool:
        """Whether that path may end short of a goal that cannot be reached."""
        return True

    @kernel(gil=True)
    def begin_search(self, start: Location, goal: Position, radius: f64) -> None:
        """Start a search for a body of this radius, with the filter of the agent being served."""
        backend = self.query_filter.backend
        radius = self.pool.backend.effective_radius(radius)
        options = plain_options(radius, 0, self._allows_partial(), self._takes_links())
        options.smooth = TO_THE_POINTS
        options.weight = haste_after(self.restarts)
        options = backend.choose_method("auto", "auto", self.query_filter, options)
        if self.search is None or not backend.has_lent(self.search):
            self.release_search()
            self.search = backend.borrow_search()
        self.search.set_filter(self.query_filter)
        for link_id, wait in self.link_waits or ():
            self.search.link_search.add_surcharge(link_id, wait)
        if self.thing_order is None:
            self.search.begin_from(start, goal, options)
        else:
            self.search.begin_to_thing(
                start, self.thing_order.thing, self.thing_order.stop_distance, options
            )

    @kernel(gil=True)
    def release_search(self) -> None:
        """Give the search's scratch space back to the map."""
        if self.search is not None:
            self.search.release()
            self.search = cython.cast(PathSearch, None)

    def abandon(self) -> None:
        """Drop the work in hand, which ran out of memory. Its search is not lent again."""
        self.search = cython.cast(PathSearch, None)

    def is_searching(self) -> bool:
        """Whether a search is under way, and will not have to start over for an edit."""
        return self.slot >= 0 and not self.pool.is_behind()

    @property
    def search_progress(self) -> SearchProgress | None:
        """What is saved of a search: its start, goal and radius, and the work that it has had.

        Setting it runs the search again that far.
        """
        if not self.is_searching():
            return None
        goal = Position(self.search.goal.point, self.search.goal_height)
        return self.search.given_start, goal, self.search.options.radius, self.search.spent

    @search_progress.setter
    def search_progress(self, progress: SearchProgress | None) -> None:
        if progress is not None:
            self.begin_search(progress[0], progress[1], progress[2])
            self.search.advance(Budget(progress[3]))
