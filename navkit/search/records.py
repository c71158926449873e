"""What a search keeps."""

from navkit.native import Array, Struct, f64, i32, i64

LANDMARK_COUNT = 8
MOST_LABELS = 1024  # of one node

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


class Label(Struct):
    cost: f64
    hub: i32
    onward: i32  # the same hub's label at the next node on the way to it; -1 at the hub


LabelArray = Array[Label]
HeapEntryArray = Array[HeapEntry]
TreeNodeArray = Array[TreeNode]
AdjacentArray = Array[Adjacent]
