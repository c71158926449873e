"""One function for each command, named after it.

Libraries that only some commands need are imported inside those, so that the others start sooner.
"""

import contextlib
import os
import pathlib
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from navkit.cli.scenes import Scene, demo_scene, scatter_scene
from navkit.debug import Drawing
from navkit.errors import InputError, needing
from navkit.formats.reading import read_choices
from navkit.formats.scenery import read_model
from navkit.grid.grid import Grid
from navkit.navmesh.mesh import NavMesh
from navkit.scheduler.progress import Progress

PICTURES = (".png", ".svg")
PICTURE_SIZE = 1200  # pixels along the longer side
MAX_PRINTED = 30  # names of one kind, in `info`


class Report(NamedTuple):
    """What a command has found, in both the forms that it can be printed in."""

    facts: dict[str, object]  # for `--json`
    lines: list[str]  # for people


def demo(options: Namespace) -> Report:
    """Record a crowd on the bundled level."""
    return _record(demo_scene, options)


def run(options: Namespace) -> Report:
    """Record a crowd on the user's level."""
    return _record(lambda: _scene(options), options)


def _record(make_scene: Callable[[], Scene], options: Namespace) -> Report:
    from navkit.cli.recording import TICKS_PER_SECOND, record

    _check_output(options.out, (".gif",))
    scene, budget_ms = make_scene(), options.budget_ms
    arrived, times = record(scene, budget_ms, options.seconds, options.out)
    median, p99, worst = np.percentile(times, [50, 99, 100]).tolist()
    facts: dict[str, object] = {
        "agents": len(scene.starts),
        "arrived": arrived,
        "radius": scene.radius,
        "speed": scene.speed,
        "ticks": len(times),
        "tick_ms": {"budget": budget_ms, "median": median, "p99": p99, "worst": worst},
        "out": str(options.out),
    }
    seconds = len(times) / TICKS_PER_SECOND
    lines = [
        f"radius {scene.radius:.3g}, speed {scene.speed:.3g}",
        f"{arrived:,} of {len(scene.starts):,} agents arrived in {seconds:.1f} s",
        f"{len(times):,} ticks with a budget of {budget_ms:g} ms: "
        f"median {median:.2f} ms, p99 {p99:.2f} ms, worst {worst:.2f} ms",
        f"wrote {options.out}",
    ]
    return Report(facts, lines)


def info(options: Namespace) -> Report:
    """Say how large a level is, and what its layers and other parts are called."""
    _check_output(options.out, PICTURES)
    choices = read_choices(options.file, level=options.level)
    is_unchosen = "layers" in choices and options.solid is None and options.walkable is None
    if is_unchosen:
        options.solid = ()
    began = time.perf_counter()
    map = _load(options)
    load_ms = (time.perf_counter() - began) * 1000
    pieces, count = (
        ("cells", map.rows * map.columns) if isinstance(map, Grid) else ("faces", len(map.faces))
    )
    facts: dict[str, object] = {
        pieces: count,
        "area": map.area,
        "bounds": map.bounds,
        "load_ms": load_ms,
        "choices": choices,
    }
    left, top, right, bottom = map.bounds
    across = "z" if map.up == "y" else "y"
    lines = [
        f"{count:,} {pieces}, loaded in {load_ms:.1f} ms",
        f"x from {left:.8g} to {right:.8g}, {across} from {top:.8g} to {bottom:.8g}",
        f"walkable area {map.area:.8g}",
        *(f"{kind}: {_abridged(names)}" for kind, names in choices.items()),
        *["nothing blocks: name a layer with --solid"] * is_unchosen,
    ]
    if options.out:
        lines.append(_save(Drawing(map), options))
    return Report(facts, lines)


def path(options: Namespace) -> Report:
    """Find one path on a level."""
    _check_output(options.out, PICTURES)
    map = _load(options)
    size = 3 if map.up else 2
    ends = [options.x1, options.y1, options.x2, options.y2, *options.more]
    if len(ends) != 2 * size:
        raise InputError(f"the start and the goal take {size} numbers each on this level")
    route = map.find_path(
        ends[:size],
        ends[size:],
        radius=options.radius,
        algorithm=options.algorithm,
        partial=options.partial,
    )
    facts: dict[str, object] = {
        "status": route.status.name,
        "length": route.length if route else None,
        "cost": route.cost if route else None,
        "expanded": route.expanded,
        "points": route.points,
    }
    lines = [
        route.status.name + (f": length {route.length:.8g}, cost {route.cost:.8g}" * bool(route))
    ]
    lines += [" ".join(f"{number:.10g}" for number in point) for point in route.points]
    if options.out:
        lines.append(_save(Drawing(map, route), options))
    return Report(facts, lines)


def bake(options: Namespace) -> Report:
    """Build and prepare a level, and save it."""
    _check_output(options.out, (".navkit",))
    with _progress_bar("baking", is_shown=options.agent_height is not None) as progress:
        map = _load(options, progress)
    with _progress_bar("preparing") as progress:
        map.prepare(progress)
    map.save(options.out)
    size = options.out.stat().st_size
    facts: dict[str, object] = {
        "file": str(options.out),
        "bytes": size,
        "is_prepared": map.is_prepared,
    }
    state = "prepared" if map.is_prepared else "too large to prepare"
    return Report(facts, [f"wrote {options.out}: {size:,} bytes, {state}"])


def view(options: Namespace) -> None:
    """Open one of the two viewers."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    with needing("pygame", "navkit view"):
        from navkit.cli.crowd_viewer import CrowdViewer
        from navkit.cli.search_viewer import SearchViewer

    if options.searches:
        if options.file:
            raise InputError("--searches has a grid of its own to draw on, and takes no LEVEL")
        SearchViewer().show("navkit searches")
        return
    CrowdViewer(_scene(options), options.budget_ms).show(options.file or "navkit")


@contextlib.contextmanager
def _progress_bar(title: str, is_shown: bool = True) -> Iterator[Progress]:
    """A bar on standard error. It appears once some work is done, so a refusal stays one line."""
    from tqdm import tqdm

    with contextlib.ExitStack() as stack:
        bars: list[Any] = []

        def show(share: float) -> None:
            if is_shown and share > 0 and not bars:
                bar = tqdm(total=1, desc=title, bar_format="{l_bar}{bar}| {elapsed}")
                bars.append(stack.enter_context(bar))
            for bar in bars:
                bar.update(share - bar.n)

        yield show


def _bake(options: Namespace, progress: Progress | None) -> NavMesh:
    if options.max_step is None:
        raise InputError("--agent-height needs --max-step, the highest step that agents climb")
    for flag in ("grid", "cell_size", "solid", "cost", "level", "y_up"):
        if getattr(options, flag):
            raise InputError(f"--{flag.replace('_', '-')} does not go with --agent-height")
    up: Any = options.up or "y"
    return NavMesh.bake(
        read_model(options.file, up, options.walkable, options.scale),
        agent_height=options.agent_height,
        max_step=options.max_step,
        up=up,
        resolution=options.resolution,
        progress=progress,
        **({} if options.max_slope is None else {"max_slope": options.max_slope}),
    )


def _load(options: Namespace, progress: Progress | None = None) -> NavMesh | Grid:
    if options.agent_height is not None:
        return _bake(options, progress)
    if options.resolution is not None:
        raise InputError("--resolution needs --agent-height")
    common: dict[str, Any] = {
        name: getattr(options, name)
        for name in ("solid", "walkable", "level", "up", "max_slope", "max_step", "y_up", "scale")
    }
    common["costs"] = dict(options.cost or ())
    common["tile_shapes"] = {"yes": True, "no": False, "only": "only"}[options.tile_shapes]
    if options.grid or options.cell_size:
        return Grid.load(options.file, cell_size=options.cell_size, **common)
    return NavMesh.load(options.file, **common)


def _scene(options: Namespace) -> Scene:
    map = _load(options) if options.file else demo_scene().map
    scene = scatter_scene(map, options.agents, options.radius, options.speed, options.seed)
    return scene._replace(y_up=options.y_up)


def _abridged(names: list[str]) -> str:
    more = f" and {len(names) - MAX_PRINTED:,} more" if len(names) > MAX_PRINTED else ""
    return ", ".join(map(repr, names[:MAX_PRINTED])) + more


def _save(drawing: Drawing, options: Namespace) -> str:
    drawing.save(options.out, size=PICTURE_SIZE, y_up=options.y_up)
    return f"wrote {options.out}"


def _check_output(out: pathlib.Path | None, suffixes: tuple[str, ...]) -> None:
    """Refuse an unusable `--out` before any long work is done."""
    if out is None:
        return
    if out.suffix.lower() not in suffixes:
        raise InputError(f"--out must end in {' or '.join(suffixes)}, not {out}")
    if not out.parent.is_dir():
        raise InputError(f"--out is in the folder {out.parent}, which does not exist")
