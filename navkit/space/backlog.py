"""The edits that a game has made, and that the ground has yet to follow."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from navkit._kernels import Imprints
from navkit.space.footprints import Bounds, Placement
from navkit.space.groundwork import FIRST_PIECE, Groundwork
from navkit.space.records import PAVED

Edit = tuple[int, Placement | None]
"""A shape's key and its new placement, which is None if it has been removed."""

UNDER_WAY = 0  # among those that are awaited, the key of the shape in transition


class BacklogMark(NamedTuple):
    queue: tuple[Edit, ...]
    recent: tuple[Edit, ...]
    due: int


class Backlog:
    """Edits of one shape merge when a tick takes them up, and keep the earliest place."""

    def __init__(self, groundwork: Groundwork, bounds: Bounds) -> None:
        self._groundwork = groundwork
        self._queue: OrderedDict[int, Placement | None] = OrderedDict()
        self.recent: list[Edit] = []  # since they were last merged
        self._latest: dict[int, Placement | None] = {}  # of those
        self.awaited = Imprints(bounds)  # the queue's shapes, for agents to keep out of
        self.due = 0  # how many more must be done before requests get a turn

    def __len__(self) -> int:
        return len(self._queue) + len(self._latest) + (self._groundwork.transition is not None)

    def add(self, key: int, placement: Placement | None) -> None:
        self.recent.append((key, placement))
        self._latest[key] = placement

    def placement(self, key: int) -> Placement | None:
        """As the game has left it."""
        for edits in (self._latest, self._queue):
            if key in edits:
                return edits[key]
        transition = self._groundwork.transition
        if transition is not None and transition.key == key:
            return transition.placement
        return self._groundwork.laid.get(key)

    def placements(self) -> dict[int, Placement]:
        """All of them, in order of key."""
        transition = self._groundwork.transition
        under_way = {transition.key: transition.placement} if transition else {}
        every = self._groundwork.laid | under_way | self._queue | self._latest
        return {key: one for key, one in sorted(every.items()) if one and 0 < key < FIRST_PIECE}

    def edits_from(self, count: int) -> Iterator[Edit]:
        """In an order that later edits only add to."""
        if count < len(self._queue):
            yield from list(self._queue.items())[count:]
        yield from self.recent[max(count - len(self._queue), 0) :]

    def drop(self, count: int) -> None:
        """The first of `edits_from`, which have been made some other way."""
        queue, recent, _ = self.mark()
        self.return_to(BacklogMark(queue[count:], recent[max(count - len(queue), 0) :], 0))

    def merge(self) -> None:
        for key, placement in self._latest.items():
            self._queue[key] = placement
            self._await(key, placement)
        self.recent, self._latest = [], {}
        # Twice, for a request that is made while these are under way.
        self.due = self.due or 2 * len(self)

    def take_stage(self) -> None:
        """Of what has been merged."""
        groundwork = self._groundwork
        if groundwork.transition is None:
            key, placement = next(iter(self._queue.items()))
            groundwork.begin(key, placement)
            del self._queue[key]
            self.awaited.discard(key)
            self._await_transition()
        else:
            groundwork.go_on()
        if groundwork.transition is None:
            self.awaited.discard(UNDER_WAY)
            self.due = max(self.due - 1, 0) if self._queue else 0

    def _await(self, key: int, placement: Placement | None) -> None:
        closes = placement is not None and placement.kind != PAVED
        self._groundwork.imprint(self.awaited, key, placement if closes else None)

    def _await_transition(self) -> None:
        if self._groundwork.transition is not None:
            self._await(UNDER_WAY, self._groundwork.transition.placement)

    def mark(self) -> BacklogMark:
        return BacklogMark(tuple(self._queue.items()), tuple(self.recent), self.due)

    def return_to(self, mark: BacklogMark) -> None:
        """The groundwork must be there already."""
        for key in (UNDER_WAY, *self._queue):
            self.awaited.discard(key)
        self._queue, self.due = OrderedDict(mark.queue), mark.due
        self.recent, self._latest = list(mark.recent), dict(mark.recent)
        for key, placement in mark.queue:
            self._await(key, placement)
        self._await_transition()
