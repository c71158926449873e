"""Turns an outline into the constrained Delaunay triangulation of its ground.

Points within the tolerance are welded, and pythoncdt triangulates the whole plane. If segments
cross, or a point all but touches one, they are split there and triangulated again. The faces that
are not ground are then dropped.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pythoncdt
from pythoncdt import IntersectingConstraintEdges as Crossings

from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.soup.stitching import edge_corners
from navkit.geometry.spatial.box_tree import hilbert_order
from navkit.geometry.spatial.pairs import points_near_segments
from navkit.navmesh.building.adjacency import find_edges, find_twins, label_components, twins_among
from navkit.navmesh.building.measures import (
    centroids,
    has_slivers,
    middles_of_largest,
    size_and_offset,
)
from navkit.navmesh.building.noding import CDT_INDEX, join_crossings, weld_segments
from navkit.navmesh.building.outline import Outline, check_size
from navkit.navmesh.building.refine import Refiner
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh

# The tolerance is this share of the map's size, or the next share of its largest coordinate if that
# is more.
TOLERANCE_OF_EXTENT = 1e-10
TOLERANCE_OF_OFFSET = 64 * np.finfo(np.float64).eps
MIN_MAP_SIZE = 1e-12  # in the map's units
SUPER_VERTICES = 3  # pythoncdt starts with a triangle round everything


@dataclass
class Triangulation:
    """Triangles over the whole plane, on both sides of the walls."""

    points: FloatArray  # (n, 2)
    faces: IntArray  # (m, 3) rows of `points`
    twins: IntArray  # by edge: the same edge in the next face, or WALL at the outer rim
    is_wall: BoolArray  # by edge: whether it lies on an input segment

    def segments(self, edges: IntArray) -> FloatArray:
        return self.points.take(self.faces.take(edge_corners(edges)), axis=0)

    def components(self) -> tuple[IntArray, FloatArray]:
        """Number the sets of faces that walls divide.

        Returns each face's set, and for each set the centroid of its largest face.
        """
        labels = label_components(np.where(self.is_wall, WALL, self.twins))
        return labels, middles_of_largest(self.points, self.faces.ravel(), labels)


class NoGroundError(InputError):
    """No face is left to stand on. An edit may cause that, and then catches this."""


def triangulate(outline: Outline) -> TriangleMesh:
    """The ground's faces, refined for bodies of any radius and in Hilbert order."""
    segments = np.concatenate([outline.borders, outline.thin_walls])
    check_size(len(segments))
    tolerance = tolerance_for(segments)
    triangulation = triangulate_crossing_segments(segments, tolerance)
    is_ground = _ground_faces(triangulation, outline)
    is_seam = _seams(triangulation, is_ground, outline.thin_walls, tolerance)
    if is_seam.any():
        kept = triangulation.is_wall & np.repeat(is_ground, 3) & ~is_seam
        triangulation = triangulate_segments(
            triangulation.segments(np.flatnonzero(kept)), tolerance
        )
        is_ground = _ground_faces(triangulation, outline)
    if not is_ground.any():
        raise NoGroundError("the walkable ground is too thin to stand on")
    twins = np.where(triangulation.is_wall, WALL, triangulation.twins)
    mesh = _select(
        triangulation.points, triangulation.faces, twins, np.flatnonzero(is_ground), tolerance
    )
    Refiner(mesh).refine()
    return sort_faces(mesh)[0]


def sort_faces(mesh: TriangleMesh) -> tuple[TriangleMesh, IntArray]:
    """Copy a mesh in Hilbert order, so that faces near each other are near in memory.

    Returns the copy, and the old number of each of its faces.
    """
    points, starts, twins = mesh.tables()
    order = hilbert_order(centroids(points, starts))
    return _select(points, starts.reshape(-1, 3), twins, order, mesh.precision), order


def tolerance_for(segments: FloatArray) -> float:
    """The length below which differences count as rounding, on a map with these points."""
    extent, offset = size_and_offset(segments)
    tolerance = max(extent * TOLERANCE_OF_EXTENT, offset * TOLERANCE_OF_OFFSET)
    if extent < max(MIN_MAP_SIZE, 1e4 * tolerance):
        raise InputError(
            f"the map is only {extent:g} across, which is lost in rounding where it lies"
        )
    return float(tolerance)


def triangulate_crossing_segments(segments: FloatArray, tolerance: float) -> Triangulation:
    """Segments that cross, or touch but for rounding, get a vertex in common."""
    try:
        triangulation = triangulate_segments(segments, tolerance, Crossings.NOT_ALLOWED)
        if not has_slivers(
            triangulation.points, triangulation.faces.ravel(), triangulation.is_wall, tolerance
        ):
            return triangulation
    except RuntimeError:  # two segments cross
        pass
    return triangulate_segments(join_crossings(segments, tolerance), tolerance)


def triangulate_segments(
    segments: FloatArray,
    tolerance: float,
    crossings: Crossings = Crossings.TRY_RESOLVE,
) -> Triangulation:
    """Triangulate the plane, with each segment as a constrained edge."""
    points, pairs = weld_segments(segments, tolerance)
    # Its stubs ask for a `Buffer`, which arrays are not declared to be before Python 3.12.
    cdt: Any = pythoncdt.Triangulation(pythoncdt.VertexInsertionOrder.AUTO, crossings, 0.0)
    cdt.insert_vertices(points)
    cdt.insert_edges(pairs.astype(CDT_INDEX))
    triangles = cdt.triangles_array()
    faces = triangles["vertices"].astype(np.int32)
    neighbors = triangles["neighbors"].astype(np.int32).ravel()
    is_wall = find_edges(faces.ravel(), pairs + SUPER_VERTICES)
    if is_wall.sum() != 2 * len(pairs):  # some were split; asking for the pieces is slow
        is_wall = find_edges(faces.ravel(), np.array(sorted((e.v1, e.v2) for e in cdt.fixed_edges)))
    points = cdt.vertices_array().view(np.float64).reshape(-1, 2)
    return Triangulation(points, faces, find_twins(faces.ravel(), neighbors), is_wall)


def _ground_faces(triangulation: Triangulation, outline: Outline) -> BoolArray:
    labels, middles = triangulation.components()
    is_ground = np.ones(len(middles), bool)
    is_ground[labels[np.flatnonzero(triangulation.twins == WALL) // 3]] = False
    is_ground[is_ground] = outline.is_ground(middles[is_ground])
    return np.asarray(is_ground[labels])


def _seams(
    triangulation: Triangulation, is_ground: BoolArray, thin_walls: FloatArray, tolerance: float
) -> BoolArray:
    """Mark the constrained edges that have ground on both sides and are not thin walls."""
    is_seam: BoolArray = (
        triangulation.is_wall & np.repeat(is_ground, 3) & is_ground[triangulation.twins // 3]
    )
    suspects = np.flatnonzero(is_seam)
    if len(suspects) and len(thin_walls):
        middles = triangulation.segments(suspects).mean(axis=1)
        _, walled = points_near_segments(
            thin_walls[:, 0], thin_walls[:, 1], middles, 16 * tolerance
        )
        is_seam[suspects[walled]] = False
    return is_seam


def _select(
    points: FloatArray, faces: IntArray, twins: IntArray, chosen: IntArray, tolerance: float
) -> TriangleMesh:
    """A mesh of the chosen faces, in that order."""
    corners = faces.take(chosen, axis=0).ravel()
    return TriangleMesh(points, corners, twins_among(twins, chosen), tolerance)
