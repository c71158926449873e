"""Drops the hub label entries that give the shortest path to no point of a piece of a face.

An entry is a path from a hub to a corner that sees the piece. It is dropped if the path would not
be taut round that corner, or if another entry for the same hub is shorter wherever the corner sees
the piece. The second test compares linear bounds on the two lengths, so it need only look at the
corners of the visible part.
"""

from navkit.geometry.arrays import Marks, zeroed
from navkit.geometry.clipping import ClippedTriangle
from navkit.geometry.records import Vec, Vec3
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
from navkit.navmesh.search.shadows import bearing
from navkit.navmesh.search.visibility import WRAP_SLACK, CornerVisibility, view_holds
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.hub_labels.building import PrunedDijkstra

CLIP_MARGIN = 8.0  # in tolerances: more than `view_holds` allows
# In tolerances. Nearer to a corner than this, a point's bearing is not known to within
# `WRAP_SLACK`.
MIN_SIGHT = 1e5


@kernel(inline=True)
def ray_at(turned: f64) -> Vec:
    """The inverse of `bearing`. The ray has a Manhattan length of 1."""
    turned = within_circle(turned, 0)
    slope = turned - 1 if turned <= 2 else 3 - turned
    return Vec(1 - fabs(slope) if turned <= 2 else fabs(slope) - 1, slope)


@kernel(inline=True)
def within_circle(turned: f64, least: f64) -> f64:
    """The same bearing, between `least` and `least + 4`. It must be under one turn out."""
    return turned + (4.0 if turned < least else 0.0) - (4.0 if turned >= least + 4 else 0.0)


@kernel
class HubPruner:
    """Prunes one piece at a time.

    The views are a stack: those of a face, then those kept for its piece, and so on down the cuts.
    A view's `extra` is where its range of entries ends. The views of a whole face have no range
    yet, and stand for all the entries of their corners.
    """

    mesh: TriangleMesh
    labels: FaceLabels
    views: CornerViewArray
    view_count: i32
    entries: HubEntryArray  # first those of the corners, in the order of their labels; then a stack
    entry_count: i32
    is_full: Bool  # whether `entries` has run out of room
    upper_bounds: CornerValuesArray  # by hub: a plane above the distance from it, over this piece
    has_upper_bound: Marks  # by hub
    is_reached: Marks  # by hub: whether a kept entry leads to it
    hub_count: i32  # how many hubs the entries that the latest `prune` kept lead to
    # The polygon of the piece that one view holds. Each corner is given as barycentric weights of
    # the piece's corners.
    visible: ClippedTriangle
    # At that polygon's corners: a plane below the distance from the view's corner.
    lower_bounds: Floats
    taut: Ints  # the entries of one view that passed the test of tautness

    def __init__(self, mesh: TriangleMesh, labels: FaceLabels) -> None:
        self.mesh, self.labels = mesh, labels
        corner_count = labels.corners.shape[0]
        self.views = zeroed("CornerView", 256)
        self.entries = zeroed("HubEntry", 2 * labels.hubs.packed.shape[0])
        self.upper_bounds, self.taut = (
            zeroed("CornerValues", corner_count),
            zeroed("i32", corner_count + 1),
        )
        self.has_upper_bound, self.is_reached = Marks(corner_count), Marks(corner_count)
        self.visible = ClippedTriangle()
        self.lower_bounds = zeroed("f64", 8)

    @kernel
    def list_entries(self, corner: i32, flood: PrunedDijkstra) -> i32:
        """Copy a corner's label. Call this for every corner first. Returns the work done."""
        point, first = self.labels.points[corner], self.labels.hubs.firsts[corner]
        for index in range(flood.counts[corner]):
            label, heading = flood.labels[flood.firsts[corner] + index], -1.0
            if label.onward >= 0 and not same(point, self.labels.points[label.onward]):
                heading = bearing(sub(point, self.labels.points[label.onward]))
            self.entries[first + index] = HubEntry(label.cost, label.hub, heading)
        return 1 + flood.counts[corner] // 16

    @kernel
    def take_face(self, face: i32, visibility: CornerVisibility) -> FacePiece:
        """Start on a face, and return it as one piece with all the views into it."""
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
        """Push the views and entries that matter above the piece's own. Returns the work done."""
        self.view_count = piece.stop_view
        self.entry_count = self.views[piece.stop_view - 1].extra
        self.has_upper_bound.clear()
        self.is_reached.clear()
        self.hub_count = 0
        work: i64 = 1
        for index in range(piece.first_view, piece.stop_view):
            work += self._tighten_upper_bounds(piece, index)
        for index in range(piece.first_view, piece.stop_view):
            work += self._keep_useful(piece, index)
        return work

    @kernel(inline=True)
    def _count_of(self, piece: FacePiece, index: i32) -> i32:
        """How many entries the view has."""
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
    def _tighten_upper_bounds(self, piece: FacePiece, index: i32) -> i32:
        """A corner that sees the whole piece bounds the distance to each of its hubs."""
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
            known = self.upper_bounds[hub]
            if (
                not self.has_upper_bound.has(hub)
                or a + b + c + 3 * cost < known.a + known.b + known.c
            ):
                self.has_upper_bound.mark(hub)
                self.upper_bounds[hub] = CornerValues(a + cost, b + cost, c + cost)
        return count // 16

    @kernel
    def _keep_useful(self, piece: FacePiece, index: i32) -> i32:
        """Push the view with those of its entries that pass both tests, if any do."""
        view, count, before = self.views[index], self._count_of(piece, index), self.entry_count
        first, point = self._first_of(piece, index), self.labels.points[corner_of(view)]
        piece.a, piece.b, piece.c = sub(piece.a, point), sub(piece.b, point), sub(piece.c, point)
        self._find_visible_part(piece, view)
        self.is_full |= self.entry_count + count > self.entries.shape[0]
        if self.visible.count == 0 or self.is_full:
            return 1
        self._find_lower_bounds(piece)
        for number in range(self._list_taut(piece, view, first, count)):
            entry = self.entries[self.taut[number]]
            if not self._is_dominated(entry):
                self.entries[self.entry_count] = entry
                self.entry_count += 1
                self.hub_count += not self.is_reached.has(entry.hub)
                self.is_reached.mark(entry.hub)
        if self.entry_count > before:
            self._push_view(view)
        return 2 + count // 32

    @kernel(inline=True)
    def _find_visible_part(self, piece: FacePiece, view: CornerView) -> None:
        """Clip the piece to the view. From here on the piece is relative to the view's corner."""
        self.visible.begin(Vec3(1, 0, 0), Vec3(0, 1, 0), Vec3(0, 0, 1))
        if view.span < 2:
            self._clip(piece, ray_at(view.first_bearing))
            self._clip(piece, scale(ray_at(view.first_bearing + view.span), -1))

    @kernel
    def _clip(self, piece: FacePiece, ray: Vec) -> None:
        """Keep the part of the polygon that is left of the ray."""
        margin = CLIP_MARGIN * self.mesh.tolerance
        sides = CornerValues(
            cross(ray, piece.a) + margin, cross(ray, piece.b) + margin, cross(ray, piece.c) + margin
        )
        if min(sides.a, sides.b, sides.c) >= 0:
            return
        for index in range(self.visible.count):
            self.visible.sides[index] = interpolate_corners(sides, self.visible.corners[index])
        self.visible.clip()

    @kernel(inline=True)
    def _visible_corner(self, piece: FacePiece, index: i32) -> Vec:
        weights = self.visible.corners[index]
        return along(along(scale(piece.a, weights.x), piece.b, weights.y), piece.c, weights.z)

    @kernel(inline=True)
    def _find_lower_bounds(self, piece: FacePiece) -> None:
        """Take the plane that touches the true distance in the middle of the visible part."""
        middle = Vec(0, 0)
        for index in range(self.visible.count):
            middle = add(middle, self._visible_corner(piece, index))
        slope = unit(middle)
        for index in range(self.visible.count):
            self.lower_bounds[index] = (
                dot(self._visible_corner(piece, index), slope) - self.mesh.tolerance
            )

    @kernel(inline=True)
    def _is_dominated(self, entry: HubEntry) -> Bool:
        known, to_beat = self.upper_bounds[entry.hub], -INFINITY
        for index in range(self.visible.count):
            to_beat = max(
                to_beat,
                interpolate_corners(known, self.visible.corners[index]) - self.lower_bounds[index],
            )
        return self.has_upper_bound.has(entry.hub) & (entry.cost > to_beat)

    @kernel(inline=True)
    def _list_taut(self, piece: FacePiece, view: CornerView, first: i32, count: i32) -> i32:
        """List the entries that can turn round the corner into the visible part, and count them.

        Their heading lies between the wall behind the corner and the visible part's far side.
        """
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
        """The bearing of the visible part's corner that is furthest round in that direction."""
        edge = view.span if turn == LEFT else 0.0
        furthest = -INFINITY
        for index in range(self.visible.count):
            sight, turned = self._visible_corner(piece, index), edge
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
def interpolate_corners(plane: CornerValues, weights: Vec3) -> f64:
    return plane.a * weights.x + plane.b * weights.y + plane.c * weights.z
