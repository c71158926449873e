"""PIBT's swap rule (Okumura, 2023), for two units that must pass each other in a corridor.

Pushing cannot help there: the one in front would be driven into a dead end, or past its own goal.
So the pusher backs away instead, and the other follows it, until they come to a junction.
"""

from navkit.native import Bool, i32, kernel
from navkit.traffic.field_cache import FieldCache
from navkit.traffic.records import NO_UNIT
from navkit.traffic.tiles import Tiles
from navkit.traffic.units import Units
from navkit.turns.lattice import CellLattice, is_same_cell, lowest_direction
from navkit.turns.records import Cell


@kernel
class SwapRule:
    lattice: CellLattice
    tiles: Tiles
    fields: FieldCache
    units: Units
    way_on: Cell  # set by `_count_ways_on`

    def __init__(self, tiles: Tiles, fields: FieldCache) -> None:
        self.lattice, self.tiles, self.fields = tiles.lattice, tiles, fields

    @kernel(gil=True)
    def partner(self, row: i32, wanted: Cell) -> i32:
        """The unit for which this one should back away from the cell it wants, or NO_UNIT."""
        cell = self.units.items[row].cell
        moves = self.tiles.moves_from(cell) & self.units.occupied_directions(cell)
        if moves == 0 or is_same_cell(cell, wanted) or self._count_ways_on(cell, wanted) > 1:
            return NO_UNIT
        ahead = self.units.occupant(wanted)
        is_free_to_follow: Bool = ahead != NO_UNIT and not self.units.items[ahead].has_target
        if is_free_to_follow and self._must_pass(row, ahead, cell, wanted):
            return ahead if self._leads_to_junction(wanted, cell) else NO_UNIT
        while moves != 0:  # by going in first, it might shut out a neighbour that must go further
            behind = self.units.occupant(self.lattice.neighbor(cell, lowest_direction(moves)))
            moves &= moves - 1
            if behind not in (NO_UNIT, ahead) and self._must_pass(behind, row, cell, wanted):
                return behind if self._leads_to_junction(wanted, cell) else NO_UNIT
        return NO_UNIT

    @kernel(gil=True)
    def _must_pass(self, pusher: i32, pushed: i32, back: Cell, front: Cell) -> Bool:
        """Whether pushing from `back` to `front` and onward would leave the two still opposed."""
        if is_same_cell(self.units.items[pusher].goal, self.units.items[pushed].goal):
            return False
        while self.fields.is_nearer(pusher, front, back):
            ways = self._count_ways_on(back, front)
            if ways > 1:
                return False
            if ways == 0:
                break
            back, front = front, self.way_on
        is_home: Bool = is_same_cell(back, self.units.items[pusher].goal)
        stays_in: Bool = is_home or self.fields.is_nearer(pusher, front, back)
        return stays_in and self.fields.is_nearer(pushed, back, front)

    @kernel
    def _leads_to_junction(self, back: Cell, front: Cell) -> Bool:
        first = back
        while (ways := self._count_ways_on(back, front)) == 1:
            back, front = front, self.way_on
            if is_same_cell(front, first):
                return False
        return ways > 1

    @kernel
    def _count_ways_on(self, back: Cell, front: Cell) -> i32:
        """The steps from `front`, less the one back and any into a niche where a unit is home."""
        count: i32 = 0
        moves = self.tiles.moves_from(front)
        while moves != 0:
            beside = self.lattice.neighbor(front, lowest_direction(moves))
            moves &= moves - 1
            if not (is_same_cell(beside, back) or self._is_taken_niche(beside)):
                count, self.way_on = count + 1, beside
        return count

    @kernel(inline=True)
    def _is_taken_niche(self, cell: Cell) -> Bool:
        moves = self.tiles.moves_from(cell)
        if moves & (moves - 1) != 0:
            return False
        row = self.units.occupant(cell)
        return row != NO_UNIT and self.units.is_home(row)
