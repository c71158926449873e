"""The parts of a world, as its ticks and the saving code see them."""

import functools
import math

from navkit.fields.cache import FieldCache
from navkit.geometry.scratch import expect_frames
from navkit.map.map import Map
from navkit.scheduler.jobs import Job, Scheduler
from navkit.steering.agents import Event, Handles
from navkit.steering.command.orders import Orders
from navkit.steering.plan.course_checker import CourseChecker
from navkit.steering.plan.field_use import count_field_users
from navkit.steering.plan.invalidation import PathInvalidator
from navkit.steering.plan.path_optimizer import PathOptimizer
from navkit.steering.plan.planner import Planner
from navkit.steering.pool import AgentPool
from navkit.steering.step.crowd import Crowd


class WorldParts:
    """Makes the parts and joins them up. It also keeps the few values that belong to none."""

    def __init__(self, map: Map, workers: int, moves_agents: bool) -> None:
        self.map = map
        expect_frames()
        with map._lock:
            self._listener = map._editor.new_listener()
        self.scheduler, self.cache = Scheduler(map._editor), FieldCache(map)
        self.pool = AgentPool(map._queries)
        self.orders = orders = Orders(self.pool)
        self.crowd = Crowd(orders, workers, moves_agents)
        self.handles = Handles(orders, self.crowd, self.cache)
        self.planner, self.optimizer = Planner(orders), PathOptimizer(orders)
        self.cache.count_users = functools.partial(count_field_users, self.planner)
        self.course_checker = CourseChecker(orders.courses)
        self.invalidator = PathInvalidator(
            orders, self.planner, self.optimizer, self.course_checker, self._listener.changes
        )
        self.is_planning = False  # the planner's job is in the scheduler
        self.reviews = 0  # how many ticks have had paths to optimise
        self.events: list[Event] = []  # those that no tick has reported yet
        self.lost_jobs: list[int] = []  # the ids of those that a snapshot left out

    def follow_edits(self, deadline: float) -> None:
        """Bring the agents up to date with the map. Courses that are unchecked by then wait."""
        self.course_checker.deadline = deadline
        self.pool.follow_map()
        self.course_checker.run()

    def finish_checks(self) -> None:
        """Check the courses that a deadline has left, since that they wait is never saved."""
        if self.course_checker.waiting:
            self.follow_edits(math.inf)

    def queue_planner(self) -> None:
        """Queue a round of the agents' own plans as a job, so they take turns with requests."""
        if not self.is_planning and self.planner.waiting:
            self.is_planning = True
            self.planner.begin_round()
            self.scheduler.submit(self.planner, on_done=self.end_round, is_capped=False)

    def end_round(self, job: Job[None]) -> None:
        """The callback of the planner's job."""
        self.is_planning = False
        self.queue_planner()
        job.result()

    def resume(self) -> None:
        """Call once its state has been restored."""
        self.course_checker.forget()
        self.crowd.resume()
