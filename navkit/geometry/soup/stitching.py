"""Joins 3D triangles along their edges, closing the cracks and T-junctions between them.

A border is an edge that has no twin: no other face has the same edge running the other way. Corners
of borders that nearly meet are welded, and a border that passes another's corner is split there.
"""

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.soup.planes import plan_areas
from navkit.geometry.spatial.pairs import first_equal_rows, opposite_edges, points_near_segments

NO_TWIN = -1
MAX_ROUNDS = 4  # one repair can expose another flaw
# In multiples of the tolerance. Heights get more, since a slope magnifies an error in plan.
WELD_DISTANCE, SPLIT_DISTANCE, WELD_HEIGHT = 4, 2, 10
MIN_KEPT_WIDTH = 1e-3  # in tolerances: a face that a repair leaves thinner than this is dropped


def number_corners(corners: FloatArray) -> IntArray:
    """For each corner, the number of the first corner that is at exactly the same point."""
    return np.asarray(first_equal_rows(corners.reshape(-1, 3)))


def following(edges: IntArray) -> IntArray:
    """For each edge or corner, the next one round its face."""
    return np.asarray(edges + np.array([1, 1, -2])[edges % 3])


def edge_corners(edges: IntArray) -> IntArray:
    """The corners at the start and end of each edge, as an (n, 2) array."""
    return np.column_stack([edges, following(edges)])


def pair_edges(corners: FloatArray) -> IntArray:
    """For each edge of anticlockwise faces, the edge that runs the other way, or NO_TWIN."""
    return np.asarray(opposite_edges(number_corners(corners)))


def wider_than(corners: FloatArray, width: float) -> FloatArray:
    """The faces that run anticlockwise, and are more than `width` across in plan."""
    runs, rises = (numbers - numbers[[2, 0, 1]] for numbers in corners.T[:2].copy())
    longest = np.sqrt((runs * runs + rises * rises).max(axis=0))
    return np.asarray(corners[2 * plan_areas(corners) > width * longest])


def stitch(corners: FloatArray, tolerance: float) -> tuple[FloatArray, IntArray]:
    """Close cracks and T-junctions. Returns the new faces and their twins.

    Borders that meet in plan come to share their corners in plan whatever their heights, so that
    the top and the foot of a ledge lie on exactly one line.
    """
    twins = pair_edges(corners)
    for _ in range(MAX_ROUNDS if len(corners) else 0):
        flaws = _flawed_points(corners, twins, tolerance)
        if len(flaws) == 0:
            break
        stitched = _weld(corners, _borders_from(flaws, corners, twins), tolerance)
        if not np.array_equal(stitched, corners):
            stitched = wider_than(stitched, MIN_KEPT_WIDTH * tolerance)
            twins = pair_edges(stitched)
        stitched = _split_borders(stitched, _borders_from(flaws, stitched, twins), tolerance)
        if np.array_equal(stitched, corners):
            break
        corners = wider_than(stitched, MIN_KEPT_WIDTH * tolerance)
        twins = pair_edges(corners)
    return corners, twins


def _flawed_points(corners: FloatArray, twins: IntArray, tolerance: float) -> FloatArray:
    """The starts, in plan, of the borders that need repair.

    A border needs it if it comes near another, without either joining it exactly or forming a ledge
    with it.
    """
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


def _borders_from(targets: FloatArray, corners: FloatArray, twins: IntArray) -> IntArray:
    """The borders that start at one of the `targets` in plan."""
    borders = np.flatnonzero(twins == NO_TWIN)
    tails = corners.reshape(-1, 3).take(borders, axis=0)[:, :2]
    return np.asarray(
        borders[first_equal_rows(np.vstack([targets, tails]))[len(targets) :] < len(targets)]
    )


def _weld(corners: FloatArray, borders: IntArray, tolerance: float) -> FloatArray:
    """Move the nearly equal starts of these borders to one point, and one height for each floor."""
    points, numbers = corners.reshape(-1, 3), number_corners(corners)
    loose = np.unique(numbers[borders])
    plan = points[loose, :2]
    own, near = points_near_segments(plan, plan, plan, WELD_DISTANCE * tolerance)
    if len(own) == len(loose):  # each is near only itself
        return corners
    order = np.lexsort(points[loose].T[::-1])  # so that the order of the faces does not matter
    loose, (own, near) = loose[order], np.argsort(order)[[own, near]]
    targets = points[loose]
    leaders = np.arange(len(loose))
    np.minimum.at(leaders, own, near)
    while (leaders != leaders[leaders]).any():
        leaders = leaders[leaders]
    order = np.lexsort((targets[:, 2], leaders))
    is_first = np.diff(leaders[order], prepend=-1) != 0
    is_first[1:] |= np.diff(targets[order, 2]) > WELD_HEIGHT * tolerance
    welded = points.copy()
    welded[loose, :2] = targets[leaders, :2]
    welded[loose[order], 2] = targets[order, 2][is_first][np.cumsum(is_first) - 1]
    return np.asarray(welded[numbers].reshape(-1, 3, 3))


def _split_borders(corners: FloatArray, borders: IntArray, tolerance: float) -> FloatArray:
    """Split each of these borders wherever it passes the corner of another in plan."""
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
    """Split each edge at the point in the same row of `cuts`. An edge's cuts must be in order.

    Returns the new faces, and for each the index of the face that it came from.
    """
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
    """Triangles from the centre of a face to its outline, with the `stops` added on each side."""
    outline = [point for corner, side in zip(face, stops, strict=True) for point in (corner, *side)]
    center = face.mean(axis=0)
    return [
        [start, end, center] for start, end in zip(outline, [*outline[1:], outline[0]], strict=True)
    ]
