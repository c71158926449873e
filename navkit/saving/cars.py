"""The declarations of what cars carry from one tick to the next, and the checks on loading them."""

import numpy as np

from navkit.map.query.path import describe_path
from navkit.map.saving.archive import Document, Records, require
from navkit.map.saving.kinds import (
    ABOVE_ZERO,
    ANY_NUMBER,
    COUNT,
    FLAG,
    SIZE,
    Array,
    ListOf,
    Maybe,
    Number,
    Record,
    Row,
    Whole,
)
from navkit.map.saving.state import Captured, Context, State
from navkit.saving.shared_objects import PATH
from navkit.saving.world_kinds import FAR, POSITION, SLOT, VEC, Table
from navkit.steering import records


class CarTable(Table):
    """It has no rows after the last car's."""

    def read(self, saved: Document, context: Context, name: str) -> Records:
        return self.read_rows(saved, len(saved["serial"]), has_plans=True)


FLEET = State(
    used_slots=Whole(0, records.MAX_AGENTS),  # this comes first, and makes room in the table
    cars=CarTable("Car", along=FAR, speed=SIZE, stop_point=FAR, sight=FAR, failures=COUNT),
    paths=ListOf(Maybe(PATH)),
)

_SWITCH = Whole(0, 1)
_DISCS = Array(np.float64, FAR)
MANEUVERS = State(
    is_drive=FLAG,
    edition=COUNT,
    rejoin=Number(0),
    vehicle=Record(
        radius=ABOVE_ZERO,
        turning_radius=ABOVE_ZERO,
        reverse_rate=Number(1),
        cusp_cost=SIZE,
        margin=SIZE,
        easy_radius=SIZE,
    ),
    query=Record(
        start=POSITION,
        start_heading=VEC,
        goal=POSITION,
        goal_heading=VEC,
        gear=Number(-1, 1),
        near=ANY_NUMBER,
        slack=Number(1, 2),
        patience=COUNT,
        max_expanded=COUNT,
        partial=_SWITCH,
        drives_on=_SWITCH,
        seeks_refuge=_SWITCH,
    ),
    # This comes last, and runs the search again.
    progress=Row(slot=SLOT, handover=FAR, bodies=_DISCS, lane=_DISCS, spent=COUNT),
)


def check_fleet(fleet: Captured, slot_count: int) -> None:
    cars, paths = fleet["cars"], fleet["paths"]
    require(fleet["used_slots"] == len(paths) <= slot_count, "a list of cars")
    if not paths:
        require(len(cars) == 0, "a list of cars")
        return
    require(len(cars) == len(paths), "a list of cars")
    for name, least in ("blocker", records.NOBODY), ("other", 0):
        require(((cars[name] >= least) & (cars[name] < slot_count)).all(), "a car's right of way")
    for car, path in zip(cars, paths, strict=True):
        if path is None:
            require(car["along"] == car["stop_point"] == 0, "a car's track")
        else:
            track = describe_path(path)["track"]
            require(track is not None and 0 <= car["leg"] <= track.last, "a car's track")
            require(0 <= car["along"] <= car["stop_point"] <= track.length, "a car's track")


def check_maneuver(maneuver: Captured, fleet: Captured, pool: Captured, slot: int) -> None:
    planned_slot, handover, *_ = maneuver["progress"]
    require(planned_slot == slot < fleet["used_slots"], "a car's plan")
    require(pool["agents"]["filter_id"][slot] in pool["filters"]["query_filters"], "a car's plan")
    is_on_old_track = handover > 0 or maneuver["rejoin"] < np.inf
    if is_on_old_track and fleet["cars"]["edition"][slot] == maneuver["edition"]:
        require(fleet["paths"][slot] is not None, "a car's plan")
