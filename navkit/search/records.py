"""The structs and constants of the searches in this package."""

from navkit.native import Array, Struct, f32, f64, i32, i64

LANDMARK_COUNT = 8  # in each connected region
HUB_BITS = 20  # the low bits of a packed label, which hold its hub
HUB_MASK = (1 << HUB_BITS) - 1
SAMPLE_GROUPS = 4  # see `SampleForest`
# Most ranges of labels are short, and the end of a loop over one is mispredicted. So a query always
# reads this many labels of a range, some of them twice if need be.
UNROLLED_LABELS = 3
MAX_RANGE_GAP = 24  # ranges with fewer labels than this between them are cleared as one

# The stages of `PrunedLabelling`. Each round goes through the first five.
CHOOSING_ROOT = 0
ADDING_TREE = 1
RANKING_NODES = 2
CHOOSING_HUBS = 3
CLEARING_SAMPLE = 4
PACKING_LABELS = 5
LABELS_DONE = 6

# The flags of a `DStarNode`.
IN_FRONTIER = 1
EXPANDED = 2
IN_TREE = 3  # a mask: either of those two
TOUCHED = 4  # an edge from the node has changed, and the node has yet to be checked


class DStarNode(Struct):
    """What D* Lite knows of a node."""

    cost: f64  # of the best known path from here to the goal
    key: f64  # of its live entry in the frontier; entries with other keys are stale
    parent: i32  # the next node on that path
    flags: i32  # 0 if the node is outside the search tree


class AdjacentNode(Struct):
    """A neighbour of the node that D* Lite is looking at."""

    cost_there: f64  # of the edge to the neighbour; INFINITY if it is closed
    cost_back: f64  # of the edge from the neighbour, likewise
    node: i64


class HeapEntry(Struct):
    """A node in a `Heap`. The least key comes out first."""

    key: f64
    node: i64


class BucketEntry(Struct):
    """A node in a `BucketRing`."""

    key: f64
    node: i32
    following: i32  # the next entry in its bucket, or 0


class HubLabel(Struct):
    """A node's distance to one hub, while the labels are being built."""

    cost: f64
    hub: i32
    onward: i32  # the next node on the path to the hub; -1 at the hub


class WeightedEdge(Struct):
    """An edge of a `WeightedGraph`, which explains the two headings."""

    length: f64
    target: i32  # the node that it leads to
    departure: f32  # its heading as it leaves its node
    arrival: f32  # its heading as it reaches the target
    spare: i32  # unused: a struct in an array may not end in padding


class Arc(Struct):
    """An edge of a `ContractionHierarchy`."""

    length: f64
    target: i32  # the node that it leads to
    shortcut: i32  # the number of the shortcut that it is; 0 for an edge of the original graph


class Hop(Struct):
    """What a finished label needs in order to list the path to its hub."""

    node: i32  # the node that the label belongs to
    onward: i32  # the index of the next node's label for the same hub; -1 at the hub


class SampleNode(Struct):
    """A node of one tree in a `SampleForest`. Its links are to other sample nodes, or -1."""

    node: i32  # in the graph
    group: i32  # of its tree, below `SAMPLE_GROUPS`
    size: i32  # of its subtree, less the parts that hubs already cover
    parent: i32
    child: i32  # its first child
    sibling: i32  # its parent's next child
    same_node: i32  # the same graph node in an earlier tree


BucketEntryArray = Array[BucketEntry]
HubLabelArray = Array[HubLabel]
WeightedEdgeArray = Array[WeightedEdge]
ArcArray = Array[Arc]
HopArray = Array[Hop]
SampleNodeArray = Array[SampleNode]
HeapEntryArray = Array[HeapEntry]
DStarNodeArray = Array[DStarNode]
AdjacentNodeArray = Array[AdjacentNode]
