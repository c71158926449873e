"""The base class of the two searches for a corridor of faces, and their node storage."""

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.half_edges import face_of, next_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.map.records import Location, SearchOptions
from navkit.native import Bool, Pointer, f64, i32, kernel, reserve
from navkit.navmesh.records import NO_STEP, Cone, ConeArray, PathStep, PathStepArray
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.best_first import BestFirst
from navkit.search.landmarks import LandmarkHeuristic, Landmarks

# After crossing this many faces an expansion stops, so that the budget is checked.
MAX_FACES_PER_EXPANSION = 48


@kernel(inline=True)
def estimate_in_face(bounds: LandmarkHeuristic, mesh: TriangleMesh, face: i32, point: Vec) -> f64:
    """The landmarks' estimate from a point of a face, by way of its corners."""
    estimate = 0.0
    for edge in range(3 * face, 3 * face + 3):
        known = bounds.estimate(mesh.edges[edge].vertex)
        estimate = max(estimate, known - distance(mesh.start(edge), point))
    return estimate


@kernel
class ParentTree:
    """Every portal that a search has crossed, as a tree that leads back to the start.

    A search that needs no corridor records its corners instead.
    """

    steps: PathStepArray
    count: i32

    def __init__(self, capacity: i32) -> None:
        self.steps = zeroed("PathStep", capacity)

    @kernel(inline=True)
    def extend(self, previous: i32, edge: i32) -> i32:
        """Add a step after `previous`, and return its index."""
        reserve(self.steps, self.count + 1)
        self.steps[self.count] = PathStep(edge, previous)
        self.count += 1
        return self.count - 1


@kernel
class ConePool:
    """Holds the cones that wait in the open list, which refers to them by index.

    A cone is a search node: the lines of sight from one point through part of a portal.
    """

    cones: ConeArray
    count: i32  # how many entries have ever been used
    free: IntList  # the indexes that can be used again

    def __init__(self) -> None:
        self.cones = zeroed("Cone", 256)
        self.free = IntList()

    @kernel(inline=True)
    def put(self, cone: Cone) -> i32:
        if self.free.count > 0:
            index = self.free.pop()
        else:
            reserve(self.cones, self.count + 1)
            index = self.count
            self.count += 1
        self.cones[index] = cone
        return index

    @kernel(inline=True)
    def take(self, index: i32) -> Cone:
        """Return a cone, and free its index."""
        self.free.push(index)
        return self.cones[index]


@kernel
class CorridorSearch(BestFirst):
    """A best-first search from one face to another, for a body of some width.

    When it ends, `best` is the path's length and `last_step` leads back to the start.
    """

    mesh: TriangleMesh
    source: TriangleMesh  # the one that the landmarks are for: `mesh`, unless that is lazy
    bounds: LandmarkHeuristic  # the landmark heuristic for this goal
    parents: ParentTree
    pool: ConePool
    goal: Location
    goal_rank: i32  # the dead-end rank of the goal's face
    rank_mask: i32  # -1 skips the dead ends that do not hold the goal; 0 enters them all
    width: f64  # the narrowest portal that the body can pass
    weight: f64  # of the heuristic: 1 or more, and 0 in a flood
    last_step: i32  # of the best path found, or NO_STEP
    records_corners: Bool  # whether `parents` gets corners in place of portals

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks, parents: ParentTree) -> None:
        BestFirst.__init__(self)
        self.mesh, self.source, self.parents = mesh, mesh, parents
        self.bounds = LandmarkHeuristic(landmarks)
        self.pool = ConePool()

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        self.reset()
        self.goal, self.records_corners = goal, self.finds_corners(options)
        self.goal_rank = self.mesh.ranks[goal.cell]
        self.rank_mask = -1
        self.width = self.mesh.min_portal_width(options.radius)
        self.weight = options.weight
        self.slack = options.weight if options.is_anytime else 1.0
        self.bounds.forget()
        face: i32 = self.mesh.outer_location(goal).cell
        for edge in range(3 * face, 3 * face + 3):
            walk = distance(self.source.start(edge), goal.point)
            self.bounds.goal_is_near(self.source.edges[edge].vertex, walk)
        if self.mesh.is_lazy:
            self.enter(start.cell)
        if start.cell != goal.cell:
            self.push_start(start)

    @kernel
    def enter(self, face: i32) -> None:
        """Complete a face of a lazy mesh. A subclass then makes room for the new faces."""
        self.mesh.complete(face)

    @kernel
    def reset(self) -> None:
        self.restart()
        self.parents.count = self.pool.count = self.pool.free.count = 0
        self.last_step = NO_STEP

    @kernel
    def finds_corners(self, options: SearchOptions) -> Bool:
        """Whether the corners that the search passes are the path, with no funnel or widening."""
        return False

    @kernel
    def push_start(self, start: Location) -> None:
        """Put the first nodes on the open list."""

    @kernel(inline=True)
    def is_open(self, edge: i32) -> Bool:
        """False for a wall, a portal too narrow for the body, or a dead end without the goal."""
        return self.mesh.can_pass(edge, self.width, self.goal_rank, self.rank_mask)

    @kernel(inline=True)
    def estimate_at(self, vertex: i32) -> f64:
        """The landmarks' estimate from a vertex."""
        return self._estimate_lazily(vertex) if self.mesh.is_lazy else self.bounds.estimate(vertex)

    @kernel(inline=True)
    def estimates_at_ends(self, edge: i32) -> f64:
        """The sum of the landmarks' estimates from the two ends of an edge."""
        if self.mesh.is_lazy:
            return self._estimate_lazily(edge) + self._estimate_lazily(next_edge(edge))
        from_start = self.bounds.estimate(self.mesh.edges[edge].vertex)
        return from_start + self.bounds.estimate(self.mesh.edges[next_edge(edge)].vertex)

    @kernel
    def _estimate_lazily(self, edge: i32) -> f64:
        """A lazy mesh numbers its vertices by the edges that start at them."""
        place = self.mesh.outer_location(Location(self.mesh.start(edge), face_of(edge)))
        return estimate_in_face(self.bounds, self.source, place.cell, place.point)

    @kernel(inline=True)
    def cross_edge(self, cone: Pointer[Cone], edge: i32) -> None:
        """Move the cone through a portal of its face."""
        cone.edge = self.mesh.edges[edge].twin
        if self.mesh.is_lazy:
            self.enter(face_of(cone.edge))
        if not self.records_corners:
            cone.step = self.parents.extend(cone.step, cone.edge)

    @kernel(inline=True)
    def offer(self, cost: f64, step: i32) -> None:
        """Keep a path to the goal if it is the best yet."""
        if cost < self.best:
            self.best, self.last_step = cost, step
