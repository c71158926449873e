"""Marks as SVG."""

import html
from collections.abc import Iterable

from navkit.debug.marks import TEXT_SIZE, Color, Discs, Fills, Label, Lines, Mark, View
from navkit.debug.palette import SOLID


def draw(marks: Iterable[Mark], view: View) -> str:
    width, height = view.size
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" stroke-linecap="round">',
            f'<rect width="100%" height="100%" {_paint("fill", SOLID)}/>',
            *(_element(view.shown(mark)) for mark in marks),
            "</svg>\n",
        ]
    )


def _paint(part: str, color: Color) -> str:
    return f'{part}="#{bytes(color[:3]).hex()}" {part}-opacity="{color[3] / 255:.2f}"'


def _element(mark: Mark) -> str:
    rows = mark.points.round(2).reshape(-1, 2 * mark.points.shape[1]).tolist()
    fill = _paint("fill", mark.color)
    match mark:
        case Fills():  # one path, so that no seams show between the pieces
            return f'<path {fill} d="{_strokes(rows)}"/>'
        case Lines():
            stroke = _paint("stroke", mark.color)
            return f'<path {stroke} stroke-width="{mark.width}" d="{_strokes(rows)}"/>'
        case Discs():
            discs = zip(rows, mark.radii.tolist(), strict=True)
            circles = "".join(f'<circle cx="{x}" cy="{y}" r="{r:.2f}"/>' for (x, y), r in discs)
            return f"<g {fill}>{circles}</g>"
        case Label():
            # XML has no way to write a control character.
            text = html.escape("".join(c if c.isprintable() else " " for c in mark.text))
            style = f'{fill} font-family="sans-serif" font-size="{TEXT_SIZE}" text-anchor="middle"'
            return "".join(
                f'<text x="{x}" y="{y}" dy=".35em" {style}>{text}</text>' for x, y in rows
            )


def _strokes(rows: list[list[float]]) -> str:
    return "".join("M" + " ".join(map(str, row)) for row in rows)
