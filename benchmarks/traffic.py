"""How many generated crowd scenes get stuck, end late, or need a body to slip through another."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from benchmarks.common import data_file, print_table
from tests.crowd_scenes import MAPS, Game, Scene

SEEDS = range(400_000, 405_000)  # keep these for reports, and tune with others
COLUMNS = "scenes", "stuck", "late", "slipped", "other faults"


def play(seed):
    scene = Scene(seed, data_file(""), is_timed=False)
    outcome = Game(scene).play()
    is_late = outcome.is_late and not outcome.is_stuck
    has_other_fault = bool(set(outcome.faults) - {"stuck"})
    found = True, outcome.is_stuck, is_late, outcome.has_slipped, has_other_fault
    if any(found[1:]):
        print(scene, *outcome.faults, "late" * is_late, "slipped" * outcome.has_slipped)
    return scene.map, Counter(dict(zip(COLUMNS, map(int, found), strict=True)))


def run():
    counts = {kind: Counter() for kind in (*MAPS, "all")}
    with ProcessPoolExecutor() as pool:
        for kind, found in pool.map(play, SEEDS):
            counts[kind] += found
            counts["all"] += found
    print_table(
        "Generated crowd scenes",
        ["Map", *map(str.capitalize, COLUMNS)],
        [[kind, *(count[column] for column in COLUMNS)] for kind, count in counts.items()],
    )
