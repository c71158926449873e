"""Runs a scene, writes it as an animated GIF, and sums up how the ticks went."""

import math
import pathlib

import numpy as np
from PIL import Image
from tqdm import tqdm

from navkit.cli.report import Report
from navkit.cli.scenes import Scene
from navkit.debug import Drawing, palette, png
from navkit.debug.marks import Discs, View
from navkit.geometry.arguments import FloatArray
from navkit.geometry.axes import plan_of
from navkit.steering.states import AgentState
from navkit.world import World

TICKS_A_SECOND = 60
MAX_FRAMES = 300
FRAME_MS = 50
LONGEST_SIDE = 800
LAST_FRAME_MS = 1500


def film(scene: Scene, budget_ms: float, seconds: float, out: pathlib.Path) -> Report:
    world = World(scene.map)
    crowd = world.add_agents(scene.starts, radius=scene.radius, max_speed=scene.speed)
    crowd.move_to(scene.goals)
    shots, ticks_a_shot = [crowd.positions], TICKS_A_SECOND * FRAME_MS // 1000
    times: list[float] = []
    arrived = 0
    with tqdm(total=len(crowd), desc="arrived", unit=" agents") as bar:
        while arrived < len(crowd) and len(times) < math.ceil(seconds * TICKS_A_SECOND):
            times.append(world.tick(budget_ms, dt=1 / TICKS_A_SECOND).elapsed_ms)
            if len(times) % ticks_a_shot == 0:
                shots.append(crowd.positions)
            if len(shots) > MAX_FRAMES:  # a long run plays faster
                shots, ticks_a_shot = shots[::2], 2 * ticks_a_shot
            arrived = int((crowd.states == AgentState.ARRIVED).sum())
            bar.update(arrived - bar.n)
    _write_gif(scene, [*shots, crowd.positions], out)
    median, p99, worst = np.percentile(times, [50, 99, 100]).tolist()
    facts = {
        "agents": len(crowd),
        "arrived": arrived,
        "radius": scene.radius,
        "speed": scene.speed,
        "ticks": len(times),
        "tick_ms": {"budget": budget_ms, "median": median, "p99": p99, "worst": worst},
        "out": str(out),
    }
    lines = [
        f"radius {scene.radius:.3g}, speed {scene.speed:.3g}",
        f"{arrived:,} of {len(crowd):,} agents arrived in {len(times) / TICKS_A_SECOND:.1f} s",
        f"{len(times):,} ticks with a budget of {budget_ms:g} ms: "
        f"median {median:.2f} ms, p99 {p99:.2f} ms, worst {worst:.2f} ms",
        f"wrote {out}",
    ]
    return Report(facts, lines)


def _write_gif(scene: Scene, shots: list[FloatArray], out: pathlib.Path) -> None:
    view = View.fitting(np.reshape(scene.map.bounds, (2, 2)), LONGEST_SIDE, scene.y_up)
    level = png.draw_large(Drawing(scene.map).marks, view)
    radii = np.full(len(scene.teams), scene.radius)
    teams = [(scene.teams == team, color) for team, color in enumerate(palette.TEAMS)]

    def frame(shot: FloatArray) -> Image.Image:
        shot = plan_of(shot, scene.map._backend.up)
        return png.draw(
            [Discs(shot[rows, None], color, radii[rows]) for rows, color in teams], view, level
        )

    colors = frame(shots[0]).quantize(64)
    first, *rest = (
        frame(shot).quantize(palette=colors, dither=Image.Dither.NONE)
        for shot in tqdm(shots, desc="drawing", unit=" frames")
    )
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(out, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
