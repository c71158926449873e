"""What this room's kernels keep."""

from navkit.native import Array, Struct, f64, i32

NO_NODE = -1

# The orders in which nodes are expanded.
CHEAPEST_FIRST = 0
SHALLOWEST_FIRST = 1
NEAREST_FIRST = 2

# What is done about estimates that are inconsistent. Each includes those before it.
REOPENING = 0
PATHMAX = 1
MARTELLI = 2

# The stages of a node. From CLOSED_NODE up, it also counts the round in which it was closed.
UNMET_NODE = 0
OPEN_NODE = 1
SHELVED_NODE = 2  # closed, and since reached more cheaply: it waits for the next round
CLOSED_NODE = 3


class NodeRecord(Struct):
    cost: f64  # g
    estimate: f64  # h
    last_move: f64  # the cost of the edge from its parent
    parent: i32
    stage: i32


class Descent(Struct):
    """A node of the Bellman-Ford tree, which is threaded in preorder."""

    parent: i32
    depth: i32  # 0 while it is out of the tree
    before: i32
    after: i32
    is_queued: i32


NodeRecordArray = Array[NodeRecord]
DescentArray = Array[Descent]
