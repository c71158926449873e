"""Finds where a body can drop off a ledge, or jump a gap.

Points are sampled along the edges of the ground. From each, the body goes straight out at its own
height, and comes down on the highest floor within reach. Points here have the height last.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from navkit.baking.clearance import Clearance
from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray

# In radii.
SPACING = 6.0  # between jumps along a ledge
STAND_OFF = 1.02  # from an edge to where the body stands
LANDING_STRIDE = 0.5  # between the landings that are tried
MAX_LANDINGS = 32  # for each point
MAX_TAKE_OFFS = 250_000
FOOT_ROOM = 1 / 6  # of a body's height: a jump clears whatever is lower
MIN_DETOUR = 2.0  # a jump is needless unless the walk is this many times as long
NEIGHBOURS = list(itertools.product((-1, 0, 1), repeat=2))


class Jumper(NamedTuple):
    """A body, and how far it jumps."""

    radius: float
    height: float
    max_drop: float
    max_gap: float
    max_rise: float


class Jump(NamedTuple):
    start: FloatArray
    end: FloatArray
    two_way: bool


class Ground(NamedTuple):
    """What the search needs of a mesh."""

    borders: FloatArray  # (n, 2, 3), with the ground on their left
    scenery: FloatArray  # (m, 3, 3): all that can be in the way
    slack: float  # heights that differ by less are level
    floors_at: Callable[[FloatArray], tuple[IntArray, FloatArray]]  # see `HeightQuery`
    can_stand: Callable[[FloatArray, FloatArray], bool]  # at a point, with a way to an edge
    walk: Callable[[FloatArray, FloatArray], float]  # its cost, or infinity


def find_jumps(ground: Ground, body: Jumper) -> list[Jump]:
    """Jumps that are clear, useful and well apart. Those from the longest edges are preferred."""
    jumps: list[Jump] = []
    spacing = SPACING * body.radius
    taken: dict[tuple[int, int], list[FloatArray]] = {}
    landings: dict[bytes, list[float]] = {}  # by take-off: the heights that it has got to
    for edge, start, end in _clear_flights(ground, body):
        reached = landings.setdefault(edge.tobytes(), [])
        if any(abs(height - end[2]) < body.height / 2 for height in reached):
            continue
        if not (ground.can_stand(end, end) and ground.can_stand(start, edge)):
            continue
        reached.append(end[2])
        drop = start[2] - end[2]
        goes_down, goes_up = (
            drop <= body.max_drop + ground.slack,
            drop <= body.max_rise + ground.slack,
        )
        ends = np.array([start, end] if goes_down else [end, start])
        x, y = (math.floor(middle / spacing) for middle in (start[:2] + end[:2]) / 2)
        near = [other for dx, dy in NEIGHBOURS for other in taken.get((x + dx, y + dy), ())]
        if any(_are_alike(ends, other, body) for other in near):
            continue
        if ground.walk(*ends) > MIN_DETOUR * np.abs(end - start).sum():
            jumps.append(Jump(ends[0], ends[1], bool(goes_down and goes_up)))
            taken.setdefault((x, y), []).extend([ends, ends[::-1]])
    return jumps


def _are_alike(ends: FloatArray, other: FloatArray, body: Jumper) -> bool:
    """Whether two jumps go the same way between the same floors, near each other."""
    apart = np.abs(ends - other)
    ways = (ends[1] - ends[0]) * (other[1] - other[0])
    is_near = apart[:, :2].max() < SPACING * body.radius / 2 and apart[:, 2].max() < 2 * body.radius
    return bool(is_near and ways[0] + ways[1] > 0)


def _take_offs(borders: FloatArray, spacing: float) -> tuple[FloatArray, FloatArray]:
    """Points along the borders, and the level directions that lead off the ground there."""
    spans = borders[:, 1] - borders[:, 0]
    lengths = np.sqrt(spans[:, 0] * spans[:, 0] + spans[:, 1] * spans[:, 1])
    order = np.argsort(-lengths, kind="stable")
    counts = np.ceil(lengths[order] / spacing)
    if counts.sum() > MAX_TAKE_OFFS:
        raise InputError("radius is too small for a mesh with so many ledges; raise it")
    owners = np.repeat(order, counts.astype(np.intp))
    firsts = np.repeat(np.cumsum(counts) - counts, counts.astype(np.intp))
    shares = (np.arange(len(owners)) - firsts + 0.5) / np.ceil(lengths[owners] / spacing)
    outward = spans[owners][:, (1, 0, 2)] * (1, -1, 0) / lengths[owners, None]
    return borders[owners, 0] + shares[:, None] * spans[owners], outward


def _clear_flights(ground: Ground, body: Jumper) -> Iterator[FloatArray]:
    """Each flight's point of the edge, start and end, nearest first. No end is the higher."""
    count = min(math.ceil(body.max_gap / (LANDING_STRIDE * body.radius)), MAX_LANDINGS)
    gaps = np.arange(count + 1) * body.max_gap / max(count, 1)
    edges, outward = _take_offs(ground.borders, SPACING * body.radius)
    starts = edges - STAND_OFF * body.radius * outward
    rows, heights = ground.floors_at(starts[:, :2])
    order = np.argsort(-np.abs(heights - edges[rows, 2]), kind="stable")
    for row, height in zip(rows[order].tolist(), heights[order].tolist(), strict=True):
        starts[row, 2] = height if abs(height - edges[row, 2]) < body.height / 2 else starts[row, 2]
    ends = edges[:, None] + (gaps + STAND_OFF * body.radius)[:, None] * outward[:, None]
    tried, heights = ground.floors_at(ends.reshape(-1, 3)[:, :2])
    rows = tried // len(gaps)
    ends = np.column_stack([ends.reshape(-1, 3)[tried, :2], heights])
    drops = starts[rows, 2] - heights
    is_near = (drops >= -ground.slack) & (drops <= max(body.max_drop, body.max_rise) + ground.slack)
    flights = np.stack([edges[rows], starts[rows], ends], axis=1)[is_near]
    heads = np.column_stack([flights[:, 2, :2], flights[:, 1, 2] + body.height])
    feet = flights[:, 1] + (0, 0, FOOT_ROOM * body.height)
    space = Clearance(ground.scenery)
    is_clear = space.are_clear(feet, heads, body.radius)
    is_clear &= space.are_clear(flights[:, 2] + (0, 0, FOOT_ROOM * body.height), heads, body.radius)
    yield from flights[is_clear]
