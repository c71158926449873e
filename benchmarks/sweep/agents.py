"""What a game does with its agents, beside the nearest call of RVO2's Python binding."""

import numpy as np

import navkit
from benchmarks.crowds import Rvo
from benchmarks.sweep.town import RADIUS, SPEED, Case, each

DT = 1 / 60
NEWCOMERS = 10


def reading(world, rvo):
    group, count = world.agents, len(world.agents)
    agents, numbers = list(group), range(count)
    peer = "RVO2", lambda: [rvo.get_agent_position(number) for number in numbers]
    yield Case("agent.position", count, lambda: [agent.position for agent in agents], *peer)
    yield Case("agent.state", count, lambda: [agent.state for agent in agents], *peer)
    yield Case("agent.priority", count, lambda: [agent.priority for agent in agents], *peer)
    yield Case("The same over world.agents", count, lambda: [a.position for a in group], *peer)
    yield Case("group[row].position", count, lambda: [group[n].position for n in numbers], *peer)
    yield Case("group.positions", count, lambda: group.positions, *peer)
    yield Case("group.states", count, lambda: group.states, *peer)


def writing(world, rvo):
    group, count = world.agents, len(world.agents)
    agents, places = list(group), group.positions
    points = [(x, y) for x, y in places.tolist()]
    peer = "RVO2", lambda: [rvo.set_agent_position(n, point) for n, point in enumerate(points)]

    def setting(name, values):
        return lambda: [setattr(a, name, value) for a, value in zip(agents, values, strict=True)]

    def order():
        points.reverse()
        return [agent.move_to(point) for agent, point in zip(agents, points, strict=True)]

    yield Case("Setting agent.position", count, setting("position", points.copy()), *peer)
    yield Case("Setting agent.max_speed", count, setting("max_speed", [SPEED] * count), *peer)
    yield Case("Setting agent.priority", count, setting("priority", [0] * count), *peer)
    yield Case("Setting group.positions", count, lambda: setattr(group, "positions", places), *peer)
    yield Case("agent.move_to", count, order, *peer)
    goals = iter(np.tile(places, (20, 1)))
    yield Case("group.move_to, one goal", count, lambda: group.move_to(next(goals)), *peer)
    rows = iter(np.roll(places, shift, 0) for shift in range(1, 100))
    yield Case("group.move_to, a goal each", count, lambda: group.move_to(next(rows)), *peer)
    yield Case("group.stop", count, group.stop, *peer)


def turnover(town):
    world, places = town.walking(), town.places
    points = places[:NEWCOMERS].tolist()
    sizes = {"radius": RADIUS, "max_speed": SPEED}

    def come_and_go():
        for point in points:
            agent = world.add_agent(point, **sizes)
            len(world.agents)
            agent.remove()

    # RVO2 cannot remove an agent, so it starts afresh.
    def enlist(points):
        rvo = Rvo(places[:0], places[:0], DT).simulator
        return lambda: [rvo.clear_agents(), *map(rvo.add_agent, points)]

    singly = "RVO2, adding", enlist(points)
    yield Case(
        "add_agent and remove",
        len(points),
        lambda: [world.add_agent(point, **sizes).remove() for point in points],
        *singly,
    )
    yield Case("The same, reading world.agents between", len(points), come_and_go, *singly)
    yield Case(
        "add_agents and remove",
        len(places),
        lambda: world.add_agents(places, **sizes).remove(),
        "RVO2, adding",
        enlist(places.tolist()),
    )


def stepping(town):
    count, places = town.agents, town.places
    rvo = Rvo(places, places[::-1], DT)
    rvo.step()
    for kind, map in ("Mesh", town.mesh), ("Grid", town.grid):
        ticking = each(town.walking(map).tick, [(1000, DT)])
        yield Case(f"{kind}: tick", count, ticking, "RVO2, no walls", rvo.simulator.do_step)
    headings = np.sign(places[::-1] - places)
    bare = each(
        navkit.orca_velocities, [(places, headings, headings)], radius=0.5, max_speed=1.5, dt=DT
    )
    simulator, rows = (
        rvo.simulator,
        list(enumerate(zip(places.tolist(), headings.tolist(), strict=True))),
    )

    def by_rvo():
        for number, (place, heading) in rows:
            simulator.set_agent_position(number, place)
            simulator.set_agent_velocity(number, heading)
            simulator.set_agent_pref_velocity(number, heading)
        simulator.do_step()
        return [simulator.get_agent_velocity(number) for number in range(count)]

    yield Case("orca_velocities", count, bare, "RVO2, set, stepped and read", by_rvo)


def cases(town):
    world, rvo = town.walking(), Rvo(town.places, town.places, DT).simulator
    yield from stepping(town)
    yield from reading(world, rvo)
    yield from writing(world, rvo)
    yield from turnover(town)
