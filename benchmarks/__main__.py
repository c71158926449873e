import argparse
import platform

from benchmarks import (
    armies,
    baking,
    budget,
    building,
    crowds,
    edits,
    fields,
    frames,
    graphs,
    grids,
    interrupts,
    links,
    loading,
    memory,
    paths,
    saving,
    scenes,
    soak,
    sweep,
    targeting,
    terrain,
    traffic,
    turns,
    unseen,
    vehicles,
)

SUITES = {
    "paths": paths,
    "unseen": unseen,
    "terrain": terrain,
    "links": links,
    "targeting": targeting,
    "grids": grids,
    "fields": fields,
    "turns": turns,
    "crowds": crowds,
    "armies": armies,
    "scenes": scenes,
    "traffic": traffic,
    "vehicles": vehicles,
    "budget": budget,
    "building": building,
    "baking": baking,
    "memory": memory,
    "sweep": sweep,
    "graphs": graphs,
    "loading": loading,
    "edits": edits,
    "frames": frames,
    "saving": saving,
    "soak": soak,
    "interrupts": interrupts,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
names = parser.parse_args().suites or list(SUITES)
if unknown := set(names) - set(SUITES):
    parser.error(f"no such suite: {', '.join(sorted(unknown))}")
print(f"{platform.machine()}, {platform.system()}, Python {platform.python_version()}")
for name in names:
    SUITES[name].run()
