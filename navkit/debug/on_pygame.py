"""Marks on a pygame surface."""

from collections.abc import Iterable

import pygame

from navkit.debug.marks import TEXT_SIZE, Color, Discs, Fills, Label, Lines, Mark, View


def draw(marks: Iterable[Mark], view: View, surface: pygame.Surface) -> None:
    for mark in map(view.shown, marks):
        if mark.color[3] == 255:
            _paint(surface, mark)
        elif len(mark.points):  # pygame's drawing replaces pixels: only a blit blends
            sheet = pygame.Surface(view.size, pygame.SRCALPHA)
            _paint(sheet, mark)
            surface.blit(sheet, (0, 0))


def lettering(text: str, color: Color) -> pygame.Surface:
    pygame.font.init()
    return pygame.font.Font(None, TEXT_SIZE * 3 // 2).render(text.replace("\0", " "), True, color)


def _paint(surface: pygame.Surface, mark: Mark) -> None:
    rows = mark.points.tolist()
    match mark:
        case Fills():
            for polygon in rows:
                pygame.draw.polygon(surface, mark.color, polygon)
        case Lines():
            for start, end in rows:
                pygame.draw.line(surface, mark.color, start, end, mark.width)
        case Discs():
            for (center,), radius in zip(rows, mark.radii.tolist(), strict=True):
                pygame.draw.circle(surface, mark.color, center, radius)
        case Label():
            for (center,) in rows:
                text = lettering(mark.text, mark.color)
                surface.blit(text, text.get_rect(center=center))
