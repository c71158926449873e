"""The structs and constants of the search over areas and of its landmarks."""

from navkit.geometry.records import Vec
from navkit.native import Array, Struct, f32, f64, i32

GUIDE_LANDMARKS = 32  # among roads, a long search expands three times as many nodes with 8
WORK_PER_GUIDE_STEP = 256  # a guide is measured in steps of about this much
NO_GUIDE_MESH = 0  # as a serial number
OTHER_BODIES = 3  # see `ClearEnd`
NO_ESTIMATE = -1.0


class PathBend(Struct):
    """A point at which a path may turn. The bends of an `AreaAStar` form a tree."""

    point: Vec
    cost: f64  # the cost of the path from the start
    parent: i32  # the bend before, or NO_STEP at the start and where a path enters another area
    estimate: f32  # of the cost to the goal from the corner that it is at or near; or NO_ESTIMATE


class FunnelEnd(Struct):
    """A bend beyond a funnel's portal, and how the path to it leaves the funnel."""

    bend: i32
    on_left: i32  # the last bend of the left chain that the path turns round, or else the apex
    on_right: i32  # likewise


class ClearEnd(Struct):
    """Where a body is first clear of walls along a portal. Its twin has the other end."""

    point: Vec
    radius: f64  # of the body that it was measured for; 0 if it has not been
    inset: f32  # how far along it is, as a share of the portal; above 1 if the body fits nowhere
    set_aside: i32  # how many that are for other bodies are kept, up to OTHER_BODIES


class GuidePlace(Struct):
    """Where a corner of a piece lies on a `GuideMesh`."""

    serial: i32  # of that mesh, or NO_GUIDE_MESH
    place: i32  # the vertex there, if there is one; otherwise -2 minus the piece that holds it


PathBendArray = Array[PathBend]
ClearEndArray = Array[ClearEnd]
GuidePlaceArray = Array[GuidePlace]
