"""Gives each query filter that a world's agents use a small integer id.

An agent stores the id, because kernels that run without the GIL cannot hold a Python object. A
filter belongs to one version of the map, so the table fetches its filters again after an edit.
"""

from typing import TypeAlias

import cython

from navkit.geometry.arguments import AreaCosts
from navkit.map.backend import QueryFilter
from navkit.map.query.queries import Queries
from navkit.native import Writable, i32, i64, kernel

MAX_FILTERS = 256  # in one world at a time
NO_FILTER = 0  # ids start at 1

FilterKey: TypeAlias = tuple[tuple[str, float], ...]  # a filter's `terms`: its costs, sorted


@kernel
class FilterTable:
    """The query filters in use, by id. An id is never reused, so it names one filter for good."""

    queries: Queries
    # Each filter's id.
    numbers: dict[FilterKey, int]
    query_filters: Writable[dict[int, QueryFilter]]  # by id
    last_number: i32  # the highest id so far
    version: i64  # of the map, when the filters were fetched

    def __init__(self, queries: Queries) -> None:
        self.queries, self.version = queries, queries.backend.version
        self.numbers, self.query_filters = {}, {}

    @kernel(gil=True)
    def id_of(self, costs: AreaCosts | None) -> i32:
        """The id of the filter for these costs; NO_FILTER if the table is full."""
        query_filter = self.queries.query_filter(costs)
        key = () if costs is None else tuple(sorted(costs.items()))
        if key not in self.numbers:
            if len(self.numbers) >= MAX_FILTERS:
                return NO_FILTER
            self.last_number += 1
            self.numbers[key], self.query_filters[self.last_number] = self.last_number, query_filter
        return self.numbers[key]

    @kernel(gil=True)
    def keep_only(self, numbers: set[int]) -> None:
        self.numbers = {key: number for key, number in self.numbers.items() if number in numbers}
        self.query_filters = {
            number: self.query_filters[number] for number in self.numbers.values()
        }

    @kernel(gil=True)
    def costs_of(self, wanted: i32) -> AreaCosts:
        """The area costs that the filter with this id was made from."""
        for key, number in self.numbers.items():
            if number == wanted:
                return dict(key)
        return {}

    @kernel(gil=True)
    def query_filter(self, number: i32) -> QueryFilter:
        return cython.cast(QueryFilter, self.query_filters[number])

    @kernel(gil=True)
    def renew(self) -> dict[int, int]:
        """Fetch the filters for the edited map. Returns the new id for each old one."""
        # Fetching may run out of memory, so it comes before any change to the table.
        fresh = [self.queries.query_filter(dict(key) or None) for key in self.numbers]
        self.version = self.queries.backend.version
        if list(self.query_filters.values()) == fresh:
            return {number: number for number in self.query_filters}
        before, self.numbers, self.query_filters = self.numbers, {}, {}
        renewed = {}
        for (key, number), query_filter in zip(before.items(), fresh, strict=True):
            self.last_number += 1
            renewed[number] = self.numbers[key] = self.last_number
            self.query_filters[self.last_number] = query_filter
        return renewed

    @kernel(gil=True)
    def current_version_of(self, old: QueryFilter) -> QueryFilter:
        """The filter with the same costs as `old`, on the map as it is now."""
        number = self.numbers.get(old.terms)
        return self.queries.query_filter(old.costs) if number is None else self.query_filter(number)

    @property
    def is_outdated(self) -> bool:
        """Whether the map has been edited since the filters were fetched."""
        return self.version != self.queries.backend.version

    @is_outdated.setter
    def is_outdated(self, is_outdated: bool) -> None:
        self.version = -1 if is_outdated else self.queries.backend.version

    def resume(self) -> None:
        """Call once its state has been restored."""
        self.numbers = {one.terms: number for number, one in self.query_filters.items()}
        for number in self.query_filters:
            self.last_number = max(self.last_number, number)
