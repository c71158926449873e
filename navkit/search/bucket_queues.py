"""Priority queues that sort keys into buckets, for searches whose keys rise steadily.

A bucket holds one short range of keys, unsorted, so pushing and popping take constant time (Dial,
1969). The buckets form a ring, which is reused as the keys rise.

- `BucketRing` is the ring itself. It is enough where no edge is shorter than a bucket is wide.
- `CalendarQueue` is a ring in front of a heap, for a search that needs the exact order.
- `BucketQueue` serves flow fields. It cannot be a `BucketRing`, whose buckets are last in, first
  out: a field expands a cell again whenever it improves, and first in, first out keeps that rare.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.native import Bool, IntLanes, Ints, f64, i32, i64, kernel, reserve
from navkit.search.heap import Heap
from navkit.search.records import BucketEntry, BucketEntryArray

CALENDAR_BUCKETS = 1024  # a power of two
CALENDAR_SPREAD = 256.0  # how many of those the keys span when a calendar is opened
FIFO_BUCKETS: i64 = 64  # a power of two


@kernel
class BucketRing:
    """Buckets as linked lists, each last in, first out.

    Buckets are numbered without end. Those in use at one time must span less than the ring.
    """

    entries: BucketEntryArray  # entry 0 is not used, so that 0 can end a list
    firsts: Ints  # by slot of the ring: the first entry of that bucket
    mask: i64  # turns a bucket's number into its slot in the ring
    used: i32  # how many entries have ever been handed out, counting entry 0
    free: i32  # the first of a list of entries to use again
    count: i32  # of entries in all the buckets

    def __init__(self, bucket_count: i64) -> None:
        """`bucket_count` must be a power of two."""
        self.entries, self.firsts = zeroed("BucketEntry", 256), zeroed("i32", bucket_count)
        self.mask, self.used = bucket_count - 1, 1

    @kernel
    def clear(self) -> None:
        for slot in range(self.firsts.shape[0] if self.count > 0 else 0):
            self.firsts[slot] = 0
        self.count, self.free, self.used = 0, 0, 1

    @kernel(inline=True)
    def is_empty(self, bucket: i64) -> Bool:
        return self.firsts[bucket & self.mask] == 0

    @kernel(inline=True)
    def push(self, bucket: i64, key: f64, node: i32) -> None:
        entry, slot = self.free, bucket & self.mask
        if entry != 0:
            self.free = self.entries[entry].following
        else:
            entry = self._new_entry()
        self.entries[entry] = BucketEntry(key, node, self.firsts[slot])
        self.firsts[slot] = entry
        self.count += 1

    @kernel(inline=True)
    def pop(self, bucket: i64) -> BucketEntry:
        """Remove the newest entry of a bucket, which must not be empty."""
        slot = bucket & self.mask
        entry = self.firsts[slot]
        taken = self.entries[entry]
        self.firsts[slot] = taken.following
        self.entries[entry].following, self.free = self.free, entry
        self.count -= 1
        return taken

    @kernel(gil=True)
    def listed(self) -> list[tuple[int, float]]:
        """Each entry, as its node and its key, for a `Stepper` to show."""
        pairs = []
        for slot in range(self.firsts.shape[0] if self.count > 0 else 0):
            entry = self.firsts[slot]
            while entry != 0:
                pairs.append((self.entries[entry].node, self.entries[entry].key))
                entry = self.entries[entry].following
        return pairs

    @kernel
    def _new_entry(self) -> i32:
        reserve(self.entries, self.used + 1)
        self.used += 1
        return self.used - 1


@kernel
class CalendarQueue(BucketRing):
    """Keeps most of a large open list out of the heap until its turn is near (Brown, 1988).

    The search moves a whole bucket to its heap as soon as that bucket `is_due`. An entry that
    `try_push` declines goes straight to the heap, so the order stays exact.
    """

    current: i64  # the next bucket to fall due
    rate: f64  # buckets to a unit of key; 0 while the calendar is closed

    def __init__(self) -> None:
        BucketRing.__init__(self, CALENDAR_BUCKETS)

    @kernel
    def close(self) -> None:
        """Empty the calendar. It declines every entry until it is opened."""
        self.clear()
        self.rate, self.current = 0, 1

    @kernel
    def open(self, heap: Heap) -> None:
        """Fit the buckets to the keys in the heap. If those are all alike, it stays closed."""
        least = most = heap.least_key()
        for index in range(heap.count):
            most = max(most, heap.entries[index].key)
        if most > least * (1 + 1e-6):
            self.rate = CALENDAR_SPREAD / (most - least)
            self.current = cython.cast(i64, least * self.rate) + 1

    @kernel(inline=True)
    def try_push(self, key: f64, node: i32) -> Bool:
        """Returns false for a key that is due already, or is too far ahead for the ring."""
        ahead = key * self.rate - self.current
        if not 0 <= ahead < CALENDAR_BUCKETS:
            return False
        self.push(self.current + cython.cast(i64, ahead), key, node)
        return True

    @kernel(inline=True)
    def is_due(self, least_key: f64) -> Bool:
        """Whether an entry here may come before `least_key`, which is the heap's."""
        if self.count == 0 and least_key * self.rate < 1e15:
            self.current = cython.cast(i64, least_key * self.rate) + 1
        return self.count > 0 and least_key * self.rate >= self.current

    @kernel(inline=True)
    def next_bucket(self) -> i64:
        """Move on past the first bucket that has entries, and return it. The caller empties it."""
        while self.is_empty(self.current):
            self.current += 1
        self.current += 1
        return self.current - 1


@kernel
class BucketQueue:
    """A queue that keeps only a rough order: by bucket, and first in, first out within each.

    A bucket is an array of fixed size. What does not fit, or is beyond the ring, waits in a heap.
    """

    width: f64  # the range of keys in one bucket
    density: f64  # buckets to a unit of key
    capacity: i64  # of each bucket
    nodes: Ints  # the buckets, end to end
    counts: IntLanes  # by slot of the ring: how many nodes have been pushed there
    waiting: i64  # nodes in all the buckets that have not been popped
    current: i64  # the bucket that is being emptied, counted from a key of zero
    taken: i64  # how many nodes have been popped from that bucket
    overflow: Heap

    def __init__(self, width: f64, capacity: i64) -> None:
        """The width must be a power of two, so that a key's bucket is not a matter of rounding."""
        self.width, self.density, self.capacity = width, 1 / width, capacity
        self.nodes, self.overflow = zeroed("i32", FIFO_BUCKETS * capacity), Heap()

    @kernel(inline=True)
    def level(self) -> f64:
        """The least key of the current bucket. Only a node that was pushed late has a lower one."""
        return self.current * self.width

    @kernel(inline=True)
    def bucket_of(self, key: f64) -> i64:
        return cython.cast(i64, min(key * self.density, 4e18))

    @kernel(inline=True)
    def bucket_from(self, key: f64) -> i64:
        """The first bucket that holds no key below this one."""
        bucket = self.bucket_of(key)
        return bucket + (bucket * self.width < key)

    @kernel(inline=True)
    def push(self, key: f64, node: i32) -> None:
        """A key whose bucket has been passed goes in the current one."""
        bucket = max(self.bucket_of(key), self.current)
        slot = bucket & (FIFO_BUCKETS - 1)
        count: i64 = self.counts[slot]
        if bucket - self.current < FIFO_BUCKETS and count < self.capacity:
            self.nodes[slot * self.capacity + count] = node
            self.counts[slot] = count + 1
            self.waiting += 1
        else:
            self._spill(key, node)

    @kernel
    def _spill(self, key: f64, node: i32) -> None:
        """This is rare, so the heap's code is kept out of the callers of `push`."""
        self.overflow.push(key, node)

    @kernel(inline=True)
    def left_in_bucket(self) -> i64:
        """How many nodes the current bucket still holds."""
        return self.counts[self.current & (FIFO_BUCKETS - 1)] - self.taken

    @kernel(inline=True)
    def take_from_bucket(self, count: i64) -> i64:
        """Pop that many of those at once. Returns the index in `nodes` of the first."""
        self.taken, self.waiting = self.taken + count, self.waiting - count
        return (self.current & (FIFO_BUCKETS - 1)) * self.capacity + self.taken - count

    @kernel(inline=True)
    def pop(self, stop: i64) -> i32:
        """The next node, or -1 if none waits before the bucket `stop`."""
        while self.current < stop:
            slot = self.current & (FIFO_BUCKETS - 1)
            if self.taken < self.counts[slot]:
                self.taken, self.waiting = self.taken + 1, self.waiting - 1
                return self.nodes[slot * self.capacity + self.taken - 1]
            earliest = self.bucket_of(self.overflow.least_key())
            if self.overflow.count > 0 and earliest <= self.current:
                return self.overflow.pop()
            self.counts[slot] = self.taken = 0
            if self.overflow.count == 0 and self.waiting == 0:
                break
            self.current = self.current + 1 if self.waiting > 0 else min(earliest, stop)
        return -1
