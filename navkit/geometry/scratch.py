"""Large arrays whose memory is taken and given back a little at a time.

`np.zeros` may clear a whole array at once, or two megabytes at each first touch. Copying an array
to grow it, or freeing it, is one step too. Any of those can take milliseconds, which a frame must
not pay. Small pages cost more in all, so most arrays get them only while a game is in play.
"""

import mmap
from collections import deque
from typing import Any, Final

import numpy as np

from navkit.native import DTYPES, Bool, f64, i64, kernel, perf_counter

MIN_MAPPED_BYTES = 1 << 17  # clearing less is quicker than asking the system
# An array that has had to move gets addresses for this many times its size to grow into. They take
# no memory until they are used. A new array gets none, so that outgrowing a shared one copies it.
HEADROOM = 128
MAX_HEADROOM_BYTES = 32 << 20
SECONDS_IN_PLAY = 1.0  # after a world was last made or ticked
BYTES_PER_RELEASE = 1 << 18
MAX_RETIRED_BYTES = 256 << 20
# Not every system has these.
SMALL_PAGES: Final = getattr(mmap, "MADV_NOHUGEPAGE", 0)
RELEASE: Final = getattr(mmap, "MADV_DONTNEED", 0)


class Play:
    """What the games of this process have in common."""

    def __init__(self) -> None:
        self.until = 0.0  # on `perf_counter`
        self.retired: deque[Pages] = deque()  # those of dropped arrays, which still take memory
        self.room = MAX_RETIRED_BYTES if RELEASE else 0  # for more of those


class Pages(mmap.mmap):
    """Memory that is taken a page at a time, as it is first used. It is an array's `base`."""

    play = Play()  # it is kept here, where it outlasts the module when Python exits
    used = 0  # how many bytes the longest array in it has

    def __del__(self) -> None:
        """During play it lives on, until `give_back` has emptied it."""
        play = self.play
        if perf_counter() >= play.until:
            while play.retired:
                pages = play.retired.pop()
                play.room += pages.used
        elif 0 < self.used <= play.room:
            play.retired.append(self)
            play.room -= self.used


def expect_frames() -> None:
    """Note that a game is in play. That changes no result, only how memory is taken."""
    Pages.play.until = perf_counter() + SECONDS_IN_PLAY


def give_back(seconds: f64) -> None:
    """Spend about that long on returning the memory of dropped arrays to the system."""
    play, deadline = Pages.play, perf_counter() + seconds
    while play.retired and perf_counter() < deadline:
        pages = play.retired.popleft()
        kept = (pages.used - 1) // BYTES_PER_RELEASE * BYTES_PER_RELEASE
        pages.madvise(RELEASE, kept, pages.used - kept)
        play.room, pages.used = play.room + pages.used - kept, kept
        if kept > 0:
            play.retired.appendleft(pages)


def untouched(kind: str, count: int) -> Any:
    """Like `zeroed`, for an array of a map's size of which even a blocking call may use little."""
    return _zeros(np.dtype(DTYPES[kind]), count, True, 0)


@kernel(gil=True)
def new_array(dtype: Any, count: i64) -> Any:
    """An array of zeros."""
    return _zeros(np.dtype(dtype), count, False, 0)


@kernel(gil=True)
def extended(array: Any, count: i64) -> Any:
    """A longer array that starts with the same items, and ends with zeros. It may share them."""
    pages = array.base
    if type(pages) is Pages and pages.used == array.nbytes and count * array.itemsize <= len(pages):
        return _array_in(pages, array.dtype, count)
    larger = _zeros(array.dtype, count, False, HEADROOM)
    # Not by `view`, which runs Python code. Ctrl-C could land there, in the middle of a change.
    np.frombuffer(larger, np.uint8)[: array.nbytes] = np.frombuffer(array, np.uint8)
    return larger


@kernel(gil=True)
def _zeros(dtype: Any, count: i64, is_sparse: Bool, headroom: i64) -> Any:
    size: i64 = count * dtype.itemsize
    if size < MIN_MAPPED_BYTES or not (is_sparse or perf_counter() < Pages.play.until):
        return np.zeros(count, dtype)
    try:
        pages = Pages(-1, size + min(headroom * size, MAX_HEADROOM_BYTES), access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError from None
    try:
        if SMALL_PAGES:
            pages.madvise(SMALL_PAGES)
    except OSError:  # the system may have no other pages
        pass
    return _array_in(pages, dtype, count)


@kernel(gil=True)
def _array_in(pages: Any, dtype: Any, count: i64) -> Any:
    array = np.ndarray(count, dtype, pages)
    pages.used = array.nbytes
    return array
