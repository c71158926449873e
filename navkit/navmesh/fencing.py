"""Makes the forbidden areas of a mesh's annex into shapes that can be laid and lifted."""

import functools
from collections import ChainMap
from collections.abc import Callable, Mapping

import shapely

from navkit.geometry.arguments import FloatArray
from navkit.geometry.shapes import segments_of
from navkit.navmesh.ground import MeshGround
from navkit.navmesh.mason import MeshMason
from navkit.space.annexes import Fence
from navkit.space.archive import Document
from navkit.space.areas import Area, area_bounds, key_of
from navkit.space.footprints import (
    Bounds,
    Footprint,
    Placement,
    bounds_meet,
    bounds_round,
    bounds_within,
    contour_of,
    imprint,
)
from navkit.space.imprints import Imprints
from navkit.space.records import ALLOWED, FORBIDDEN
from navkit.space.saved_parts import describe_area_part, read_area_part

Hire = Callable[[Imprints, Mapping[int, Placement]], MeshMason]

BEFORE_SHAPES = -(1 << 64)  # added to its key, this lists an area before the map's shapes


class MeshFencing:
    """Walls are worked out from the map's own floor, with every area of the fence laid on it.

    The annex's floor, which its landmarks are for, has the `built_in` areas cut out already. So
    where one of those has gone or been covered, the ground counts as added.
    """

    def __init__(
        self,
        whole: MeshGround,
        shapes: tuple[Imprints, dict[int, Placement]],
        built_in: Fence,
        hire: Hire,
    ) -> None:
        self._frame, self._floor_reach = whole.floor_bounds, whole.floor_reach
        self._imprints, self._placements = Imprints(self._frame, shapes[0]), shapes[1]
        self._areas: dict[int, Placement] = {}
        self._fence: dict[Area, bool] = {}
        self._built_in, self._hire = built_in, hire

    def hire(self) -> MeshMason:
        return self._hire(self._imprints, ChainMap(self._areas, self._placements))

    def take_up(self, fence: Fence, bounds: Bounds) -> None:
        before, self._fence = self._fence, dict(fence)
        for area in before:
            if area not in self._fence:
                del self._areas[BEFORE_SHAPES + key_of(area)]
                self._imprints.discard(key_of(area))
        for area, is_forbidden in fence:
            if area not in before:
                placement = _placement_of(area, FORBIDDEN if is_forbidden else ALLOWED)
                self._areas[BEFORE_SHAPES + key_of(area)] = placement
                imprint(self._imprints, key_of(area), placement, self._floor_reach)
        self._imprints.reopen(self._reopened())

    def _reopened(self) -> Bounds | None:
        built_in = dict(self._built_in)
        covers = [
            self._areas[BEFORE_SHAPES + key_of(area)].bounds
            for area, is_forbidden in self._fence.items()
            if not is_forbidden and area not in built_in
        ]
        openings = []
        for area, is_forbidden in self._built_in:
            is_gone = area not in self._fence
            if is_forbidden and (is_gone or covers) and (bounds := area_bounds(area)):
                openings += _clipped([bounds] if is_gone else covers, bounds)
        openings = _clipped(openings, self._frame)
        return functools.reduce(bounds_round, openings) if openings else None

    def describe(self) -> Document:
        return {"built_in": [(describe_area_part(area), flag) for area, flag in self._built_in]}


def read_built_in(saved: Document, fence: Fence) -> Fence:
    present = {key_of(area): area for area, _ in fence}
    read = [(read_area_part(one, lambda: None, None), flag) for one, flag in saved["built_in"]]
    return tuple((present.get(key_of(area), area), bool(flag)) for area, flag in read)


def _clipped(many: list[Bounds], frame: Bounds) -> list[Bounds]:
    return [bounds_within(bounds, frame) for bounds in many if bounds_meet(bounds, frame)]


def _placement_of(area: Area, kind: int) -> Placement:
    parts = list(shapely.get_parts(area.shape))
    footprint = Footprint(parts, contour_of(borders_of(area)), area.heights)
    return Placement(footprint, footprint.center, kind)


def borders_of(area: Area) -> FloatArray:
    return segments_of(shapely.get_rings(shapely.get_parts(area.shape)))
