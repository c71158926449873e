"""`navkit view`: a window in which one can order a crowd about, and see what guides it."""

import collections
import math

import numpy as np
import pygame
import shapely

from navkit.cli.scenes import Scene
from navkit.cli.window import Window, draw_panel
from navkit.debug import Drawing, on_pygame, palette
from navkit.debug.marks import Color, Discs, View
from navkit.geometry.arguments import FloatArray
from navkit.geometry.axes import plan_of, with_heights
from navkit.geometry.shapes.reading import rect
from navkit.navmesh.mesh import NavMesh, SurfaceMesh
from navkit.steering.agents import Agent
from navkit.steering.states import AgentState
from navkit.world.ticking import MAX_MEASURED_DT
from navkit.world.world import World

OVERLAYS = ("faces", "paths", "velocities", "corridor", "field", "avoidance")
HELP = {
    "click": "send everyone",
    "drag": "pan",
    "wheel": "zoom",
    "right": "pick an agent",
    "N": "add agents here",
    "W": "drop or lift a wall",
    "C": "remove everyone",
    "F": "fit the level",
    "space": "pause",
}
ZOOM_STEP, MIN_ZOOM, MAX_ZOOM = 1.25, 0.25, 200  # the last two of the fitted view's
MIN_DRAG = 5  # pixels; less is a click
SQUAD, SQUAD_SPACING = (5, 4), 2.4  # columns and rows; radii
WALL_SIDE, HALO = 48, 3  # pixels
MAX_PATHS = 200
TICKS_SHOWN, CHART_HEIGHT = 226, 90


class CrowdViewer(Window):
    """A running world, with mouse and key controls, overlays and a chart of tick times."""

    def __init__(self, scene: Scene, budget_ms: float) -> None:
        self._scene, self._budget_ms = scene, budget_ms
        self.world = World(scene.map)
        crowd = self.world.add_agents(scene.starts, radius=scene.radius, max_speed=scene.speed)
        crowd.move_to(scene.goals)
        self.picked: Agent | None = crowd[0]
        self.overlays = {"faces"}
        self.view = self._fitted = View((1, 1))
        self._is_paused = False
        self._pointer = (0, 0)
        self._pressed_at: tuple[int, int] | None = None
        self._is_dragging = False
        self._times: collections.deque[float] = collections.deque([0.0], TICKS_SHOWN)
        self._pending = 0
        self._levels: dict[bool, Drawing] = {}  # with and without its faces
        self._backdrop: tuple[object, pygame.Surface] | None = None

    def resize(self, size: tuple[int, int]) -> None:
        bounds = np.reshape(self._scene.map.bounds, (2, 2))
        self.view = self._fitted = View.fitting(bounds, size, self._scene.y_up)

    def handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.MOUSEWHEEL:
            share = self.view.zoom * ZOOM_STEP**event.y / self._fitted.zoom
            zoom = self._fitted.zoom * min(max(share, MIN_ZOOM), MAX_ZOOM)
            self.view = self.view.anchored(self.view.to_map(self._pointer), self._pointer, zoom)
        elif event.type == pygame.MOUSEMOTION:
            self._move_pointer(event.pos)
        elif event.type == pygame.MOUSEBUTTONDOWN and self._is_on_level(event.pos):
            self._pointer = event.pos
            if event.button == pygame.BUTTON_LEFT:
                self._pressed_at, self._is_dragging = event.pos, False
            elif event.button == pygame.BUTTON_RIGHT and (agents := self.world.agents):
                gaps = np.linalg.norm(agents.positions - self._point_under(event.pos), axis=1)
                self.picked = agents[int(gaps.argmin())]
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            if self._pressed_at is not None and not self._is_dragging:
                self.world.agents.move_to(self._point_under(event.pos))
            self._pressed_at = None

    def _point_under(self, pixel: tuple[int, int]) -> FloatArray:
        """The point of the map at a pixel. On a 3D mesh, it is on the highest floor there."""
        map, point = self._scene.map, self.view.to_map(pixel)
        heights = map.heights_at(point) if isinstance(map, SurfaceMesh) else []
        return with_heights(np.array(point), max(heights, default=0), map._backend.up)

    def _move_pointer(self, pixel: tuple[int, int]) -> None:
        if self._pressed_at is not None:
            self._is_dragging |= math.dist(pixel, self._pressed_at) >= MIN_DRAG
            self.view = self.view.anchored(self.view.to_map(self._pointer), pixel, self.view.zoom)
        self._pointer = pixel

    def _press(self, key: int) -> None:
        if 0 <= key - pygame.K_1 < len(OVERLAYS):
            self.overlays ^= {OVERLAYS[key - pygame.K_1]}
        elif key == pygame.K_SPACE:
            self._is_paused = not self._is_paused
        elif key == pygame.K_f:
            self.view = self._fitted
        elif key == pygame.K_c:
            self.world.agents.remove()
            self.picked = None
        elif key == pygame.K_w and self._is_on_level(self._pointer):
            self._toggle_wall(*self.view.to_map(self._pointer)[:2])
        elif key == pygame.K_n and self._is_on_level(self._pointer):
            self._add_squad()

    def _is_on_level(self, pixel: tuple[int, int]) -> bool:
        """Whether a pixel is on the level's part of the window, and not on the panel."""
        return pixel[0] < self.view.size[0]

    def _add_squad(self) -> None:
        radius, up = self._scene.radius, self._scene.map._backend.up
        lattice = np.indices(SQUAD).reshape(2, -1).T - np.subtract(SQUAD, 1) / 2
        starts = self._point_under(self._pointer) + with_heights(
            SQUAD_SPACING * radius * lattice, 0, up
        )
        squad = self.world.add_agents(starts, radius=radius, max_speed=self._scene.speed)
        self.picked = self.picked or squad[0]

    def _toggle_wall(self, x: float, y: float) -> None:
        map, side = self.world.map, WALL_SIDE / self.view.zoom
        pointed = [wall for wall in map.obstacles if shapely.intersects_xy(wall.shape, x, y)]
        if pointed:
            pointed[-1].remove()
        else:
            map.add_obstacle(rect(x - side / 2, y - side / 2, side, side))
        self._levels, self._backdrop = {}, None

    def advance(self, dt: float) -> None:
        dt = 0 if self._is_paused else min(dt, MAX_MEASURED_DT)
        report = self.world.tick(self._budget_ms, dt=dt)
        self._pending = report.pending
        if not self._is_paused:
            self._times.append(report.elapsed_ms)

    def draw(self, screen: pygame.Surface) -> None:
        faces = "faces" in self.overlays
        if faces not in self._levels:
            self._levels[faces] = Drawing().map(self.world.map, faces=faces)
        if self._backdrop is None or self._backdrop[0] != (self.view, faces):
            self._backdrop = (self.view, faces), pygame.Surface(self.view.size)
            self._backdrop[1].fill(palette.SOLID)
            on_pygame.draw(self._levels[faces].marks, self.view, self._backdrop[1])
        screen.blit(self._backdrop[1], (0, 0))
        on_pygame.draw(self._overlays().marks, self.view, screen)
        self._draw_chart(screen, draw_panel(screen, self._rows()))

    def _overlays(self) -> Drawing:
        """Everything that is drawn afresh each frame: the agents and the chosen overlays."""
        drawing, agents = Drawing(), self.world.agents
        if "paths" in self.overlays:  # on a field, each costs a search
            drawing.paths(agents[:MAX_PATHS])
        if self.picked:
            self._add_picked_overlays(drawing, self.picked)
        drawing.agents(agents)
        return drawing.velocities(agents) if "velocities" in self.overlays else drawing

    def _add_picked_overlays(self, drawing: Drawing, picked: Agent) -> None:
        map = self.world.map
        if "corridor" in self.overlays and isinstance(map, NavMesh) and (path := picked.path):
            drawing.corridor(map, path).path(path)
        if "field" in self.overlays and (field := picked.field):
            corners = np.sort([self.view.to_map((0, 0)), self.view.to_map(self.view.size)], axis=0)
            drawing.field(field, corners.ravel())
        if "avoidance" in self.overlays:
            drawing.constraints(picked).velocities(picked)
        center = plan_of(np.array([[picked.position]]), map._backend.up)
        drawing.add(Discs(center, palette.RED, np.array([picked.radius + HALO / self.view.zoom])))

    def _rows(self) -> list[tuple[str, str, Color]]:
        """The text of the panel."""
        plain, dim = palette.GROUND, palette.GREY
        counts = np.bincount(self.world.agents.states, minlength=len(AgentState))
        x, y = self.view.to_map(self._pointer)
        return [
            *((key, text, plain) for key, text in HELP.items()),
            *(
                (str(number), name, plain if name in self.overlays else dim)
                for number, name in enumerate(OVERLAYS, 1)
            ),
            ("", "PAUSED" if self._is_paused else "", palette.YELLOW),
            ("", f"pointer {x:.6g}, {y:.6g}", plain),
            *(
                ("", f"{counts[state]:,} {state.name}", plain if color == palette.INK else color)
                for state, color in palette.STATES.items()
            ),
            ("", f"{self._pending:,} waiting for a plan", plain),
            ("", f"tick {self._times[-1]:.2f} ms, worst {max(self._times):.2f}", plain),
            ("", f"budget {self._budget_ms:g} ms", palette.YELLOW),
        ]

    def _draw_chart(self, screen: pygame.Surface, room: pygame.Rect) -> None:
        """A bar for each recent tick. The budget is the line half way up."""
        floor = room.top + CHART_HEIGHT
        for x, elapsed in enumerate(self._times, room.left):
            height = min(elapsed / self._budget_ms / 2, 1) * CHART_HEIGHT
            color = palette.GREEN if elapsed <= self._budget_ms else palette.RED
            pygame.draw.line(screen, color, (x, floor), (x, floor - height))
        level = floor - CHART_HEIGHT // 2
        pygame.draw.line(screen, palette.YELLOW, (room.left, level), (room.right, level))
