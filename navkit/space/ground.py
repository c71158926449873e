"""What a kind of map supplies. Queries and steering see a map through this alone."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, VecList
    from navkit.native import Bool, f64, i32, i64
    from navkit.scheduler.budget import Task
    from navkit.search.best_first import BestFirst
    from navkit.space.records import NOWHERE, Options, Spot

# A radius below this many tolerances would be lost in rounding, and counts as none.
LEAST_RADIUS = cython.declare(f64, 1000)


@cython.cclass
class SpotSearch(BestFirst):
    """Looks for a place where a body fits."""

    origin: Spot
    radius: f64
    found: Spot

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
    """Finds the route between two places that are known to be connected."""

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


@cython.cclass
class Ground:
    """The compiled side of a map. It never changes, so any number of threads may read it."""

    tolerance: f64
    idle_searches: list[Any]

    def __init__(self, tolerance: f64) -> None:
        self.tolerance = tolerance
        self.idle_searches = [self.new_search()]

    @cython.cfunc
    def new_search(self) -> Any:
        """A `PathSearch` with its own scratch space."""

    @cython.cfunc
    def new_surveyor(self) -> Any:
        """A `Surveyor` with its own scratch space."""

    @cython.cfunc
    def borrow_search(self) -> Any:
        return self.idle_searches.pop() if self.idle_searches else self.new_search()

    @cython.cfunc
    def give_back(self, search: Any) -> cython.void:
        self.idle_searches.append(search)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def felt_radius(self, radius: f64) -> f64:
        return radius if radius >= LEAST_RADIUS * self.tolerance else 0.0
