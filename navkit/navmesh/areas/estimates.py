"""Lower bounds on the cost from a piece to the goal, for the search over areas."""

from __future__ import annotations

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import clamp, distance, orient, same
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, IntLanes, Ints, f64, i32, i64, kernel
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.areas.records import GUIDE_LANDMARKS, GuidePlace
from navkit.navmesh.search.corridor_search import estimate_in_face
from navkit.navmesh.triangles import edge_stop
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.landmarks import LANDMARK_STEPS, LandmarkHeuristic, Landmarks

# The goal's costs from the landmarks lie between bounds that its piece's corners give. Each bound
# is moved toward the interpolated cost, by at most this share of the least that the path can cost.
GOAL_LEEWAY = 0.02


@kernel
class GuideMesh:
    """The base mesh, cut along some of the areas. Once `cost_landmarks.py` has cut it, it stays."""

    pieces: PieceMesh
    serial: i32  # no other has it
    vertices: Ints  # by edge: a number for its start. Unlike the pieces' own, these have no gaps
    vertex_count: i32


@kernel
class CostGuide:
    """The cost from each landmark to each vertex of a `GuideMesh`, under one table of rates."""

    mesh: GuideMesh
    rates: Rates
    steps: Ints  # the costs, as whole numbers: `GUIDE_LANDMARKS` for each vertex
    step: f64  # the cost of one step

    def __init__(self, mesh: GuideMesh, rates: Rates, max_cost: f64) -> None:
        self.mesh, self.rates, self.step = mesh, rates, max_cost / LANDMARK_STEPS
        self.steps = untouched("i32", mesh.vertex_count * GUIDE_LANDMARKS)


@kernel
class CostEstimates:
    """The heuristic for one goal."""

    mesh: PieceMesh
    rates: Rates
    goal: Vec
    walk_bounds: LandmarkHeuristic  # for length, on the source mesh
    guide: CostGuide  # None if the rates have none
    is_guided: Bool  # whether this query uses the guide
    least: IntLanes  # by the guide's landmark: a lower bound on the goal's cost from it, in steps
    most: IntLanes  # an upper bound, likewise
    blend: IntLanes  # scratch space
    serial: i32  # of the guide's mesh
    step: f64  # what one of the guide's steps costs at least, under these rates
    base_query: MeshWallQuery  # locates points on the base mesh; None until there is a guide
    found: IntList  # scratch space

    def __init__(self, mesh: PieceMesh, walks: Landmarks) -> None:
        self.mesh, self.walk_bounds, self.found = mesh, LandmarkHeuristic(walks), IntList()

    @kernel(gil=True)
    def set_rates(self, rates: Rates) -> None:
        self.rates, self.guide = rates, rates.guide
        if self.guide is not None and self.base_query is None:
            base = self.guide.mesh.pieces
            self.base_query = MeshWallQuery(base.source, base.source_query.tree)

    @kernel
    def begin(self, goal: Location, least_cost: f64) -> None:
        """The goal is on a piece. `least_cost` is a lower bound for the whole path."""
        added = self.walk_bounds.landmarks.added_extent
        self.goal = goal.point
        self.is_guided = self.guide is not None and added.low.x > added.high.x
        if self.is_guided:
            self.serial, self.step = self.guide.mesh.serial, self.rates.share * self.guide.step
            self._bound_goal(self._guide_piece(goal), GOAL_LEEWAY * least_cost)
            return
        self.walk_bounds.forget()
        face = self.mesh.pieces[goal.cell].face
        for edge in range(3 * face, 3 * face + 3):
            walk = distance(self.mesh.source.start(edge), goal.point)
            self.walk_bounds.goal_is_near(self.mesh.source.edges[edge].vertex, walk)

    @kernel
    def _bound_goal(self, piece: i32, leeway: f64) -> None:
        """Fill `least` and `most`, from the corners of the guide's piece that holds the goal."""
        for landmark in range(GUIDE_LANDMARKS):
            self.least[landmark], self.most[landmark], self.blend[landmark] = 0, LANDMARK_STEPS, 0
        for edge in range(3 * piece, edge_stop(piece)):
            slack = self._in_steps(self._walk_from(edge, self.goal)) + 3  # for the three roundings
            first, share = (
                self._first_step(self.guide.mesh.vertices[edge]),
                self._share_of(edge, self.goal),
            )
            for landmark in range(GUIDE_LANDMARKS):
                known = self.guide.steps[first + landmark]
                self.least[landmark] = max(self.least[landmark], known - slack)
                self.most[landmark] = min(self.most[landmark], known + slack)
                self.blend[landmark] += cython.cast(i32, share * known)
        shift = self._in_steps(leeway)
        for landmark in range(GUIDE_LANDMARKS if piece != NOWHERE else 0):
            least, most, blend = self.least[landmark], self.most[landmark], self.blend[landmark]
            self.least[landmark] = max(least, min(blend, least + shift))
            self.most[landmark] = min(most, max(blend, most - shift))

    @kernel(inline=True)
    def _in_steps(self, cost: f64) -> i32:
        return cython.cast(i32, min(cost / self.guide.step, LANDMARK_STEPS))

    @kernel(inline=True)
    def _walk_from(self, edge: i32, point: Vec) -> f64:
        """The cost from the start of an edge of the guide's, to a point of its piece."""
        rate = self.guide.rates.of(cython.address(self.guide.mesh.pieces.pieces[face_of(edge)]))
        return rate * distance(self.guide.mesh.pieces.corner(edge), point)

    @kernel(inline=True)
    def _share_of(self, edge: i32, point: Vec) -> f64:
        """The barycentric weight of such a start, at such a point."""
        own = self.guide.mesh.pieces.corner(edge)
        after = self.guide.mesh.pieces.corner(next_edge(edge))
        before = self.guide.mesh.pieces.corner(previous_edge(edge))
        whole = orient(after, before, own)
        return clamp(orient(after, before, point) / whole, 0, 1) if whole > 0 else 0.0

    @kernel(inline=True)
    def from_start(self, edge: i32) -> f64:
        """The estimate from the start of an edge."""
        known = self._by_guide(edge) if self.is_guided else self._by_length(edge)
        return max(known, self.straight(self.mesh.corner(edge)))

    @kernel(inline=True)
    def straight(self, point: Vec) -> f64:
        return self.rates.least * distance(point, self.goal)

    @kernel(inline=True)
    def slope(self, rate: f64) -> f64:
        """How fast the estimates can change, on ground of that rate."""
        return rate if self.is_guided else self.rates.least

    @kernel
    def _by_length(self, edge: i32) -> f64:
        face, point = self.mesh.pieces[face_of(edge)].face, self.mesh.corner(edge)
        for side in range(3 * face, 3 * face + 3):
            if same(self.mesh.source.start(side), point):
                walk = self.walk_bounds.estimate(self.mesh.source.edges[side].vertex)
                return self.rates.least * walk
        return self.rates.least * estimate_in_face(self.walk_bounds, self.mesh.source, face, point)

    @kernel(inline=True)
    def _by_guide(self, edge: i32) -> f64:
        if self.mesh.guide_places[edge].serial != self.serial:
            self._find_guide_place(edge)
        place = self.mesh.guide_places[edge].place
        if place >= 0:
            return self._from_vertex(place)
        return self._from_inside(-2 - place, self.mesh.corner(edge))

    @kernel(inline=True)
    def _from_vertex(self, vertex: i32) -> f64:
        first = self._first_step(vertex)
        by_near: i32 = 0
        by_far: i32 = 0
        for landmark in range(GUIDE_LANDMARKS):
            known = self.guide.steps[first + landmark]
            by_near = max(by_near, known - self.most[landmark])
            by_far = max(by_far, self.least[landmark] - known)
        return max(by_near, by_far) * self.step

    @kernel
    def _from_inside(self, piece: i32, point: Vec) -> f64:
        bound = 0.0
        for edge in range(3 * piece, edge_stop(piece)):
            known = self._from_vertex(self.guide.mesh.vertices[edge])
            bound = max(bound, known - self.rates.share * self._walk_from(edge, point))
        return bound

    @kernel(inline=True)
    def _first_step(self, vertex: i64) -> i64:
        return vertex * GUIDE_LANDMARKS

    @kernel
    def _guide_piece(self, location: Location) -> i32:
        """The guide's piece at a location on this mesh's pieces, or NOWHERE."""
        location = self.mesh.outer_location(location)
        if self.mesh.source.index is not None:
            location = self.base_query.locate_from(self.mesh.source, location)
        reach = self.mesh.cutter.reach
        return self.guide.mesh.pieces.piece_among(location, reach, self.found).cell

    @kernel
    def _find_guide_place(self, edge: i32) -> None:
        point = self.mesh.corner(edge)
        piece = self._guide_piece(Location(point, face_of(edge)))
        place: i32 = -2 - piece
        for corner in range(3 * piece, edge_stop(piece)):
            if same(self.guide.mesh.pieces.corner(corner), point):
                place = self.guide.mesh.vertices[corner]
        self.mesh.guide_places[edge] = GuidePlace(self.serial, place)
