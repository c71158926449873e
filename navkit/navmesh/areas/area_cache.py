"""Keeps a mesh's overlay in step with the map's list of areas."""

from collections.abc import Sequence

import numpy as np
import shapely

from navkit.geometry.arguments import FloatArray
from navkit.map.areas import Area, key_of
from navkit.map.edit.footprints import Bounds
from navkit.map.edit.shape_index import ShapeIndex
from navkit.navmesh.areas.cost_landmarks import measure_cost_landmarks
from navkit.navmesh.areas.cutter import Cutter
from navkit.navmesh.areas.overlay import Overlay
from navkit.navmesh.backend import MeshBackend


class MeshAreaCache:
    """An overlay, and the areas that it was last split for.

    The `guiding` areas are the first of the list. Their costs are measured once, from landmarks,
    and guide searches for as long as all those areas remain.
    """

    def __init__(self, backend: MeshBackend, cutter: Cutter, guiding: Sequence[Area]) -> None:
        self._cutter, self._shape_index = cutter, ShapeIndex(backend.base_bounds)
        self._areas: tuple[Area, ...] = ()
        self._touched: list[Bounds] = []  # where the overlay has yet to follow the areas
        self._is_half_done = False  # true if an exception has cut `follow` short
        self._guiding = tuple(guiding)
        self._rates = [1.0, *(1.0 if area.cost == np.inf else area.cost for area in guiding)]
        self._guiding_tree = shapely.STRtree([area.shape for area in guiding])
        self._overlay = backend.new_overlay(self._shape_index, False)
        if guiding:
            self._set_areas(tuple(guiding))
            on_base = backend.new_overlay(self._shape_index, True)
            on_base.numbers = self._overlay.numbers
            on_base.follow([])
            measure_cost_landmarks(on_base, backend, self._rates)
            self._overlay.guide_by(on_base)
            self._touched = []

    def follow(self, areas: tuple[Area, ...]) -> Overlay:
        """Return the overlay, brought up to date for these areas and the present mesh."""
        if self._is_half_done:
            self._shape_index.clear()
            self._overlay.clear()
            self._areas = ()
        was_half_done, self._is_half_done = self._is_half_done, True
        if was_half_done or areas is not self._areas:
            self._set_areas(areas)
        self._overlay.follow(self._touched)
        self._touched, self._is_half_done = [], False
        return self._overlay

    def _set_areas(self, areas: tuple[Area, ...]) -> None:
        numbers = {area: number for number, area in enumerate(areas, 1)}
        known = set(self._areas)
        # Lists, since the order of a set of areas differs from run to run.
        removed = [area for area in self._areas if area not in numbers]
        added = [area for area in areas if area not in known]
        for area in removed:
            self._shape_index.discard(key_of(area))
        for area in added:
            if not shapely.is_empty(area.shape):
                self._cutter.index_area(self._shape_index, area)
        changed = [area.shape for area in removed + added if not shapely.is_empty(area.shape)]
        self._touched += shapely.bounds(changed).tolist() if changed else []
        self._overlay.is_guided = (
            bool(self._guiding) and areas[: len(self._guiding)] == self._guiding
        )
        self._overlay.name_areas(
            {key_of(area): number for area, number in numbers.items()},
            np.array([0, *(numbers.get(area, 0) for area in self._areas)], np.int32),
            self._guide_rates(areas),
        )
        self._areas = areas

    def _guide_rates(self, areas: Sequence[Area]) -> FloatArray:
        """For each area, the most that the landmarks took the ground under it to cost."""
        rates, first = np.ones(1 + len(areas)), len(self._rates)
        if not self._overlay.is_guided:
            return rates
        rates[:first] = self._rates
        if later := [area.shape for area in areas[first - 1 :]]:
            over, under = self._guiding_tree.query(later)
            np.maximum.at(rates, first + over, rates[1 + under])
        return rates
