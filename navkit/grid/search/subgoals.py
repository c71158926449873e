"""Subgoals: the cells beside convex corners, which are the only ones where a path must bend.

The idea is that of simple subgoal graphs (Uras, Koenig and Hernández, 2013). It holds if all cells
cost the same and diagonals cut no corners. Subgoals are also the points at which JPS's straight
jumps end, so we list JPS's jumps between them once, and search those lists.
"""

from navkit.geometry.arrays import IntList, zeroed
from navkit.grid.cells import CellTable
from navkit.grid.connectivity import CellRegions
from navkit.grid.move_tables import move_tables_for
from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL, Coords, CoordsArray
from navkit.grid.search.bitboards import Bitboards
from navkit.native import Bool, Bytes, Ints, i32, i64, kernel
from navkit.search.hub_labels.contraction import ContractionHierarchy
from navkit.search.hub_labels.labels import HubLabels
from navkit.search.landmarks import Landmarks

UNLIMITED_SCAN: i64 = 1 << 30  # in cells
# Work is counted in cells scanned. Starting a scan, or taking a diagonal step, counts as many.
SCANNED_PER_WORK: i64 = 2048
SCAN_IN_CELLS: i64 = 224
STEP_IN_CELLS: i64 = 64


@kernel
class Subgoals:
    """A grid's subgoals, numbered row by row, with all that is precomputed on them."""

    table: CellTable  # the cells that they were found on
    regions: CellRegions
    bitboards: Bitboards  # the same as JPS uses
    frozen: "Subgoals | None"  # what `freeze` has made
    corner_table: Bytes  # `MoveTables.corner_stops`
    numbers: Ints  # by cell: its number as a subgoal, if it is one
    cells: IntList  # by number: the cell
    node_coords: CoordsArray  # by number: the cell's coordinates
    # The jumps, as compressed rows. A state is `4 * number + direction of arrival`. The states that
    # JPS reaches from state s are in `jump_targets`, from `jump_offsets[s]` up to the next offset.
    jump_targets: IntList
    jump_offsets: IntList
    landmarks: Landmarks  # distances by number
    landmark_cells: IntList  # the cells at which the landmarks lie
    labels: HubLabels  # None until prepared
    hierarchy: ContractionHierarchy  # None unless only its core has labels
    # By cell: the directions in which a `SubgoalScanner` will find a subgoal. Empty until prepared.
    useful_moves: Bytes

    def __init__(self, regions: CellRegions, bitboards: Bitboards) -> None:
        self.table = table = regions.table
        self.bitboards = bitboards
        self.regions, self.corner_table = regions, move_tables_for(False).corner_stops
        self.numbers, self.cells = zeroed("i32", table.count()), IntList()
        self.jump_targets, self.jump_offsets, self.landmark_cells = IntList(), IntList(), IntList()
        self.useful_moves = zeroed("u8", 0)

    @kernel(gil=True)
    def list_coords(self) -> None:
        """Fill `node_coords`, once all subgoals have been found."""
        self.node_coords = zeroed("Coords", self.cells.count)
        for number in range(self.cells.count):
            self.node_coords[number] = self.table.coords(self.cells.items[number])

    @kernel(gil=True)
    def freeze(self) -> "Subgoals":
        """Return the same subgoals on a private copy of the cells, which edits will not touch.

        Call it before the first edit. The precomputed tables are shared, not copied.
        """
        if self.frozen is None:
            frozen_copy: Subgoals = Subgoals.__new__(Subgoals)
            frozen_copy.table = self.table.copy()
            frozen_copy.regions = self.regions.copy(frozen_copy.table)
            frozen_copy.bitboards = self.bitboards.copy(frozen_copy.table)
            frozen_copy.corner_table = self.corner_table
            frozen_copy.numbers = self.numbers
            frozen_copy.cells = self.cells
            frozen_copy.node_coords = self.node_coords
            frozen_copy.jump_targets = self.jump_targets
            frozen_copy.jump_offsets = self.jump_offsets
            frozen_copy.landmarks, frozen_copy.landmark_cells = self.landmarks, self.landmark_cells
            frozen_copy.labels, frozen_copy.hierarchy = self.labels, self.hierarchy
            frozen_copy.useful_moves, self.frozen = self.useful_moves, frozen_copy
        return self.frozen

    @kernel(inline=True)
    def is_at(self, cell: i32) -> Bool:
        """Whether the cell is a subgoal."""
        open_neighbors = self.table.open_neighbors[cell]
        return (open_neighbors != 0) & (self.corner_table[open_neighbors] != 0)

    @kernel(inline=True)
    def coords(self, number: i32) -> Coords:
        return self.node_coords[number]


@kernel
class SubgoalScanner:
    """Finds the subgoals at which a shortest path from a cell may first bend.

    They are the ones that JPS reaches by going diagonally, and then straight. Quadrant n covers
    straight direction n and the diagonal after it.
    """

    table: CellTable
    subgoals: Subgoals
    bitboards: Bitboards
    found: IntList  # the result: the subgoals' numbers

    def __init__(self, subgoals: Subgoals) -> None:
        self.table, self.subgoals, self.bitboards = subgoals.table, subgoals, subgoals.bitboards
        self.found = IntList()

    @kernel
    def scan(self, coords: Coords, moves: i32) -> i64:
        """Find the subgoals that these moves lead to. Returns the work done."""
        self.found.count = 0
        scanned: i64 = 0
        for quadrant in range(4):
            if moves >> quadrant & 1:  # JPS takes no diagonal without both of its sides
                scanned += self._scan_quadrant(coords, quadrant, moves)
        return 1 + scanned // SCANNED_PER_WORK

    @kernel
    def scan_quadrant(self, coords: Coords, quadrant: i32) -> i64:
        """Do a quarter of a scan in all directions, from quadrant 0 on. Returns the work done."""
        if quadrant == 0:
            self.found.count = 0
        return 1 + self._scan_quadrant(coords, quadrant, ALL_MOVES) // SCANNED_PER_WORK

    @kernel(inline=True)
    def _scan_quadrant(self, coords: Coords, quadrant: i32, moves: i32) -> i64:
        """Add one quadrant's subgoals to `found`. Returns the number of cells scanned."""
        first, second, move = quadrant, (quadrant + 1) & 3, FIRST_DIAGONAL + quadrant
        cell, position = self.table.cell(coords), self.bitboards.position(coords, first)
        useful = self._useful_moves(cell)
        scanned = self._scan(cell, first, position) if useful >> first & 1 else 0
        if not (moves & useful) >> move & 1:
            return scanned
        second_position = self.bitboards.position(coords, second)
        shift, second_shift = self.bitboards.shift(first, move), self.bitboards.shift(second, move)
        while useful >> move & 1:
            cell += self.table.offsets[move]
            position, second_position = position + shift, second_position + second_shift
            useful, scanned = self._useful_moves(cell), scanned + STEP_IN_CELLS
            if useful >> first & 1:
                scanned += self._scan(cell, first, position)
            if useful >> second & 1:
                scanned += self._scan(cell, second, second_position)
        return scanned

    @kernel(inline=True)
    def _useful_moves(self, cell: i32) -> i32:
        """The directions that are worth scanning from a cell."""
        if self.subgoals.useful_moves.shape[0] == 0:
            return self.table.moves(cell)
        return self.subgoals.useful_moves[cell]

    @kernel(inline=True)
    def _scan(self, cell: i32, move: i32, position: i64) -> i64:
        """Scan straight, and note the subgoal that stops the scan. Returns the cells scanned."""
        steps = self.bitboards.steps_to_stop(position, UNLIMITED_SCAN)
        cell += steps * self.table.offsets[move]
        if self.table.open_neighbors[cell] != 0:
            self.found.push(self.subgoals.numbers[cell])
        return SCAN_IN_CELLS + steps
