"""Drops the ways that are the shortest to no point of a piece of a face.

A way is dropped if it would not wrap its corner, or if another to the same hub is shorter
wherever the corner sees the piece.
"""

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    cross,
    dot,
    manhattan_norm,
    norm,
    same,
    scale,
    sub,
    unit,
)
from navkit.map.records import LEFT, RIGHT
from navkit.native import INFINITY, Bool, Floats, Ints, f64, fabs, i32, i64, kernel, reserve
from navkit.navmesh.records import (
    CornerValues,
    CornerValuesArray,
    CornerView,
    CornerViewArray,
    FacePiece,
    HubEntry,
    HubEntryArray,
)
from navkit.navmesh.search.hub_labels import FaceLabels
from navkit.navmesh.search.visibility import WRAP_SLACK, CornerVisibility, bearing, view_holds
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.hub_labels.building import PrunedDijkstra

CLIP_MARGIN = 8.0  # in tolerances: more than `view_holds` allows
# In tolerances. Nearer to a corner than this, a point's bearing is not known to `WRAP_SLACK`.
MIN_SIGHT = 1e5


@kernel(inline=True)
def ray_at(turned: f64) -> Vec:
    """The reverse of `bearing`, with a `manhattan_norm` of 1."""
    turned = within_circle(turned, 0)
    slope = turned - 1 if turned <= 2 else 3 - turned
    return Vec(1 - fabs(slope) if turned <= 2 else fabs(slope) - 1, slope)


@kernel(inline=True)
def within_circle(turned: f64, least: f64) -> f64:
    """The same bearing, from `least` up. It must be less than a whole turn out."""
    return turned + (4.0 if turned < least else 0.0) - (4.0 if turned >= least + 4 else 0.0)


@kernel
class HubPruner:
    """A stack of views, each with a range of approaches that `extra` ends.

    Those of a whole face have none yet, and stand for all of their corner's.
    """

    mesh: TriangleMesh
    labels: FaceLabels
    views: CornerViewArray
    view_count: i32
    entries: HubEntryArray  # first those of the corners, numbered like their labels
    entry_count: i32
    is_full: Bool
    ceilings: CornerValuesArray  # by hub, for the piece at hand
    has_ceiling: Marks
    is_reached: Marks
    hub_count: i32  # among the approaches that the latest `prune` kept
    # The part of the piece that one view holds: each corner as weights of the piece's, and from
    # the view's own.
    patch: CornerValuesArray
    patch_count: i32
    clipped: CornerValuesArray
    floors: Floats  # at those corners, a plane that lies under the distance from the view's
    taut: Ints

    def __init__(self, mesh: TriangleMesh, labels: FaceLabels) -> None:
        self.mesh, self.labels = mesh, labels
        corner_count = labels.corners.shape[0]
        self.views = zeroed("CornerView", 256)
        self.entries = zeroed("HubEntry", 2 * labels.hubs.ways.shape[0])
        self.ceilings, self.taut = (
            zeroed("CornerValues", corner_count),
            zeroed("i32", corner_count + 1),
        )
        self.has_ceiling, self.is_reached = Marks(corner_count), Marks(corner_count)
        self.patch, self.clipped = zeroed("CornerValues", 8), zeroed("CornerValues", 8)
        self.floors = zeroed("f64", 8)

    @kernel
    def list_entries(self, corner: i32, flood: PrunedDijkstra) -> i32:
        """Call it for every corner first. Returns the work done."""
        point, first = self.labels.points[corner], self.labels.hubs.firsts[corner]
        for index in range(flood.counts[corner]):
            label, heading = flood.labels[flood.firsts[corner] + index], -1.0
            if label.onward >= 0 and not same(point, self.labels.points[label.onward]):
                heading = bearing(sub(point, self.labels.points[label.onward]))
            self.entries[first + index] = HubEntry(label.cost, label.hub, heading)
        return 1 + flood.counts[corner] // 16

    @kernel
    def take_face(self, face: i32, visibility: CornerVisibility) -> FacePiece:
        self.entry_count = self.labels.hubs.firsts[self.labels.corners.shape[0]]
        self.view_count, self.views[0].extra = 1, self.entry_count
        index = visibility.last_views[face]
        while index > 0:
            self._push_view(visibility.views[index])
            index = visibility.views[index].extra
        a, b = self.mesh.start(3 * face), self.mesh.start(3 * face + 1)
        return FacePiece(a, b, self.mesh.start(3 * face + 2), 1, self.view_count, face, True)

    @kernel
    def prune(self, piece: FacePiece) -> i64:
        """Leaves what matters on top of the piece's views. Returns the work done."""
        self.view_count = piece.stop_view
        self.entry_count = self.views[piece.stop_view - 1].extra
        self.has_ceiling.clear()
        self.is_reached.clear()
        self.hub_count = 0
        work: i64 = 1
        for index in range(piece.first_view, piece.stop_view):
            work += self._lower_ceilings(piece, index)
        for index in range(piece.first_view, piece.stop_view):
            work += self._keep_useful(piece, index)
        return work

    @kernel(inline=True)
    def _count_of(self, piece: FacePiece, index: i32) -> i32:
        """The view's approaches."""
        if not piece.is_whole:
            return self.views[index].extra - self.views[index - 1].extra
        corner = corner_of(self.views[index])
        return self.labels.hubs.firsts[corner + 1] - self.labels.hubs.firsts[corner]

    @kernel(inline=True)
    def _first_of(self, piece: FacePiece, index: i32) -> i32:
        if not piece.is_whole:
            return self.views[index - 1].extra
        return self.labels.hubs.firsts[corner_of(self.views[index])]

    @kernel
    def _lower_ceilings(self, piece: FacePiece, index: i32) -> i32:
        """A corner that sees the whole piece bounds the way from there to each of its hubs."""
        view, tolerance = self.views[index], self.mesh.tolerance
        point = self.labels.points[corner_of(view)]
        to_a, to_b, to_c = sub(piece.a, point), sub(piece.b, point), sub(piece.c, point)
        if not (
            view_holds(view, to_a, tolerance)
            and view_holds(view, to_b, tolerance)
            and view_holds(view, to_c, tolerance)
        ):
            return 0
        a, b, c = norm(to_a), norm(to_b), norm(to_c)
        first, count = self._first_of(piece, index), self._count_of(piece, index)
        for number in range(first, first + count):
            hub, cost = self.entries[number].hub, self.entries[number].cost
            known = self.ceilings[hub]
            if not self.has_ceiling.has(hub) or a + b + c + 3 * cost < known.a + known.b + known.c:
                self.has_ceiling.mark(hub)
                self.ceilings[hub] = CornerValues(a + cost, b + cost, c + cost)
        return count // 16

    @kernel
    def _keep_useful(self, piece: FacePiece, index: i32) -> i32:
        view, count, before = self.views[index], self._count_of(piece, index), self.entry_count
        first, point = self._first_of(piece, index), self.labels.points[corner_of(view)]
        piece.a, piece.b, piece.c = sub(piece.a, point), sub(piece.b, point), sub(piece.c, point)
        self._find_patch(piece, view)
        self.is_full |= self.entry_count + count > self.entries.shape[0]
        if self.patch_count == 0 or self.is_full:
            return 1
        self._lay_floor(piece)
        for number in range(self._list_taut(piece, view, first, count)):
            entry = self.entries[self.taut[number]]
            if not self._is_beaten(entry):
                self.entries[self.entry_count] = entry
                self.entry_count += 1
                self.hub_count += not self.is_reached.has(entry.hub)
                self.is_reached.mark(entry.hub)
        if self.entry_count > before:
            self._push_view(view)
        return 2 + count // 32

    @kernel(inline=True)
    def _find_patch(self, piece: FacePiece, view: CornerView) -> None:
        """From here on, the piece is given as seen from the view's corner."""
        self.patch[0], self.patch[1] = CornerValues(1, 0, 0), CornerValues(0, 1, 0)
        self.patch[2], self.patch_count = CornerValues(0, 0, 1), 3
        if view.span < 2:
            self._clip(piece, ray_at(view.first_bearing))
            self._clip(piece, scale(ray_at(view.first_bearing + view.span), -1))

    @kernel
    def _clip(self, piece: FacePiece, ray: Vec) -> None:
        """Keep what is to its left."""
        margin = CLIP_MARGIN * self.mesh.tolerance
        sides = CornerValues(
            cross(ray, piece.a) + margin, cross(ray, piece.b) + margin, cross(ray, piece.c) + margin
        )
        if min(sides.a, sides.b, sides.c) >= 0:
            return
        count: i32 = 0
        for index in range(self.patch_count):
            start, end = self.patch[index], self.patch[(index + 1) % self.patch_count]
            start_side, end_side = height_at(sides, start), height_at(sides, end)
            if start_side >= 0:
                self.clipped[count] = start
                count += 1
            if (start_side >= 0) != (end_side >= 0):
                share = start_side / (start_side - end_side)
                self.clipped[count] = CornerValues(
                    start.a + share * (end.a - start.a),
                    start.b + share * (end.b - start.b),
                    start.c + share * (end.c - start.c),
                )
                count += 1
        self.patch_count = count
        for index in range(count):
            self.patch[index] = self.clipped[index]

    @kernel(inline=True)
    def _patch_corner(self, piece: FacePiece, index: i32) -> Vec:
        weights = self.patch[index]
        return along(along(scale(piece.a, weights.a), piece.b, weights.b), piece.c, weights.c)

    @kernel(inline=True)
    def _lay_floor(self, piece: FacePiece) -> None:
        """It touches the distance in the middle of the patch."""
        middle = Vec(0, 0)
        for index in range(self.patch_count):
            middle = add(middle, self._patch_corner(piece, index))
        slope = unit(middle)
        for index in range(self.patch_count):
            self.floors[index] = dot(self._patch_corner(piece, index), slope) - self.mesh.tolerance

    @kernel(inline=True)
    def _is_beaten(self, entry: HubEntry) -> Bool:
        known, to_beat = self.ceilings[entry.hub], -INFINITY
        for index in range(self.patch_count):
            to_beat = max(to_beat, height_at(known, self.patch[index]) - self.floors[index])
        return self.has_ceiling.has(entry.hub) & (entry.cost > to_beat)

    @kernel(inline=True)
    def _list_taut(self, piece: FacePiece, view: CornerView, first: i32, count: i32) -> i32:
        """Those whose heading is between the wall behind the corner and the patch's far side."""
        turn: i32 = RIGHT if view.corner < 0 else LEFT
        corner = self.mesh.vertices[self.labels.corners[corner_of(view)]]
        behind = self.mesh.vertices[corner.after if turn == LEFT else corner.before].point
        wall = bearing(sub(corner.point, behind))
        widest = within_circle(turn * (self._far_side(piece, view, turn) - wall), -1)
        middle, leeway = within_circle(wall + turn * widest / 2, 0), widest / 2 + WRAP_SLACK
        listed: i32 = 0
        for number in range(first, first + count):  # a branch here would often be mispredicted
            heading = self.entries[number].bearing
            self.taut[listed] = number
            listed += (heading < 0) | (fabs(fabs(heading - middle) - 2) >= 2 - leeway)
        return listed

    @kernel(inline=True)
    def _far_side(self, piece: FacePiece, view: CornerView, turn: i32) -> f64:
        """The bearing of the patch's corner that is furthest round that way."""
        edge = view.span if turn == LEFT else 0.0
        furthest = -INFINITY
        for index in range(self.patch_count):
            sight, turned = self._patch_corner(piece, index), edge
            if manhattan_norm(sight) > MIN_SIGHT * self.mesh.tolerance:
                turned = within_circle(bearing(sight) - view.first_bearing, -1)
            furthest = max(furthest, turn * turned)
        return within_circle(view.first_bearing + turn * furthest, 0)

    @kernel(inline=True)
    def _push_view(self, view: CornerView) -> None:
        reserve(self.views, self.view_count + 1)
        view.extra = self.entry_count
        self.views[self.view_count] = view
        self.view_count += 1


@kernel(inline=True)
def corner_of(view: CornerView) -> i32:
    return max(view.corner, ~view.corner)


@kernel(inline=True)
def height_at(plane: CornerValues, weights: CornerValues) -> f64:
    return plane.a * weights.a + plane.b * weights.b + plane.c * weights.c
