"""A walk over a mesh: find a corridor, pull it tight, widen it."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList
    from navkit.native import Bool, i32, i64
    from navkit.navmesh.astar import PortalSearch
    from navkit.navmesh.corridor import CorridorSearch, Trail
    from navkit.navmesh.exact import ExactSearch
    from navkit.navmesh.funnel import Funnel
    from navkit.navmesh.prepared import PreparedSearch
    from navkit.navmesh.records import (
        ASTAR,
        LOOKING_UP,
        NO_STEP,
        PULLING,
        SEARCHING,
        TRACING,
        WIDENING,
    )
    from navkit.navmesh.survey import MeshSurveyor
    from navkit.navmesh.triangles import Triangles, face_of
    from navkit.scheduler.budget import Budget
    from navkit.search.landmarks import Landmarks
    from navkit.space.parts import Router
    from navkit.space.path import drop_needless_points
    from navkit.space.records import WORK_PER_QUERY, Options, Spot
    from navkit.space.widen import Widener


@cython.final
@cython.cclass
class MeshRouter(Router):
    mesh: Triangles
    trail: Trail
    exact: ExactSearch
    astar: PortalSearch
    prepared: PreparedSearch  # None until the mesh is
    portals: IntList
    funnel: Funnel
    widener: Widener
    start: Spot
    goal: Spot
    options: Options
    stage: i32
    step: i32

    def __init__(self, surveyor: MeshSurveyor, landmarks: Landmarks) -> None:
        Router.__init__(self)
        self.mesh = mesh = surveyor.mesh
        self.trail = Trail(1024 + mesh.face_count)
        self.exact = ExactSearch(mesh, landmarks, self.trail)
        self.astar = PortalSearch(mesh, landmarks, self.trail)
        self.portals = IntList()
        self.funnel = Funnel(mesh, self.portals)
        self.widener = Widener(surveyor, self.funnel.sides, self.funnel.pivots, self.points)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, start: Spot, goal: Spot, options: Options) -> cython.void:
        self.start, self.goal, self.options = start, goal, options
        self.cells.count = 0
        self.stage = SEARCHING
        if options.algorithm == ASTAR:
            self.astar.begin(start, goal, options)
        elif self.prepared is not None:
            self.stage = LOOKING_UP
        else:
            self.exact.begin(start, goal, options)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        if self.stage == LOOKING_UP and not budget.is_spent():
            self._look_up(budget)
        if self.stage == SEARCHING:
            if self.options.algorithm == ASTAR:
                self._search(self.astar, budget)
            else:
                self._search(self.exact, budget)
        if self.stage == TRACING:
            self._trace(budget)
        if self.stage == PULLING and self.funnel.advance(budget):
            self.widener.begin(self.options.radius)
            self.stage = WIDENING
        if not (self.stage == WIDENING and self.widener.advance(budget)):
            return False
        drop_needless_points(self.points, self.mesh.tolerance)
        budget.spend(WORK_PER_QUERY + self.points.count // 4)
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _search(self, search: CorridorSearch, budget: Budget) -> cython.void:
        if search.advance(budget):
            self._begin_trace(search.last_step, search.expanded)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _look_up(self, budget: Budget) -> cython.void:
        if self.prepared.find(self.start, self.goal, self.options.radius):
            self._begin_trace(self.prepared.walk.step, 0)
        else:
            self.stage = SEARCHING
            self.exact.begin(self.start, self.goal, self.options)
        budget.spend(1 + self.prepared.work // 2)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _begin_trace(self, last_step: i32, expanded: i64) -> cython.void:
        self.step, self.expanded = last_step, expanded
        self.portals.count = 0
        self.stage = TRACING

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _trace(self, budget: Budget) -> cython.void:
        """List the portals, without those that an end lies on: they would open the funnel flat."""
        while self.step != NO_STEP:
            if budget.is_spent():
                return
            edge = self.trail.steps[self.step].edge
            if self.portals.count > 0 or not self.mesh.touches_edge(edge, self.goal.point):
                self.portals.push(edge)
            self.step = self.trail.steps[self.step].previous
            budget.spend(self.portals.count % 8 == 0)
        while self.portals.count > 0 and self.mesh.touches_edge(
            self.portals.items[self.portals.count - 1], self.start.point
        ):
            self.start.cell = face_of(self.portals.pop())
        self.cells.push(self.start.cell)
        for index in range(self.portals.count - 1, -1, -1):
            self.cells.push(face_of(self.portals.items[index]))
        self.funnel.begin(self.start, self.goal)
        self.stage = PULLING
