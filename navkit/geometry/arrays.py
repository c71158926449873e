"""Arrays of records, and lists that grow without a fixed cap."""

from typing import Any

import cython
import numpy as np

from navkit.geometry.records import Vec, VecArray, Wall, WallArray
from navkit.geometry.scratch import extended, new_array
from navkit.native import DTYPES, Address, Bool, Ints, bytes_at, i32, i64, kernel, memcpy, reserve


def zeroed(kind: str, count: i64) -> Any:
    """An array of the named record or number type."""
    return new_array(DTYPES[kind], count)


def as_vecs(points: Any) -> Any:
    """An (n, 2) array as n `Vec` records, sharing its memory where it can."""
    return np.require(points, np.float64, ["C", "W", "A"]).reshape(-1).view(DTYPES["Vec"])


@kernel(gil=True)
def enlarged(array: Any, count: i64) -> Any:
    """The items, with room for at least `count`, and for half as many again as there was."""
    return extended(array, max(count, 3 * len(array) // 2))


@kernel(inline=True, gil=True)
def unpack_vec(packed: bytes, index: i64) -> Vec:
    """One point of what `VecList.packed` returned."""
    vec = Vec(0, 0)
    start = cython.address(cython.cast(Address, packed)[index * cython.sizeof(Vec)])
    memcpy(cython.address(vec), start, cython.sizeof(Vec))
    return vec


@kernel
class IntList:
    items: Ints
    count: i32

    def __init__(self, capacity: i32 = 256) -> None:
        self.items = zeroed("i32", capacity)

    @kernel(inline=True)
    def push(self, item: i32) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = item
        self.count += 1

    @kernel(inline=True)
    def pop(self) -> i32:
        self.count -= 1
        return self.items[self.count]

    @kernel(gil=True)
    def array(self) -> Any:
        return self.items.base[: self.count]

    @kernel(gil=True)
    def take(self, array: Any) -> None:
        """In place of what it has."""
        self.items, self.count = enlarged(array, len(array) + 1), len(array)

    @kernel(gil=True)
    def packed(self, first: i32, stop: i32) -> bytes:
        if first == stop:
            return b""
        start = cython.cast(Address, cython.address(self.items[first]))
        return bytes_at(start, (stop - first) * cython.sizeof(i32))


@kernel
class VecList:
    items: VecArray
    count: i32

    def __init__(self, capacity: i32 = 256) -> None:
        self.items = zeroed("Vec", capacity)

    @kernel(inline=True)
    def push(self, item: Vec) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = item
        self.count += 1

    @kernel(gil=True)
    def packed(self, first: i32, stop: i32) -> bytes:
        if first == stop:
            return b""
        start = cython.cast(Address, cython.address(self.items[first]))
        return bytes_at(start, (stop - first) * cython.sizeof(Vec))


@kernel
class WallList:
    items: WallArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("Wall", 64)

    @kernel(inline=True)
    def push(self, item: Wall) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = item
        self.count += 1


@kernel
class Marks:
    """A set of small integers that empties in constant time."""

    stamps: Ints
    stamp: i32

    def __init__(self, size: i32) -> None:
        self.stamps = zeroed("i32", size)
        self.stamp = 1

    @kernel(inline=True)
    def clear(self) -> None:
        if self.stamp == 0x7FFFFFFF:
            for index in range(self.stamps.shape[0]):
                self.stamps[index] = 0
            self.stamp = 0
        self.stamp += 1

    @kernel(inline=True)
    def has(self, index: i32) -> Bool:
        return self.stamps[index] == self.stamp

    @kernel(inline=True)
    def mark(self, index: i32) -> None:
        self.stamps[index] = self.stamp

    @kernel(inline=True)
    def fit(self, size: i32) -> None:
        reserve(self.stamps, size)


@kernel
def append_ints(target: IntList, source: IntList, first: i32, stop: i32) -> None:
    for index in range(first, stop):
        target.push(source.items[index])


@kernel
def append_vecs(target: VecList, source: VecList, first: i32, stop: i32) -> None:
    for index in range(first, stop):
        target.push(source.items[index])


@kernel(gil=True)
def shrunk(array: Any, count: i64) -> Any:
    """In place, so nothing may use the array's old memory afterwards."""
    if array.base is not None:  # its end has never been touched, and so takes no memory
        return array[:count]
    array.resize(count, refcheck=False)
    return array
