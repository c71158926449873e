"""Records where the waiting edits are, so that a query can tell which of them touch it."""

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import as_extent, empty_extent, extents_overlap
from navkit.geometry.records import Extent
from navkit.map.edit.footprints import Bounds
from navkit.native import Array, i32, kernel, reserve

BoundsArray = Array[Extent]


@kernel
class EditBounds:
    """Two boxes for each key: round the ground that its edit frees, and round that it covers.

    They are simply scanned, which for some thousands is quicker than keeping a tree.
    """

    boxes: BoundsArray  # two for each slot
    keys: list[int]  # by slot
    slots: dict[int, int]  # by key

    def __init__(self) -> None:
        self.boxes, self.keys, self.slots = zeroed("Extent", 2), [], {}

    def put(self, key: int, old: Bounds | None, new: Bounds | None) -> None:
        reserve(self.boxes, 2 * len(self.keys) + 2)
        slot: i32 = self.slots.setdefault(key, len(self.keys))
        if slot == len(self.keys):
            self.keys.append(key)
        self.boxes[2 * slot] = empty_extent() if old is None else as_extent(old)
        self.boxes[2 * slot + 1] = empty_extent() if new is None else as_extent(new)

    def discard(self, key: int) -> None:
        slot: i32 = self.slots.pop(key, -1)
        if slot < 0:
            return
        last_key = self.keys.pop()
        last: i32 = len(self.keys)
        if slot < last:
            self.keys[slot], self.slots[last_key] = last_key, slot
            self.boxes[2 * slot] = self.boxes[2 * last]
            self.boxes[2 * slot + 1] = self.boxes[2 * last + 1]

    def keys_within(self, bounds: Bounds) -> list[int]:
        """The keys with a box that meets the bounds, from the least."""
        extent, found = as_extent(bounds), []
        slot: i32
        for slot in range(len(self.keys)):
            if extents_overlap(self.boxes[2 * slot], extent) or extents_overlap(
                self.boxes[2 * slot + 1], extent
            ):
                found.append(self.keys[slot])
        return sorted(found)
