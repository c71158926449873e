"""Armies on one order: a tick beside RVO2, on two threads, at rest, and short of time."""

import time

import numpy as np

import navkit
from benchmarks.common import data_file, print_table, seconds
from benchmarks.crowds import RADIUS, SPEED, Navkit, Rvo, open_square, overlap

DT = 1 / 60
WARM_UP, STEPS = 60, 90
KINDS = ("mesh", "grid")


def as_kind(grid, kind):
    return grid if kind == "grid" else navkit.NavMesh.from_grid(grid)


def army(count, workers=1, marches=True, kind="mesh"):
    """The crowd of `crowds`, sent round a wall to one far point."""
    side, starts, _ = open_square(count)
    side = int(side)
    cells = np.ones((3 * side, 5 * side), bool)
    cells[: 3 * side // 2, 5 * side // 2 : 26 * side // 10] = False
    world = navkit.World(as_kind(navkit.Grid(cells, origin=(-side, -side)), kind), workers=workers)
    group = world.add_agents(starts, radius=RADIUS, max_speed=SPEED)
    group[: count if marches else 10].move_to((3 * side, 0))
    while world.tick(100, dt=0).pending:
        pass
    for _ in range(WARM_UP):
        world.tick(1000, dt=DT)
    return world, (1.5 * side, side / 2)


def mean_ms(action, steps=STEPS):
    return 1000 * np.mean([seconds(action) for _ in range(steps)])


def beside_rvo(count, kind):
    (alone, corner), (paired, _) = army(count, kind=kind), army(count, workers=2, kind=kind)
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
        f"{count:,} on a {kind}",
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


def campaign(grid, seed, radius):
    """The longest of 30 random routes, and 2,000 places round its start."""
    ends = grid.random_points(60, radius=0.5, seed=seed)
    lengths = np.nan_to_num(grid.find_paths(ends[:30], ends[30:]).lengths, posinf=0)
    start, goal = ends[lengths.argmax()], ends[30 + lengths.argmax()]
    places = start + 2.6 * radius * np.mgrid[-100:100, -100:100].reshape(2, -1).T
    places = places[np.argsort(grid.flow_field(start).distances(places), kind="stable")[:6000]]
    return places[[grid.contains(place, radius=radius) for place in places]][:2000], start, goal


def cross(ground, starts, goal, radius):
    """Seconds until all have arrived, ms a tick, the worst overlap, and sightings in a wall."""
    world = navkit.World(ground)
    group = world.add_agents(starts, radius=radius, max_speed=6 * radius)
    group.move_to(goal)
    times, worst, in_walls = [], 0, 0
    while (group.states != navkit.AgentState.ARRIVED).any() and len(times) < 20_000:
        times += [seconds(lambda: world.tick(work=10**6, dt=0.1)) for _ in range(20)]
        if len(group) > 1:
            worst = max(worst, overlap(group.positions * (RADIUS / radius)))
        in_walls += sum(not ground.contains(p, radius=0.99 * radius) for p in group.positions)
    return len(times) * 0.1, 1000 * np.mean(times), worst, in_walls


def across(name, kind, radius=0.4):
    grid = navkit.Grid.load(data_file(f"grids/{name}.map"))
    ground, runs = as_kind(grid, kind), []
    for seed in (1, 2, 3):
        starts, middle, goal = campaign(grid, seed, radius)
        took, *rest = cross(ground, starts, goal, radius)
        runs.append([took / cross(ground, [middle], goal, radius)[0], *rest])
    ratios, ticks, overlaps, in_walls = np.transpose(runs)
    return [
        f"{name}, {kind}",
        ", ".join(f"{ratio:.2f}x" for ratio in ratios),
        f"{ticks.mean():.2f}",
        f"{overlaps.max():.1%}",
        f"{in_walls.sum():.0f}",
    ]


def run():
    print_table(
        "One order: mean ms a step",
        ["Agents", "RVO2 do_step", "navkit tick", "With two workers"],
        [beside_rvo(count, kind) for count in (10_000, 50_000) for kind in KINDS],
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
        [
            *(short_of_time(f"one, on a {kind}", army(10_000, kind=kind)[0]) for kind in KINDS),
            short_of_time("each its own", scattering),
        ],
    )
    print_table(
        "2,000 agents of radius 0.4 sent across a map, at dt = 0.1: three routes",
        ["Map", "Time to rest over a lone agent's", "Mean ms a tick", "Worst overlap", "In a wall"],
        [across(name, kind) for name in ("Berlin_0_512", "BigGameHunters") for kind in KINDS],
    )
