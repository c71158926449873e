"""The back end that draws marks to a Pillow image."""

from collections.abc import Iterable

from PIL import Image, ImageDraw

from navkit.debug.marks import TEXT_SIZE, Discs, Fills, Label, Lines, Mark, View, in_rows
from navkit.debug.palette import SOLID

# Pillow does not smooth edges, so it draws this many times larger and then shrinks.
OVERSAMPLING = 2


def draw(marks: Iterable[Mark], view: View, over: Image.Image | None = None) -> Image.Image:
    return draw_large(marks, view, over).reduce(OVERSAMPLING)


def draw_large(marks: Iterable[Mark], view: View, over: Image.Image | None = None) -> Image.Image:
    """The image before it is shrunk. To reuse a backdrop, pass one of these as `over`."""
    size = view.size[0] * OVERSAMPLING, view.size[1] * OVERSAMPLING
    image = Image.new("RGB", size, SOLID[:3]) if over is None else over.copy()
    for mark in map(view.to_pixels, marks):
        if mark.color[3] == 255:
            _paint(ImageDraw.Draw(image), mark, mark.color[:3])
        else:  # blended once, or seams would show where its pieces touch
            stencil = Image.new("L", size)
            _paint(ImageDraw.Draw(stencil), mark, mark.color[3])
            image.paste(mark.color[:3], mask=stencil)
    return image


def _paint(pen: ImageDraw.ImageDraw, mark: Mark, ink: tuple[int, ...] | int) -> None:
    rows = in_rows((mark.points * OVERSAMPLING).ravel().tolist(), 2 * mark.points.shape[1])
    match mark:
        case Fills():
            for polygon in rows:
                pen.polygon(polygon, fill=ink)
        case Lines():
            for segment in rows:
                pen.line(segment, fill=ink, width=mark.width * OVERSAMPLING)
        case Discs():
            for (x, y), radius in zip(rows, (mark.radii * OVERSAMPLING).tolist(), strict=True):
                pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=ink)
        case Label():
            for x, y in rows:
                pen.text((x, y), mark.text, ink, anchor="mm", font_size=TEXT_SIZE * OVERSAMPLING)
