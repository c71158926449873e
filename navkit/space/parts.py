"""The parts of a path search that each kind of map supplies."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, VecList
    from navkit.native import INFINITY, Bool, f64, i32, i64
    from navkit.scheduler.budget import Task
    from navkit.search.best_first import BestFirst
    from navkit.space.records import NOWHERE, Options, Spot


@cython.cclass
class SpotSearch(BestFirst):
    """Looks for a place where a body fits."""

    origin: Spot
    radius: f64
    found: Spot
    homes: IntList  # if there are any, a search in a straight line keeps to their regions

    def __init__(self) -> None:
        BestFirst.__init__(self)
        self.homes = IntList()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, origin: Spot, radius: f64) -> cython.void:
        self.restart()
        self.origin = origin
        self.radius = radius
        self.found = Spot(origin.point, NOWHERE)


@cython.cclass
class Router(Task):
    """Finds the walk between two places that are known to be connected."""

    points: VecList
    cells: IntList
    expanded: i64

    def __init__(self) -> None:
        self.points = VecList()
        self.cells = IntList()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, start: Spot, goal: Spot, options: Options) -> cython.void:
        pass


@cython.cclass
class Regions:
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def connected(self, cell: i32, other: i32, radius: f64) -> Bool:
        """Whether a body can get from one cell to the other, answered without a search."""
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def least_walk(self, spot: Spot, other: Spot, radius: f64) -> f64:
        """A lower bound, with no search. It is infinite if either is NOWHERE or they are apart."""
        return INFINITY
