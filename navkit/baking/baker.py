"""Runs the stages of a bake, from the scenery's triangles to the walkable surface."""

from typing import Any, NamedTuple

import numpy as np

from navkit.baking.cracks import TOO_MUCH_DETAIL, bridge_cracks, bridges_between
from navkit.baking.facets import as_facets
from navkit.baking.flipping import Flipper
from navkit.baking.islands import find_islands
from navkit.baking.joints import Joints
from navkit.baking.partition import Partition
from navkit.baking.polygons import mesh_tiles
from navkit.baking.ramps import RampBuilder
from navkit.baking.simplifying import Simplifier
from navkit.baking.slopes import turn_gentle_up
from navkit.baking.solids import are_inside_solids
from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray, Number
from navkit.geometry.scalars import as_number
from navkit.geometry.soup.floors import as_max_slope, gradient_limit
from navkit.scheduler.progress import Progress

RESOLUTIONS_PER_HEIGHT = 8  # the default resolution, and the widest crack, are this share of a body
SNAPS_PER_RESOLUTION = 256
MAX_RESOLUTIONS_ACROSS = 200_000  # beyond this a snap nears the mesh's own tolerance
MAX_RESOLUTIONS_FROM_ORIGIN = 1_000_000_000
MAX_TILES = 2_000_000
ITEMS_PER_SLICE = 200_000
PARTITION_SHARE = 0.6  # of the whole time


class Walker(NamedTuple):
    """What a bake's bodies can walk on, and how exactly that is worked out."""

    height: float
    max_step: float
    max_slope: float  # degrees
    resolution: float
    widest_crack: float
    snap: float
    minds_solids: bool = True

    @classmethod
    def asked(
        cls, agent_height: Number, max_step: Number, max_slope: Number, resolution: Number | None
    ) -> "Walker":
        """The arguments of `NavMesh.bake`, checked."""
        height, step = as_number(agent_height, "agent_height"), as_number(max_step, "max_step")
        if height == 0:
            raise InputError("agent_height must be above zero")
        if step >= height:
            raise InputError(f"max_step must be under agent_height, {height:g}, not {step:g}")
        if resolution is None:
            resolution = height / RESOLUTIONS_PER_HEIGHT
        if as_number(resolution, "resolution") == 0:
            raise InputError("resolution must be above zero")
        detail = float(resolution)
        crack = min(detail, height / RESOLUTIONS_PER_HEIGHT)
        snap = min(detail, height / 2) / SNAPS_PER_RESOLUTION
        return cls(height, step, as_max_slope(max_slope), detail, crack, snap)

    def limits(self, rounding: float) -> Any:
        """A `Limits`, in the form in which plain Python passes a struct."""
        return {
            "height": self.height - self.snap,
            "step": self.max_step + self.snap,
            "gradient": gradient_limit(self.max_slope),
            "detail": self.resolution,
            "gap": self.widest_crack,
            "snap": self.snap,
            "rounding": rounding,
        }

    def check_size(self, low: FloatArray, high: FloatArray) -> None:
        """Refuse scenery between these corners if it is too large for the resolution."""
        unit, size = self.snap * SNAPS_PER_RESOLUTION, float((high - low).max())
        if size > MAX_RESOLUTIONS_ACROSS * unit:
            least = size / MAX_RESOLUTIONS_ACROSS
            raise InputError(
                f"the scenery is {size:g} across, which is too large for a resolution of {unit:g}; "
                f"leave out its sky or backdrop, or raise resolution to {least:.3g}"
                + " and agent_height to twice that"
                * (2 * least > self.height)
            )
        if max(-low.min(), high.max()) > MAX_RESOLUTIONS_FROM_ORIGIN * unit:
            raise InputError(
                f"the scenery is too far from the origin for a resolution of {unit:g}; "
                "move it nearer, or raise resolution"
            )


def has_cracks(gentle: FloatArray, walker: Walker) -> bool:
    """Whether a bake would bridge a crack here. The tip of a notch does not count."""
    ends = bridges_between(gentle, walker.limits(0)).reshape(-1, 2, 2, 3)
    spans = ends[:, :, 1, :2] - ends[:, :, 0, :2]
    widest = (spans * spans).sum(axis=2).max(axis=1)
    return bool((widest < 0.99 * walker.widest_crack * walker.widest_crack).any())


def bake_surface(
    scenery: FloatArray, walker: Walker, rounding: float, progress: Progress
) -> tuple[FloatArray, IntArray]:
    """The walkable triangles and their edges' twins. `scenery` is wound anticlockwise outside."""
    limits = walker.limits(rounding)
    corners = scenery.copy()
    is_gentle = turn_gentle_up(corners, limits["gradient"], rounding)
    if not is_gentle.any():
        raise InputError(
            f"every face slopes by over {walker.max_slope:g}°; check up=, or raise max_slope="
        )
    bridges = bridge_cracks(corners[is_gentle], limits)
    corners = np.concatenate([corners, bridges])
    is_gentle = np.concatenate(
        [is_gentle, turn_gentle_up(corners[len(scenery) :], np.inf, rounding)]
    )
    corners, is_gentle = as_facets(corners, is_gentle, walker.snap / 16)
    partition = Partition(corners, is_gentle, limits)
    while not partition.advance(ITEMS_PER_SLICE):
        progress(PARTITION_SHARE * partition.done)
        if partition.tiles.count > MAX_TILES:
            raise InputError(TOO_MUCH_DETAIL)
    progress(PARTITION_SHARE)
    tiles = partition.tiles
    del corners, partition
    joints = Joints(tiles)
    islands = find_islands(joints)
    is_kept = islands.widths >= walker.resolution
    if walker.minds_solids and is_kept.any():
        waists = islands.samples[is_kept] + (0, 0, walker.height / 2)
        is_kept[is_kept] = ~are_inside_solids(waists, scenery, walker.snap)
    if not is_kept.any():
        raise InputError(
            f"no ground is {walker.resolution:g} wide with {walker.height:g} of room above it; "
            "check up= and the units of agent_height, or lower resolution"
        )
    progress(0.75)
    simplifier = Simplifier(mesh_tiles(joints, is_kept[islands.of_tile]), tiles)
    del joints
    simplifier.simplify()
    Flipper(simplifier).flip_all()
    progress(0.9)
    return RampBuilder(simplifier).build()
