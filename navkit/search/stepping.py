"""Watching a search, one expansion at a time.

Nothing is recorded as it runs: its own tables are read when somebody asks.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from navkit.geometry.arguments import as_count
from navkit.scheduler.budget import Budget
from navkit.scheduler.lock import MapLock, synchronized

Result_co = TypeVar("Result_co", covariant=True)


class Visit(NamedTuple):
    """What a search knows of one node."""

    g: float
    """The cost of the best way found to it."""
    h: float
    """The estimate of what is left."""
    f: float
    """What the search sorts by: for plain A*, g + h."""
    parent: Any
    """The node before it on that way; None at the start."""


class Watched(Protocol[Result_co]):
    @property
    def expanded(self) -> int: ...

    def run(self, budget: Budget) -> bool:
        """One unit of work makes at most one expansion. True once it has finished."""

    def current(self) -> Any:
        """The node expanded last."""

    def visits(self) -> Iterable[tuple[Any, bool, float, float, float, Any]]:
        """Each node, whether it is open, and the fields of its `Visit`."""

    def result(self) -> Result_co:
        """Finish, whatever it takes."""


@synchronized
class Stepper(Generic[Result_co]):
    """A search that waits to be advanced. Iterating over it yields each node as it is expanded."""

    def __init__(self, search: Watched[Result_co], lock: MapLock | None = None) -> None:
        self._search, self._lock = search, lock or MapLock()
        self._is_done = False
        self._sets: tuple[dict[Any, Visit], dict[Any, Visit]] | None = None

    def step(self, count: int = 1) -> bool:
        """Make `count` expansions, or as many as are left. Returns whether it made any."""
        before = self.expanded
        target = before + as_count(count, "count", 1)
        self._sets = None
        while not self._is_done and self.expanded < target:
            self._is_done = self._search.run(Budget(1))
        return self.expanded > before

    def __iter__(self) -> Iterator[Any]:
        while self.step():
            yield self.current

    @property
    def done(self) -> bool:
        return self._is_done

    @property
    def expanded(self) -> int:
        return self._search.expanded

    @property
    def current(self) -> Any:
        """The node expanded last; None before the first step."""
        return self._search.current() if self.expanded else None

    @property
    def open(self) -> dict[Any, Visit]:
        """The nodes that have been reached and wait to be expanded."""
        return self._read()[True]

    @property
    def closed(self) -> dict[Any, Visit]:
        """The expanded nodes that the search remembers."""
        return self._read()[False]

    def result(self) -> Result_co:
        """What the blocking call returns. An unfinished search is finished here and now."""
        self._sets = None
        result = self._search.result()
        self._is_done = True
        return result

    def _read(self) -> tuple[dict[Any, Visit], dict[Any, Visit]]:
        if self._sets is None:
            self._sets = {}, {}
            for node, is_open, g, h, f, parent in self._search.visits():
                self._sets[is_open][node] = Visit(g, h, f, parent)
        return self._sets

    def __repr__(self) -> str:
        return f"<Stepper {'done' if self.done else 'paused'}, {self.expanded} expanded>"
