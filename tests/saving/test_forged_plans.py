"""Snapshots from the middle of each kind of plan, with one value changed and right checksums."""

import numpy as np
import pytest

from navkit import FormatError, World
from navkit.map.saving import archive
from tests.reliability.damage import alter
from tests.reliability.effort import seeds
from tests.saving.releases import write
from tests.saving.test_releases import FILES

SCENES = "jam", "cordon", "shortcut", "grid-planning", "surface-walking"


def present_snapshot(scene):
    if scene in write.IN_MID_PLAN:
        return write.IN_MID_PLAN[scene]().snapshot()
    kind, wanted = scene.split("-")
    return next(game["world"].snapshot() for moment, game in write.games(kind) if moment == wanted)


@seeds(1)
@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("form", ["old", "new", "without plans"])
def test_it_is_refused_or_plays_on(scene, form, seed):
    saved = FILES[f"0.2.0/{scene}.snapshot"] if form == "old" else present_snapshot(scene)
    rng, refused = np.random.default_rng(seed), 0
    tries = 20 if form == "new" else 60  # a change to a plan that is not read is never refused
    for _ in range(tries):
        document = archive.unpack(saved, "world")
        document["tables_version"] += form == "without plans"
        map = document.pop("map")  # forged maps have tests of their own
        try:
            world = World.restore(archive.pack(alter(document, rng) | {"map": map}))
        except FormatError:
            refused += 1
            continue
        for _ in range(6):
            world.tick(work=300, dt=0.1)
        assert np.isfinite([world.agents.positions, world.agents.velocities]).all()
        world.snapshot()
    assert 0 < refused < tries
