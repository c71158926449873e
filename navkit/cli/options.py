"""The arguments that each command takes."""

import argparse
import math
import pathlib
from collections.abc import Callable
from typing import NoReturn

import navkit
from navkit.steering.records import MAX_AGENTS

MAX_SECONDS = 3600


class _Parser(argparse.ArgumentParser):
    """A parser that reports a mistake in one line, without the whole usage text."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="navkit", description=navkit.__doc__)
    parser.add_argument("--version", action="version", version=f"navkit {navkit.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="film a crowd on the bundled level")
    run = commands.add_parser("run", help="film a crowd on your own level")
    info = commands.add_parser("info", help="say what a level holds, and draw it")
    path = commands.add_parser("path", help="find one path on a level")
    bake = commands.add_parser("bake", help="build and prepare a level or scenery, and save it")
    view = commands.add_parser("view", help="try a level in a window")

    for command in (run, info, path, bake):
        command.add_argument("file", metavar="LEVEL", help="a level file of any kind")
    view.add_argument("file", metavar="LEVEL", nargs="?", help="default: the bundled level")
    view.add_argument("--searches", action="store_true", help="watch four searches side by side")
    for name in ("x1", "y1", "x2", "y2"):
        path.add_argument(name, metavar=name.upper(), type=float)
    path.add_argument(
        "more", metavar="N", nargs="*", type=float, help="on a 3D mesh, give X1 Y1 Z1 X2 Y2 Z2"
    )
    path.add_argument("--radius", type=float, default=0, help="of the agent; default: 0")
    path.add_argument("--algorithm", default="auto", help="default: auto")
    path.add_argument("--partial", action="store_true", help="go as near as possible")
    for command, count in ((run, 200), (view, 60)):
        _add_crowd(command, count)
    for command in (demo, run, view):
        command.add_argument(
            "--budget-ms", type=_positive(float), default=2.0, help="for each tick; default: 2"
        )
    for command, out in ((demo, "demo.gif"), (run, "run.gif")):
        command.add_argument(
            "--seconds",
            type=_positive(float, MAX_SECONDS),
            default=60.0,
            help="of game time, unless all arrive sooner; default: 60",
        )
        command.add_argument("--out", type=pathlib.Path, default=out, help=f"default: {out}")
    for command in (info, path):
        command.add_argument("--out", type=pathlib.Path, help="draw it to a .png or .svg file")
    bake.add_argument("--out", type=pathlib.Path, required=True, help="a .navkit file")
    for command in (demo, run, info, path, bake):
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    for command in (run, info, path, bake, view):
        _add_level(command)
    return parser


def _add_crowd(command: argparse.ArgumentParser, count: int) -> None:
    add = command.add_argument
    add("--agents", type=_positive(int, MAX_AGENTS), default=count, help=f"default: {count}")
    add("--radius", type=_positive(float), help="default: to suit the level")
    add("--speed", type=_positive(float), help="default: to suit the level")
    add("--seed", type=int, default=1, help="for starts and goals; default: 1")


def _add_level(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the level").add_argument
    add("--solid", metavar="NAME", action="append", help="a layer or tag that blocks; repeatable")
    add("--walkable", metavar="NAME", action="append", help="a layer or 3D object that is ground")
    add(
        "--cost", metavar="NAME=COST", action="append", type=_cost, help="such as Mud=4; repeatable"
    )
    add("--grid", action="store_true", help="load it as a grid of its tiles, not as a mesh")
    add("--cell-size", type=_positive(float), help="load it as a grid of cells this large")
    add("--level", metavar="NAME", help="one level of an LDtk project; default: all")
    shapes = "whether Tiled's collision shapes block in place of whole tiles; default: yes"
    add("--tile-shapes", choices=("yes", "no", "only"), default="yes", help=shapes)
    add("--up", choices=("y", "z"), help="the game's up axis, for a 3D file; default: y")
    add("--max-slope", type=float, metavar="DEGREES", help="of ground in a 3D file")
    bakes = "bake a 3D file as scenery, for agents this tall; needs --max-step"
    add("--agent-height", type=_positive(float), metavar="HEIGHT", help=bakes)
    add("--max-step", type=float, metavar="HEIGHT", help="the highest step in a 3D file")
    detail = "the smallest detail of scenery that matters; default: an eighth of --agent-height"
    add("--resolution", type=_positive(float), metavar="SIZE", help=detail)
    add("--y-up", action="store_true", help="measure y up from the bottom of the map")
    add("--scale", type=_positive(float), default=1.0, help="multiplies every coordinate")


def _cost(text: str) -> tuple[str, float]:
    name, _, cost = text.rpartition("=")
    try:
        return name, float(cost if name else "")
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like Mud=3, not {text}") from None


def _positive(kind: Callable[[str], float], most: float = 10**12) -> Callable[[str], float]:
    """An argparse type for numbers above zero and up to `most`."""

    def number(text: str) -> float:
        value = kind(text)
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"must be a number above zero, not {text}")
        if value > most:
            raise argparse.ArgumentTypeError(f"must be at most {most:,}, not {text}")
        return value

    return number
