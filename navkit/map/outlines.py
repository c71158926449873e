"""Questions about a point and a `Contour`. They need no scratch space, so threads can share one."""

from navkit.geometry.records import Vec
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.vectors import dot, orient, sub
from navkit.native import Bool, i32, kernel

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
        side = orient(start, end, point)
        if side == 0 and dot(sub(start, point), sub(end, point)) <= 0:
            return IS_ON_BORDER
        if (start.y > point.y) != (end.y > point.y) and (side > 0) == (end.y > start.y):
            met ^= CROSSES_BORDER
    return met
