"""Shapes and areas on a mesh whose floors overlap in the plan.

Such a mesh cannot be triangulated from one outline. An edit is patched one layer at a time where
that works. Otherwise the base mesh's faces are cut along the shapes, and the pieces that are still
ground are joined into a new mesh.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.shapes.prisms import Heights, height_band
from navkit.geometry.shapes.reading import segments_of
from navkit.geometry.soup.floors import Floors
from navkit.geometry.soup.planes import level_crossings
from navkit.geometry.soup.stitching import following
from navkit.map.areas import Area
from navkit.map.edit.footprints import Bounds, Placement, bounds_within, contour_of
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.saving.archive import Document, indexes
from navkit.navmesh.areas.terrain import MeshTerrain
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.triangulate import NoGroundError
from navkit.navmesh.edit.patcher import (
    MARGIN_IN_TOLERANCES,
    MARGIN_OF_SIZE,
    MeshPatcher,
    clip_to_map,
)
from navkit.navmesh.edit.undo_log import MeshPatch
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.building import FaceSoup, build_surface_mesh
from navkit.navmesh.surface.cutting import CUT_DISTANCE, CutFaces, cut
from navkit.navmesh.surface.height_query import HeightQuery, anchors_of, attach_detail
from navkit.navmesh.triangles import DetailMesh, TriangleMesh

SMALLEST_HALF = 0.1  # of half the headroom: a smaller shape is not halved

Prism = tuple[shapely.Geometry, Heights]
"""A shape in the plan, and the heights of the floors that it covers."""


class StackedCutter:
    """Cuts a mesh whose floors overlap along shapes."""

    def __init__(self, detail: DetailMesh, floors: Floors) -> None:
        self._detail, self.floors = detail, floors

    def attach_detail(self, mesh: TriangleMesh, anchors: IntArray) -> None:
        attach_detail(mesh, self._detail, anchors)

    def heights(self, mesh: TriangleMesh, points: FloatArray, faces: IntArray) -> FloatArray:
        return np.asarray(HeightQuery(self._detail).heights(mesh, points, faces))

    def join(self, soup: FaceSoup, whole: MeshBackend) -> TriangleMesh:
        """Make a mesh of some of the pieces that `divide` gave."""
        return build_surface_mesh(soup, self._detail, whole.precision, True)

    def divide(
        self, whole: MeshBackend, prisms: Sequence[Prism]
    ) -> tuple[CutFaces, FloatArray, IntArray]:
        """Cut the base mesh along the prisms' sides.

        Returns the pieces, their heights, and for each the last prism over it, counted from 1; or
        0 if there is none.
        """
        mesh = whole.base_mesh
        lines = [self._lines_of(prism, whole.base_bounds) for prism in prisms]
        pieces = cut(mesh, np.concatenate([np.empty((0, 2, 2)), *lines]))
        levels = self.heights(mesh, pieces.sample_points, pieces.source_faces)
        shapes = np.array([shape for shape, _ in prisms], dtype=object)
        tree = shapely.STRtree(np.asarray(shapely.points(pieces.sample_points)))
        owners, covered = tree.query(shapes, predicate="intersects")
        is_within = self.are_within(prisms, owners, levels[covered])
        is_within &= shapely.get_dimensions(shapes)[owners] == 2
        numbers = np.zeros(len(levels), np.int32)
        np.maximum.at(numbers, covered[is_within], owners[is_within] + 1)
        return pieces, self.heights(mesh, pieces.corners.mean(axis=1), pieces.source_faces), numbers

    def are_within(
        self, prisms: Sequence[Prism], owners: IntArray, levels: FloatArray
    ) -> BoolArray:
        """Whether each height in `levels` is within the prism that `owners` names for it."""
        bands = np.reshape(
            [height_band(heights, self._detail.reach) for _, heights in prisms], (-1, 2)
        )
        return np.asarray((bands[owners, 0] < levels) & (levels <= bands[owners, 1]))

    def contours(self, prism: Prism) -> FloatArray:
        """The segments along which slopes leave the prism through its top or bottom."""
        shape, heights = prism
        corners, (low, high) = self.floors.corners, np.reshape(shapely.bounds(shape), (2, 2))
        is_near = (corners[..., :2].max(axis=1) >= low) & (corners[..., :2].min(axis=1) <= high)
        near = corners[is_near.all(axis=1)]
        return np.concatenate(
            [level_crossings(near, level) for level in height_band(heights, self._detail.reach)]
        )

    def _lines_of(self, prism: Prism, frame: Bounds) -> FloatArray:
        shape = prism[0]
        outline = shapely.boundary(shape) if shapely.get_dimensions(shape) == 2 else shape
        borders = clip_to_map(frame, segments_of(shapely.get_parts(outline)))
        return np.concatenate([borders, self.contours(prism)])


class StackedPatcher(MeshPatcher):
    """The patcher of a mesh whose floors overlap."""

    def __init__(
        self,
        backend: MeshBackend,
        shape_index: ShapeIndex,
        placements: Mapping[int, Placement],
        cutter: StackedCutter,
    ) -> None:
        super().__init__(backend, shape_index, placements)
        self._cutter = cutter

    def is_large(self, placement: Placement, is_sliced: bool) -> bool:
        """Whether the ground winds over itself within the shape, as round a newel."""
        left, top, right, bottom = bounds_within(placement.bounds, self._base_bounds)
        size = max(right - left, bottom - top)
        if min(right - left, bottom - top) < 0 or size < SMALLEST_HALF * self._backend.floor_reach:
            return False
        margin = MARGIN_OF_SIZE * size + MARGIN_IN_TOLERANCES * self._tolerance
        around = left - margin, top - margin, right + margin, bottom + margin
        return self.retriangulator.layers_within(around) is None

    def describe(self) -> Document:
        return super().describe() | {"anchors": anchors_of(self._backend.mesh)}

    def _read_mesh(self, saved: Document) -> TriangleMesh:
        mesh = super()._read_mesh(saved)
        self._cutter.attach_detail(
            mesh, read_anchors(saved["anchors"], saved["edited"], self._cutter.floors)
        )
        return mesh

    def _try_update(self, bounds: Bounds) -> list[MeshPatch] | None:
        layers = self.retriangulator.layers_within(bounds)
        if layers is None:
            return None
        patches: list[MeshPatch] = []
        for layer in layers:
            patch = self._write(self.retriangulator.update_within, bounds, layer)
            if patch is None:
                self.swap(patches)
                return None
            patches.append(patch)
        return patches

    def _build(self) -> TriangleMesh:
        """Cut the base mesh along every shape, and keep the pieces that are still ground."""
        parts = [
            (part, placed)
            for _, placed in sorted(self._placements.items())
            if placed.enabled
            for part in shapely.get_parts(placed.shape)
        ]
        prisms = [(part, placed.footprint.heights) for part, placed in parts]
        pieces, heights, numbers = self._cutter.divide(self._backend, prisms)
        walled = self._edges_under(pieces, [prism for prism in prisms if prism[0].area == 0])
        pieces.twins[np.concatenate([walled, pieces.twins[walled]])] = WALL
        kept = np.flatnonzero(numbers == 0)
        if len(kept) == 0:
            raise NoGroundError("the shapes cover all the ground")
        return self._cutter.join(
            FaceSoup(pieces.corners, pieces.twins, heights).only(kept), self._backend
        )

    def _edges_under(self, pieces: CutFaces, lines: list[Prism]) -> IntArray:
        """The portals that lie along walls of no thickness."""
        edges = np.flatnonzero(pieces.twins > np.arange(len(pieces.twins)))
        if not lines:
            return edges[:0]
        points = pieces.corners.reshape(-1, 2)
        middles = (points[edges] + points[following(edges)]) / 2
        tree = shapely.STRtree(np.asarray(shapely.points(middles)))
        owners, met = tree.query(
            [line for line, _ in lines], "dwithin", CUT_DISTANCE * self._tolerance
        )
        levels = self._cutter.heights(
            self._backend.base_mesh, middles[met], pieces.source_faces[edges[met] // 3]
        )
        return np.asarray(edges[met[self._cutter.are_within(lines, owners, levels)]])


class StackedTerrain(MeshTerrain):
    """The terrain of a mesh whose floors overlap."""

    def __init__(self, backend: MeshBackend, cutter: StackedCutter) -> None:
        super().__init__(backend)
        self._cutter = cutter

    def new_patcher(self) -> MeshPatcher:
        return StackedPatcher(self.backend, self.shape_index, self.laid, self._cutter)

    def contour_of(self, area: Area) -> Contour:
        slopes = self._cutter.contours((area.shape, area.heights))
        return contour_of(super().contour_of(area).segments, slopes)


def read_anchors(anchors: IntArray, mesh: Document, floors: Floors) -> IntArray:
    """Check a saved mesh's anchors: one face of the detail mesh for each of its own."""
    return indexes(anchors, 0, len(floors.corners), "an anchor", len(mesh["twins"]) // 3)
