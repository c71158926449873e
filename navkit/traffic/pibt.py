"""Priority inheritance with backtracking (Okumura, Machida, Défago and Tamura, 2019).

Units choose their cells one at a time, and the one that has been away from its goal longest goes
first. If it wants a cell where another stands, that one must choose next, and move out of the way.
If it cannot, the first tries its next best cell.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.native import Bool, LongInts, i32, i64, kernel, reserve
from navkit.traffic.field_cache import FieldCache
from navkit.traffic.preferences import MAX_CHAIN, NO_MOVE, Preferences
from navkit.traffic.records import FAR, NEW_TRIP, NO_UNIT, Trip
from navkit.traffic.swaps import SwapRule
from navkit.traffic.tiles import Tiles
from navkit.traffic.units import Units
from navkit.turns.lattice import is_same_cell
from navkit.turns.records import Cell

# A unit's rank is packed, from the high bits down: its turns away, its trip's length and its row.
MAX_TURNS_RANKED: i64 = (1 << 16) - 1
DISTANCE_BITS = 20
ROW_BITS = 27


@kernel
class Pibt:
    tiles: Tiles
    fields: FieldCache
    preferences: Preferences
    swap_rule: SwapRule
    units: Units
    ranks: LongInts  # of the units that want to move; the least goes first
    traveller_count: i32
    leader: i32  # the unit at the head of the chain of pushes in hand

    def __init__(self, tiles: Tiles, fields: FieldCache) -> None:
        self.tiles, self.fields = tiles, fields
        self.preferences, self.swap_rule = Preferences(tiles, fields), SwapRule(tiles, fields)
        self.ranks = zeroed("i64", 16)

    @kernel(gil=True)
    def plan(self, units: Units, turn: i64) -> None:
        """Give every unit its target."""
        self.units = self.preferences.units = self.swap_rule.units = units
        self.preferences.turn = turn
        self._rank_travellers()
        self.ranks.base[: self.traveller_count].sort()  # no two are equal
        for place in range(self.traveller_count):
            self.leader = self.ranks[place] & (1 << ROW_BITS) - 1
            if not units.items[self.leader].has_target:
                self._move(self.leader, NO_UNIT, 0)
        for row in range(units.count):
            cell, target = units.items[row].cell, units.items[row].target
            if not units.items[row].has_target:
                units.claim(row, cell)
            elif not (is_same_cell(cell, target) or self.fields.is_nearer(row, target, cell)):
                units.items[row].is_set_back = True

    @kernel(gil=True)
    def _rank_travellers(self) -> None:
        """Rank the units that want to move."""
        self.traveller_count = 0
        reserve(self.ranks, self.units.count)
        for row in range(self.units.count):
            unit = cython.address(self.units.items[row])
            distance = 0 if self.units.is_home(row) else self.fields.distance(row, unit.cell)
            if unit.trip.distance == NEW_TRIP:
                unit.trip.distance = distance
            if distance == 0 or (distance == FAR and self.tiles.weight(unit.cell) != 0):
                unit.trip.turns_away = 0
            else:
                self.ranks[self.traveller_count] = _rank_of(unit.trip, row)
                self.traveller_count += 1

    @kernel(gil=True)
    def _move(self, row: i32, pusher: i32, depth: i32) -> Bool:
        """Find the unit a target. False if it has to stay, although it is being pushed."""
        if depth < MAX_CHAIN and self._try_moves(row, pusher, depth):
            return True
        self.units.claim(row, self.units.items[row].cell)
        return False

    @kernel(inline=True, gil=True)
    def _try_moves(self, row: i32, pusher: i32, depth: i32) -> Bool:
        cell, partner = self.units.items[row].cell, NO_UNIT
        # Units with one goal make way for each other only if that draws their crowd tighter.
        # Otherwise they would push each other off the goal for ever.
        leader = cython.address(self.units.items[self.leader])
        must_gain: Bool = pusher != NO_UNIT and self.units.has_goal(row, leader.goal)
        self.preferences.list_moves(row, pusher, depth)
        direction = self.preferences.take_best(row, pusher, depth)
        if not must_gain:
            partner = self.swap_rule.partner(row, self.preferences.cell_after(cell, direction))
        if partner != NO_UNIT:
            self.preferences.reverse(row, pusher, depth)
            direction = self.preferences.take_best(row, pusher, depth)
        while direction != NO_MOVE:
            target = self.preferences.cell_after(cell, direction)
            is_allowed: Bool = not must_gain or self.fields.is_nearer(row, target, leader.cell)
            if is_allowed and self._is_free_for(cell, target) and self._take(row, target, depth):
                if partner != NO_UNIT:
                    self._pull(partner, cell)
                return True
            direction, partner = self.preferences.take_best(row, pusher, depth), NO_UNIT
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


@kernel(inline=True)
def _rank_of(trip: Trip, row: i32) -> i64:
    """The unit that has been away longer goes first, and then the one with the longer trip."""
    turns: i64 = min(trip.turns_away, MAX_TURNS_RANKED)
    priority: i64 = turns << DISTANCE_BITS | min(trip.distance, (1 << DISTANCE_BITS) - 1)
    return -(priority << ROW_BITS) + row
