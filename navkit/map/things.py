"""Reads a goal that has a shape: an obstacle, an area or a shapely geometry."""

from typing import TypeAlias, cast

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import PointLike, as_points
from navkit.geometry.shapes.prisms import Heights, read_prism
from navkit.geometry.shapes.reading import single_parts
from navkit.map.areas import Area
from navkit.map.core import MapCore
from navkit.map.edit.footprints import read_footprint
from navkit.map.obstacles import Obstacle
from navkit.map.query.thing import Thing

GoalLike: TypeAlias = PointLike | Obstacle | Area | shapely.Geometry
"""A point, or a thing to go up to."""

THING_TYPES = (Obstacle, Area, shapely.Geometry)


def is_thing(goal: object) -> bool:
    return isinstance(goal, THING_TYPES)


def read_goal(map: MapCore, goal: GoalLike) -> PointLike | Thing:
    """A `Thing` if the goal is one. Anything else is left for the caller to check as a point."""
    return read_thing(map, goal) if isinstance(goal, THING_TYPES) else goal


def read_thing(map: MapCore, goal: object) -> Thing:
    """Check a goal for which `is_thing` holds. The caller has the map's lock."""
    if isinstance(goal, Obstacle):
        _check_on_map(goal._map is map, goal.is_removed, "obstacle")
        placement = goal._placement()
        parts, heights = _parts_of(placement.shape), placement.footprint.heights
        if placement.enabled:
            parts = map._blocked_by(parts, is_obstacle=True)
        return _thing(map, parts, heights, placement.enabled, goal.id)
    if isinstance(goal, Area):
        _check_on_map(cast(object, goal._map()) is map, goal.is_removed, "area")
        return _thing(map, _parts_of(goal.shape), goal.heights, False, goal.id)
    plan, heights = read_prism(goal, map._backend.up)
    parts = _cleaned(plan)
    is_solid = not map._queries.has_ground_at(_inner_point(parts[0]), heights)
    if is_solid:
        parts = map._blocked_by(parts, is_obstacle=False)
    return _thing(map, parts, heights, is_solid, 0)


def _check_on_map(is_own: bool, is_removed: bool, kind: str) -> None:
    if not is_own:
        raise InputError(f"the goal is an {kind} of another map; give its shape instead")
    if is_removed:
        raise InputError(f"the goal is an {kind} that has been removed from its map")


def _parts_of(shape: shapely.Geometry) -> list[shapely.Geometry]:
    if type(shape) is shapely.Polygon and not shape.is_empty:
        return [shape]
    parts = list(single_parts(np.array([shape], dtype=object)))
    if not parts:
        raise InputError("the goal's shape is empty")
    return parts


def _cleaned(shape: shapely.Geometry) -> list[shapely.Geometry]:
    """Valid polygons that do not overlap, lines, and a line of no length for each point."""
    parts = _parts_of(shape)
    points = [part for part in parts if isinstance(part, shapely.Point)]
    others = [part for part in parts if not isinstance(part, shapely.Point)]
    if others:
        others = read_footprint(others[0] if len(others) == 1 else others, 0).parts
    spots = as_points(shapely.get_coordinates(np.array(points, dtype=object)), "goal")
    return [*others, *(shapely.LineString([spot, spot]) for spot in spots)]


def _inner_point(part: shapely.Geometry) -> PointLike:
    inner = shapely.point_on_surface(part) if isinstance(part, shapely.Polygon) else part
    point: list[float] = shapely.get_coordinates(inner)[0].tolist()
    return point


def _thing(
    map: MapCore, parts: list[shapely.Geometry], heights: Heights, is_solid: bool, source_id: int
) -> Thing:
    floor_reach = map._backend.floor_reach if map._backend.is_stacked else 0.0
    return Thing(parts, heights, floor_reach, is_solid, source_id)
