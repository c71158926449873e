"""An hour of game time, with agents, obstacles and requests coming and going."""

import gc
import multiprocessing
import os
import time
from collections import deque
from pathlib import Path

import numpy as np

import navkit
from benchmarks.common import print_table
from benchmarks.sweep.town import RADIUS, SPEED, Town

TICKS_A_SECOND, PERIODS, MINUTES_A_PERIOD = 30, 6, 10
BUILDINGS, SQUADS, SQUAD_SIZE, OBSTACLES = 200, 20, 15, 40
WORK = 3000


class Game:
    """Each second a squad and an obstacle replace the oldest, and some get new orders."""

    def __init__(self, map):
        self.map, self.world, self.rng = map, navkit.World(map), np.random.default_rng(0)
        self.places = map.random_points(5000, radius=RADIUS, seed=1)
        self.squads, self.obstacles, self.checkpoints = deque(), deque(), deque(maxlen=3)

    def somewhere(self, count=None):
        return self.places[self.rng.integers(len(self.places), size=count)]

    def play_second(self):
        """Returns the processor time of each frame, with the edits and orders before it."""
        turns, times = [self.renew_squad, self.renew_obstacle, self.give_orders, self.ask], []
        for tick in range(TICKS_A_SECOND):
            began = time.process_time()
            if tick % 8 == 0:
                turns[tick // 8]()
            self.world.tick(work=WORK, dt=1 / TICKS_A_SECOND)
            times.append(time.process_time() - began)
        return times

    def renew_squad(self):
        squad = self.world.add_agents(self.somewhere(SQUAD_SIZE), radius=RADIUS, max_speed=SPEED)
        squad.move_to(self.somewhere(SQUAD_SIZE))
        self.squads.append(squad)
        if len(self.squads) > SQUADS:
            self.squads.popleft().remove()

    def renew_obstacle(self):
        shape = navkit.rect(*self.somewhere(), *self.rng.uniform(1, 5, 2))
        self.obstacles.append(self.map.add_obstacle(shape))
        if len(self.obstacles) > OBSTACLES:
            self.obstacles.popleft().remove()

    def give_orders(self):
        squad = self.squads[self.rng.integers(len(self.squads))]
        squad.move_to(self.somewhere(), formation="box" if self.rng.random() < 0.2 else None)
        self.squads[-1][0].follow(self.squads[0][1])

    def ask(self):
        self.world.request_path(*self.somewhere(2), radius=RADIUS)
        self.world.request_flow_field(self.somewhere()).cancel()
        self.checkpoints.append(self.world.checkpoint())


def resident_mib():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def soak(kind):
    game, rows = Game(getattr(Town(BUILDINGS, 0), kind)), []
    times = np.ones((60 * MINUTES_A_PERIOD, TICKS_A_SECOND))
    for period in range(1, PERIODS + 1):
        for second in range(len(times)):
            times[second] = game.play_second()
        figures = [f"{1000 * s:.3f}" for s in (times.mean(), *np.percentile(times, [50, 99]))]
        memory = f"{resident_mib():.1f}", f"{len(gc.get_objects()):,}"
        rows.append([kind, period * MINUTES_A_PERIOD, *figures, *memory])
    return rows


def run():
    """Each map in a fresh process, whose memory is its own."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        tables = pool.map(soak, ["mesh", "grid"], chunksize=1)
    print_table(
        f"An hour with {SQUADS * SQUAD_SIZE} agents: ms a frame, and memory",
        ["Map", "Up to minute", "Mean", "Median", "99%", "Resident MiB", "Python objects"],
        [row for rows in tables for row in rows],
    )
