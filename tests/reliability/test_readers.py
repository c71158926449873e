"""A damaged file gives a `FormatError` or a sound map, and nothing else."""

import contextlib
import itertools

import numpy as np
import pytest

from navkit import FormatError, Grid, InputError, NavMesh, World, rect
from navkit.errors import UnreadableFileError
from navkit.map.saving import archive
from tests.reliability.blueprints import BLUEPRINTS
from tests.reliability.damage import check_sound, forge, spoil
from tests.reliability.effort import seeds
from tests.reliability.levels import COMPANIONS, LEVELS
from tests.reliability.turns import Game, pick
from tests.surfaces import BRIDGE, HOUSE, RAMP, mesh_of, slab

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
    sound |= COMPANIONS if b"set.tsx" in LEVELS[name] or name.endswith(".world") else {}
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


def arrays_named(document, names):
    for key, value in document.items():
        if isinstance(value, dict):
            yield from arrays_named(value, names)
        elif key in names and isinstance(value, np.ndarray):
            yield document, key


def saved_surface(triangles, file):
    mesh = mesh_of(triangles)
    mesh.add_obstacle(rect(1, 1, 1, 1), elevation=0)
    mesh.save(file)
    return archive.unpack(file.read_bytes(), "map")


def loaded_or_none(document, file):
    file.write_bytes(archive.pack(document))
    with contextlib.suppress(FormatError):
        return NavMesh.load(file)


@pytest.mark.parametrize("triangles", [RAMP, HOUSE, BRIDGE], ids=["ramp", "house", "bridge"])
def test_a_surface_with_a_corner_moved_or_anchored_elsewhere(triangles, tmp_path):
    file, outcomes = tmp_path / "map", set()
    document = saved_surface(triangles, file)
    for part, key in arrays_named(document, ("points", "corners", "anchors")):
        sound = part[key]
        for place, shift in itertools.product(range(sound.size), (-1, 1)):
            part[key] = sound.copy()
            part[key].flat[place] += shift
            forged = loaded_or_none(document, file)
            outcomes.add(forged is None)
            if forged is not None:
                assert all(map(forged.contains, forged.random_points(500, seed=0)))
                check_sound(forged)
        part[key] = sound
    assert outcomes == {True, False}


def test_stacked_floors_without_their_anchors(tmp_path):
    document = saved_surface(slab(0, 0, 9, 9) + slab(0, 0, 9, 9, 3), tmp_path / "map")
    for part, key in arrays_named(document, ("anchors",)):
        part[key] = None
    assert loaded_or_none(document, tmp_path / "map") is None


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
