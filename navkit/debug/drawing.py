"""The public `Drawing`: a description of maps, paths and agents that any back end can show."""

import os
import pathlib
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from navkit.debug import palette
from navkit.debug.map_marks import map_marks
from navkit.debug.marks import (
    Discs,
    Fills,
    Label,
    Lines,
    Mark,
    View,
    arrows,
    bounds_of,
    within_heights,
)
from navkit.errors import InputError, UnreadableFileError, needing
from navkit.fields.flow_field import FlowField
from navkit.geometry.arguments import FloatArray, PointLike, as_count, as_floats, as_points
from navkit.geometry.axes import height_last
from navkit.geometry.records import FLAT
from navkit.geometry.scalars import as_number
from navkit.grid.grid import Grid
from navkit.hexes.hex_grid import HexGrid
from navkit.map.map import Map
from navkit.map.query.path import Path
from navkit.navmesh.mesh import NavMesh
from navkit.navmesh.surface.backend import SurfaceBackend
from navkit.steering.agents import Agent
from navkit.steering.groups import Group, group_of
from navkit.steering.states import AgentState
from navkit.turns.board import as_any_cell
from navkit.world.world import World

if TYPE_CHECKING:
    import pygame
    from panda3d.core import NodePath
    from PIL import Image

MAX_PICTURE_SIZE = 8192  # pixels along a side
MAX_ARROWS_ACROSS = 1024
ARC_POINTS = 17  # in the outline of each part that ORCA forbids
ARROW_IN_RADII = 3  # how long an agent's arrow is at its top speed


class Drawing:
    """A picture of maps, paths and agents, for debugging.

    A drawing is a list of marks in the map's own units. Each method adds some on top and returns
    the drawing, so calls can be chained. Then `save` it, or show it with one of the `to_` methods.
    It records one moment, so make a new one each frame for what moves. In a notebook it shows
    itself.

    Args:
        *things: Maps, worlds, paths, groups and agents to start with, drawn in the default way.
        heights: On a 3D mesh, which is seen from above, the least and greatest height to draw. Use
            it to pick out one floor.

    Raises:
        InputError: If one of the things is of another kind.

    Examples:
        >>> from navkit.debug import Drawing
        >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 100, 60))
        >>> drawing = Drawing(mesh, mesh.find_path((10, 10), (90, 50))).label((50, 5), "hall")
        >>> drawing.to_svg().startswith("<svg")
        True
    """

    def __init__(
        self, *things: Map | World | Path | Group | Agent, heights: PointLike | None = None
    ) -> None:
        self.marks: list[Mark] = []
        """What has been drawn, from the bottom up: the tuples of `navkit.debug.marks`."""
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

    def _height_last(self, points: ArrayLike, up: int) -> FloatArray:
        """Points in the form that marks use. It also remembers which axis of a 3D mesh is up."""
        self._up = up or self._up
        return height_last(np.asarray(points, np.float64), up)

    def _positions_of(self, group: Group) -> FloatArray:
        return self._height_last(group.positions, group._handles.up)

    def add(self, mark: Mark) -> Self:
        """Add a mark of your own.

        Args:
            mark: A `Fills`, `Lines`, `Discs` or `Label` from `navkit.debug.marks`.

        Returns:
            This drawing.
        """
        if self._heights is not None and mark.points.shape[-1] == 3 and mark.points.size:
            mark = within_heights(mark, *self._heights)
        if mark.points.size:
            self.marks.append(mark)
        return self

    def map(self, map: Map, *, ground: bool = True, faces: bool = True) -> Self:
        """Add a map: its ground, walls, named areas and links.

        A large map is slow to draw every frame. With pygame, draw it once to a surface and blit
        that.

        Args:
            map: A mesh or a grid.
            ground: Whether to fill the walkable ground. Leave it out to draw over the game's own
                art.
            faces: Whether to outline the mesh's triangles or the grid's cells.

        Returns:
            This drawing.

        Raises:
            InputError: If `map` is not a map.
        """
        if not isinstance(map, NavMesh | Grid | HexGrid):
            raise InputError(
                f"map must be a NavMesh, a Grid or a HexGrid, not {type(map).__name__}"
            )
        self._up = map._backend.up or self._up
        for mark in map_marks(map, ground, faces):
            self.add(mark)
        return self

    def path(self, path: Path) -> Self:
        """Add a path, as a red line with a dot at each bend.

        Args:
            path: A path on any map.

        Returns:
            This drawing.
        """
        points = self._height_last(path.array, path._up)
        self.add(Lines(_segments(points), palette.RED, 2))
        return self.add(Discs(points[:, None], palette.RED, np.zeros(len(points))))

    def cells(self, board: Grid | HexGrid, cells: Iterable[Iterable[int]]) -> Self:
        """Shade some cells in blue, such as a movement range or the `nodes` of a route.

        Args:
            board: The grid that they are on.
            cells: The `(x, y)` of each.

        Returns:
            This drawing.

        Raises:
            InputError: If `board` is no grid, or a cell is not a pair of whole numbers.
        """
        if not isinstance(board, Grid | HexGrid):
            raise InputError(f"board must be a Grid or a HexGrid, not {type(board).__name__}")
        if not isinstance(cells, Iterable):
            raise InputError(f"cells must be (x, y) cells, not {reprlib.repr(cells)}")
        columns, rows = np.array([as_any_cell(cell) for cell in cells], np.int64).reshape(-1, 2).T
        return self.add(Fills(board._corners(columns, rows), palette.tint(palette.BLUE)))

    def corridor(self, mesh: NavMesh, path: Path) -> Self:
        """Shade the faces of a mesh that a path's corridor goes through.

        Args:
            mesh: The mesh on which the path was found, not edited since.
            path: The path.

        Returns:
            This drawing.
        """
        corners = mesh.vertices[mesh.faces[np.array(path.corridor, np.intp)]]
        return self.add(Fills(self._height_last(corners, mesh._backend.up), palette.CORRIDOR))

    def agents(self, agents: Group | Agent) -> Self:
        """Add agents as discs, each in the colour of its state.

        `IDLE` is grey, `PLANNING` yellow, `MOVING` blue, `ON_LINK` purple, `ARRIVED` green,
        `BLOCKED` red and `NO_PATH` black.

        Args:
            agents: A group, or one agent.

        Returns:
            This drawing.
        """
        group = _as_group(agents)
        centers, radii, states = self._positions_of(group)[:, None], group.radii, group.states
        for state in map(AgentState, np.bincount(states).nonzero()[0].tolist()):
            rows = np.flatnonzero(states == state)
            self.add(Discs(centers.take(rows, axis=0), palette.STATES[state], radii[rows]))
        return self

    def paths(self, agents: Iterable[Agent] | Agent) -> Self:
        """Add the paths that agents are following, as grey lines.

        Args:
            agents: Any agents, or one. For an agent on a flow field, this costs a search.

        Returns:
            This drawing.
        """
        segments = [
            _segments(self._height_last(path.array, path._up))
            for agent in ([agents] if isinstance(agents, Agent) else agents)
            if (path := agent.path)
        ]
        return self.add(Lines(np.concatenate(segments), palette.GREY)) if segments else self

    def velocities(self, agents: Iterable[Agent] | Agent) -> Self:
        """Add an arrow for each agent's velocity. At top speed it is three radii long.

        Args:
            agents: Any agents of one world, or one agent.

        Returns:
            This drawing.
        """
        if not isinstance(agents, Group | Agent) and not (agents := list(agents)):
            return self
        group = _as_group(agents)
        speeds = group._pool.table["max_speed"][group._slots]
        scales = ARROW_IN_RADII * group.radii / np.where(speeds > 0, speeds, np.inf)
        spans = self._height_last(group.velocities * scales[:, None], group._handles.up)
        return self.add(arrows(self._positions_of(group), spans, palette.INK))

    def constraints(self, agent: Agent) -> Self:
        """Show why an agent dodged: its circle of velocities, with what ORCA forbade in red.

        It shows the last step, to the same scale as `velocities`.

        Args:
            agent: One agent.

        Returns:
            This drawing.
        """
        if agent.max_speed == 0:
            return self
        center, reach = self._positions_of(_as_group(agent))[None], ARROW_IN_RADII * agent.radius
        arcs = center + reach * _forbidden_arcs(agent)[..., : center.shape[-1]]
        self.add(Discs(center, palette.tint(palette.GREEN), np.array([reach])))
        self.add(Fills(arcs, palette.FORBIDDEN))
        return self.add(Lines(arcs[:, [0, -1]], palette.RED))

    def field(self, field: FlowField, bounds: Iterable[float], *, across: int = 48) -> Self:
        """Add a lattice of arrows that show which way a flow field leads.

        Args:
            field: The flow field.
            bounds: The part of the map to cover, as the least x and y and then the greatest, such
                as `map.bounds`.
            across: How many arrows to put along the longer side, from 1 to 1,024.

        Returns:
            This drawing.

        Raises:
            InputError: If the bounds are empty, or `across` is out of range.
        """
        box = as_floats(bounds, "bounds")
        if box.shape != (4,) or (box[2:] <= box[:2]).any():
            raise InputError(f"bounds must be the least x and y and then the greatest, not {box}")
        step = (box[2:] - box[:2]).max() / as_count(across, "across", 1, MAX_ARROWS_ACROSS)
        xs, ys = (np.arange(low + step / 2, high, step) for low, high in box.reshape(2, 2).T)
        points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        ground = field._field.query_filter.backend.own()
        if isinstance(ground, SurfaceBackend):
            points = ground.on_every_floor(points)
        spans = self._height_last(0.7 * step * field.directions(points), ground.up)
        return self.add(arrows(self._height_last(points, ground.up), spans, palette.GREEN))

    def label(self, point: PointLike, text: str) -> Self:
        """Add a piece of text.

        Args:
            point: Where its middle goes. It has three numbers if the drawing is of a 3D mesh.
            text: What to write.

        Returns:
            This drawing.
        """
        middle = self._height_last(as_points([point], "point", up=self._up), self._up)
        return self.add(Label(middle[None], palette.INK, str(text)))

    def to_image(self, *, size: int = 800, y_up: bool = False) -> "Image.Image":
        """Draw everything to a new Pillow image.

        Args:
            size: The longer side, from 32 to 8,192 pixels.
            y_up: Whether the map's y runs up the picture, and not down.

        Returns:
            An RGB image that fits all the marks.

        Raises:
            InputError: If `size` is out of range.
        """
        from navkit.debug import png

        return png.draw(self.marks, self._fitted(size, y_up))

    def to_svg(self, *, size: int = 800, y_up: bool = False) -> str:
        """Draw everything as SVG.

        Args:
            size: The longer side, from 32 to 8,192 pixels.
            y_up: Whether the map's y runs up the picture, and not down.

        Returns:
            The text of an SVG file that fits all the marks.

        Raises:
            InputError: If `size` is out of range.
        """
        from navkit.debug import svg

        return svg.draw(self.marks, self._fitted(size, y_up))

    def save(self, file: str | os.PathLike[str], *, size: int = 800, y_up: bool = False) -> None:
        """Write the drawing to a picture file.

        Args:
            file: A path that ends in `.png` or `.svg`.
            size: The longer side, from 32 to 8,192 pixels.
            y_up: Whether the map's y runs up the picture, and not down.

        Raises:
            InputError: If the file has another ending, or `size` is out of range.
            OSError: If the file cannot be written. This is also a `NavkitError`.
        """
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
        """Draw onto a pygame surface now.

        Args:
            surface: The surface, such as the screen.
            camera: The point of the map that is at the surface's top left.
            zoom: Pixels to a map unit.

        Raises:
            ImportError: If pygame is not installed.
        """
        with needing("pygame", "drawing with pygame"):
            from navkit.debug import on_pygame

        x, y = as_points([camera], "camera")[0].tolist()
        view = View(surface.get_size(), (x, y), as_number(zoom, "zoom"))
        on_pygame.draw(self.marks, view, surface)

    def to_arcade(self) -> None:
        """Draw into the current arcade window now, through its active camera.

        Raises:
            ImportError: If arcade is not installed.
        """
        with needing("arcade", "drawing with arcade"):
            from navkit.debug import on_arcade

        on_arcade.draw(self.marks)

    def to_panda3d(self) -> "NodePath":
        """Turn the drawing into a node of a Panda3D scene.

        Returns:
            A new `NodePath` to attach. It is in a 3D mesh's own axes, or else in the plane z = 0.

        Raises:
            ImportError: If Panda3D is not installed.
        """
        with needing("panda3d", "drawing with Panda3D"):
            from navkit.debug import on_panda3d

        return on_panda3d.draw(self.marks, float(np.ptp(self.bounds, axis=0).max()), self._up)

    @property
    def bounds(self) -> FloatArray:
        """The least and greatest corners of the box round all the marks, as a (2, 2) array."""
        corners = [corner for mark in self.marks for corner in bounds_of(mark)]
        return np.sort(corners or np.zeros((1, 2)), axis=0)[[0, -1]]

    def _fitted(self, size: int, y_up: bool) -> View:
        return View.fitting(self.bounds, as_count(size, "size", 32, MAX_PICTURE_SIZE), y_up)

    def _repr_svg_(self) -> str:
        return self.to_svg(size=600)


def _as_group(agents: Group | Agent | list[Agent]) -> Group:
    if isinstance(agents, Group):
        return agents
    members = agents if isinstance(agents, list) else [agents]
    if not members or not isinstance(members[0], Agent):
        raise InputError(f"agents must be a group or an agent, not {reprlib.repr(agents)}")
    return group_of(members[0]._handles, members)


def _forbidden_arcs(agent: Agent) -> FloatArray:
    """What each half-plane cuts off the unit circle of speeds, as (n, ARC_POINTS, 3) points."""
    planes = agent.constraints
    planes = planes[planes[:, 2] > -agent.max_speed]  # the others forbid nothing within reach
    middles = np.arctan2(-planes[:, 1:2], -planes[:, :1])
    halves = np.arccos(np.maximum(-planes[:, 2:] / agent.max_speed, -1))
    angles = middles + halves * np.linspace(-1, 1, ARC_POINTS)
    return np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=-1)


def _segments(points: FloatArray) -> FloatArray:
    """The segments between consecutive points."""
    return np.stack([points[:-1], points[1:]], axis=1)
