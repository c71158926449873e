"""One description of what navkit is doing, which any back end can show."""

import os
import pathlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import mapbox_earcut
import numpy as np
import shapely

from navkit._kernels import Path, as_number
from navkit.debug import palette
from navkit.debug.marks import Color, Discs, Fills, Label, Lines, Mark, View, between, in_plan
from navkit.errors import InputError, UnreadableFileError
from navkit.extras import needing
from navkit.fields.flow import FlowField
from navkit.geometry.arguments import FloatArray, PointLike, as_count, as_floats, as_points
from navkit.geometry.axes import height_last, lifted
from navkit.geometry.prisms import Heights
from navkit.geometry.records import FLAT, Z_UP
from navkit.geometry.shapes import segments_of
from navkit.grid.grid import Grid
from navkit.grid.layers import inner
from navkit.navmesh.mesh import NavMesh
from navkit.navmesh.surfaces.ground import SurfaceGround
from navkit.navmesh.surfaces.mesh import SurfaceMesh
from navkit.space.map import Map
from navkit.steering.agents import Agent
from navkit.steering.groups import Group
from navkit.world import World

if TYPE_CHECKING:
    import pygame
    from PIL import Image

LARGEST_PICTURE = 8192
MOST_ARROWS_ACROSS = 1024
MOST_CELLS_DRAWN = 20_000  # more would be a blur
COST_SHADES = 4
ARC_POINTS = 17
ARROW_IN_RADII = 3  # how long an agent's arrow is at its top speed


class Drawing:
    """Marks in the map's own units. Each method adds some, and returns the drawing.

    `Drawing(mesh, path, agents)` starts with those things, drawn in the default way.
    A 3D mesh is seen from above, and `heights`, a least and a greatest, picks out one floor.
    """

    def __init__(
        self, *things: Map | World | Path | Group | Agent, heights: PointLike | None = None
    ) -> None:
        self.marks: list[Mark] = []
        self._heights = None if heights is None else as_points([heights], "heights")[0]
        self._up = FLAT
        for thing in things:
            if isinstance(thing, World):
                self.map(thing.map).paths(thing.agents).agents(thing.agents)
            elif isinstance(thing, Map):
                self.map(thing)
            elif isinstance(thing, Path):
                self.path(thing)
            elif isinstance(thing, Group | Agent):
                self.agents(thing)
            else:
                kind = type(thing).__name__
                raise InputError(f"a Drawing starts with maps, worlds, paths or agents, not {kind}")

    def _height_last(self, points: Any, up: int) -> FloatArray:
        self._up = up or self._up
        return height_last(np.asarray(points, np.float64), up)

    def _places_of(self, agents: Group | Agent) -> FloatArray:
        points = [agents.position] if isinstance(agents, Agent) else agents.positions
        return self._height_last(points, agents._handles.up)

    def add(self, mark: Mark) -> Self:
        if self._heights is not None and mark.points.shape[-1] == 3 and mark.points.size:
            mark = between(mark, *self._heights)
        if mark.points.size:
            self.marks.append(mark)
        return self

    def map(self, map: Map, *, ground: bool = True, faces: bool = True) -> Self:
        """Walls, areas and links. Leave out the `ground` to draw over the game's own picture."""
        if not isinstance(map, NavMesh | Grid):
            raise InputError(f"map must be a NavMesh or a Grid, not {type(map).__name__}")
        up = map._ground.up
        triangles = self._height_last(_ground_triangles(map), up)
        if ground and up:
            self._floors(map, triangles)
        elif ground:
            self.add(Fills(triangles, palette.GROUND))
        if faces and isinstance(map, Grid):
            self._cells(map)
        elif faces:
            self.add(
                Lines(
                    np.concatenate([triangles[:, side] for side in ([0, 1], [1, 2], [2, 0])]),
                    palette.EDGE,
                )
            )
        labels = self._areas(map)
        walls = map._borders if isinstance(map, SurfaceMesh) else map.walls
        self.add(Lines(walls, palette.INK if ground else palette.RED))
        links = self._height_last(
            np.reshape([(link.start, link.end) for link in map.links], (-1, 2, walls.shape[-1])), up
        )
        self.add(Lines(links, palette.PURPLE, 2))
        for label in labels:
            self.add(label)
        return self

    def _floors(self, mesh: Map, triangles: FloatArray) -> None:
        """From the lowest, in deepening shades, and then the obstacles."""
        heights = triangles[..., 2].mean(axis=1)
        shades = np.rint(
            (len(palette.FLOORS) - 1) * (heights - heights.min()) / (np.ptp(heights) or 1)
        )
        for shade, color in enumerate(palette.FLOORS):
            self.add(Fills(triangles[shades == shade], color))
        for placed in mesh._editor.placements.values():
            for part in shapely.get_parts(placed.shape) if placed.enabled else ():
                heights_of_part = placed.footprint.heights
                if part.area:
                    self.add(Fills(_raised(_triangles(part), heights_of_part), palette.SOLID))
                else:
                    self.add(
                        Lines(_raised(segments_of(np.array([part])), heights_of_part), palette.INK)
                    )

    def _cells(self, grid: Grid) -> None:
        """Their outlines, and a shade for those that are dearer than the cheapest."""
        if not 0 < grid.area <= MOST_CELLS_DRAWN * grid.cell_size**2:
            return
        costs = np.array(grid.cost)
        rows, columns = np.nonzero(inner(grid._whole.open_cells()))
        corners = np.column_stack([columns, rows])[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]
        squares, costs = corners * grid.cell_size + grid.origin, costs[rows, columns]
        shades = np.ceil(COST_SHADES * (costs - costs.min()) / (np.ptp(costs) or 1))
        for shade in range(1, COST_SHADES + 1):
            halves = squares[shades == shade][:, [(0, 1, 2), (0, 2, 3)]].reshape(-1, 3, 2)
            self.add(Fills(halves, palette.tint(palette.YELLOW, 160 * shade // COST_SHADES)))
        self.add(Lines(squares[:, [(0, 1), (0, 3)]].reshape(-1, 2, 2), palette.EDGE))

    def _areas(self, map: Map) -> list[Mark]:
        by_name: dict[tuple[str, Heights], list[shapely.Geometry]] = {}
        for area in map.areas:
            by_name.setdefault((area.name, area.heights), []).extend(shapely.get_parts(area.shape))
        labels: list[Mark] = []
        names = {
            name: index for index, name in enumerate(dict.fromkeys(name for name, _ in by_name))
        }
        for (name, heights), polygons in by_name.items():
            color = palette.tint(palette.AREAS[names[name] % len(palette.AREAS)])
            self.add(
                Fills(
                    _raised(np.concatenate([_triangles(polygon) for polygon in polygons]), heights),
                    color,
                )
            )
            middle = shapely.point_on_surface(max(polygons, key=shapely.area))
            labels.append(
                Label(_raised(shapely.get_coordinates(middle)[None], heights), palette.INK, name)
            )
        return labels

    def path(self, path: Path) -> Self:
        points = self._height_last(path.array, path._up)
        self.add(Lines(_legs(points), palette.RED, 2))
        return self.add(Discs(points[:, None], palette.RED, np.zeros(len(points))))

    def corridor(self, mesh: NavMesh, path: Path) -> Self:
        """The faces that the search for `path` went through."""
        faces = mesh.faces[np.array(path.corridor, np.intp)]
        return self.add(
            Fills(
                self._height_last(mesh.vertices[faces], mesh._ground.up),
                palette.tint(palette.RED, 45),
            )
        )

    def agents(self, agents: Group | Agent) -> Self:
        """Each in the colour of its state."""
        if isinstance(agents, Agent):
            radii, states = np.array([agents.radius]), np.array([agents.state])
        else:
            radii, states = agents.radii, agents.states
        centers = self._places_of(agents)
        for state, color in palette.STATES.items():
            self.add(Discs(centers[states == state, None], color, radii[states == state]))
        return self

    def paths(self, agents: Iterable[Agent] | Agent) -> Self:
        """The paths that these agents follow."""
        legs = [
            _legs(self._height_last(path.array, path._up))
            for agent in _each(agents)
            if (path := agent.path)
        ]
        return self.add(Lines(np.concatenate(legs), palette.GREY)) if legs else self

    def velocities(self, agents: Iterable[Agent] | Agent) -> Self:
        """An arrow three radii long is an agent's top speed."""
        movers = list(_each(agents))
        if not movers:
            return self
        spans = [np.multiply(a.velocity, _arrow_scale(a)) for a in movers]
        up = movers[0]._handles.up
        tails = self._height_last([a.position for a in movers], up)
        return self._arrows(tails, self._height_last(spans, up), palette.INK)

    def constraints(self, agent: Agent) -> Self:
        """The velocities that ORCA forbade in the last step, to the scale of `velocities`."""
        center, reach = self._places_of(agent)[None], ARROW_IN_RADII * agent.radius
        planes = agent.constraints
        planes = planes[planes[:, 2] > -agent.max_speed]  # the others forbid nothing within reach
        if agent.max_speed == 0:
            return self
        # Each cuts an arc off the circle of speeds, opposite its normal.
        halves = np.arccos(np.maximum(-planes[:, 2:] / agent.max_speed, -1))
        angles = np.arctan2(-planes[:, 1:2], -planes[:, :1]) + halves * np.linspace(
            -1, 1, ARC_POINTS
        )
        arcs = (
            center
            + reach
            * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)[
                ..., : center.shape[-1]
            ]
        )
        self.add(Discs(center, palette.tint(palette.GREEN), np.array([reach])))
        return self.add(Fills(arcs, palette.tint(palette.RED, 120))).add(
            Lines(arcs[:, [0, -1]], palette.RED)
        )

    def field(self, field: FlowField, bounds: Iterable[float], *, across: int = 48) -> Self:
        """A lattice of arrows over `bounds`, such as a map's, with `across` on the longer side."""
        box = as_floats(bounds, "bounds")
        if box.shape != (4,) or (box[2:] <= box[:2]).any():
            raise InputError(f"bounds must be the least x and y and then the greatest, not {box}")
        step = (box[2:] - box[:2]).max() / as_count(across, "across", 1, MOST_ARROWS_ACROSS)
        xs, ys = (np.arange(low + step / 2, high, step) for low, high in box.reshape(2, 2).T)
        points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        ground = field._field.tariff.ground
        if isinstance(ground, SurfaceGround):
            points = ground.on_every_floor(points)
        spans = self._height_last(0.7 * step * field.directions(points), ground.up)
        return self._arrows(self._height_last(points, ground.up), spans, palette.GREEN)

    def label(self, point: PointLike, text: str) -> Self:
        middle = self._height_last(as_points([point], "point", up=self._up), self._up)
        return self.add(Label(middle[None], palette.INK, str(text)))

    def _arrows(self, tails: FloatArray, spans: FloatArray, color: Color) -> Self:
        tails, spans = tails[spans.any(axis=1)], spans[spans.any(axis=1)]
        tips, across = tails + spans, np.zeros_like(spans)
        across[:, :2] = 0.15 * spans[:, 1::-1] * (1, -1)
        starts = np.concatenate([tails, tips - 0.3 * spans + across, tips - 0.3 * spans - across])
        return self.add(Lines(np.stack([starts, np.tile(tips, (3, 1))], axis=1), color))

    def to_image(self, *, size: int = 800, y_up: bool = False) -> "Image.Image":
        """A Pillow image whose longer side is `size`."""
        from navkit.debug import png

        return png.draw(self.marks, self._fitted(size, y_up))

    def to_svg(self, *, size: int = 800, y_up: bool = False) -> str:
        from navkit.debug import svg

        return svg.draw(self.marks, self._fitted(size, y_up))

    def save(self, file: str | os.PathLike[str], *, size: int = 800, y_up: bool = False) -> None:
        """Write a `.png` or an `.svg`."""
        path = pathlib.Path(file)
        try:
            if path.suffix.lower() == ".svg":
                path.write_text(self.to_svg(size=size, y_up=y_up), encoding="utf-8")
            elif path.suffix.lower() == ".png":
                self.to_image(size=size, y_up=y_up).save(path, "PNG")
            else:
                raise InputError(f"file must end in .png or .svg, not {path.name!r}")
        except OSError as error:
            raise UnreadableFileError(error.errno, error.strerror, str(path)) from None

    def to_pygame(
        self, surface: "pygame.Surface", *, camera: PointLike = (0, 0), zoom: float = 1
    ) -> None:
        """Draw now. `camera` is the point of the map at the surface's top left."""
        with needing("pygame", "drawing with pygame"):
            from navkit.debug import on_pygame

        x, y = as_points([camera], "camera")[0].tolist()
        view = View(surface.get_size(), (x, y), as_number(zoom, "zoom"))
        on_pygame.draw(self.marks, view, surface)

    def to_arcade(self) -> None:
        """Draw now, through arcade's active camera."""
        with needing("arcade", "drawing with arcade"):
            from navkit.debug import on_arcade

        on_arcade.draw(self.marks)

    def to_panda3d(self) -> Any:
        """A new `NodePath` to attach to the scene: in a 3D mesh's own axes, or else at z = 0."""
        with needing("panda3d", "drawing with Panda3D"):
            from navkit.debug import on_panda3d

        return on_panda3d.draw(self.marks, float(np.ptp(self.bounds, axis=0).max()), self._up)

    @property
    def bounds(self) -> FloatArray:
        """The least corner of all the marks, and the greatest."""
        corners = []
        for mark in map(in_plan, self.marks):
            reach = mark.radii[:, None, None] if isinstance(mark, Discs) else 0
            corners += [(mark.points - reach).min((0, 1)), (mark.points + reach).max((0, 1))]
        return np.sort(corners or np.zeros((1, 2)), axis=0)[[0, -1]]

    def _fitted(self, size: int, y_up: bool) -> View:
        return View.fitting(self.bounds, as_count(size, "size", 32, LARGEST_PICTURE), y_up)

    def _repr_svg_(self) -> str:
        return self.to_svg(size=600)


def _ground_triangles(map: NavMesh | Grid) -> FloatArray:
    if isinstance(map, SurfaceMesh):
        return map.surface
    if map.area == 0:
        return np.empty((0, 3, 2))
    mesh = NavMesh(map._outline()) if isinstance(map, Grid) else map
    return mesh.vertices[mesh.faces]


def _raised(points: FloatArray, heights: Heights) -> FloatArray:
    return points if heights is None else lifted(points, sum(heights) / 2, Z_UP)


def _each(agents: Iterable[Agent] | Agent) -> Iterable[Agent]:
    return [agents] if isinstance(agents, Agent) else agents


def _arrow_scale(agent: Agent) -> float:
    return ARROW_IN_RADII * agent.radius / agent.max_speed if agent.max_speed else 0


def _legs(points: FloatArray) -> FloatArray:
    return np.stack([points[:-1], points[1:]], axis=1)


def _triangles(polygon: Any) -> FloatArray:
    rings = shapely.get_rings(polygon)
    points = shapely.get_coordinates(rings)
    ends = np.cumsum(shapely.get_num_coordinates(rings)).astype(np.uint32)
    return np.asarray(points[mapbox_earcut.triangulate_float64(points, ends)]).reshape(-1, 3, 2)
