"""A damaged file gives a `FormatError` or a sound map, and nothing else."""

import numpy as np
import pytest

from navkit import FormatError, Grid, InputError, NavMesh, World
from navkit.errors import UnreadableFileError
from tests.reliability.blueprints import BLUEPRINTS
from tests.reliability.damage import check_sound, forge, spoil
from tests.reliability.effort import seeds
from tests.reliability.levels import COMPANIONS, LEVELS
from tests.reliability.turns import Game, pick

SPOILED_LEVELS, FORGERIES = 20, 60
# The file may be sound, and no longer have what the call names.
UNSUITED_OPTIONS = ("which it does not have", "say what blocks", "level", "cell_size")


def load(folder, name, files, kind):
    for file, data in files.items():
        (folder / file).write_bytes(data)
    options = {"solid": "Mur"} if b"Mur" in LEVELS[name] else {}
    return kind.load(folder / name, **options, **({"cell_size": 1} if kind is Grid else {}))


@seeds(1)
@pytest.mark.parametrize("name", LEVELS)
def test_a_spoiled_level(name, seed, tmp_path):
    rng, sound = np.random.default_rng([seed, *name.encode()]), {name: LEVELS[name]}
    sound |= COMPANIONS if b"set.tsx" in LEVELS[name] else {}
    assert load(tmp_path, name, sound, NavMesh).area > 0
    for _ in range(SPOILED_LEVELS):
        victim, kind = pick(rng, [name, *sound]), pick(rng, [NavMesh, NavMesh, Grid])
        files = sound | {victim: spoil(sound[victim], rng)}
        print(kind.__name__, files[victim])
        try:
            map = load(tmp_path, name, files, kind)
        except (FormatError, UnreadableFileError):  # it may name another tileset
            continue
        except InputError as error:
            if not any(words in str(error) for words in UNSUITED_OPTIONS):
                raise
        else:
            check_sound(map)


def game_under_way(seed, kind, rng):
    game = Game(seed, kind)
    for _ in range(40):
        game.world.tick(work=pick(rng, [10, 100, 1000]), dt=0.1)
        game.take_turn(rng)
    if seed % 2:
        game.world.tick(work=20, dt=0.1)
    return game


@seeds(1)
@pytest.mark.parametrize("kind", BLUEPRINTS)
def test_a_forged_map(kind, seed, tmp_path):
    rng, file = np.random.default_rng(seed), tmp_path / "map"
    map = game_under_way(seed, kind, rng).map
    map.prepare()
    map.save(file)
    saved, refused = file.read_bytes(), 0
    for _ in range(FORGERIES):
        file.write_bytes(forge(saved, "map", rng))
        try:
            forged = type(map).load(file)
        except FormatError:
            refused += 1
        else:
            check_sound(forged)
    assert 0 < refused < FORGERIES


@seeds(1)
@pytest.mark.parametrize("kind", BLUEPRINTS)
def test_a_forged_snapshot(kind, seed):
    rng = np.random.default_rng(seed)
    game = game_under_way(seed, kind, rng)
    saved, goal, refused = game.world.snapshot(), game.place(rng), 0
    for _ in range(FORGERIES):
        try:
            world = World.restore(forge(saved, "world", rng))
        except FormatError:
            refused += 1
            continue
        for tick in range(8):
            world.tick(work=500, dt=0.1)
            if tick == 4:
                world.agents.move_to(goal)
                game.blueprint.random_obstacle(world.map, rng)
        assert np.isfinite([world.agents.positions, world.agents.velocities]).all()
        world.snapshot()
    assert 0 < refused < FORGERIES
