"""The order in which a unit tries its moves: the nearer to its goal, the sooner.

Among moves that are about as good, it prefers those that trouble others least, such as stepping
aside rather than along the way of the unit that pushes it (Okumura and Nagai, 2025).

Such fixed rules can chase a few units round in circles. So a unit that is set back again and
again loses patience: it breaks ties at random and, beside others, now and then makes any move.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.hashing import hash_word
from navkit.native import Bool, LongInts, i32, i64, kernel, u64
from navkit.traffic.field_cache import FieldCache
from navkit.traffic.records import FAR, NO_UNIT, PLAIN_WEIGHT, STAY, Unit
from navkit.traffic.tiles import Tiles, is_same_cell
from navkit.traffic.units import Units
from navkit.turns.lattice import CellLattice, lowest_direction
from navkit.turns.records import Cell

MAX_CHAIN = 512  # of units that push one another; each takes a frame of the C stack
MAX_CHOICES = STAY + 1

# What a move does to others, on a scale where a step over plain ground is 8.
TROUBLE_PER_WEIGHT: i64 = 8 // PLAIN_WEIGHT
PUSHES_MOVER = 1
PUSHES_PARKED = 2
MEETS_HEAD_ON = 4
HINDERS_NEIGHBOR = 1
HINDERS_PUSHER = 4

# A unit without patience makes any move in one spell out of this many.
SPELLS_PER_WHIM = 4
TURNS_PER_SPELL = 2

# A move's rank is packed, from the high bits down: its score, how it changes the straight distance
# to the goal, a random number, and its direction.
DIRECTION_BITS = 4
NOISE_BITS = 6
APPROACH_BITS = 20
NO_APPROACH: i64 = 1 << APPROACH_BITS - 1  # of staying, which beats a step that gets no nearer


@kernel
class Preferences:
    """A sorted list of moves for each unit in a chain of pushes."""

    lattice: CellLattice
    tiles: Tiles
    fields: FieldCache
    units: Units
    turn: i64  # seeds what is random
    ranks: LongInts  # by depth in the chain, and then in order

    def __init__(self, tiles: Tiles, fields: FieldCache) -> None:
        self.lattice, self.tiles, self.fields = tiles.lattice, tiles, fields
        self.ranks = zeroed("i64", MAX_CHAIN * MAX_CHOICES)

    @kernel(inline=True)
    def direction(self, depth: i32, place: i32) -> i32:
        return self.ranks[depth * MAX_CHOICES + place] & (1 << DIRECTION_BITS) - 1

    @kernel(inline=True)
    def cell_after(self, cell: Cell, direction: i32) -> Cell:
        return cell if direction == STAY else self.lattice.neighbor(cell, direction)

    @kernel(gil=True)
    def sort_moves(self, row: i32, pusher: i32, depth: i32) -> i32:
        """List a unit's moves at that depth, and return how many there are."""
        first, count = depth * MAX_CHOICES, 0
        moves = self.tiles.moves_from(self.units.items[row].cell) | 1 << STAY
        for direction in range(MAX_CHOICES if depth < MAX_CHAIN else 0):
            if moves >> direction & 1:
                rank, place = self._rank(row, pusher, direction), first + count
                while place > first and self.ranks[place - 1] > rank:
                    self.ranks[place] = self.ranks[place - 1]
                    place -= 1
                self.ranks[place] = rank
                count += 1
        return count

    @kernel(gil=True)
    def _rank(self, row: i32, pusher: i32, direction: i32) -> i64:
        unit = self.units.items[row]
        target, weight = self.cell_after(unit.cell, direction), self.tiles.weight(unit.cell)
        distance: i64 = self.fields.distance(row, target)
        score, approach = TROUBLE_PER_WEIGHT * distance, NO_APPROACH
        if unit.trip.patience < 0 and (unit.has_moved or pusher != NO_UNIT):
            score = 0 if self._has_whim(unit) else score
        elif direction != STAY:
            # Trouble never outweighs a step toward the goal, or the unit might wait for ever.
            most: i64 = TROUBLE_PER_WEIGHT * max(weight, 1) - 1
            score += min(self._trouble(row, pusher, target), most)
            approach += 2 * self._approach(unit, target) + 1 if distance < FAR else 1
        elif weight == 0:
            score += TROUBLE_PER_WEIGHT  # it leaves a wall, even with no way to its goal
        digest: u64 = hash_word(hash_word(self.turn, self.lattice.number(unit.cell)), direction)
        noise: i64 = digest >> 64 - NOISE_BITS
        rank = (score << APPROACH_BITS | approach) << NOISE_BITS | noise
        return rank << DIRECTION_BITS | direction

    @kernel(inline=True)
    def _approach(self, unit: Unit, target: Cell) -> i64:
        """How a step changes the square of the straight distance to the goal."""
        before = self.lattice.squared_gap(unit.cell, unit.goal)
        return self.lattice.squared_gap(target, unit.goal) - before

    @kernel(inline=True)
    def _has_whim(self, unit: Unit) -> Bool:
        spell = hash_word(0, self.turn // TURNS_PER_SPELL)
        if (hash_word(spell, self.lattice.number(unit.goal)) >> 32) % SPELLS_PER_WHIM != 0:
            return False
        for direction in range(self.lattice.direction_count):
            if self.units.occupant(self.lattice.neighbor(unit.cell, direction)) != NO_UNIT:
                return True
        return False

    @kernel(gil=True)
    def _trouble(self, row: i32, pusher: i32, target: Cell) -> i64:
        cell, other = self.units.items[row].cell, self.units.occupant(target)
        trouble: i64 = 0
        if other != NO_UNIT and self.units.is_home(other):
            trouble = PUSHES_PARKED
        elif other != NO_UNIT and not self.units.items[other].has_target:
            is_opposed = self.fields.is_nearer(other, cell, target)
            trouble = PUSHES_MOVER + (MEETS_HEAD_ON if is_opposed else 0)
        moves = self.tiles.moves_from(cell)
        while moves != 0:
            beside = self.lattice.neighbor(cell, lowest_direction(moves))
            moves &= moves - 1
            other = self.units.occupant(beside)
            if other == NO_UNIT or is_same_cell(beside, target) or self.units.is_home(other):
                continue
            if self.units.has_goal(other, self.units.items[row].goal):
                continue  # they would keep each other from closing in
            if self.fields.is_nearer(other, target, cell):
                trouble += HINDERS_PUSHER if other == pusher else HINDERS_NEIGHBOR
        return trouble
