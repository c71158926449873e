"""What a game can see of a map or a world, as plain values that JSON can hold.

Only documented names are used, so every release can be asked the same questions.
"""

import hashlib

import numpy as np
import shapely

import navkit
from navkit import AgentState

DT = 0.05
SETTINGS = "radius max_speed max_acceleration max_turn_rate priority layers avoids controlled"
LINK = "id start end cost two_way name manual"


def attributes(thing, names):
    return {name: getattr(thing, name) for name in names.split()}


def outline(shape):
    return shapely.get_coordinates(shapely.normalize(shape)).tolist()


def of_map(map):
    return {
        "kind": type(map).__name__,
        **attributes(map, "up is_prepared area bounds"),
        "obstacles": [
            attributes(obstacle, "id position enabled") | {"shape": outline(obstacle.shape)}
            for obstacle in map.obstacles
        ],
        "areas": [
            attributes(area, "id name cost heights") | {"shape": outline(area.shape)}
            for area in map.areas
        ],
        "links": [attributes(link, LINK) for link in map.links],
        "cell_costs": np.asarray(map.cost).tolist() if isinstance(map, navkit.Grid) else None,
    }


def path_costs(map, trips):
    """Each trip for a point, for a body, and for a point that may cross the forbidden area."""
    options = {}, {"radius": 0.4}, {"costs": {"fire": 1}}
    return [map.find_path(start, goal, **each).cost for start, goal in trips for each in options]


def of_agent(agent):
    is_under_way = agent.state in (AgentState.PLANNING, AgentState.MOVING, AgentState.BLOCKED)
    return {
        **attributes(agent, f"id position velocity heading waypoints {SETTINGS}"),
        "state": "under way" if is_under_way else agent.state.name,
        "costs": dict(agent.costs),
        "link": agent.link and attributes(agent.link, LINK),
    }


def of_world(world, group_ids):
    return {
        "map": of_map(world.map),
        "agents": [of_agent(agent) for agent in world.agents],
        "groups": [[agent.id for agent in world.find_group(id)] for id in group_ids],
        "jobs": [job.id for job in world.jobs],
    }


def of_handles(game):
    """Of a pickled game, which keeps handles beside its world."""
    world, map = game["world"], game["world"].map
    return {
        "is_its_map": game["map"] is map,
        "is_its_agent": game["hero"] is world.find_agent(game["hero"].id),
        "is_its_obstacle": game["door"] is map.find_obstacle(game["door"].id),
        "is_its_area": any(area is game["mud"] for area in map.areas),
        "is_its_link": any(link is game["ferry"] for link in map.links),
        "ids": [game[name].id for name in ("hero", "door", "mud", "ferry", "wedge", "some")],
        "members": [[agent.id for agent in game[name]] for name in ("wedge", "some", "all")],
        "removed": [game["fallen"].is_removed, game["rubble"].is_removed],
        "event": [game["event"].kind.name, game["event"].agent is game["hero"]],
    }


def next_ticks(world):
    """A digest of each of the next ticks, which any difference in any bit changes."""
    digests = []
    for _ in range(40):
        report = world.tick(work=60, dt=DT)
        seen = world.agents.positions.tolist(), world.agents.states.tolist(), report.pending
        digests.append(hashlib.sha256(repr(seen).encode()).hexdigest()[:8])
    return digests


def outcome(world, probe):
    """Plays until all is done. Fields that were requested are read at the point `probe`."""
    jobs = world.jobs
    for _ in range(1200):
        world.tick(work=2000, dt=DT)
        for agent in world.agents:
            if agent.link is not None and agent.link.manual:
                agent.finish_link()
    assert all(job.done for job in jobs)
    results = [job.result() for job in jobs]
    return {
        "states": [agent.state.name for agent in world.agents],
        "positions": world.agents.positions.tolist(),
        "answers": [
            result.cost if isinstance(result, navkit.Path) else result.distance(probe)
            for result in results
            if result is not None
        ],
        "is_prepared": world.map.is_prepared,
    }


def of_values(values):
    """Of the answers and other small things that pickle takes."""
    route, coarse, error = values["route"], values["coarse"], values["error"]
    return {
        "types": {name: type(value).__name__ for name, value in values.items()},
        "are_public": all(
            type(value) is getattr(navkit, type(value).__name__)
            for name, value in values.items()
            if name != "drawing"
        ),
        "enums": [values[name].name for name in ("state", "status", "kind")],
        "tuples": [values[name]._asdict() for name in ("hit", "visit", "report", "verdict")],
        "route": attributes(route, "nodes cost expanded reopened bound"),
        "coarse": [coarse.status.name, coarse.waypoints, [leg.status.name for leg in coarse]],
        "patterns": [len(values["patterns"]), values["patterns"](-3)],
        "error": [str(error), error.cycle],
        "drawing": [len(values["drawing"].marks), "<svg" in values["drawing"].to_svg()],
    }
