"""What is on a board at one moment: its walls, costs, areas and links, in terms of cells."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from navkit.geometry.arguments import AreaCosts, BoolArray, FloatArray, IntArray
from navkit.geometry.arrays import zeroed
from navkit.map.links import Link, link_cost
from navkit.map.terrain import MAX_CACHED_FILTERS
from navkit.native import Bool, Bytes, Floats, Ints, Readable, f64, i32, kernel
from navkit.turns.arguments import is_cell
from navkit.turns.lattice import CellLattice
from navkit.turns.records import Cell, CellLink, CellLinkArray


class CellArrays(Protocol):
    """A board's arrays, with the border. `GridArrays` describes them."""

    walkable: BoolArray
    blocked: BoolArray | None
    cost: FloatArray | None
    min_cost: float


class PricedArea(Protocol):
    """An area, or on a grid a kind of area."""

    @property
    def name(self) -> str: ...

    @property
    def cost(self) -> float: ...


@kernel
class AreaRates:
    """What each area and link costs under one table of `costs`."""

    by_area: Floats  # counted from 1; open ground is 0
    least: f64
    by_link: Floats  # in steps, for each of the board's `links`

    def __init__(self, rates: list[float], link_costs: list[float]) -> None:
        self.by_link = np.array(link_costs, np.float64)
        self.by_area, self.least = np.array(rates, np.float64), min(rates)


@kernel
class BoardState:
    """It shares the board's arrays, so it is good only until the next edit."""

    lattice: Readable[CellLattice]
    walkable: Bytes  # by cell, like the next three
    obstacles: Bytes  # not 0 under an obstacle; only if `has_obstacles`
    own_costs: Floats  # only if `has_own_costs`
    cell_areas: Ints  # counted from 1, or 0 for none; only if `has_areas`
    has_obstacles: Bool
    has_own_costs: Bool
    has_areas: Bool
    min_cost: f64  # no open cell's own cost is less; without `own_costs`, each costs just this
    areas: Sequence[PricedArea]
    check_costs: Callable[[AreaCosts | None], dict[str, float]]
    cached_rates: dict[object, AreaRates]
    links: CellLinkArray  # in order of the number of the cell where they start
    link_count: i32
    given_links: list[Link]  # the one that each of those is a direction of
    cell_size: f64
    link_ends: set[int]  # the numbers of the cells at both ends

    def __init__(
        self,
        lattice: CellLattice,
        arrays: CellArrays,
        check_costs: Callable[[AreaCosts | None], dict[str, float]],
    ) -> None:
        self.lattice, self.check_costs, self.min_cost = lattice, check_costs, arrays.min_cost
        self.walkable = arrays.walkable.reshape(-1).view(np.uint8)
        if arrays.blocked is not None:
            self.obstacles, self.has_obstacles = arrays.blocked.view(np.uint8), True
        if arrays.cost is not None:
            self.own_costs, self.has_own_costs = arrays.cost.reshape(-1), True
        self.areas, self.cached_rates, self.link_ends = (), {}, set()
        self.given_links = []

    def set_areas(self, areas: Sequence[PricedArea], cell_areas: IntArray) -> None:
        self.areas, self.cell_areas, self.has_areas = areas, cell_areas.reshape(-1), True

    def set_links(
        self, links: list[tuple[tuple[int, int], tuple[int, int], Link]], cell_size: float
    ) -> None:
        """Each is one direction of a link, with the cells at its ends."""
        self.links, self.cell_size = zeroed("CellLink", len(links)), cell_size
        in_order = sorted([(a[::-1], b, index) for index, (a, b, _) in enumerate(links)])
        for (y, x), (end_x, end_y), index in in_order:
            if is_cell(x, y, self.lattice) and is_cell(end_x, end_y, self.lattice):
                link = CellLink(Cell(x, y), Cell(end_x, end_y))
                self.given_links.append(links[index][2])
                self.links[self.link_count] = link
                self.link_count += 1
                self.link_ends.add(self.lattice.number(link.start))
                self.link_ends.add(self.lattice.number(link.end))

    @kernel(gil=True)
    def rates(self, costs: Any) -> AreaRates:
        """The rates of the areas under a game's table of names, or None for their own."""
        try:
            return self.cached_rates[None if costs is None else tuple(costs.items())]
        except (KeyError, TypeError):
            overrides = self.check_costs(costs)
        if len(self.cached_rates) >= MAX_CACHED_FILTERS:
            self.cached_rates = {}
        link_costs = [link_cost(link, overrides) / self.cell_size for link in self.given_links]
        rates = AreaRates(
            [1.0, *[overrides.get(area.name, area.cost) for area in self.areas]], link_costs
        )
        self.cached_rates[None if costs is None else tuple(overrides.items())] = rates
        return rates

    @kernel(inline=True)
    def is_ground(self, number: i32) -> Bool:
        """Whether the cell is walkable, and under no obstacle."""
        return self.walkable[number] != 0 and not (self.has_obstacles and self.obstacles[number])

    @kernel(inline=True)
    def first_link_from(self, number: i32) -> i32:
        """The index of the first link that starts at this cell or a later one."""
        low: i32 = 0
        high = self.link_count
        while low < high:
            middle = (low + high) >> 1
            if self.lattice.number(self.links[middle].start) < number:
                low = middle + 1
            else:
                high = middle
        return low
