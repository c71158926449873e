"""What must hold of a game at any moment. These only read it, and must not change its course."""

import contextlib
import math
from itertools import pairwise

import numpy as np
import pytest

from navkit import AgentState, EventKind, Grid, InputError
from tests.reliability.blueprints import built_afresh
from tests.reliability.turns import RADII, pick

# Two triangulations of the same ground may give these a different way.
MARGIN_WITH_COSTS, MARGIN_WITH_RADIUS, MARGIN_OF_FIELDS = 0.08, 0.3, 0.08
MAX_KEPT = 3
FLIGHTS = (EventKind.DISPLACED, EventKind.ON_LINK)


class Referee:
    """It keeps paths, fields and replanners from earlier, to see that they follow the edits."""

    def __init__(self, game):
        self.game, game.on_answer = game, self.check_answer
        self.forget()

    def forget(self):
        self._paths, self._fields, self._replanners = [], [], []

    def fresh_map(self):
        return built_afresh(self.game.blueprint, self.game.map)

    def tick(self, count, **options):
        """Bodies stay on the ground and cross no wall, as the map was when each tick began."""
        world, state, fresh = self.game.world, None, None
        for _ in range(count):
            if state != (state := self._state_of_map()):
                fresh = self.fresh_map()
            agents = list(world.agents)
            before = [(agent.position, agent.state) for agent in agents]
            self._has_called_back = False
            events = world.tick(**options).events
            for numbers in (world.agents.positions, world.agents.velocities, world.agents.headings):
                assert np.isfinite(numbers).all()
            # A callback may have put anyone anywhere, and an edit that waits may cover anyone.
            if not (self._has_called_back or self.game.map._backend.has_queued_edits):
                flown = {
                    a for kind, a in events if kind in (EventKind.DISPLACED, EventKind.ON_LINK)
                }
                for agent, (position, was) in zip(agents, before, strict=True):
                    _check_body(fresh, agent, position, agent in flown or was == AgentState.ON_LINK)

    def _state_of_map(self):
        obstacles = self.game.map.obstacles
        return id(self.game.blueprint), [(o.id, o.position, o.enabled) for o in obstacles]

    def check_answer(self, job):
        self._has_called_back = True
        if job.id in self.game.asked and not self.game.map._backend.has_queued_edits:
            ends, options = self.game.asked[job.id]
            self._check_path(self.fresh_map(), job.result(), ends, options)

    def check_answers(self, rng):
        game, fresh = self.game, self.fresh_map()
        assert game.map.area == pytest.approx(fresh.area, abs=1e-6)
        for radius in (0, 0, 0, *RADII[::2], RADII[-1]):
            ends = fresh.random_points(2, radius=radius, seed=int(rng.integers(1 << 30)))
            options = {"radius": radius, "costs": game.costs(rng)}
            path = game.map.find_path(*ends, **options)
            self._check_path(fresh, path, ends, options)
            assert game.map.reachable(*ends, **options) == bool(path)
            self._paths = [*self._paths, path][-4 * MAX_KEPT :]
        for path in self._paths:
            assert not path.is_valid or _is_free(fresh, path)
        self._check_fields(fresh, rng)
        if isinstance(fresh, Grid):
            self._check_grid_searches(fresh, rng)

    def _check_path(self, fresh, path, ends, options):
        wanted = fresh.find_path(*ends, **options)
        assert path.status == wanted.status
        if path:
            assert path.is_valid
            assert _is_free(fresh, path)
            assert path.cost == pytest.approx(wanted.cost, rel=self._margin(options["radius"]))

    def _margin(self, radius):
        if isinstance(self.game.map, Grid) and radius <= 0.5:
            return 1e-6
        return MARGIN_WITH_RADIUS if radius else self.game.has_terrain * MARGIN_WITH_COSTS + 1e-6

    def _check_fields(self, fresh, rng):
        game = self.game
        options = {"radius": pick(rng, (0, 0, *RADII)), "costs": game.costs(rng)}
        if isinstance(fresh, Grid) and options["radius"] == 0:
            options["algorithm"] = pick(rng, ["auto", "dijkstra"])
        goals = fresh.random_points(
            rng.choice([1, 3]), radius=RADII[-1], seed=int(rng.integers(99))
        )
        self._fields = [*self._fields, (game.map.flow_field(goals, **options), goals, options)]
        self._fields = self._fields[-MAX_KEPT:]
        for field, goals, options in self._fields:
            points = fresh.random_points(30, radius=options["radius"], seed=1)
            wanted = fresh.flow_field(goals, **options).distances(points)
            margin = 1e-5 if "dijkstra" in options.values() else MARGIN_OF_FIELDS
            assert field.distances(points) == pytest.approx(wanted, rel=margin, abs=margin)
            assert np.isfinite(field.directions(points)).all()

    def _check_grid_searches(self, fresh, rng):
        grid, ends = self.game.map, fresh.random_points(2, seed=int(rng.integers(1 << 30)))
        cost = fresh.find_path(*ends, algorithm="dijkstra").cost
        assert grid.find_path(*ends, algorithm="astar").cost == pytest.approx(cost)
        rough = grid.find_path(*ends, algorithm="hierarchical").cost
        assert cost * (1 - 1e-6) <= rough
        assert math.isfinite(rough) == math.isfinite(cost)
        with contextlib.suppress(InputError):  # once costs have varied
            assert grid.find_path(*ends, algorithm="jps").cost == pytest.approx(cost)
        self._replanners = [*self._replanners, (grid.replanner(*ends), ends)][-MAX_KEPT:]
        for link in fresh.links:  # a replanner takes none
            link.remove()
        for replanner, its_ends in self._replanners:
            assert replanner.cost == pytest.approx(fresh.find_path(*its_ends).cost)

    def check_that_all_ends(self):
        world = self.game.world
        for job in world.jobs:
            job.on_done = self.check_answer
        assert any(world.tick(work=500, dt=0).pending == 0 for _ in range(1000))
        assert world.jobs == []
        assert AgentState.PLANNING not in world.agents.states


def _check_body(fresh, agent, before, has_flown):
    if agent.state == AgentState.ON_LINK or agent.controlled:
        return
    assert fresh.contains(agent.position, radius=0.98 * agent.radius), agent
    if not has_flown:
        assert fresh.raycast(before, agent.position) is None, (before, agent)


def _is_free(map, path):
    if map.up:  # a ray along a ledge may take either floor
        return all(map.contains(point) for point in path.points)
    flights = {index for index, _ in path.links}
    legs = (leg for index, leg in enumerate(pairwise(path.points)) if index not in flights)
    return all(any(map.raycast(*ray) is None for ray in _rays_along(*leg)) for leg in legs)


def _rays_along(start, end):
    """A leg on a wall of no thickness may be on either side of it."""
    ends, (x, y) = np.array([start, end]), 1e-6 * np.subtract(end, start)
    yield ends
    for side in (1, -1):
        yield ends + [(x, y), (-x, -y)] + side * np.array([-y, x]) / 100
