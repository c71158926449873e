"""Reads triangles that are a navmesh already, such as Recast, Unity and Blender export.

Every face is kept, however steep. Seams between tiles are welded where they meet in plan. If there
are cracks or overlaps too, or the caller allows steps, the baker joins the faces.

Scenery that is read with a `headroom` is baked. Otherwise its gentle faces are the ground.
"""

import numpy as np

from navkit.baking.cracks import has_cracks
from navkit.baking.shells import find_shells
from navkit.baking.walker import Walker
from navkit.formats.level import SCENERY_MAX_SLOPE, Surface
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.soup.floors import Floors, walkable_floors
from navkit.geometry.soup.height_gaps import height_gaps
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.geometry.soup.planes import gradients, normals
from navkit.geometry.spatial.pairs import filter_overlapping_pairs, overlapping_pairs
from navkit.navmesh.surface.baked import baked_floors
from navkit.navmesh.surface.seams import weld_seams

ANY_SLOPE = 89.99  # degrees
STEP_OF_HEADROOM = 0.125
UPRIGHT_COSINE = 0.1  # of a face's slope
# The shares of the area that are upright in scenery: of the whole, of a shell with no bottom, and
# of a shell that is a wall by itself.
UPRIGHT_IN_ALL, UPRIGHT_IN_A_SOLID, UPRIGHT_IN_A_WALL = 0.15, 0.05, 0.9
# By default a step this low is a seam: the lesser of a length, meant as metres, and of a share of
# the mesh's size. A crack is closed if it is narrower by the last factor.
LOW_STEP, LOW_STEP_OF_EXTENT, CRACK_OF_STEP = 0.1, 0.005, 0.2


def is_scenery(corners: FloatArray) -> bool:
    """Whether the triangles plainly have walls or solids, which no navmesh has."""
    x, y, z = normals(corners)
    areas = np.sqrt(x * x + y * y + z * z)
    upright = areas * (np.abs(z) < UPRIGHT_COSINE * areas)
    if upright.sum() in (0, areas.sum()):  # if all is upright, the wrong axis is up
        return False
    if upright.sum() > UPRIGHT_IN_ALL * areas.sum():
        return True
    found = find_shells(_welded(corners))
    shells, openings = found.of_face, found.openings
    shares = np.bincount(shells, upright) / np.maximum(np.bincount(shells, areas), 1e-300)
    is_solid = (openings == -np.inf) & (shares > 0)
    is_solid |= (openings <= found.lows[:, 2]) & (shares > UPRIGHT_IN_A_SOLID)
    is_wall = (shares > UPRIGHT_IN_A_WALL) & (np.bincount(shells, _has_plumb_edge(corners)) > 1)
    return bool((is_solid & (np.bincount(shells) > 3) | is_wall).any())


def _welded(corners: FloatArray) -> IndexedTriangles:
    return IndexedTriangles.of_corners(corners).welded()


def _has_plumb_edge(corners: FloatArray) -> BoolArray:
    spans = np.abs(corners - corners[:, (1, 2, 0)])
    return np.asarray((100 * (spans[..., 0] + spans[..., 1]) < spans[..., 2]).any(axis=1))


def ready_made_floors(surface: Surface) -> tuple[Floors, IntArray]:
    """The walkable surface, and the (2, n) pairs of its faces that overlap in plan."""
    corners, max_slope = surface.corners, surface.max_slope
    is_navmesh = not is_scenery(corners)
    if not is_navmesh and max_slope is None and surface.headroom is not None:
        outward = _welded(corners[:, ::-1] if surface.up == "y" else corners)
        floors = baked_floors(outward, _crouching(surface.headroom, surface.max_step))
        return floors, overlapping_pairs(floors.corners, 0)
    if max_slope is None:
        max_slope = ANY_SLOPE if is_navmesh else SCENERY_MAX_SLOPE
    floors, pairs = walkable_floors(corners, max_slope)
    extent = float(max(np.ptp(floors.corners[..., 0]), np.ptp(floors.corners[..., 1])))
    low_step = min(LOW_STEP, LOW_STEP_OF_EXTENT * extent)
    step = low_step if surface.max_step is None else surface.max_step
    if step == 0 or (surface.max_step is None and not is_navmesh):
        return floors, pairs
    if is_navmesh:
        floors_before = floors
        floors = weld_seams(floors, min(low_step, step), _slivers(corners, floors.slack))
        pairs = pairs if floors is floors_before else overlapping_pairs(floors.corners, 0)
    walker = _joiner(step, CRACK_OF_STEP * low_step, extent)
    triangles = _welded(floors.corners)
    if surface.max_step is None and not (
        has_cracks(triangles, walker.limits(0)) or _overlap_within(floors, pairs, step)
    ):
        return floors, pairs
    floors = baked_floors(triangles, walker)
    return floors, overlapping_pairs(floors.corners, 0)


def _crouching(headroom: float, max_step: float | None) -> Walker:
    """For scenery of which only the height between floors is known: a body of half that."""
    step = STEP_OF_HEADROOM * headroom if max_step is None else max_step
    return Walker.asked(max(headroom / 2, 2 * step), step, SCENERY_MAX_SLOPE, None)


def _joiner(step: float, crack: float, extent: float) -> Walker:
    """A body that is hardly taller than its step, so that only ground within a step is covered."""
    snap = max(crack / 64, extent * 1e-7)
    return Walker(step + 4 * snap, step, ANY_SLOPE, snap, crack, snap, minds_solids=False)


def _slivers(corners: FloatArray, width: float) -> FloatArray:
    """The faces that have no width in plan, and are no part of an upright quadrilateral."""
    spans = np.abs(corners - corners[:, (1, 2, 0)])[..., :2].sum(axis=2).max(axis=1)
    is_thin = np.abs(normals(corners)[2]) <= width * spans
    return np.asarray(corners[is_thin][~_has_plumb_edge(corners[is_thin])])


def _overlap_within(floors: Floors, pairs: IntArray, step: float) -> bool:
    """Whether some face lies over another by no more than a step."""
    pairs = filter_overlapping_pairs(floors.corners, pairs, floors.slack)
    least, most, _ = height_gaps(floors.corners, gradients(floors.corners), pairs)
    return bool(((least >= -step) & (most <= step)).any())
