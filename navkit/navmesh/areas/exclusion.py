"""Turns a derived mesh's excluded areas into shapes, so that edits can lay and lift them."""

import functools
from collections import ChainMap

import shapely

from navkit.map.areas import Area, area_bounds, key_of
from navkit.map.derived_meshes import ExcludedAreas
from navkit.map.edit.footprints import (
    Bounds,
    Footprint,
    Placement,
    bounds_meet,
    bounds_round,
    bounds_within,
    contour_of,
    index_shape,
)
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ALLOWED, FORBIDDEN
from navkit.map.saving.archive import Document
from navkit.map.saving.parts import describe_area_part, read_area_part
from navkit.navmesh.areas.cutter import Cutter, borders_of
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.edit.patcher import MeshPatcher

BEFORE_SHAPES = -(1 << 64)  # added to its key, this lists an area before the map's shapes


class MeshExclusion:
    """The `Exclusion` of a mesh: an index of the excluded areas, over that of the map's shapes.

    Walls are worked out from the map's own base mesh, with every excluded area laid on it. The
    derived mesh's base, which its landmarks are for, has the `built_in` areas cut out already. So
    where one of those has gone or been covered, the ground counts as added.
    """

    def __init__(
        self,
        backend: MeshBackend,
        whole: MeshBackend,
        cutter: Cutter,
        map_index: ShapeIndex,
        map_placements: dict[int, Placement],
        built_in: ExcludedAreas,
    ) -> None:
        self._backend, self._whole, self._cutter = backend, whole, cutter
        self._frame, self._floor_reach = whole.base_bounds, whole.floor_reach
        self._shape_index, self._placements = ShapeIndex(self._frame, map_index), map_placements
        self._areas: dict[int, Placement] = {}  # the excluded areas, as shapes
        self._excluded: dict[Area, bool] = {}  # whether each is forbidden
        self._built_in = built_in

    @functools.cached_property
    def patcher(self) -> MeshPatcher:
        placements = ChainMap(self._areas, self._placements)
        return self._cutter.new_patcher(self._backend, self._shape_index, placements, self._whole)

    def set_excluded(self, excluded: ExcludedAreas, bounds: Bounds) -> None:
        before, self._excluded = self._excluded, dict(excluded)
        for area in before:
            if area not in self._excluded:
                self._areas.pop(BEFORE_SHAPES + key_of(area), None)  # a failure may leave it out
                self._shape_index.discard(key_of(area))
        for area, is_forbidden in excluded:
            if BEFORE_SHAPES + key_of(area) not in self._areas:
                placement = _placement_of(area, FORBIDDEN if is_forbidden else ALLOWED)
                self._areas[BEFORE_SHAPES + key_of(area)] = placement
                index_shape(self._shape_index, key_of(area), placement, self._floor_reach)
        self._shape_index.reopen(self._reopened())

    def _reopened(self) -> Bounds | None:
        built_in = dict(self._built_in)
        covers = [
            self._areas[BEFORE_SHAPES + key_of(area)].bounds
            for area, is_forbidden in self._excluded.items()
            if not is_forbidden and area not in built_in
        ]
        openings = []
        for area, is_forbidden in self._built_in:
            is_gone = area not in self._excluded
            if is_forbidden and (is_gone or covers) and (bounds := area_bounds(area)):
                openings += _clipped([bounds] if is_gone else covers, bounds)
        openings = _clipped(openings, self._frame)
        return functools.reduce(bounds_round, openings) if openings else None

    def describe(self) -> Document:
        return {"built_in": [(describe_area_part(area), flag) for area, flag in self._built_in]}


def read_built_in(saved: Document, excluded: ExcludedAreas) -> ExcludedAreas:
    present = {key_of(area): area for area, _ in excluded}
    read = [(read_area_part(one, None, None), flag) for one, flag in saved["built_in"]]
    return tuple((present.get(key_of(area), area), bool(flag)) for area, flag in read)


def _clipped(many: list[Bounds], frame: Bounds) -> list[Bounds]:
    return [bounds_within(bounds, frame) for bounds in many if bounds_meet(bounds, frame)]


def _placement_of(area: Area, kind: int) -> Placement:
    parts = list(shapely.get_parts(area.shape))
    footprint = Footprint(parts, contour_of(borders_of(area)), area.heights)
    return Placement(footprint, footprint.center, kind)
