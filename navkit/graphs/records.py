"""The structs and constants of the searches on graphs and puzzles."""

from navkit.native import Array, Struct, f64, i32

NO_NODE = -1

# The orders in which nodes are expanded.
CHEAPEST_FIRST = 0  # by f = g + h: A*, or Dijkstra if there is no heuristic
SHALLOWEST_FIRST = 1  # in the order they were reached: breadth-first search
NEAREST_FIRST = 2  # by h alone: greedy search

# The remedies for an inconsistent heuristic. Each includes those before it.
REOPENING = 0
PATHMAX = 1
MARTELLI = 2

# The stages of a node. A node that was closed in round n has the stage CLOSED_NODE + n.
UNSEEN_NODE = 0
OPEN_NODE = 1
INCONSISTENT_NODE = 2  # closed, then reached more cheaply: ARA*'s INCONS list, for the next round
CLOSED_NODE = 3


class NodeRecord(Struct):
    """What A* knows of one node."""

    cost: f64  # g: of the best path found from the start
    estimate: f64  # h: of what is left to the goal
    last_move: f64  # the cost of the edge from its parent
    parent: i32  # NO_NODE at the start
    stage: i32  # from UNSEEN_NODE up


class BellmanFordNode(Struct):
    """A node of the Bellman-Ford tree, whose nodes are also linked in a ring in preorder."""

    parent: i32
    depth: i32  # 0 while it is out of the tree
    before: i32  # the previous node in preorder
    after: i32  # the next node in preorder
    is_queued: i32  # 1 while it waits to be scanned, otherwise 0


NodeRecordArray = Array[NodeRecord]
BellmanFordNodeArray = Array[BellmanFordNode]
