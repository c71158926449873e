"""Where an agent goes when an obstacle is put on top of it: out, but through no other wall."""

from navkit.geometry.extents import extent_contains, extent_grown
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.vectors import distance, lerp
from navkit.map.backend import MIN_RADIUS
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, f64, i32, kernel

PLACES_PER_SIDE = 8  # how many points are tried along each side of the obstacle's box


@kernel(gil=True)
def way_out(search: PathSearch, start: Position, radius: f64, built: Extent) -> Location:
    """The nearest location where a body fits, preferring those that no older wall hides.

    `built` is the box round the new obstacles.
    """
    origin = start.point
    nearest = search.stand(start, origin, radius)
    built = extent_grown(built, MIN_RADIUS * search.wall_query.tolerance)
    if nearest.cell == NOWHERE or _is_on_this_side(search.wall_query, nearest, origin, built):
        return nearest
    least = INFINITY
    for place in range(4 * (PLACES_PER_SIDE + 1)):
        point = _point_round(extent_grown(built, radius), place, origin)
        location = search._clear(
            search.wall_query.locate_at(Position(point, start.height), origin), radius
        )
        is_nearer: Bool = location.cell != NOWHERE and distance(location.point, origin) < least
        if is_nearer and _is_on_this_side(search.wall_query, location, origin, built):
            nearest, least = location, distance(location.point, origin)
    return nearest


@kernel
def _is_on_this_side(wall_query: WallQuery, location: Location, origin: Vec, built: Extent) -> Bool:
    """Whether the first wall on the way back to `origin`, if there is any, is a new one."""
    fraction = wall_query.cast(location, origin, 0).fraction
    return fraction == 1 or extent_contains(built, lerp(location.point, origin, fraction))


@kernel
def _point_round(extent: Extent, place: i32, origin: Vec) -> Vec:
    """A point to try on the box: four straight out from `origin`, and then along the sides."""
    point = origin
    if place >= 4:
        point = lerp(extent.low, extent.high, (place // 4 - 0.5) / PLACES_PER_SIDE)
    side = extent.high if place & 2 else extent.low
    return Vec(point.x, side.y) if place & 1 else Vec(side.x, point.y)
