"""One description of what navkit is doing, which any back end can show."""

import os
import pathlib
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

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
    between,
    bounds_of,
)
from navkit.errors import InputError, UnreadableFileError, needing
from navkit.fields.flow_field import FlowField
from navkit.geometry.arguments import FloatArray, PointLike, as_count, as_floats, as_points
from navkit.geometry.axes import height_last
from navkit.geometry.records import FLAT
from navkit.geometry.scalars import as_number
from navkit.grid.grid import Grid
from navkit.map.map import Map
from navkit.map.query.path import Path
from navkit.navmesh.mesh import NavMesh
from navkit.navmesh.surface.backend import SurfaceBackend
from navkit.steering.agents import Agent
from navkit.steering.groups import Group, group_of
from navkit.steering.states import AgentState
from navkit.world import World

if TYPE_CHECKING:
    import pygame
    from PIL import Image

LARGEST_PICTURE = 8192
MAX_ARROWS_ACROSS = 1024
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

    def _places_of(self, group: Group) -> FloatArray:
        return self._height_last(group.positions, group._handles.up)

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
        self._up = map._backend.up or self._up
        for mark in map_marks(map, ground, faces):
            self.add(mark)
        return self

    def path(self, path: Path) -> Self:
        points = self._height_last(path.array, path._up)
        self.add(Lines(_legs(points), palette.RED, 2))
        return self.add(Discs(points[:, None], palette.RED, np.zeros(len(points))))

    def corridor(self, mesh: NavMesh, path: Path) -> Self:
        """The faces that the search for `path` went through."""
        corners = mesh.vertices[mesh.faces[np.array(path.corridor, np.intp)]]
        return self.add(Fills(self._height_last(corners, mesh._backend.up), palette.CORRIDOR))

    def agents(self, agents: Group | Agent) -> Self:
        """Each in the colour of its state."""
        group = _as_group(agents)
        centers, radii, states = self._places_of(group)[:, None], group.radii, group.states
        for state in map(AgentState, np.bincount(states).nonzero()[0].tolist()):
            rows = np.flatnonzero(states == state)
            self.add(Discs(centers.take(rows, axis=0), palette.STATES[state], radii[rows]))
        return self

    def paths(self, agents: Iterable[Agent] | Agent) -> Self:
        """The paths that these agents follow."""
        legs = [
            _legs(self._height_last(path.array, path._up))
            for agent in ([agents] if isinstance(agents, Agent) else agents)
            if (path := agent.path)
        ]
        return self.add(Lines(np.concatenate(legs), palette.GREY)) if legs else self

    def velocities(self, agents: Iterable[Agent] | Agent) -> Self:
        """An arrow three radii long is an agent's top speed."""
        if not isinstance(agents, Group | Agent) and not (agents := list(agents)):
            return self
        group = _as_group(agents)
        speeds = group._pool.table["max_speed"][group._slots]
        scales = ARROW_IN_RADII * group.radii / np.where(speeds > 0, speeds, np.inf)
        spans = self._height_last(group.velocities * scales[:, None], group._handles.up)
        return self.add(arrows(self._places_of(group), spans, palette.INK))

    def constraints(self, agent: Agent) -> Self:
        """The velocities that ORCA forbade in the last step, to the scale of `velocities`."""
        if agent.max_speed == 0:
            return self
        center, reach = self._places_of(_as_group(agent))[None], ARROW_IN_RADII * agent.radius
        arcs = center + reach * _forbidden_arcs(agent)[..., : center.shape[-1]]
        self.add(Discs(center, palette.tint(palette.GREEN), np.array([reach])))
        self.add(Fills(arcs, palette.FORBIDDEN))
        return self.add(Lines(arcs[:, [0, -1]], palette.RED))

    def field(self, field: FlowField, bounds: Iterable[float], *, across: int = 48) -> Self:
        """A lattice of arrows over `bounds`, such as a map's, with `across` on the longer side."""
        box = as_floats(bounds, "bounds")
        if box.shape != (4,) or (box[2:] <= box[:2]).any():
            raise InputError(f"bounds must be the least x and y and then the greatest, not {box}")
        step = (box[2:] - box[:2]).max() / as_count(across, "across", 1, MAX_ARROWS_ACROSS)
        xs, ys = (np.arange(low + step / 2, high, step) for low, high in box.reshape(2, 2).T)
        points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        ground = field._field.query_filter.backend
        if isinstance(ground, SurfaceBackend):
            points = ground.on_every_floor(points)
        spans = self._height_last(0.7 * step * field.directions(points), ground.up)
        return self.add(arrows(self._height_last(points, ground.up), spans, palette.GREEN))

    def label(self, point: PointLike, text: str) -> Self:
        middle = self._height_last(as_points([point], "point", up=self._up), self._up)
        return self.add(Label(middle[None], palette.INK, str(text)))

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
        corners = [corner for mark in self.marks for corner in bounds_of(mark)]
        return np.sort(corners or np.zeros((1, 2)), axis=0)[[0, -1]]

    def _fitted(self, size: int, y_up: bool) -> View:
        return View.fitting(self.bounds, as_count(size, "size", 32, LARGEST_PICTURE), y_up)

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


def _legs(points: FloatArray) -> FloatArray:
    return np.stack([points[:-1], points[1:]], axis=1)
