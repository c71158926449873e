"""Saved maps, and what becomes of files that are damaged, forged or of other releases."""

import math
import os
import struct
import zlib

import numpy as np
import pytest
import shapely

import navkit
from navkit import AgentState, FormatError, Grid, InputError, NavkitError, NavMesh, World
from navkit.map.saving import archive
from tests.editing import edit_at_random
from tests.games import new_game, new_map, play

KINDS = {"mesh": NavMesh, "grid": Grid}


def furnished(seed, kind):
    map, rng = new_map(seed, kind), np.random.default_rng(seed)
    for _ in range(12):
        edit_at_random(map, rng, "mixed")
    map.remove_ground(shapely.Point(9, 9).buffer(2).difference(navkit.rect(8, 8, 1, 1)))
    if seed % 2:
        map.add_area([navkit.rect(3, 3, 5, 4), navkit.rect(9, 3, 1, 1)], "mud ü", cost=2)
        map.add_area(navkit.rect(12, 12, 3, 3), "pit", cost=math.inf)
    map.add_link(*map.random_points(2, seed=1), cost=2, name="ladder", two_way=False)
    map.prepare()
    return map


def answers(map):
    ends = map.random_points(40, seed=2).reshape(2, -1, 2)
    return [(path.points, path.cost, path.expanded) for path in map.find_paths(*ends, radius=0.2)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_a_loaded_map_answers_to_the_bit(seed, kind, tmp_path):
    map = furnished(seed, kind)
    map.save(tmp_path / "level.json")  # the name does not matter
    loaded = KINDS[kind].load(tmp_path / "level.json")
    assert (loaded.is_prepared, loaded.area) == (True, map.area)
    assert [(o.id, o.position, o.enabled) for o in loaded.obstacles] == [
        (o.id, o.position, o.enabled) for o in map.obstacles
    ]
    assert repr(loaded.links + loaded.areas) == repr(map.links + map.areas)
    assert answers(loaded) == answers(map)
    for one in (map, loaded):
        one.obstacles[0].remove()
    assert answers(loaded) == answers(map)


@pytest.mark.parametrize("kind", KINDS)
def test_another_releases_tables_are_made_again(kind, tmp_path):
    map = furnished(0, kind)
    map.save(tmp_path / "map")
    document = archive.unpack((tmp_path / "map").read_bytes(), "map")
    (tmp_path / "map").write_bytes(archive.pack(document | {"tables_version": 0, "tables": None}))
    loaded, ends = (
        KINDS[kind].load(tmp_path / "map"),
        map.random_points(40, seed=2).reshape(2, -1, 2),
    )
    assert loaded.is_prepared
    assert loaded.find_paths(*ends).lengths == pytest.approx(map.find_paths(*ends).lengths)


@pytest.mark.parametrize("kind", KINDS)
def test_agents_from_another_release_keep_their_places_and_orders(kind):
    world = new_game(2, kind)
    play(world, 2, 0, 90)
    document = archive.unpack(world.snapshot(), "world")
    document["tables_version"] = document["map"]["tables_version"] = 0
    restored = World.restore(archive.pack(document))
    for before, after in zip(world.agents, restored.agents, strict=True):
        assert (after.id, after.radius, after.costs) == (before.id, before.radius, before.costs)
        assert after.waypoints[1:] == before.waypoints[1:]
        assert bool(after.waypoints) == bool(before.waypoints)
    assert np.median(abs(restored.agents.positions - world.agents.positions)) == 0
    assert [job.id for job in restored.jobs] == [job.id for job in world.jobs]
    assert restored.tick(work=10**7, dt=0.05).pending == 0
    assert AgentState.MOVING in restored.agents.states


def test_every_cut_and_every_altered_byte_is_told():
    saved = World(NavMesh.from_polygons(navkit.rect(0, 0, 5, 5))).snapshot()
    for length in range(1, len(saved), 3):
        with pytest.raises(FormatError, match="cut off"):
            World.restore(saved[:length])
    for place in range(len(saved)):
        with pytest.raises(FormatError, match="altered"):
            World.restore(saved[:place] + bytes([saved[place] ^ 4]) + saved[place + 1 :])
    with pytest.raises(FormatError, match="altered"):
        World.restore(saved + b"\n")


def test_a_newer_file_says_so(tmp_path):
    NavMesh.from_polygons(navkit.rect(0, 0, 5, 5)).save(tmp_path / "map")
    data = bytearray((tmp_path / "map").read_bytes())
    struct.pack_into("<I", data, 8, archive.FORMAT_VERSION + 1)
    struct.pack_into("<I", data, 28, zlib.crc32(data[:28]))
    (tmp_path / "map").write_bytes(data)
    with pytest.raises(FormatError, match="map: it is from a newer navkit"):
        NavMesh.load(tmp_path / "map")


def test_the_wrong_call_names_the_right_one(tmp_path):
    grid = Grid.from_text("..\n..")
    grid.save(tmp_path / "map")
    World(grid).save(tmp_path / "world")
    for call, error, message in [
        (lambda: NavMesh.load(tmp_path / "map"), FormatError, r"Grid\.load"),
        (lambda: Grid.load(tmp_path / "world"), FormatError, "holds a world"),
        (lambda: World.load(tmp_path / "map"), FormatError, "holds a map"),
        (lambda: Grid.load(tmp_path / "map", cell_size=2), InputError, "cell_size is for level"),
        (lambda: World.restore(b"PK\3\4 some zip"), FormatError, "not saved by navkit"),
        (lambda: World.restore("game.nav"), InputError, "bytes"),
        (lambda: grid.save(tmp_path), InputError, "folder"),
        (lambda: grid.save(tmp_path / "no" / "map"), NavkitError, "Errno 2"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    mesh = NavMesh.from_polygons(navkit.rect(0, 0, 5, 5))
    mesh.save(tmp_path / "map")
    mesh.add_obstacle(navkit.rect(1, 1, 1, 1))

    def fill_up(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(NavkitError, match="No space"):
        mesh.save(tmp_path / "map")
    assert (NavMesh.load(tmp_path / "map").area, os.listdir(tmp_path)) == (25, ["map"])


@pytest.mark.parametrize("tables_version", [archive.TABLES_VERSION, 2])
def test_a_missing_column_is_named(tables_version):
    document = archive.unpack(new_game(0, "mesh").snapshot(), "world")
    document["tables_version"] = tables_version
    del document["pool"]["progress"]["stop_distance"]
    with pytest.raises(FormatError, match="'stop_distance' is missing"):
        World.restore(archive.pack(document))
