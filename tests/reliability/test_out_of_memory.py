"""Running out of memory raises MemoryError, and leaves everything usable and right."""

import functools
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from navkit import World
from tests.reliability.effort import seeds
from tests.reliability.scarcity import Scarcity
from tests.reliability.stories import Stage, a_crowd, a_game, on_a_graph, queries_and_edits

KINDS = ("mesh", "floors", "grid", "grid with costs")
STORIES = [
    *((story, kind) for story in (queries_and_edits, a_game) for kind in KINDS),
    (a_crowd, "mesh"),
    (on_a_graph, "mesh"),
]
# After failed ticks, edits may reach a mesh in other pieces. With costs, that moves a way a little.
MARGINS = {a_game: 0.08}
SCARCITY = Scarcity()


def is_out_of_memory(error):
    """Shapely reports some failed allocations in its own words, or as the cause of others."""
    if isinstance(error, MemoryError) or "could not allocate" in str(error):
        return True
    return error.__cause__ is not None and is_out_of_memory(error.__cause__)


def fails(step, count, rng):
    """Refuse one of its allocations, or all from there on, so that recovering fails too."""
    first = int(rng.integers(max(count, 1))) + 1
    refused = range(first, rng.choice([first + 1, sys.maxsize]))
    print("refusing", refused, "of", count)
    try:
        with SCARCITY.refusing(refused):
            step()
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        return True
    return False


@functools.cache
def rehearsal(story, kind):
    """Each step's answer, its number of allocations, and probes from before and after it."""
    answers, counts = [], []
    for step in story(Stage(kind)):
        with SCARCITY.refusing(()):
            answers.append(step())
        counts.append(SCARCITY.count)
    stage = Stage(kind)  # another, since probing allocates what the steps otherwise would
    probes = [stage.probe()]
    for step in story(stage):
        step()
        probes.append(stage.probe())
    return list(zip(answers, counts, pairwise(probes), strict=True))


@seeds(1, hard=(11,))
@pytest.mark.parametrize(("story", "kind"), STORIES)
def test_at_any_allocation_of_an_array(story, kind, seed):
    rng, stage, failures = np.random.default_rng(seed), Stage(kind), 0
    about = functools.partial(pytest.approx, rel=MARGINS.get(story, 1e-6))
    steps = zip(story(stage), rehearsal(story, kind), strict=True)
    for number, (step, (answer, count, (before, after))) in enumerate(steps):
        print("step", number)
        for _ in range(max(rng.integers(4), number == 0)):
            failures += fails(step, count, rng)
        if rng.random() < 0.3:
            fails(stage.probe, 10, rng)
            assert stage.probe() in (about(before), about(after))
        assert step() == (answer if answer is None or isinstance(answer, bool) else about(answer))
    assert failures > 0


@pytest.mark.parametrize("kind", ["mesh", "floors"])
@pytest.mark.parametrize("is_batch", [False, True])
def test_agents_are_added_all_or_none(kind, is_batch):
    stage = Stage(kind)
    add, places = (World.add_agents, stage.points) if is_batch else (World.add_agent, stage.start)
    for first in range(1, 1000):
        world = World(stage.map)
        try:
            with SCARCITY.refusing(range(first, sys.maxsize)):
                add(world, places, radius=0.1, max_speed=1, priority=2)
            break
        except MemoryError:
            assert len(world.agents) == 0
    assert first > 1
    assert len(world.agents) == (len(places) if is_batch else 1)


UNDER_A_CAP = """
import resource, sys
import navkit
from tests.reliability.long_calls import Scene

scene = Scene(300)
mesh, limits = scene.mesh, resource.getrlimit(resource.RLIMIT_AS)
wanted = scene.probe(mesh).tolist(), mesh.flow_field((1, 1)).distance((299, 299))
for spare in (4, 7, 11, 16):
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    fields = []
    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), limits[1]))
    try:
        while len(fields) < 1000:
            fields.append(mesh.flow_field((1, 1)))
    except MemoryError:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert len(fields) < 1000
    assert (scene.probe(mesh).tolist(), mesh.flow_field((1, 1)).distance((299, 299))) == wanted
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs `resource`, and a kernel that obeys it")
def test_under_a_real_cap_on_address_space(pytestconfig):
    command = [sys.executable, "-c", UNDER_A_CAP]
    subprocess.run(command, cwd=pytestconfig.rootpath, check=True, timeout=120)
