"""Makes routes go round the cells where units stand, or will stand, once they are home.

PIBT alone shoves such units aside again and again. A weight on their cells avoids most of that.
But new weights outdate every distance field, so they are taken up only as often as a steady
allowance of work pays for measuring the fields again.
"""

from navkit.geometry.arrays import IntList, append_ints, zeroed
from navkit.native import Bool, Bytes, i32, i64, kernel
from navkit.traffic.records import NO_UNIT, PLAIN_WEIGHT
from navkit.traffic.units import Units
from navkit.turns.lattice import CellLattice

GOAL_WEIGHT = 1  # of a cell that a unit is heading for
PARKED_WEIGHT = 2 * PLAIN_WEIGHT  # of one where it has arrived
# The allowance for a turn, in cells measured.
WORK_PER_TURN: i64 = 300
WORK_PER_UNIT: i64 = 3
WORK_PER_WEIGHT: i64 = 8  # to take up a cell's weight, and repair the small fields round it
SPARE_STEPS = 6  # about how far a field reaches beyond its unit


@kernel
class Parking:
    """The extra weight of each cell."""

    lattice: CellLattice
    extras: Bytes  # by cell
    cells: IntList  # the numbers of those that have one
    touched: IntList  # of those whose weight may have changed; `Tiles` empties it
    savings: i64  # the allowance that has not been spent

    def __init__(self, lattice: CellLattice) -> None:
        self.lattice, self.extras, self.cells = lattice, zeroed("u8", lattice.count()), IntList()
        self.touched = IntList()

    @kernel
    def update(self, units: Units) -> None:
        """Call it once a turn."""
        self.savings += WORK_PER_TURN + WORK_PER_UNIT * units.count
        if not self._is_outdated(units) or self.savings < self._work_lost(units):
            return
        append_ints(self.touched, self.cells, 0, self.cells.count)
        for place in range(self.cells.count):
            self.extras[self.cells.items[place]] = 0
        self.cells.count = self.savings = 0
        for row in range(units.count):
            extra = PARKED_WEIGHT if units.items[row].trip.has_arrived else GOAL_WEIGHT
            self.add(self.lattice.number(units.items[row].goal), extra)
        append_ints(self.touched, self.cells, 0, self.cells.count)

    @kernel
    def add(self, number: i32, extra: i32) -> None:
        if self.extras[number] == 0:
            self.cells.push(number)
        self.extras[number] = max(self.extras[number], extra)

    @kernel
    def _is_outdated(self, units: Units) -> Bool:
        """Whether some unit has arrived or has left for good, or this is the first turn."""
        parked: i32 = 0
        for row in range(units.count):
            if units.items[row].trip.has_arrived:
                if self.extras[self.lattice.number(units.items[row].goal)] != PARKED_WEIGHT:
                    return True
                parked += 1
        for place in range(self.cells.count):
            parked -= self.extras[self.cells.items[place]] == PARKED_WEIGHT
        return parked < 0 or self.cells.count == 0

    @kernel
    def _work_lost(self, units: Units) -> i64:
        """About how many cells must be measured again that could otherwise be kept."""
        board: i64 = self.lattice.count()
        work: i64 = WORK_PER_WEIGHT * self.cells.count
        for row in range(units.count):
            unit = units.items[row]
            if unit.last_row != NO_UNIT and not units.is_home(row):
                steps: i64 = self.lattice.steps(unit.cell, unit.goal, self.lattice.direction_count)
                steps += SPARE_STEPS
                work += min(steps * steps // 3, board)
        return work
