"""A queue that keeps only a rough order, in constant time."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import zeroed
    from navkit.native import IntLanes, Ints, f64, i32, i64
    from navkit.search.heap import Heap

BUCKETS = cython.declare(i64, 64)  # a power of two


@cython.final
@cython.cclass
class BucketQueue:
    """A ring of buckets, each first in, first out. What does not fit the ring waits in a heap."""

    density: f64  # buckets to a unit of key
    capacity: i64  # of each
    nodes: Ints
    counts: IntLanes
    waiting: i64  # in all the buckets
    current: i64  # the bucket that is being emptied, counted from a key of zero
    taken: i64  # from that
    overflow: Heap

    def __init__(self, width: f64, capacity: i64) -> None:
        self.density, self.capacity = 1 / width, capacity
        self.nodes, self.overflow = zeroed("i32", BUCKETS * capacity), Heap()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def level(self) -> f64:
        """No key that is waiting is lower, unless it was pushed too late."""
        return self.current / self.density

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _bucket_of(self, key: f64) -> i64:
        return cython.cast(i64, min(key * self.density, 4e18))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def push(self, key: f64, node: i32) -> cython.void:
        bucket = max(self._bucket_of(key), self.current)
        place = bucket & (BUCKETS - 1)
        count: i64 = self.counts[place]
        if bucket - self.current < BUCKETS and count < self.capacity:
            self.nodes[place * self.capacity + count] = node
            self.counts[place] = count + 1
            self.waiting += 1
        else:
            self._spill(key, node)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _spill(self, key: f64, node: i32) -> cython.void:
        self.overflow.push(key, node)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def pop(self) -> i32:
        """-1 if it is empty."""
        while self.taken == self.counts[self.current & (BUCKETS - 1)]:
            earliest = self._bucket_of(self.overflow.least_key())
            if self.overflow.count > 0 and earliest <= self.current:
                return self.overflow.pop()
            if self.overflow.count == 0 and self.waiting == 0:
                return -1
            self.counts[self.current & (BUCKETS - 1)] = self.taken = 0
            self.current = self.current + 1 if self.waiting > 0 else earliest
        self.taken, self.waiting = self.taken + 1, self.waiting - 1
        return self.nodes[(self.current & (BUCKETS - 1)) * self.capacity + self.taken - 1]
