"""Two games take the same random turns. One is left alone. The other is questioned, saved,
restored, and led down other futures and back. They must agree to the bit, and the invariants hold.

A failure prints the turns that led to it.
"""

import pickle

import numpy as np
import pytest

from navkit import World
from tests.editing import random_shape
from tests.reliability.blueprints import BLUEPRINTS
from tests.reliability.effort import seeds
from tests.reliability.invariants import Referee
from tests.reliability.turns import Game, pick

STEPS = 120


class Twins:
    def __init__(self, seed, kind):
        self.quiet, self.busy = Game(seed, kind), Game(seed, kind)
        self.referee = Referee(self.busy)
        self.moments = []

    def take_turn(self, rng):
        seed = rng.integers(1 << 62)
        for game in (self.quiet, self.busy):
            name = game.take_turn(np.random.default_rng(seed))
        print(f"  {name}")

    def tick(self, rng):
        count = pick(rng, [1, 1, 2, 6])
        options = {"work": pick(rng, [1, 10, 100, 5000]), "dt": pick(rng, [0, 0.05, 0.05, 0.3])}
        for _ in range(count):
            self.quiet.world.tick(**options)
        self.referee.tick(count, **options)

    def question(self, rng):
        game = self.busy
        self.referee.check_answers(rng)
        start, goal = game.place(rng), game.place(rng)
        game.map.would_block(random_shape(rng, "mixed"), start, goal, radius=0.3)
        agent = game.agent(rng)
        assert agent.path is None or np.isfinite(agent.path.array).all()
        assert agent.field is None or agent.field.distance(start) >= 0

    def restore(self, rng):
        saved = self.busy.world.snapshot()
        is_pickled = rng.random() < 0.2
        self._take_up(
            pickle.loads(pickle.dumps(self.busy.world)) if is_pickled else World.restore(saved)
        )
        assert self.busy.world.snapshot() == saved

    def stray(self, rng):
        """Another future, under a clock, which a rollback must wipe out."""
        game = self.busy
        checkpoint, notes = game.world.checkpoint(), (game.blueprint, game.asked)
        for _ in range(rng.integers(1, 6)):
            game.take_turn(rng)
            self.referee.tick(1, work=pick(rng, [5, 2000]), dt=0.05)
        game.world.tick(budget_ms=pick(rng, [0, 0.2]), dt=0.05)
        game.world.rollback(checkpoint)
        game.blueprint, game.asked = notes

    def remember(self, rng):
        notes = self.quiet.blueprint, self.quiet.asked
        self.moments.append((self.quiet.world.checkpoint(), self.busy.world.snapshot(), notes))

    def go_back(self, rng):
        """One by a rollback, and the other by a snapshot of the same moment."""
        if self.moments:
            checkpoint, saved, notes = pick(rng, self.moments)
            self.quiet.world.rollback(checkpoint)
            self._take_up(World.restore(saved))
            for game in (self.quiet, self.busy):
                game.blueprint, game.asked = notes

    def _take_up(self, world):
        self.busy.world = world
        self.referee.forget()
        for job in world.jobs:
            job.on_done = self.busy.call_back


WEIGHTS = {
    Twins.take_turn: 22,
    Twins.tick: 16,
    Twins.question: 4,
    Twins.restore: 2,
    Twins.stray: 2,
    Twins.remember: 1,
    Twins.go_back: 1,
}
STEP_KINDS = [step for step, weight in WEIGHTS.items() for _ in range(weight)]


@pytest.fixture(autouse=True)
def small_pieces(seed, monkeypatch):
    """In half of the games, even these small shapes are laid in pieces."""
    if seed % 4 in (1, 2):
        monkeypatch.setattr("navkit.navmesh.edit.patcher.MAX_FACES_AT_ONCE", 12)
        monkeypatch.setattr("navkit.grid.edit.patcher.MAX_CELLS_AT_ONCE", 16)
        monkeypatch.setattr("navkit.grid.areas.filters.CELLS_ACROSS_A_PART", 2)


@seeds(2, hard=(89, 110))
@pytest.mark.parametrize("kind", BLUEPRINTS)
def test_a_game_by_the_clock_keeps_the_invariants(kind, seed):
    game, rng = Game(seed, kind), np.random.default_rng(seed)
    referee = Referee(game)
    for number in range(STEPS):
        print(number, game.take_turn(rng))
        if rng.random() < 0.1:
            referee.check_answers(rng)
        referee.tick(rng.integers(3), budget_ms=pick(rng, [0, 0, 1e3]), dt=0.05)
    referee.check_that_all_ends()


@seeds(2)
@pytest.mark.parametrize("kind", BLUEPRINTS)
def test_any_game_keeps_the_invariants(kind, seed):
    twins, rng = Twins(seed, kind), np.random.default_rng(seed)
    for number in range(STEPS):
        step = pick(rng, STEP_KINDS)
        print(number, step.__name__)
        step(twins, rng)
        assert twins.busy.world.checksum() == twins.quiet.world.checksum()
    twins.referee.check_that_all_ends()
