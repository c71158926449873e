"""The public `orca_velocities`: one ORCA step, for games that move their own bodies."""

from collections.abc import Iterable

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, PointsLike, as_count, as_points, as_sizes
from navkit.geometry.arrays import as_vecs, zeroed
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.reading import Shape, read_shapes
from navkit.geometry.spatial.box_tree import BoxTree, hilbert_order
from navkit.steering.avoid.standalone_step import StandaloneStep
from navkit.steering.records import (
    HORIZON_IN_RADII,
    MAX_NEIGHBORS,
    NEIGHBOR_RANGE_IN_RADII,
    RecordArray,
)

Sizes = float | Iterable[float]


def orca_velocities(
    positions: PointsLike,
    velocities: PointsLike,
    preferred: PointsLike,
    *,
    radius: Sizes,
    max_speed: Sizes,
    dt: float,
    obstacles: Shape = (),
    horizon: Sizes | None = None,
    obstacle_horizon: Sizes | None = None,
    neighbor_distance: Sizes | None = None,
    max_neighbors: int = 10,
) -> FloatArray:
    """Compute the velocities nearest to `preferred` that avoid other bodies and obstacles.

    This is plain ORCA, and gives the velocities that RVO2 would. It moves nothing, keeps no state,
    and has none of a `World`'s rules against deadlock. Each size, speed and horizon is one number
    for all bodies, or a sequence with one for each.

    Args:
        positions: The bodies' centres, as an `(n, 2)` array or a list of points.
        velocities: Their present velocities, in map units a second.
        preferred: The velocities that they would take if nothing were in the way.
        radius: In map units, above zero.
        max_speed: In map units a second.
        dt: The length of the step in seconds. Bodies that overlap try to part in this time.
        obstacles: Shapes to keep out of. None by default.
        horizon: How many seconds ahead other bodies are avoided. By default it is `6 * radius /
            max_speed`, and at least `dt`.
        obstacle_horizon: The same for obstacles. It defaults to `horizon`.
        neighbor_distance: How far away another body's centre may be and still be avoided. By
            default it is `10 * radius`.
        max_neighbors: How many of the nearest bodies are avoided, from 0 to 128.

    Returns:
        The new velocities, as an `(n, 2)` array.

    Raises:
        InputError: An argument has the wrong shape or is out of range.

    Examples:
        Two bodies that meet almost head on both swerve.

        >>> navkit.orca_velocities(
        ...     positions=[(0, 0), (3, 0.2)],
        ...     velocities=[(1, 0), (-1, 0)],
        ...     preferred=[(1, 0), (-1, 0)],
        ...     radius=0.5,
        ...     max_speed=1,
        ...     dt=0.1,
        ... ).round(2).tolist()
        [[0.93, -0.26], [-0.93, 0.26]]
    """
    points = as_points(positions, "positions")
    count = len(points)
    bodies = zeroed("Body", count)
    bodies["position"] = as_vecs(points)
    bodies["velocity"] = as_vecs(as_points(velocities, "velocities", count))
    bodies["preferred"] = as_vecs(as_points(preferred, "preferred", count))
    bodies["radius"] = radii = as_sizes(radius, "radius", count)
    bodies["max_speed"] = speeds = as_sizes(max_speed, "max_speed", count, zero_allowed=True)
    bodies["slot"] = np.arange(count)
    if as_number(dt, "dt") == 0:
        raise InputError("dt must be above zero")
    if horizon is None:
        horizon = np.maximum(HORIZON_IN_RADII * radii / np.where(speeds > 0, speeds, np.inf), dt)
    bodies["horizon"] = horizons = as_sizes(horizon, "horizon", count)
    wall_horizons = as_sizes(
        horizons if obstacle_horizon is None else obstacle_horizon, "obstacle_horizon", count
    )
    neighbor_ranges = (
        NEIGHBOR_RANGE_IN_RADII * radii
        if neighbor_distance is None
        else as_sizes(neighbor_distance, "neighbor_distance", count, zero_allowed=True)
    )
    neighbors = as_count(max_neighbors, "max_neighbors", 0, MAX_NEIGHBORS)
    walls, tree = _index_walls(obstacles)
    if count == 0:
        return points
    spacing = max(np.ptp(points[:, 0]), np.ptp(points[:, 1])) / np.sqrt(count)
    cell_size = max(min(1.2 * spacing, neighbor_ranges.mean() / 2), radii.min())
    step = StandaloneStep(bodies, cell_size, neighbor_ranges, wall_horizons, walls, tree)
    return np.asarray(step.solve(neighbors, dt))


def _index_walls(obstacles: Shape) -> tuple[RecordArray, BoxTree | None]:
    """The obstacles' edges as `Wall` records, and a tree of their bounds if there are any."""
    if isinstance(obstacles, tuple | list) and not obstacles:
        return zeroed("Wall", 0), None
    parts = read_shapes(obstacles, "obstacles")
    outsides = shapely.get_rings(shapely.orient_polygons(parts.polygons, exterior_cw=True))
    # A line is a ring of no area: out along one side, and back along the other.
    lines = map(shapely.get_coordinates, parts.lines)
    loops = [*outsides, *(shapely.LineString([*line, *line[-2::-1]]) for line in lines)]
    points, owners = shapely.get_coordinates(np.array(loops, dtype=object), return_index=True)
    is_wall = (owners[:-1] == owners[1:]) & (points[:-1] != points[1:]).any(axis=1)
    if not is_wall.any():
        return zeroed("Wall", 0), None
    starts, ends, owners = points[:-1][is_wall], points[1:][is_wall], owners[:-1][is_wall]
    firsts = np.searchsorted(owners, owners)
    sizes, places = np.bincount(owners)[owners], np.arange(len(owners)) - firsts
    walls = zeroed("Wall", len(starts))
    walls["before"] = as_vecs(starts[firsts + (places - 1) % sizes])
    walls["start"], walls["end"] = as_vecs(starts), as_vecs(ends)
    walls["after"] = as_vecs(ends[firsts + (places + 1) % sizes])
    order = hilbert_order((starts + ends) / 2)
    return walls[order], BoxTree(np.minimum(starts, ends)[order], np.maximum(starts, ends)[order])
