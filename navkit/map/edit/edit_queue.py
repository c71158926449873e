"""The edits that the game has made, and that wait for a tick to apply them.

This is the counterpart of the obstacle requests in Detour's tile cache. An edit is the state that
the game wants for one key, and not a step toward it, so a shape that moves many times between ticks
is applied only once.
"""

import functools
import math
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from navkit.map.areas import Area, area_bounds, whole_of
from navkit.map.edit.applier import FIRST_PIECE, EditApplier, PendingEdit
from navkit.map.edit.changes import EVERYWHERE
from navkit.map.edit.edit_bounds import EditBounds
from navkit.map.edit.footprints import Bounds, Placement, bounds_round, index_shape
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ADDED_GROUND, OBSTACLE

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


def _bounds_of(edit: PendingEdit) -> Bounds | None:
    if isinstance(edit, Area):
        return area_bounds(edit)
    return edit.bounds if edit is not None and edit.enabled else None


def _bounds_of_all(pieces: Sequence[Placement]) -> Bounds | None:
    return functools.reduce(bounds_round, (piece.bounds for piece in pieces)) if pieces else None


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
        self.merge_count = 0  # rises whenever `edits_from` stops being a list that only grows
        self._bounds = EditBounds()
        self._area_costs: dict[int, float] = {}  # of those that are areas; infinite for a removal
        self._unbounded: set[int] = set()  # the keys whose `_bounds` are out of date
        self._ticks_behind = 0  # how many ticks in a row have left edits waiting

    def __len__(self) -> int:
        return len(self._queue) + len(self._latest) + (self._applier.staged_edit is not None)

    def add(self, key: int, desired: PendingEdit) -> None:
        self.recent.append((key, desired))
        self._latest[key] = desired
        self.count += 1
        self._serials.setdefault(key, self.count)
        self._unbounded.add(key)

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
        return self._applied(key)

    def _applied(self, key: int) -> PendingEdit:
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

    @property
    def knows_bounds(self) -> bool:
        """If not, `keys_within` may be called only while no preview is in force."""
        return not self._unbounded

    def keys_within(self, bounds: Bounds, with_areas: bool) -> list[int]:
        """The keys of the waiting edits that may change the ground there, in the order to apply.

        UNDER_WAY is first if it is among them. The answer follows from the queue's state alone.
        """
        for key in self._unbounded:
            self._note_bounds(key)
        self._unbounded.clear()
        keys = self._bounds.keys_within(bounds)
        keys = keys if with_areas else [key for key in keys if key not in self._area_costs]
        last_ground = max((key for key in keys if key and self._changes_ground(key)), default=0)
        if last_ground:  # changes of ground cover one another, so must keep their order
            earlier = (key for key in self._serials if key < last_ground)
            keys = sorted(
                {*keys, *(key for key in earlier if not key or self._changes_ground(key))}
            )
        return keys

    def least_cost(self) -> float:
        """The least cost of the areas that waited at the last `keys_within`, and at most 1."""
        return min([1.0, *self._area_costs.values()])

    def _changes_ground(self, key: int) -> bool:
        desired = self.desired(key)
        return isinstance(desired, Placement) and desired.kind != OBSTACLE

    def _note_bounds(self, key: int) -> None:
        applier = self._applier
        if key not in self._serials:
            self._forget_bounds(key)
        elif key != UNDER_WAY:
            part, applied, desired = (
                applier.terrain.last_part(key),
                self._applied(key),
                self.desired(key),
            )
            # A saved part of a removed area does not know where the other parts are.
            old = EVERYWHERE if part and not applied else _bounds_of(applied)
            self._bounds.put(key, old, _bounds_of(desired))
            if part or isinstance(desired, Area):
                self._area_costs[key] = desired.cost if isinstance(desired, Area) else math.inf
        elif (staged_edit := applier.staged_edit) is not None:
            unlifted = [applier.laid[~n] for n in range(staged_edit.unlifted_count)]
            self._bounds.put(key, _bounds_of_all(unlifted), _bounds_of_all(staged_edit.unlaid))

    def _forget_bounds(self, key: int) -> None:
        self._bounds.discard(key)
        self._area_costs.pop(key, None)

    def apply(self, key: int) -> None:
        """Apply all of one waiting edit, ahead of the others. It stays in the queue."""
        if key == UNDER_WAY:
            self._applier.finish_staged_edit()
        else:
            self._applier.apply(key, self.desired(key))

    def take_whole(self, key: int) -> None:
        """Like `apply`, for good. The queue must be merged."""
        self._unbounded.update((key, UNDER_WAY))
        try:
            self.apply(key)
            if key != UNDER_WAY:
                del self._queue[key], self._serials[key]
                self.awaited.discard(key)
        finally:
            self._note_if_unstaged()

    def merge(self) -> None:
        """Move the recent edits into the queue, keeping the last for each key."""
        for key, desired in self._latest.items():
            self._queue[key] = desired
            self._await(key, desired)
        self.recent, self._latest, self.merge_count = [], {}, self.merge_count + 1

    def take_stage(self) -> None:
        """Apply one stage of the oldest merged edit."""
        applier = self._applier
        self._unbounded.add(UNDER_WAY)
        if applier.staged_edit is None:
            key, desired = next(iter(self._queue.items()))
            self._unbounded.add(key)
            if not applier.begin(key, desired):
                return
            del self._queue[key]
            self.awaited.discard(key)
            self._forget_bounds(key)
            self._unbounded.discard(key)
            self._serials[UNDER_WAY] = self._serials.pop(key)
            self._serials.move_to_end(UNDER_WAY, last=False)
            self._await_staged_edit()
        else:
            applier.continue_staged_edit()
        self._note_if_unstaged()

    def _note_if_unstaged(self) -> None:
        if self._applier.staged_edit is None:
            self.awaited.discard(UNDER_WAY)
            self._serials.pop(UNDER_WAY, None)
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
        self._bounds, self._area_costs, self._unbounded = EditBounds(), {}, set(self._serials)
        self.merge_count += 1
        self.recent, self._latest = list(mark.recent), dict(mark.recent)
        for key, desired in mark.queue:
            self._await(key, desired)
        self._await_staged_edit()
