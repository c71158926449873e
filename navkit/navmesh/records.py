"""The structs and constants that a mesh, its searches and its edits are made of.

Lengths and costs are in the map's units. Faces, edges and vertices are indexes into the arrays of a
`TriangleMesh`.
"""

from navkit.geometry.records import Extent, Vec
from navkit.native import Array, Struct, f32, f64, i32, i64

WALL = -1  # the twin of an edge that has no face beyond it
UNLINKED = -2  # the twin of a piece's edge, until the piece beyond it is needed

OPEN_GROUND = 0  # as the number of an area's name
GROUND_PATCH = -1  # see `BorderedArea`
NO_BORDER = -1
INSIDE_FACE = -1  # the mesh's edge under a side of a tile or a piece that lies on none
UNCUT = -1  # The states of a `FaceTile` that is not halved.
CUT = -2

# The values of `SearchOptions.algorithm` on a mesh.
AUTOMATIC = 0
ASTAR = 1
EXACT = 2

# The stages of a `MeshRouter` and an `AreaRouter`, each of which uses some of them.
SEARCHING = 0
TRACING = 1
STRING_PULLING = 2
WIDENING = 3
LOOKING_UP = 4
SEARCHING_BY_LENGTH = 5
MEASURING = 6
SEARCHING_AREAS = 7
ROUTED = 8
ROUNDING_HILLS = 9

NO_VERTEX = -1  # of an edge that has not been given its vertex yet
UNMEASURED = -1  # the error bound of a new vertex that has no landmark distances yet
NO_STEP = -1  # the parent of the first step or node

TOO_WIDE = -1  # the `stop` of a shadow whose sights are not kept

ALL_RANKS = 0x7FFFFFFF  # the `rank_count` of a portal that may lead anywhere

# The bits of `WallCandidate.flags`.
GROUND_ON_LEFT = 1
GROUND_ON_RIGHT = 2
ON_BORDER = 4  # lies on the border of a shape, so is a wall if only one side is ground
ON_BASE_WALL = 8  # lies on a wall of the base mesh
ON_THIN_WALL = 16  # lies on an obstacle that is a line


class Edge(Struct):
    """A half-edge: one side of one face.

    Face f has the edges 3f, 3f + 1 and 3f + 2, which run anticlockwise.
    """

    vertex: i32  # the vertex at which the edge starts
    twin: i32  # the same edge in the neighbouring face, or WALL
    width: f64  # the diameter of the widest body that can cross; -1 for a wall
    # The edge leads only to the `rank_count` faces whose ranks start here. See
    # `building/dead_ends.py`.
    first_rank: i32
    rank_count: i32  # 0 on an edge that an edit has just made


class Vertex(Struct):
    """A point on the walls.

    Exactly one wall starts here. Where walls touch, each side has a vertex of its own.
    """

    point: Vec
    wall: i32  # the wall edge that starts here
    before: i32  # the previous vertex along the wall
    after: i32  # the next vertex along the wall
    is_reflex: i32  # 1 if a path can turn round it, or else 0


class RegionLink(Struct):
    """A face's link to its parent in the union-find forest of `MeshRegions`."""

    width: f64  # the link holds for bodies no wider than this; -1 at a root
    parent: i32  # a face; a root is its own parent
    size: i32  # how many faces are in the subtree


class PathStep(Struct):
    """A node of a `ParentTree`: one portal that a search has crossed."""

    edge: i32  # the portal, as an edge of the face that it enters; or a `corner_step`
    previous: i32  # the step before, or NO_STEP


class Cone(Struct):
    """A search node: the straight lines from `root`, between two rays, that enter a face."""

    root: Vec  # the start, or the last corner that the path turned round
    left: Vec  # the left ray, as an offset from the root
    right: Vec  # the right ray
    cost: f64  # the length of the path to the root
    edge: i32  # the portal, as an edge of the face that it enters
    step: i32  # the path so far, in the `ParentTree`


class CornerNode(Struct):
    """A search node: the shortest path found so far to a corner."""

    cost: f64  # the path's length
    heading: Vec  # its last leg, as the offset from the previous bend to the corner
    edge: i32  # the edge that starts at the corner, in the face that the path arrives through
    step: i32  # the path, in the `ParentTree`
    turn: i32  # LEFT or RIGHT while the corner waits to be expanded, else 0
    stamp: i32  # the node is void unless this equals the search's stamp


class Sight(Struct):
    """A corner that another sees, and that a path along that line can turn round."""

    length: f64  # of the line
    wrap: f32  # the line's `wrap_of` at the corner that looks, rounded up
    narrowest: f32  # the width of the narrowest portal that it crosses, rounded up
    narrowest_spoke: f32  # that of the narrowest portal that ends at the seen corner, rounded down
    vertex: i32  # the seen corner
    step: i32  # the `corner_step` there
    gate: i32  # the last portal crossed if it leads into a dead end, or else WALL


class Shadow(Struct):
    """What a `SightCache` knows of the widest shadow on one side of a corner."""

    serial: i32  # the cache's, when this was last known to be true
    first: i32  # the range of its sights
    stop: i32  # exclusive, or TOO_WIDE
    first_block: i32  # its list of the blocks of faces that it covers, which starts with a count
    reach: f32  # no point of it is further from the corner than this, in Manhattan distance
    narrowest_spoke: f32  # as in `Sight`
    bearing: f32  # of a path that comes along the wall
    spare: i32


class CornerView(Struct):
    """The range of directions in which a corner sees part of a face.

    Directions are bearings, from 0 to 4: see `bearing` in `search/shadows.py`.
    """

    first_bearing: f64  # the clockwise end of the range
    span: f64  # the size of the range, anticlockwise
    corner: i32  # the corner's number; until labels are stored, its complement for a right turn
    extra: i32  # an index, whose meaning each owner of views explains


class CornerValues(Struct):
    """A number for each corner of a triangle: a linear function, or barycentric weights."""

    a: f64
    b: f64
    c: f64


class FacePiece(Struct):
    """A triangle that gets one hub label: a face, or a part of a large face."""

    a: Vec
    b: Vec
    c: Vec
    first_view: i32  # the start of the range of `HubPruner.views` that may matter here
    stop_view: i32  # the end of that range, exclusive
    branch: i32  # the entry of `FaceLabels.branches` that is to point to this piece
    is_whole: i32  # 1 for a face that has not been cut


class HubEntry(Struct):
    """An entry of a corner's hub label: the shortest path from one hub to that corner."""

    cost: f64  # the path's length
    hub: i32  # the hub's number among the corners
    bearing: f32  # the direction of the last leg, from 0 to 4; -1 if the corner is the hub


class FunnelNode(Struct):
    """A node of an `AreaAStar`: a funnel that opens onto a portal."""

    apex: i32  # the last bend that the paths to all points of the portal share
    left: i32  # the bend at the portal's left end, whose parents lead back to the apex
    right: i32  # likewise at the right end
    edge: i32  # the portal, as an edge of the face that it enters
    previous: i32  # the node at the portal before, or NO_STEP


class PortalSlot(Struct):
    """A short part of a portal, and the cheapest funnel found to it."""

    cost: f64  # infinite until the slot is reached
    funnel: i32  # the node that holds the slot, or NO_STEP
    slot_count: i32  # how many slots the portal has


class NearestNode(Struct):
    """A node of `NearestByWalking`: a face that the walk has reached."""

    origin: Vec  # the walk's last bend
    walked: f64  # the distance to that bend
    face: i64


class GroundPoint(Struct):
    """A point on a 3D mesh, located on both the mesh and its detail mesh."""

    point: Vec
    height: f64
    cell: i32  # the face of the mesh
    face: i32  # the face of the detail mesh


class HillNode(Struct):
    """A node of a `HillSearch`."""

    place: GroundPoint
    cost: f64  # of the best way there so far, along the ground
    parent: i32  # the node before, or NO_STEP
    following: i32  # the next node at the same point of the lattice, or NO_STEP
    is_closed: i32
    spare: i32


class FaceCopy(Struct):
    """A face as it was before an edit, in the undo log."""

    first: Edge
    second: Edge
    third: Edge
    face: i32  # the face's number
    rank: i32  # its dead-end rank
    anchor: i32  # its face of the detail mesh, if the mesh is stacked
    spare: i32  # always 0, so that the struct has no undefined padding


class VertexCopy(Struct):
    """A vertex as it was before an edit, in the undo log."""

    record: Vertex
    vertex: i32  # the vertex's number
    error_bound: i32  # of its distances to the landmarks, in their steps


class WallCandidate(Struct):
    """A segment that may turn out to be a wall, between two of a `WallFinder`'s points."""

    start: i32
    end: i32
    # GROUND_ON_LEFT and the other bits above.
    flags: i32


class FrontEdge(Struct):
    """An edge of a `HoleFiller`'s advancing front: the ground on its left has no face yet."""

    start: i32  # an index into the filler's points
    end: i32
    # WALL, an edge of the new faces, or a mesh's edge after `encode_outer_twin`.
    twin: i32


class BorderedArea(Struct):
    """An area in an `BorderIndex`, or a patch of ground whose cost multiplies that of the areas."""

    extent: Extent
    lowest: f64  # it covers ground that is above this height...
    highest: f64  # ...and no higher than this one; both are infinite on a flat map
    cost: f64  # of a unit of length, unless a query overrides it
    key: i64  # where two overlap, the greater counts
    name: i32  # the number of its name, or GROUND_PATCH
    first_border: i32  # `AreaBorder.following` leads to the others
    border_count: i32  # of those that enclose it
    spare: i32


class AreaBorder(Struct):
    """One segment of an area's outline."""

    start: Vec
    end: Vec
    area: i32
    number: i32  # within its area. From `border_count` on, it is where a slope leaves the area
    following: i32  # the area's next border, or NO_BORDER
    spare: i32


class FaceTile(Struct):
    """A triangle that is cut into pieces at one go: a face, or a half of a crowded tile."""

    a: Vec  # its corners, anticlockwise
    b: Vec
    c: Vec
    first_side: i32  # the mesh's edge that its side from `a` lies on, or INSIDE_FACE
    second_side: i32
    third_side: i32
    face: i32
    state: i32  # UNCUT, CUT, or the number of the side at whose middle it is halved
    first_half: i32  # if it is halved: the half that has that side's start
    second_half: i32
    first_piece: i32  # if it is cut; `Piece.following` leads to the others
    walls: i32  # if it is a whole face: a bit for each side that is a wall
    anchor: i32  # likewise: the face of the detail mesh, which tells stacked faces apart


class Piece(Struct):
    """A face of a `PieceMesh`: a triangle that lies in one face and in one area."""

    cost: f64  # that of its area, unless a query overrides it
    factor: f64  # the cost of the ground under the area
    name: i32  # the number of the area's name, or OPEN_GROUND
    face: i32  # the face that it is part of; NOWHERE if its number is free
    following: i32  # the next piece of its tile, or NOWHERE
    is_complete: i32  # whether its edges have their twins, and its corners their vertices


class SideContact(Struct):
    """A point where a chord meets a side of a tile."""

    point: Vec
    chord: i64  # the index of the `Chord`


class Chord(Struct):
    """The part of a border or a bottleneck that lies in a tile."""

    start: Vec  # the ends of the whole segment
    end: Vec
    width: f64  # the widest body that can cross it
    first: i32  # the splitter's point at which the chord starts; -1 until one is found
    last: i32  # the point at which it ends


GroundPointArray = Array[GroundPoint]
HillNodeArray = Array[HillNode]
BorderedAreaArray = Array[BorderedArea]
AreaBorderArray = Array[AreaBorder]
FaceTileArray = Array[FaceTile]
PieceArray = Array[Piece]
ExtentArray = Array[Extent]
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
SightArray = Array[Sight]
ShadowArray = Array[Shadow]
CornerViewArray = Array[CornerView]
CornerValuesArray = Array[CornerValues]
FacePieceArray = Array[FacePiece]
HubEntryArray = Array[HubEntry]
FunnelNodeArray = Array[FunnelNode]
PortalSlotArray = Array[PortalSlot]
NearestNodeArray = Array[NearestNode]
