"""What the planner and the path optimiser share: a resumable path search for one agent at a time.

An edit of the map makes a search start over. So that steady edits cannot keep a long search from
ever finishing, the restarts are counted, and a search with too many is "starved". Edits then wait
for a starved search if they can. If they cannot, each further attempt is greedier, and so shorter,
than the last. Only if that fails too does the search ignore its budget.
"""

from typing import TypeAlias

import cython

from navkit.geometry.records import Position
from navkit.map.backend import QueryFilter
from navkit.map.query.interfaces import plain_options
from navkit.map.query.path_search import PathSearch
from navkit.map.records import TO_THE_POINTS, Location
from navkit.native import INFINITY, Bool, Writable, f64, i32, kernel
from navkit.scheduler.budget import HASTE_PER_RESTART, MAX_HASTE, MAX_RESTARTS, Budget
from navkit.steering.command.orders import Orders
from navkit.steering.follow.courses import Courses
from navkit.steering.pool import AgentPool
from navkit.steering.thing_order import ThingOrder

SearchProgress: TypeAlias = "tuple[Location, Position, float, int]"

STARVED_WORK = 8000  # a starved search gets at least this much in a tick, which is under 1 ms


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
        is_hopeless: Bool = self._haste() > MAX_HASTE
        return Budget() if is_hopeless and self._starves() and not budget.edits_can_wait else budget

    @kernel(gil=True)
    def _haste(self) -> f64:
        """The weight of the present attempt."""
        haste, restarts = 1.0, self.restarts
        while restarts > MAX_RESTARTS and haste <= MAX_HASTE:
            haste, restarts = haste * HASTE_PER_RESTART, restarts - 1
        return haste

    @kernel(gil=True)
    def _top_up(self, budget: Budget) -> None:
        """Call once at the start of a run. A deadline, if there is one, still holds."""
        if self.restarts >= MAX_RESTARTS and budget.deadline == INFINITY:
            budget.work_left = max(budget.work_left, STARVED_WORK)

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
        options.weight = self._haste()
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
