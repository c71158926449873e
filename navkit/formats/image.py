"""A picture as a mask: each pixel is a cell, which is black, white or transparent."""

import contextlib
import io
import pathlib
import struct

import numpy as np
from PIL import ExifTags, Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TgaImagePlugin import TgaImageFile

from navkit.errors import FormatError
from navkit.formats.document import Document
from navkit.formats.files import read_bytes
from navkit.formats.lattices import Patch
from navkit.formats.level import MAX_CELLS, Name, check_cells
from navkit.formats.regions import Region
from navkit.geometry.arguments import BoolArray

# These are known by their first bytes, whatever the extension. TGA has no such mark.
DECODERS = (PngImageFile, BmpImageFile, GifImageFile, JpegImageFile, PpmImageFile)
MID_GREY = 128


class Mask(Document):
    """An image, the way up that a viewer shows it."""

    def __init__(self, path: pathlib.Path) -> None:
        content = read_bytes(path)
        try:
            image = _open(content, is_tga=path.suffix.lower() == ".tga")
            check_cells(*image.size)
            is_light, is_opaque = (_upright(flags, image) for flags in _threshold(image))
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise FormatError(f"it has over the limit of {MAX_CELLS:,} pixels") from None
        # Pillow's warnings are raised in a game that has turned warnings into errors.
        except (OSError, SyntaxError, EOFError, struct.error, UserWarning) as error:
            raise FormatError(f"it is cut off or damaged: {error}") from None
        self._pixels = {"black": is_opaque & ~is_light, "white": is_opaque & is_light}
        if not is_opaque.all():
            self._pixels |= {"opaque": is_opaque, "transparent": ~is_opaque}

    def default_solid(self) -> list[Name] | None:
        """Black, unless there is transparency: that is floor in some masks and void in others."""
        return None if "transparent" in self._pixels else ["black"]

    def choices(self) -> dict[str, list[str]]:
        """The kinds of pixel."""
        return {"pixels": list(self._pixels)}

    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        """Add the pixels of one kind."""
        if name in self._pixels:
            region.add_patch(Patch.of_squares(self._pixels[name], 1))
        return name in self._pixels

    def whole(self) -> Region:
        """Every pixel."""
        region = Region()
        region.add_patch(Patch.of_squares(np.ones(self._pixels["black"].shape, bool), 1))
        return region

    def tile_side(self) -> float:
        """A pixel is one unit wide."""
        return 1


def _open(content: bytes, is_tga: bool) -> Image.Image:
    """Read the header alone.

    `Image.open` would warn of a large picture, which navkit refuses anyway. That warning could
    be silenced only through the filters that the game's threads all share.
    """
    for decoder in (*DECODERS, TgaImageFile) if is_tga else DECODERS:
        with contextlib.suppress(SyntaxError):  # Pillow's word for "not my format"
            return decoder(io.BytesIO(content))
    raise FormatError("it is not a picture of the kinds PNG, BMP, GIF, JPEG, PPM or TGA")


def _threshold(image: Image.Image) -> tuple[BoolArray, BoolArray]:
    """Which pixels are at least mid-grey, and which are at least half opaque."""
    if image.mode.startswith("I"):  # Pillow would clip these 16 bits, not scale them
        greys = np.asarray(image).astype(np.int32)
        return greys >= MID_GREY << 8, greys != image.info.get("transparency", -1)
    if "transparency" in image.info:  # older Pillows apply a colour key only on the way to RGBA
        image = image.convert("RGBA")
    flags = np.asarray(image.convert("LA")) >= MID_GREY
    return flags[..., 0], flags[..., 1]


def _upright(pixels: BoolArray, image: Image.Image) -> BoolArray:
    """Cameras and scanners store pixels as they came, and note in EXIF how to turn them."""
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    pixels = pixels.T if orientation in (5, 6, 7, 8) else pixels
    pixels = pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
    return np.ascontiguousarray(pixels[::-1] if orientation in (3, 4, 7, 8) else pixels)
