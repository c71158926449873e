"""The public `Stepper`, which runs a search one expansion at a time so that it can be shown.

Nothing is recorded as a search runs, so those that nobody watches pay nothing. The search's own
tables are read when somebody asks.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from navkit.geometry.arguments import as_count
from navkit.scheduler.budget import Budget
from navkit.scheduler.lock import MapLock, synchronized

Result_co = TypeVar("Result_co", covariant=True)

Node: TypeAlias = Any
"""What a search calls a node: a game's own hashable value, a cell, a corner or a portal."""

VisitRow: TypeAlias = tuple[Node, bool, float, float, float, Node]
"""A node, whether it is open, and then the fields of its `Visit`."""


class Visit(NamedTuple):
    """What a search knows of one node. `Stepper.open` and `Stepper.closed` hold these."""

    g: float
    """The cost of the best path found from the start to the node."""
    h: float
    """The heuristic's estimate of the cost from the node to the goal."""
    f: float
    """The key that the search sorts its open nodes by: for plain A*, g + h."""
    parent: Node
    """The node before it on that path; None at the start."""


class SteppableSearch(Protocol[Result_co]):
    """What a `Stepper` needs from the search that it shows."""

    @property
    def expanded(self) -> int:
        """How many nodes have been expanded."""

    def run(self, budget: Budget) -> bool:
        """Go on, with at most one expansion for each unit of work. Returns whether it ended."""

    def current(self) -> Node:
        """The node expanded last."""

    def visits(self) -> Iterable[VisitRow]:
        """A row for each node that the search remembers."""

    def result(self) -> Result_co:
        """Finish the search, however long that takes, and return its answer."""


@synchronized
class Stepper(Generic[Result_co]):
    """A paused search that you advance yourself, to show or debug how it works.

    Get one from `Map.step_path`, `Graph.step_path` or `navkit.step_solve`. It is the ordinary
    search, so it gives the same answer. Iterating over it steps to the end, and yields each node as
    it is expanded.

    On a grid a node is a cell `(x, y)`. On a mesh it is a corner `(x, y)`, or a portal as its two
    ends. On a map with links it is a walk between links, or the crossing of one, as its two ends.

    Examples:
        >>> graph = navkit.Graph([("a", "b", 1), ("b", "d", 4), ("a", "c", 2), ("c", "d", 2)])
        >>> search = graph.step_path("a", "d", algorithm="dijkstra")
        >>> search.step()
        True
        >>> search.open["c"]
        Visit(g=2.0, h=0.0, f=2.0, parent='a')
        >>> search.result().nodes
        ['a', 'c', 'd']
    """

    def __init__(self, search: SteppableSearch[Result_co], lock: MapLock | None = None) -> None:
        self._search, self._lock = search, lock or MapLock()
        self._is_done = False
        self._visits: tuple[dict[Node, Visit], dict[Node, Visit]] | None = None

    def step(self, count: int = 1) -> bool:
        """Expand the next nodes.

        Args:
            count: How many to expand, 1 or more. Fewer are expanded if the search ends first.

        Returns:
            Whether any node was expanded.

        Raises:
            InputError: If `count` is not a whole number of 1 or more.
        """
        before = self.expanded
        target = before + as_count(count, "count", 1)
        self._visits = None
        while not self._is_done and self.expanded < target:
            self._is_done = self._search.run(Budget(1))
        return self.expanded > before

    def __iter__(self) -> Iterator[Node]:
        while self.step():
            yield self.current

    @property
    def done(self) -> bool:
        """Whether the search has ended."""
        return self._is_done

    @property
    def expanded(self) -> int:
        """How many nodes have been expanded so far."""
        return self._search.expanded

    @property
    def current(self) -> Node:
        """The node expanded last; None before the first step."""
        return self._search.current() if self.expanded else None

    @property
    def open(self) -> dict[Node, Visit]:
        """A `Visit` for each node that has been reached and waits to be expanded.

        This is a copy, made when first read after a step, in time that grows with its size.
        """
        return self._closed_and_open()[True]

    @property
    def closed(self) -> dict[Node, Visit]:
        """A `Visit` for each expanded node that the search remembers. Like `open`, it is a copy.

        "ida" and "rbfs" remember only the path that they are on.
        """
        return self._closed_and_open()[False]

    def result(self) -> Result_co:
        """Finish the search now, if it has not ended, and return its answer.

        Returns:
            What the blocking call returns: a `Path` on a map, or else a `Route`.
        """
        self._visits = None
        result = self._search.result()
        self._is_done = True
        return result

    def _closed_and_open(self) -> tuple[dict[Node, Visit], dict[Node, Visit]]:
        if self._visits is None:
            self._visits = {}, {}
            for node, is_open, g, h, f, parent in self._search.visits():
                self._visits[is_open][node] = Visit(g, h, f, parent)
        return self._visits

    def __repr__(self) -> str:
        return f"<Stepper {'done' if self.done else 'paused'}, {self.expanded} expanded>"
