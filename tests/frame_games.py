"""Generates whole games from a seed, and times each frame: the game's calls and the tick together.

A game has a town, 1,000 agents and a player. Ten times a second it does one of the `ACTS`, in a
shuffled order, so that each comes early, and again later. An act is a generator that yields the
calls to time, one for each frame. What it does between them, such as drawing shapes, is the game's
own work and is not timed. No act looks at the state of the world, so a game can be repeated.
"""

import itertools
import math
import time
from functools import partial
from typing import NamedTuple

import numpy as np

import navkit
from navkit import circle, rect

MAPS = {"town500": 460, "town5000": 1420, "grid512": 512, "grid2048": 2048}  # and their sides
PLOT = 20  # each holds a building, and streets run along the multiples of this
RADIUS, WIDE_RADIUS, SPEED = 0.4, 0.8, 4
BUDGET_MS, DT, FRAMES_PER_ACT = 2, 1 / 60, 6
FORBIDDING = {"mud": math.inf}, {"lake": math.inf}, {"mud": 1, "lake": math.inf}, {"mud": 9}


def town_mesh(rng, side, count):
    """Turned buildings, one in each plot."""
    plots = np.column_stack(np.divmod(np.arange(count), side // PLOT))
    centers = (plots + 0.5) * PLOT + rng.uniform(-2, 2, (count, 2))
    corners = rng.uniform(2.5, 5, (count, 1, 2)) * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    turned = (corners @ [1, 1j]) * np.exp(1j * rng.uniform(0, math.pi, (count, 1)))
    buildings = np.stack([turned.real, turned.imag], axis=2) + centers[:, None]
    return navkit.NavMesh.from_polygons(rect(0, 0, side, side), buildings.tolist())


def town_grid(rng, side, has_costs):
    """Upright buildings, one in each plot. Costs, if any, vary in patches of 8 by 8 cells."""
    walkable, plots = np.ones((side, side), bool), range(0, side - PLOT + 1, PLOT)
    for top, left in itertools.product(plots, plots):
        y, x, down, across = rng.integers(3, 8, 4)
        walkable[top + y : top + PLOT - down, left + x : left + PLOT - across] = False
    patches = rng.choice([1, 1, 2, 3.0], (side // 8, side // 8))
    return navkit.Grid(walkable, cost=np.kron(patches, np.ones((8, 8))) if has_costs else None)


class Frame(NamedTuple):
    calls_ms: float
    tick_ms: float
    act: str  # the latest to have begun
    age: int  # how many frames ago that was
    planning: int  # how many agents wait for a path or a field after it

    @property
    def ms(self):
        return self.calls_ms + self.tick_ms


class Game:
    """With an odd seed, the map has areas from the start, and a grid's cells have costs."""

    def __init__(self, kind, seed, agents=1000, side=None):
        self.rng, self.side = np.random.default_rng(seed), side or MAPS[kind]
        self.is_grid, has_terrain = kind.startswith("grid"), seed % 2 == 1
        if self.is_grid:
            self.map = town_grid(self.rng, self.side, has_terrain)
        else:
            count = min(int(kind.removeprefix("town")), (self.side // PLOT) ** 2)
            self.map = town_mesh(self.rng, self.side, count)
        self.areas, self.crates, self.links = [], [], []
        for name in "mud", "lake":  # `costs` may name an area that has been removed
            self.map.add_area(rect(0, 0, 1, 1), name, cost=2).remove()
        if has_terrain:
            self.areas = [self.map.add_area(self.blot(10), "mud", cost=3) for _ in range(40)]
            lake = circle((self.side / 2, self.side / 2), self.side / 8)
            self.areas.append(self.map.add_area(lake, "lake", cost=5))
        self.doors = [self.map.add_obstacle(self.box(1, 6)) for _ in range(10)]
        self.carts = [self.map.add_obstacle(self.box(1.5, 1.5)) for _ in range(20)]
        self.world = navkit.World(self.map)
        self.squads = [self.troop(agents // 25) for _ in range(10)]
        self.army = self.troop(agents * 3 // 10)
        self.loners = self.add_agents([self.crossing() for _ in range(agents * 3 // 10)])
        self.player = self.world.add_agent((1, 1), radius=RADIUS, max_speed=SPEED, controlled=True)
        self.world.tick(BUDGET_MS, 0)  # the level has been loaded

    def crossing(self):
        """A point where two streets cross."""
        place = self.rng.integers(1, self.side // PLOT, 2) * PLOT + self.rng.uniform(-1, 1, 2)
        return tuple(place.tolist())

    def box(self, width, height):
        x, y = self.crossing()
        return rect(x + 4, y - height / 2, width, height)

    def blot(self, radius):
        return circle(self.crossing(), radius, sides=8)

    def pick(self, things):
        return things[int(self.rng.integers(len(things)))]

    def add_agents(self, points, radius=RADIUS):
        return self.world.add_agents(points, radius=radius, max_speed=SPEED)

    def troop(self, count):
        """A column, three abreast, along a street."""
        x, y = np.round(np.divide(self.crossing(), PLOT)) * PLOT
        ranks, files = np.divmod(np.arange(count), 3)
        top = min(y, self.side - 1 - count / 3)
        return self.add_agents(np.column_stack([x + files - 1, top + ranks]))

    def play(self, frames, acts=None, clock=time.thread_time, work=None):
        """Yield each `Frame`. With `work`, ticks count that and not the time."""
        names = [name for name in acts or ACTS if self.is_grid or "cell" not in name]
        order = itertools.chain.from_iterable(
            self.rng.permutation(names).tolist() for _ in itertools.count()
        )
        budget = {"budget_ms": BUDGET_MS} if work is None else {"work": work}
        act, running = "setting out", [set_out(self), walk_the_player(self)]
        for frame in range(frames):
            if frame > 0 and frame % FRAMES_PER_ACT == 0:
                act = next(order)
                running.append(ACTS[act](self))
            calls = {one: call for one in running if (call := next(one, None))}
            running, began = list(calls), clock()
            for call in calls.values():
                call()
            called = clock()
            self.world.tick(dt=DT, **budget)
            tick_ms = (clock() - called) * 1000
            planning = np.count_nonzero(self.world.agents.states == navkit.AgentState.PLANNING)
            yield Frame((called - began) * 1000, tick_ms, act, frame % FRAMES_PER_ACT, planning)


def set_out(game):
    yield partial(game.loners.move_to, np.array([game.crossing() for _ in game.loners]))
    for group in game.army, *game.squads:
        yield partial(group.move_to, game.crossing())


def walk_the_player(game):
    for frame in itertools.count():
        yield partial(setattr, game.player, "position", (1 + frame * DT % 30, 1))


ACTS = {}


def act(function):
    ACTS[function.__name__] = function
    return function


def keeping(things, call, *arguments, **options):
    """A call whose result joins the list."""
    return lambda: things.append(call(*arguments, **options))


def removing(game, things):
    if things:
        yield things.pop(int(game.rng.integers(len(things)))).remove


@act
def add_crate(game):
    yield keeping(game.crates, game.map.add_obstacle, game.box(2, 2))


@act
def remove_crate(game):
    yield from removing(game, game.crates)


@act
def toggle_door(game):
    door = game.pick(game.doors)
    yield partial(setattr, door, "enabled", not door.enabled)


@act
def move_carts(game):
    def move(places):
        for cart, place in zip(game.carts, places, strict=True):
            cart.position = place

    for _ in range(FRAMES_PER_ACT):
        yield partial(move, [(cart.position[0] + 0.2, cart.position[1]) for cart in game.carts])


@act
def wall_across_town(game):
    """It cuts the map in two for half a second."""
    walls, y = [], game.crossing()[1] + 5
    yield keeping(walls, game.map.add_obstacle, rect(-1, y, game.side + 2, 1))
    yield from itertools.repeat(lambda: None, 30)
    yield walls[0].remove


@act
def dig_and_fill(game):
    pit = game.box(3, 3)
    yield partial(game.map.remove_ground, pit)
    yield partial(game.map.add_ground, pit)


@act
def block_cell(game):
    x, y = map(int, game.crossing())
    yield partial(game.map.walkable.__setitem__, (y, x + 5), False)


@act
def price_cells(game):
    x, y = map(int, game.crossing())
    yield partial(game.map.cost.__setitem__, np.s_[y : y + 4, x : x + 4], game.pick([0.8, 2, 6]))


@act
def add_mud(game):
    yield keeping(game.areas, game.map.add_area, game.blot(8), "mud", cost=3)


@act
def add_fire(game):
    yield keeping(game.areas, game.map.add_area, game.box(4, 4), "fire", cost=math.inf)


@act
def add_road(game):
    road = rect(game.crossing()[0] - 2, 0, 4, game.side)
    yield keeping(game.areas, game.map.add_area, road, "road", cost=0.5)


@act
def remove_area(game):
    yield from removing(game, game.areas)


@act
def remove_lake(game):
    lakes = [area for area in game.areas if area.name == "lake"]
    game.areas = [area for area in game.areas if area.name != "lake"]
    yield from removing(game, lakes)


@act
def add_link(game):
    x, y = np.round(np.divide(game.crossing(), PLOT)) * PLOT

    def link():
        try:
            game.links.append(game.map.add_link((x, y - 2), (x, y - 12)))
        except navkit.InputError:  # something stands on one end
            return

    yield link


@act
def remove_link(game):
    links, game.links = game.links[:1], game.links[1:]
    yield from (link.remove for link in links)


@act
def forbid_to_one(game):
    yield partial(setattr, game.pick(game.loners), "costs", game.pick(FORBIDDING))


@act
def forbid_to_squad(game):
    squad, costs = list(game.pick(game.squads)), game.pick(FORBIDDING)
    yield lambda: [setattr(agent, "costs", costs) for agent in squad]


@act
def order_one(game):
    yield partial(game.pick(game.loners).move_to, game.crossing())


@act
def order_squad(game):
    yield partial(game.pick(game.squads).move_to, game.crossing())


@act
def order_formation(game):
    group = game.pick([game.army, game.pick(game.squads)])
    yield partial(group.move_to, game.crossing(), formation="box")


@act
def order_everyone(game):
    everyone = game.world.group(itertools.chain(game.army, game.loners, *game.squads))
    yield partial(everyone.move_to, game.crossing(), formation=game.pick([None, "box"]))


@act
def chase_player(game):
    yield partial(game.pick(game.squads).follow, game.player)


@act
def teleport(game):
    yield partial(game.pick(game.loners).teleport, game.crossing())


@act
def spawn_wave(game):
    """They come out of one point, and are gone a second later."""
    wave, points, goal = [], np.tile(game.crossing(), (40, 1)), game.crossing()
    yield lambda: wave.append(game.add_agents(points)) or wave[0].move_to(goal)
    yield from itertools.repeat(lambda: None, 60)
    yield wave[0].remove


@act
def spawn_giant(game):
    start, goal = game.crossing(), game.crossing()
    yield lambda: game.add_agents([start], WIDE_RADIUS).move_to(goal)


@act
def cast_ray(game):
    x, y = game.crossing()
    yield partial(game.map.raycast, (x, y), (x + 15, y + 3))


@act
def find_short_path(game):
    (x, y), radius = game.crossing(), game.pick([0, RADIUS, WIDE_RADIUS])
    costs = game.pick([None, *FORBIDDING])
    yield partial(game.map.find_path, (x, y), (x - 3, y - 12), radius=radius, costs=costs)


@act
def request_path(game):
    radius, costs = game.pick([RADIUS, WIDE_RADIUS]), game.pick([None, *FORBIDDING])
    ends = game.crossing(), game.crossing()
    yield partial(game.world.request_path, *ends, radius=radius, costs=costs)


@act
def request_field(game):
    yield partial(game.world.request_flow_field, game.crossing(), radius=RADIUS)
