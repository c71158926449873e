"""Jobs by priority, sliced under a budget, so that none waits for ever."""

import heapq
import math
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from navkit._kernels import Budget, Turn
from navkit.errors import CancelledError, InputError

Result_co = TypeVar("Result_co", covariant=True)

# Each started job holds scratch space the size of the map, so few may be paused at once.
MOST_STARTED = 3
# When this many latecomers have gone ahead of the oldest job, it goes next.
MOST_OVERTAKERS = 8


class Work(Protocol[Result_co]):
    def run(self, budget: Budget) -> bool:
        """Go on until finished (true) or out of budget (false)."""

    def result(self) -> Result_co:
        """Finish, whatever it takes."""

    def close(self) -> None:
        """Give back any scratch space. If it is run again, it starts over."""


class Host(Protocol):
    """Whatever the jobs work on, which has edits of its own to make."""

    turn: Turn
    is_world_working: bool

    def settle(self) -> None:
        """Called whenever a job is about to work."""


class Job(Generic[Result_co]):
    """A request that ticks are working on."""

    __slots__ = (
        "_edits_before",
        "_error",
        "_is_capped",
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
        work: Work[Result_co],
        priority: float,
        on_done: Callable[["Job[Result_co]"], object] | None,
        is_capped: bool,
    ) -> None:
        self._scheduler, self._priority, self._on_done = scheduler, priority, on_done
        self._work: Work[Result_co] | None = work
        self._is_capped = is_capped
        self._error: Exception | None = None
        self._number, self._round = scheduler.submitted, scheduler.round
        self._edits_before = 0

    @property
    def id(self) -> int:
        """It stays the same in a restored world, whose `find_job` finds it again."""
        return self._number

    @property
    def on_done(self) -> Callable[["Job[Result_co]"], object] | None:
        """What is called when it finishes. A restored job has none until this is set."""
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
        return isinstance(self._error, CancelledError)

    @property
    def best_so_far(self) -> Result_co | None:
        """The result; before that, an anytime request's best answer yet; or else None."""
        if self._work is not None:
            return getattr(self._work, "best_so_far", None)
        return self._result if self._error is None else None

    @property
    def _is_starved(self) -> bool:
        return getattr(self._work, "is_starved", False)

    def result(self) -> Result_co:
        """The answer. An unfinished job is finished here and now, outside any budget."""
        if self._work is not None:
            with self._scheduler.turn:
                self._advance(None)
        if self._error is not None:
            raise self._error.with_traceback(None) if self.cancelled else self._error
        return self._result

    def cancel(self) -> bool:
        """Drop an unfinished job; its callback is not called. Returns whether it was unfinished."""
        with self._scheduler.turn:
            if self._work is None:
                return False
            self._error = CancelledError("this job was cancelled, and has no result")
            self._end(self._work)
        return True

    def _advance(self, budget: Budget | None) -> None:
        work, on_done = self._work, self._on_done
        if work is None:
            return
        host = self._scheduler.host
        host.settle()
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


class Agenda(NamedTuple):
    """All that a scheduler knows, apart from how far each piece of work has got."""

    jobs: list[tuple[Job[Any], Any, float, Any]]  # each with its work, priority and callback
    queue: list[tuple[float, int]]
    started: list[Job[Any]]
    submitted: int
    round: int
    overtakers: int


class Scheduler:
    """Higher priority first, and first come first served among equals."""

    def __init__(self, host: Host) -> None:
        self.host, self.turn = host, host.turn
        self.submitted = 0
        self.round = 0
        self._unfinished: OrderedDict[int, Job[Any]] = OrderedDict()  # oldest first
        self._queue: list[tuple[float, int]] = []  # may still name jobs that have left it
        self._started: list[Job[Any]] = []  # the one that runs is last
        self._uncapped: list[Job[Any]] = []
        self._overtakers = 0

    def __len__(self) -> int:
        return len(self._unfinished)

    def submit(
        self,
        work: Work[Result_co],
        priority: float = 0,
        on_done: Callable[[Job[Result_co]], object] | None = None,
        is_capped: bool = True,
    ) -> Job[Result_co]:
        """`is_capped` says whether it counts toward the most that may finish in one run."""
        self.submitted += 1
        job = Job(self, work, priority, on_done, is_capped)
        self._unfinished[job._number] = job
        heapq.heappush(self._queue, (-priority, job._number))
        if not is_capped:
            self._uncapped.append(job)
        return job

    @property
    def is_starved(self) -> bool:
        """Whether edits keep making the job in hand start over."""
        return bool(self._started) and self._started[-1]._is_starved

    def requests(self) -> list[Job[Any]]:
        return [job for job in self._unfinished.values() if job._is_capped]

    def agenda(self) -> Agenda:
        jobs = [(job, job._work, job._priority, job._on_done) for job in self._unfinished.values()]
        counts = self.submitted, self.round, self._overtakers
        return Agenda(jobs, self._queue.copy(), self._started.copy(), *counts)

    def return_to(self, agenda: Agenda) -> None:
        """Its jobs are unfinished again, and all others are cancelled."""
        jobs = OrderedDict((job._number, job) for job, *_ in agenda.jobs)
        for job in list(self._unfinished.values()):
            if jobs.get(job._number) is not job:
                job.cancel()
        for job, work, priority, on_done in agenda.jobs:
            job._work, job._priority, job._on_done, job._error = work, priority, on_done, None
        self._unfinished, self._queue, self._started = (
            jobs,
            agenda.queue.copy(),
            agenda.started.copy(),
        )
        self._uncapped = [job for job in jobs.values() if not job._is_capped]
        self.submitted, self.round, self._overtakers = (
            agenda.submitted,
            agenda.round,
            agenda.overtakers,
        )

    def forget(self, job: Job[Any]) -> None:
        del self._unfinished[job._number]
        if job in self._started:
            self._started.remove(job)
        if not job._is_capped:
            self._uncapped.remove(job)
        if len(self._queue) > 2 * len(self._unfinished) + 64:
            self._queue = [entry for entry in self._queue if entry[1] in self._unfinished]
            heapq.heapify(self._queue)

    def run(self, budget: Budget, most_finished: float, answerable: Callable[[], float]) -> None:
        """Does at least one slice. A callback's exception comes out; the rest keep their turn.

        A capped job waits unless its count of earlier edits is below what `answerable` gives, or
        the edits are waiting for it.
        """
        self.round += 1
        while self._unfinished and (most_finished > 0 or self._uncapped):
            job = self._next_job() if most_finished > 0 else self._uncapped[0]
            is_early = job._is_capped and job._edits_before >= answerable()
            if is_early and not (budget.is_patient and job._is_starved):
                most_finished = 0
                continue
            job._advance(budget)
            most_finished -= job._is_capped
            if not (job.done and budget.remains()):
                return

    def _next_job(self) -> Job[Any]:
        queue, started = self._queue, self._started
        while queue and queue[0][1] not in self._unfinished:
            heapq.heappop(queue)
        if started and (not queue or -queue[0][0] <= started[-1]._priority):
            return started[-1]
        job = self._unfinished[queue[0][1]]
        oldest = next(iter(self._unfinished.values()))
        if job is oldest:
            self._overtakers = 0
        elif job._round > oldest._round:
            self._overtakers += 1
        if self._overtakers > MOST_OVERTAKERS:
            self._overtakers = 0
            job = oldest
            job._priority = math.inf
        else:
            heapq.heappop(queue)
        if job in started:
            started.remove(job)
        if len(started) == MOST_STARTED:
            self._put_back(started.pop(0))
        started.append(job)
        return job

    def _put_back(self, job: Job[Any]) -> None:
        """It gives up its scratch space, and with that its progress."""
        if job._work is not None:
            job._work.close()
        heapq.heappush(self._queue, (-job._priority, job._number))
