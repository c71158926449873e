import itertools

import pytest

import navkit
from navkit import CancelledError, InputError, NavkitError, World
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import MAX_STARTED, Scheduler
from tests.scenes import random_scene
from tests.shapes import FENCE, box_less

ENDS = (4, 1), (6, 1)


@pytest.fixture
def world():
    return World(box_less(FENCE))


def drain(world, work=50):
    ticks = 1
    while world.tick(work=work, dt=0).pending:
        ticks += 1
        assert ticks < 100_000
    return ticks


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("algorithm", ["exact", "astar"])
def test_slicing_does_not_change_the_answer(seed, algorithm):
    mesh = random_scene(seed).mesh
    world, asked = World(mesh), []
    for index, ends in enumerate(mesh.random_points(40, seed=seed).reshape(-1, 2, 2)):
        options = {"radius": 0.3 * (index % 3), "partial": index % 2, "algorithm": algorithm}
        job = world.request_path(*ends, priority=index % 7, **options)
        world.tick(work=1, dt=0)
        asked.append((job, mesh.find_path(*ends, **options)))
    assert drain(world, work=1) > len(asked)
    for job, path in asked:
        assert (job.result().status, job.result().points) == (path.status, path.points)


def test_priority_then_arrival_decides_the_order(world):
    order = []
    for name, priority in enumerate([0, 5, -1, 5, 2] * 6):
        world.request_path(
            *ENDS, priority=priority, on_done=lambda _, key=(-priority, name): order.append(key)
        )
    drain(world, work=3)
    assert len(order) == 30
    assert order == sorted(order)


def test_urgent_request_interrupts_a_running_one(world):
    jobs = []
    for priority in range(MAX_STARTED + 2):
        jobs.append(world.request_path(*ENDS, priority=priority))
        world.tick(work=1, dt=0)
    while not jobs[-1].done:
        world.tick(work=1, dt=0)
    assert not any(job.done for job in jobs[:-1])
    drain(world)
    assert [job.result().points for job in jobs] == [jobs[-1].result().points] * len(jobs)


@pytest.mark.parametrize("cancel", [False, True])
def test_nothing_starves(world, cancel):
    humble = world.request_path(*ENDS, priority=-1e9)
    for priority in range(500):
        rival = world.request_path(*ENDS, priority=priority)
        world.tick(work=5, dt=0)
        if cancel:
            rival.cancel()
    assert humble.done


def test_cancelling(world):
    called = []
    running, waiting, kept = (world.request_path(*ENDS, on_done=called.append) for _ in range(3))
    world.tick(work=1, dt=0)
    assert [running.cancel(), waiting.cancel(), waiting.cancel()] == [True, True, False]
    assert world.tick(work=1, dt=0).pending == 1
    drain(world)
    assert (called, running.done, running.cancelled, kept.cancel()) == ([kept], True, True, False)
    with pytest.raises(CancelledError):
        running.result()


def test_result_finishes_the_job_and_calls_back_once(world):
    called = []
    job = world.request_path(*ENDS, on_done=lambda job: called.append(job.result().length))
    world.tick(work=1, dt=0)
    assert job.result().length == pytest.approx(14.142136)
    assert world.tick(1).pending == 0
    assert called == [job.result().length]


def test_cap_on_requests_a_tick():
    world = World(box_less(FENCE), max_requests_per_tick=3)
    for _ in range(7):
        world.request_path(*ENDS)
    assert [world.tick(work=10**6, dt=0).pending for _ in range(3)] == [4, 1, 0]


@pytest.mark.parametrize("budget_ms", [0, -5])
def test_no_budget_still_plans_a_little(world, budget_ms):
    jobs = [world.request_path(*ENDS) for _ in range(5)]
    assert world.tick(budget_ms).pending >= 4
    for _ in range(100):
        world.tick(budget_ms)
    assert all(job.done for job in jobs)


def test_raising_callback_loses_no_job_and_no_event(world):
    agent = world.add_agent((1, 1), radius=0.5, max_speed=1)
    agent.move_to((1, 1.5))
    drain(world)
    jobs = [world.request_path(*ENDS, on_done=lambda _: 1 / 0), world.request_path(*ENDS)]
    with pytest.raises(ZeroDivisionError):
        world.tick(work=10**6, dt=1)
    report = world.tick(work=10**6, dt=1)
    assert [job.done for job in jobs] == [True, True]
    assert [event.agent for event in report.events] == [agent]


def test_callbacks_may_request_and_cancel_but_not_tick(world):
    later = []
    world.request_path(
        *ENDS, on_done=lambda _: (doomed.cancel(), later.append(world.request_path(*ENDS)))
    )
    doomed = world.request_path(*ENDS)
    drain(world)
    assert doomed.cancelled
    assert later[0].result()
    world.request_path(*ENDS, on_done=lambda _: world.tick(1))
    with pytest.raises(NavkitError, match="during a tick"):
        drain(world)


class Chore:
    """Work that takes a number of slices, and notes while it holds scratch space."""

    def __init__(self, slices, holding, error=None):
        self.slices, self.holding, self.error = slices, holding, error

    def run(self, budget):
        self.holding.add(self)
        if self.error:
            raise self.error
        self.slices -= 1
        return self.slices <= 0

    def result(self):
        return "done"

    def close(self):
        self.holding.discard(self)


def test_raising_job_loses_no_other():
    scheduler, holding = Scheduler(World(navkit.Grid([[1]])).map._editor), set()
    broken, sound = (
        scheduler.submit(Chore(1, holding, KeyError("boom"))),
        scheduler.submit(Chore(1, holding)),
    )
    scheduler.run(Budget(), 10)
    assert (broken.done, sound.done, sound.result(), holding) == (True, True, "done", set())
    with pytest.raises(KeyError, match="boom"):
        broken.result()


def test_few_jobs_hold_scratch_space_at_once():
    scheduler, holding, jobs = Scheduler(World(navkit.Grid([[1]])).map._editor), set(), []
    for priority in itertools.islice(itertools.cycle(range(23)), 200):
        jobs.append(scheduler.submit(Chore(4, holding), priority))
        scheduler.run(Budget(), 10)
        assert len(holding) <= MAX_STARTED
    while scheduler:
        scheduler.run(Budget(), 10)
    assert all(job.done for job in jobs)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda world: world.tick(), "either budget_ms or work"),
        (lambda world: world.tick(1, work=1, dt=1), "needs one budget"),
        (lambda world: world.tick(work=1), "needs dt"),
        (lambda world: world.tick(work=1.5, dt=1), "whole number"),
        (lambda world: world.tick(float("nan")), "budget_ms"),
        (lambda world: world.tick(1, dt=-1), "dt must be"),
        (lambda world: world.request_path((1, None), (1, 1)), "start"),
        (lambda world: world.request_path(*ENDS, priority=float("nan")), "priority"),
        (lambda world: world.request_path(*ENDS, on_done=3), "on_done"),
        (lambda world: World("level.wkt"), "map must be"),
    ],
)
def test_bad_input_changes_nothing(world, call, cause):
    with pytest.raises(InputError, match=cause):
        call(world)
    assert world.tick(work=1, dt=0).pending == 0
