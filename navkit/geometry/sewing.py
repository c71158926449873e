"""Joins triangles in space along their edges. A corner's third number is its height."""

import numpy as np
import shapely

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.overlaps import plan_areas

NO_TWIN = -1
MOST_ROUNDS = 4
# In tolerances. Heights get more, since a slope magnifies an error in plan.
WELDING_REACH, SPLITTING_REACH, HEIGHT_REACH = 4, 2, 10
LEAST_KEPT_WIDTH = 1e-3


def number_corners(corners: FloatArray) -> IntArray:
    """Equal corners get equal numbers. NumPy's own way for rows is slower."""
    rows = corners.reshape(-1, 3)
    _, plan = np.unique(rows[:, 0] + 1j * rows[:, 1], return_inverse=True)
    return np.unique(plan + 1j * rows[:, 2], return_inverse=True)[1].reshape(corners.shape[:-1])


def following(edges: IntArray) -> IntArray:
    return np.asarray(edges + np.array([1, 1, -2])[edges % 3])


def pair_edges(corners: FloatArray) -> IntArray:
    """For edge 3f + n of anticlockwise faces, the one that runs the other way, or NO_TWIN."""
    starts = number_corners(corners).ravel()
    ends = starts[following(np.arange(len(starts)))]
    keys, firsts = np.unique(starts * len(starts) + ends, return_index=True)
    wanted = ends[firsts] * len(starts) + starts[firsts]
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    twins = np.full(len(starts), NO_TWIN, np.int32)
    twins[firsts] = np.where(keys[places] == wanted, firsts[places], NO_TWIN)
    return twins


def wider_than(corners: FloatArray, width: float) -> FloatArray:
    """Those that run anticlockwise and are no slivers in plan."""
    sides = corners[..., :2] - np.roll(corners[..., :2], 1, axis=1)
    longest = np.sqrt((sides * sides).sum(axis=2).max(axis=1))
    return np.asarray(corners[2 * plan_areas(corners) > width * longest])


def sew(corners: FloatArray, tolerance: float) -> tuple[FloatArray, IntArray]:
    """Closes cracks and T-junctions. Returns the faces and their twins.

    Borders that meet in plan come to share their corners there at any height, so that the two
    sides of a ledge lie on exactly one line.
    """
    twins = pair_edges(corners)
    for _ in range(MOST_ROUNDS if len(corners) else 0):
        mended = _weld(corners, twins, tolerance)
        if not np.array_equal(mended, corners):
            mended = wider_than(mended, LEAST_KEPT_WIDTH * tolerance)
            twins = pair_edges(mended)
        mended = _split_borders(mended, twins, tolerance)
        if np.array_equal(mended, corners):
            break
        corners = wider_than(mended, LEAST_KEPT_WIDTH * tolerance)
        twins = pair_edges(corners)
    return corners, twins


def _weld(corners: FloatArray, twins: IntArray, tolerance: float) -> FloatArray:
    points, numbers = corners.reshape(-1, 3), number_corners(corners).ravel()
    borders = np.flatnonzero(twins == NO_TWIN)
    loose, firsts = np.unique(numbers[borders], return_index=True)
    places = points[borders[firsts]]
    spots = np.asarray(shapely.points(places[:, :2]))
    own, near = shapely.STRtree(spots).query(spots, "dwithin", WELDING_REACH * tolerance)
    leaders = np.arange(len(loose))
    np.minimum.at(leaders, own, near)
    while (leaders != leaders[leaders]).any():
        leaders = leaders[leaders]
    order = np.lexsort((places[:, 2], leaders))
    is_first = np.diff(leaders[order], prepend=-1) != 0
    is_first[1:] |= np.diff(places[order, 2]) > HEIGHT_REACH * tolerance
    welded = np.empty((numbers.max() + 1, 3))
    welded[numbers] = points
    welded[loose, :2] = places[leaders, :2]
    welded[loose[order], 2] = places[order, 2][is_first][np.cumsum(is_first) - 1]
    return np.asarray(welded[numbers].reshape(-1, 3, 3))


def _split_borders(corners: FloatArray, twins: IntArray, tolerance: float) -> FloatArray:
    """At each corner of another border that they pass in plan."""
    points, borders = corners.reshape(-1, 3), np.flatnonzero(twins == NO_TWIN)
    starts, ends = points[borders], points[following(borders)]
    stops = np.unique(starts[:, 0] + 1j * starts[:, 1]).view(np.float64).reshape(-1, 2)
    lines = np.asarray(shapely.linestrings(np.stack([starts, ends], axis=1)[..., :2]))
    tree = shapely.STRtree(np.asarray(shapely.points(stops)))
    edges, met = tree.query(lines, "dwithin", SPLITTING_REACH * tolerance)
    spans = (ends - starts)[edges]
    lengths = np.sqrt((spans[:, :2] ** 2).sum(axis=1))
    runs = ((stops[met] - starts[edges, :2]) * spans[:, :2]).sum(axis=1) / lengths
    inner = np.flatnonzero((runs > tolerance) & (runs < lengths - tolerance))
    inner = inner[np.lexsort((runs[inner], edges[inner]))]
    cuts = np.column_stack([stops[met], starts[edges, 2] + spans[:, 2] * runs / lengths])
    return split_edges(corners, borders[edges[inner]], cuts[inner])[0]


def split_edges(
    corners: FloatArray, edges: IntArray, cuts: FloatArray
) -> tuple[FloatArray, IntArray]:
    """Put each cut on its edge; they come in order along it. Returns faces, and their parents."""
    sides: dict[int, list[list[FloatArray]]] = {}
    for edge, cut in zip(edges.tolist(), cuts, strict=True):
        sides.setdefault(edge // 3, [[], [], []])[edge % 3].append(cut)
    whole = np.setdiff1d(np.arange(len(corners)), edges // 3)
    pieces, parents = [corners[whole]], whole.tolist()
    for face, stops in sides.items():
        pieces.append(np.array(_fan_out(corners[face], stops)))
        parents += [face] * len(pieces[-1])
    return np.concatenate(pieces), np.array(parents, np.intp)


def _fan_out(face: FloatArray, stops: list[list[FloatArray]]) -> list[list[FloatArray]]:
    rim = [point for corner, side in zip(face, stops, strict=True) for point in (corner, *side)]
    hub = face.mean(axis=0)
    return [[start, end, hub] for start, end in zip(rim, [*rim[1:], rim[0]], strict=True)]
