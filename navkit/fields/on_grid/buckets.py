"""A queue that keeps only a rough order, in constant time."""

import cython

from navkit.geometry.arrays import zeroed
from navkit.native import IntLanes, Ints, f64, i32, i64, kernel
from navkit.search.heap import Heap

BUCKETS: i64 = 64  # a power of two


@kernel
class BucketQueue:
    """A ring of buckets, each first in, first out. What does not fit the ring waits in a heap."""

    width: f64  # of a bucket
    density: f64  # buckets to a unit of key
    capacity: i64  # of each
    nodes: Ints
    counts: IntLanes
    waiting: i64  # in all the buckets
    current: i64  # the bucket that is being emptied, counted from a key of zero
    taken: i64  # from that
    overflow: Heap

    def __init__(self, width: f64, capacity: i64) -> None:
        """The width must be a power of two, so that a key's bucket is not a matter of rounding."""
        self.width, self.density, self.capacity = width, 1 / width, capacity
        self.nodes, self.overflow = zeroed("i32", BUCKETS * capacity), Heap()

    @kernel(inline=True)
    def level(self) -> f64:
        """No key that is waiting is lower, unless it was pushed too late."""
        return self.current * self.width

    @kernel(inline=True)
    def bucket_of(self, key: f64) -> i64:
        return cython.cast(i64, min(key * self.density, 4e18))

    @kernel(inline=True)
    def bucket_from(self, key: f64) -> i64:
        """The first that holds no lower key."""
        bucket = self.bucket_of(key)
        return bucket + (bucket * self.width < key)

    @kernel(inline=True)
    def push(self, key: f64, node: i32) -> None:
        bucket = max(self.bucket_of(key), self.current)
        place = bucket & (BUCKETS - 1)
        count: i64 = self.counts[place]
        if bucket - self.current < BUCKETS and count < self.capacity:
            self.nodes[place * self.capacity + count] = node
            self.counts[place] = count + 1
            self.waiting += 1
        else:
            self._spill(key, node)

    @kernel
    def _spill(self, key: f64, node: i32) -> None:
        self.overflow.push(key, node)

    @kernel(inline=True)
    def pop(self, stop: i64) -> i32:
        """-1 if nothing waits before the bucket `stop`."""
        while self.current < stop:
            place = self.current & (BUCKETS - 1)
            if self.taken < self.counts[place]:
                self.taken, self.waiting = self.taken + 1, self.waiting - 1
                return self.nodes[place * self.capacity + self.taken - 1]
            earliest = self.bucket_of(self.overflow.least_key())
            if self.overflow.count > 0 and earliest <= self.current:
                return self.overflow.pop()
            self.counts[place] = self.taken = 0
            if self.overflow.count == 0 and self.waiting == 0:
                break
            self.current = self.current + 1 if self.waiting > 0 else min(earliest, stop)
        return -1
