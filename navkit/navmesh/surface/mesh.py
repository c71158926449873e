"""The public face of a mesh in space."""

import hashlib
import math
from typing import Any

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.formats.level import Surface
from navkit.geometry.arguments import FloatArray, IntArray, as_points
from navkit.geometry.axes import UP_AXES, height_last
from navkit.geometry.soup.floors import Floors, measure_headroom, walkable_floors
from navkit.geometry.soup.planes import gradients, heights_on, plan_areas
from navkit.geometry.soup.stitching import following
from navkit.geometry.spatial.pairs import filter_overlapping_pairs
from navkit.map.edit.footprints import Placement
from navkit.map.saving.archive import Document, require
from navkit.navmesh import saving
from navkit.navmesh.areas.cutter import FlatCutter
from navkit.navmesh.areas.terrain import MeshTerrain
from navkit.navmesh.building.outline import check_size
from navkit.navmesh.building.triangulate import tolerance_for
from navkit.navmesh.mesh import NavMesh
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.backend import SurfaceBackend
from navkit.navmesh.surface.building import FaceSoup, build_surface_mesh
from navkit.navmesh.surface.height_query import HeightQuery, anchors_of, attach_detail
from navkit.navmesh.surface.saving import check_base_mesh, check_fit, read_floors
from navkit.navmesh.surface.stacked import StackedCutter, read_anchors
from navkit.navmesh.triangles import DetailMesh, TriangleMesh
from navkit.scheduler.lock import synchronized


@synchronized
class SurfaceMesh(NavMesh):
    """A mesh with ramps, bridges or stacked floors. Its points have three numbers.

    It comes from `NavMesh.from_triangles` with `up`, or from `NavMesh.load`.
    """

    _kind = "surface"
    _mesh_backend: SurfaceBackend
    _measured: tuple[int, float] = (-1, 0.0)  # the area, after the version that it is of

    def __init__(self, surface: Surface) -> None:
        if not isinstance(surface, Surface):
            raise InputError("make a 3D mesh with NavMesh.from_triangles or NavMesh.load")
        check_size(len(surface.corners))
        floors, pairs = walkable_floors(surface.corners, surface.max_slope)
        plan = floors.corners[..., :2]
        tolerance = tolerance_for(plan)
        pairs = filter_overlapping_pairs(floors.corners, pairs, tolerance)
        self._take_up(
            floors, surface.up, surface.headroom or measure_headroom(floors, pairs), tolerance
        )
        soup = FaceSoup(plan, floors.twins, floors.corners[..., 2].mean(axis=1))
        self._set_up(build_surface_mesh(soup, self._detail, tolerance, pairs.size > 0))

    def _take_up(self, floors: Floors, up: str, headroom: float, tolerance: float) -> None:
        self._floors, self._up, self._headroom = floors, up, headroom
        planes = np.column_stack([floors.corners[:, 0, 2], gradients(floors.corners)])
        self._detail = DetailMesh(
            floors.corners, floors.twins, planes, tolerance, floors.slack, headroom / 2
        )

    def _new_terrain(self, triangles: TriangleMesh, landmarks: object) -> MeshTerrain:
        is_stacked = anchors_of(triangles) is not None
        stacked = StackedCutter(self._detail, self._floors) if is_stacked else None
        backend = SurfaceBackend(triangles, self._detail, stacked, None, landmarks)
        backend.up = UP_AXES[self._up]
        return MeshTerrain(backend, stacked or FlatCutter())

    def _check_new_ground(self, placement: Placement) -> None:
        raise InputError(
            "a 3D mesh cannot grow; build it with that ground, and shut it with an obstacle"
        )

    @property
    def up(self) -> str:
        return self._up

    @property
    def headroom(self) -> float:
        """The height between floors. A point counts as on a floor within half of that."""
        return self._headroom

    @property
    def surface(self) -> FloatArray:
        """The walkable triangles as (n, 3, 3) corners, with every slope and no obstacle."""
        return height_last(self._floors.corners, self._backend.up).copy()

    @property
    def vertices(self) -> FloatArray:
        """A copy of the corners of walls. `faces` join them straight, over any hills between."""
        points, starts, _ = self._tables()
        return self._mesh_backend.lift(points, np.unique(starts, return_index=True)[1] // 3)

    @property
    def walls(self) -> FloatArray:
        """The (n, 2, 3) segments that bound the ground, straight from corner to corner."""
        _, starts, twins = self._tables()
        walls = np.flatnonzero(twins == WALL)
        return np.asarray(self.vertices[starts[np.column_stack([walls, following(walls)])]])

    @property
    def _borders(self) -> FloatArray:
        """Those of the surface, with the height last."""
        edges = np.flatnonzero(self._floors.twins == WALL)
        return self._floors.corners.reshape(-1, 3)[np.column_stack([edges, following(edges)])]

    @property
    def area(self) -> float:
        """The walkable area, measured along the slopes."""
        self._backend.preview_edits()
        if self._measured[0] != self._backend.version:
            self._measured = self._backend.version, super().area + self._area_of_slopes()
        return self._measured[1]

    def _area_of_slopes(self) -> float:
        """What they add to the area in plan."""
        corners = self._floors.corners
        stretches = np.sqrt(1 + (gradients(corners) ** 2).sum(axis=1)) - 1
        if not self._editor.applier.laid:
            return float((stretches * plan_areas(corners)).sum())
        corners, stretches = corners[stretches > 0], stretches[stretches > 0]
        slopes = np.asarray(shapely.polygons(corners[..., :2]))
        faces = np.asarray(shapely.polygons(self._triangles.tables()[0][self.faces]))
        face, slope = shapely.STRtree(slopes).query(faces, "intersects")
        shared = shapely.intersection(faces[face], slopes[slope])
        has_area = shapely.area(shared) > 0
        face, slope, shared = face[has_area], slope[has_area], shared[has_area]
        middles = shapely.get_coordinates(shapely.centroid(shared))
        gaps = self._mesh_backend.heights(middles, face) - heights_on(corners[slope], middles)
        surplus = (shapely.area(shared) * stretches[slope])[np.abs(gaps) <= self._floors.slack]
        return math.fsum(surplus)  # which is the same in any order that the tree gives

    def heights_at(self, point: Any) -> list[float]:
        """The height of each floor at a point of the plan, from the lowest, obstacles or not."""
        plan = as_points([point], "point")
        heights = np.sort(HeightQuery(self._detail).floors_at(plan)[1])
        return list(heights[np.diff(heights, prepend=-math.inf) > self._floors.slack].tolist())

    def _on_faces(self, points: FloatArray, faces: IntArray) -> FloatArray:
        return self._mesh_backend.lift(points, faces)

    def _digest_ground(self) -> bytes:
        if not self._ground_digest:
            self._ground_digest = hashlib.blake2b(
                self.surface.tobytes() + repr(self._headroom).encode()
            ).digest()
        return self._ground_digest

    def _describe_ground(self) -> Document:
        return super()._describe_ground() | {
            "surface": self._floors._asdict(),
            "up": self._up,
            "headroom": self._headroom,
            "anchors": anchors_of(self._mesh_backend.base_mesh),
        }

    def _set_up_ground(self, saved: Document, tables: Document | None) -> None:
        triangles, landmarks = saving.read_base_mesh(saved, tables)
        require(saved["up"] in UP_AXES and saved["headroom"] > 0, "the surface")
        self._take_up(
            read_floors(saved["surface"]),
            saved["up"],
            float(saved["headroom"]),
            triangles.precision,
        )
        attach_detail(
            triangles,
            self._detail,
            None
            if saved["anchors"] is None
            else read_anchors(saved["anchors"], saved, self._floors),
        )
        check_base_mesh(triangles, self._floors)
        self._set_up(triangles, landmarks)

    def _lay_shapes(self, tables: Document | None) -> None:
        super()._lay_shapes(tables)
        if tables is not None and tables["edits"] is not None:
            check_fit(self._triangles)
