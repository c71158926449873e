"""A picture as a mask: each pixel is a cell."""

import io
import warnings

import numpy as np
from PIL import Image, UnidentifiedImageError

from navkit.errors import FormatError
from navkit.formats.lattices import Patch
from navkit.formats.layers import Document
from navkit.formats.level import MAX_CELLS, Name, check_cells
from navkit.formats.regions import Region

KINDS = ("PNG", "BMP", "GIF", "JPEG", "PPM")
HALF = 128


class Mask(Document):
    def __init__(self, content: bytes) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # the size is checked here instead
                image = Image.open(io.BytesIO(content), formats=KINDS)
                check_cells(*image.size)
                if image.mode.startswith("I"):  # Pillow would clip these 16 bits, not scale them
                    is_light = np.asarray(image) >= HALF << 8
                    is_opaque = np.ones_like(is_light)
                else:
                    is_light, is_opaque = np.moveaxis(np.asarray(image.convert("LA")) >= HALF, 2, 0)
        except Image.DecompressionBombError:
            raise FormatError(f"it has over the limit of {MAX_CELLS:,} pixels") from None
        except UnidentifiedImageError:
            raise FormatError(f"it is not a picture of the kinds {', '.join(KINDS)}") from None
        except (OSError, SyntaxError) as error:
            raise FormatError(f"it is cut off or damaged: {error}") from None
        self._pixels = {"black": is_opaque & ~is_light, "white": is_opaque & is_light}
        if not is_opaque.all():
            self._pixels |= {"opaque": is_opaque, "transparent": ~is_opaque}

    def default_solid(self) -> list[Name] | None:
        """Transparency marks the floor in some masks and the void in others."""
        return None if "transparent" in self._pixels else ["black"]

    def choices(self) -> dict[str, list[str]]:
        return {"pixels": list(self._pixels)}

    def select(self, name: str, region: Region, is_solid: bool) -> bool:
        if name in self._pixels:
            region.add_patch(Patch.of_squares(self._pixels[name], 1))
        return name in self._pixels

    def whole(self) -> Region:
        region = Region()
        region.add_patch(Patch.of_squares(np.ones(self._pixels["black"].shape, bool), 1))
        return region

    def tile_side(self) -> float:
        return 1
