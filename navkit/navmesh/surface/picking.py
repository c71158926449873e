"""Finds where a ray in space first meets the detail mesh."""

from navkit.errors import InputError
from navkit.geometry.arguments import Point, PointLike
from navkit.geometry.extents import extent_grown, segment_overlaps_extent
from navkit.geometry.positions import as_position, point_of
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.spatial.box_tree import box_distance_squared
from navkit.geometry.vectors import along, distance, dot, norm
from navkit.native import INFINITY, f64, fabs, i32, kernel, sqrt
from navkit.navmesh.triangles import DetailMesh


def first_ground_on_ray(
    detail: DetailMesh, origin: PointLike, direction: PointLike, up: i32
) -> Point | None:
    """The point in the game's axes, or None."""
    start, heading = as_position(origin, "origin", up), as_position(direction, "direction", up)
    size = max(fabs(heading.point.x), fabs(heading.point.y), fabs(heading.height))
    if size == 0:
        raise InputError("direction must not be zero")
    heading = Position(Vec(heading.point.x / size, heading.point.y / size), heading.height / size)
    run = _first_hit(detail, detail.tree.root, start, heading, INFINITY)
    if run == INFINITY:
        return None
    hit = Position(along(start.point, heading.point, run), start.height + heading.height * run)
    return point_of(hit, up)


@kernel
def _first_hit(detail: DetailMesh, node: i32, start: Position, heading: Position, best: f64) -> f64:
    """How many `heading`s away the first face under a node of the tree is, or else `best`."""
    box = detail.tree.nodes[node]
    end = start.point
    if norm(heading.point) > 0:
        beyond = sqrt(box_distance_squared(box, start.point)) + distance(box.low, box.high)
        end = along(end, heading.point, min(best, beyond / norm(heading.point)))
    around = extent_grown(Extent(box.low, box.high), detail.mesh.tolerance)
    if not segment_overlaps_extent(around, start.point, end):
        return best
    for child in range(box.first, box.stop):
        if node >= detail.tree.leaf_count:
            best = _first_hit(detail, child, start, heading, best)
            continue
        plane = detail.footing(child, start.point)
        descent = dot(plane.gradient, heading.point) - heading.height
        run = (start.height - plane.height) / descent if descent != 0 else INFINITY
        if 0 <= run < best and detail.mesh.touches(child, along(start.point, heading.point, run)):
            best = run
    return best
