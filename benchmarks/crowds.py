"""A whole tick beside RVO2's `do_step` alone, with everyone walking to a random goal."""

import numpy as np
import pyrvo
from scipy.spatial import cKDTree

import navkit
from benchmarks.common import print_table, seconds

RADIUS, SPEED, COVER = 0.5, 1.5, 0.25
# Agents, dt and steps. Each run is short enough for nearly everyone to be still walking.
RUNS = [(1000, 1 / 60, 600), (10_000, 1 / 60, 600), (50_000, 1 / 60, 180), (10_000, 0.1, 200)]


def open_square(count):
    columns = int(np.ceil(np.sqrt(count)))
    spacing = np.sqrt(np.pi * RADIUS**2 / COVER)
    starts = (np.column_stack(np.divmod(np.arange(count), columns)) + 0.5) * spacing
    side = columns * spacing
    return side, starts, np.random.default_rng(1).uniform(RADIUS, side - RADIUS, (count, 2))


def overlap(positions):
    return max(1 - cKDTree(positions).query(positions, 2)[0][:, 1].min() / (2 * RADIUS), 0)


class Rvo:
    def __init__(self, starts, goals, dt):
        self.positions, self.goals, self.dt = starts, goals, dt
        self.simulator = pyrvo.RVOSimulator()
        self.simulator.set_time_step(dt)
        self.simulator.set_agent_defaults(5, 10, 2, 2, RADIUS, SPEED)
        for start in starts.tolist():
            self.simulator.add_agent(start)

    def step(self):
        offsets = self.goals - self.positions
        rates = np.minimum(SPEED / np.maximum(np.hypot(*offsets.T), 1e-9), 1 / self.dt)
        for agent, velocity in enumerate((offsets * rates[:, None]).tolist()):
            self.simulator.set_agent_pref_velocity(agent, velocity)
        took = seconds(self.simulator.do_step)
        places = map(self.simulator.get_agent_position, range(len(self.goals)))
        self.positions = np.array([(place.x, place.y) for place in places])
        return took


class Navkit:
    def __init__(self, starts, goals, dt, side):
        self.dt = dt
        self.world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, side, side)))
        self.world.add_agents(starts, radius=RADIUS, max_speed=SPEED).move_to(goals)
        while self.world.tick(100, dt=0).pending:
            pass

    @property
    def positions(self):
        return self.world.agents.positions

    def step(self):
        return seconds(lambda: self.world.tick(1000, dt=self.dt))


def measure(count, dt, steps):
    side, starts, goals = open_square(count)
    crowds = [Rvo(starts, goals, dt), Navkit(starts, goals, dt, side)]
    times, overlaps = np.zeros(2), np.zeros(2)
    for _ in range(steps):
        times += [crowd.step() for crowd in crowds]
        overlaps = np.maximum(overlaps, [overlap(crowd.positions) for crowd in crowds])
    peer, own = times / steps * 1000
    gains = [
        (np.hypot(*(goals - starts).T) - np.hypot(*(goals - crowd.positions).T)).sum()
        for crowd in crowds
    ]
    return [
        f"{count:,}",
        f"{dt:.3f}",
        f"{peer:.2f}",
        f"{own:.2f} ({peer / own:.1f}x)",
        "{:.1%} / {:.1%}".format(*overlaps),
        f"{gains[1] / gains[0]:.0%}",
    ]


def run():
    print_table(
        "Crowds: mean ms a step",
        [
            "Agents",
            "dt",
            "RVO2 do_step",
            "navkit tick",
            "Worst overlap, RVO2 / navkit",
            "Progress against RVO2",
        ],
        [measure(*settings) for settings in RUNS],
    )
