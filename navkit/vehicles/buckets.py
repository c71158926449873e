"""A hash table of places, each with the cheapest item that has reached it."""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.hashing import hash_slot, hash_word
from navkit.geometry.records import Vec
from navkit.native import INFINITY, Ints, f64, i32, i64, kernel, reserve, u64
from navkit.vehicles.records import NO_INDEX, Bucket, BucketArray
from navkit.vehicles.trigonometry import whole_below

SLOT_COUNT = 1 << 16
SMALL_SEARCH = 4096  # in entries


@kernel(inline=True)
def room_for(count: i64, most: i64) -> i64:
    """What to reserve for `count` items. To copy a large array would overrun a tick's budget.

    So one that outgrows a small search gets room for `most`, which costs nothing until it is used.
    """
    return count if count <= SMALL_SEARCH else max(count, most)


@kernel(inline=True)
def place_digest(point: Vec, size: f64, floor: i64) -> u64:
    """Names the square of that size which holds the point."""
    digest = hash_word(0, cython.cast(u64, whole_below(point.x / size)))
    digest = hash_word(digest, cython.cast(u64, whole_below(point.y / size)))
    return hash_word(digest, cython.cast(u64, floor))


@kernel
class Buckets:
    """Entries are chained from a fixed number of slots, so the table is never rebuilt."""

    entries: BucketArray
    count: i32  # setting this to 0 empties the table
    most: i64  # how many entries a large search is likely to make
    heads: Ints  # by slot: its latest entry, unless that is left over from before

    def __init__(self, most: i64) -> None:
        self.entries, self.heads = zeroed("Bucket", 256), zeroed("i32", SLOT_COUNT)
        self.most = most

    @kernel(inline=True)
    def _head(self, slot: i64) -> i32:
        head = self.heads[slot]
        if head < self.count and hash_slot(self.entries[head].digest, SLOT_COUNT) == slot:
            return head
        return NO_INDEX

    @kernel(inline=True)
    def find(self, digest: u64) -> i32:
        """The index of the digest's entry, or NO_INDEX."""
        entry = self._head(hash_slot(digest, SLOT_COUNT))
        while entry != NO_INDEX and self.entries[entry].digest != digest:
            entry = self.entries[entry].following
        return entry

    @kernel
    def find_or_add(self, digest: u64) -> i32:
        entry = self.find(digest)
        if entry != NO_INDEX:
            return entry
        slot = hash_slot(digest, SLOT_COUNT)
        reserve(self.entries, room_for(self.count + 1, self.most))
        self.entries[self.count] = Bucket(digest, INFINITY, NO_INDEX, self._head(slot))
        self.heads[slot] = self.count
        self.count += 1
        return self.count - 1
