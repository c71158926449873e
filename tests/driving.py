"""Scenes with cars, and a judge that watches every frame from outside."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import cKDTree

import navkit
from navkit import AgentState, rect

DT = 1 / 30
CAR = {"radius": 2, "max_speed": 15, "max_acceleration": 6, "turning_radius": 8}
RESTING = AgentState.IDLE, AgentState.ARRIVED, AgentState.NO_PATH


@dataclass
class Verdict:
    seconds: float = 0
    car_gap: float = np.inf  # the least between two cars, in sums of their radii
    walker_gap: float = np.inf  # the same, between a car and a walker
    slide: float = 0  # the most that a car has moved sideways, in radians
    tightness: float = 0  # the most that one has turned, as a share of what its radius allows
    jolts: int = 0  # frames in which one's velocity has changed by more than its limit
    has_reversed: set = field(default_factory=set)
    film: list = field(default_factory=list)

    def check(self, walker_gap=0.96):
        assert self.car_gap >= 1
        assert self.walker_gap >= walker_gap
        assert self.slide < 0.02
        assert self.tightness < 1.01


def in_plan(vectors):
    """As complex numbers. On a 3D mesh, z must be up."""
    return vectors[:, 0] + 1j * vectors[:, 1]


def watch(world, seconds, each_tick=lambda: None, dt=DT, work=20_000, until_rest=True):
    """Play until all rest or the time is up."""
    everyone, verdict = world.agents, Verdict()
    turning = np.array([agent.turning_radius for agent in everyone])
    is_car, radii = turning > 0, everyone.radii
    limits = np.array([agent.max_acceleration for agent in everyone])[is_car]
    cars = everyone[is_car]
    before = [in_plan(one) for one in (cars.positions, cars.headings, cars.velocities)]
    while verdict.seconds < seconds:
        world.tick(work=work, dt=dt)
        each_tick()
        verdict.seconds += dt
        places = everyone.positions
        now = [in_plan(one) for one in (places[is_car], cars.headings, cars.velocities)]
        _judge_motion(verdict, before, now, turning[is_car], limits * dt)
        _judge_gaps(verdict, places, radii, is_car)
        verdict.film.append(places)
        before = now
        if until_rest and np.isin(everyone.states, RESTING).all() and not now[2].any():
            break
    return verdict


def _judge_motion(verdict, before, now, turning_radii, most_change):
    move, turn = now[0] - before[0], np.abs(np.angle(now[1] / before[1]))
    # A step over the end of an arc leans toward one of its two headings.
    along = move / (now[1] + before[1])
    slide = np.arctan2(np.abs(along.imag), np.abs(along.real)) - np.abs(move) / turning_radii / 2
    verdict.slide = max(verdict.slide, slide[np.abs(move) > 1e-6].max(initial=0))
    allowed = np.abs(move) / turning_radii + 1e-5
    verdict.tightness = max(verdict.tightness, (2 * np.sin(turn / 2) / allowed).max())
    verdict.jolts += int((np.abs(now[2] - before[2]) > 1.05 * most_change).sum())
    verdict.has_reversed |= set(np.flatnonzero(along.real < -1e-9).tolist())


def _judge_gaps(verdict, places, radii, is_car):
    one, other = cKDTree(places).query_pairs(2.5 * radii.max(), output_type="ndarray").T
    gaps = np.linalg.norm(places[one] - places[other], axis=1) / (radii[one] + radii[other])
    car_count = is_car[one].astype(int) + is_car[other]
    verdict.car_gap = min(verdict.car_gap, gaps[car_count == 2].min(initial=np.inf))
    verdict.walker_gap = min(verdict.walker_gap, gaps[car_count == 1].min(initial=np.inf))


def have_arrived(world):
    return (world.agents.states == AgentState.ARRIVED).all()


def spread(map, count, radius, seed):
    """Points that have this much room round them, and are twice that far from each other."""
    points = []
    for point in map.random_points(20 * count, radius=radius, seed=seed):
        if len(points) < count and all(np.hypot(*(point - other)) > 2 * radius for other in points):
            points.append(point)
    return np.array(points)


def add_traffic(world, count, seed, reverses):
    """Cars that face any way, each with a goal of its own that a lone car could drive to."""
    rng, map, cars = np.random.default_rng(seed), world.map, []
    places = spread(map, 4 * count, 1.5 * CAR["radius"], seed)
    for start, goal in zip(places[::2], places[1::2], strict=False):
        heading, may_reverse = rng.normal(size=2), bool(rng.random() < reverses)
        options = {"start_heading": heading, "reverses": may_reverse, "weight": 2}
        if len(cars) < count and map.find_path(start, goal, radius=2, turning_radius=8, **options):
            cars.append(world.add_agent(start, heading=heading, reverses=may_reverse, **CAR))
            cars[-1].move_to(goal)
    return world.group(cars)


def town(seed):
    """Blocks of houses, with streets from one car wide to five."""
    rng = np.random.default_rng(seed)
    widths = rng.choice([7, 12, 16, 22], (2, 4), p=[0.15, 0.3, 0.3, 0.25])
    widths[:, [0, -1]] = np.maximum(widths[:, [0, -1]], 12)
    across = [rect(55 * i, 0, width, 165 + widths[1, -1]) for i, width in enumerate(widths[0])]
    down = [rect(0, 55 * i, 165 + widths[0, -1], width) for i, width in enumerate(widths[1])]
    square = rect(*(55 * rng.integers(0, 3, 2)), 60, 60)
    return navkit.NavMesh.from_polygons([*across, *down, square])


def mixed_town(seed, cars=10, walkers=40, reverses=0.7):
    """A third of the walkers have nowhere to go, and stand about in the streets."""
    world = navkit.World(town(seed))
    parked = add_traffic(world, cars, seed, reverses).positions
    places = spread(world.map, 3 * walkers, 1, seed + 1)
    places = places[cKDTree(parked).query(places)[0] > 4]
    crowd = world.add_agents(places[:walkers], radius=0.7, max_speed=4)
    for walker, goal in zip(crowd[walkers // 3 :], places[walkers:], strict=False):
        walker.move_to(goal)
    return world
