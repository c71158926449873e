"""Runs a scene without a window, and writes it as an animated GIF."""

import math
import pathlib

import numpy as np
from PIL import Image
from tqdm import tqdm

from navkit.cli.scenes import Scene
from navkit.debug import Drawing, palette, png
from navkit.debug.marks import Discs, View
from navkit.geometry.arguments import FloatArray
from navkit.geometry.axes import plan_of
from navkit.steering.states import AgentState
from navkit.world.world import World

TICKS_PER_SECOND = 60
MAX_FRAMES = 300
FRAME_MS = 50  # how long each frame of the GIF is shown
GIF_SIZE = 800  # pixels along the longer side
LAST_FRAME_MS = 1500  # the pause before the GIF starts again


def record(
    scene: Scene, budget_ms: float, seconds: float, out: pathlib.Path
) -> tuple[int, list[float]]:
    """Run until all agents have arrived, or for `seconds` of game time, and write the GIF.

    Returns how many agents arrived, and the milliseconds that each tick took.
    """
    world = World(scene.map)
    crowd = world.add_agents(scene.starts, radius=scene.radius, max_speed=scene.speed)
    crowd.move_to(scene.goals)
    frames, ticks_per_frame = [crowd.positions], TICKS_PER_SECOND * FRAME_MS // 1000
    times: list[float] = []
    arrived = 0
    with tqdm(total=len(crowd), desc="arrived", unit=" agents") as bar:
        while arrived < len(crowd) and len(times) < math.ceil(seconds * TICKS_PER_SECOND):
            times.append(world.tick(budget_ms, dt=1 / TICKS_PER_SECOND).elapsed_ms)
            if len(times) % ticks_per_frame == 0:
                frames.append(crowd.positions)
            if len(frames) > MAX_FRAMES:  # a long run plays faster
                frames, ticks_per_frame = frames[::2], 2 * ticks_per_frame
            arrived = int((crowd.states == AgentState.ARRIVED).sum())
            bar.update(arrived - bar.n)
    _write_gif(scene, [*frames, crowd.positions], out)
    return arrived, times


def _write_gif(scene: Scene, frames: list[FloatArray], out: pathlib.Path) -> None:
    view = View.fitting(np.reshape(scene.map.bounds, (2, 2)), GIF_SIZE, scene.y_up)
    level = png.draw_large(Drawing(scene.map).marks, view)
    radii = np.full(len(scene.teams), scene.radius)
    teams = [(scene.teams == team, color) for team, color in enumerate(palette.TEAMS)]

    def frame(positions: FloatArray) -> Image.Image:
        positions = plan_of(positions, scene.map._backend.up)
        return png.draw(
            [Discs(positions[rows, None], color, radii[rows]) for rows, color in teams], view, level
        )

    colors = frame(frames[0]).quantize(64)
    first, *rest = (
        frame(positions).quantize(palette=colors, dither=Image.Dither.NONE)
        for positions in tqdm(frames, desc="drawing", unit=" frames")
    )
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(out, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
