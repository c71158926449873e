"""The tables of costs that a world's agents walk by. Each leaves a ground of its own."""

from collections.abc import Mapping
from typing import Any

import cython

from navkit.errors import InputError
from navkit.native import INFINITY, f64, i32, i64, kernel
from navkit.space.ground import Tariff
from navkit.space.queries import Queries

MOST_REALMS = 256


@kernel
class Realms:
    """A realm's number is never reused, so it names one tariff for good."""

    queries: Queries
    numbers: dict[Any, int]  # by the costs, as sorted pairs, and the radius that chose the ground
    tariffs: dict[int, Any]
    last_number: i32
    version: i64  # of the map, when the tariffs were fetched

    def __init__(self, queries: Queries) -> None:
        self.queries, self.version = queries, queries.ground.version
        self.numbers, self.tariffs = {}, {}

    @kernel(gil=True)
    def number_of(self, costs: Any, radius: f64, in_use: Any) -> i32:
        """`in_use` gives the numbers that agents have, and is called only when room runs out."""
        radius = INFINITY if radius > self.queries.ground.widest_radius else 0
        tariff = self.queries.tariff(costs, radius)
        tariff.keep()
        key = () if costs is None else tuple(sorted(costs.items())), radius
        if key not in self.numbers:
            if len(self.numbers) >= MOST_REALMS:
                self._keep_only(set(in_use()))
            if len(self.numbers) >= MOST_REALMS:
                raise InputError(f"a world's agents can have at most {MOST_REALMS} different costs")
            self.last_number += 1
            self.numbers[key], self.tariffs[self.last_number] = self.last_number, tariff
        return self.numbers[key]

    def _keep_only(self, numbers: set[int]) -> None:
        self.numbers = {key: number for key, number in self.numbers.items() if number in numbers}
        self.tariffs = {number: self.tariffs[number] for number in self.numbers.values()}

    @kernel(gil=True)
    def costs_of(self, wanted: i32) -> Mapping[str, float]:
        for key, number in self.numbers.items():
            if number == wanted:
                return dict(key[0])
        return {}

    @kernel(gil=True)
    def tariff(self, number: i32) -> Tariff:
        return cython.cast(Tariff, self.tariffs[number])

    @kernel(gil=True)
    def renew(self) -> dict[int, int]:
        """After an edit. Returns the new number for each old one."""
        self.version = self.queries.ground.version
        if list(self.tariffs.values()) == [
            self.queries.tariff(dict(key[0]) or None, key[1]) for key in self.numbers
        ]:
            return {number: number for number in self.tariffs}
        before, self.numbers, self.tariffs = self.numbers, {}, {}
        renewed = {}
        for key, number in before.items():
            renewed[number] = self.number_of(dict(key[0]) or None, key[1], list)
        return renewed

    @kernel(gil=True)
    def tariff_like(self, old: Tariff) -> Tariff:
        """The one for the same costs, on the map as it is now."""
        number = self.numbers.get(old.terms)
        return (
            self.queries.tariff(old.costs, old.terms[1]) if number is None else self.tariff(number)
        )
