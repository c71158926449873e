"""Runs the stages of a bake, from the scenery's triangles to the walkable surface."""

import numpy as np

from navkit.baking.cracks import TOO_MUCH_DETAIL, bridge_cracks
from navkit.baking.facets import Facets
from navkit.baking.flipping import Flipper
from navkit.baking.islands import Islands, find_islands
from navkit.baking.joints import Joints
from navkit.baking.partition import MAX_TILES, Partition
from navkit.baking.plan_mesh import PlanMesh
from navkit.baking.polygons import mesh_tiles
from navkit.baking.quads import QuadJoiner
from navkit.baking.ramps import RampBuilder
from navkit.baking.records import NOTHING
from navkit.baking.shells import find_shells
from navkit.baking.simplifying import Simplifier
from navkit.baking.slopes import turn_gentle_up
from navkit.baking.solids import Solids
from navkit.baking.tiles import Tiles
from navkit.baking.walker import Walker
from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.soup.indexed import IndexedTriangles, joined
from navkit.scheduler.progress import Progress

ITEMS_PER_SLICE = 200_000
FLATNESS = 0.25  # in snaps: how far a facet's corner may be off its plane
# The shares of the time that have passed after each stage.
FACETS_DONE, TILES_DONE, MESH_DONE, SIMPLIFYING_DONE = 0.15, 0.7, 0.85, 0.95


def bake_surface(
    scenery: IndexedTriangles, walker: Walker, rounding: float, progress: Progress
) -> tuple[FloatArray, IntArray]:
    """The walkable triangles, and their edges' twins. `scenery` must be welded.

    Each stage's arrays are let go as soon as the next has read them.
    """
    partition, solids = _set_up_partition(scenery, walker, rounding)
    tiles = _cut_into_tiles(partition, progress)
    del partition
    joints = Joints(tiles)
    mesher = mesh_tiles(joints, _are_tiles_kept(find_islands(joints), solids, walker))
    planes = tiles.planes
    del tiles, joints, solids
    mesh = PlanMesh(mesher, planes, walker.limits(rounding))
    del mesher
    progress(MESH_DONE)
    Simplifier(mesh).simplify()
    mesh.drop_removed_faces()
    Flipper(mesh).flip_all()
    progress(SIMPLIFYING_DONE)
    return RampBuilder(mesh).build()


def _set_up_partition(
    scenery: IndexedTriangles, walker: Walker, rounding: float
) -> tuple[Partition, Solids]:
    """Find what may be floor, bridge its cracks, and make facets of all the triangles."""
    limits, shells = walker.limits(rounding), find_shells(scenery)
    solids = Solids(scenery, shells, walker.snap)
    turned = scenery._replace(faces=scenery.faces.copy())
    facings = turn_gentle_up(turned, limits["gradient"], rounding)
    is_floor = facings != 0
    if not is_floor.any():
        raise InputError(
            f"every face slopes by over {walker.max_slope:g}°; check up=, or raise max_slope="
        )
    if walker.minds_solids:
        is_floor &= ~solids.are_undersides(facings)
    floors = turned._replace(faces=turned.faces.compress(is_floor, axis=0))
    bridges, bridge_neighbors = _as_triangles(bridge_cracks(floors, limits), len(is_floor))
    is_floor = np.concatenate([is_floor, turn_gentle_up(bridges, np.inf, rounding) != 0])
    triangles = joined([turned, bridges])
    joiner = QuadJoiner(triangles, is_floor, FLATNESS * walker.snap)
    corners, is_floor = joiner.facets(np.vstack([shells.neighbors, bridge_neighbors]))
    return Partition(Facets(triangles.points, corners, walker.snap), is_floor, limits), solids


def _as_triangles(quads: FloatArray, first: int) -> tuple[IndexedTriangles, IntArray]:
    """The halves of (n, 4, 3) quadrilaterals, and their neighbours, numbered from `first`."""
    numbers = np.arange(4 * len(quads), dtype=np.int32).reshape(-1, 4)
    faces = numbers.take((0, 1, 2, 0, 2, 3), axis=1).reshape(-1, 3)
    neighbors = np.full(faces.shape, NOTHING, np.int32)
    neighbors[:, 0] = first + (np.arange(len(faces)) ^ 1)
    return IndexedTriangles(quads.reshape(-1, 3), faces), neighbors


def _cut_into_tiles(partition: Partition, progress: Progress) -> Tiles:
    progress(FACETS_DONE)
    while not partition.advance(ITEMS_PER_SLICE):
        progress(FACETS_DONE + (TILES_DONE - FACETS_DONE) * min(partition.done, 1))
        if partition.tiles.count > MAX_TILES:
            raise InputError(TOO_MUCH_DETAIL)
    progress(TILES_DONE)
    return partition.tiles


def _are_tiles_kept(islands: Islands, solids: Solids, walker: Walker) -> BoolArray:
    """By tile: whether its island is wide enough, and outside every solid."""
    is_kept = islands.widths >= walker.resolution
    if walker.minds_solids and is_kept.any():
        waists = islands.samples[is_kept] + (0, 0, walker.height / 2)
        is_kept[is_kept] = ~solids.contain(waists)
    if not is_kept.any():
        raise InputError(
            f"no ground is {walker.resolution:g} wide with {walker.height:g} of room above it; "
            "check up= and the units of agent_height, or lower resolution"
        )
    return is_kept.take(islands.of_tile)
