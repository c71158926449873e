"""The back end that draws marks on a pygame surface."""

from collections.abc import Iterable

import pygame

from navkit.debug.marks import TEXT_SIZE, Color, Discs, Fills, Label, Lines, Mark, View, in_rows


def draw(marks: Iterable[Mark], view: View, surface: pygame.Surface) -> None:
    for mark in map(view.to_pixels, marks):
        if mark.color[3] == 255:
            _paint(surface, mark)
        elif len(mark.points):  # pygame's drawing replaces pixels: only a blit blends
            sheet = pygame.Surface(view.size, pygame.SRCALPHA)
            _paint(sheet, mark)
            surface.blit(sheet, (0, 0))


def render_text(text: str, color: Color) -> pygame.Surface:
    """Text in pygame's own font, which refuses null characters."""
    pygame.font.init()
    return pygame.font.Font(None, TEXT_SIZE * 3 // 2).render(text.replace("\0", " "), True, color)


def _paint(surface: pygame.Surface, mark: Mark) -> None:
    points, color = in_rows(mark.points.ravel().tolist(), 2), pygame.Color(mark.color)
    match mark:
        case Fills():
            for polygon in in_rows(points, mark.points.shape[1]):
                pygame.draw.polygon(surface, color, polygon)
        case Lines(width=width):
            for start, end in in_rows(points, 2):
                pygame.draw.line(surface, color, start, end, width)
        case Discs():
            for center, radius in zip(points, mark.radii.tolist(), strict=True):
                pygame.draw.circle(surface, color, center, radius)
        case Label():
            for center in points:
                text = render_text(mark.text, mark.color)
                surface.blit(text, text.get_rect(center=center))
