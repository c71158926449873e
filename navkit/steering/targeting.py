"""Finds a group's members that are in a shape, or nearest to some points.

The members move in every frame, so no index is kept. `nearest` makes a k-d tree for each call, and
splits a node only when a search first comes to it. So a few points cost about one pass over the
members, and an army that is far from its enemy pays only for that enemy's front.
"""

import cython
import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import (
    empty_extent,
    extent_contains,
    extent_including,
    nearest_in_extent,
)
from navkit.geometry.positions import position_in_row
from navkit.geometry.records import FLAT, Extent, Position, Vec
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.shapes.prisms import height_band
from navkit.geometry.shapes.reading import Shape
from navkit.geometry.vectors import distance_squared, orient_beyond
from navkit.map.edit.footprints import read_footprint
from navkit.map.outlines import encloses
from navkit.map.query.point_order import box_round_rows, nearby_order
from navkit.map.query.ray_caster import GRAZE, RayCaster
from navkit.map.records import NOWHERE
from navkit.native import (
    DTYPES,
    INFINITY,
    Array,
    Bool,
    Floats,
    Ints,
    LongInts,
    Struct,
    check_signals,
    f64,
    i32,
    i64,
    kernel,
    reserve,
)
from navkit.steering.pool import AgentPool

MEMBERS_PER_LEAF = 28
POINTS_PER_SIGNAL_CHECK = 64
JUST_OVER_ONE = 1.000001  # which keeps a bound from making a tie
NO_ROW: i64 = 1 << 62  # while searching; it loses every tie
IS_UNSPLIT = 0  # as a node's `children`
IS_LEAF = -1


class TreeMember(Struct):
    place: Position
    row: i64  # in its group


class TreeNode(Struct):
    """A range of the members, and the tightest box round them."""

    box: Extent
    cell: Extent  # the part of the plane that it stands for; no other node has members inside it
    first: i32
    stop: i32
    parent: i32
    children: i32  # the first of two nodes in a row, or IS_UNSPLIT or IS_LEAF


TreeMemberArray = Array[TreeMember]
TreeNodeArray = Array[TreeNode]


def slots_within(pool: AgentPool, slots: Ints, shape: Shape) -> IntArray:
    """The slots whose agents' centres are in a shape that the game has given."""
    try:
        footprint = read_footprint(shape, pool.backend.up, is_obstacle=False)
    except InputError:
        if isinstance(shape, shapely.Geometry) and shapely.length(shape) == 0:  # a mere click
            return np.empty(0, np.int32)
        raise
    contour: Contour = footprint.contour
    heights = footprint.heights
    lowest: f64
    highest: f64
    is_stacked: Bool = pool.backend.is_stacked
    lowest, highest = height_band(heights if is_stacked else None, pool.backend.floor_reach)
    found: Ints = np.empty(slots.shape[0], np.int32)
    count: i32 = 0
    for row in range(slots.shape[0]):
        slot = slots[row]
        point = pool.agents[slot].position
        if extent_contains(contour.extent, point) and encloses(contour, point):
            found[count] = slot
            count += not is_stacked or lowest < pool.params[slot].footing.height <= highest
    return np.asarray(found.base[:count])


def nearest_rows(
    pool: AgentPool, slots: Ints, points: FloatArray, within: f64, must_see: Bool
) -> IntArray:
    """For each point, the row of the nearest of the slots' agents, or -1."""
    tree, up = MemberTree(pool, slots), pool.backend.up
    numbers: Floats = points.ravel()
    rows: LongInts = np.empty(len(points), np.int64)
    must_see &= slots.shape[0] > 0
    if must_see:
        box = box_round_rows(tree.nodes[0].box, numbers, rows.shape[0], up)
        pool.backend.preview_edits_within(box)
        search = pool.backend.borrow_search()
        tree.caster = pool.backend.new_ray_caster(search.wall_query)
        tree.caster.wants_blocker = True
    order: Ints = nearby_order(numbers, rows.shape[0], up)
    for turn in range(rows.shape[0]):
        rows[order[turn]] = tree.nearest(position_in_row(numbers, order[turn], up), within)
        if turn % POINTS_PER_SIGNAL_CHECK == 0:
            check_signals()
    if must_see:
        search.release()
    return np.asarray(rows.base)


@kernel
class MemberTree:
    """A k-d tree of the members' places. It splits boxes in the plan, at the middle."""

    members: TreeMemberArray
    nodes: TreeNodeArray  # the root first
    node_count: i32
    caster: RayCaster  # None unless members must be in sight
    origin: Position  # of the search under way
    least: f64  # the squared distance that a member must not be over
    chosen: TreeMember  # the nearest so far
    home: i32  # the leaf whose cell held the last origin; at first the root
    checks_sight: Bool

    def __init__(self, pool: AgentPool, slots: Ints) -> None:
        count: i32 = slots.shape[0]
        self.members = np.empty(count, DTYPES["TreeMember"])
        self.nodes = zeroed("TreeNode", 8 + count // 8)
        for row in range(count):
            slot = slots[row]
            height = 0.0 if pool.backend.up == FLAT else pool.params[slot].footing.height
            self.members[row] = TreeMember(Position(pool.agents[slot].position, height), row)
        self._add_node(0, count, 0, Extent(Vec(-INFINITY, -INFINITY), Vec(INFINITY, INFINITY)))
        self.chosen.row = NO_ROW

    @kernel(inline=True)
    def _add_node(self, first: i32, stop: i32, parent: i32, cell: Extent) -> None:
        box = empty_extent()
        for index in range(first, stop):
            box = extent_including(box, self.members[index].place.point)
        children = IS_LEAF if stop - first <= MEMBERS_PER_LEAF else IS_UNSPLIT
        reserve(self.nodes, self.node_count + 1)
        self.nodes[self.node_count] = TreeNode(box, cell, first, stop, parent, children)
        self.node_count += 1

    @kernel
    def _split(self, index: i32) -> None:
        node = self.nodes[index]
        low, high = node.box.low, node.box.high
        is_wide: Bool = high.x - low.x >= high.y - low.y
        middle = (low.x + high.x) / 2 if is_wide else (low.y + high.y) / 2
        border: i32 = node.first
        for place in range(node.first, node.stop):  # it swaps every time, to spare a branch
            member = self.members[place]
            self.members[place], self.members[border] = self.members[border], member
            border += (member.place.point.x if is_wide else member.place.point.y) < middle
        if border == node.first:  # they are all at one point
            self.nodes[index].children = IS_LEAF
            return
        self.nodes[index].children = self.node_count
        low, high = node.cell.low, node.cell.high
        before = Extent(low, Vec(middle, high.y) if is_wide else Vec(high.x, middle))
        after = Extent(Vec(middle, low.y) if is_wide else Vec(low.x, middle), high)
        self._add_node(node.first, border, index, before)
        self._add_node(border, node.stop, index, after)

    @kernel
    def nearest(self, origin: Position, within: f64) -> i64:
        """The nearest member's row, or -1. Of several equally near, the first."""
        self.origin, limit = origin, within * within
        least = limit
        if self.chosen.row != NO_ROW:  # no member that is further than the last point's can win
            least = min(limit, JUST_OVER_ONE * self._squared_to(self.chosen.place))
        self._search(least, False)
        if self.caster is not None and self.chosen.row != NO_ROW:
            self.caster.has_blocker = False
            if not self._sees(self.chosen.place):
                if self.caster.wall_query.locate_at(origin, origin.point).cell == NOWHERE:
                    return -1
                self._search(limit, True)
        return -1 if self.chosen.row == NO_ROW else self.chosen.row

    @kernel(inline=True)
    def _search(self, least: f64, checks_sight: Bool) -> None:
        """Search the origin's own leaf, and climb until a node has all that may be nearer."""
        self.least, self.chosen.row, self.checks_sight = least, NO_ROW, checks_sight
        if self.nodes[0].stop == 0 or self._gap_squared(0) > least:
            return
        index = self.home = self._leaf_at_origin()
        self._search_leaf(index)
        while index != 0:
            room = self._room_in(index)
            if room * room > self.least:
                break
            sibling: i32 = ((index - 1) ^ 1) + 1
            if self._gap_squared(sibling) <= self.least:
                self._search_under(sibling)
            index = self.nodes[index].parent

    @kernel(inline=True)
    def _leaf_at_origin(self) -> i32:
        index = self.home
        while self._room_in(index) < 0:
            index = self.nodes[index].parent
        while self._children_of(index) != IS_LEAF:
            first = self.nodes[index].children
            index = first + 1 if self._room_in(first) < 0 else first
        return index

    @kernel(inline=True)
    def _room_in(self, index: i32) -> f64:
        """How far the origin is inside a node's cell; negative if it is outside."""
        cell, point = cython.address(self.nodes[index].cell), self.origin.point
        across = min(point.x - cell.low.x, cell.high.x - point.x)
        return min(across, min(point.y - cell.low.y, cell.high.y - point.y))

    @kernel(inline=True)
    def _children_of(self, index: i32) -> i32:
        if self.nodes[index].children == IS_UNSPLIT:
            self._split(index)
        return self.nodes[index].children

    @kernel
    def _search_under(self, index: i32) -> None:
        if self.checks_sight and self._is_box_hidden(self.nodes[index].box):
            return
        first = self._children_of(index)
        if first == IS_LEAF:
            self._search_leaf(index)
            return
        gap, other_gap = self._gap_squared(first), self._gap_squared(first + 1)
        nearer: i32 = first + (other_gap < gap)
        if min(gap, other_gap) <= self.least:
            self._search_under(nearer)
            if max(gap, other_gap) <= self.least:
                self._search_under(2 * first + 1 - nearer)

    @kernel(inline=True)
    def _gap_squared(self, index: i32) -> f64:
        point = self.origin.point
        return distance_squared(nearest_in_extent(self.nodes[index].box, point), point)

    @kernel(inline=True)
    def _squared_to(self, place: Position) -> f64:
        rise = place.height - self.origin.height
        return distance_squared(place.point, self.origin.point) + rise * rise

    @kernel(inline=True)
    def _search_leaf(self, leaf: i32) -> None:
        """A pass with no branch to mispredict settles it, but for ties and lines of sight."""
        first, stop = self.nodes[leaf].first, self.nodes[leaf].stop
        least, nearest = self.least, first
        ties: i32 = 0
        for index in range(first, stop):
            squared = self._squared_to(self.members[index].place)
            ties += 1 if squared == least else 0
            nearest = index if squared < least else nearest
            least = min(least, squared)
        if ties > 0 or (self.checks_sight and least < self.least):
            self._weigh_each(first, stop)
        elif least < self.least:
            self.least, self.chosen = least, self.members[nearest]

    @kernel
    def _weigh_each(self, first: i32, stop: i32) -> None:
        for index in range(first, stop):
            member = cython.address(self.members[index])
            squared = self._squared_to(member.place)
            if squared > self.least or (squared == self.least and member.row > self.chosen.row):
                continue
            if not self.checks_sight or self._sees(member.place):
                self.least, self.chosen = squared, self.members[index]

    @kernel
    def _sees(self, place: Position) -> Bool:
        is_hidden: Bool = self._is_hidden(place.point)
        return not is_hidden and self.caster.free_fraction(self.origin, place, 0) == 1

    @kernel
    def _is_box_hidden(self, box: Extent) -> Bool:
        return (
            self._is_hidden(box.low)
            and self._is_hidden(box.high)
            and self._is_hidden(Vec(box.low.x, box.high.y))
            and self._is_hidden(Vec(box.high.x, box.low.y))
        )

    @kernel(inline=True)
    def _is_hidden(self, point: Vec) -> Bool:
        """Whether the point is well within the shadow of the wall that stopped the last ray."""
        right, left = self.caster.blocker_start, self.caster.blocker_end
        margin = GRAZE * self.caster.wall_query.tolerance
        return (
            self.caster.has_blocker
            and orient_beyond(left, right, point, margin) > 0
            and orient_beyond(point, self.origin.point, right, margin) > 0
            and orient_beyond(self.origin.point, point, left, margin) > 0
        )
