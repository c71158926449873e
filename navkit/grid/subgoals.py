"""The cells beside convex corners, joined where open ground lies between them.

A shortest path needs to bend nowhere else (simple subgoal graphs: Uras, Koenig and Hernández,
2013). It holds for cells that all cost the same, and diagonals that cut no corners.
"""

from typing import Any

from navkit.geometry.arrays import IntList, zeroed
from navkit.grid.boards import Boards
from navkit.grid.cells import CellTable
from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL, Tile, TileArray
from navkit.grid.regions import CellRegions
from navkit.grid.rules import rules_for
from navkit.native import Bool, Bytes, Ints, i32, i64, kernel
from navkit.search.contraction import Hierarchy
from navkit.search.hub_labels import HubLabels
from navkit.search.landmarks import Landmarks

FAR_SCAN: i64 = 1 << 30
# Work is counted in cells scanned. To begin a scan, or take a diagonal step, is worth many.
SCANNED_PER_WORK: i64 = 2048
SCAN_IN_CELLS: i64 = 224
STEP_IN_CELLS: i64 = 64


@kernel
class Subgoals:
    table: CellTable
    regions: CellRegions
    boards: Boards  # those of JPS
    frozen: Any  # the same on a copy of the cells, once the grid has been edited
    rule: Bytes
    numbers: Ints  # by cell
    cells: IntList  # by number
    tiles: TileArray
    # What JPS would find from each, by its direction of arrival: a number times 4, plus the next.
    leaps: IntList
    first_leaps: IntList
    landmarks: Landmarks
    landmark_cells: IntList
    labels: HubLabels  # None until prepared
    hierarchy: Hierarchy  # None unless the labels are only those of its core
    # By cell: the moves by which a `Lookout` will find something. Empty until prepared.
    prospects: Bytes

    def __init__(self, regions: CellRegions, boards: Boards) -> None:
        self.table = table = regions.table
        self.boards = boards
        self.regions, self.rule = regions, rules_for(False).corner_stops
        self.numbers, self.cells = zeroed("i32", table.count()), IntList()
        self.leaps, self.first_leaps, self.landmark_cells = IntList(), IntList(), IntList()
        self.prospects = zeroed("u8", 0)

    @kernel(gil=True)
    def list_tiles(self) -> None:
        self.tiles = zeroed("Tile", self.cells.count)
        for number in range(self.cells.count):
            self.tiles[number] = self.table.tile(self.cells.items[number])

    @kernel(gil=True)
    def freeze(self) -> Any:
        """Call it while the cells are as they were."""
        if self.frozen is None:
            twin: Subgoals = Subgoals.__new__(Subgoals)
            twin.table = self.table.copy()
            twin.regions, twin.boards = self.regions.copy(twin.table), self.boards.copy(twin.table)
            twin.rule, twin.numbers, twin.cells = self.rule, self.numbers, self.cells
            twin.tiles, twin.leaps, twin.first_leaps = self.tiles, self.leaps, self.first_leaps
            twin.landmarks, twin.landmark_cells = self.landmarks, self.landmark_cells
            twin.labels, twin.hierarchy = self.labels, self.hierarchy
            twin.prospects, self.frozen = self.prospects, twin
        return self.frozen

    @kernel(inline=True)
    def is_at(self, cell: i32) -> Bool:
        around = self.table.around[cell]
        return (around != 0) & (self.rule[around] != 0)

    @kernel(inline=True)
    def tile(self, number: i32) -> Tile:
        return self.tiles[number]


@kernel
class Lookout:
    """Finds the subgoals at which a shortest path from a cell may first bend.

    They are those that JPS comes to by going diagonally, and then straight.
    """

    table: CellTable
    subgoals: Subgoals
    boards: Boards
    found: IntList  # their numbers

    def __init__(self, subgoals: Subgoals) -> None:
        self.table, self.subgoals, self.boards = subgoals.table, subgoals, subgoals.boards
        self.found = IntList()

    @kernel
    def follow(self, tile: Tile, moves: i32) -> i64:
        """Start afresh, and look wherever those moves lead. Returns the work done."""
        self.found.count = 0
        scanned: i64 = 0
        for quarter in range(4):
            if moves >> quarter & 1:  # JPS takes no diagonal without both of its sides
                scanned += self._look(tile, quarter, moves)
        return 1 + scanned // SCANNED_PER_WORK

    @kernel
    def look(self, tile: Tile, quarter: i32) -> i64:
        """One quarter of `follow`, for all moves."""
        if quarter == 0:
            self.found.count = 0
        return 1 + self._look(tile, quarter, ALL_MOVES) // SCANNED_PER_WORK

    @kernel(inline=True)
    def _look(self, tile: Tile, quarter: i32, moves: i32) -> i64:
        """From that straight direction up to the next, which is left out."""
        first, second, move = quarter, (quarter + 1) & 3, FIRST_DIAGONAL + quarter
        cell, position = self.table.cell(tile), self.boards.position(tile, first)
        hopeful = self._hopeful(cell)
        scanned = self._scan(cell, first, position) if hopeful >> first & 1 else 0
        if not (moves & hopeful) >> move & 1:
            return scanned
        second_position = self.boards.position(tile, second)
        shift, second_shift = self.boards.shift(first, move), self.boards.shift(second, move)
        while hopeful >> move & 1:
            cell += self.table.offsets[move]
            position, second_position = position + shift, second_position + second_shift
            hopeful, scanned = self._hopeful(cell), scanned + STEP_IN_CELLS
            if hopeful >> first & 1:
                scanned += self._scan(cell, first, position)
            if hopeful >> second & 1:
                scanned += self._scan(cell, second, second_position)
        return scanned

    @kernel(inline=True)
    def _hopeful(self, cell: i32) -> i32:
        if self.subgoals.prospects.shape[0] == 0:
            return self.table.moves(cell)
        return self.subgoals.prospects[cell]

    @kernel(inline=True)
    def _scan(self, cell: i32, move: i32, position: i64) -> i64:
        steps = self.boards.run(position, FAR_SCAN)
        cell += steps * self.table.offsets[move]
        if self.table.around[cell] != 0:
            self.found.push(self.subgoals.numbers[cell])
        return SCAN_IN_CELLS + steps
