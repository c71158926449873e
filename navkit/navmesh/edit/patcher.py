"""Makes a mesh agree with the shapes on it: locally if it can, or else by building it again."""

import math
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.shapes.reading import segments_of
from navkit.geometry.shapes.union import union_of
from navkit.map.edit.footprints import Bounds, Placement, bounds_meet, bounds_round, bounds_within
from navkit.map.edit.journal import journal_of
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ADDED_GROUND, NO_SHAPE
from navkit.map.saving.archive import Document
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.outline import Outline, walls_of
from navkit.navmesh.building.triangulate import NoGroundError, triangulate
from navkit.navmesh.edit.retriangulator import Retriangulator
from navkit.navmesh.edit.undo_log import MeshPatch
from navkit.navmesh.saving import describe_edited, read_edited, read_triangles
from navkit.navmesh.triangles import TriangleMesh

# The rectangle that is retriangulated is wider than the shape by this share of its size, plus
# `MARGIN_IN_TOLERANCES`. The odd number keeps its sides off the corners of maps that are drawn in
# round numbers.
MARGIN_OF_SIZE = 0.0137035999
MARGIN_IN_TOLERANCES = 4096
# Factors on that margin, since rounding may defeat one rectangle and not another.
MARGINS_TO_TRY = (1, 2.718281828)
PROBE_IN_TOLERANCES = 12  # how far beside a wall the ground is tested


# A shape with more segments than this, or with more faces in its bounds, is applied in halves.
MAX_SEGMENTS_AT_ONCE, MAX_FACES_AT_ONCE = 64, 96
MIN_PIECES_ACROSS = 4  # halving may always go on until this many pieces span the map

Written = TypeVar("Written", MeshPatch, MeshPatch | None)


class MeshPatcher:
    """The `MapPatcher` of a mesh. That protocol explains the methods.

    Its patch is a list of the retriangulator's, in order. Only a stacked mesh needs more than one.
    """

    def __init__(
        self, backend: MeshBackend, shape_index: ShapeIndex, placements: Mapping[int, Placement]
    ) -> None:
        self._backend, self._journal = backend, journal_of(backend)
        self.retriangulator = Retriangulator(backend, shape_index)
        self._shape_index, self._placements = shape_index, placements
        left, top, right, bottom = self._base_bounds = self._backend.base_bounds
        self._tolerance, face_count = backend.precision, backend.base_face_count
        # Long faces crowd any bounds, so there must be an end to halving.
        across = max(MIN_PIECES_ACROSS, math.sqrt(face_count))
        self._smallest_half = max(right - left, bottom - top) / across
        self._max_segments = face_count // 4 + 8 * MAX_SEGMENTS_AT_ONCE

    @property
    def frame(self) -> Bounds:
        added = self._shape_index.added_bounds
        return self._base_bounds if added is None else bounds_round(self._base_bounds, added)

    def is_large(self, placement: Placement, is_sliced: bool) -> bool:
        """Whether to apply the shape in halves.

        A shape with about as many corners as the map is not halved, since a rebuild is quicker.
        """
        left, top, right, bottom = bounds = placement.bounds
        if max(right - left, bottom - top) <= self._smallest_half:
            return False
        left, top, right, bottom = bounds_within(bounds, self._base_bounds)
        sides, segments = (right - left, bottom - top), placement.footprint.contour.count
        if min(sides) < 0 or max(sides) <= self._smallest_half or segments > self._max_segments:
            return False
        return segments > MAX_SEGMENTS_AT_ONCE or self.retriangulator.is_crowded(
            bounds, MAX_FACES_AT_ONCE
        )

    def describe(self) -> Document:
        return {"edited": describe_edited(self._backend)}

    def reinstate(self, saved: Document) -> None:
        if saved["edited"] is not None:
            read_edited(saved["edited"], self._read_mesh(saved), self.retriangulator)

    def _read_mesh(self, saved: Document) -> TriangleMesh:
        return read_triangles(saved["edited"])

    def update_within(self, bounds: Bounds) -> list[MeshPatch] | None:
        frame = self.frame
        if not bounds_meet(bounds, frame):
            return None
        left, top, right, bottom = bounds_within(bounds, frame)
        least = MARGIN_OF_SIZE * max(right - left, bottom - top)
        for factor in MARGINS_TO_TRY:
            margin = factor * (least + MARGIN_IN_TOLERANCES * self._tolerance)
            patch = self._try_update((left - margin, top - margin, right + margin, bottom + margin))
            if patch is not None:
                return patch
        return self.rebuild()

    def _try_update(self, bounds: Bounds) -> list[MeshPatch] | None:
        """Retriangulate inside the bounds. None, with nothing changed, if that fails."""
        patch = self._write(self.retriangulator.update_within, bounds)
        return None if patch is None else [patch]

    def _write(self, change: Callable[..., Written], *arguments: object) -> Written:
        """Call a method of the retriangulator that changes the mesh, and note how to undo it."""
        self._journal.note_tidying(self.retriangulator.allow_for_added_ground)
        self._journal.note(self.retriangulator.abandon)
        patch = change(*arguments)
        if patch is not None:
            self._journal.note(self._swap_part, patch)
        return patch

    def _swap_part(self, patch: MeshPatch) -> MeshPatch:
        return self._write(self.retriangulator.swap, patch)

    def reach(self, placement: Placement) -> Bounds:
        return placement.bounds

    def swap(self, patch: list[MeshPatch]) -> list[MeshPatch]:
        return [self._swap_part(part) for part in reversed(patch)]

    def rebuild(self) -> list[MeshPatch]:
        """Build the whole mesh again from its base and all shapes, and return the patch."""
        try:
            fresh = self._build()
        except NoGroundError:
            nothing = np.empty(0, np.int32)
            fresh = TriangleMesh(np.empty((0, 2)), nothing, nothing, self._tolerance)
        return [self._write(self.retriangulator.replace, fresh)]

    def _build(self) -> TriangleMesh:
        return triangulate(self._outline())

    def _outline(self) -> Outline:
        placed = [placed for _, placed in sorted(self._placements.items()) if placed.enabled]
        walls = walls_of(self._backend.base_mesh)
        borders, lines = [np.empty((0, 2, 2))], [np.empty((0, 2, 2))]
        for placement in placed:
            contour = placement.footprint.contour
            segments = contour.segments + placement.shift
            borders.append(segments[: contour.border_count])
            lines.append(segments[contour.border_count :])
        added_extent = [placement.shape for placement in placed if placement.kind == ADDED_GROUND]
        return Outline(
            np.concatenate([walls, clip_to_map(self.frame, np.concatenate(borders))]),
            self._is_ground,
            np.concatenate(
                [
                    self._thin_walls(walls, added_extent),
                    clip_to_map(self.frame, np.concatenate(lines)),
                ]
            ),
        )

    def _is_ground(self, points: FloatArray) -> BoolArray:
        kinds = self._shape_index.kinds_at(points)
        return np.asarray(
            (kinds == ADDED_GROUND) | (kinds == NO_SHAPE) & self.retriangulator.are_on_base(points)
        )

    def _thin_walls(self, walls: FloatArray, added_extent: list[shapely.Geometry]) -> FloatArray:
        """The base mesh's walls of no thickness, less those with added ground on either side."""
        thin: FloatArray = walls[self.retriangulator.are_on_base(self._beside(walls, -1))]
        if not added_extent or len(thin) == 0:
            return thin
        added, lines = union_of(np.array(added_extent)), shapely.linestrings(thin)
        thin = segments_of(shapely.get_parts(shapely.difference(lines, added)))
        left, right = (
            shapely.intersects_xy(added, *self._beside(thin, side).T) for side in (1, -1)
        )
        return np.asarray(thin[~(left | right)])

    def _beside(self, segments: FloatArray, side: int) -> FloatArray:
        """A point just left (1) or right (-1) of the middle of each segment."""
        spans = segments[:, 1] - segments[:, 0]
        normals = (
            spans[:, ::-1] * (-side, side) / np.sqrt((spans * spans).sum(axis=1, keepdims=True))
        )
        return np.asarray(segments.mean(axis=1) + PROBE_IN_TOLERANCES * self._tolerance * normals)


def clip_to_map(frame: Bounds, segments: FloatArray) -> FloatArray:
    """Cut the segments off a little beyond the map, since the tolerance suits only its size."""
    left, top, right, bottom = frame
    margin = MARGIN_OF_SIZE * max(right - left, bottom - top)
    box = shapely.box(left - margin, top - margin, right + margin, bottom + margin)
    return segments_of(shapely.get_parts(shapely.intersection(shapely.linestrings(segments), box)))
