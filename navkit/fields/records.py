"""The structs that fields share with steering."""

from navkit.geometry.records import Vec
from navkit.native import Struct, f64, i32

NO_LINK = -1


class FlowSample(Struct):
    """What a field says of one point: where to head, and what the whole way costs."""

    target: Vec  # the next point to walk straight to
    after: Vec  # where to head from the target
    cost: f64  # from the point to a goal; infinite if no way is known
    link: i32  # if the target is a link's entrance, its index in `Flood.link_nodes`; else NO_LINK
    is_end: i32  # whether the target is a goal, or a link's entrance


class Gate(Struct):
    """A line across a passage, from wall to wall, which a field can be told not to cross."""

    start: Vec
    end: Vec
