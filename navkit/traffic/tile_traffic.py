"""The public class `TileTraffic`."""

from collections.abc import Iterable
from typing import Any

from navkit.errors import InputError
from navkit.geometry.arguments import IntArray
from navkit.traffic.turn import TurnPlanner
from navkit.turns.board import Blocked, Board, CellLike

MAX_FIELD_CELLS = 1 << 27  # in all the distance fields together, at 4 bytes each


class TileTraffic:
    """Moves many units one cell each turn, so that none collide.

    No two units share a cell, swap cells or cross diagonals. They queue at doors, step aside for
    each other, and back out of dead ends. A unit at its goal makes way if it must, and returns.

    The game keeps its units, and passes them to `step` each turn. Keep one `TileTraffic` for the
    whole game, because it remembers who has waited longest. The same calls always give the same
    moves. `copy.copy` and `pickle` keep that memory, for undo and for saved games.

    Args:
        board: A `Grid` or a `HexGrid`. Units follow its edits, avoid its costly cells and areas,
            and take no links.

    Raises:
        InputError: `board` is neither.

    Examples:
        >>> traffic = navkit.TileTraffic(navkit.Grid(["....", "#.##"], diagonal=False))
        >>> cells, goals = [(0, 0), (3, 0)], [(3, 0), (0, 0)]
        >>> for turn in range(10):
        ...     cells = traffic.step(cells, goals)
        >>> cells.tolist()
        [[3, 0], [0, 0]]
    """

    def __init__(self, board: Board) -> None:
        if not isinstance(board, Board):
            raise InputError(f"board must be a Grid or a HexGrid, not {type(board).__name__}")
        self._board, self._planner = board, TurnPlanner(board._lattice, MAX_FIELD_CELLS)

    @property
    def board(self) -> Board:
        """The `Grid` or `HexGrid` that the units are on."""
        return self._board

    def step(
        self, cells: Iterable[CellLike], goals: Iterable[CellLike], *, blocked: Blocked = ()
    ) -> IntArray:
        """Play one turn, in which each unit moves one cell or waits.

        Goals, walls, and the number and order of the units may all change between turns. Units with
        the same goal gather round it, even if it is a wall or is blocked. A unit that has no way to
        its goal waits.

        Args:
            cells: The `(x, y)` of each unit: a list, or an array of shape (n, 2).
            goals: The cell that each is heading for. A unit with nowhere to go has its own cell.
            blocked: Cells to treat as walls for this turn, or a mask by `[row, column]`. Use it for
                the player, and for other units that must not be pushed.

        Returns:
            A new (n, 2) array of integers: the cell of each unit after this turn.

        Raises:
            InputError: A cell is off the board or has a fraction, two units are on one cell, or
                there are not as many goals as units.
        """
        with self._board._lock:
            return self._planner.step(self._board._board_state(), cells, goals, blocked)

    def __getstate__(self) -> dict[str, Any]:
        with self._board._lock:
            return {"board": self._board, **self._planner.describe()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TileTraffic.__init__(self, state["board"])
        self._planner.restore(state)

    def __repr__(self) -> str:
        return f"<TileTraffic on {self._board!r}>"
