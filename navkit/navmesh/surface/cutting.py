"""Cuts the faces of a stacked mesh along lines in plan.

The triangulation library works in a plane, so the faces are sorted into layers in which none
overlap. Each layer is cut by itself, and the pieces are then joined across the old portals.
"""

import itertools
from typing import NamedTuple

import numpy as np
import shapely

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.soup.stitching import following, split_edges
from navkit.geometry.spatial.pairs import overlapping_pairs
from navkit.navmesh.building.noding import join_crossings
from navkit.navmesh.building.triangulate import Triangulation, triangulate_crossing_segments
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh

CUT_DISTANCE = 8  # in tolerances: a line this near to a face cuts it


class CutFaces(NamedTuple):
    """The triangles that a mesh has been cut into."""

    corners: FloatArray  # (n, 3, 2)
    twins: IntArray  # by edge: the same edge in the next piece, or WALL
    source_faces: IntArray  # by piece: the face that it is part of, in rising order
    sample_points: FloatArray  # by piece: a point of that face, on the same side of every line


def cut(mesh: TriangleMesh, lines: FloatArray) -> CutFaces:
    """Cut every face along the (n, 2, 2) segments that cross it."""
    points, starts, twins = mesh.tables()
    faces, tolerance = points[starts].reshape(-1, 3, 2), mesh.precision
    tree = shapely.STRtree(np.asarray(shapely.polygons(faces)))
    line_of, face_of = tree.query(
        np.asarray(shapely.linestrings(lines)), "dwithin", CUT_DISTANCE * tolerance
    )
    met = np.unique(face_of)
    whole = np.setdiff1d(np.arange(len(faces)), met)
    parts = [(faces[whole], whole, faces[whole].mean(axis=1))]
    for layer in _layers(faces, met, tolerance):
        near = lines[np.unique(line_of[np.isin(face_of, layer)])]
        parts.append(_cut_layer(faces, layer, near, tolerance))
    corners, source_faces, sample_points = map(np.concatenate, zip(*parts, strict=True))

    seams = _Seams(faces, twins, tolerance)
    corners, parents = split_edges(corners, *seams.missing_stops(corners, source_faces))
    order = np.argsort(source_faces[parents], kind="stable")
    corners, parents = corners[order], parents[order]
    return CutFaces(
        corners,
        seams.twins(corners, source_faces[parents]),
        source_faces[parents],
        sample_points[parents],
    )


def _layers(faces: FloatArray, chosen: IntArray, tolerance: float) -> list[IntArray]:
    """Sort the chosen faces into layers. Each takes the first in which it overlaps nothing."""
    numbers = [0] * len(chosen)
    pairs = sorted(overlapping_pairs(faces[chosen], tolerance)[::-1].T.tolist())
    for face, its_pairs in itertools.groupby(pairs, lambda pair: pair[0]):
        taken = {numbers[earlier] for _, earlier in its_pairs}
        numbers[face] = min(set(range(len(taken) + 1)) - taken)
    return [chosen[np.equal(numbers, number)] for number in sorted(set(numbers))]


def _cut_layer(
    faces: FloatArray, layer: IntArray, lines: FloatArray, tolerance: float
) -> tuple[FloatArray, IntArray, FloatArray]:
    """The corners, source faces and sample points of one layer's pieces."""
    edges = faces[layer][:, [(0, 1), (1, 2), (2, 0)]].reshape(-1, 2, 2)
    triangulation = _triangulate_with_borders(edges, lines, tolerance)
    regions, middles = triangulation.components()
    tree = shapely.STRtree(np.asarray(shapely.polygons(faces[layer])))
    inside, holders = tree.query(np.asarray(shapely.points(middles)), "intersects")
    source_faces = np.full(len(middles), -1)
    np.maximum.at(source_faces, inside, layer[holders])  # the tree's own order differs by platform
    source_faces[regions[np.flatnonzero(triangulation.twins == WALL) // 3]] = -1
    kept = source_faces[regions] >= 0
    return (
        triangulation.points[triangulation.faces[kept]],
        source_faces[regions[kept]],
        middles[regions[kept]],
    )


def _pair(starts: IntArray, ends: IntArray) -> IntArray:
    """The twin of each edge from `starts` to `ends`, or WALL."""
    keys, wanted = starts << 32 | ends, ends << 32 | starts
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    is_paired = (keys[found] == wanted) & (found[found] == np.arange(len(keys))) & (starts != ends)
    return np.where(is_paired, found, WALL).astype(np.int32)


class _Seams:
    """Joins pieces across the mesh's portals, whose two sides may have been cut differently."""

    def __init__(self, faces: FloatArray, twins: IntArray, tolerance: float) -> None:
        self._points, self._twins, self._tolerance = faces.reshape(-1, 2), twins, tolerance

    def missing_stops(
        self, corners: FloatArray, source_faces: IntArray
    ) -> tuple[IntArray, FloatArray]:
        """The edges that pass a vertex of the portal's other side, and those vertices."""
        edges, stops, places = self._stops(
            corners, source_faces, self._inner_twins(corners, source_faces)
        )
        is_long = np.abs(stops[:, 0] - stops[:, 1]) > 1
        missing = [
            (edge, stop)
            for edge, (first, last) in zip(
                edges[is_long].tolist(), stops[is_long].tolist(), strict=True
            )
            for stop in range(first, last, 1 if last > first else -1)[1:]
        ]
        split, cuts = np.array(missing, np.intp).reshape(-1, 2).T
        return split, places[cuts]

    def twins(self, corners: FloatArray, source_faces: IntArray) -> IntArray:
        twins = self._inner_twins(corners, source_faces)
        edges, stops, _ = self._stops(corners, source_faces, twins)
        beyond = _pair(*stops.T)
        twins[edges] = np.where(beyond == WALL, WALL, edges[beyond])
        return twins

    def _inner_twins(self, corners: FloatArray, source_faces: IntArray) -> IntArray:
        """The twins among the pieces of each face."""
        _, plan = np.unique(corners[..., 0] + 1j * corners[..., 1], return_inverse=True)
        starts = np.unique(np.repeat(source_faces, 3) << 32 | plan.ravel(), return_inverse=True)[1]
        return _pair(starts, starts[following(np.arange(len(starts)))])

    def _stops(
        self, corners: FloatArray, source_faces: IntArray, inner_twins: IntArray
    ) -> tuple[IntArray, IntArray, FloatArray]:
        """The edges on portals; their ends, numbered along each portal; and each number's point."""
        edges = np.flatnonzero(inner_twins == WALL)
        ends = corners.reshape(-1, 2)[np.column_stack([edges, following(edges)])]
        sides = self._side_under(ends, source_faces[edges // 3])
        is_open = self._twins[sides] != WALL
        edges, ends, sides = edges[is_open], ends[is_open].reshape(-1, 2), sides[is_open]
        portals = np.repeat(np.minimum(sides, self._twins[sides]), 2)
        runs = ((ends - self._points[portals]) * self._headings(portals)).sum(axis=1)
        order = np.lexsort((runs, portals))
        is_new = np.diff(portals[order], prepend=-1) != 0
        is_new[1:] |= np.diff(runs[order]) > CUT_DISTANCE * self._tolerance
        stops = np.empty(len(order), np.intp)
        stops[order] = np.cumsum(is_new) - 1
        return edges, stops.reshape(-1, 2), ends[order][is_new]

    def _headings(self, sides: IntArray) -> FloatArray:
        spans = self._points[following(sides)] - self._points[sides]
        return np.asarray(spans / np.sqrt((spans * spans).sum(axis=-1, keepdims=True)))

    def _side_under(self, ends: FloatArray, source_faces: IntArray) -> IntArray:
        """The side of its source face along which each edge lies."""
        sides = 3 * source_faces[:, None] + np.arange(3)
        offsets, headings = (
            ends[:, :, None] - self._points[sides][:, None],
            self._headings(sides)[:, None],
        )
        asides = offsets[..., 0] * headings[..., 1] - offsets[..., 1] * headings[..., 0]
        return np.asarray(3 * source_faces + np.abs(asides).max(axis=1).argmin(axis=1))


def _triangulate_with_borders(
    edges: FloatArray, borders: FloatArray, tolerance: float
) -> Triangulation:
    if len(borders) == 0:
        return triangulate_crossing_segments(edges, tolerance)
    tree = shapely.STRtree(np.asarray(shapely.linestrings(edges)))
    lines = np.asarray(shapely.linestrings(borders))
    is_met = np.zeros(len(edges), bool)
    is_met[tree.query(lines, predicate="dwithin", distance=CUT_DISTANCE * tolerance)[1]] = True
    joined = join_crossings(np.concatenate([edges[is_met], borders]), tolerance)
    return triangulate_crossing_segments(np.concatenate([edges[~is_met], joined]), tolerance)
