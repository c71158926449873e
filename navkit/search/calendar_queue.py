"""Keeps a large frontier out of the heap until its turn is near."""

from typing import Any

import cython

from navkit.geometry.arrays import zeroed
from navkit.native import Bool, Ints, f64, i32, i64, kernel, reserve
from navkit.search.heap import Heap
from navkit.search.records import CalendarEntry, CalendarEntryArray

SHELF_COUNT = 1024  # a power of two
SHELVES_IN_USE = 256.0  # by the frontier that a calendar opens with


@kernel
class CalendarQueue:
    """A ring of unsorted shelves, each for one short range of keys.

    It suits keys that rise steadily. Any entry that it declines goes in the heap as usual, so the
    order stays exact.
    """

    entries: CalendarEntryArray  # the first is not used
    firsts: Ints  # by shelf
    used: i32
    spare: i32  # the first of a chain of entries to use again
    count: i32
    today: i64  # the next shelf to be emptied
    rate: f64  # shelves to a unit of key; 0 while it is closed

    def __init__(self) -> None:
        self.entries, self.firsts = zeroed("CalendarEntry", 256), zeroed("i32", SHELF_COUNT)

    @kernel
    def close(self) -> None:
        for shelf in range(SHELF_COUNT if self.count > 0 else 0):
            self.firsts[shelf] = 0
        self.rate, self.today, self.count, self.spare, self.used = 0, 1, 0, 0, 1

    @kernel
    def open(self, heap: Heap) -> None:
        """With shelves to suit the spread of the keys that are waiting."""
        least = most = heap.least_key()
        for index in range(heap.count):
            most = max(most, heap.entries[index].key)
        if most > least * (1 + 1e-6):
            self.rate = SHELVES_IN_USE / (most - least)
            self.today = cython.cast(i64, least * self.rate) + 1

    @kernel(inline=True)
    def shelve(self, key: f64, node: i32) -> Bool:
        ahead = key * self.rate - self.today
        if not 0 <= ahead < SHELF_COUNT:
            return False
        shelf = (self.today + cython.cast(i64, ahead)) & (SHELF_COUNT - 1)
        entry = self.spare
        if entry != 0:
            self.spare = self.entries[entry].later
        else:
            entry = self._new_entry()
        self.entries[entry] = CalendarEntry(key, node, self.firsts[shelf])
        self.firsts[shelf] = entry
        self.count += 1
        return True

    @kernel(inline=True)
    def is_due(self, least_key: f64) -> Bool:
        """Whether something on the shelves may come before the heap's least key."""
        if self.count == 0 and least_key * self.rate < 1e15:
            self.today = cython.cast(i64, least_key * self.rate) + 1
        return self.count > 0 and least_key * self.rate >= self.today

    @kernel(inline=True)
    def take(self) -> CalendarEntry:
        """One entry of the next shelf that has any. Take them all, until one has no `later`."""
        while self.firsts[self.today & (SHELF_COUNT - 1)] == 0:
            self.today += 1
        entry = self.firsts[self.today & (SHELF_COUNT - 1)]
        taken = self.entries[entry]
        self.firsts[self.today & (SHELF_COUNT - 1)] = taken.later
        self.entries[entry].later, self.spare = self.spare, entry
        self.count -= 1
        self.today += taken.later == 0
        return taken

    @kernel(gil=True)
    def listed(self) -> list[Any]:
        """Pairs of a node and its key."""
        pairs = []
        for shelf in range(SHELF_COUNT if self.count > 0 else 0):
            entry = self.firsts[shelf]
            while entry != 0:
                pairs.append((self.entries[entry].node, self.entries[entry].key))
                entry = self.entries[entry].later
        return pairs

    @kernel
    def _new_entry(self) -> i32:
        reserve(self.entries, self.used + 1)
        self.used += 1
        return self.used - 1
