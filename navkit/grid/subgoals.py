"""The cells beside convex corners, joined where open ground lies between them.

A shortest path needs to bend nowhere else (simple subgoal graphs: Uras, Koenig and Hernández,
2013). It holds for cells that all cost the same, and diagonals that cut no corners.
"""

from typing import Any

import cython
import numpy as np

from navkit.grid.rules import rules_for

if not cython.compiled:
    from navkit.geometry.arrays import IntList, zeroed
    from navkit.grid.boards import Boards
    from navkit.grid.cells import CellTable
    from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL, Tile, TileArray
    from navkit.grid.regions import CellRegions
    from navkit.native import DTYPES, Bool, Bytes, Ints, i32, i64
    from navkit.search.hub_labels import HubLabels
    from navkit.search.landmarks import Landmarks

FAR_SCAN = cython.declare(i64, 1 << 30)
SCANS_PER_WORK = cython.declare(i64, 8)


@cython.final
@cython.cclass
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

    def __init__(self, regions: CellRegions, boards: Boards) -> None:
        self.table = table = regions.table
        self.boards = boards
        self.regions, self.rule = regions, rules_for(False).corner_stops
        self.numbers, self.cells = zeroed("i32", table.count()), IntList()
        self.leaps, self.first_leaps, self.landmark_cells = IntList(), IntList(), IntList()
        self.first_leaps.push(0)

    @cython.cfunc
    def list_tiles(self) -> cython.void:
        rows, columns = np.divmod(self.cells.items.base[: self.cells.count], self.table.stride)
        self.tiles = np.column_stack([columns, rows]).reshape(-1).view(DTYPES["Tile"])

    @cython.cfunc
    def freeze(self) -> Any:
        """Call it while the cells are as they were."""
        if self.frozen is None:
            twin: Subgoals = Subgoals.__new__(Subgoals)
            twin.table = self.table.copy()
            twin.regions, twin.boards = (
                self.regions.copy(twin.table),
                Boards(twin.table, self.boards.rule),
            )
            twin.boards.words = self.boards.words.base.copy()
            twin.rule, twin.numbers, twin.cells = self.rule, self.numbers, self.cells
            twin.tiles, twin.leaps, twin.first_leaps = self.tiles, self.leaps, self.first_leaps
            twin.landmarks, twin.landmark_cells = self.landmarks, self.landmark_cells
            twin.labels, self.frozen = self.labels, twin
        return self.frozen

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_at(self, cell: i32) -> Bool:
        around = self.table.around[cell]
        return around != 0 and self.rule[around] != 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def tile(self, number: i32) -> Tile:
        return self.tiles[number]


@cython.final
@cython.cclass
class Lookout:
    """Finds the subgoals that are reached from a cell by going diagonally, and then straight.

    On the boards of subgoals it finds the edges of the graph: those with no other in between. On
    the boards of JPS it finds the far fewer at which a shortest path from the cell may first bend.
    """

    table: CellTable
    subgoals: Subgoals
    boards: Boards
    finds_edges: Bool
    found: IntList  # their numbers

    def __init__(self, subgoals: Subgoals, boards: Boards, finds_edges: Bool) -> None:
        self.table, self.subgoals, self.boards = subgoals.table, subgoals, boards
        self.finds_edges, self.found = finds_edges, IntList()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def follow(self, cell: i32, moves: i32) -> i64:
        """Start afresh, and look wherever those moves lead. Returns the work done."""
        self.found.count = 0
        scans: i64 = 0
        for quarter in range(4):
            scans += self._look(cell, quarter, moves)
        return 1 + scans // SCANS_PER_WORK

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def look(self, cell: i32, quarter: i32) -> i64:
        """One quarter of `follow`, for all moves."""
        if quarter == 0:
            self.found.count = 0
        return 1 + self._look(cell, quarter, ALL_MOVES) // SCANS_PER_WORK

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _look(self, cell: i32, quarter: i32, moves: i32) -> i64:
        """From that straight direction up to the next, which is left out. Counts the scans."""
        first, second, move = quarter, (quarter + 1) & 3, FIRST_DIAGONAL + quarter
        tile = self.table.tile(cell)
        first_position = self.boards.position(tile, first)
        second_position = self.boards.position(tile, second)
        first_shift, second_shift = self.boards.shift(first, move), self.boards.shift(second, move)
        first_reach = FAR_SCAN
        if moves >> first & 1:
            first_reach = self._scan(cell, first, first_position, FAR_SCAN)
        second_reach = self.boards.run(second_position, FAR_SCAN) - 1
        scans: i64 = 1
        while (self.table.moves(cell) & moves) >> move & 1:
            cell += self.table.offsets[move]
            if not self.finds_edges:
                first_reach = second_reach = FAR_SCAN
            elif self.subgoals.is_at(cell):
                self.found.push(self.subgoals.numbers[cell])
                break
            first_position += first_shift
            second_position += second_shift
            first_reach = self._scan(cell, first, first_position, first_reach)
            second_reach = self._scan(cell, second, second_position, second_reach)
            scans += 2 + ((first_reach + second_reach) >> 8)
        return scans

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _scan(self, cell: i32, move: i32, position: i64, reach: i64) -> i64:
        """Returns how far the next line of the graph's may be scanned."""
        steps = self.boards.run(position, reach)
        if steps > reach:
            return reach
        cell += steps * self.table.offsets[move]
        if self.table.around[cell] != 0:
            self.found.push(self.subgoals.numbers[cell])
        return steps - 1
