"""A map's areas, and the ground and rates that each table of costs leaves."""

import math
import reprlib
import weakref
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import shapely

from navkit._kernels import Ground, Tariff
from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray
from navkit.space.areas import Area, as_cost
from navkit.space.footprints import bounds_meet
from navkit.space.masons import Annex, Patcher

# Each set of forbidden areas has a ground of its own, which is as large as the map's.
MOST_ANNEXES = 16
MOST_TARIFFS = 256

Fence = tuple[tuple[Area, bool], ...]
"""The forbidden areas, marked true, and the later ones that may leave part of those open."""


class TerrainState(NamedTuple):
    areas: tuple[Area, ...]
    names: frozenset[str]
    surveyed: int
    tariffs: dict[object, Tariff]
    kept: dict[Fence, Annex]
    casual: dict[Fence, Annex]
    charts: dict[Ground, Any]
    own: Any = None  # whatever a subclass adds


class Terrain:
    """An annex that has followed edits differs in its faces from one that is made afresh.

    So once a world watches the map, only those that worlds have asked to `keep` follow. They are
    part of the map's state. The casual ones, which queries have made, last until the next edit.
    A mark shares these dictionaries, so an edit replaces them.
    """

    def __init__(self, ground: Ground) -> None:
        self.areas: list[Area] = []
        self.names: set[str] = set()  # of the areas that it has ever had
        self.surveyed = 0  # this many of the first areas guide searches by their costs
        self.shapes: Any = None  # the imprints and the placements that are laid on the ground
        self.kept: dict[Fence, Annex] = {}
        self._ground = ground
        self._undone_names: set[str] = set()  # paths and other worlds may still have these
        self._casual: dict[Fence, Annex] = {}
        self._is_watched = False
        self._charts: dict[Ground, Any] = {}
        self._forget_areas()
        ground.terrain = weakref.ref(self)

    def _forget_areas(self) -> None:
        self._tariffs: dict[object, Tariff] = {}
        self._fences: dict[bytes, Fence] = {}
        self._frozen: tuple[tuple[Area, ...], frozenset[str]] | None = None

    def add(self, area: Area, is_in_play: bool) -> None:
        self.areas.append(area)
        self.names.add(area.name)
        self._follow_area(area, self.surveyed if is_in_play else len(self.areas))

    def remove(self, area: Area, is_in_play: bool) -> None:
        surveyed = self.surveyed if self.areas.index(area) >= self.surveyed else 0
        self.areas.remove(area)
        self._follow_area(area, surveyed if is_in_play else len(self.areas))

    def _follow_area(self, area: Area, surveyed: int) -> None:
        self._forget_areas()
        self._drop_annexes(lambda fence, _: _bears_on(area, fence))
        self.survey(surveyed)

    def survey(self, count: int) -> bool:
        """Returns whether that is a change."""
        if count == self.surveyed:
            return False
        self.surveyed, self._charts = count, {}
        return True

    def keep_only_for_worlds(self) -> None:
        self._is_watched = True
        if self._casual:
            self._drop_outdated(False)
            self._forget_areas()

    def keep(self, ground: Ground) -> None:
        for fence, annex in self._casual.items():
            if annex.ground is ground and annex.can_follow and fence not in self.kept:
                self.kept = dict([*self.kept.items(), (fence, annex)][-MOST_ANNEXES:])

    def followers(self, paves: bool = False) -> list[Patcher]:
        """Of the edit that is being made. The other annexes are dropped."""
        if not (self.kept or self._casual):
            return []
        self._drop_outdated(paves)
        return [annex.patcher for annex in (self._casual | self.kept).values()]

    def following(self) -> list[tuple[Fence, Annex, bool]]:
        """The annexes that the next edit would mend, and whether each is kept."""
        casual = {} if self._is_watched else self._casual
        annexes = (casual | self.kept).items()
        return [(fence, one, fence in self.kept) for fence, one in annexes if one.can_follow]

    def adopt(self, fence: Fence, annex: Annex, is_kept: bool) -> None:
        (self.kept if is_kept else self._casual)[fence] = annex

    def _drop_outdated(self, paves: bool) -> None:
        if self._is_watched:
            self._casual = {}
        self._drop_annexes(lambda _, annex: paves or not annex.can_follow)

    def _drop_annexes(self, is_dropped: Callable[[Fence, Annex], bool]) -> None:
        self.kept, self._casual = (
            {fence: annex for fence, annex in annexes.items() if not is_dropped(fence, annex)}
            for annexes in (self.kept, self._casual)
        )
        left = {self._ground, *(annex.ground for annex in (self._casual | self.kept).values())}
        self._charts = {ground: chart for ground, chart in self._charts.items() if ground in left}

    def follow_ground(self) -> None:
        """After any change."""
        if self._is_watched and self._casual:
            self._drop_outdated(False)
        if self.areas:
            self._tariffs = {}

    @property
    def frozen_areas(self) -> tuple[Area, ...]:
        return self._frozen_parts()[0]

    def _frozen_parts(self) -> tuple[tuple[Area, ...], frozenset[str]]:
        if self._frozen is None:
            self._frozen = tuple(self.areas), frozenset(self.names)
        return self._frozen

    def state(self) -> TerrainState:
        return TerrainState(
            *self._frozen_parts(),
            self.surveyed,
            self._tariffs,
            self.kept,
            self._casual,
            self._charts,
        )

    def return_to(self, state: TerrainState) -> None:
        """The ground and the annexes have been put back already."""
        if self._frozen == (state.areas, state.names) and self.surveyed == state.surveyed:
            # A chart is dear, and fits itself to any state of its ground.
            self._charts = self._charts | state.charts
        else:
            self._undone_names |= self.names - state.names
            self.areas, self.names = list(state.areas), set(state.names)
            self._fences, self._charts, self.surveyed = {}, state.charts, state.surveyed
        self._frozen = state.areas, state.names
        self._tariffs, self.kept, self._casual = state.tariffs, state.kept, state.casual
        for chart in state.charts.values():
            if chart is not None:
                chart.follow(state.areas)

    def renewed(self, tariff: Tariff) -> Tariff:
        """The same for the map as it is now."""
        return self.tariff(tariff.costs)

    def tariff(self, costs: Mapping[str, float] | None) -> Tariff:
        try:
            return self._tariffs[None if costs is None else tuple(costs.items())]
        except (KeyError, TypeError, AttributeError):
            overrides = self._checked(costs)
        tariff = self._new_tariff(self._rates(overrides))
        tariff.costs = overrides or None
        if len(self._tariffs) >= MOST_TARIFFS:
            self._tariffs = {}
        self._tariffs[None if costs is None else tuple(overrides.items())] = tariff
        return tariff

    def ground_for(self, costs: Mapping[str, float] | None, is_wide: bool) -> Ground:
        return self._ground_left_by(self._rates(self._checked(costs)))

    def _checked(self, costs: Mapping[str, float] | None) -> dict[str, float]:
        if costs is None:
            return {}
        if not isinstance(costs, Mapping):
            raise InputError(f"costs must map names of areas to numbers, not {reprlib.repr(costs)}")
        for name in costs:
            if name not in self.names and name not in self._undone_names:
                known = reprlib.repr(sorted(self.names)) if self.names else "none"
                raise InputError(f"costs names the area {name!r}, but this map's areas are {known}")
        return {name: as_cost(cost, f"costs[{name!r}]") for name, cost in costs.items()}

    def _rates(self, overrides: dict[str, float]) -> list[float]:
        """That of open ground, and then of each area."""
        return [1.0, *(overrides.get(area.name, area.cost) for area in self.areas)]

    def _new_tariff(self, rates: list[float]) -> Tariff:
        ground = self._ground_left_by(rates)
        rates = [1.0 if rate == math.inf else rate for rate in rates]
        if set(rates) == {1}:
            return Tariff(ground, None, rates)
        if ground not in self._charts:
            self._charts[ground] = ground.chart(self.areas[: self.surveyed])
        chart = self._charts[ground]
        return Tariff(ground, chart and chart.follow(self.frozen_areas), rates)

    def _ground_left_by(self, rates: list[float]) -> Ground:
        return self._annex(self._fence(rates)).ground if math.inf in rates else self._ground

    def _fence(self, rates: list[float]) -> Fence:
        if math.inf not in rates:
            return ()
        is_forbidden = np.isinf(rates[1:])
        key = is_forbidden.tobytes()
        if key not in self._fences:
            shapes = np.array([area.shape for area in self.areas], dtype=object)
            forbidden = np.flatnonzero(is_forbidden)
            under, over = shapely.STRtree(shapes).query(shapes[forbidden])
            numbers = np.union1d(forbidden, over[over > forbidden[under]]).tolist()
            if len(self._fences) >= MOST_TARIFFS:
                self._fences = {}
            self._fences[key] = tuple((self.areas[n], bool(is_forbidden[n])) for n in numbers)
        return self._fences[key]

    def _annex(self, fence: Fence) -> Annex:
        annex = self.kept.get(fence) or self._casual.get(fence)
        if annex is None:
            annex = self.new_annex(fence, None)
            if len(self._casual) >= MOST_ANNEXES:
                self._casual = {}
                self._drop_annexes(lambda *_: False)
            self._casual[fence] = annex
        return annex

    def new_annex(self, fence: Fence, saved: Any) -> Annex:
        """`saved` is None, or what its patcher has described."""
        annex: Annex = self._ground.without(fence, self.shapes, saved)
        return annex


def _bears_on(area: Area, fence: Fence) -> bool:
    """Whether tables of costs that had this fence may have another once the area comes or goes."""
    return any(
        area.cost == math.inf or area.name == other.name or _may_overlap(area, other)
        for other, is_forbidden in fence
        if is_forbidden
    )


def _may_overlap(area: Area, other: Area) -> bool:
    return bounds_meet(*shapely.bounds([area.shape, other.shape]).tolist())


def split_fence(fence: Fence) -> tuple[list[Area], BoolArray]:
    """Its areas, and which are forbidden, counted from 1."""
    return [area for area, _ in fence], np.array([False, *(flag for _, flag in fence)])
