"""What meshes and grids share in keeping track of which nodes are connected.

Each map gives its nodes a component label, so that "is there a path?" needs no search. An edit that
opens a way merges labels, by union-find. An edit that closes one may split a component, which
`SplitFinder` detects.

A mesh that has not been edited answers for every radius at once, from a forest of its own
(`MeshRegions`). That cannot be this union-find, because it must keep every link as it was made.
"""

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.native import Bool, Ints, i32, kernel, reserve


@kernel(inline=True)
def new_set(parents: IntList) -> i32:
    """Add a set to a union-find, and return its number. `parents` is the whole structure."""
    parents.push(parents.count)
    return parents.count - 1


@kernel(inline=True)
def find_set(parents: IntList, member: i32) -> i32:
    """The lowest number among all the sets that `member` has been merged with.

    It halves the path as it goes. Threads may do that at the same time, since each only ever
    replaces a parent with a further ancestor.
    """
    while parents.items[member] != member:
        parents.items[member] = parents.items[parents.items[member]]
        member = parents.items[member]
    return member


@kernel(inline=True)
def merge_sets(parents: IntList, member: i32, other: i32) -> i32:
    """Merge two sets, and return what `find_set` now gives for both."""
    member, other = find_set(parents, member), find_set(parents, other)
    parents.items[max(member, other)] = min(member, other)
    return min(member, other)


@kernel
class SplitFinder:
    """Finds the parts that an edit has cut apart, without visiting the largest of them.

    A breadth-first flood starts from each node beside the edit, and they all advance together.
    Floods that meet become one. A flood that runs out of nodes has covered a whole component. The
    last one need not be finished, so the work is that of the parts that were cut off, or else of
    the shortest way round the edit. The idea is Even and Shiloach's (1981).

    The map drives it, because only the map knows a node's neighbours. After `begin` and `add_seed`,
    and while `active` is above 1: call `next_node`, `visit` each neighbour, and `finish_node`.
    """

    queue: IntList  # every node reached, in order; the seeds are first
    done: i32  # how many of those `next_node` has given
    reached: Marks  # the same nodes, as a set
    floods: Ints  # by reached node: the flood that came to it, which may since have been merged
    parents: IntList  # the union-find of floods
    pending: IntList  # by flood: how many of its nodes are not finished
    active: i32  # how many floods have any such node
    flood: i32  # that of the node which `next_node` gave last

    def __init__(self) -> None:
        self.queue, self.reached, self.floods = IntList(), Marks(0), zeroed("i32", 0)
        self.parents, self.pending = IntList(), IntList()

    @kernel(inline=True)
    def begin(self, node_count: i32) -> None:
        reserve(self.floods, node_count)
        self.reached.fit(node_count)
        self.reached.clear()
        self.queue.count = self.parents.count = self.pending.count = self.done = self.active = 0

    @kernel(inline=True)
    def add_seed(self, node: i32) -> None:
        """Start a flood at a node that has none yet."""
        self.flood = new_set(self.parents)
        self.pending.push(0)
        self.active += 1
        self._reach(node)

    @kernel(inline=True)
    def flood_of(self, node: i32) -> i32:
        """The flood that a reached node now belongs to."""
        return find_set(self.parents, self.floods[node])

    @kernel(inline=True)
    def next_node(self) -> i32:
        node = self.queue.items[self.done]
        self.done += 1
        self.flood = self.flood_of(node)
        return node

    @kernel(inline=True)
    def visit(self, neighbor: i32) -> None:
        """Spread to a node that is joined to the one that `next_node` gave."""
        if not self.reached.has(neighbor):
            self._reach(neighbor)
        elif self.floods[neighbor] != self.flood:
            other = self.flood_of(neighbor)
            if other != self.flood:
                pending = self.pending.items[self.flood] + self.pending.items[other]
                self.flood = merge_sets(self.parents, self.flood, other)
                self.pending.items[self.flood] = pending
                self.active -= 1

    @kernel(inline=True)
    def finish_node(self) -> Bool:
        """Returns whether that was the last node of `flood`, which is then a whole component."""
        self.pending.items[self.flood] -= 1
        is_complete: Bool = self.pending.items[self.flood] == 0
        self.active -= is_complete
        return is_complete

    @kernel(inline=True)
    def _reach(self, node: i32) -> None:
        self.reached.mark(node)
        self.queue.push(node)
        self.floods[node] = self.flood
        self.pending.items[self.flood] += 1
