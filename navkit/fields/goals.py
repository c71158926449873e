"""Reading the goals of a field, as a game gives them: a point, several points, or an area."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.fields.factory import field_cell_size
from navkit.geometry.arguments import (
    FieldAlgorithm,
    FloatArray,
    PointLike,
    PointsLike,
    as_count,
    as_floats,
    as_points,
)
from navkit.geometry.axes import plan_of
from navkit.geometry.scalars import as_choice
from navkit.geometry.shapes.prisms import Heights, read_prism
from navkit.geometry.shapes.reading import Shape, read_shapes
from navkit.geometry.shapes.union import union_of
from navkit.map.backend import QueryFilter
from navkit.map.map import Map
from navkit.map.records import MAX_GOALS
from navkit.navmesh.surface.backend import SurfaceBackend

GoalsLike: TypeAlias = PointLike | PointsLike | Shape

ALGORITHMS = {"auto": 0, "dijkstra": 1}
RIM_POINTS = 256  # an area becomes at least this many points along its rim


class Goals(NamedTuple):
    """Checked goals. An area is stood for by points along its rim."""

    points: FloatArray  # (n, 2), or (n, 3) on a 3D mesh
    area: shapely.Geometry | None = None  # the area, if the points are its rim
    by_steps: bool = False  # whether the field is to keep to a grid's own moves
    heights: Heights = None  # of the area, on a 3D mesh


def read_goals(
    map: Map, query_filter: QueryFilter, goals: object, algorithm: FieldAlgorithm
) -> Goals:
    """Check and convert the `goals` and `algorithm` of `flow_field`."""
    by_steps = bool(as_choice(algorithm, "algorithm", ALGORITHMS))
    cell_size = field_cell_size(query_filter)
    if by_steps and cell_size == 0:
        raise InputError("algorithm 'dijkstra' needs a grid; use 'auto'")
    if isinstance(goals, Iterable) and not (
        hasattr(goals, "left") or isinstance(goals, np.ndarray | str)
    ):
        goals = list(goals)
    if not _is_shape(goals[0] if isinstance(goals, list) and goals else goals):
        numbers = as_floats(goals, "goals")
        points = as_points(
            [numbers] if numbers.ndim == 1 and numbers.size else numbers,
            "goals",
            up=map._backend.up,
        )
        as_count(len(points), "the number of goals", 0, MAX_GOALS)
        return Goals(points, None, by_steps)
    plan, heights = read_prism(goals, map._backend.up)
    polygons = read_shapes(plan, "goals").polygons
    if len(polygons) == 0:
        raise InputError("goals must be points, or a shape with an area")
    area = union_of(polygons)
    shapely.prepare(area)
    if by_steps:
        return Goals(_centers_in(area, map, cell_size), None, True)
    rim = _rim_of(area, map, cell_size)
    if isinstance(map._backend, SurfaceBackend):
        rim = map._backend.outline_points_3d(rim, (area, heights))
    return Goals(rim, area, False, heights)


def _is_shape(value: object) -> bool:
    return isinstance(value, shapely.Geometry) or hasattr(value, "left") or hasattr(value, "rect")


def _rim_of(area: shapely.Geometry, map: Map, cell_size: float) -> FloatArray:
    """Points along an area's rim, with at least one in every passage that the rim crosses."""
    rim = shapely.intersection(shapely.boundary(area), shapely.box(*map.bounds))
    gap = min(rim.length / RIM_POINTS or 1, cell_size or np.inf)
    points = shapely.get_coordinates(shapely.segmentize(rim, gap))
    if cell_size == 0:
        walls = shapely.multilinestrings(plan_of(map.walls, map._backend.up))  # type: ignore[attr-defined]
        points = np.vstack([points, shapely.get_coordinates(shapely.intersection(rim, walls))])
    return np.asarray(np.unique(points, axis=0))


def _centers_in(area: shapely.Geometry, map: Map, cell_size: float) -> FloatArray:
    """The centres of cells that an area covers, or a point of the area if it covers none."""
    low, high = np.reshape(shapely.bounds(area), (2, 2))
    lines = [np.arange(map.bounds[n] + cell_size / 2, map.bounds[n + 2], cell_size) for n in (0, 1)]
    xs, ys = np.meshgrid(
        *(line[(line >= low[n]) & (line <= high[n])] for n, line in enumerate(lines))
    )
    is_covered = shapely.intersects_xy(area, xs, ys)
    if not is_covered.any():
        return np.asarray(shapely.get_coordinates(shapely.point_on_surface(area)))
    return np.column_stack([xs[is_covered], ys[is_covered]])
