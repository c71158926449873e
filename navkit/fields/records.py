"""What fields keep, and what they answer."""

from navkit.geometry.records import Vec
from navkit.native import Array, Struct, f64, i32, u64

NO_LINK = -1

# The bits of a `FaceLabel`'s duties. The lowest three are the sides that it is to be offered to.
TO_LINKS = 8
ALL_OFFERS = 15
IS_UNCONFIRMED = 16  # it is struck out unless it is proposed again
IS_PROPOSED = 32
IS_SPARE = 64
IS_CONFIRMED = 128  # it has been, and is still on the agenda


class FlowSample(Struct):
    """Where to head from some point."""

    target: Vec
    after: Vec  # where to head once at the target
    cost: f64  # of the whole way; infinite if none is known
    link: i32  # the stop whose entrance the target is, or NO_LINK
    is_end: i32  # the target is a goal, or such an entrance


class Gate(Struct):
    """A line across a passage, from wall to wall."""

    start: Vec
    end: Vec


class FaceLabel(Struct):
    """Leads from a face to a goal, through the stretch of an edge that `root` is seen through."""

    root: Vec
    left: Vec  # the ends of that stretch. Both are the root itself if all the face sees it
    right: Vec
    after: Vec
    cost: f64  # from the root
    digest: u64  # of all but the numbers of faces and ways
    turn: i32  # the level at which it is taken up
    pending: i32
    edge: i32  # that it enters by, or the complement of any if it starts in the face
    earlier: i32  # the face's way before it, or 0. A proposal has its ticket here
    link: i32  # the first stop that it goes over
    is_end: i32


class Source(Struct):
    """Where a flood over cells starts: a goal, or the entrance of a link."""

    point: Vec
    cost: f64
    cell: i32
    link: i32


class CellLabel(Struct):
    """What a way from a cell costs, and the source that it ends at."""

    cost: f64
    origin: i32


class SightCone(Struct):
    """The two rays, from one point, between which a line passes all the gaps met so far."""

    left: Vec
    right: Vec


SourceArray = Array[Source]
FaceLabelArray = Array[FaceLabel]
