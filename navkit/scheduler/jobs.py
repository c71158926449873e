"""A world's requests: the public `Job`, and the scheduler that gives each its slices.

Jobs run in order of priority, and among equals in the order asked. A job of higher priority
interrupts the one that is running. To keep a stream of urgent jobs from starving an old one, the
oldest goes next once enough later ones have overtaken it.
"""

import heapq
import math
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, Generic, Protocol, TypeVar

from navkit.errors import CancelledError, InputError
from navkit.scheduler.budget import Budget
from navkit.scheduler.lock import SECONDS_PER_WAIT, MapLock

Result_co = TypeVar("Result_co", covariant=True)

# Each started job holds scratch space the size of the map, so few may be paused at once.
MAX_STARTED = 3
# When this many latecomers have gone ahead of the oldest job, it goes next.
MAX_OVERTAKERS = 8


class Work(Protocol[Result_co]):
    """The resumable work behind a job, such as a `PathRequest`."""

    def run(self, budget: Budget) -> bool:
        """Work until finished (true) or out of budget (false)."""

    def result(self) -> Result_co:
        """Do whatever work is left, with no budget, and return the answer."""

    def close(self) -> None:
        """Give back any scratch space. If the work is run again, it starts over."""


class Host(Protocol):
    """The map that the jobs work on, whose queued edits they must keep in step with."""

    lock: MapLock
    is_world_working: bool  # false while the game's own code runs, as in a callback

    def sync_edits(self) -> None:
        """Get the map ready to be read. It is called whenever a job is about to work."""

    def answerable(self) -> float:
        """A job may run if fewer edits than this had been queued when it was submitted."""


class Job(Generic[Result_co]):
    """A request that a world's ticks are working on.

    Jobs come from `World.request_path` and the other `request_` methods. Either poll `done`, or
    give the request an `on_done` callback.

    Examples:
        >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10)))
        >>> job = world.request_path((1, 1), (4, 5))
        >>> while not job.done:
        ...     report = world.tick(budget_ms=2)
        >>> job.result().length
        5.0
    """

    __slots__ = (
        "_edits_before",
        "_error",
        "_is_capped",
        "_is_external",
        "_number",
        "_on_done",
        "_priority",
        "_result",
        "_round",
        "_scheduler",
        "_work",
    )

    _result: Result_co

    def __init__(
        self,
        scheduler: "Scheduler",
        work: Work[Result_co] | None,
        priority: float,
        on_done: Callable[["Job[Result_co]"], object] | None,
        is_capped: bool,
    ) -> None:
        self._scheduler, self._priority, self._on_done = scheduler, priority, on_done
        self._work = work  # None once the job is done
        # True for the game's requests, and false for the world's own planning.
        self._is_capped = is_capped
        self._is_external = False  # it works on the game's own objects, which no snapshot holds
        self._error: Exception | None = None
        self._number, self._round = scheduler.submitted, scheduler.round
        self._edits_before = 0  # how many edits had been queued when it was submitted

    @property
    def id(self) -> int:
        """A number that stays the same in a restored world, where `World.find_job` takes it."""
        return self._number

    @property
    def on_done(self) -> Callable[["Job[Result_co]"], object] | None:
        """The function that is called with the job when it finishes, or None. It can be set.

        Callbacks are not saved, so a restored job has none until this is set.
        """
        return self._on_done

    @on_done.setter
    def on_done(self, on_done: Callable[["Job[Result_co]"], object] | None) -> None:
        check_callback(on_done)
        self._on_done = on_done

    @property
    def done(self) -> bool:
        """Whether it has finished, failed or been cancelled."""
        return self._work is None

    @property
    def cancelled(self) -> bool:
        """Whether it was cancelled, by `cancel` or by a rollback to before it was made."""
        return isinstance(self._error, CancelledError)

    @property
    def best_so_far(self) -> Result_co | None:
        """The result once the job is done, and before that an anytime request's best answer.

        It is None if there is no answer yet, or if the job failed or was cancelled.
        """
        if self._work is not None:
            return getattr(self._work, "best_so_far", None)
        return self._result if self._error is None else None

    @property
    def _is_starved(self) -> bool:
        return getattr(self._work, "is_starved", False)

    def result(self) -> Result_co:
        """Return the answer. An unfinished job is finished here and now, outside any budget.

        Raises:
            CancelledError: If the job was cancelled.
            Exception: Whatever the search raised.
        """
        if self._work is not None:
            with self._scheduler.lock:
                self._advance(None)
        if self._error is not None:
            raise self._error.with_traceback(None) if self.cancelled else self._error
        return self._result

    def cancel(self) -> bool:
        """Drop the job if it is unfinished. Its callback is not called.

        Returns:
            Whether it was unfinished.
        """
        with self._scheduler.lock:
            if self._work is None:
                return False
            self._error = CancelledError("this job was cancelled, and has no result")
            self._end(self._work)
        return True

    def _advance(self, budget: Budget | None) -> None:
        """Work within the budget, or with None to the end. Calls back if that finishes it."""
        work, on_done = self._work, self._on_done
        if work is None:
            return
        host = self._scheduler.host
        host.sync_edits()
        try:
            if budget is not None and not work.run(budget):
                return
            self._result = work.result()
        except Exception as error:
            self._error = error
        self._end(work)
        if on_done is not None:
            was_working, host.is_world_working = host.is_world_working, not self._is_capped
            try:
                on_done(self)
            finally:
                host.is_world_working = was_working

    def _end(self, work: Work[Result_co]) -> None:
        self._work = self._on_done = None
        self._scheduler.forget(self)
        work.close()

    def __repr__(self) -> str:
        return f"<Job {'cancelled' if self.cancelled else 'done' if self.done else 'waiting'}>"


def check_callback(on_done: object) -> None:
    if on_done is not None and not callable(on_done):
        raise InputError(f"on_done must be a function that takes the job, not {on_done!r}")


class Lane:
    """Jobs that wait for one budget: higher priority first, and among equals the oldest."""

    def __init__(self) -> None:
        self.unfinished: OrderedDict[int, Job[Any]] = OrderedDict()  # by id, oldest first
        self.queue: list[tuple[float, int]] = []  # a heap; it may name jobs that have left
        self.started: list[Job[Any]] = []  # the one that runs is last
        self.overtakers = 0  # latecomers that have gone ahead of the oldest job

    def add(self, job: Job[Any]) -> None:
        self.unfinished[job._number] = job
        heapq.heappush(self.queue, (-job._priority, job._number))

    def remove(self, job: Job[Any]) -> None:
        del self.unfinished[job._number]
        if job in self.started:
            self.started.remove(job)
        if len(self.queue) > 2 * len(self.unfinished) + 64:
            self._tidy_queue()

    def hand_external_jobs_to(self, other: "Lane") -> None:
        """Move the external jobs to another lane. They keep their progress."""
        for job in [job for job in self.unfinished.values() if job._is_external]:
            self.remove(job)
            other.add(job)
        self._tidy_queue()
        other.unfinished = OrderedDict(sorted(other.unfinished.items()))

    def _tidy_queue(self) -> None:
        self.queue = [entry for entry in self.queue if entry[1] in self.unfinished]
        heapq.heapify(self.queue)

    def next_job(self) -> Job[Any]:
        """Choose the job to run, and put it last in `started`."""
        queue, started = self.queue, self.started
        while queue and queue[0][1] not in self.unfinished:
            heapq.heappop(queue)
        if started and (not queue or -queue[0][0] <= started[-1]._priority):
            return started[-1]
        job = self.unfinished[queue[0][1]]
        oldest = next(iter(self.unfinished.values()))
        if job is oldest:
            self.overtakers = 0
        elif job._round > oldest._round:
            self.overtakers += 1
        if self.overtakers > MAX_OVERTAKERS:
            self.overtakers = 0
            job = oldest
            job._priority = math.inf
        else:
            heapq.heappop(queue)
        if job in started:
            started.remove(job)
        if len(started) == MAX_STARTED:
            self._put_back(started.pop(0))
        started.append(job)
        return job

    def _put_back(self, job: Job[Any]) -> None:
        """Queue a paused job again. It gives up its scratch space, and so its progress."""
        if job._work is not None:
            job._work.close()
        heapq.heappush(self.queue, (-job._priority, job._number))


class Scheduler:
    """Runs a world's jobs in slices, in the order that a `Lane` gives.

    A snapshot cannot hold an external job: one on the game's own graph, puzzle or replanner. Yet a
    restored world must repeat the original. So while ticks count work, external jobs wait in a
    lane of their own, with a budget of their own, and take nothing from the other jobs.
    """

    def __init__(self, host: Host) -> None:
        self.host, self.lock = host, host.lock
        self.submitted = 0  # how many jobs there have been; it gives each its id
        self.round = 0  # how often `run` has been called
        self._main, self._external = Lane(), Lane()
        self._is_external_apart = False  # if not, external jobs are in the main lane
        self._uncapped: list[Job[Any]] = []  # the world's own jobs

    def __len__(self) -> int:
        return len(self._main.unfinished) + len(self._external.unfinished)

    def submit(
        self,
        work: Work[Result_co],
        priority: float = 0,
        on_done: Callable[[Job[Result_co]], object] | None = None,
        is_capped: bool = True,
        is_external: bool = False,
    ) -> Job[Result_co]:
        """Queue some work. A capped job counts toward the most that may finish in one run."""
        self.submitted += 1
        job = Job(self, work, priority, on_done, is_capped)
        job._is_external = is_external
        self._lane_of(job).add(job)
        if not is_capped:
            self._uncapped.append(job)
        return job

    def cancelled_job(self, id: int) -> Job[Any]:
        """Stands for an external job that a snapshot has left out."""
        job: Job[Any] = Job(self, None, 0, None, True)
        job._number = id
        job._error = CancelledError(
            "this job was cancelled: a snapshot cannot hold a graph, a puzzle or a replanner"
        )
        return job

    def set_external_apart(self, is_apart: bool) -> None:
        if is_apart != self._is_external_apart:
            self._is_external_apart = is_apart
            if is_apart:
                self._main.hand_external_jobs_to(self._external)
            else:
                self._external.hand_external_jobs_to(self._main)

    def _lane_of(self, job: Job[Any]) -> Lane:
        return self._external if job._is_external and self._is_external_apart else self._main

    @property
    def is_starved(self) -> bool:
        """Whether edits keep making the running job start over."""
        return bool(self._main.started) and self._main.started[-1]._is_starved

    def unfinished(self) -> list[Job[Any]]:
        """Oldest first."""
        if not self._external.unfinished:
            return list(self._main.unfinished.values())
        jobs = self._main.unfinished | self._external.unfinished
        return [jobs[id] for id in sorted(jobs)]

    def requests(self) -> list[Job[Any]]:
        """The game's unfinished jobs, oldest first."""
        return [job for job in self.unfinished() if job._is_capped]

    def forget(self, job: Job[Any]) -> None:
        """Take a job that has ended off the lists."""
        self._lane_of(job).remove(job)
        if not job._is_capped:
            self._uncapped.remove(job)

    def run(self, budget: Budget, max_finished: float) -> None:
        """Run jobs until the budget is spent, doing at least one slice.

        A capped job waits for the queued edits that it should see, unless those are waiting for it.
        If a callback raises, the exception comes out, and the other jobs keep their places.
        """
        self.round += 1
        work = budget.work_unspent
        max_finished = self._run_lane(self._main, budget, max_finished)
        if self._external.unfinished:
            self._run_lane(self._external, Budget(work), max_finished)

    def _run_lane(self, lane: Lane, budget: Budget, max_finished: float) -> float:
        """Returns how many more jobs may finish."""
        uncapped = self._uncapped if lane is self._main else []
        is_held_up = False
        while lane.unfinished:
            may_finish = max_finished > 0 and not is_held_up
            if not (may_finish or uncapped):
                break
            job = lane.next_job() if may_finish else uncapped[0]
            is_early = job._is_capped and job._edits_before >= self.host.answerable()
            if is_early and not (budget.edits_can_wait and job._is_starved):
                is_held_up = True
                continue
            job._advance(budget)
            max_finished -= job._is_capped and job.done
            if not (job.done and budget.remains()):
                break
        return max_finished


WORK_PER_SLICE = 200_000  # Ctrl-C gets through between slices

Result = TypeVar("Result")


class Resumable(Protocol):
    """Any work that can pause. `run` returns whether it has finished."""

    def run(self, budget: Budget) -> bool: ...


def finish(work: Resumable) -> None:
    """Run work to its end, for a blocking call."""
    while not work.run(Budget(WORK_PER_SLICE)):
        pass


def result_of(future: Future[Result]) -> Result:
    """Wait for a future's result in a way that Ctrl-C can interrupt."""
    while not future.done():
        wait([future], SECONDS_PER_WAIT)
    return future.result()
