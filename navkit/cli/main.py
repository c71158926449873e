"""Reads the command line, and turns errors into one line and an exit status."""

import argparse
import math
import pathlib
import sys
from collections.abc import Callable, Sequence

import navkit
from navkit.cli.film import film
from navkit.cli.scenes import demo_scene, scatter_scene
from navkit.errors import InputError, NavkitError
from navkit.steering.records import MOST_AGENTS

LONGEST_RUN = 3600


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        _check_output(options.out)
        if options.command == "demo":
            scene = demo_scene()
        else:
            mesh = navkit.NavMesh.load(options.level)
            scene = scatter_scene(mesh, options.agents, options.radius, options.speed, options.seed)
        print(film(scene, options.budget_ms, options.seconds, options.out))
    except (NavkitError, OSError) as error:
        print(f"navkit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="navkit", description=navkit.__doc__)
    parser.add_argument("--version", action="version", version=f"navkit {navkit.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="film a crowd on the bundled level")
    run = commands.add_parser("run", help="film a crowd on your own level")
    run.add_argument("level", metavar="LEVEL", help="a .wkt, .map or .mesh file")
    run.add_argument("--agents", type=_positive(int, MOST_AGENTS), default=200, help="default: 200")
    run.add_argument("--radius", type=_positive(float), help="default: to suit the level")
    run.add_argument("--speed", type=_positive(float), help="default: to suit the level")
    run.add_argument("--seed", type=int, default=1, help="for starts and goals; default: 1")
    for command, out in ((demo, "demo.gif"), (run, "run.gif")):
        command.add_argument(
            "--budget-ms", type=_positive(float), default=2.0, help="for each tick; default: 2"
        )
        command.add_argument(
            "--seconds",
            type=_positive(float, LONGEST_RUN),
            default=60.0,
            help="of game time, unless all arrive sooner; default: 60",
        )
        command.add_argument("--out", type=pathlib.Path, default=out, help=f"default: {out}")
    return parser


def _positive(kind: Callable[[str], float], most: float = 10**12) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"must be a number above zero, not {text}")
        if value > most:
            raise argparse.ArgumentTypeError(f"must be at most {most:,}, not {text}")
        return value

    return number


def _check_output(out: pathlib.Path) -> None:
    if out.suffix.lower() != ".gif":
        raise InputError(f"--out must end in .gif, not {out}")
    if not out.parent.is_dir():
        raise InputError(f"--out is in the folder {out.parent}, which does not exist")
