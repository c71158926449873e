"""Reads one of the game's NumPy arrays where it lies, whatever its type and layout.

Converting a mask or a table of costs would take time in proportion to the board, and a query
should take it in proportion to the cells that it reaches.
"""

from typing import Any

import cython
import numpy as np

from navkit.native import Address, Bool, f32, f64, i32, i64, kernel, memcpy, u64

MAX_COPIED_BYTES = 1 << 13  # copying this many is quicker than asking NumPy for an address


@kernel
class GameArray:
    """A two-dimensional array of booleans, integers or floats. The caller checks the indexes."""

    array: Any  # keeps the memory alive; None while there is no array
    first: Address  # of `array[0, 0]`
    row_stride: i64  # in bytes, like the next two
    column_stride: i64
    item_size: i32
    is_float: Bool
    sign_bit: u64  # of a signed integer; otherwise 0

    @kernel(gil=True)
    def adopt(self, array: Any) -> None:
        dtype = array.dtype
        kind, self.item_size = dtype.kind, dtype.itemsize
        self.is_float = kind == "f"
        if not dtype.isnative or (self.is_float and self.item_size not in (4, 8)):
            self.adopt(array.astype(np.float64))
            return
        self.sign_bit = cython.cast(u64, kind == "i") << (8 * self.item_size - 1)
        if array.nbytes <= MAX_COPIED_BYTES:
            copy: bytes = array.tobytes()
            self.array, self.first = copy, cython.cast(Address, copy)
            self.row_stride, self.column_stride = array.shape[1] * self.item_size, self.item_size
            return
        address: u64 = array.ctypes.data
        self.array, self.first = array, cython.cast(Address, address)
        self.row_stride, self.column_stride = array.strides

    @kernel(inline=True)
    def at(self, row: i64, column: i64) -> f64:
        item = cython.address(self.first[row * self.row_stride + column * self.column_stride])
        if self.is_float:
            return _float_at(cython.cast(Address, item), self.item_size)
        bits = _bits_at(cython.cast(Address, item), self.item_size)
        if self.sign_bit == 0:
            return bits
        return cython.cast(i64, (bits ^ self.sign_bit) - self.sign_bit)


@kernel(inline=True)
def _float_at(item: Address, size: i32) -> f64:
    double_precision: f64 = 0
    single_precision: f32 = 0
    if size == 8:
        memcpy(cython.address(double_precision), item, 8)
        return double_precision
    memcpy(cython.address(single_precision), item, 4)
    return single_precision


@kernel(inline=True)
def _bits_at(item: Address, size: i32) -> u64:
    """A little-endian integer. Each copy has a constant size, so that it compiles to one load."""
    bits: u64 = 0
    if size == 1:
        memcpy(cython.address(bits), item, 1)
    elif size == 2:
        memcpy(cython.address(bits), item, 2)
    elif size == 4:
        memcpy(cython.address(bits), item, 4)
    else:
        memcpy(cython.address(bits), item, 8)
    return bits
