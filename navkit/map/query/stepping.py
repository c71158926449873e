"""Lets a `Stepper` watch a map's path query, one expansion at a time.

The searches record nothing for the watcher's sake. It runs the ordinary `PathRequest` with a budget
of one unit, and reads the search's own queue between the steps.
"""

from collections.abc import Hashable, Iterator
from typing import Any, TypeAlias

import cython

from navkit.map.query.interfaces import Router
from navkit.map.query.leg_search import LegSearch
from navkit.map.query.link_search import JOINING_LEGS, WALKING_WITHOUT_LINKS
from navkit.map.query.path import Path
from navkit.map.query.path_request import PathRequest
from navkit.map.records import FINISHED, ROUTING, SEARCHING_LINKS
from navkit.native import Bool, check_signals, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst

Description: TypeAlias = tuple[Hashable, float, Hashable]  # a node's label, g and parent
Estimates: TypeAlias = tuple[float, float]  # its h and f
NodeEntry: TypeAlias = tuple[Hashable, float, float, float, Hashable]  # label, g, h, f and parent


@kernel
class NodeLabeller:
    """Says what the nodes of one kind of map's searches stand for: points or cells."""

    @kernel(gil=True)
    def search_of(self, router: Router) -> Any:
        """The `BestFirst` search that the router is running, or None."""

    @kernel(gil=True)
    def describe(self, search: BestFirst, node: i32) -> Description | None:
        """The label, g and parent of a queued node; None if a cheaper entry has replaced it."""

    @kernel(gil=True)
    def estimates(self, search: BestFirst, cost: f64, key: f64, weight: f64) -> Estimates:
        """A node's h and f, from its g (`cost`) and its key in the queue."""
        return (key - cost) / weight, key


@kernel(gil=True)
def describe_leg(legs: LegSearch, node: i32) -> Description | None:
    """Describe a node of a leg search. Its label is the two ends of a leg, or of a link."""
    origin, index = legs.pairs.items[node], legs.pairs.items[node + 1]
    first, last = legs.departure(origin).point, legs.nodes.items[index].entrance.point
    if origin == index:
        first, last = last, first
    return ((first.x, first.y), (last.x, last.y)), legs.cost_so_far(origin), (first.x, first.y)


@kernel
class SteppedPathSearch:
    """A `PathRequest` in the form that a `Stepper` drives.

    A map's search forgets the nodes that it has expanded, so each is noted here just before that.
    """

    request: PathRequest
    labeller: NodeLabeller
    search: BestFirst  # the search that is being watched; None between two of them
    count: i64  # of the expansions so far
    last: Hashable  # the label of the node expanded last
    closed: dict[
        Hashable, NodeEntry
    ]  # by label: the label, g, h, f and parent of each expanded node
    left_open: dict[
        Hashable, NodeEntry
    ]  # the same for the open nodes, as the last search left them

    def __init__(self, request: PathRequest, labeller: NodeLabeller) -> None:
        self.request, self.labeller = request, labeller
        self._begin()

    @kernel(gil=True)
    def _follow_map(self) -> None:
        """Start over if the map has been edited."""
        self.request.options.queries.backend.preview_edits()
        if self.request.follow_map():
            self._begin()

    @kernel(gil=True)
    def _begin(self) -> None:
        self.closed, self.left_open, self.last, self.count = {}, {}, None, 0
        self.search, self.request.restarts = cython.cast(BestFirst, None), 0
        self._find_search()
        while self.search is None and not self.request.is_done:
            self.run(Budget(1))

    @property
    def expanded(self) -> int:
        return self.count

    def run(self, budget: Budget) -> bool:
        """Make at most one expansion, and return whether the query has finished."""
        self._follow_map()
        search, before = self.search, 0
        if search is not None and search.least_key() < search.best:
            count, before = search.ties.count, search.expanded
            node = search.ties.items[count - 1] if count else search.frontier.entries[0].node
            entry = self._entry(node, search.least_key())
            self.request.search.advance(budget)
            if entry is not None and search.expanded > before and not self._is_in_leg():
                self.last, self.closed[entry[0]] = entry[0], entry
                self.count += 1
        else:
            self.left_open = self._open_entries()
            self.search = cython.cast(BestFirst, None)
            self.request.run(budget)
        self._find_search()
        return self.request.is_done

    def current(self) -> Hashable:
        return self.last

    def visits(self) -> Iterator[tuple[Hashable, bool, float, float, float, Hashable]]:
        self._follow_map()
        waiting = self._open_entries()
        for name, g, h, f, parent in self.closed.values():
            if name not in waiting:
                yield name, False, g, h, f, parent
        for name, g, h, f, parent in waiting.values():
            yield name, True, g, h, f, parent

    def result(self) -> Path:
        while not self.run(Budget(1)):
            check_signals()
        return self.request.result()

    @kernel(gil=True)
    def _find_search(self) -> None:
        """Do whatever costs no budget, which brings a search to just before its next expansion."""
        if self.request.is_done:
            return
        self.request._start()
        if self.request.search.stage != FINISHED:
            self.request.search.advance(Budget(0))
        if self.request.search.stage == SEARCHING_LINKS:
            if self.request.search.link_search.stage in (WALKING_WITHOUT_LINKS, JOINING_LEGS):
                self.search = self.request.search.link_search.legs
        elif self.request.search.stage == ROUTING:
            search = self.labeller.search_of(self.request.search.router)
            self.search = self.search if search is None else search

    @kernel(gil=True)
    def _is_in_leg(self) -> Bool:
        """Whether a link search is inside a leg, which takes many steps but counts as one."""
        return (
            self.request.search.stage == SEARCHING_LINKS
            and self.request.search.link_search.legs.is_leg_under_way
        )

    @kernel(gil=True)
    def _entry(self, node: i32, key: f64) -> NodeEntry | None:
        if isinstance(self.search, LegSearch):
            described = describe_leg(self.search, node)
        else:
            described = self.labeller.describe(self.search, node)
        if described is None:
            return None
        name, g, parent = described
        h, f = self.labeller.estimates(self.search, g, key, self.request.weight)
        return name, g, h, f, parent

    @kernel(gil=True)
    def _open_entries(self) -> dict[Hashable, NodeEntry]:
        if self.search is None:
            return self.left_open
        waiting: dict[Hashable, NodeEntry] = {}
        for node, key in self.search.waiting():
            entry = self._entry(node, key)
            if entry is not None and (entry[0] not in waiting or entry[3] < waiting[entry[0]][3]):
                waiting[entry[0]] = entry
        return waiting
