"""How long Ctrl-C can go unheard in each blocking call."""

import signal
import time

import numpy as np

from benchmarks.common import print_table
from tests.reliability.long_calls import Scene, long_calls

SIDE = 1000
BEAT_SECONDS = 0.002


def deafness(call):
    """Signals come all the time. Returns the call's time, and the longest gap between two heard."""
    heard = [time.perf_counter()]
    usual = signal.signal(signal.SIGINT, lambda *_: heard.append(time.perf_counter()))
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.setitimer(signal.ITIMER_REAL, BEAT_SECONDS, BEAT_SECONDS)
    try:
        call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGINT, usual)
    heard.append(time.perf_counter())
    return heard[-1] - heard[0], np.diff(heard).max()


def run():
    scene = Scene(SIDE)
    print_table(
        f"Ctrl-C among {len(scene.boxes):,} boxes, or {SIDE**2:,} cells, nodes or points: ms",
        ["On", "Call", "In all", "The longest wait"],
        [
            [kind, name, *(f"{1000 * seconds:.0f}" for seconds in deafness(call))]
            for kind in ("mesh", "grid", "elsewhere")
            for name, call in long_calls(scene, kind).items()
        ],
    )
