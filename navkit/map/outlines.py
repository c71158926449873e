"""Questions about a point and a `Contour`. They need no scratch space, so threads can share one."""

from navkit.geometry.records import Vec
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.spatial.box_tree import box_distance_squared
from navkit.geometry.vectors import distance_squared, dot, nearest_on_segment, orient, sub
from navkit.native import INFINITY, Bool, i32, kernel

# Bits of what a ray from a point has met: an odd number of borders, and a border at the point.
CROSSES_BORDER = 1
IS_ON_BORDER = 2


@kernel
def encloses(contour: Contour, point: Vec) -> Bool:
    """Whether the point is inside the contour's borders, or on one."""
    if contour.tree is None:
        return _ray_through_borders(contour, 0, contour.count, point) != 0
    return _ray_through_node(contour, contour.tree.root, point) != 0


@kernel
def _ray_through_node(contour: Contour, index: i32, point: Vec) -> i32:
    node = contour.tree.nodes[index]
    if not node.low.y <= point.y <= node.high.y or node.high.x < point.x:
        return 0
    if index < contour.tree.leaf_count:
        return _ray_through_borders(contour, node.first, node.stop, point)
    met: i32 = 0
    for child in range(node.first, node.stop):
        met ^= _ray_through_node(contour, child, point)
        if met & IS_ON_BORDER:
            break
    return met


@kernel
def _ray_through_borders(contour: Contour, first: i32, stop: i32, point: Vec) -> i32:
    """What a ray toward greater x meets among a range of the segments."""
    met: i32 = 0
    for segment in range(first, min(stop, contour.border_count)):
        start, end = contour.end(2 * segment), contour.end(2 * segment + 1)
        if (start.y - point.y) * (end.y - point.y) > 0:
            continue
        side = orient(start, end, point)
        if side == 0 and dot(sub(start, point), sub(end, point)) <= 0:
            return IS_ON_BORDER
        if (start.y > point.y) != (end.y > point.y) and (side > 0) == (end.y > start.y):
            met ^= CROSSES_BORDER
    return met


@kernel
def nearest_on_outline(contour: Contour, point: Vec) -> Vec:
    """The nearest point of any of the contour's segments."""
    if contour.tree is None:
        return _nearest_on_segments(contour, 0, contour.count, point, contour.end(0))
    return _nearest_under_node(contour, contour.tree.root, point, contour.end(0))


@kernel
def _nearest_under_node(contour: Contour, index: i32, point: Vec, nearest: Vec) -> Vec:
    """The nearest of `nearest` and the points under a node. Its closest child is tried first."""
    node = contour.tree.nodes[index]
    if index < contour.tree.leaf_count:
        return _nearest_on_segments(contour, node.first, node.stop, point, nearest)
    closest, least = node.first, INFINITY
    for child in range(node.first, node.stop):
        squared = box_distance_squared(contour.tree.nodes[child], point)
        if squared < least:
            closest, least = child, squared
    for turn in range(node.stop - node.first):
        child = node.first + (closest - node.first + turn) % (node.stop - node.first)
        if box_distance_squared(contour.tree.nodes[child], point) < distance_squared(
            nearest, point
        ):
            nearest = _nearest_under_node(contour, child, point, nearest)
    return nearest


@kernel
def _nearest_on_segments(contour: Contour, first: i32, stop: i32, point: Vec, nearest: Vec) -> Vec:
    for segment in range(first, stop):
        other = nearest_on_segment(contour.end(2 * segment), contour.end(2 * segment + 1), point)
        if distance_squared(other, point) < distance_squared(nearest, point):
            nearest = other
    return nearest
