"""`navkit view --searches`: four searches side by side, on a grid that one can draw on."""

import math
from collections.abc import Iterator

import numpy as np
import pygame

from navkit.cli.window import LINE, PADDING, Window, draw_panel
from navkit.debug import palette
from navkit.debug.marks import Color
from navkit.debug.on_pygame import render_text
from navkit.geometry.arguments import PathAlgorithm
from navkit.grid.grid import Grid

Cell = tuple[int, int]

COLUMNS, ROWS = 32, 22
TITLES: dict[PathAlgorithm, str] = {
    "bfs": "BFS",
    "dijkstra": "Dijkstra",
    "astar": "A*",
    "jps": "JPS",
}
HELP = {
    "drag": "draw or erase walls,",
    "": "or move an end",
    "C": "clear the walls",
    "R": "start again",
    "space": "pause",
    "right": "one step",
    "up, down": "faster, slower",
}
FIRST_PACE, SLOWEST, FASTEST = 32, 1, 4096  # expansions a second
OPEN: Color = (159, 216, 187, 255)
CLOSED: Color = (182, 206, 234, 255)
KEY = {
    "open": OPEN,
    "closed": CLOSED,
    "expanded last": palette.YELLOW,
    "jump point (dot)": (190, 150, 232, 255),
    "forced neighbour (ring)": palette.RED,
}


def _bend(parent: Cell, cell: Cell) -> Cell:
    """The cell where a jump from `parent` to `cell` stops going diagonally and goes straight."""
    offset = np.subtract(cell, parent)
    x, y = (parent + np.sign(offset) * np.abs(offset).min()).tolist()
    return x, y


class SearchViewer(Window):
    """Four steppers on one grid. Drawing a wall or moving an end starts them all again."""

    def __init__(self) -> None:
        self.walkable = np.ones((ROWS, COLUMNS), bool)
        self.walkable[4:17, 18] = self.walkable[4, 12:18] = self.walkable[16, 12:18] = False
        self.walkable[9:, 24] = False
        self.ends = [(5, 11), (28, 13)]
        self._pace, self._steps_owed, self._is_paused = FIRST_PACE, 0.0, False
        self._side = 1  # of a cell, in pixels
        self._boards: dict[PathAlgorithm, pygame.Rect] = {}
        self._pointer: Cell | None = None
        self._held_end: int | None = None
        self._brush: bool | None = None  # what a drag makes of the cells: walkable, or not
        self._restart()

    def _restart(self) -> None:
        grid = Grid(self.walkable)
        start, goal = map(grid.center_of, self.ends)
        self.steppers = {name: grid.step_path(start, goal, algorithm=name) for name in TITLES}

    def resize(self, size: tuple[int, int]) -> None:
        width, height = size[0] // 2, size[1] // 2
        heading = 2 * LINE + PADDING
        self._side = max(min((width - PADDING) // COLUMNS, (height - heading - PADDING) // ROWS), 1)
        for index, name in enumerate(TITLES):
            corner = index % 2 * width + PADDING // 2, index // 2 * height + heading
            self._boards[name] = pygame.Rect(corner, (COLUMNS * self._side, ROWS * self._side))

    def handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.MOUSEBUTTONUP:
            self._held_end = self._brush = None
        elif event.type == pygame.MOUSEMOTION:
            self._drag_to(self._cell_at(event.pos))
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._pointer = cell = self._cell_at(event.pos)
            if cell is not None and cell in self.ends:
                self._held_end = self.ends.index(cell)
            elif cell is not None:
                self._brush = not self.walkable[cell[::-1]]
                self._drag_to(cell)

    def _cell_at(self, pixel: tuple[int, int]) -> Cell | None:
        for board in self._boards.values():
            if board.collidepoint(pixel):
                return (pixel[0] - board.left) // self._side, (pixel[1] - board.top) // self._side
        return None

    def _drag_to(self, cell: Cell | None) -> None:
        last, self._pointer = self._pointer or cell, cell
        if cell is None or last is None:
            return
        if self._held_end is not None and self.walkable[cell[::-1]]:
            self.ends[self._held_end] = cell
            self._restart()
        elif self._brush is not None:
            # A quick stroke skips cells between one event and the next.
            stroke = np.linspace(last, cell, math.ceil(math.dist(last, cell)) + 1)
            for x, y in stroke.round().astype(int).tolist():
                self.walkable[y, x] = self._brush or (x, y) in self.ends
            self._restart()

    def _press(self, key: int) -> None:
        if key == pygame.K_SPACE:
            self._is_paused = not self._is_paused
        elif key == pygame.K_RIGHT:
            self._is_paused = True
            self._step(1)
        elif key == pygame.K_UP:
            self._pace = min(2 * self._pace, FASTEST)
        elif key == pygame.K_DOWN:
            self._pace = max(self._pace // 2, SLOWEST)
        elif key in (pygame.K_c, pygame.K_r):
            self.walkable |= key == pygame.K_c
            self._restart()

    def advance(self, dt: float) -> None:
        if not self._is_paused:
            count, self._steps_owed = divmod(self._steps_owed + self._pace * dt, 1)
            if count:
                self._step(int(count))

    def _step(self, count: int) -> None:
        for stepper in self.steppers.values():
            stepper.step(count)

    def forced_neighbors(self) -> Iterator[Cell]:
        """The forced neighbours of JPS's closed nodes.

        They are the open cells beside the end of a straight jump, just past a wall.
        """
        for (x, y), visit in self.steppers["jps"].closed.items():
            dx, dy = np.sign(np.subtract((x, y), _bend(visit.parent or (x, y), (x, y)))).tolist()
            if abs(dx) + abs(dy) == 1:
                for side_x, side_y in (x + dy, y + dx), (x - dy, y - dx):
                    is_past_wall = not self._is_open(side_x - dx, side_y - dy)
                    if is_past_wall and self._is_open(side_x, side_y):
                        yield side_x, side_y

    def _is_open(self, x: int, y: int) -> bool:
        return 0 <= x < COLUMNS and 0 <= y < ROWS and bool(self.walkable[y, x])

    def draw(self, screen: pygame.Surface) -> None:
        screen.fill(palette.INK)
        for name, board in self._boards.items():
            self._draw_board(screen.subsurface(board.clip(screen.get_rect()) or (0, 0, 0, 0)), name)
            for row, (text, color) in enumerate(self._captions(name), -2):
                screen.blit(render_text(text, color), (board.left, board.top + row * LINE))
        pace = "paused" if self._is_paused else f"{self._pace:,} expansions a second"
        rows = [(key or " ", text, palette.GROUND) for key, text in HELP.items()]
        rows += [("", text, color) for text, color in {"": OPEN, **KEY, pace: palette.GREY}.items()]
        draw_panel(screen, rows)

    def _captions(self, name: PathAlgorithm) -> list[tuple[str, Color]]:
        stepper = self.steppers[name]
        counts = f"{TITLES[name]}: {stepper.expanded} expanded, {len(stepper.open)} open"
        if stepper.done:
            path = stepper.result()
            counts += f", length {path.length:.2f}" if path else ", no route"
        visit = stepper.open.get(self._pointer) or stepper.closed.get(self._pointer)
        costs = f"g {visit.g:.2f}   h {visit.h:.2f}   f {visit.f:.2f}" if visit else ""
        return [(counts, palette.GROUND), (costs, palette.YELLOW)]

    def _draw_board(self, board: pygame.Surface, name: PathAlgorithm) -> None:
        stepper, side = self.steppers[name], self._side

        def middle(cell: Cell) -> tuple[float, float]:
            return (cell[0] + 0.5) * side, (cell[1] + 0.5) * side

        colors = dict.fromkeys(stepper.closed, CLOSED) | dict.fromkeys(stepper.open, OPEN)
        if not stepper.done:
            colors[stepper.current] = palette.YELLOW
        board.fill(palette.EDGE)
        for (y, x), is_open in np.ndenumerate(self.walkable):
            color = colors.get((x, y), palette.GROUND) if is_open else palette.SOLID
            board.fill(color, (x * side, y * side, side - 1, side - 1))
        visits = stepper.closed | stepper.open
        for cell, visit in visits.items():
            jump = visit.parent or cell, _bend(visit.parent or cell, cell), cell
            pygame.draw.lines(board, palette.GREY, False, list(map(middle, jump)))
        if stepper.done and len(points := stepper.result().array) > 1:
            pygame.draw.lines(board, palette.BLUE, False, (points * side).tolist(), 3)
        if name == "jps":
            for cell in visits:
                pygame.draw.circle(board, palette.PURPLE, middle(cell), 0.3 * side)
            for cell in self.forced_neighbors():
                pygame.draw.circle(board, palette.RED, middle(cell), 0.4 * side, 2)
        for cell, color in zip(self.ends, (palette.GREEN, palette.RED), strict=True):
            pygame.draw.circle(board, color, middle(cell), 0.5 * side)
