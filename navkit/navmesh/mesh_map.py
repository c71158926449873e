"""`MeshMap`, the base of the maps whose ground is a mesh of triangles.

It hands the queries and edits of `Map` to a `MeshBackend` and a `MeshPatcher`.
"""

import hashlib
from typing import cast

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import (
    FloatArray,
    IntArray,
)
from navkit.map.edit.footprints import Bounds, Placement, bounds_round
from navkit.map.map import Map
from navkit.map.records import ADDED_GROUND
from navkit.map.saving.archive import Document
from navkit.navmesh import saving
from navkit.navmesh.areas.terrain import MeshTerrain
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.outline import (
    signed_areas,
    walls_of,
)
from navkit.navmesh.edit.patcher import MeshPatcher
from navkit.navmesh.search.node_labeller import MeshNodeLabeller
from navkit.navmesh.tables import edited_landmarks_of
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.lock import synchronized
from navkit.search.landmarks import Landmarks

# A mesh may grow to this many times its first width. The tolerance is fixed when it is built, and
# would be too fine for ground that lies further away.
MAX_GROWTH_FACTOR = 100


@synchronized
class MeshMap(Map):
    """What a `NavMesh` and a `HexGrid` share. A subclass builds the triangles."""

    _labeller = MeshNodeLabeller()
    _ground_digest = b""

    def _set_up(self, triangles: TriangleMesh, landmarks: Landmarks | None = None) -> None:
        """Finish a new or a loaded mesh. Saved `landmarks` spare measuring them again."""
        self._triangles = triangles
        terrain = self._new_terrain(triangles, landmarks)
        self._mesh_backend = terrain.backend
        self._base_bounds: Bounds = self._mesh_backend.base_bounds
        super().__init__(terrain)
        # A version of the map, and its `_cumulative_areas`.
        self._summed_areas: tuple[int, FloatArray] = (-1, np.empty(0))

    def _new_terrain(self, triangles: TriangleMesh, landmarks: Landmarks | None) -> MeshTerrain:
        return MeshTerrain(MeshBackend(triangles, landmarks))

    @property
    def _patcher(self) -> MeshPatcher:
        return cast(MeshPatcher, self._editor.applier.patcher)

    def _tables(self) -> tuple[FloatArray, IntArray, IntArray]:
        """The points, each edge's vertex and each edge's twin, with any waiting edits applied."""
        self._backend.preview_edits()
        return self._triangles.tables()

    def _describe_ground(self) -> Document:
        return saving.describe_triangles(self._mesh_backend.base_mesh)

    def _digest_ground(self) -> bytes:
        if not self._ground_digest:
            self._ground_digest = hashlib.blake2b(
                walls_of(self._mesh_backend.base_mesh).data
            ).digest()
        return self._ground_digest

    def _describe_tables(self) -> Document:
        is_edited = edited_landmarks_of(self._mesh_backend) is not None
        edits = self._patcher.describe() if is_edited else None
        return saving.describe_tables(self._mesh_backend) | {"edits": edits}

    def _set_up_ground(self, saved: Document, tables: Document | None) -> None:
        self._set_up(*saving.read_base_mesh(saved, tables))

    def _lay_shapes(self, tables: Document | None) -> None:
        laid = self._editor.applier.laid
        for placement in (*laid.values(), *self._editor.edit_queue.placements().values()):
            if placement.kind == ADDED_GROUND:
                self._check_new_ground(placement)
        if tables is not None and tables["edits"] is not None:
            self._patcher.reinstate(tables["edits"])
        elif tables is None and laid:
            self._patcher.rebuild()
        if tables is not None and tables["labels"] is not None:
            self._backend.prepared = saving.read_labels(
                tables["labels"], self._mesh_backend.base_mesh
            )

    def _change_ground(self, placement: Placement) -> None:
        if placement.kind == ADDED_GROUND:
            self._check_new_ground(placement)
        self._place_new(placement)

    def _check_new_ground(self, placement: Placement) -> None:
        left, top, right, bottom = bounds_round(self._base_bounds, placement.bounds)
        base = np.reshape(self._base_bounds, (2, 2))
        if max(right - left, bottom - top) > MAX_GROWTH_FACTOR * (base[1] - base[0]).max():
            raise InputError(
                f"shape would make the map over {MAX_GROWTH_FACTOR} times as wide as it was built"
            )

    @property
    def area(self) -> float:
        """The area that can be walked on now, in square units. Obstacles do not count."""
        return float(self._cumulative_areas[-1]) if len(self._cumulative_areas) else 0.0

    @property
    def bounds(self) -> Bounds:
        """`(min_x, min_y, max_x, max_y)` round all that has ever been ground.

        Obstacles and `remove_ground` do not shrink it. On a 3D mesh it is seen from above.
        """
        self._backend.preview_edits()
        added = self._editor.applier.shape_index.added_bounds
        return self._base_bounds if added is None else bounds_round(self._base_bounds, added)

    @property
    def _cumulative_areas(self) -> FloatArray:
        """For each face, the area of all faces up to and including it."""
        self._backend.preview_edits()
        if self._summed_areas[0] != self._backend.version:
            sums = np.cumsum(signed_areas(self._triangles.tables()[0], self.faces))
            self._summed_areas = self._backend.version, sums
        return self._summed_areas[1]

    @property
    def vertices(self) -> FloatArray:
        """A copy of the triangles' corners, as an (n, 2) array.

        Where walls touch, each side has a vertex of its own. An edit may renumber the vertices.
        """
        return self._tables()[0]

    @property
    def faces(self) -> IntArray:
        """A copy of the triangles, as an (n, 3) array of indexes into `vertices`."""
        return self._tables()[1].reshape(-1, 3)

    @property
    def walls(self) -> FloatArray:
        """A copy of the segments that bound the ground, as an (n, 2, 2) array of their ends."""
        self._backend.preview_edits()
        return walls_of(self._triangles)

    def _sample(self, n: int, generator: "np.random.Generator") -> FloatArray:
        faces = np.searchsorted(
            self._cumulative_areas, generator.random(n) * self._cumulative_areas[-1:].sum()
        )
        a, b, c = self._triangles.corners(faces)
        first, second = np.sort(generator.random((2, n, 1)), axis=0)
        return self._on_faces(a + (second - first) * (b - a) + first * (c - a), faces)

    def _on_faces(self, points: FloatArray, faces: IntArray) -> FloatArray:
        """The game's points for these points of the plan, which lie in these faces."""
        return points
