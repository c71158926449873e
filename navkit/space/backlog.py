"""The edits that a game has made, and that the ground has yet to follow."""

import math
from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from navkit.space.areas import Area, whole_of
from navkit.space.footprints import Bounds, Placement, imprint
from navkit.space.groundwork import FIRST_PIECE, Groundwork, Wish
from navkit.space.imprints import Imprints
from navkit.space.records import PAVED

Edit = tuple[int, Wish]

UNDER_WAY = 0  # among those that are awaited, the key of the shape in transition


# Requests wait for all edits, but after this many ticks only for those that came before them.
MOST_TICKS_AWAITED = 16


class BacklogMark(NamedTuple):
    queue: tuple[Edit, ...]
    recent: tuple[Edit, ...]
    numbers: tuple[tuple[int, int], ...]
    edit_count: int
    ticks_behind: int


class Backlog:
    """Edits of one shape merge when a tick takes them up, and keep the earliest place."""

    def __init__(self, groundwork: Groundwork, bounds: Bounds) -> None:
        self._groundwork = groundwork
        self._queue: OrderedDict[int, Wish] = OrderedDict()
        self.recent: list[Edit] = []  # since they were last merged
        self._latest: dict[int, Wish] = {}  # of those
        self.awaited = Imprints(bounds)  # the queue's shapes, for agents to keep out of
        self.count = 0  # of all that have been added
        self._numbers: OrderedDict[int, int] = OrderedDict()  # by key: its earliest that waits
        self._ticks_behind = 0

    def __len__(self) -> int:
        return len(self._queue) + len(self._latest) + (self._groundwork.transition is not None)

    def add(self, key: int, wish: Wish) -> None:
        self.recent.append((key, wish))
        self._latest[key] = wish
        self.count += 1
        self._numbers.setdefault(key, self.count)

    def note_tick(self) -> None:
        self._ticks_behind += len(self) > 0

    def answerable(self) -> float:
        """A request may be answered if `count` was below this when it was made."""
        if not self._numbers:
            return math.inf
        if self._ticks_behind < MOST_TICKS_AWAITED:
            return 0
        return next(iter(self._numbers.values()))

    def wish(self, key: int) -> Wish:
        """As the game has left it."""
        for edits in (self._latest, self._queue):
            if key in edits:
                return edits[key]
        transition = self._groundwork.transition
        if transition is not None and transition.key == key:
            return transition.placement
        if key in self._groundwork.laid:
            return self._groundwork.laid[key]
        part = self._groundwork.terrain.last_part(key)
        return part and whole_of(part)

    def placements(self) -> dict[int, Placement]:
        """Likewise, in order of key."""
        transition = self._groundwork.transition
        under_way = {transition.key: transition.placement} if transition else {}
        every = self._groundwork.laid | under_way | self._queue | self._latest
        return {
            key: one
            for key, one in sorted(every.items())
            if isinstance(one, Placement) and 0 < key < FIRST_PIECE
        }

    def areas(self) -> list[Area]:
        """Likewise."""
        every = {area.id: whole_of(area) for area in self._groundwork.terrain.areas}
        wishes = sorted((every | self._queue | self._latest).items())
        return [one for _, one in wishes if isinstance(one, Area)]

    def edits_from(self, count: int) -> Iterator[Edit]:
        """In an order that later edits only add to."""
        if count < len(self._queue):
            yield from list(self._queue.items())[count:]
        yield from self.recent[max(count - len(self._queue), 0) :]

    def merge(self) -> None:
        for key, wish in self._latest.items():
            self._queue[key] = wish
            self._await(key, wish)
        self.recent, self._latest = [], {}

    def take_stage(self) -> None:
        """Of what has been merged."""
        groundwork = self._groundwork
        if groundwork.transition is None:
            key, wish = next(iter(self._queue.items()))
            if not groundwork.begin(key, wish):
                return
            del self._queue[key]
            self.awaited.discard(key)
            self._await_transition()
            self._numbers[UNDER_WAY] = self._numbers.pop(key)
            self._numbers.move_to_end(UNDER_WAY, last=False)
        else:
            groundwork.go_on()
        if groundwork.transition is None:
            self.awaited.discard(UNDER_WAY)
            del self._numbers[UNDER_WAY]
            self._ticks_behind *= len(self._queue) > 0

    def _await(self, key: int, wish: Wish) -> None:
        closing = wish if isinstance(wish, Placement) and wish.kind != PAVED else None
        imprint(self.awaited, key, closing, self._groundwork.ground.floor_reach)

    def _await_transition(self) -> None:
        if self._groundwork.transition is not None:
            self._await(UNDER_WAY, self._groundwork.transition.placement)

    def mark(self) -> BacklogMark:
        queue, numbers = tuple(self._queue.items()), tuple(self._numbers.items())
        return BacklogMark(queue, tuple(self.recent), numbers, self.count, self._ticks_behind)

    def return_to(self, mark: BacklogMark) -> None:
        """The groundwork must be there already."""
        for key in (UNDER_WAY, *self._queue):
            self.awaited.discard(key)
        self._queue, self._numbers = OrderedDict(mark.queue), OrderedDict(mark.numbers)
        self.count, self._ticks_behind = mark.edit_count, mark.ticks_behind
        self.recent, self._latest = list(mark.recent), dict(mark.recent)
        for key, wish in mark.queue:
            self._await(key, wish)
        self._await_transition()
