"""A binary min-heap of numbered nodes: the open list of most searches."""

from navkit.geometry.arrays import zeroed
from navkit.native import INFINITY, f64, i32, i64, kernel, reserve
from navkit.search.records import HeapEntry, HeapEntryArray


@kernel
class Heap:
    """A priority queue with no decrease-key.

    To lower a node's key, a search pushes the node again, and skips the stale entry when it comes
    out.
    """

    entries: HeapEntryArray  # the children of entry n are 2n + 1 and 2n + 2
    count: i32  # of entries in use

    def __init__(self) -> None:
        self.entries = zeroed("HeapEntry", 256)

    @kernel(inline=True)
    def least_key(self) -> f64:
        """The key of the node that `pop` would return; INFINITY if the heap is empty."""
        return self.entries[0].key if self.count > 0 else INFINITY

    @kernel(inline=True)
    def push(self, key: f64, node: i64) -> None:
        reserve(self.entries, self.count + 1)
        self.count += 1
        self._sift_up(self.count - 1, HeapEntry(key, node))

    @kernel(inline=True)
    def pop(self) -> i32:
        """Remove and return the node with the least key. The heap must not be empty."""
        # Moving the hole to the bottom and sifting up mispredicts fewer branches than sifting down.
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
            self._sift_up(hole, self.entries[count])
        return least

    @kernel(inline=True)
    def _sift_up(self, hole: i64, entry: HeapEntry) -> None:
        while hole > 0 and entry.key < self.entries[(hole - 1) >> 1].key:
            self.entries[hole] = self.entries[(hole - 1) >> 1]
            hole = (hole - 1) >> 1
        self.entries[hole] = entry
