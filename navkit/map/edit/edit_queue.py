"""The edits that the game has made, and that wait for a tick to apply them.

This is the counterpart of the obstacle requests in Detour's tile cache. An edit is the state that
the game wants for one key, and not a step toward it, so a shape that moves many times between ticks
is applied only once.
"""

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

UNDER_WAY = 0  # the key that stands for the applier's staged edit, in `awaited` and `_serials`


# Requests wait for all edits. Once the queue has not been empty for this many ticks, a request
# waits only for the edits that came before it.
MAX_TICKS_AWAITED = 16


class EditQueueMark(NamedTuple):
    """A state of the queue, for a checkpoint or a saved map."""

    queue: tuple[QueuedEdit, ...]
    recent: tuple[QueuedEdit, ...]
    numbers: tuple[tuple[int, int], ...]
    edit_count: int
    ticks_behind: int


class EditQueue:
    """Edits in the order made. Those of one key merge, and keep the earliest place.

    New edits are only listed in `recent`, so that a preview can apply them one by one. They are
    merged into the queue proper when a tick begins to apply edits.
    """

    def __init__(self, applier: EditApplier, bounds: Bounds) -> None:
        self._applier = applier
        # The merged edits, by key, oldest first.
        self._queue: OrderedDict[int, PendingEdit] = OrderedDict()
        self.recent: list[QueuedEdit] = []  # every edit since the last merge
        self._latest: dict[int, PendingEdit] = {}  # the last of those for each key
        # The queued shapes that block, which agents keep out of meanwhile.
        self.awaited = ShapeIndex(bounds)
        self.count = 0  # of all the edits ever added; it gives each a serial number
        # By key, the serial number of its earliest edit that waits.
        self._serials: OrderedDict[int, int] = OrderedDict()
        self._ticks_behind = 0  # how many ticks in a row have left edits waiting

    def __len__(self) -> int:
        return len(self._queue) + len(self._latest) + (self._applier.staged_edit is not None)

    def add(self, key: int, desired: PendingEdit) -> None:
        self.recent.append((key, desired))
        self._latest[key] = desired
        self.count += 1
        self._serials.setdefault(key, self.count)

    def note_tick(self) -> None:
        self._ticks_behind += len(self) > 0

    def answerable(self) -> float:
        """A request may be answered if `count` was below this number when it was made."""
        if not self._serials:
            return math.inf
        if self._ticks_behind < MAX_TICKS_AWAITED:
            return 0
        return next(iter(self._serials.values()))

    def desired(self, key: int) -> PendingEdit:
        """What the game last asked for under that key, whether or not it has been applied."""
        self._repair()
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
        """Every shape as the game has left it, in order of key."""
        self._repair()
        staged_edit = self._applier.staged_edit
        under_way = {staged_edit.key: staged_edit.placement} if staged_edit else {}
        every = self._applier.laid | under_way | self._queue | self._latest
        return {
            key: one
            for key, one in sorted(every.items())
            if isinstance(one, Placement) and 0 < key < FIRST_PIECE
        }

    def areas(self) -> list[Area]:
        """Every area as the game has left it, in order of id."""
        self._repair()
        every = {area.id: whole_of(area) for area in self._applier.terrain.areas}
        edits = sorted((every | self._queue | self._latest).items())
        return [one for _, one in edits if isinstance(one, Area)]

    def _repair(self) -> None:
        """Until a failed edit has been taken back, the applier may still list its shape."""
        if self._applier.journal.needs_repair:
            self._applier.backend.preview_edits()

    def edits_from(self, count: int) -> Iterator[QueuedEdit]:
        """The waiting edits after the first `count`. Later edits only add to this order."""
        if count < len(self._queue):
            yield from list(self._queue.items())[count:]
        yield from self.recent[max(count - len(self._queue), 0) :]

    def merge(self) -> None:
        """Move the recent edits into the queue, keeping the last for each key."""
        for key, desired in self._latest.items():
            self._queue[key] = desired
            self._await(key, desired)
        self.recent, self._latest = [], {}

    def take_stage(self) -> None:
        """Apply one stage of the oldest merged edit."""
        applier = self._applier
        if applier.staged_edit is None:
            key, desired = next(iter(self._queue.items()))
            if not applier.begin(key, desired):
                return
            del self._queue[key]
            self.awaited.discard(key)
            self._serials[UNDER_WAY] = self._serials.pop(key)
            self._serials.move_to_end(UNDER_WAY, last=False)
            self._await_staged_edit()
        else:
            applier.continue_staged_edit()
        if applier.staged_edit is None:
            self.awaited.discard(UNDER_WAY)
            del self._serials[UNDER_WAY]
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
        queue, numbers = tuple(self._queue.items()), tuple(self._serials.items())
        return EditQueueMark(queue, tuple(self.recent), numbers, self.count, self._ticks_behind)

    def return_to(self, mark: EditQueueMark) -> None:
        """Go back to a mark. The applier must have gone back already."""
        for key in (UNDER_WAY, *self._queue):
            self.awaited.discard(key)
        self._queue, self._serials = OrderedDict(mark.queue), OrderedDict(mark.numbers)
        self.count, self._ticks_behind = mark.edit_count, mark.ticks_behind
        self.recent, self._latest = list(mark.recent), dict(mark.recent)
        for key, desired in mark.queue:
            self._await(key, desired)
        self._await_staged_edit()
