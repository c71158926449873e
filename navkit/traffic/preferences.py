"""The order in which a unit tries its moves: the nearer to its goal, the sooner.

Among moves that are about as good, it prefers those that trouble others least, such as stepping
aside rather than along the way of the unit that pushes it (Okumura and Nagai, 2025).

Such fixed rules can chase a few units round in circles. So a unit that is set back again and
again loses patience: it breaks ties at random and, beside others, now and then makes any move.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.hashing import hash_word
from navkit.native import Bool, Ints, LongInts, i32, i64, kernel, u64
from navkit.traffic.distance_field import DistanceField
from navkit.traffic.field_cache import FieldCache
from navkit.traffic.records import FAR, NO_UNIT, PLAIN_WEIGHT, STAY, Unit
from navkit.traffic.tiles import Tiles
from navkit.traffic.units import Units
from navkit.turns.lattice import CellLattice, is_same_cell, lowest_direction
from navkit.turns.records import Cell

MAX_CHAIN = 512  # of units that push one another; each takes a frame of the C stack
MAX_CHOICES = STAY + 1
NO_MOVE = -1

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
# to the goal, a random number, `IS_EXACT` and its direction.
DIRECTION_MASK: i64 = 15
IS_EXACT: i64 = 16  # otherwise the rank is only a lower bound
LOW_BITS = 5
NOISE_BITS = 5
APPROACH_BITS = 20
SCORE_SHIFT = APPROACH_BITS + NOISE_BITS + LOW_BITS
WORST_RANK: i64 = (1 << 63) - 1
NO_APPROACH: i64 = 1 << APPROACH_BITS - 1  # of staying, which beats a step that gets no nearer


@kernel
class Preferences:
    """The moves that are left to each unit in a chain of pushes."""

    lattice: CellLattice
    tiles: Tiles
    fields: FieldCache
    units: Units
    turn: i64  # seeds what is random
    ranks: LongInts  # by depth in the chain, and then in no order
    counts: Ints  # by depth: how many of those are left

    def __init__(self, tiles: Tiles, fields: FieldCache) -> None:
        self.lattice, self.tiles, self.fields = tiles.lattice, tiles, fields
        self.ranks = zeroed("i64", MAX_CHAIN * MAX_CHOICES)
        self.counts = zeroed("i32", MAX_CHAIN)

    @kernel(inline=True)
    def cell_after(self, cell: Cell, direction: i32) -> Cell:
        return cell if direction == STAY else self.lattice.neighbor(cell, direction)

    @kernel(gil=True)
    def list_moves(self, row: i32, pusher: i32, depth: i32) -> None:
        """Most units take their first choice, so the moves get only lower bounds on their ranks."""
        field: DistanceField = self.fields.fields[row]
        unit, first = self.units.items[row], depth * MAX_CHOICES
        is_bounded: Bool = not self._is_impatient(unit, pusher)
        count: i32 = 0
        moves = self.tiles.moves_from(unit.cell)
        while moves != 0:
            direction = lowest_direction(moves)
            moves &= moves - 1
            target = self.lattice.neighbor(unit.cell, direction)
            least: i64 = self.fields.solver.least_distance(field, target) * is_bounded
            self.ranks[first + count] = TROUBLE_PER_WEIGHT * least << SCORE_SHIFT | direction
            count += 1
        least = self.fields.solver.least_distance(field, unit.cell) * is_bounded
        self.ranks[first + count] = TROUBLE_PER_WEIGHT * least << SCORE_SHIFT | STAY
        self.counts[depth] = count + 1

    @kernel(gil=True)
    def take_best(self, row: i32, pusher: i32, depth: i32) -> i32:
        """Remove the best move from the list at that depth. Returns its direction, or NO_MOVE."""
        first, count = depth * MAX_CHOICES, self.counts[depth]
        while count > 0:
            best, rank, runner_up = first, WORST_RANK, WORST_RANK
            for place in range(first, first + count):
                other = self.ranks[place]
                best = place if other < rank else best
                rank, runner_up = min(rank, other), min(runner_up, max(rank, other))
            if rank & IS_EXACT or self._is_clear_winner(row, pusher, rank, runner_up):
                self.ranks[best], self.counts[depth] = self.ranks[first + count - 1], count - 1
                return rank & DIRECTION_MASK
            self.ranks[best] = self._rank(row, pusher, rank & DIRECTION_MASK)
        return NO_MOVE

    @kernel(inline=True, gil=True)
    def _is_clear_winner(self, row: i32, pusher: i32, bound: i64, runner_up: i64) -> Bool:
        """Whether a move comes first however much trouble it makes, so that need not be counted."""
        unit = self.units.items[row]
        if self._is_impatient(unit, pusher) or bound & DIRECTION_MASK == STAY:
            return False
        target = self.lattice.neighbor(unit.cell, bound & DIRECTION_MASK)
        score: i64 = TROUBLE_PER_WEIGHT * self.fields.distance(row, target)
        return score + self._most_trouble(unit) < runner_up >> SCORE_SHIFT

    @kernel(inline=True)
    def _most_trouble(self, unit: Unit) -> i64:
        """It never outweighs a step toward the goal, or the unit might wait for ever."""
        return TROUBLE_PER_WEIGHT * max(self.tiles.weight(unit.cell), 1) - 1

    @kernel(gil=True)
    def reverse(self, row: i32, pusher: i32, depth: i32) -> None:
        """List the moves again, so that the worst is taken first."""
        self.list_moves(row, pusher, depth)
        for place in range(depth * MAX_CHOICES, depth * MAX_CHOICES + self.counts[depth]):
            rank = self._rank(row, pusher, self.ranks[place] & DIRECTION_MASK)
            self.ranks[place] = rank ^ ~(IS_EXACT | DIRECTION_MASK)

    @kernel(inline=True)
    def _is_impatient(self, unit: Unit, pusher: i32) -> Bool:
        return unit.trip.patience < 0 and (unit.has_moved != 0 or pusher != NO_UNIT)

    @kernel(gil=True)
    def _rank(self, row: i32, pusher: i32, direction: i32) -> i64:
        unit = self.units.items[row]
        target, weight = self.cell_after(unit.cell, direction), self.tiles.weight(unit.cell)
        distance: i64 = self.fields.distance(row, target)
        score, approach = TROUBLE_PER_WEIGHT * distance, NO_APPROACH
        if self._is_impatient(unit, pusher):
            score = 0 if self._has_whim(unit) else score
        elif direction != STAY:
            score += min(self._trouble(row, pusher, target), self._most_trouble(unit))
            approach += 2 * self._approach(unit, target) + 1 if distance < FAR else 1
        elif weight == 0:
            score += TROUBLE_PER_WEIGHT  # it leaves a wall, even with no way to its goal
        digest: u64 = hash_word(hash_word(self.turn, self.lattice.number(unit.cell)), direction)
        noise: i64 = digest >> 64 - NOISE_BITS
        rank = (score << APPROACH_BITS | approach) << NOISE_BITS | noise
        return rank << LOW_BITS | IS_EXACT | direction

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
        return self.units.occupied_directions(unit.cell) != 0

    @kernel(gil=True)
    def _trouble(self, row: i32, pusher: i32, target: Cell) -> i64:
        cell, other = self.units.items[row].cell, self.units.occupant(target)
        trouble: i64 = 0
        if other != NO_UNIT and self.units.is_home(other):
            trouble = PUSHES_PARKED
        elif other != NO_UNIT and not self.units.items[other].has_target:
            is_opposed = self.fields.is_nearer(other, cell, target)
            trouble = PUSHES_MOVER + (MEETS_HEAD_ON if is_opposed else 0)
        moves = self.tiles.moves_from(cell) & self.units.occupied_directions(cell)
        while moves != 0:
            beside = self.lattice.neighbor(cell, lowest_direction(moves))
            moves &= moves - 1
            other = self.units.occupant(beside)
            if is_same_cell(beside, target) or self.units.is_home(other):
                continue
            if self.units.has_goal(other, self.units.items[row].goal):
                continue  # they would keep each other from closing in
            if self.fields.is_nearer(other, target, cell):
                trouble += HINDERS_PUSHER if other == pusher else HINDERS_NEIGHBOR
        return trouble
