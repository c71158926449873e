"""Whole frames of generated games: the game's calls and the tick together.

`python -m benchmarks.frames --help` lists the options for hunting the worst frame.
"""

import argparse
import gc
import time

import numpy as np

from benchmarks.common import print_table
from tests.frame_games import ACTS, BUDGET_MS, FRAMES_PER_ACT, MAPS, Game

CLOCKS = {"cpu": time.thread_time, "wall": time.perf_counter}


def options_from(arguments):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.frames")
    add = parser.add_argument
    add("--maps", nargs="+", choices=MAPS, default=list(MAPS))
    add("--seeds", nargs="+", type=int, default=[0, 1], help="an odd seed starts with terrain")
    add("--frames", type=int, default=600)
    add("--only", nargs="+", choices=ACTS, default=list(ACTS), metavar="ACT", help=", ".join(ACTS))
    add("--skip", nargs="+", choices=ACTS, default=[], metavar="ACT")
    add("--clock", choices=CLOCKS, default="cpu", help="cpu leaves out what other programs take")
    add("--repeats", type=int, default=1, help="count each act's best of this many games")
    add("--work", type=int, help="tick by this much work, and not by the clock")
    add("--worst", type=int, default=5, help="how many acts to name for each game")
    return parser.parse_args(arguments)


def play(kind, seed, options):
    game = Game(kind, seed)
    gc.collect()
    gc.freeze()  # as a game would, once its level has loaded
    acts = [name for name in options.only if name not in options.skip]
    frames = list(game.play(options.frames, acts, CLOCKS[options.clock], options.work))
    gc.unfreeze()
    return frames


def best_of_repeats(games):
    """For each act, its frames from the game in which their worst was least."""
    for first in range(0, len(games[0]), FRAMES_PER_ACT):
        stretches = (frames[first : first + FRAMES_PER_ACT] for frames in games)
        yield from min(stretches, key=lambda stretch: max(frame.ms for frame in stretch))


def worst_by_act(frames):
    """Each act's worst frame with its number, the worst first."""
    ranked = sorted(enumerate(frames), key=lambda pair: pair[1].ms)
    worst = {frame.act: (number, frame) for number, frame in ranked}
    return sorted(worst.values(), key=lambda pair: -pair[1].ms)


def run(arguments=()):
    options, figures, culprits = options_from(arguments), [], []
    for kind in options.maps:
        for seed in options.seeds:
            games = [play(kind, seed, options) for _ in range(options.repeats)]
            frames = list(best_of_repeats(games))
            times = np.percentile([frame.ms for frame in frames], [50, 99, 100])
            planning = int(np.median([frame.planning for frame in frames]))
            figures.append([kind, seed, *(f"{ms:.2f}" for ms in times), planning])
            culprits += [
                [kind, seed, number, one.act, one.age, f"{one.calls_ms:.2f}", f"{one.tick_ms:.2f}"]
                for number, one in worst_by_act(frames)[: options.worst]
            ]
    budget = f"budget_ms={BUDGET_MS}" if options.work is None else f"work={options.work}"
    print_table(
        f"Frames with 1,000 agents, {budget}: ms",
        ["Map", "Seed", "Median", "p99", "Worst", "Agents planning, median"],
        figures,
    )
    print_table(
        "The worst frames",
        ["Map", "Seed", "Frame", "Latest act", "Frames since", "Calls", "Tick"],
        culprits,
    )


if __name__ == "__main__":
    run(None)
