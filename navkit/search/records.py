"""What a search keeps."""

from navkit.native import Array, Struct, f32, f64, i32, i64

LANDMARK_COUNT = 8
HUB_BITS = 20
HUB_MASK = (1 << HUB_BITS) - 1
SAMPLE_GROUPS = 4
# Most ranges of ways are short, and the end of a loop over one is mispredicted. So this many are
# read in any case, some of them twice, and ranges with less than this between them are one.
SURE_WAYS = 3
WIDEST_GAP = 24

ROOTING = 0
GROWING = 1
RANKING = 2
CHOOSING = 3
FELLING = 4
PACKING = 5
LABELLED = 6

# The flags of a `TreeNode`.
IN_FRONTIER = 1
EXPANDED = 2
IN_TREE = 3  # either of those
TOUCHED = 4


class TreeNode(Struct):
    """What D* Lite knows of a node."""

    cost: f64  # to the goal
    key: f64  # of its one entry in the frontier that counts
    parent: i32
    flags: i32


class Adjacent(Struct):
    cost_there: f64
    cost_back: f64
    node: i64


class HeapEntry(Struct):
    key: f64
    node: i64


class BucketEntry(Struct):
    """A node in a `BucketRing`."""

    key: f64
    node: i32
    following: i32  # the next entry in its bucket, or 0


class HubLabel(Struct):
    cost: f64
    hub: i32
    onward: i32  # the next node on the way to the hub; -1 at the hub


class WeightedEdge(Struct):
    length: f64
    target: i32
    departure: f32
    arrival: f32
    spare: i32  # a struct in an array may not end in padding


class Arc(Struct):
    """An edge of a `ContractionHierarchy`."""

    length: f64
    target: i32
    shortcut: i32  # 0 for an edge of the graph itself


class Hop(Struct):
    node: i32
    onward: i32  # the same hub's label at the next node; -1 at the hub


class SampleNode(Struct):
    """A node in one sample tree. The links are to other twigs, or -1."""

    node: i32
    group: i32
    size: i32  # of its branch, less what hubs have cut off
    parent: i32
    child: i32
    sibling: i32
    namesake: i32  # the same node in an earlier tree


BucketEntryArray = Array[BucketEntry]
HubLabelArray = Array[HubLabel]
WeightedEdgeArray = Array[WeightedEdge]
ArcArray = Array[Arc]
HopArray = Array[Hop]
SampleNodeArray = Array[SampleNode]
HeapEntryArray = Array[HeapEntry]
TreeNodeArray = Array[TreeNode]
AdjacentArray = Array[Adjacent]
