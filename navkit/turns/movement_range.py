"""The public class `MovementRange`."""

from collections.abc import Iterable, Iterator, Mapping
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from navkit.graphs.route import Route
from navkit.turns.reached_cells import ReachedCells

if TYPE_CHECKING:
    from navkit.turns.board import Board


class MovementRange(Mapping[tuple[int, int], float]):
    """The cells that a unit can reach this turn, and what it costs to get to each.

    It comes from `movement_range` on a `Grid` or a `HexGrid`, and works like a dictionary that
    cannot be changed. Its keys are `(x, y)` cells, with the start first. It describes the board as
    it was then, so later edits do not change it.

    Examples:
        >>> reach = navkit.Grid(["...", ".#.", "..."], diagonal=False).movement_range((0, 0), 2)
        >>> sorted(reach)
        [(0, 0), (0, 1), (0, 2), (1, 0), (2, 0)]
        >>> reach[2, 0], (2, 2) in reach
        (2.0, False)
    """

    __slots__ = ("_board", "_reached")

    def __init__(self, board: "Board", reached: ReachedCells) -> None:
        self._board, self._reached = board, reached

    def __getitem__(self, cell: Iterable[int]) -> float:
        cost = self._reached.cost_of(cell)
        if cost is None:
            raise KeyError(cell)
        return cost

    def __contains__(self, cell: object) -> bool:
        return self._reached.cost_of(cell) is not None

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return iter(self._reached.cells())

    def __len__(self) -> int:
        return len(self._reached)

    def route_to(self, cell: Iterable[int]) -> Route:
        """Return the route to a cell of the range. It is the one that `find_route` gives.

        Args:
            cell: The `(x, y)` where the route ends.

        Returns:
            The route, whose `nodes` are cells. It is empty and false if the cell is out of range.

        Raises:
            InputError: The cell is off the board, or has a fraction.

        Examples:
            >>> reach = navkit.Grid(["....", "...."]).movement_range((0, 0), 2)
            >>> reach.route_to((2, 0)).nodes
            [(0, 0), (1, 0), (2, 0)]
            >>> reach.route_to((3, 0)).status.name
            'UNREACHABLE'
        """
        with self._board._lock:
            return self._board._turn_queries.route_within(self._reached, cell)

    def __reduce__(self) -> tuple[Any, ...]:
        return methodcaller("_unpickle_range", self._reached.rows()), (self._board,)

    def __repr__(self) -> str:
        return f"<MovementRange of {len(self)} cells>"
