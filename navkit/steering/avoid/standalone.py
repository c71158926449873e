"""The ORCA step alone, for games that move their own bodies."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, PointsLike, as_count, as_points, as_sizes
from navkit.geometry.arrays import as_vecs, zeroed
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.reading import Shape, read_shapes
from navkit.geometry.spatial.box_tree import BoxTree, hilbert_order
from navkit.steering.avoid.standalone_step import StandaloneStep
from navkit.steering.records import HORIZON_IN_RADII, MAX_NEIGHBORS, NEIGHBOR_RANGE_IN_RADII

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
    """The velocities nearest to `preferred` that avoid the other bodies and the `obstacles`.

    This is plain ORCA: it moves nobody, keeps no state, and adds none of a `World`'s manners.
    Sizes are one number, or one for each body. A body looks `horizon` seconds ahead (by default,
    six radii at top speed), and heeds its `max_neighbors` nearest within `neighbor_distance`
    (by default, ten radii). `obstacle_horizon` defaults to `horizon`.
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
    sights = (
        NEIGHBOR_RANGE_IN_RADII * radii
        if neighbor_distance is None
        else as_sizes(neighbor_distance, "neighbor_distance", count, zero_allowed=True)
    )
    neighbors = as_count(max_neighbors, "max_neighbors", 0, MAX_NEIGHBORS)
    walls, tree = _index_walls(obstacles)
    if count == 0:
        return points
    spacing = max(np.ptp(points[:, 0]), np.ptp(points[:, 1])) / np.sqrt(count)
    cell_size = max(min(1.2 * spacing, sights.mean() / 2), radii.min())
    step = StandaloneStep(bodies, cell_size, sights, wall_horizons, walls, tree)
    return np.asarray(step.solve(neighbors, dt))


def _index_walls(obstacles: Shape) -> tuple[Any, Any]:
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
