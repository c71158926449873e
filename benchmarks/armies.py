"""Armies on one order: a tick beside RVO2, on two threads, at rest, and short of time."""

import time

import numpy as np

import navkit
from benchmarks.common import print_table, seconds
from benchmarks.crowds import RADIUS, SPEED, Navkit, Rvo, open_square, overlap

DT = 1 / 60
WARM_UP, STEPS = 60, 90


def army(count, workers=1, marches=True):
    """The crowd of `crowds`, sent round a wall to one far point."""
    side, starts, _ = open_square(count)
    wall = navkit.rect(1.5 * side, -side, side / 10, 1.5 * side)
    world = navkit.World(
        navkit.NavMesh.from_polygons(navkit.rect(-side, -side, 5 * side, 3 * side), wall),
        workers=workers,
    )
    group = world.add_agents(starts, radius=RADIUS, max_speed=SPEED)
    group[: count if marches else 10].move_to((3 * side, 0))
    while world.tick(100, dt=0).pending:
        pass
    for _ in range(WARM_UP):
        world.tick(1000, dt=DT)
    return world, (1.5 * side, side / 2)


def mean_ms(action, steps=STEPS):
    return 1000 * np.mean([seconds(action) for _ in range(steps)])


def beside_rvo(count):
    (alone, corner), (paired, _) = army(count), army(count, workers=2)
    peer = Rvo(alone.agents.positions, np.tile(corner, (count, 1)), DT)
    times = np.zeros(3)
    for _ in range(3):
        times += [
            1000 * np.mean([peer.step() for _ in range(5)]),
            mean_ms(lambda: alone.tick(1000, dt=DT), STEPS // 3),
            mean_ms(lambda: paired.tick(1000, dt=DT), STEPS // 3),
        ]
    rvo, one, two = times / 3
    return [
        f"{count:,}",
        f"{rvo:.1f}",
        f"{one:.2f} ({rvo / one:.1f}x)",
        f"{two:.2f} ({one / two:.2f}x)",
    ]


def resting():
    marching, (resting, _) = army(10_000)[0], army(10_000, marches=False)
    full, some = (mean_ms(lambda w=world: w.tick(1000, dt=DT)) for world in (marching, resting))
    resting.agents.stop()
    mean_ms(lambda: resting.tick(1000, dt=DT))
    none = mean_ms(lambda: resting.tick(1000, dt=DT))
    return [f"{full:.2f}", f"{some:.3f} (1/{full / some:.0f})", f"{none:.3f} (1/{full / none:.0f})"]


def short_of_time(name, world):
    budget = mean_ms(lambda: world.tick(1000, dt=DT)) / 2
    times, shares, worst = [], [], 0
    for step in range(600):
        began = time.thread_time()
        shares.append(world.tick(budget, dt=DT).avoided)
        times.append((time.thread_time() - began) * 1000)
        worst = max(worst, overlap(world.agents.positions) if step % 10 == 0 else 0)
    late = np.percentile(times, 99) / budget - 1
    return [
        name,
        f"{budget:.2f}",
        f"{np.median(times):.2f}",
        f"{late:+.0%}",
        f"{np.mean(shares):.0%}",
        f"{worst:.1%}",
    ]


def run():
    print_table(
        "One order: mean ms a step",
        ["Agents", "RVO2 do_step", "navkit tick", "With two workers"],
        [beside_rvo(count) for count in (10_000, 50_000)],
    )
    print_table(
        "10,000 agents: mean ms a tick",
        ["All marching", "Ten walking through the rest", "All resting"],
        [resting()],
    )
    side, starts, goals = open_square(10_000)
    scattering = Navkit(starts, goals, DT, side).world
    print_table(
        "10,000 agents with half the time of a full tick: ms of thread CPU time",
        ["Goals", "Budget", "Median", "p99 over budget", "Avoided", "Worst overlap"],
        [short_of_time("one", army(10_000)[0]), short_of_time("each its own", scattering)],
    )
