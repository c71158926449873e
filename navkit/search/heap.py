"""A binary min-heap of numbered nodes."""

from navkit.geometry.arrays import zeroed
from navkit.native import INFINITY, f64, i32, i64, kernel, reserve
from navkit.search.records import HeapEntry, HeapEntryArray


@kernel
class Heap:
    entries: HeapEntryArray
    count: i32

    def __init__(self) -> None:
        self.entries = zeroed("HeapEntry", 256)

    @kernel(inline=True)
    def least_key(self) -> f64:
        return self.entries[0].key if self.count > 0 else INFINITY

    @kernel(inline=True)
    def push(self, key: f64, node: i64) -> None:
        reserve(self.entries, self.count + 1)
        self.count += 1
        self._rise(self.count - 1, HeapEntry(key, node))

    @kernel(inline=True)
    def pop(self) -> i32:
        # Sinking the hole to the bottom and rising from there mispredicts fewer branches.
        least = self.entries[0].node
        self.count -= 1
        count = self.count
        hole: i64 = 0
        child: i64 = 1
        while child < count:
            child += self.entries[child + 1].key < self.entries[child].key
            self.entries[hole] = self.entries[child]
            hole = child
            child = 2 * hole + 1
        if hole < count:
            self._rise(hole, self.entries[count])
        return least

    @kernel(inline=True)
    def _rise(self, hole: i64, entry: HeapEntry) -> None:
        while hole > 0 and entry.key < self.entries[(hole - 1) >> 1].key:
            self.entries[hole] = self.entries[(hole - 1) >> 1]
            hole = (hole - 1) >> 1
        self.entries[hole] = entry
