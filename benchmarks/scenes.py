"""How long the standard crowd scenes take, each turned, scaled and moved at random."""

from benchmarks.common import print_table
from tests.steering.test_scenes import SCENES, play

SEEDS = {0.1: 20, 1 / 60: 6}


def times(name, dt):
    runs = [play(name, seed, dt) for seed in range(SEEDS[dt])]
    seconds, late = [run.time for run, _ in runs], sum(not is_in_time for _, is_in_time in runs)
    return f"{min(seconds):.0f} to {max(seconds):.0f}" + (f", {late} late" if late else "")


def run():
    print_table(
        "Crowd scenes: simulated seconds",
        ["Scene", "Limit", *(f"dt = {dt:.3f}, {count} seeds" for dt, count in SEEDS.items())],
        [[name, SCENES[name][2], *(times(name, dt) for dt in SEEDS)] for name in SCENES],
    )
