"""Arrays of a map's size that cost only as much as is used of them.

`np.zeros` may clear a whole array at once, or two megabytes at each first touch. Either takes
milliseconds, which a short search on a large map must not pay.
"""

import contextlib
import mmap
from typing import Any

import numpy as np

from navkit.native import DTYPES

MIN_MAPPED_BYTES = 1 << 17  # clearing less is quicker than asking the system


def untouched(kind: str, count: int) -> Any:
    """Like `zeroed`, but each page of memory is taken when it is first used."""
    dtype = np.dtype(DTYPES[kind])
    if count * dtype.itemsize < MIN_MAPPED_BYTES:
        return np.zeros(count, dtype)
    try:
        memory = mmap.mmap(-1, count * dtype.itemsize, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError from None
    if (small_pages := getattr(mmap, "MADV_NOHUGEPAGE", None)) is not None:
        with contextlib.suppress(OSError):  # the system may have no other pages
            memory.madvise(small_pages)
    return np.frombuffer(memory, dtype)
