"""What a mesh and its searches are made of."""

from navkit.geometry.records import Vec
from navkit.native import Array, Struct, f32, f64, i32, i64

WALL = -1  # the twin of an edge that has no face beyond it

AUTOMATIC = 0
ASTAR = 1
EXACT = 2

SEARCHING = 0
TRACING = 1
STRING_PULLING = 2
WIDENING = 3
LOOKING_UP = 4
PINNING = 5
STRING_PULLING_LEG = 6
MEASURING = 7
SEARCHING_AREAS = 8
ROUTED = 9

NO_STEP = -1  # the step before the first

ALL_RANKS = 0x7FFFFFFF  # the `rank_count` of a portal that may lead anywhere

# What is known of a `WallCandidate`. These are bits.
GROUND_ON_LEFT = 1
GROUND_ON_RIGHT = 2
ON_BORDER = 4  # of a shape: it is a wall if there is ground on one side only
ON_BASE_WALL = 8
ON_THIN_WALL = 16


class Edge(Struct):
    """One side of one face. Face f has edges 3f, 3f + 1 and 3f + 2, running anticlockwise."""

    vertex: i32  # where it starts
    twin: i32
    width: f64  # of the widest body that can cross; negative for a wall
    first_rank: i32  # it leads only to the faces with `rank_count` ranks from this one
    rank_count: i32


class Vertex(Struct):
    """Exactly one wall starts here: where walls touch, each side has a vertex of its own."""

    point: Vec
    wall: i32
    before: i32  # along the walls
    after: i32
    is_reflex: i32  # whether a path can turn round it


class RegionLink(Struct):
    """A face's parent in the forest of regions, for bodies no wider than `width`."""

    width: f64
    parent: i32
    size: i32


class PathStep(Struct):
    """One portal crossed; following `previous` leads back to the start."""

    edge: i32  # in the face that it enters
    previous: i32


class Cone(Struct):
    """Straight lines from `root`, between two rays, that enter a face through `edge`."""

    root: Vec
    left: Vec
    right: Vec
    cost: f64  # to the root
    edge: i32
    step: i32


class CornerNode(Struct):
    """The cheapest way found to a corner."""

    cost: f64
    heading: Vec
    edge: i32  # starts at the corner, in the face that the way arrives through
    step: i32
    turn: i32  # LEFT or RIGHT while the corner waits to be expanded, else 0
    stamp: i32


class CornerView(Struct):
    """The directions, from a corner, in which it sees part of a face."""

    first_bearing: f64
    span: f64  # anticlockwise
    corner: i32
    extra: i32


class CornerValues(Struct):
    """A plane over a face, by its height at each corner."""

    a: f64
    b: f64
    c: f64


class FacePiece(Struct):
    """A face or a part of one, with the range of views that may matter there."""

    a: Vec
    b: Vec
    c: Vec
    first_view: i32
    stop_view: i32
    branch: i32  # where `FaceLabels.branches` is to name it
    is_whole: i32


class HubEntry(Struct):
    """The shortest way from a hub to a corner."""

    cost: f64
    hub: i32
    bearing: f32  # of its last leg; negative if the corner is the hub


class Bend(Struct):
    """A point that a way reaches, in the tree of all such ways."""

    point: Vec
    cost: f64
    parent: i64


class FunnelNode(Struct):
    """A funnel: from its apex, a chain of bends leads to each end of the portal."""

    apex: i32
    left: i32
    right: i32
    edge: i32  # in the face that it enters
    previous: i32  # the way through the portal before


class PortalSlot(Struct):
    """Part of a portal, and the cheapest way to it."""

    cost: f64
    way: i32
    slot_count: i32  # how many slots the portal has


class NearestNode(Struct):
    """A face reached on the way to room for a body."""

    origin: Vec  # the last bend
    walked: f64  # up to that bend
    face: i64


class FaceCopy(Struct):
    first: Edge
    second: Edge
    third: Edge
    face: i32
    rank: i32
    anchor: i32
    spare: i32


class VertexCopy(Struct):
    record: Vertex
    vertex: i32
    blur: i32


class WallCandidate(Struct):
    """A straight line between two numbered points, which may turn out to be a wall."""

    start: i32
    end: i32
    flags: i32


class FrontEdge(Struct):
    """An edge with ground on its left that no face covers yet."""

    start: i32
    end: i32
    twin: i32  # WALL, an edge of the new faces, or below WALL for one of the mesh


class FaceSplit(Struct):
    """The pieces of one face, and all about the face that they depend on."""

    a: Vec
    b: Vec
    c: Vec
    walls: i32  # a bit for each side
    anchor: i32
    first: i32  # piece
    count: i32


class SideContact(Struct):
    """Where a border meets a side of a face."""

    point: Vec
    chord: i64


class Chord(Struct):
    """The part of a border that is in a face. It runs between two numbered points."""

    start: Vec  # this and the next are of the whole segment
    end: Vec
    first: i32  # -1 while it is not known to meet the face
    last: i32


FaceSplitArray = Array[FaceSplit]
SideContactArray = Array[SideContact]
ChordArray = Array[Chord]
FaceCopyArray = Array[FaceCopy]
VertexCopyArray = Array[VertexCopy]
WallCandidateArray = Array[WallCandidate]
FrontEdgeArray = Array[FrontEdge]
EdgeArray = Array[Edge]
VertexArray = Array[Vertex]
RegionLinkArray = Array[RegionLink]
PathStepArray = Array[PathStep]
ConeArray = Array[Cone]
CornerNodeArray = Array[CornerNode]
CornerViewArray = Array[CornerView]
CornerValuesArray = Array[CornerValues]
FacePieceArray = Array[FacePiece]
HubEntryArray = Array[HubEntry]
BendArray = Array[Bend]
FunnelNodeArray = Array[FunnelNode]
PortalSlotArray = Array[PortalSlot]
NearestNodeArray = Array[NearestNode]
