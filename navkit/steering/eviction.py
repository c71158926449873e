"""Where a body goes when it is built over: out of the new obstacle, and through no other wall."""

from navkit.geometry.extents import extent_grown, extent_holds
from navkit.geometry.records import Extent, Place, Vec
from navkit.geometry.vectors import distance, lerp
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.space.ground import LEAST_RADIUS
from navkit.space.path_search import PathSearch
from navkit.space.records import NOWHERE, Spot
from navkit.space.surveyor import Surveyor

PLACES_A_SIDE = 8


@kernel(gil=True)
def way_out(search: PathSearch, start: Place, radius: f64, built: Extent) -> Spot:
    """The nearest place where it fits, unless that is beyond a wall and another is not."""
    origin = start.point
    nearest = search.stand(start, origin, radius)
    built = extent_grown(built, LEAST_RADIUS * search.surveyor.tolerance)
    if nearest.cell == NOWHERE or _is_on_this_side(search.surveyor, nearest, origin, built):
        return nearest
    least = INFINITY
    for place in range(4 * (PLACES_A_SIDE + 1)):
        point = _point_round(extent_grown(built, radius), place, origin)
        spot = search._clear(search.surveyor.locate_at(Place(point, start.height), origin), radius)
        is_nearer: Bool = spot.cell != NOWHERE and distance(spot.point, origin) < least
        if is_nearer and _is_on_this_side(search.surveyor, spot, origin, built):
            nearest, least = spot, distance(spot.point, origin)
    return nearest


@kernel
def _is_on_this_side(surveyor: Surveyor, spot: Spot, origin: Vec, built: Extent) -> Bool:
    """Whether the first wall on the way back, if any, is one of the new ones."""
    fraction = surveyor.cast(spot, origin, 0).fraction
    return fraction == 1 or extent_holds(built, lerp(spot.point, origin, fraction))


@kernel
def _point_round(extent: Extent, place: i32, origin: Vec) -> Vec:
    """The first four are straight out from the origin, and the rest are spread along the sides."""
    point = origin
    if place >= 4:
        point = lerp(extent.low, extent.high, (place // 4 - 0.5) / PLACES_A_SIDE)
    side = extent.high if place & 2 else extent.low
    return Vec(point.x, side.y) if place & 1 else Vec(side.x, point.y)
