"""One turn of tile traffic from end to end, and what is kept for the next.

What affects later moves is the last turn's units, the count of turns and the parking weights. The
rest is a cache, which can be made again from the board at any time.
"""

from typing import Any

import cython

from navkit.geometry.arguments import IntArray
from navkit.native import Bool, i64, kernel
from navkit.traffic.field_cache import FieldCache
from navkit.traffic.parking import Parking
from navkit.traffic.pibt import Pibt
from navkit.traffic.tiles import Tiles
from navkit.traffic.units import Units
from navkit.turns.arguments import NO_INDEX, as_cell
from navkit.turns.board_state import BoardState
from navkit.turns.lattice import CellLattice


@kernel
class TurnPlanner:
    lattice: CellLattice
    max_field_cells: i64  # in all the distance fields together
    last: Units  # those of the last turn
    turn: i64
    parking: Parking
    spare: Units  # None while a turn is using it, like the next
    cache: Pibt  # with its tiles and fields

    def __init__(self, lattice: CellLattice, max_field_cells: i64) -> None:
        self.lattice, self.max_field_cells = lattice, max_field_cells
        self.last, self.parking = Units(lattice), Parking(lattice)

    def step(self, board: BoardState, cells: object, goals: object, blocked: object) -> IntArray:
        """An exception may leave the cache half changed, so then the next turn makes a new one."""
        units: Units = Units(self.lattice) if self.spare is None else self.spare
        self.spare = cython.cast(Units, None)
        units.read(cells, goals)
        pibt: Pibt = self._new_cache() if self.cache is None else self.cache
        self.cache = cython.cast(Pibt, None)
        pibt.tiles.read(board, blocked)
        is_repeat: Bool = units.repeats(self.last)
        if is_repeat:
            units.replay(self.last)
        else:
            units.recognize(self.last)
            self.parking.update(units)
        pibt.tiles.update()
        pibt.fields.update(units)
        pibt.plan(units, self.turn + (not is_repeat))
        targets = units.targets()
        self.turn += not is_repeat
        self.last, self.spare, self.cache = units, self.last, pibt
        return targets

    @kernel(gil=True)
    def _new_cache(self) -> Pibt:
        tiles = Tiles(self.lattice, self.parking)
        return Pibt(tiles, FieldCache(tiles, self.max_field_cells))

    def describe(self) -> dict[str, Any]:
        """All but the cache, as plain numbers."""
        weights = []
        for place in range(self.parking.cells.count):
            number = self.parking.cells.items[place]
            cell = self.lattice.cell(number)
            weights.append(((cell.x, cell.y), self.parking.extras[number]))
        return {
            "turn": self.turn,
            "units": self.last.describe(),
            "parking": weights,
            "savings": self.parking.savings,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """The reverse of `describe`, for a new planner."""
        self.turn, self.parking.savings = saved["turn"], saved["savings"]
        self.last.restore(saved["units"])
        for cell, extra in saved["parking"]:
            number = self.lattice.number(as_cell(cell, self.lattice, "a goal", NO_INDEX))
            self.parking.add(number, extra)
