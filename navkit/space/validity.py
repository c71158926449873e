"""Whether a path that was found before an edit can still be walked."""

from navkit.geometry.extents import extent_grown, segment_meets_extent
from navkit.geometry.records import Extent, Vec
from navkit.geometry.scalars import LARGEST
from navkit.geometry.vectors import add, along, distance, same, sub, unit
from navkit.native import Bool, f64, i32, kernel
from navkit.space.ground import Ground
from navkit.space.path import Path
from navkit.space.path_search import PathSearch
from navkit.space.records import Spot
from navkit.space.surveyor import Surveyor

# The chords of a path's arcs cut a little into the room that its body needs.
ROOM_ON_A_PATH = 0.985


@kernel(gil=True)
def is_still_open(path: Path) -> Bool:
    terrain = path.ground.terrain()
    ground: Ground = path.ground if terrain is None else terrain.ground_for(path.costs, False)
    search: PathSearch = ground.borrow_search()
    everywhere = Extent(Vec(-LARGEST, -LARGEST), Vec(LARGEST, LARGEST))
    is_open: Bool = is_open_within(path, search.surveyor, everywhere, 0, path.point(0))
    ground.give_back(search)
    return is_open


@kernel(gil=True)
def is_open_within(path: Path, surveyor: Surveyor, extent: Extent, first: i32, start: Vec) -> Bool:
    """From `start`, on the leg after point `first`. Only what meets the extent is looked at."""
    last: i32 = path.point_count - 1
    around = extent_grown(extent, path.radius + surveyor.tolerance)
    crossed: i32 = 0
    while 0 <= path.link_point(crossed) < first:
        crossed += 1
    link_point = path.link_point(crossed)
    is_bend: Bool = False
    for index in range(min(first, last), last + 1):
        end = path.point(min(index + 1, last))
        is_jump: Bool = index == link_point
        if is_jump:
            if path.link(crossed).is_removed:
                return False
            crossed += 1
            link_point = path.link_point(crossed)
        if segment_meets_extent(around, start, end):
            bends_next: Bool = index + 1 < last and index + 1 != link_point
            if not _is_leg_open(
                path, surveyor, index, start, start if is_jump else end, is_bend, bends_next
            ):
                return False
        start, is_bend = end, not is_jump
    return True


@kernel(gil=True)
def _is_leg_open(
    path: Path,
    surveyor: Surveyor,
    index: i32,
    start: Vec,
    end: Vec,
    is_bend: Bool,
    bends_next: Bool,
) -> Bool:
    radius = ROOM_ON_A_PATH * path.radius
    if radius > 0 or same(start, end) or not (is_bend or bends_next):
        return _is_line_open(
            surveyor, surveyor.locate_at(path.place_on_leg(index, start), end), end, radius
        )
    # A point may be on two sides of a wall. It is tried from the outside of each of its bends.
    if is_bend and not _is_line_open(surveyor, _outside_bend(path, surveyor, index), end, 0):
        return False
    return not bends_next or _is_line_open(
        surveyor, _outside_bend(path, surveyor, index + 1), start, 0
    )


@kernel(gil=True)
def _outside_bend(path: Path, surveyor: Surveyor, index: i32) -> Spot:
    point = path.point(index)
    outward = add(unit(sub(point, path.point(index - 1))), unit(sub(point, path.point(index + 1))))
    return surveyor.locate_at(
        path.place(index), along(point, outward, distance(point, path.point(index - 1)))
    )


@kernel(gil=True)
def _is_line_open(surveyor: Surveyor, start: Spot, end: Vec, radius: f64) -> Bool:
    return surveyor.fits(start, radius) and surveyor.cast(start, end, radius).fraction == 1
