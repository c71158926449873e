"""Every parameter of every public call gets values that no game should pass.

The calls are found by inspection, so a new one is tested as soon as it exists.
"""

import math

import numpy as np
import pytest
import shapely

from navkit import InputError, MapJob, NavkitError
from tests.reliability.stage import MAPS, Stage, bound, calls_of, parameters_of

NAN, INF = math.nan, math.inf
NONSENSE = [NAN, object(), 1j, (NAN, NAN), (1, NAN, 0), [(1, 1), (2, 1), (2, NAN)], {"mud": NAN}]
ODD = [
    *(None, True, -1, 0, 0.5, 1e-300, 1e12, 1e300, INF, -INF, 10**30, 10**400),
    *("", "x\0", "12", b"12", [], {}, {1: 2}, {"mud": -1}, [[]], [None, None], ("1", "2")),
    *((1,), (1, 2, 3, 4), [(1, 2), (3,)], (1e12, -1e12), (1e12, 1, -1e12), (10**400, 0)),
    *(np.array(1.0), np.zeros((0, 2)), np.ones((2, 2, 2)), np.array(["a", "b"])),
    *(np.ones((2, 2), "c8"), [(1, 1), (2, 1), (2, INF)]),
    *(shapely.Polygon(), shapely.Point(1, 1), shapely.box(-1e12, -1e12, 1e12, 1e12), len),
]
# A node or a state of a puzzle is anything hashable, and text is any collection of lines.
TAKE_ANYTHING = ("solve", "PatternDatabase goal", "Graph edges", "Graph positions", "text text")
CALLBACKS = ("on_done", "heuristic", "progress", "goal", "make")
CALLBACKS += ("successors", "predecessors", "abstraction")


def attempt(stage, call, arguments):
    """Whether it was taken. If so, the world must be able to go on."""
    before = stage.fingerprint()
    try:
        answer = bound(call, arguments)()
    except NavkitError:
        assert stage.fingerprint() == before
        return False
    if isinstance(answer, MapJob):
        answer.cancel()
    if stage.fingerprint() != before:
        stage.world.tick(work=1000, dt=0.1)
        assert np.isfinite([stage.world.agents.positions, stage.world.agents.velocities]).all()
        stage.world.rollback(stage.checkpoint)
    return True


def faults_of(stage, call):
    sound = stage.sound_arguments(call)
    for name in parameters_of(call):
        title = f"{call.__qualname__} {name}"
        is_strict = not any(words in title for words in TAKE_ANYTHING)
        must_refuse = [*NONSENSE, *stage.strangers]
        for number, value in enumerate([*must_refuse, *ODD]):
            if value is len and name in CALLBACKS:
                continue  # the game's own exceptions come out as they are
            try:
                is_taken = attempt(stage, call, sound | {name: value})
            except Exception as error:
                yield f"{title}={value!r:.40}: {error!r:.150}"
            else:
                if is_taken and is_strict and number < len(must_refuse):
                    yield f"{title}={value!r:.40} was taken"


@pytest.mark.parametrize("kind", [*MAPS, None])
def test_a_bad_argument_is_refused_and_changes_nothing(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # some of the values are names of files
    stage = Stage(kind or "mesh", tmp_path)
    subjects = stage.on_map if kind else stage.elsewhere
    calls = [call for subject in subjects for call in calls_of(subject)]
    faults = [fault for call in calls for fault in faults_of(stage, call)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("kind", MAPS)
def test_the_sound_arguments_are_taken(kind, tmp_path):
    """Or else the test above would see every value refused for another reason."""
    stage, refused = Stage(kind, tmp_path), []
    for subject in (*stage.on_map, *stage.elsewhere):
        for call in calls_of(subject):
            if list(parameters_of(call)) not in ([], ["value"]):
                is_taken = attempt(stage, call, stage.sound_arguments(call))
                refused += [] if is_taken else [call.__name__]
    assert refused == (["add_ground"] if kind == "surface" else [])


@pytest.mark.parametrize("kind", MAPS)
def test_a_removed_handle_refuses_everything(kind, tmp_path):
    stage = Stage(kind, tmp_path)
    for handle in stage.on_map[3:5]:
        handle.remove()
        stage.world.add_agent(stage.point(3, 3), radius=0.2, max_speed=1)  # it takes the slot
        before = stage.fingerprint()
        for call in calls_of(handle):
            if call.__qualname__ != "Obstacle.remove":
                with pytest.raises(InputError, match="removed"):
                    call(**stage.sound_arguments(call))
        assert stage.fingerprint() == before
