"""Arrays of a map's size that cost only as much as is used of them.

`np.zeros` may clear a whole array at once, or two megabytes at each first touch. Either takes
milliseconds, which a short search on a large map must not pay.
"""

import mmap
from typing import Any

import numpy as np

from navkit.native import DTYPES, i64, kernel

MIN_MAPPED_BYTES = 1 << 17  # clearing less is quicker than asking the system
# An array that outgrows that gets addresses for this many times its size, up to this many bytes.
HEADROOM = 128
MAX_HEADROOM_BYTES = 32 << 20


class Pages(mmap.mmap):
    """Memory that is taken a page at a time, as it is first used. It is an array's `base`."""

    used = 0  # how many bytes the longest array in it has


def untouched(kind: str, count: int) -> Any:
    """Like `zeroed`, but each page of memory is taken when it is first used."""
    dtype = np.dtype(DTYPES[kind])
    if count * dtype.itemsize < MIN_MAPPED_BYTES:
        return np.zeros(count, dtype)
    return _array_in(_new_pages(count * dtype.itemsize), dtype, count)


@kernel(gil=True)
def extended(array: Any, count: i64) -> Any:
    """A longer array that starts with the same items, and ends with zeros.

    Copying megabytes would make a frame late, so a large array grows in place if it can.
    """
    pages, size = array.base, count * array.itemsize
    if type(pages) is Pages and pages.used == array.nbytes and size <= len(pages):
        return _array_in(pages, array.dtype, count)
    if size < MIN_MAPPED_BYTES:
        larger = np.zeros(count, array.dtype)
    else:
        room = max(size, min(HEADROOM * size, MAX_HEADROOM_BYTES))
        larger = _array_in(_new_pages(room), array.dtype, count)
    # Not by `view`, which runs Python code. Ctrl-C could land there, in the middle of a change.
    np.frombuffer(larger, np.uint8)[: array.nbytes] = np.frombuffer(array, np.uint8)
    return larger


@kernel(gil=True)
def _new_pages(size: i64) -> Any:
    try:
        pages = Pages(-1, size, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError from None
    if (small_pages := getattr(mmap, "MADV_NOHUGEPAGE", None)) is not None:
        try:  # noqa: SIM105, since `suppress` runs Python code
            pages.madvise(small_pages)
        except OSError:  # the system may have no other pages
            pass
    return pages


@kernel(gil=True)
def _array_in(pages: Any, dtype: Any, count: i64) -> Any:
    array = np.ndarray(count, dtype, pages)
    pages.used = array.nbytes
    return array
