"""The base class of the two searches for a corridor of faces, and their node storage."""

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.vectors import distance
from navkit.map.records import Location, SearchOptions
from navkit.native import Bool, Pointer, f64, i32, kernel, reserve
from navkit.navmesh.records import NO_STEP, Cone, ConeArray, PathStep, PathStepArray
from navkit.navmesh.triangles import TriangleMesh, next_edge
from navkit.search.best_first import BestFirst
from navkit.search.landmarks import LandmarkHeuristic, Landmarks

# After crossing this many faces an expansion stops, so that the budget is checked.
MAX_FACES_PER_EXPANSION = 48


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
        self.mesh, self.parents = mesh, parents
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
        for edge in range(3 * goal.cell, 3 * goal.cell + 3):
            walk = distance(self.mesh.start(edge), goal.point)
            self.bounds.goal_is_near(self.mesh.edges[edge].vertex, walk)
        if start.cell != goal.cell:
            self.push_start(start)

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
    def estimates_at_ends(self, edge: i32) -> f64:
        """The sum of the landmarks' estimates from the two ends of an edge."""
        from_start = self.bounds.estimate(self.mesh.edges[edge].vertex)
        return from_start + self.bounds.estimate(self.mesh.edges[next_edge(edge)].vertex)

    @kernel(inline=True)
    def cross_edge(self, cone: Pointer[Cone], edge: i32) -> None:
        """Move the cone through a portal of its face."""
        cone.edge = self.mesh.edges[edge].twin
        if not self.records_corners:
            cone.step = self.parents.extend(cone.step, cone.edge)

    @kernel(inline=True)
    def offer(self, cost: f64, step: i32) -> None:
        """Keep a path to the goal if it is the best yet."""
        if cost < self.best:
            self.best, self.last_step = cost, step
