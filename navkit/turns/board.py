"""`Board`, the queries in cells that `Grid` and `HexGrid` share."""

import functools
import reprlib
from abc import abstractmethod
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from navkit.errors import InputError
from navkit.geometry.arguments import AreaCosts, FloatArray, IntArray, Point, PointLike, as_count
from navkit.graphs.route import Route
from navkit.map.links import Link
from navkit.map.map import Map
from navkit.scheduler.lock import synchronized
from navkit.turns.board_state import BoardState
from navkit.turns.lattice import CellLattice
from navkit.turns.movement_range import MovementRange
from navkit.turns.queries import TurnQueries, steps_between
from navkit.turns.reached_cells import NodeRow, reached_cells_from

CellLike: TypeAlias = Iterable[int]
"""A cell that a game passes in: its x and y, or column and row."""
Blocked: TypeAlias = Iterable[CellLike] | ArrayLike
"""Several cells, or a mask by `[row, column]`."""


MAX_CELL_INDEX = 1 << 40  # of a cell off the board


def as_any_cell(cell: CellLike) -> tuple[int, int]:
    """Check a cell that may be off the board."""
    try:
        x, y = cell
    except (TypeError, ValueError):
        raise InputError(f"cell must be (x, y), not {reprlib.repr(cell)}") from None
    x = as_count(x, "the cell's x", -MAX_CELL_INDEX, MAX_CELL_INDEX)
    return x, as_count(y, "the cell's y", -MAX_CELL_INDEX, MAX_CELL_INDEX)


@synchronized
class Board(Map):
    """A map of cells, on which units can move a step at a time."""

    _lattice: CellLattice

    @property
    @abstractmethod
    def cell_size(self) -> float:
        """The distance between the centres of two cells that share a side, in map units."""

    @abstractmethod
    def cell_at(self, point: PointLike) -> tuple[int, int]:
        """Return the (x, y) of the cell that holds a point."""

    def find_route(
        self,
        start: CellLike,
        goal: CellLike,
        *,
        blocked: Blocked = (),
        costs: AreaCosts | ArrayLike | None = None,
        size: int = 1,
        partial: bool = False,
    ) -> Route:
        """Find the cheapest route from one cell to another, for a unit that moves cell by cell.

        A step costs what the cell that it enters costs, times `diagonal_cost` for a diagonal.
        `cell_size` makes no difference. Of equally cheap routes, it takes the shortest, and then
        the one that keeps nearest to the straight line. The options hold for this call alone.

        Args:
            start: The unit's cell, as `(x, y)`. For the cell at a point, see `cell_at`.
            goal: The cell to go to.
            blocked: Cells to treat as walls, such as those of other units. Or a mask of booleans by
                `[row, column]`, true where a cell is blocked. The unit's own cells never are.
            costs: This unit's own costs: those of named areas, as in `{"forest": 1}`, or an array
                by `[row, column]` that stands in for the costs of all cells and areas. `math.inf`
                forbids a cell.
            size: On squares, the side of the unit's body in cells, from 1 (the default) to 64. A
                body is placed by its least corner, and pays for the dearest cell under it.
            partial: If true, a goal that cannot be reached gives the cheapest route to a cell that
                is as near to it as any. Use it to walk up to an enemy. False by default.

        Returns:
            The route, whose `nodes` are the cells from the start to the goal. If there is none it
            is empty and false, and its `status` says why.

        Raises:
            InputError: A cell is off the board or has a fraction, or another argument is wrong.

        Examples:
            >>> board = navkit.Grid(["....", "....", "...."], diagonal=False, cell_size=32)
            >>> route = board.find_route((0, 1), (3, 1), blocked=[(1, 0), (1, 1)])
            >>> route.nodes, route.cost
            ([(0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (3, 1)], 5.0)
            >>> board.find_route((0, 1), (3, 1), blocked=[(3, 1)], partial=True).nodes
            [(0, 1), (1, 1), (2, 1)]
        """
        with self._lock:
            return self._turn_queries.find_route(
                self._board_state(), start, goal, blocked, costs, size, partial
            )

    def movement_range(
        self,
        start: CellLike,
        points: float,
        *,
        blocked: Blocked = (),
        costs: AreaCosts | ArrayLike | None = None,
        size: int = 1,
    ) -> MovementRange:
        """Find every cell that a unit can reach with its movement points, and what each costs.

        The time that it takes follows the number of cells reached, however large the board is.

        Args:
            start: The unit's cell, as `(x, y)`.
            points: The most that a route may cost, from 0 to `math.inf`. A straight step over open
                ground costs 1.
            blocked: Cells to treat as walls, or a mask. See `find_route`.
            costs: This unit's own costs, by name or as an array. See `find_route`.
            size: The side of the unit's body in cells. 1 by default. See `find_route`.

        Returns:
            A read-only mapping from cells to costs, which also gives the route to each. It is empty
            if the start is a wall.

        Raises:
            InputError: A cell is off the board or has a fraction, or another argument is wrong.

        Examples:
            >>> board = navkit.Grid(["....."], cost=[[1, 1, 3, 1, 1]])
            >>> dict(board.movement_range((0, 0), 4))
            {(0, 0): 0.0, (1, 0): 1.0, (2, 0): 4.0}
        """
        with self._lock:
            reached = self._turn_queries.movement_range(
                self._board_state(), start, points, blocked, costs, size
            )
        return MovementRange(self, reached)

    def steps_between(self, start: CellLike, end: CellLike) -> int:
        """Return how many steps apart two cells would be with no walls, as for a weapon's range.

        A diagonal is one step, unless the grid has none.

        Args:
            start: One cell, as `(x, y)`.
            end: The other.

        Raises:
            InputError: A cell is off the board, or has a fraction.

        Examples:
            >>> navkit.Grid(np.ones((5, 5)), diagonal=False).steps_between((0, 0), (3, 2))
            5
        """
        return steps_between(self._lattice, start, end)

    def corners_of(self, cell: CellLike) -> list[Point]:
        """Return the corners of a cell in order, in map units, to draw it or to use as a shape.

        Args:
            cell: The cell's `(x, y)`. It may be off the board.

        Raises:
            InputError: `cell` is not a pair of whole numbers.

        Examples:
            >>> navkit.Grid(["..", ".."], cell_size=32).corners_of((1, 0))
            [(32.0, 0.0), (64.0, 0.0), (64.0, 32.0), (32.0, 32.0)]
        """
        column, row = np.array(as_any_cell(cell), np.int64)[:, None]
        return [(x, y) for x, y in self._corners(column, row)[0].tolist()]

    @abstractmethod
    def _corners(self, columns: IntArray, rows: IntArray) -> FloatArray:
        """The corners of some cells, as an array of shape (cells, corners, 2)."""

    @functools.cached_property
    def _turn_queries(self) -> TurnQueries:
        return TurnQueries(self._lattice)

    @abstractmethod
    def _board_state(self) -> BoardState:
        """The board with every edit so far. It is the same object until the next edit."""

    def _add_links(self, state: BoardState, links: Iterable[Link]) -> None:
        ways = []
        for link in links:
            if not link.enabled:
                continue
            start, end = self.cell_at(link.start), self.cell_at(link.end)
            ways.append((start, end, link))
            if link.two_way:
                ways.append((end, start, link))
        if ways:
            state.set_links(ways, self.cell_size)

    def _unpickle_range(self, rows: list[NodeRow]) -> MovementRange:
        """Pickles hold this method's name, so it must never change."""
        return MovementRange(self, reached_cells_from(rows, self._lattice))
