"""The back end that writes marks as SVG."""

import html
from collections.abc import Iterable

from navkit.debug.marks import TEXT_SIZE, Color, Discs, Fills, Label, Lines, Mark, View
from navkit.debug.palette import SOLID

STEPS = 100  # to a pixel. Whole numbers of them are quicker to write than decimals.


def draw(marks: Iterable[Mark], view: View) -> str:
    width, height = view.size
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" stroke-linecap="round">',
            f'<rect width="100%" height="100%" {_paint("fill", SOLID)}/>',
            *(_element(view.to_pixels(mark)) for mark in marks),
            "</svg>\n",
        ]
    )


def _paint(part: str, color: Color) -> str:
    return f'{part}="#{bytes(color[:3]).hex()}" {part}-opacity="{color[3] / 255:.2f}"'


def _element(mark: Mark) -> str:
    fill = _paint("fill", mark.color)
    match mark:
        case Fills():  # one path, so that no seams show between the pieces
            return _path(mark, fill)
        case Lines():
            stroke = _paint("stroke", mark.color)
            return _path(mark, f'{stroke} stroke-width="{mark.width * STEPS}"')
        case Discs():
            discs = zip(_middles(mark), mark.radii.tolist(), strict=True)
            circles = "".join(f'<circle cx="{x}" cy="{y}" r="{r:.2f}"/>' for (x, y), r in discs)
            return f"<g {fill}>{circles}</g>"
        case Label():
            # XML has no way to write a control character.
            text = html.escape("".join(c if c.isprintable() else " " for c in mark.text))
            style = f'{fill} font-family="sans-serif" font-size="{TEXT_SIZE}" text-anchor="middle"'
            return "".join(
                f'<text x="{x}" y="{y}" dy=".35em" {style}>{text}</text>' for x, y in _middles(mark)
            )


def _middles(mark: Discs | Label) -> list[list[float]]:
    return list(mark.points[:, 0].round(2).tolist())


def _path(mark: Fills | Lines, style: str) -> str:
    steps = (mark.points * STEPS).round().astype(int).ravel().tolist()
    pattern = ("M" + " ".join(["%d %d"] * mark.points.shape[1])) * len(mark.points)
    return f'<path {style} transform="scale({1 / STEPS})" d="{pattern % tuple(steps)}"/>'
