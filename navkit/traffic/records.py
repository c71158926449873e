"""The structs and constants of tile traffic."""

from navkit.native import Array, Struct, i32
from navkit.turns.records import MAX_DIRECTIONS, Cell

NO_UNIT = -1
NEW_TRIP = -1
STAY = MAX_DIRECTIONS  # as a direction
FAR = 1 << 30  # the distance of a cell from which no way to the goal is known
# A cell's weight is what entering it costs, as a whole number. The cheapest ground has this one.
PLAIN_WEIGHT = 4
MAX_WEIGHT = 1024 * PLAIN_WEIGHT


class Trip(Struct):
    """What is remembered of a unit from turn to turn. A goal that moves makes no new trip."""

    distance: i32  # to the goal, when the trip began; NEW_TRIP until that is known
    turns_away: i32  # since then, or since the unit was last at its goal
    has_arrived: i32  # whether it has been at its present goal
    patience: i32  # falls when it is set back; see `preferences`


class Unit(Struct):
    """A unit during one turn."""

    cell: Cell
    goal: Cell
    target: Cell  # where it will be after the turn; only if `has_target`
    has_target: i32
    is_set_back: i32  # whether the target is another cell, and no nearer to the goal
    has_moved: i32  # in the last turn
    last_row: i32  # its row in the last turn, if it has the same goal now; otherwise NO_UNIT
    trip: Trip


UnitArray = Array[Unit]
