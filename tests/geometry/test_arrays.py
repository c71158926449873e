"""Large arrays that are made during play, when they take their memory a page at a time."""

import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.geometry.scratch import Pages, expect_frames, give_back


def test_dropped_arrays_are_all_given_back_and_a_living_one_is_untouched():
    expect_frames()
    give_back(10)
    room = Pages.play.room
    kept, *dropped = (zeroed("i32", 300_001) for _ in range(4))
    assert isinstance(kept.base, Pages)
    assert not kept.any()
    for array in kept, *dropped:
        array[:] = np.arange(len(array))
    part = dropped[0][5:]
    del dropped, array
    give_back(10)
    assert (kept == np.arange(len(kept))).all()
    assert (part == kept[5:]).all()
    del kept, part
    give_back(10)
    assert Pages.play.room == room
