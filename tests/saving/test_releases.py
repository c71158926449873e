"""What released versions saved must open whole in every later one.

Each archive in `releases/` holds one release's files, and what that release said of them.
"""

import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from navkit import Grid, NavMesh, World
from navkit.map.saving import archive
from tests.saving.releases import facts

FILES, KNOWN = {}, {}
for path in sorted((Path(__file__).parent / "releases").glob("*.tar.xz")):
    release = path.name.removesuffix(".tar.xz")
    with tarfile.open(path) as packed:
        FILES |= {f"{release}/{entry.name}": packed.extractfile(entry).read() for entry in packed}
    for name, about in json.loads(FILES.pop(f"{release}/facts.json")).items():
        KNOWN[f"{release}/{name}"] = about


def each(*endings):
    return pytest.mark.parametrize("name", [name for name in FILES if name.endswith(endings)])


def open_world(name):
    if name.endswith(".pickle"):
        return pickle.loads(FILES[name])["world"]
    return World.restore(FILES[name])


def assert_same(found, wanted, where="facts"):
    """But for rounding, and for tuples that JSON has made lists."""
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys(), where
        for key in wanted:
            assert_same(found[key], wanted[key], f"{where}.{key}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), where
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    else:
        assert found == pytest.approx(wanted, abs=1e-9), where


@pytest.fixture(params=["today", "with other tables"])
def reader(request, monkeypatch):
    """The second stands for a release that can use none of the saved tables and plans."""
    if request.param != "today":
        monkeypatch.setattr(archive, "TABLES_VERSION", archive.TABLES_VERSION + 1)


@each(".map")
def test_a_map_has_all_its_parts_and_finds_the_same_ways(name, reader, tmp_path):
    known = KNOWN[name]
    (tmp_path / "map").write_bytes(FILES[name])
    map = (Grid if known["facts"]["kind"] == "Grid" else NavMesh).load(tmp_path / "map")
    assert_same(facts.of_map(map), known["facts"])
    assert facts.path_costs(map, known["trips"]) == pytest.approx(known["costs"], rel=0.03)


@each(".snapshot", ".pickle")
def test_a_world_has_all_its_parts(name, reader):
    assert_same(facts.of_world(open_world(name), KNOWN[name]["group_ids"]), KNOWN[name]["facts"])


@each(".pickle")
def test_pickled_handles_belong_to_the_pickled_world(name, reader):
    assert_same(facts.of_handles(pickle.loads(FILES[name])), KNOWN[name]["handles"])


@each(".pickles")
def test_pickled_answers_open(name):
    assert_same(facts.of_values(pickle.loads(FILES[name])), KNOWN[name])


@each(".snapshot", ".pickle")
def test_orders_and_requests_are_carried_out(name, reader):
    world, known = open_world(name), KNOWN[name]
    found, wanted = facts.outcome(world, known["probe"]), known["outcome"]
    assert found["states"] == wanted["states"]
    assert found["answers"] == pytest.approx(wanted["answers"], rel=0.03)
    assert found["is_prepared"] >= wanted["is_prepared"]
    places, wanted_places = np.array(found["positions"]), np.array(wanted["positions"])
    ids = [agent.id for agent in world.agents]
    goals = np.array([str(agent["waypoints"][-1:]) for agent in known["facts"]["agents"]])
    for goal in set(goals):  # who ends where in a crowd is a matter of steering
        assert np.linalg.norm((places - wanted_places)[goals == goal].mean(axis=0)) < 2.5
    for id in known["formation_ids"]:
        rows = [ids.index(agent.id) for agent in world.find_group(id)]
        gaps, wanted_gaps = (np.sort(pdist(each[rows])) for each in (places, wanted_places))
        assert gaps == pytest.approx(wanted_gaps, abs=0.2)


@each(".snapshot", ".pickle")
def test_a_world_can_be_saved_again_and_goes_on_the_same(name):
    world = open_world(name)
    twin = World.restore(world.snapshot())
    assert facts.next_ticks(twin) == facts.next_ticks(world)
