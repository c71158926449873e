"""Priority inheritance with backtracking (Okumura, Machida, Défago and Tamura, 2019).

Units choose their cells one at a time, and the one that has been away from its goal longest goes
first. If it wants a cell where another stands, that one must choose next, and move out of the way.
If it cannot, the first tries its next best cell.
"""

import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import zeroed
from navkit.native import Bool, LongInts, i32, i64, kernel
from navkit.traffic.field_cache import FieldCache
from navkit.traffic.preferences import Preferences
from navkit.traffic.records import FAR, NEW_TRIP, NO_UNIT
from navkit.traffic.swaps import SwapRule
from navkit.traffic.tiles import Tiles, is_same_cell
from navkit.traffic.units import Units
from navkit.turns.records import Cell


@kernel
class Pibt:
    tiles: Tiles
    fields: FieldCache
    preferences: Preferences
    swap_rule: SwapRule
    units: Units
    leader: i32  # the unit at the head of the chain of pushes in hand

    def __init__(self, tiles: Tiles, fields: FieldCache) -> None:
        self.tiles, self.fields = tiles, fields
        self.preferences, self.swap_rule = Preferences(tiles, fields), SwapRule(tiles, fields)

    @kernel(gil=True)
    def plan(self, units: Units, turn: i64) -> None:
        """Give every unit its target."""
        self.units = self.preferences.units = self.swap_rule.units = units
        self.preferences.turn = turn
        for row in range(units.count):
            if units.items[row].trip.distance == NEW_TRIP:
                distance = self.fields.distance(row, units.items[row].cell)
                units.items[row].trip.distance = distance
        order: LongInts = self._order()
        for place in range(units.count):
            self.leader = order[place]
            if units.items[self.leader].has_target:
                continue
            if units.is_home(self.leader):
                units.claim(self.leader, units.items[self.leader].cell)
            else:
                self._move(self.leader, NO_UNIT, 0)
        for row in range(units.count):
            cell, target = units.items[row].cell, units.items[row].target
            if not (is_same_cell(cell, target) or self.fields.is_nearer(row, target, cell)):
                units.items[row].is_set_back = True

    @kernel(gil=True)
    def _order(self) -> IntArray:
        """The rows by priority. The longer trip wins a tie, and those who cannot move come last."""
        ranks: LongInts = zeroed("i64", self.units.count)
        for row in range(self.units.count):
            trip = self.units.items[row].trip
            if self.units.is_home(row) or self._is_shut_out(row):
                self.units.items[row].trip.turns_away = 0
            else:
                turns_away: i64 = trip.turns_away
                ranks[row] = -1 - (turns_away << 31) - trip.distance
        return np.argsort(ranks.base, kind="stable")

    @kernel(inline=True, gil=True)
    def _is_shut_out(self, row: i32) -> Bool:
        cell = self.units.items[row].cell
        return self.tiles.weight(cell) != 0 and self.fields.distance(row, cell) == FAR

    @kernel(gil=True)
    def _move(self, row: i32, pusher: i32, depth: i32) -> Bool:
        """Find the unit a target. False if it has to stay, although it is being pushed."""
        cell, partner = self.units.items[row].cell, NO_UNIT
        count = self.preferences.sort_moves(row, pusher, depth)
        # Units with one goal make way for each other only if that draws their crowd tighter.
        # Otherwise they would push each other off the goal for ever.
        leader = self.units.items[self.leader]
        must_gain: Bool = pusher != NO_UNIT and self.units.has_goal(row, leader.goal)
        if count > 1 and not must_gain:
            wanted = self.preferences.cell_after(cell, self.preferences.direction(depth, 0))
            partner = self.swap_rule.partner(row, wanted)
        for tried in range(count):
            place = tried if partner == NO_UNIT else count - 1 - tried
            target = self.preferences.cell_after(cell, self.preferences.direction(depth, place))
            if must_gain and not self.fields.is_nearer(row, target, leader.cell):
                continue
            if self._is_free_for(cell, target) and self._take(row, target, depth):
                if tried == 0 and partner != NO_UNIT:
                    self._pull(partner, cell)
                return True
        self.units.claim(row, cell)
        return False

    @kernel(gil=True)
    def _take(self, row: i32, target: Cell, depth: i32) -> Bool:
        """Claim a cell. False if a unit is on it that cannot leave, and so has claimed it back."""
        self.units.claim(row, target)
        other = self.units.occupant(target)
        if other == NO_UNIT or self.units.items[other].has_target:
            return True
        return self._move(other, row, depth + 1)

    @kernel
    def _pull(self, row: i32, target: Cell) -> None:
        may_enter: Bool = self.tiles.weight(target) != 0 and not self.units.items[row].has_target
        if may_enter and self._is_free_for(self.units.items[row].cell, target):
            self.units.claim(row, target)

    @kernel(inline=True)
    def _is_free_for(self, start: Cell, end: Cell) -> Bool:
        """Whether a step would not share a cell with, swap with or cross one that is planned."""
        if self.units.claimant(end) != NO_UNIT or self._is_planned(end, start):
            return False
        if self.tiles.lattice.is_hexagonal or start.x == end.x or start.y == end.y:
            return True
        one, other = Cell(end.x, start.y), Cell(start.x, end.y)
        return not (self._is_planned(one, other) or self._is_planned(other, one))

    @kernel(inline=True)
    def _is_planned(self, start: Cell, end: Cell) -> Bool:
        row = self.units.occupant(start)
        return row != NO_UNIT and self.units.claimant(end) == row
