"""Everything that a game can do to a world, as turns that depend only on a seed and the world."""

import math

import numpy as np

import navkit
from navkit import AgentState, World
from tests.reliability.blueprints import BLUEPRINTS
from tests.scenes import SIZE

RADII = (0.15, 0.3, 0.3, 0.3, 0.45, 0.6)  # the last is wider than a cell
MAX_OBSTACLES, MAX_AGENTS, MAX_PARTS = 8, 70, 3
TURNS = []


def turn(weight):
    def register(function):
        TURNS.extend([function] * weight)
        return function

    return register


class Game:
    """A world, with the blueprint of its map and what each of its path requests asked."""

    def __init__(self, seed, kind):
        self.seed, self.blueprint, self.asked = seed, BLUEPRINTS[kind].random(seed), {}
        self.world = World(self.blueprint.built())
        self.has_terrain = seed % 3 == 1  # the others keep to the exact searches
        self.on_answer = lambda job: None
        self.map.add_area(navkit.rect(3, 3, 5, 4), "mud", cost=1 + self.has_terrain)
        points = self.map.random_points(40, radius=0.2, seed=seed)
        self.world.add_agents(points, radius=0.2, max_speed=3)

    @property
    def map(self):
        return self.world.map

    def take_turn(self, rng):
        chosen = TURNS[rng.integers(len(TURNS))]
        chosen(self, rng)
        return chosen.__name__

    def call_back(self, job):
        assert job.done
        assert not job.cancelled
        self.on_answer(job)
        if job.id % 2:
            self.take_turn(np.random.default_rng([self.seed, job.id]))

    def point(self, rng):
        """Anywhere, often on the lattice where walls meet, and often in a wall."""
        plan = rng.integers(SIZE + 1, size=2) if rng.random() < 0.2 else rng.uniform(0, SIZE, 2)
        return (*plan.tolist(), rng.choice([0, 3])) if self.map.up else tuple(plan.tolist())

    def place(self, rng, radius=0):
        return self.map.nearest(self.point(rng), radius=radius)

    def goal(self, rng):
        return self.place(rng) if rng.random() < 0.85 else self.point(rng)

    def costs(self, rng):
        choices = [None, None, {"mud": 0.5}, {"mud": 5}, {"mud": math.inf}]
        return pick(rng, choices) if self.has_terrain else None

    def agent(self, rng):
        return pick(rng, self.world.agents)

    def group(self, rng):
        agents = self.world.agents
        return agents[rng.random(len(agents)) < rng.choice([0.1, 0.3, 1])]


def pick(rng, things):
    return things[int(rng.integers(len(things)))]


@turn(8)
def edit_obstacles(game, rng):
    obstacles, choice = game.map.obstacles, rng.random()
    if not obstacles or (choice < 0.4 and len(obstacles) < MAX_OBSTACLES):
        game.blueprint.random_obstacle(game.map, rng)
        return
    obstacle = pick(rng, obstacles)
    if choice < 0.55:
        obstacle.remove()
    elif choice < 0.8:
        obstacle.enabled = not obstacle.enabled
    else:
        x, y, *height = obstacle.position
        obstacle.position = (x + rng.integers(-2, 3), y + rng.integers(-2, 3), *height)


@turn(1)
def edit_many_obstacles(game, rng):
    """More than a tick takes."""
    for _ in range(12):
        edit_obstacles(game, rng)


@turn(4)
def edit_ground(game, rng):
    game.blueprint = game.blueprint.dig(game.map, rng)


@turn(1)
def edit_areas(game, rng):
    if len(game.map.areas) > rng.integers(1, MAX_PARTS + 1):
        pick(rng, game.map.areas[1:]).remove()
    elif game.has_terrain:
        shape = navkit.rect(*rng.integers(SIZE, size=2), *rng.integers(1, 6, 2))
        game.map.add_area(shape, "fire", cost=rng.choice([0.5, 4, math.inf]))


@turn(1)
def edit_links(game, rng):
    if len(game.map.links) > rng.integers(MAX_PARTS):
        pick(rng, game.map.links).remove()
    elif game.seed % 2:
        cost, (two_way, manual) = pick(rng, [None, 0, 2]), rng.random(2) < (0.7, 0.2)
        ends = game.place(rng, 0.01), game.place(rng, 0.01)  # on a fence, either side is right
        game.map.add_link(*ends, cost=cost, two_way=two_way, manual=manual)


@turn(1)
def prepare(game, rng):
    if rng.random() < 0.5:
        game.map.prepare()
    else:
        game.world.request_prepare(on_done=game.call_back)


@turn(3)
def order_one(game, rng):
    within, queue = rng.choice([0, 0, 1.5]), rng.random() < 0.3
    game.agent(rng).move_to(game.goal(rng), stop_distance=within, queue=queue)


@turn(5)
def order_group(game, rng):
    group, choice, queue = game.group(rng), rng.random(), rng.random() < 0.2
    if choice < 0.6:
        group.move_to(game.goal(rng), queue=queue)
    elif choice < 0.8:
        group[:10].move_to([game.goal(rng) for _ in group[:10]], queue=queue)
    else:
        formation = pick(rng, ["line", "box", "wedge", "keep"])
        group[:12].move_to(game.goal(rng), formation=formation, queue=queue)


@turn(1)
def follow(game, rng):
    game.group(rng)[:4].follow(game.agent(rng), distance=rng.choice([0, 2]))


@turn(1)
def halt(game, rng):
    group = game.group(rng)[:10]
    pick(rng, [group.stop, group.hold])()


@turn(1)
def teleport(game, rng):
    agent = game.agent(rng)
    agent.teleport(game.place(rng, agent.radius))


@turn(1)
def finish_links(game, rng):
    agents = game.world.agents
    for agent in agents[agents.states == AgentState.ON_LINK]:
        agent.finish_link()


@turn(2)
def change_setting(game, rng):
    name, values = pick(
        rng,
        [
            ("max_speed", [0, 1, 3, 40]),
            ("max_acceleration", [4, math.inf]),
            ("max_turn_rate", [3, math.inf]),
            ("priority", [-1, 0, 2]),
            ("layers", [1, 2]),
            ("controlled", [True, False, False]),
            ("costs", [game.costs(rng)]),
        ],
    )
    setattr(game.agent(rng), name, pick(rng, values))


@turn(2)
def add_agents(game, rng):
    radius, count = pick(rng, RADII), rng.choice([1, 1, 8])
    if len(game.world.agents) < MAX_AGENTS:
        places = [game.place(rng, radius) for _ in range(count)]
        game.world.add_agents(places, radius=radius, max_speed=2)


@turn(2)
def remove_agents(game, rng):
    if len(game.world.agents) > 20:
        game.group(rng)[:6].remove()


@turn(4)
def request_path(game, rng):
    ends = game.goal(rng), game.goal(rng)
    options = {"radius": pick(rng, (0, 0, *RADII)), "costs": game.costs(rng)}
    job = game.world.request_path(
        *ends,
        priority=rng.integers(3),
        anytime=rng.random() < 0.3,
        on_done=game.call_back,
        **options,
    )
    game.asked = game.asked | {job.id: (ends, options)}


@turn(2)
def request_field(game, rng):
    goals = game.goal(rng) if rng.random() < 0.6 else navkit.circle(game.goal(rng)[:2], 1.5)
    game.world.request_flow_field(
        goals, radius=pick(rng, (0, *RADII)), costs=game.costs(rng), on_done=game.call_back
    )


@turn(1)
def end_job(game, rng):
    if jobs := game.world.jobs:
        job = pick(rng, jobs)
        pick(rng, [job.cancel, job.result])()
