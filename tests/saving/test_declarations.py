"""One declaration gives copying, writing, reading and range checks."""

from dataclasses import dataclass, field

import pytest

from navkit import FormatError
from navkit.map.saving.archive import pack, trusting_nothing, unpack
from navkit.map.saving.kinds import COUNT, TEXT, DictOfLists, Made, Maybe, Row, Shared, Whole
from navkit.map.saving.state import Context, Part, State, planned, unsaved


@dataclass(eq=False)
class Well:
    name: str
    water: int = 0


@dataclass
class Barn:
    hay: int = 0
    guess: int = -1


@dataclass
class Farm:
    cows: int = 0
    barn: Barn = field(default_factory=Barn)
    chores: dict = field(default_factory=dict)
    _well: Well | None = None
    bell: object = None


WELL = Shared("wells", well=(Well, Made(lambda _, name: Well(name), name=TEXT), State(water=COUNT)))
FARM = State(
    cows=Whole(0, 9),
    barn=Part(State(hay=COUNT, guess=planned(COUNT))),
    chores=DictOfLists(TEXT, Row(hour=Whole(0, 23), well=Maybe(WELL))),
    _well=Maybe(WELL),
    bell=unsaved(),
)


@pytest.fixture
def farm():
    near, far = Well("near", 5), Well("far", 7)
    return Farm(3, Barn(10, 4), {"monday": [(6, near), (7, far), (8, None)]}, near, print)


def written(farm):
    state, found = FARM.capture_with_shared(farm)
    context = Context(found=found)
    return unpack(pack(FARM.write(state, context) | context.lists | {"content": "farm"}), "farm")


def loaded(document, has_plans=True):
    farm, context = Farm(), Context(has_plans=has_plans, lists=document)
    with trusting_nothing():
        FARM.restore_with_shared(farm, FARM.read_for(farm, document, context), context.found)
    return farm


def test_a_capture_can_be_restored_again_and_again(farm):
    before, far, barn = FARM.capture_with_shared(farm), farm.chores["monday"][1][1], farm.barn
    for _ in range(2):
        farm.cows, barn.hay, far.water, farm.bell = 9, 0, 0, None
        farm.chores["monday"].clear()
        FARM.restore_with_shared(farm, *before)
        assert (farm.cows, barn.hay, far.water, farm.bell) == (3, 10, 7, print)
        assert (farm.barn is barn, len(farm.chores["monday"])) == (True, 3)


def test_a_file_keeps_shared_objects_shared(farm):
    twin = loaded(written(farm))
    (_, near), (_, far), (_, none) = twin.chores["monday"]
    assert (twin.cows, twin.barn, twin.bell) == (3, Barn(10, 4), None)
    assert (near is twin._well, near.water, far.name, far.water, none) == (True, 5, "far", 7, None)


def test_what_was_planned_is_needed_only_with_plans(farm):
    document = written(farm)
    del document["barn"]["guess"]
    assert loaded(document, has_plans=False).barn == Barn(10, -1)
    with pytest.raises(FormatError, match="'guess' is missing"):
        loaded(document)


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"cows": 10}, "cows"),
        ({"cows": 1.0}, "cows"),
        ({"barn": None}, "barn"),
        ({"well": 2}, "well"),
        ({"well": -1}, "well"),
        ({"chores": [["monday", [[24, None]]]]}, r"chores\.value\.hour"),
        ({"chores": [["monday", [[6]]]]}, "chores"),
    ],
)
def test_a_value_out_of_its_range_is_named(farm, wrong, named):
    with pytest.raises(FormatError, match=named):
        loaded(written(farm) | wrong)
