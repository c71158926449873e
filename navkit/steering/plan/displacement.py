"""Where a body goes when it is built over: out of the new obstacle, and through no other wall."""

from navkit.geometry.extents import extent_contains, extent_grown
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.vectors import distance, lerp
from navkit.map.backend import MIN_RADIUS
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, f64, i32, kernel

PLACES_A_SIDE = 8


@kernel(gil=True)
def way_out(search: PathSearch, start: Position, radius: f64, built: Extent) -> Location:
    """The nearest place where it fits, unless that is beyond a wall and another is not."""
    origin = start.point
    nearest = search.stand(start, origin, radius)
    built = extent_grown(built, MIN_RADIUS * search.wall_query.tolerance)
    if nearest.cell == NOWHERE or _is_on_this_side(search.wall_query, nearest, origin, built):
        return nearest
    least = INFINITY
    for place in range(4 * (PLACES_A_SIDE + 1)):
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
    """Whether the first wall on the way back, if any, is one of the new ones."""
    fraction = wall_query.cast(location, origin, 0).fraction
    return fraction == 1 or extent_contains(built, lerp(location.point, origin, fraction))


@kernel
def _point_round(extent: Extent, place: i32, origin: Vec) -> Vec:
    """The first four are straight out from the origin, and the rest are spread along the sides."""
    point = origin
    if place >= 4:
        point = lerp(extent.low, extent.high, (place // 4 - 0.5) / PLACES_A_SIDE)
    side = extent.high if place & 2 else extent.low
    return Vec(point.x, side.y) if place & 1 else Vec(side.x, point.y)
