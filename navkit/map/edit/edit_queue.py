"""The edits that a game has made, and that the ground has yet to follow."""

import math
from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from navkit.map.areas import Area, whole_of
from navkit.map.edit.applier import FIRST_PIECE, EditApplier, PendingEdit
from navkit.map.edit.footprints import Bounds, Placement, index_shape
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ADDED_GROUND

QueuedEdit = tuple[int, PendingEdit]

UNDER_WAY = 0  # among those that are awaited, the key of the shape in transition


# Requests wait for all edits, but after this many ticks only for those that came before them.
MAX_TICKS_AWAITED = 16


class EditQueueMark(NamedTuple):
    queue: tuple[QueuedEdit, ...]
    recent: tuple[QueuedEdit, ...]
    numbers: tuple[tuple[int, int], ...]
    edit_count: int
    ticks_behind: int


class EditQueue:
    """Edits of one shape merge when a tick takes them up, and keep the earliest place."""

    def __init__(self, applier: EditApplier, bounds: Bounds) -> None:
        self._applier = applier
        self._queue: OrderedDict[int, PendingEdit] = OrderedDict()
        self.recent: list[QueuedEdit] = []  # since they were last merged
        self._latest: dict[int, PendingEdit] = {}  # of those
        self.awaited = ShapeIndex(bounds)  # the queue's shapes, for agents to keep out of
        self.count = 0  # of all that have been added
        self._numbers: OrderedDict[int, int] = OrderedDict()  # by key: its earliest that waits
        self._ticks_behind = 0

    def __len__(self) -> int:
        return len(self._queue) + len(self._latest) + (self._applier.staged_edit is not None)

    def add(self, key: int, desired: PendingEdit) -> None:
        self.recent.append((key, desired))
        self._latest[key] = desired
        self.count += 1
        self._numbers.setdefault(key, self.count)

    def note_tick(self) -> None:
        self._ticks_behind += len(self) > 0

    def answerable(self) -> float:
        """A request may be answered if `count` was below this when it was made."""
        if not self._numbers:
            return math.inf
        if self._ticks_behind < MAX_TICKS_AWAITED:
            return 0
        return next(iter(self._numbers.values()))

    def desired(self, key: int) -> PendingEdit:
        """As the game has left it."""
        for edits in (self._latest, self._queue):
            if key in edits:
                return edits[key]
        staged_edit = self._applier.staged_edit
        if staged_edit is not None and staged_edit.key == key:
            return staged_edit.placement
        if key in self._applier.laid:
            return self._applier.laid[key]
        part = self._applier.terrain.last_part(key)
        return part and whole_of(part)

    def placements(self) -> dict[int, Placement]:
        """Likewise, in order of key."""
        staged_edit = self._applier.staged_edit
        under_way = {staged_edit.key: staged_edit.placement} if staged_edit else {}
        every = self._applier.laid | under_way | self._queue | self._latest
        return {
            key: one
            for key, one in sorted(every.items())
            if isinstance(one, Placement) and 0 < key < FIRST_PIECE
        }

    def areas(self) -> list[Area]:
        """Likewise."""
        every = {area.id: whole_of(area) for area in self._applier.terrain.areas}
        wishes = sorted((every | self._queue | self._latest).items())
        return [one for _, one in wishes if isinstance(one, Area)]

    def edits_from(self, count: int) -> Iterator[QueuedEdit]:
        """In an order that later edits only add to."""
        if count < len(self._queue):
            yield from list(self._queue.items())[count:]
        yield from self.recent[max(count - len(self._queue), 0) :]

    def merge(self) -> None:
        for key, desired in self._latest.items():
            self._queue[key] = desired
            self._await(key, desired)
        self.recent, self._latest = [], {}

    def take_stage(self) -> None:
        """Of what has been merged."""
        applier = self._applier
        if applier.staged_edit is None:
            key, desired = next(iter(self._queue.items()))
            if not applier.begin(key, desired):
                return
            del self._queue[key]
            self.awaited.discard(key)
            self._await_staged_edit()
            self._numbers[UNDER_WAY] = self._numbers.pop(key)
            self._numbers.move_to_end(UNDER_WAY, last=False)
        else:
            applier.go_on()
        if applier.staged_edit is None:
            self.awaited.discard(UNDER_WAY)
            del self._numbers[UNDER_WAY]
            self._ticks_behind *= len(self._queue) > 0

    def _await(self, key: int, desired: PendingEdit) -> None:
        closing = (
            desired if isinstance(desired, Placement) and desired.kind != ADDED_GROUND else None
        )
        index_shape(self.awaited, key, closing, self._applier.backend.floor_reach)

    def _await_staged_edit(self) -> None:
        if self._applier.staged_edit is not None:
            self._await(UNDER_WAY, self._applier.staged_edit.placement)

    def mark(self) -> EditQueueMark:
        queue, numbers = tuple(self._queue.items()), tuple(self._numbers.items())
        return EditQueueMark(queue, tuple(self.recent), numbers, self.count, self._ticks_behind)

    def return_to(self, mark: EditQueueMark) -> None:
        """The groundwork must be there already."""
        for key in (UNDER_WAY, *self._queue):
            self.awaited.discard(key)
        self._queue, self._numbers = OrderedDict(mark.queue), OrderedDict(mark.numbers)
        self.count, self._ticks_behind = mark.edit_count, mark.ticks_behind
        self.recent, self._latest = list(mark.recent), dict(mark.recent)
        for key, desired in mark.queue:
            self._await(key, desired)
        self._await_staged_edit()
