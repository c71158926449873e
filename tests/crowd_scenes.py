"""Generates crowd scenes from a seed, plays them, and judges what happened.

A scene is a map of square tiles, up to 200 bodies, an order and a step length. Its time limit is
2 T, or 4 T with traffic both ways. T is the longest lone walk plus three times the time that all
the bodies take to file past one point, both at the slowest speed.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph, csr_matrix
from scipy.spatial import cKDTree

import navkit
from navkit import AgentState

MAPS = "rooms", "corridor", "rocks", "level"
ORDERS = "one goal", "a goal each", "formation", "both ways", "stream", "moving goal"
LEVELS = "arena", "den520d", "brc202d", "16room_000", "Berlin_0_512", "random512-20-0"
STUCK = 4  # a scene that takes this many times its limit never ends
UPSTAIRS = 3.0


def rooms(rng, count):
    """Rooms in rows and columns. Doors join them in a tree, with a few more that make loops."""
    size = int(rng.integers(5, 11))
    columns = int(rng.integers(2, 5))
    rows = max(int(rng.integers(1, 4)), -(-4 * count // (columns * size * size)))
    cells = np.ones((rows * (size + 1) - 1, columns * (size + 1) - 1), bool)
    cells[size :: size + 1] = cells[:, size :: size + 1] = False
    places = [(row, column) for row in range(rows) for column in range(columns)]
    for row, column in places[1:]:
        is_above = column == 0 or (row > 0 and rng.random() < 0.5)
        has_both = row > 0 and column > 0 and rng.random() < 0.3
        for above in {is_above, is_above != has_both}:
            width = int(rng.integers(1, 3))
            first = int(rng.integers(0, size - width + 1))
            top, left = row * (size + 1), column * (size + 1)
            if above:
                cells[top - 1, left + first : left + first + width] = True
            else:
                cells[top + first : top + first + width, left - 1] = True
    return cells


def corridor(rng, count):
    """Two halls, joined by a winding corridor that is one tile wide."""
    hall, bends = int(np.sqrt(2.5 * count)) + 3, int(rng.integers(2, 8))
    cells = np.zeros((hall, 2 * hall + 2 * bends + 1), bool)
    cells[:, :hall] = cells[:, -hall:] = True
    row = int(rng.integers(hall))
    for column in range(hall + 1, hall + 2 * bends, 2):
        next_row = int(rng.integers(hall))
        cells[row, column - 1] = True
        cells[min(row, next_row) : max(row, next_row) + 1, column] = True
        row = next_row
    cells[row, -hall - 1] = True
    return cells


def rocks(rng, count):
    side = max(int(rng.integers(24, 49)), int(np.sqrt(10 * count)))
    return largest_part(rng.random((side, side)) > rng.uniform(0.15, 0.35))


def level(rng, count, data):
    """A window of a real level."""
    lines = (data / "grids" / f"{rng.choice(LEVELS)}.map").read_text().splitlines()[4:]
    whole = np.array([list(line) for line in lines]) == "."
    while True:
        top, left = (rng.integers(max(size - 48, 1)) for size in whole.shape)
        cells = largest_part(whole[top : top + 48, left : left + 48])
        if cells.sum() >= max(4 * count, 400):
            return cells


def largest_part(cells):
    labels, _ = ndimage.label(cells)
    return cells & (labels == np.bincount(labels[cells], minlength=1).argmax())


def centers_by_walk(cells, origin):
    """The centres of the open tiles, those nearest to `origin` on foot first."""
    numbers = np.cumsum(cells).reshape(cells.shape) - 1
    across, down = cells[:, 1:] & cells[:, :-1], cells[1:] & cells[:-1]
    starts = np.concatenate([numbers[:, 1:][across], numbers[1:][down]])
    ends = np.concatenate([numbers[:, :-1][across], numbers[:-1][down]])
    graph = csr_matrix((np.ones(len(starts)), (starts, ends)), (cells.sum(), cells.sum()))
    first = numbers[int(origin[1]), int(origin[0])]
    order = csgraph.breadth_first_order(graph, first, False, return_predecessors=False)
    return np.argwhere(cells)[order, ::-1] + 0.5


def two_floors(mesh):
    """The same plan twice, one above the other."""
    floors = [np.insert(mesh.vertices, 2, height, axis=1) for height in (0, UPSTAIRS)]
    faces = np.vstack([mesh.faces, mesh.faces + len(mesh.vertices)])
    return navkit.NavMesh.from_triangles(np.vstack(floors), faces, up="z")


class Scene:
    """What a seed stands for. Keywords fix a choice that the seed would make."""

    def __init__(self, seed, data=None, most=200, **fixed):
        self.seed, self.rng = seed, np.random.default_rng(seed)
        rng = self.rng
        choices = {
            "map": str(rng.choice(MAPS if data else MAPS[:-1])),
            "order": str(rng.choice(ORDERS)),
            "backend": str(rng.choice(["grid", "mesh", "floors"], p=[0.45, 0.45, 0.1])),
            "count": round(10 * (most / 10) ** rng.random()),
            "dt": 1 / (10 * 12 ** rng.random()),
            "is_steady": rng.random() < 0.7,
            "is_timed": rng.random() < 0.2,
        }
        vars(self).update(choices | fixed)
        if self.map == "level":
            self.cells = level(rng, self.count, data)
        else:
            self.cells = {"rooms": rooms, "corridor": corridor, "rocks": rocks}[self.map](
                rng, self.count
            )
        self._choose_bodies()
        self._choose_places()

    def __repr__(self):
        mixed = [name for name, values in self.bodies.items() if len(set(values)) > 1]
        return (
            f"seed {self.seed}: {self.count} of radius {self.bodies['radius'].max():.2f}, "
            f"{self.order}, {self.map}, {self.backend}, dt 1/{1 / self.dt:.0f}, mixed {mixed}"
        )

    def _choose_bodies(self):
        rng, count = self.rng, self.count
        speed = rng.uniform(1.5, 4)
        self.bodies = {
            "radius": np.resize(rng.uniform(0.25, 0.49, count if rng.random() < 0.4 else 1), count),
            "max_speed": speed * rng.uniform(1, 3 if rng.random() < 0.4 else 1, count),
            "priority": rng.integers(0, 3 if rng.random() < 0.3 else 1, count),
            "max_turn_rate": np.where(
                rng.random(count) < (0.3 if rng.random() < 0.2 else 0), rng.uniform(2, 6), np.inf
            ),
        }

    def _choose_places(self):
        """Two camps far apart, or bodies scattered over the map. A corridor starts empty."""
        rng, count = self.rng, self.count
        everywhere = np.argwhere(self.cells)[:, ::-1] + 0.5
        is_corridor = self.map == "corridor"
        if is_corridor:
            hall = len(self.cells)
            here = everywhere[everywhere[:, 0] < hall]
            there = everywhere[everywhere[:, 0] > self.cells.shape[1] - hall]
        else:
            by_walk = centers_by_walk(self.cells, rng.choice(everywhere))
            far = rng.choice(by_walk[2 * len(by_walk) // 3 :])
            here, there = by_walk[: 2 * count], centers_by_walk(self.cells, far)
            there = there[cKDTree(here).query(there)[0] > 0][: 2 * count]
        self.source, self.goal = rng.choice(here), rng.choice(there)
        if not is_corridor and self.order != "both ways" and rng.random() < 0.5:
            here = there = everywhere
        here, there = rng.permutation(here), rng.permutation(there)
        self.starts, self.goals = here[:count], np.tile(self.goal, (count, 1))
        self.has_own_goals = self.order == "a goal each"
        self.is_two_way = self.order == "both ways" or (self.has_own_goals and not is_corridor)
        if self.order == "a goal each":
            self.goals = there[:count]
        elif self.order == "both ways":
            half = count // 2
            self.starts = np.vstack([here[:half], there[: count - half]])
            self.goals[half:] = self.source
            self.has_own_goals = rng.random() < 0.5
            if self.has_own_goals:
                self.goals = np.vstack([there[-half:], here[half - count :]])
        elif self.order == "stream":
            self.starts = np.tile(self.source, (count, 1))

    def make_map(self):
        grid = navkit.Grid(self.cells)
        if self.backend == "grid":
            return grid
        mesh = navkit.NavMesh.from_grid(grid)
        return mesh if self.backend == "mesh" else two_floors(mesh)

    def lifted(self, points):
        """Points as the scene's map takes them."""
        return np.insert(points, 2, UPSTAIRS, axis=-1) if self.backend == "floors" else points

    def time_limit(self, level):
        radii, slowest = self.bodies["radius"], self.bodies["max_speed"].min()
        walks = [
            level.find_path(start, goal, radius=radius).length
            for start, goal, radius in zip(
                self.lifted(self.starts), self.lifted(self.goals), radii, strict=True
            )
        ]
        return (4 if self.is_two_way else 2) * (max(walks) + 3 * 2 * radii.sum()) / slowest


@dataclass
class Outcome:
    """What happened in a scene. Depths are shares: of the two radii, or of one for a wall."""

    limit: float  # in seconds, as is the next
    time: float = np.inf  # until everyone had arrived
    overlap: float = 0
    wall_depth: float = 0
    speed: float = 0  # the highest, as a share of the body's top speed
    shaking: float = 0  # the share of steps that visibly undo the step before
    off_goal: float = 0  # in radii: the furthest that one with a goal of its own ended from it
    is_still: bool = True  # a while after everyone had arrived
    trail: list = field(default_factory=list, repr=False)

    @property
    def is_stuck(self):
        return self.time == np.inf

    @property
    def is_late(self):
        return self.time > self.limit

    @property
    def has_slipped(self):
        return self.overlap > 0.05

    @property
    def faults(self):
        """What must not happen in any scene."""
        found = {
            "stuck": self.is_stuck,
            "in a wall": self.wall_depth > 0.01,
            "too fast": self.speed > 1.1,
            "shaking": self.shaking > 0.005,
            "off its goal": self.off_goal > 0.1,
            "restless": not self.is_still,
        }
        return [name for name, is_found in found.items() if is_found]


class Game:
    """Plays a scene as a game would, a frame at a time."""

    def __init__(self, scene):
        self.scene, self.world = scene, navkit.World(scene.make_map())
        self.outcome = Outcome(scene.time_limit(self.world.map))
        self.time, self.steps, self.orders_end = 0.0, [], 0.0
        self.present = []  # the numbers of the bodies in `crowd`
        self.spawned = 0
        if scene.order == "stream":
            self.crowd = self.world.agents
            return
        self.crowd = self.world.add_agents(scene.lifted(scene.starts), **scene.bodies)
        self.present, self.spawned = list(range(scene.count)), scene.count
        self._give_orders()

    def _give_orders(self):
        scene, goals = self.scene, self.scene.lifted(self.scene.goals)
        if scene.has_own_goals:
            self.crowd.move_to(goals)
        elif scene.order == "both ways":
            self.crowd[: scene.count // 2].move_to(goals[0])
            self.crowd[scene.count // 2 :].move_to(goals[-1])
        elif scene.order == "formation":
            self.crowd.move_to(goals[0], formation=str(scene.rng.choice(["box", "line", "wedge"])))
        elif scene.order == "one goal":
            self.crowd.move_to(goals[0])
        else:
            route = self.world.map.find_path(scene.lifted(scene.source), goals[0], radius=0.49)
            self.route = np.array(route.points)
            legs = np.linalg.norm(np.diff(self.route, axis=0), axis=1)
            self.route_times = np.append(0, legs.cumsum()) / scene.bodies["max_speed"].min()
            self.orders_end = self.route_times[-1]

    def _run_stream(self):
        """Remove those who have arrived, and add one more whenever the source is clear."""
        scene, is_done = self.scene, self.crowd.states == AgentState.ARRIVED
        if is_done.any():
            self.present = np.array(self.present)[~is_done].tolist()
            self.crowd[is_done].remove()
            self.crowd = self.world.agents
        gaps = np.hypot(*(self.crowd.positions[:, :2] - scene.source).T)
        if self.spawned < scene.count and not (gaps < 1).any():
            body = {name: values[self.spawned] for name, values in scene.bodies.items()}
            agent = self.world.add_agent(scene.lifted(scene.source), **body)
            agent.move_to(scene.lifted(scene.goal))
            self.spawned += 1
            self.crowd = self.world.agents
            self.present.insert(list(self.crowd).index(agent), self.spawned - 1)

    def step(self):
        scene = self.scene
        dt = scene.dt
        if not scene.is_steady:
            dt = min(max(dt * scene.rng.uniform(0.5, 1.5), 1 / 120), 0.1)
        if scene.order == "stream":
            self._run_stream()
        elif scene.order == "moving goal" and self.time <= self.orders_end + 0.1:
            self.crowd.move_to([np.interp(self.time, self.route_times, x) for x in self.route.T])
        if scene.is_timed:
            self.world.tick(budget_ms=2, dt=dt)
        else:
            self.world.tick(work=20_000, dt=dt)
        self.time += dt
        self.steps.append(dt)
        places = self.crowd.positions[:, :2]
        if scene.order == "stream":
            places = np.full((scene.count, 2), np.nan)
            places[self.present] = self.crowd.positions[:, :2]
        self.outcome.trail.append(places)

    def is_over(self):
        has_all_orders = self.spawned == self.scene.count and self.time > self.orders_end + 0.1
        return has_all_orders and (self.crowd.states == AgentState.ARRIVED).all()

    def play(self):
        outcome = self.outcome
        while self.time < STUCK * outcome.limit and not self.is_over():
            self.step()
        if self.is_over():
            outcome.time = self.time
            if self.scene.has_own_goals:
                misses = np.hypot(*(outcome.trail[-1] - self.scene.goals).T)
                outcome.off_goal = (misses / self.scene.bodies["radius"]).max()
            while self.time < outcome.time + 3:
                self.step()
            last, earlier = outcome.trail[-1], outcome.trail[-5]
            outcome.is_still = self.is_over() and np.array_equal(last, earlier, equal_nan=True)
        self._measure(np.array(outcome.trail))
        return outcome

    def _measure(self, trail):
        outcome, radii = self.outcome, self.scene.bodies["radius"]
        moves = np.diff(trail, axis=0)
        speeds = np.hypot(moves[..., 0], moves[..., 1]) / np.array(self.steps[1:])[:, None]
        outcome.speed = np.nanmax(speeds / self.scene.bodies["max_speed"])
        turns = np.einsum("tbi,tbi->tb", moves[1:], moves[:-1])
        outcome.shaking = (turns < -((0.05 * radii) ** 2)).mean()
        is_new = np.vstack([~np.isnan(trail[:1, :, 0]), speeds > 0])
        outcome.wall_depth = depth_in_walls(
            self.scene.cells, trail[is_new], radii[is_new.nonzero()[1]]
        )
        outcome.overlap = deepest_overlap(trail, radii)


def depth_in_walls(cells, points, radii):
    is_solid, tiles = np.pad(~cells, 1, constant_values=True), np.floor(points).astype(int)
    deepest = 0.0
    for step in np.ndindex(3, 3):
        is_near = is_solid[tiles[:, 1] + step[1], tiles[:, 0] + step[0]]
        gaps = np.maximum(np.abs(points[is_near] - (tiles[is_near] + step - 0.5)) - 0.5, 0)
        deepest = (1 - np.hypot(*gaps.T) / radii[is_near]).max(initial=deepest)
    return deepest


def deepest_overlap(trail, radii):
    """Frames are laid out along a third axis, so that one tree serves many."""
    deepest = 0.0
    for first in range(0, len(trail), 64):
        part = trail[first : first + 64]
        frames, bodies = (~np.isnan(part[..., 0])).nonzero()
        points = np.column_stack([part[frames, bodies], 1000.0 * frames])
        tree = cKDTree(points, balanced_tree=False, compact_nodes=False)
        one, other = tree.query_pairs(1.9 * radii.max(), output_type="ndarray").T
        apart = np.hypot(*(points[one, :2] - points[other, :2]).T)
        deepest = (1 - apart / (radii[bodies[one]] + radii[bodies[other]])).max(initial=deepest)
    return deepest
