"""The public classes: `NavMesh`, and `SurfaceMesh` for ground with heights.

They build a mesh. Its queries, edits and geometry are inherited from `MeshMap`.
"""

import hashlib
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack, overload

import numpy as np
import shapely

from navkit.baking.walker import Walker
from navkit.errors import InputError
from navkit.formats.files import blaming
from navkit.formats.level import LevelOptions, Names, Surface
from navkit.formats.reading import File, read_level
from navkit.formats.scenery import Scenery, read_scenery
from navkit.geometry.arguments import (
    FloatArray,
    IntArray,
    Point,
    PointLike,
    PointsLike,
    UpAxis,
    as_faces,
    as_floats,
    as_points,
)
from navkit.geometry.axes import UP_AXES, height_last, with_heights
from navkit.geometry.scalars import as_choice, as_number
from navkit.geometry.shapes.reading import Shape
from navkit.geometry.soup.floors import Floors, as_max_slope, measure_headroom
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.geometry.soup.planes import gradients, heights_on, plan_areas
from navkit.geometry.soup.stitching import following
from navkit.geometry.spatial.pairs import filter_overlapping_pairs, has_overlaps
from navkit.map.edit.footprints import Placement
from navkit.map.links import Link
from navkit.map.records import MAX_LINKS
from navkit.map.saving.archive import Document, require
from navkit.navmesh import saving
from navkit.navmesh.areas.terrain import MeshTerrain
from navkit.navmesh.building.outline import (
    Outline,
    check_size,
    outline_level,
    outline_polygons,
    outline_triangles,
)
from navkit.navmesh.building.triangulate import tolerance_for, triangulate
from navkit.navmesh.loading import load_saved
from navkit.navmesh.mesh_map import MeshMap
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.backend import SurfaceBackend
from navkit.navmesh.surface.baked import baked_floors, heightmap_floors
from navkit.navmesh.surface.building import FaceSoup, build_surface_mesh
from navkit.navmesh.surface.height_query import HeightQuery, anchors_of, attach_detail
from navkit.navmesh.surface.jumps import Ground, Jumper, find_jumps
from navkit.navmesh.surface.picking import first_ground_on_ray
from navkit.navmesh.surface.ready_made import is_scenery, ready_made_floors
from navkit.navmesh.surface.saving import (
    check_base_mesh,
    check_fit,
    read_floors,
    read_triangle_soup,
)
from navkit.navmesh.surface.stacked import StackedCutter, StackedTerrain, read_anchors
from navkit.navmesh.triangles import DetailMesh, TriangleMesh
from navkit.scheduler.lock import synchronized
from navkit.scheduler.progress import Progress, as_progress
from navkit.search.landmarks import Landmarks

if TYPE_CHECKING:
    from navkit.grid.grid import Grid

HOW_TO_READ_SCENERY = ("walkable", "max_slope", "max_step", "headroom")  # options of `load`
JUMPER_HEIGHT = 4  # in radii, on a mesh that was not baked for a height


@synchronized
class NavMesh(MeshMap):
    """Walkable ground of any shape, as triangles. One mesh serves bodies of every radius.

    Make one with `from_polygons`, `from_triangles`, `from_grid`, `load`, `bake` or
    `from_heightmap`. It has all the queries and edits of a `Map`. Lengths are in your own units,
    such as pixels or metres.

    Examples:
        >>> wall = navkit.rect(3, 0, 2, 4)
        >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 8, 8), obstacles=[wall])
        >>> mesh.find_path((0, 0), (8, 0)).points
        [(0.0, 0.0), (3.0, 4.0), (5.0, 4.0), (8.0, 0.0)]
        >>> mesh.reachable((1, 1), (7, 1), radius=2.5)
        False
    """

    _kind = "mesh"

    def __init__(self, outline: Outline) -> None:
        if not isinstance(outline, Outline):
            raise InputError("make a NavMesh with NavMesh.from_polygons, from_triangles or load")
        self._set_up(triangulate(outline))

    @classmethod
    def from_polygons(cls, walkable: Shape, obstacles: Shape = ()) -> "NavMesh":
        """Build a mesh from the shapes that are ground and the shapes that block.

        A shape is a ring of points, a shapely geometry, a `rect` or `circle`, an engine's rectangle
        or sprite, or any iterable of those. Shapes may overlap, touch or nest, and their winding
        does not matter.

        Args:
            walkable: The ground. Several shapes are joined.
            obstacles: What is cut out of the ground for good. A line is a wall of no thickness. For
                something that will move or go, use `add_obstacle` instead.

        Returns:
            The new mesh.

        Raises:
            InputError: A shape cannot be read, no ground is left, or the map has too many corners.

        Examples:
            >>> pillar = [(2, 2), (4, 2), (4, 4), (2, 4)]
            >>> navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), obstacles=[pillar]).area
            96.0
        """
        return cls(outline_polygons(walkable, obstacles))

    @overload
    @classmethod
    def from_triangles(
        cls,
        vertices: PointsLike,
        faces: Iterable[Iterable[int]],
        *,
        up: UpAxis,
        max_slope: float | None = None,
        headroom: float | None = None,
        max_step: float | None = None,
    ) -> "SurfaceMesh": ...
    @overload
    @classmethod
    def from_triangles(
        cls,
        vertices: PointsLike,
        faces: Iterable[Iterable[int]],
        *,
        up: UpAxis | None = None,
        max_slope: float | None = None,
        headroom: float | None = None,
        max_step: float | None = None,
    ) -> "NavMesh": ...
    @classmethod
    def from_triangles(
        cls,
        vertices: PointsLike,
        faces: Iterable[Iterable[int]],
        *,
        up: UpAxis | None = None,
        max_slope: float | None = None,
        headroom: float | None = None,
        max_step: float | None = None,
    ) -> "NavMesh":
        """Build a mesh of the ground that some triangles cover, such as a navmesh from Blender.

        The triangles need not share vertices, and may meet in T-junctions. The ground is
        triangulated again, so the mesh's `faces` are not the ones given.

        Args:
            vertices: The points: two numbers each, or three if `up` is given.
            faces: Three indexes into `vertices` for each triangle, in either winding.
            up: The axis of height, "y" or "z". Without it the mesh is flat.
            max_slope: In degrees; steeper faces are left out. By default every face is kept. It
                needs `up`.
            headroom: The height between floors. By default it is measured from the faces. It needs
                `up`.
            max_step: The highest step that is walked. By default only the small steps at the seams
                of tiles are. It needs `up`.

        Returns:
            A flat mesh, or with `up` a `SurfaceMesh`.

        Raises:
            InputError: An array has the wrong shape, an index is out of range, or no face can be
                walked on.

        Examples:
            >>> corners = [(0, 0), (4, 0), (4, 3), (0, 3)]
            >>> navkit.NavMesh.from_triangles(corners, [(0, 1, 2), (0, 2, 3)]).area
            12.0
        """
        numbers = as_floats(vertices, "vertices")
        has_limits = any(limit is not None for limit in (max_slope, headroom, max_step))
        if up is None and (numbers.shape[1:] == (3,) or has_limits):
            raise InputError(
                'a 3D surface needs up="y" or "z"; a flat one takes only vertices of shape (n, 2)'
            )
        points = as_points(
            numbers, "vertices", up=0 if up is None else as_choice(up, "up", UP_AXES)
        )
        corners = as_faces(faces, len(points))
        if up is not None:
            return SurfaceMesh(
                Surface.asked(up, max_slope, headroom, max_step).filled(points, corners)
            )
        return cls(outline_triangles(points, corners))

    @classmethod
    def bake(
        cls,
        scenery: Scenery,
        *,
        agent_height: float,
        max_step: float,
        max_slope: float = 45,
        up: UpAxis = "y",
        resolution: float | None = None,
        progress: Progress | None = None,
    ) -> "SurfaceMesh":
        """Find the walkable ground in 3D scenery: its floors, ramps, stairs and kerbs.

        The triangles may overlap, leave cracks and be wound either way. Nothing is ground under a
        low ceiling or inside a solid. There is no agent radius, since one mesh serves every size.

        Args:
            scenery: An OBJ or glTF file, `(vertices, faces)`, a trimesh object, a Panda3D
                `NodePath` or Ursina `Entity` with all that is under it, or a list of those.
            agent_height: The least room that an agent needs above the ground, in your own units.
            max_step: The highest step that an agent walks up or down.
            max_slope: The steepest ground, in degrees. The default is 45.
            up: The axis of height: "y", the default, or "z" as in Panda3D.
            resolution: The smallest detail that matters. Narrower cracks are closed, and narrower
                islands are left out. The default is an eighth of `agent_height`.
            progress: A function that is called now and then with the share done, from 0 to 1.

        Returns:
            The new mesh. Its `headroom` is `agent_height`.

        Raises:
            InputError: The scenery is empty, is not finite, is too large for the resolution or
                has no ground; or an option is out of range.
            FormatError: A file is damaged.
            OSError: A file cannot be opened.

        Examples:
            >>> floor = [(0, 0, 0), (4, 0, 0), (4, 0, 4), (0, 0, 4)]
            >>> kerb = [(x + 4, 0.2, z) for x, _, z in floor]
            >>> faces = [(0, 1, 2), (0, 2, 3)]
            >>> scenery = [(floor, faces), (kerb, faces)]
            >>> mesh = navkit.NavMesh.bake(scenery, agent_height=1.8, max_step=0.3)
            >>> mesh.reachable((1, 0, 2), (7, 0.2, 2), radius=0.4)
            True
        """
        walker = Walker.asked(agent_height, max_step, max_slope, resolution)
        as_choice(up, "up", UP_AXES)
        tell = as_progress(progress)
        tell(0.0)
        triangles = read_scenery(scenery, up)
        floors = baked_floors(triangles, walker, tell)
        mesh = SurfaceMesh._of_floors(floors, up, walker.height, triangles)
        tell(1.0)
        return mesh

    @classmethod
    def from_heightmap(
        cls, heights: PointsLike, *, cell_size: float = 1, max_slope: float = 45, up: UpAxis = "y"
    ) -> "SurfaceMesh":
        """Build a mesh of a terrain, without the parts that are too steep.

        A map of up to 320 by 320 samples keeps every height exactly. A larger one is simplified as
        little as memory allows, and never by over half of `cell_size`.

        Args:
            heights: A 2D array. `heights[row, column]` is the height at `column * cell_size` along
                x, and at `row * cell_size` along z; or along y if z is up.
            cell_size: The distance between samples, in the units of the heights. The default is 1.
            max_slope: The steepest ground, in degrees. The default is 45.
            up: The axis of height: "y", the default, or "z".

        Returns:
            The new mesh.

        Raises:
            InputError: `heights` is too small, too large or not finite, or is too steep all over.

        Examples:
            >>> mesh = navkit.NavMesh.from_heightmap([[0, 1, 1], [0, 1, 1]], cell_size=2)
            >>> mesh.heights_at((1, 1))
            [0.5]
        """
        as_choice(up, "up", UP_AXES)
        size, slope = as_number(cell_size, "cell_size"), as_max_slope(max_slope)
        if size == 0:
            raise InputError("cell_size must be above zero")
        floors, steep = heightmap_floors(heights, size, slope)
        return SurfaceMesh._of_floors(floors, up, math.inf, steep)

    @classmethod
    def from_grid(cls, grid: "Grid") -> "NavMesh":
        """Build a mesh of a grid's ground as it is now, with the grid's areas and links.

        Cells that cost other than 1 become areas with names like "cost 3", beneath the grid's own
        areas. Later edits of the grid do not change the mesh.

        Args:
            grid: The grid to copy.

        Returns:
            The new mesh, in the grid's coordinates.

        Raises:
            InputError: `grid` is no `Grid`, has no walkable cell, or changes its cost at too many
                borders between cells.

        Examples:
            >>> navkit.NavMesh.from_grid(navkit.Grid([[True, True], [True, False]])).area
            3.0
        """
        if not hasattr(grid, "_cost_areas"):
            raise InputError(f"grid must be a Grid, not {type(grid).__name__}")
        mesh = cls(grid._outline())
        for area in [*grid._cost_areas(), *grid.areas]:
            mesh.add_area(area.shape, area.name, cost=area.cost, speed=area.speed)
        for link in grid.links:
            if mesh.contains(link.start) and mesh.contains(link.end):
                copy = mesh.add_link(
                    link.start,
                    link.end,
                    cost=link.cost,
                    two_way=link.two_way,
                    name=link.name,
                    manual=link.manual,
                    duration=link.duration,
                    capacity=link.capacity,
                )
                copy.enabled = link.enabled
        return mesh

    @classmethod
    def load(
        cls, file: File, *, solid: Names | None = None, **options: Unpack[LevelOptions]
    ) -> "NavMesh":
        """Build a mesh from a level file, or open one that `save` wrote.

        Levels may be Tiled, LDtk, images, OBJ, glTF, GeoJSON, WKT or Moving AI files.

        Args:
            file: The file's path.
            solid: The layers, classes or properties that block: one name, or several.
            **options: The rest, which like `solid` are for level files only.

        Keyword Args:
            walkable: The names of what is ground. By default, all of the level is.
            costs: Names with the cost of crossing them, as in `{"Mud": 4}`.
            y_up: True measures y up from the bottom of the map, as arcade does.
            scale: A factor for every coordinate. By default, units are the file's own.
            tile_shapes: False ignores Tiled's collision shapes; "only" lets nothing else block.
            level: The one level of an LDtk project to load. By default, all of them.
            up: The axis of height for a 3D file. It is "y" by default, and "z" turns a glTF scene
                to suit.
            max_slope: In degrees; steeper faces of a 3D file are left out. By default, none is.
            max_step: The highest step of a 3D file that is walked. By default, only seams are.
            headroom: The height between the floors of a 3D file. By default it is measured.

        Returns:
            The mesh. An OBJ or glTF file gives a `SurfaceMesh`.

        Raises:
            InputError: A name or an option is wrong; the message lists the names in the file. Or a
                3D file is scenery, which needs `bake`.
            FormatError: The file is damaged, or of another format.
            OSError: The file cannot be opened.

        Examples:
            >>> from pathlib import Path
            >>> _ = Path("yard.wkt").write_text("POLYGON ((0 0, 8 0, 8 5, 0 5, 0 0))")
            >>> navkit.NavMesh.load("yard.wkt", scale=10).bounds
            (0.0, 0.0, 80.0, 50.0)
        """
        if saved := load_saved(cls, file, {"solid": solid, **options}):
            return saved
        level = read_level(file, solid=solid, **options)
        is_told = any(options.get(name) is not None for name in HOW_TO_READ_SCENERY)
        if isinstance(level.ground, Surface) and not is_told and is_scenery(level.ground.corners):
            raise InputError(
                f"{file} is scenery, with walls or solids, and not a navmesh. Find its ground with "
                "NavMesh.bake(file, agent_height=..., max_step=...), or on the command line with "
                "--agent-height and --max-step. If it holds a navmesh too, name that with walkable="
            )
        with blaming(file):
            if isinstance(level.ground, Surface):
                return SurfaceMesh(level.ground)
            mesh = cls(outline_level(level))
            for area in level.areas:
                mesh.add_area(area.shape, area.name, cost=area.cost)
        return mesh

    def __repr__(self) -> str:
        return f"<NavMesh of {len(self._cumulative_areas)} faces, area {self.area:.6g}>"


@synchronized
class SurfaceMesh(NavMesh):
    """A `NavMesh` with ramps, bridges or floors over one another.

    It comes from `NavMesh.bake`, `from_heightmap`, `from_triangles` with `up`, or `load` of an OBJ
    or glTF file. Points go in and come out with three numbers, in the game's own axes.

    The plan is the view from above: `(x, z)` with y up, and `(x, y)` with z up. Costs and radii
    are measured there, but a path goes round a hill if that is shorter on the ground. A point
    belongs to the floor under it. `add_ground` raises an `InputError`: build the mesh with that
    ground, and shut it with an obstacle until it is needed.

    Examples:
        >>> ramp = [(0, 0, 0), (4, 3, 0), (4, 3, 2), (0, 0, 2)]
        >>> mesh = navkit.NavMesh.from_triangles(ramp, [(0, 1, 2), (0, 2, 3)], up="y")
        >>> mesh.find_path((0, 0, 1), (4, 3, 1)).length
        5.0
        >>> mesh.heights_at((2, 1))
        [1.5]
    """

    _kind = "surface"
    _mesh_backend: SurfaceBackend
    _measured: tuple[int, float] = (-1, 0.0)  # a version of the map, and its area
    _scenery: IndexedTriangles | None = None  # what a jump must miss, if it is known

    def __init__(self, surface: Surface) -> None:
        if not isinstance(surface, Surface):
            raise InputError("make a 3D mesh with NavMesh.from_triangles or NavMesh.load")
        check_size(len(surface.corners))
        floors, pairs = ready_made_floors(surface)
        tolerance = tolerance_for(floors.corners[..., :2])
        pairs = filter_overlapping_pairs(floors.corners, pairs, tolerance)
        headroom = surface.headroom or measure_headroom(floors, pairs)
        self._build(floors, surface.up, headroom, tolerance, pairs.size > 0)

    @classmethod
    def _of_floors(
        cls, floors: Floors, up: UpAxis, headroom: float, scenery: IndexedTriangles
    ) -> "SurfaceMesh":
        """The mesh of a surface that needs no cleaning. Infinite headroom means a single floor."""
        mesh, tolerance = cls.__new__(cls), tolerance_for(floors.corners[..., :2])
        is_stacked = headroom < math.inf and has_overlaps(floors.corners, tolerance)
        mesh._build(floors, up, headroom, tolerance, is_stacked)
        mesh._scenery = scenery
        return mesh

    def _build(
        self, floors: Floors, up: UpAxis, headroom: float, tolerance: float, is_stacked: bool
    ) -> None:
        self._set_surface(floors, up, headroom, tolerance)
        soup = FaceSoup(floors.corners[..., :2], floors.twins, None)
        self._set_up(build_surface_mesh(soup, self._detail, tolerance, is_stacked))

    def _set_surface(self, floors: Floors, up: UpAxis, headroom: float, tolerance: float) -> None:
        self._floors, self._up, self._headroom = floors, up, headroom
        planes = np.column_stack([floors.corners[:, 0, 2], gradients(floors.corners)])
        self._detail = DetailMesh(
            floors.corners, floors.twins, planes, tolerance, floors.slack, headroom / 2
        )

    def _new_terrain(self, triangles: TriangleMesh, landmarks: Landmarks | None) -> MeshTerrain:
        is_stacked = anchors_of(triangles) is not None
        stacked = StackedCutter(self._detail, self._floors) if is_stacked else None
        backend = SurfaceBackend(triangles, self._detail, stacked, landmarks)
        backend.up = UP_AXES[self._up]
        return MeshTerrain(backend) if stacked is None else StackedTerrain(backend, stacked)

    def _check_new_ground(self, placement: Placement) -> None:
        raise InputError(
            "a 3D mesh cannot grow; build it with that ground, and shut it with an obstacle"
        )

    @property
    def up(self) -> UpAxis:
        """The axis of height: "y" or "z"."""
        return self._up

    @property
    def headroom(self) -> float:
        """The height between floors. A shape covers the ground within half of this of its height.

        If it was measured, and no floor is over another, it is infinite.
        """
        return self._headroom

    @property
    def surface(self) -> FloatArray:
        """A copy of the sloping triangles, as an (n, 3, 3) array of their corners.

        They have every slope, and obstacles do not change them. Their order is navkit's own.
        """
        return height_last(self._floors.corners, self._backend.up).copy()

    @property
    def vertices(self) -> FloatArray:
        """A copy of the corners of walls, as an (n, 3) array.

        `faces` join them straight, over any hills between. For the true shape, use `surface`.
        """
        points, starts, _ = self._tables()
        return self._mesh_backend.lift(points, np.unique(starts, return_index=True)[1] // 3)

    @property
    def walls(self) -> FloatArray:
        """A copy of the segments that bound the ground, as an (n, 2, 3) array of their ends.

        Each runs straight from corner to corner, whatever the slopes between.
        """
        _, starts, twins = self._tables()
        walls = np.flatnonzero(twins == WALL)
        return np.asarray(self.vertices[starts[np.column_stack([walls, following(walls)])]])

    @property
    def _borders(self) -> FloatArray:
        """The outer edges of the sloping triangles, as (n, 2, 3) ends with the height last."""
        edges = np.flatnonzero(self._floors.twins == WALL)
        return self._floors.corners.reshape(-1, 3)[np.column_stack([edges, following(edges)])]

    @property
    def area(self) -> float:
        """The area that can be walked on now, measured along the slopes."""
        self._backend.preview_edits()
        if self._measured[0] != self._backend.version:
            self._measured = self._backend.version, super().area + self._area_of_slopes()
        return self._measured[1]

    def _area_of_slopes(self) -> float:
        """How much the slopes add to the area in plan."""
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

    def _on_each_floor(self, plan: FloatArray) -> FloatArray:
        rows = [(*point, height) for point in plan.tolist() for height in self.heights_at(point)]
        places = np.reshape(rows, (-1, 3))
        return with_heights(places[:, :2], places[:, 2], self._backend.up)

    def heights_at(self, point: PointLike) -> list[float]:
        """List the floors at a point of the plan, whether or not obstacles stand on them.

        Args:
            point: Two numbers: `(x, z)` with y up, or `(x, y)` with z up.

        Returns:
            The height of each floor, from the lowest. The list is empty off the mesh.

        Raises:
            InputError: `point` is not two finite numbers.
        """
        plan = as_points([point], "point")
        heights = np.sort(HeightQuery(self._detail).floors_at(plan)[1])
        return list(heights[np.diff(heights, prepend=-math.inf) > self._floors.slack].tolist())

    def pick(self, origin: PointLike, direction: PointLike) -> Point | None:
        """Find where a ray, such as a camera's ray through the pointer, first meets the ground.

        Only the ground stops the ray: it passes through walls and obstacles.

        Args:
            origin: Where the ray starts.
            direction: Which way it goes. Its length does not matter.

        Returns:
            The point of the ground, or None if the ray misses.

        Raises:
            InputError: An argument is not three finite numbers, or `direction` is zero.

        Examples:
            >>> mesh = navkit.NavMesh.from_heightmap([[0, 0], [0, 0]], cell_size=10)
            >>> mesh.pick((0, 4, 5), (1, -1, 0))
            (4.0, 0.0, 5.0)
        """
        return first_ground_on_ray(self._detail, origin, direction, self._backend.up)

    def add_jump_links(
        self,
        *,
        max_drop: float,
        max_gap: float = 0,
        max_rise: float = 0,
        radius: float,
        name: str | None = "jump",
    ) -> list[Link]:
        """Add links where a body can drop off a ledge, jump a gap or climb up.

        A link is added only if the body has room at both ends, no scenery is in its way, and the
        walk round is over twice as long. Along a ledge they are about six radii apart. A mesh that
        was not baked knows no walls, so there only other floors count as in the way.

        Args:
            max_drop: The furthest that the body drops, in map units.
            max_gap: The widest gap that it jumps, from edge to edge. The default is 0.
            max_rise: The highest that it jumps or climbs up. The default is 0.
            radius: The body's radius, above zero.
            name: The name of each link. The default is "jump".

        Returns:
            The new links. One is two-way if the body can go both up and down it.

        Raises:
            InputError: A number is out of range, or the map would have over 4,096 links. Then none
                is added.

        Examples:
            >>> top = [(0, 2, 0), (4, 2, 0), (4, 2, 2), (0, 2, 2)]
            >>> yard = [(x + 4, 0, z) for x, _, z in top]
            >>> faces = [(0, 1, 2), (0, 2, 3), (4, 5, 6), (4, 6, 7)]
            >>> mesh = navkit.NavMesh.from_triangles(top + yard, faces, up="y")
            >>> len(mesh.add_jump_links(max_drop=3, radius=0.5))
            1
            >>> mesh.reachable((1, 2, 1), (7, 0, 1)), mesh.reachable((7, 0, 1), (1, 2, 1))
            (True, False)
        """
        limits = {"max_drop": max_drop, "max_gap": max_gap, "max_rise": max_rise}
        reaches = [as_number(limit, option) for option, limit in limits.items()]
        size, up = as_number(radius, "radius"), self._backend.up
        if size == 0:
            raise InputError("radius must be above zero")
        if not isinstance(name, str | None):
            raise InputError(f"name must be a string or None, not {type(name).__name__}")
        is_baked = self._scenery is not None and self._headroom < math.inf
        height = self._headroom if is_baked else min(self._headroom, JUMPER_HEIGHT * size)
        body = Jumper(size, height - self._floors.slack, *reaches)
        jumps = find_jumps(self._ground_for_jumps(size), body)
        if len(self.links) + len(jumps) > MAX_LINKS:
            raise InputError(
                f"{len(jumps):,} jumps were found, and a map holds at most {MAX_LINKS:,} links; "
                "raise radius, or lower max_drop or max_gap"
            )
        return [
            self.add_link(height_last(start, up), height_last(end, up), two_way=two_way, name=name)
            for start, end, two_way in jumps
        ]

    def _ground_for_jumps(self, radius: float) -> Ground:
        up, floors = self._backend.up, self._floors

        def can_stand(point: FloatArray, edge: FloatArray) -> bool:
            place, toward = height_last(point, up), height_last(point + 0.99 * (edge - point), up)
            return self.contains(place, radius=radius) and self.raycast(place, toward) is None

        def walk(start: FloatArray, end: FloatArray) -> float:
            return self.find_path(height_last(start, up), height_last(end, up), radius=radius).cost

        scenery = [floors.corners] + ([] if self._scenery is None else [self._scenery.corners()])
        floors_at = HeightQuery(self._detail).floors_at
        return Ground(self._borders, np.vstack(scenery), floors.slack, floors_at, can_stand, walk)

    def _on_faces(self, points: FloatArray, faces: IntArray) -> FloatArray:
        return self._mesh_backend.lift(points, faces)

    def _digest_ground(self) -> bytes:
        if not self._ground_digest:
            self._ground_digest = hashlib.blake2b(
                self.surface.tobytes() + repr(self._headroom).encode()
            ).digest()
        return self._ground_digest

    def _describe_ground(self) -> Document:
        return (
            super()._describe_ground()
            | {
                "surface": self._floors._asdict(),
                "up": self._up,
                "headroom": self._headroom,
                "anchors": anchors_of(self._mesh_backend.base_mesh),
            }
            | ({} if self._scenery is None else {"scenery": self._scenery.corners()})
        )

    def _set_up_ground(self, saved: Document, tables: Document | None) -> None:
        triangles, landmarks = saving.read_base_mesh(saved, tables)
        require(saved["up"] in UP_AXES and saved["headroom"] > 0, "the surface")
        self._set_surface(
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
        self._scenery = read_triangle_soup(saved["scenery"]) if "scenery" in saved else None
        self._set_up(triangles, landmarks)

    def _lay_shapes(self, tables: Document | None) -> None:
        super()._lay_shapes(tables)
        if tables is not None and tables["edits"] is not None:
            check_fit(self._triangles)
