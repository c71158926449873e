"""What a pickle names, and that it opens in a process that has not imported navkit."""

import copy
import io
import pickle
import subprocess
import sys

import pytest

import navkit
from navkit import NavMesh, World
from tests.conftest import ROOT
from tests.saving.test_releases import FILES, each


class NameCollector(pickle.Unpickler):
    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.names = set()

    def find_class(self, module, name):
        self.names.add((module, name))
        return super().find_class(module, name)


@each(".pickle", ".pickles")
@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_a_new_pickle_names_only_public_classes(name, protocol):
    things = pickle.loads(FILES[name])
    things.pop("drawing", None)  # it is of `navkit.debug`
    if protocol < 2:
        things.pop("route", None)  # pickle cannot write slots with those
    collector = NameCollector(pickle.dumps(things, protocol))
    assert collector.load().keys() == things.keys()
    ours = {(module, name) for module, name in collector.names if "navkit" in module}
    assert ours
    assert ours <= {("navkit", name) for name in navkit.__all__}


@pytest.mark.parametrize("name", ["0.2.0/surface.pickle", "0.2.0/values.pickles"])
def test_an_old_pickle_imports_navkit_by_itself(name):
    code = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer)))"
    printed = subprocess.check_output([sys.executable, "-c", code], input=FILES[name], cwd=ROOT)
    assert int(printed) == len(pickle.loads(FILES[name]))


def test_a_module_that_has_moved_is_found_for_a_pickle_that_comes_before_the_import():
    code = r"import pickle; print(pickle.loads(b'cnavkit.space.status\nPathStatus\n.').__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).split() == [
        b"PathStatus"
    ]


class Level(NavMesh):
    pass


class Game(World):
    pass


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_subclasses_and_removed_parts_are_copied(duplicate):
    world = Game(Level.from_polygons(navkit.rect(0, 0, 9, 9)))
    link = world.map.add_link((1, 1), (8, 8), name="rope")
    area = world.map.add_area(navkit.rect(2, 2, 3, 3), "mud", cost=2)
    link.remove()
    area.remove()
    twin, rope, mud = duplicate((world, link, area))
    assert (type(twin), type(twin.map), twin.map.links, twin.map.areas) == (Game, Level, [], [])
    assert (rope.is_removed, rope.name, mud.is_removed, mud.shape.area) == (True, "rope", True, 9)
