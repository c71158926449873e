"""Queries and steering see a map through this alone."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.native import f64
    from navkit.space.stops import Stops

# A radius below this many tolerances would be lost in rounding, and counts as none.
LEAST_RADIUS = cython.declare(f64, 1000)


@cython.cclass
class Ground:
    """The compiled side of a map. Searches share only what never changes, and copy the links."""

    tolerance: f64
    idle_searches: list[Any]
    links: list[Any]
    stops: Stops

    def __init__(self, tolerance: f64) -> None:
        self.tolerance = tolerance
        self.links, self.stops = [], Stops()
        self.idle_searches = [self.new_search()]

    @cython.cfunc
    def new_search(self) -> Any:
        """A `PathSearch` with its own scratch space."""

    @cython.cfunc
    def new_surveyor(self) -> Any:
        """A `Surveyor` with its own scratch space."""

    @cython.cfunc
    def borrow_search(self) -> Any:
        search = self.idle_searches.pop() if self.idle_searches else self.new_search()
        self.update(search)
        return search

    @cython.cfunc
    def update(self, search: Any) -> cython.void:
        """Tell a search what has been added to the map since it was last used."""
        if self.stops.link_count > 0:
            search.learn_links(self.stops, self.links)

    def is_prepared(self) -> bool:
        return False

    def new_preparation(self) -> Any:
        """Work for a scheduler, with a `progress` from 0 to 1."""

    @cython.cfunc
    def give_back(self, search: Any) -> cython.void:
        self.idle_searches.append(search)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def felt_radius(self, radius: f64) -> f64:
        return radius if radius >= LEAST_RADIUS * self.tolerance else 0.0
