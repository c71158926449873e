"""Keeps a `DistanceField` for each unit from turn to turn, within a limit of memory.

Several units with one goal share a field, if their shares of the memory can hold the whole board.
Otherwise each has its own. Half of the memory goes to the first that ask for it, and after that a
field is cropped to its share of the other half.
"""

from navkit.geometry.arrays import zeroed
from navkit.native import Bool, Ints, i32, i64, kernel
from navkit.traffic.distance_field import DistanceField
from navkit.traffic.distances import DistanceSolver
from navkit.traffic.records import FAR
from navkit.traffic.tiles import Tiles
from navkit.traffic.units import Units
from navkit.turns.lattice import CellLattice
from navkit.turns.records import Cell

MIN_SHARERS = 4  # a shared field spreads all round its goal, so it is several times the work
MIN_FIELD_CELLS: i64 = 16 * 16  # that any one may have


@kernel
class FieldCache:
    lattice: CellLattice
    solver: DistanceSolver
    fields: list[DistanceField]  # by unit
    distinct: list[DistanceField]  # each of those once
    shared: dict[int, DistanceField]  # by the number of the goal
    seekers: Ints  # scratch, by cell: how many units have it as their goal
    max_cells: i64  # in all the fields together

    def __init__(self, tiles: Tiles, max_cells: i64) -> None:
        self.lattice, self.solver, self.max_cells = tiles.lattice, DistanceSolver(tiles), max_cells
        self.fields, self.distinct, self.shared = [], [], {}
        self.seekers = zeroed("i32", self.lattice.count())

    @kernel(inline=True, gil=True)
    def distance(self, row: i32, cell: Cell) -> i32:
        """From a cell to the goal of that unit; see `DistanceSolver.distance`."""
        field: DistanceField = self.fields[row]
        return self.solver.distance(field, cell)

    @kernel(inline=True, gil=True)
    def is_nearer(self, row: i32, cell: Cell, other: Cell) -> Bool:
        """Whether one cell is nearer than another to the goal of that unit."""
        field: DistanceField = self.fields[row]
        if field.at(cell) == FAR:  # a lower bound often spares measuring it
            bar = self.solver.distance(field, other)
            return self.solver.least_distance(field, cell) < bar and self.distance(row, cell) < bar
        distance = self.solver.distance(field, cell)
        is_surely_nearer: Bool = distance < self.solver.least_distance(field, other)
        return is_surely_nearer or distance < self.distance(row, other)

    @kernel(gil=True)
    def update(self, units: Units) -> None:
        """Give each unit its field, and follow the tiles' last update."""
        if not self._are_as_before(units):
            self._assign(units)
        field: DistanceField
        for field in self.distinct if self.solver.tiles.changed.count > 0 else ():
            self.solver.repair(field)

    @kernel(gil=True)
    def _are_as_before(self, units: Units) -> Bool:
        for row in range(units.count):
            if units.items[row].last_row != row:
                return False
        return units.count == len(self.fields)

    @kernel(gil=True)
    def _assign(self, units: Units) -> None:
        last_fields, last_shared = self.fields, self.shared
        self.fields, self.distinct, self.shared = [], [], {}
        share: i64 = max(self.max_cells // 2 // max(units.count, 1), MIN_FIELD_CELLS)
        self.solver.spare_cells = self.max_cells // 2
        board_cells: i64 = self.lattice.count()
        field: DistanceField
        self._count_seekers(units, 1)
        for row in range(units.count):
            unit = units.items[row]
            goal = self.lattice.number(unit.goal)
            if self.seekers[goal] < MIN_SHARERS or share * self.seekers[goal] < board_cells:
                is_own: Bool = 0 <= unit.last_row < len(last_fields) and goal not in last_shared
                field = self._kept(last_fields[unit.last_row] if is_own else None, unit.goal, share)
            elif goal in self.shared:
                field = self.shared[goal]
            else:
                field = self._kept(last_shared.get(goal), unit.goal, board_cells)
                self.shared[goal], field.is_shared = field, True
            self.fields.append(field)
        self._count_seekers(units, -1)

    @kernel
    def _count_seekers(self, units: Units, change: i32) -> None:
        for row in range(units.count):
            self.seekers[self.lattice.number(units.items[row].goal)] += change

    @kernel(gil=True)
    def _kept(self, field: DistanceField | None, goal: Cell, max_cells: i64) -> DistanceField:
        """The field, or a new one if there is none or memory is short."""
        if field is None or field.capacity > max(max_cells, self.solver.spare_cells):
            field = DistanceField()
        field.goal, field.max_cells = goal, max_cells
        self.solver.spare_cells -= field.capacity
        self.distinct.append(field)
        return field
