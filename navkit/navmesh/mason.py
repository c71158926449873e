"""Edits a mesh where it has changed, or builds it again if that is most of it."""

from typing import Any

import numpy as np
import shapely

from navkit._kernels import Imprints, Mender, Triangles
from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.shapes import segments_of
from navkit.navmesh.outline import Outline, walls_of
from navkit.navmesh.overlay import AreaGround
from navkit.navmesh.triangulate import NoGroundError, triangulate
from navkit.space.footprints import Bounds, Placement, bounds_meet, bounds_round
from navkit.space.records import PAVED, UNSTAMPED

# A rectangle is mended this much wider than a shape. The odd share keeps its sides off the
# corners of maps that are drawn in round numbers.
MARGIN_OF_SIZE = 0.0137035999
MARGIN_IN_TOLERANCES = 4096
# Rounding may defeat one rectangle and not another.
MARGINS_TO_TRY = (1, 2.718281828)
PROBE_IN_TOLERANCES = 12


class MeshMason:
    def __init__(
        self,
        ground: AreaGround,
        bounds: Bounds,
        imprints: Imprints,
        placements: dict[int, Placement],
    ) -> None:
        self.mender = Mender(ground, imprints)
        self._ground, self._imprints, self._placements = ground, imprints, placements
        self._floor_bounds, self._tolerance = bounds, ground.precision

    def mend(self, bounds: Bounds) -> Any:
        frame = self._frame()
        if not bounds_meet(bounds, frame):
            return None
        left, top = max(bounds[0], frame[0]), max(bounds[1], frame[1])
        right, bottom = min(bounds[2], frame[2]), min(bounds[3], frame[3])
        least = MARGIN_OF_SIZE * max(right - left, bottom - top)
        for factor in MARGINS_TO_TRY:
            margin = factor * (least + MARGIN_IN_TOLERANCES * self._tolerance)
            patch = self.mender.mend((left - margin, top - margin, right + margin, bottom + margin))
            if patch is not None:
                return patch
        return self.rebuild()

    def reach(self, placement: Placement) -> Bounds:
        return placement.bounds

    def swap(self, patch: Any) -> Any:
        return self.mender.swap(patch)

    def rebuild(self) -> Any:
        try:
            fresh = triangulate(self._outline())
        except NoGroundError:
            nothing = np.empty(0, np.int32)
            fresh = Triangles(np.empty((0, 2)), nothing, nothing, self._tolerance)
        return self.mender.replace(fresh)

    def _frame(self) -> Bounds:
        """No ground is outside this."""
        paved = self._imprints.paved_bounds
        return self._floor_bounds if paved is None else bounds_round(self._floor_bounds, paved)

    def _outline(self) -> Outline:
        placed = [placed for _, placed in sorted(self._placements.items()) if placed.enabled]
        walls = walls_of(self._ground.floor)
        borders, lines = [np.empty((0, 2, 2))], [np.empty((0, 2, 2))]
        for placement in placed:
            segments = placement.footprint.segments + placement.shift
            borders.append(segments[: placement.footprint.first_line // 2])
            lines.append(segments[placement.footprint.first_line // 2 :])
        paving = [placement.shape for placement in placed if placement.kind == PAVED]
        return Outline(
            np.concatenate([walls, self._within_frame(np.concatenate(borders))]),
            self._is_ground,
            np.concatenate(
                [self._thin_walls(walls, paving), self._within_frame(np.concatenate(lines))]
            ),
        )

    def _is_ground(self, points: FloatArray) -> BoolArray:
        kinds = self._imprints.kinds_at(points)
        return np.asarray(
            (kinds == PAVED) | (kinds == UNSTAMPED) & self.mender.are_on_floor(points)
        )

    def _within_frame(self, segments: FloatArray) -> FloatArray:
        """Cut off a little beyond it, since the tolerance suits only the map's own extent."""
        left, top, right, bottom = self._frame()
        margin = MARGIN_OF_SIZE * max(right - left, bottom - top)
        frame = shapely.box(left - margin, top - margin, right + margin, bottom + margin)
        return segments_of(
            shapely.get_parts(shapely.intersection(shapely.linestrings(segments), frame))
        )

    def _thin_walls(self, walls: FloatArray, paving: list[shapely.Geometry]) -> FloatArray:
        """Those of the floor, less what has been paved over on either side."""
        thin: FloatArray = walls[self.mender.are_on_floor(self._beside(walls, -1))]
        if not paving or len(thin) == 0:
            return thin
        paved, lines = shapely.union_all(paving), shapely.linestrings(thin)
        thin = segments_of(shapely.get_parts(shapely.difference(lines, paved)))
        left, right = (
            shapely.intersects_xy(paved, *self._beside(thin, side).T) for side in (1, -1)
        )
        return np.asarray(thin[~(left | right)])

    def _beside(self, segments: FloatArray, side: int) -> FloatArray:
        spans = segments[:, 1] - segments[:, 0]
        normals = (
            spans[:, ::-1] * (-side, side) / np.sqrt((spans * spans).sum(axis=1, keepdims=True))
        )
        return np.asarray(segments.mean(axis=1) + PROBE_IN_TOLERANCES * self._tolerance * normals)
