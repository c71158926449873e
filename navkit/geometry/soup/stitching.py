"""Joins triangles in space along their edges. A corner's third number is its height."""

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.soup.planes import plan_areas
from navkit.geometry.spatial.pairs import first_equal_rows, opposite_edges, points_near_segments

NO_TWIN = -1
MAX_ROUNDS = 4
# In tolerances. Heights get more, since a slope magnifies an error in plan.
WELD_DISTANCE, SPLIT_DISTANCE, WELD_HEIGHT = 4, 2, 10
MIN_KEPT_WIDTH = 1e-3


def number_corners(corners: FloatArray) -> IntArray:
    """For corner 3f + n, the first corner that is at the same place."""
    return np.asarray(first_equal_rows(corners.reshape(-1, 3)))


def following(edges: IntArray) -> IntArray:
    return np.asarray(edges + np.array([1, 1, -2])[edges % 3])


def edge_corners(edges: IntArray) -> IntArray:
    """Edge 3f + n runs from the corner of that number to the one that follows it."""
    return np.column_stack([edges, following(edges)])


def pair_edges(corners: FloatArray) -> IntArray:
    """For edge 3f + n of anticlockwise faces, the one that runs the other way, or NO_TWIN."""
    return np.asarray(opposite_edges(number_corners(corners)))


def wider_than(corners: FloatArray, width: float) -> FloatArray:
    """Those that run anticlockwise and are no slivers in plan."""
    runs, rises = (numbers - numbers[[2, 0, 1]] for numbers in corners.T[:2].copy())
    longest = np.sqrt((runs * runs + rises * rises).max(axis=0))
    return np.asarray(corners[2 * plan_areas(corners) > width * longest])


def stitch(corners: FloatArray, tolerance: float) -> tuple[FloatArray, IntArray]:
    """Closes cracks and T-junctions. Returns the faces and their twins.

    Borders that meet in plan come to share their corners there at any height, so that the two
    sides of a ledge lie on exactly one line.
    """
    twins = pair_edges(corners)
    for _ in range(MAX_ROUNDS if len(corners) else 0):
        flaws = _flawed_places(corners, twins, tolerance)
        if len(flaws) == 0:
            break
        mended = _weld(corners, _borders_from(flaws, corners, twins), tolerance)
        if not np.array_equal(mended, corners):
            mended = wider_than(mended, MIN_KEPT_WIDTH * tolerance)
            twins = pair_edges(mended)
        mended = _split_borders(mended, _borders_from(flaws, mended, twins), tolerance)
        if np.array_equal(mended, corners):
            break
        corners = wider_than(mended, MIN_KEPT_WIDTH * tolerance)
        twins = pair_edges(corners)
    return corners, twins


def _flawed_places(corners: FloatArray, twins: IntArray, tolerance: float) -> FloatArray:
    """In plan, the starts of borders that come near others but to join them or make a ledge."""
    points, borders = corners.reshape(-1, 3), np.flatnonzero(twins == NO_TWIN)
    starts, ends = points.take(borders, axis=0), points.take(following(borders), axis=0)
    reach = WELD_DISTANCE * tolerance
    edges, met = points_near_segments(starts[:, :2], ends[:, :2], starts[:, :2], reach)
    near = starts.take(met, axis=0)
    x, y, rise = (near - starts.take(edges, axis=0)).T
    beyond_x, beyond_y, _ = (near - ends.take(edges, axis=0)).T
    is_step = (rise != 0) & (np.abs(rise) <= WELD_HEIGHT * tolerance)
    is_at_start = (x == 0) & (y == 0) & ~is_step
    is_at_end = (beyond_x == 0) & (beyond_y == 0) & (x * x + y * y > reach * reach)
    is_flawed = ~(is_at_start | is_at_end)
    return np.asarray(starts[np.union1d(edges[is_flawed], met[is_flawed]), :2])


def _borders_from(places: FloatArray, corners: FloatArray, twins: IntArray) -> IntArray:
    borders = np.flatnonzero(twins == NO_TWIN)
    tails = corners.reshape(-1, 3).take(borders, axis=0)[:, :2]
    return np.asarray(
        borders[first_equal_rows(np.vstack([places, tails]))[len(places) :] < len(places)]
    )


def _weld(corners: FloatArray, borders: IntArray, tolerance: float) -> FloatArray:
    points, numbers = corners.reshape(-1, 3), number_corners(corners)
    loose = np.unique(numbers[borders])
    spots = points[loose, :2]
    own, near = points_near_segments(spots, spots, spots, WELD_DISTANCE * tolerance)
    if len(own) == len(loose):  # each is near only itself
        return corners
    order = np.lexsort(points[loose].T[::-1])  # so that the order of the faces does not matter
    loose, (own, near) = loose[order], np.argsort(order)[[own, near]]
    places = points[loose]
    leaders = np.arange(len(loose))
    np.minimum.at(leaders, own, near)
    while (leaders != leaders[leaders]).any():
        leaders = leaders[leaders]
    order = np.lexsort((places[:, 2], leaders))
    is_first = np.diff(leaders[order], prepend=-1) != 0
    is_first[1:] |= np.diff(places[order, 2]) > WELD_HEIGHT * tolerance
    welded = points.copy()
    welded[loose, :2] = places[leaders, :2]
    welded[loose[order], 2] = places[order, 2][is_first][np.cumsum(is_first) - 1]
    return np.asarray(welded[numbers].reshape(-1, 3, 3))


def _split_borders(corners: FloatArray, borders: IntArray, tolerance: float) -> FloatArray:
    """At each corner of another border that they pass in plan."""
    points = corners.reshape(-1, 3)
    starts, ends = points[borders], points[following(borders)]
    tails, heads = starts[:, :2], ends[:, :2]
    stops = tails[first_equal_rows(tails) == np.arange(len(tails))]
    edges, met = points_near_segments(tails, heads, stops, SPLIT_DISTANCE * tolerance)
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
    if len(edges) == 0:
        return corners, np.arange(len(corners))
    sides: dict[int, list[list[FloatArray]]] = {}
    for edge, cut in zip(edges.tolist(), cuts, strict=True):
        sides.setdefault(edge // 3, [[], [], []])[edge % 3].append(cut)
    whole = np.delete(np.arange(len(corners)), edges // 3)
    pieces, parents = [corners[whole]], [whole]
    for face, stops in sides.items():
        pieces.append(np.array(_fan_out(corners[face], stops)))
        parents.append(np.full(len(pieces[-1]), face))
    return np.concatenate(pieces), np.concatenate(parents)


def _fan_out(face: FloatArray, stops: list[list[FloatArray]]) -> list[list[FloatArray]]:
    rim = [point for corner, side in zip(face, stops, strict=True) for point in (corner, *side)]
    hub = face.mean(axis=0)
    return [[start, end, hub] for start, end in zip(rim, [*rim[1:], rim[0]], strict=True)]
