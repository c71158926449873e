import math

import pytest

import navkit
from examples.sliding_tiles import GOAL, slides
from navkit import Graph, InputError
from tests.graphs.samples import roads
from tests.graphs.test_solve import ALGORITHMS, count_up, manhattan


@pytest.fixture
def world():
    return navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 1, 1)))


@pytest.fixture
def graph():
    points, ends, costs = roads(2000)
    return Graph(zip(*ends.T.tolist(), costs, strict=True), positions=dict(enumerate(points)))


def ticks_to_finish(world, work):
    count = 1
    while world.tick(work=work, dt=0).pending:
        count += 1
    return count


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_sliced_puzzle_has_the_same_answer(world, algorithm):
    puzzle = (4, 1, 3, 7, 0, 5, 8, 2, 6), GOAL, slides
    job = world.request_solve(*puzzle, heuristic=manhattan, algorithm=algorithm)
    assert ticks_to_finish(world, 1) >= job.result().expanded > 5
    assert job.result() == navkit.solve(*puzzle, heuristic=manhattan, algorithm=algorithm)


def test_routes_that_interrupt_each_other(world, graph):
    jobs = []
    for goal in range(1, 9):
        jobs.append(world.request_route(graph, 0, goal, priority=goal, anytime=goal % 2))
        world.tick(work=5, dt=0)
    ticks_to_finish(world, 7)
    for goal, job in enumerate(jobs, 1):
        blocking = list(graph.anytime_paths(0, goal))[-1] if goal % 2 else graph.find_path(0, goal)
        assert job.result() == blocking


def test_an_anytime_route_comes_early(world, graph):
    job, costs = world.request_route(graph, 0, 50, anytime=True), []
    while world.tick(work=5, dt=0).pending:
        costs += [job.best_so_far.cost] if job.best_so_far else []
    assert costs == sorted(costs, reverse=True)
    assert costs[0] > job.result().cost == pytest.approx(graph.find_path(0, 50).cost)


def test_a_sliced_repair_has_the_same_answer(world, graph):
    sliced, blocking = graph.replanner(0, 50), graph.replanner(0, 50)
    for _ in range(2):
        job = world.request_replan(sliced)
        assert ticks_to_finish(world, 1) > 10
        assert job.result() == blocking.path()
        graph.set_cost(*job.result().nodes[5:7], math.inf)


@pytest.mark.parametrize("algorithm", ["astar", "ida"])
def test_the_clock_is_read_after_each_callback(world, algorithm):
    calls = []

    def successors(number):
        calls.append(number)
        return count_up(number)

    world.request_solve(1, 0, successors, algorithm=algorithm)
    world.tick(budget_ms=0, dt=0)
    assert len(calls) == 1


def test_a_failed_job_spares_the_others(world):
    bad, good = world.request_solve(0, 1, lambda n: 1 / n), world.request_solve(1, 9, count_up)
    ticks_to_finish(world, 10)
    assert good.result().cost == 4
    with pytest.raises(ZeroDivisionError):
        bad.result()


def test_mistakes_are_refused_at_once(world, graph):
    for request, cause in (
        (lambda: world.request_solve([], 1, count_up), "hashable"),
        (lambda: world.request_route(graph, 0, "nowhere"), "nowhere"),
        (lambda: world.request_route({}, 0, 1), "Graph"),
        (lambda: world.request_replan(graph), "Replanner"),
    ):
        with pytest.raises(InputError, match=cause):
            request()


@pytest.mark.parametrize("options", [{}, {"algorithm": "ida"}, {"algorithm": "sma"}, None])
def test_a_rollback_takes_a_request_back_to_where_it_was(options):
    world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 1, 1)))
    if options is None:
        graph = navkit.Graph([(node, node + step, step) for node in range(90) for step in (1, 2)])
        job = world.request_route(graph, 0, 90, anytime=True, heuristic=lambda node: 0)
    else:
        job = world.request_solve(0, 40, lambda number: [(number + 1, 1)], **options)
    world.tick(work=7, dt=0)
    checkpoint, futures = world.checkpoint(), []
    for _ in range(2):
        ticks = next(count for count in range(9999) if not world.tick(work=3, dt=0).pending)
        futures.append((ticks, job.result().nodes, job.result().expanded))
        world.rollback(checkpoint)
    assert futures[0] == futures[1]
    assert futures[0][0] > 3
