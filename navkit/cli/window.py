"""What the two viewers share: a pygame window with a panel of text down its right side."""

import os
from abc import ABC, abstractmethod

import pygame

from navkit.debug import palette
from navkit.debug.marks import Color
from navkit.debug.on_pygame import render_text
from navkit.errors import NavkitError

FIRST_SIZE = (1200, 760)
PANEL, PADDING, LINE = 250, 12, 22  # pixels: the panel's width, its margin, and a line of text
FRAMES_PER_SECOND = 60
HEADLESS_DRIVERS = ("dummy", "offscreen")


class Window(ABC):
    """A window's main loop. A subclass handles events, advances and draws."""

    def show(self, title: str) -> None:
        """Open the window, and run until the user closes it."""
        try:
            screen = _open(title)
            clock, size = pygame.time.Clock(), (0, 0)
            while True:
                if size != (size := screen.get_size()):
                    self.resize((max(size[0] - PANEL, PANEL), max(size[1], PANEL)))
                for event in pygame.event.get():
                    is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
                    if event.type == pygame.QUIT or is_escape:
                        return
                    self.handle(event)
                self.advance(clock.tick(FRAMES_PER_SECOND) / 1000)
                self.draw(screen)
                pygame.display.flip()
        finally:
            pygame.quit()

    @abstractmethod
    def resize(self, size: tuple[int, int]) -> None:
        """Lay out for `size`, the pixels that are left beside the panel."""

    @abstractmethod
    def handle(self, event: pygame.event.Event) -> None:
        """React to one key or mouse event."""

    @abstractmethod
    def advance(self, dt: float) -> None:
        """Move on by `dt` seconds."""

    @abstractmethod
    def draw(self, screen: pygame.Surface) -> None:
        """Draw a whole frame, with the panel."""


def _open(title: str) -> pygame.Surface:
    try:
        pygame.display.init()
        driver = pygame.display.get_driver()
        # With no screen, SDL falls back on a window that nobody can see or close.
        if driver in HEADLESS_DRIVERS and driver != os.environ.get("SDL_VIDEODRIVER"):
            raise pygame.error("there is no screen")
        pygame.display.set_caption(title)
        return pygame.display.set_mode(FIRST_SIZE, pygame.RESIZABLE)
    except pygame.error as error:
        raise NavkitError(f"cannot open a window: {error}. `navkit run` needs none") from None


def draw_panel(screen: pygame.Surface, rows: list[tuple[str, str, Color]]) -> pygame.Rect:
    """Draw rows of a key, a text and the text's colour. Returns the room left below them."""
    panel = pygame.Rect(max(screen.get_width() - PANEL, PANEL), 0, PANEL, screen.get_height())
    screen.fill(palette.INK, panel)
    room = panel.inflate(-2 * PADDING, -2 * PADDING)
    for key, text, color in rows:
        screen.blit(render_text(key, palette.YELLOW), room.topleft)
        screen.blit(render_text(text, color), room.move(80 if key else 0, 0).topleft)
        room.top, room.height = room.top + LINE, room.height - LINE
    return room
