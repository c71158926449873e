"""A guide: landmarks that know one table of `costs`, and the map's first so many areas.

It follows from those two alone, so a file or a checkpoint need only name it. It also serves other
costs and later areas, if its estimates are scaled down until they are lower bounds again.
"""

import collections
import math
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeAlias

import shapely

from navkit.map.areas import Area, area_bounds
from navkit.navmesh.areas.border_index import BorderIndex
from navkit.navmesh.areas.cost_landmarks import GuideMeasurer, GuideMeshCutter
from navkit.navmesh.areas.estimates import CostGuide
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.areas.records import GUIDE_LANDMARKS
from navkit.navmesh.backend import MeshBackend

Terms: TypeAlias = tuple[tuple[str, float], ...]
"""A query's `costs`, as sorted pairs."""


class Kind(NamedTuple):
    """All about an area that its rate depends on."""

    name: str
    cost: float

    def rate(self, overrides: dict[str, float]) -> float:
        return overrides.get(self.name, self.cost)


def passable(cost: float) -> float:
    """A guide takes forbidden ground as open, so that it also serves queries that allow it."""
    return 1.0 if cost == math.inf else cost


class GuidedAreas:
    """The map's first `count` areas, and the base mesh cut along them. Guides may share one."""

    cutter: GuideMeshCutter

    def __init__(self, backend: MeshBackend, count: int) -> None:
        self.count, self.index = count, BorderIndex(backend.base_bounds)
        self.kinds: set[Kind] = set()
        self.names: dict[str, int] = {}  # their numbers in the index, from 1
        # The map's later areas, each with its kind and the kinds that may lie under it.
        self._later: dict[Area, tuple[Kind, frozenset[Kind]]] = {}
        self._later_kinds = collections.Counter[tuple[Kind, frozenset[Kind]]]()
        self._version = -1  # of the map's list of areas, which `_later` is for

    def follow(self, area: Area, version: int) -> None:
        """Note that a later area has come or gone, which has led to that version."""
        if self._version == version - 1:
            self._toggle(area)
            self._version = version

    def later_kinds(
        self, areas: Sequence[Area], version: int
    ) -> list[tuple[Kind, frozenset[Kind]]]:
        if self._version != version:
            self._version, self._later, self._later_kinds = -1, {}, collections.Counter()
            for area in areas[self.count :]:
                self._toggle(area)
            self._version = version
        return [kinds for kinds, count in self._later_kinds.items() if count > 0]

    def _toggle(self, area: Area) -> None:
        if area in self._later:
            self._later_kinds -= collections.Counter([self._later.pop(area)])
        elif bounds := area_bounds(area):
            names, found = ["", *self.names], self.index.kinds_within(bounds)
            under = frozenset(Kind(names[number], cost) for number, cost in found)
            self._later[area] = Kind(area.name, area.cost), under
            self._later_kinds[self._later[area]] += 1


class Guide(NamedTuple):
    areas: GuidedAreas
    terms: Terms  # none is infinite
    costs: CostGuide

    def ratios(
        self, overrides: dict[str, float], areas: Sequence[Area], version: int
    ) -> list[float]:
        """How many times as much as in this guide each kind of ground costs, at the least."""
        own = dict(self.terms)
        pairs = [(kind.rate(overrides), passable(kind.rate(own))) for kind in self.areas.kinds]
        for kind, under in self.areas.later_kinds(areas, version):
            pairs.append((kind.rate(overrides), max([1, *(one.rate(own) for one in under)])))
        unlike = [(rate, known) for rate, known in pairs if known != rate < math.inf]
        return [1, *(rate / known if known else math.inf for rate, known in unlike)]


PutArea: TypeAlias = Callable[[BorderIndex, Area, int, float], None]


def measuring(
    backend: MeshBackend, put: PutArea, areas: Sequence[Area] | GuidedAreas, terms: Terms
) -> Generator[None, None, Guide]:
    """Measure a guide. It yields after each short step."""
    guided = areas if isinstance(areas, GuidedAreas) else (yield from _cutting(backend, put, areas))
    overrides = dict(terms)
    rates = Rates(
        {number: overrides[name] for name, number in guided.names.items() if name in overrides}
    )
    max_rate = max([1, *(passable(kind.rate(overrides)) for kind in guided.kinds)])
    measurer = GuideMeasurer(guided.cutter, rates, max_rate)
    yield from _steps_of(measurer.record)
    for _ in range(GUIDE_LANDMARKS):
        measurer.begin_flood()
        yield
        yield from _steps_of(measurer.flood)
        yield from _steps_of(measurer.record)
    return Guide(guided, terms, measurer.guide)


def _cutting(
    backend: MeshBackend, put: PutArea, areas: Sequence[Area]
) -> Generator[None, None, GuidedAreas]:
    guided = GuidedAreas(backend, len(areas))
    for area in areas:
        if not shapely.is_empty(area.shape):
            number = guided.names.setdefault(area.name, len(guided.names) + 1)
            guided.kinds.add(Kind(area.name, area.cost))
            put(guided.index, area, number, passable(area.cost))
        yield
    guided.cutter = GuideMeshCutter(backend, guided.index)
    yield from _steps_of(guided.cutter.cut)
    yield from _steps_of(guided.cutter.number)
    return guided


def _steps_of(step: Callable[[], bool]) -> Generator[None, None, None]:
    while not step():
        yield
    yield
