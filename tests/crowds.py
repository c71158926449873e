"""Crowd scenes, and a runner that watches every step of them."""

from dataclasses import dataclass, field

import numpy as np
import shapely
from scipy.spatial import cKDTree

import navkit
from navkit import AgentState

RADIUS, SPEED = 0.5, 1.5
FIELD = shapely.box(-100, -100, 100, 100)


@dataclass
class Run:
    """Steps a world, and holds it to what must be true of any crowd."""

    mesh: navkit.NavMesh
    starts: np.ndarray
    goals: np.ndarray
    radius: float = RADIUS
    speed: float = SPEED
    dt: float = 0.1
    time: float = 0
    events: list = field(default_factory=list)

    def __post_init__(self):
        self.world = navkit.World(self.mesh)
        self.group = self.world.add_agents(self.starts, radius=self.radius, max_speed=self.speed)
        self.group.move_to(self.goals)
        self.walls = shapely.multilinestrings(self.mesh.walls)
        self.trail = [self.group.positions]

    def step(self):
        self.events += self.world.tick(work=100_000, dt=self.dt).events
        self.time += self.dt
        self.trail.append(self.group.positions)

    def until(self, is_over, limit):
        """Returns whether it was over within `limit` seconds."""
        while not is_over(self) and self.time < limit:
            self.step()
        return is_over(self)

    def check(self):
        trail, radii = np.array(self.trail), self.group.radii
        speeds = np.linalg.norm(np.diff(trail, axis=0), axis=2) / self.dt
        assert (speeds <= 1.1 * np.asarray(self.speed)).all()
        for positions in trail:
            first, second = cKDTree(positions).query_pairs(2 * radii.max(), output_type="ndarray").T
            apart = np.hypot(*(positions[first] - positions[second]).T)
            assert (apart >= 0.95 * (radii[first] + radii[second])).all()
        self.check_walls()

    def check_walls(self):
        trail, radii = np.array(self.trail), self.group.radii
        tree = shapely.STRtree(shapely.get_parts(self.walls))
        reach = np.tile(radii * (1 - 1e-6), len(trail))
        assert tree.query(shapely.points(trail.reshape(-1, 2)), "dwithin", reach).size == 0
        tracks = shapely.linestrings(trail.transpose(1, 0, 2))
        assert not shapely.intersects(tracks, self.walls).any()


def all_arrived(run):
    return (run.group.states == AgentState.ARRIVED).all()


def block(count, height, corner, seed):
    lattice = 1.5 * np.column_stack(np.divmod(np.arange(count), height))
    return corner + lattice + np.random.default_rng(seed).uniform(-0.2, 0.2, (count, 2))


def ring(count, radius, **options):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    starts = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return Run(navkit.NavMesh.from_polygons(FIELD), starts, -starts, **options)


def door(seed, **options):
    walls = [shapely.box(-0.25, 1.5, 0.25, 100), shapely.box(-0.25, -100, 0.25, -1.5)]
    mesh = navkit.NavMesh.from_polygons(FIELD, walls)
    return Run(mesh, block(200, 20, (-20, -14.25), seed), (30, 0), **options)


def counterflow(seed, **options):
    starts = np.vstack([block(100, 6, (-35, -3.75), seed), block(100, 6, (11, -3.75), seed + 100)])
    goals = np.column_stack([np.repeat([70, -70], 100), starts[:, 1]])
    mesh = navkit.NavMesh.from_polygons(shapely.box(-100, -5, 100, 5))
    return Run(mesh, starts, goals, **options)


def one_point(seed, **options):
    mesh = navkit.NavMesh.from_polygons(FIELD)
    return Run(mesh, block(200, 14, (-30, -10), seed), (0, 0), **options)


def narrow_passage(seed, **options):
    """Ten each way, where two can only just pass."""
    rng = np.random.default_rng(seed)
    half = np.column_stack([0.6 + 1.1 * (np.arange(10) // 2), np.tile([0.55, 1.65], 5)])
    starts = np.vstack([half, (20, 2.2) - half]) + rng.uniform(-0.04, 0.04, (20, 2))
    mesh = navkit.NavMesh.from_polygons(shapely.box(0, 0, 20, 2.2))
    return Run(mesh, starts, np.roll(starts, 10, axis=0), speed=1, **options)
