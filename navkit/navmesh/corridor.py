"""What the searches for a corridor of faces share."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, doubled, zeroed
    from navkit.geometry.vectors import distance
    from navkit.native import Bool, f64, i32
    from navkit.navmesh.records import NO_STEP, Cone, ConeArray, Step, StepArray
    from navkit.navmesh.triangles import Triangles
    from navkit.search.best_first import BestFirst
    from navkit.search.landmarks import LandmarkGoal, Landmarks
    from navkit.space.records import Options, Spot

# How many faces one expansion may cross before it gives the budget a say.
LONGEST_RUN = cython.declare(i32, 48)


@cython.final
@cython.cclass
class Trail:
    """Every portal that a search has crossed, as a tree that leads back to its start.

    A search that needs no corridor notes its corners instead.
    """

    steps: StepArray
    count: i32

    def __init__(self, capacity: i32) -> None:
        self.steps = zeroed("Step", capacity)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def extend(self, previous: i32, edge: i32) -> i32:
        if self.count == self.steps.shape[0]:
            self._grow()
        self.steps[self.count] = Step(edge, previous)
        self.count += 1
        return self.count - 1

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow(self) -> cython.void:
        self.steps = doubled(self.steps.base)


@cython.final
@cython.cclass
class ConePool:
    """Holds the cones that wait in a frontier."""

    cones: ConeArray
    count: i32
    free: IntList

    def __init__(self) -> None:
        self.cones = zeroed("Cone", 256)
        self.free = IntList()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def put(self, cone: Cone) -> i32:
        if self.free.count > 0:
            index = self.free.pop()
        else:
            if self.count == self.cones.shape[0]:
                self._grow()
            index = self.count
            self.count += 1
        self.cones[index] = cone
        return index

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def take(self, index: i32) -> Cone:
        self.free.push(index)
        return self.cones[index]

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow(self) -> cython.void:
        self.cones = doubled(self.cones.base)


@cython.cclass
class CorridorSearch(BestFirst):
    """Ends with `last_step` at the portal into the goal's face."""

    mesh: Triangles
    bounds: LandmarkGoal
    trail: Trail
    pool: ConePool
    goal: Spot
    goal_rank: i32
    rank_mask: i32  # 0 opens every dead end
    width: f64
    weight: f64
    last_step: i32
    notes_corners: Bool

    def __init__(self, mesh: Triangles, landmarks: Landmarks, trail: Trail) -> None:
        BestFirst.__init__(self)
        self.mesh, self.trail = mesh, trail
        self.bounds = LandmarkGoal(landmarks)
        self.pool = ConePool()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, start: Spot, goal: Spot, options: Options) -> cython.void:
        self.reset()
        self.goal, self.notes_corners = goal, self.finds_corners(options)
        self.goal_rank = self.mesh.ranks[goal.cell]
        self.rank_mask = -1
        self.width = self.mesh.least_width(options.radius)
        self.weight = options.weight
        self.slack = options.weight if options.is_anytime else 1.0
        self.bounds.forget()
        for edge in range(3 * goal.cell, 3 * goal.cell + 3):
            walk = distance(self.mesh.start(edge), goal.point)
            self.bounds.lies_near(self.mesh.edges[edge].vertex, walk)
        if start.cell != goal.cell:
            self.set_out(start)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def reset(self) -> cython.void:
        self.restart()
        self.trail.count = self.pool.count = self.pool.free.count = 0
        self.last_step = NO_STEP

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def finds_corners(self, options: Options) -> Bool:
        """Whether the corners that it passes are the path, with nothing to pull or widen."""
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def set_out(self, start: Spot) -> cython.void:
        """Push the first nodes."""

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_open(self, edge: i32) -> Bool:
        return self.mesh.admits(edge, self.width, self.goal_rank, self.rank_mask)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def cross_edge(self, cone: cython.pointer[Cone], edge: i32) -> cython.void:
        cone.edge = self.mesh.edges[edge].twin
        if not self.notes_corners:
            cone.step = self.trail.extend(cone.step, cone.edge)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def offer(self, cost: f64, step: i32) -> cython.void:
        if cost < self.best:
            self.best, self.last_step = cost, step
