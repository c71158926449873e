"""The public face of a navigation mesh."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np

from navkit.errors import InputError
from navkit.formats.files import blaming
from navkit.formats.level import LevelOptions, Names, Surface
from navkit.formats.reading import File, read_level
from navkit.geometry.arguments import FloatArray, IntArray, PointsLike, as_floats, as_points
from navkit.geometry.axes import UP_AXES
from navkit.geometry.scalars import as_choice
from navkit.geometry.shapes.reading import Shape
from navkit.map.edit.footprints import Bounds, Placement, bounds_round
from navkit.map.map import Map
from navkit.map.records import ADDED_GROUND
from navkit.map.saving.archive import Document
from navkit.navmesh import saving
from navkit.navmesh.areas.cutter import FlatCutter
from navkit.navmesh.areas.terrain import MeshTerrain
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.outline import (
    Outline,
    outline_level,
    outline_polygons,
    outline_triangles,
    signed_areas,
    walls_of,
)
from navkit.navmesh.building.triangulate import triangulate
from navkit.navmesh.edit.patcher import MeshPatcher
from navkit.navmesh.loading import load_saved
from navkit.navmesh.search.node_labeller import MeshNodeLabeller
from navkit.navmesh.tables import edited_landmarks_of
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.lock import synchronized

if TYPE_CHECKING:
    from navkit.grid.grid import Grid

# The tolerance is fixed when a mesh is built, and suits ground this many times its size away.
MAX_GROWTH_FACTOR = 100


@synchronized
class NavMesh(Map):
    """Walkable ground of any shape, as triangles. One mesh serves bodies of every radius.

    Make one with `from_polygons`, `from_triangles` or `load`.
    """

    _labeller = MeshNodeLabeller()
    _kind = "mesh"
    _ground_digest = b""

    def __init__(self, outline: Outline) -> None:
        if not isinstance(outline, Outline):
            raise InputError("make a NavMesh with NavMesh.from_polygons, from_triangles or load")
        self._set_up(triangulate(outline))

    def _set_up(self, triangles: TriangleMesh, landmarks: object = None) -> None:
        self._triangles = triangles
        terrain = self._new_terrain(triangles, landmarks)
        self._mesh_backend = terrain.backend
        self._base_bounds: Bounds = self._mesh_backend.base_bounds
        super().__init__(terrain)
        self._summed_areas: tuple[int, FloatArray] = (-1, np.empty(0))

    def _new_terrain(self, triangles: TriangleMesh, landmarks: object) -> MeshTerrain:
        return MeshTerrain(MeshBackend(triangles, None, landmarks), FlatCutter())

    @property
    def _patcher(self) -> MeshPatcher:
        return cast(MeshPatcher, self._editor.applier.patcher)

    def _tables(self) -> tuple[Any, Any, Any]:
        """As a query sees them."""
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
        floor = np.reshape(self._base_bounds, (2, 2))
        if max(right - left, bottom - top) > MAX_GROWTH_FACTOR * (floor[1] - floor[0]).max():
            raise InputError(
                f"shape would make the map over {MAX_GROWTH_FACTOR} times as wide as it was built"
            )

    @property
    def area(self) -> float:
        """The walkable area."""
        return float(self._cumulative_areas[-1]) if len(self._cumulative_areas) else 0.0

    @property
    def bounds(self) -> Bounds:
        """The least x and y, then the greatest, of all that has ever been ground."""
        self._backend.preview_edits()
        added = self._editor.applier.shape_index.added_bounds
        return self._base_bounds if added is None else bounds_round(self._base_bounds, added)

    @property
    def _cumulative_areas(self) -> FloatArray:
        self._backend.preview_edits()
        if self._summed_areas[0] != self._backend.version:
            sums = np.cumsum(signed_areas(self._triangles.tables()[0], self.faces))
            self._summed_areas = self._backend.version, sums
        return self._summed_areas[1]

    @classmethod
    def from_polygons(cls, walkable: Shape, obstacles: Shape = ()) -> "NavMesh":
        """The union of `walkable`, less the `obstacles`. A line is a wall of no thickness."""
        return cls(outline_polygons(walkable, obstacles))

    @classmethod
    def from_triangles(
        cls,
        vertices: PointsLike,
        faces: Iterable[Iterable[int]],
        *,
        up: str | None = None,
        max_slope: float | None = None,
        headroom: float | None = None,
    ) -> "NavMesh":
        """The ground that the faces cover. Each is three rows of `vertices`, either way round.

        With `up`, "y" or "z", the vertices have three numbers and the mesh has heights. Faces
        steeper than `max_slope` degrees, by default 60, are left out. `headroom` is the height
        between floors, which is otherwise measured.
        """
        numbers = as_floats(vertices, "vertices")
        has_limits = max_slope is not None or headroom is not None
        if up is None and (numbers.shape[1:] == (3,) or has_limits):
            raise InputError(
                'a 3D surface needs up="y" or "z"; a flat one takes only vertices of shape (n, 2)'
            )
        points = as_points(
            numbers, "vertices", up=0 if up is None else as_choice(up, "up", UP_AXES)
        )
        corners = as_floats(faces, "faces")
        if corners.ndim != 2 or corners.shape[1] != 3:
            raise InputError(f"faces must be of shape (n, 3), not {corners.shape}")
        is_wrong = (corners < 0) | (corners >= len(points)) | (corners != np.floor(corners))
        if is_wrong.any():
            face, corner = np.argwhere(is_wrong)[0]
            raise InputError(
                f"faces[{face}] indexes vertex {corners[face, corner]:g}, "
                f"but there are {len(points)} vertices, counted from 0"
            )
        if up is not None:
            return _surface_mesh(
                Surface.asked(up, max_slope, headroom).filled(points, corners.astype(np.intp))
            )
        return cls(outline_triangles(points, corners.astype(np.intp)))

    @classmethod
    def from_grid(cls, grid: "Grid") -> "NavMesh":
        """The grid's ground as it is now, with its links and areas.

        Cells that cost other than 1 become areas with names like "cost 3", beneath the rest.
        """
        if not hasattr(grid, "_cost_areas"):
            raise InputError(f"grid must be a Grid, not {type(grid).__name__}")
        mesh = cls(grid._outline())
        for area in [*grid._cost_areas(), *grid.areas]:
            mesh.add_area(area.shape, area.name, cost=area.cost)
        for link in grid.links:
            if mesh.contains(link.start) and mesh.contains(link.end):
                mesh.add_link(
                    link.start,
                    link.end,
                    cost=link.cost,
                    two_way=link.two_way,
                    name=link.name,
                    manual=link.manual,
                )
        return mesh

    @classmethod
    def load(
        cls, file: File, *, solid: Names | None = None, **options: Unpack[LevelOptions]
    ) -> "NavMesh":
        """Make a mesh from a level file, or open one that `save` wrote.

        Levels may be Tiled, LDtk, images, OBJ, glTF, GeoJSON, WKT or Moving AI files. `solid`
        names the layers, classes or properties that block. The other options are:

        - `walkable`: the names of what is ground. By default, all of the level is.
        - `costs`: names with the cost of crossing them, as in `{"Mud": 4}`.
        - `y_up`: True measures y up from the bottom of the map, as arcade does.
        - `scale`: a factor for every coordinate. By default, units are the file's own.
        - `tile_shapes`: False ignores Tiled's collision shapes; "only" lets nothing else block.
        - `level`: the one level of an LDtk project to load. By default, all of them.
        - `up`, `max_slope`, `headroom`: for 3D files, as in `from_triangles`. `up` is "y" by
          default, and "z" turns a glTF scene to suit. `max_slope` is 60 degrees by default.

        A wrong name raises `InputError`, which lists the names that the file has. A damaged
        file raises `FormatError`.

        >>> import navkit
        >>> mesh = navkit.NavMesh.load("examples/village.tmx", solid=["Walls", "Water"])
        >>> mesh.reachable((400, 330), (1180, 200), radius=12)
        True
        """
        if saved := load_saved(cls, file, {"solid": solid, **options}):
            return saved
        level = read_level(file, solid=solid, **options)
        with blaming(file):
            if isinstance(level.ground, Surface):
                return _surface_mesh(level.ground)
            mesh = cls(outline_level(level))
            for area in level.areas:
                mesh.add_area(area.shape, area.name, cost=area.cost)
        return mesh

    @property
    def vertices(self) -> FloatArray:
        """A copy of the corners. Where walls touch, each side has its own."""
        return np.asarray(self._tables()[0])

    @property
    def faces(self) -> IntArray:
        """A copy of the triangles, as (n, 3) rows of `vertices`."""
        return np.asarray(self._tables()[1]).reshape(-1, 3)

    @property
    def walls(self) -> FloatArray:
        """The (n, 2, 2) segments that bound the ground."""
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
        return points

    def __repr__(self) -> str:
        return f"<NavMesh of {len(self._cumulative_areas)} faces, area {self.area:.6g}>"


def _surface_mesh(surface: Surface) -> NavMesh:
    from navkit.navmesh.surface.mesh import SurfaceMesh  # it builds on NavMesh

    return SurfaceMesh(surface)
