"""Reading what a map's `save` wrote, for the `load` of any kind of map."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from navkit.errors import InputError
from navkit.formats.files import blaming, read_bytes
from navkit.formats.reading import File, read_level
from navkit.geometry.arguments import as_path
from navkit.map.map import Map
from navkit.map.saving.archive import unpack
from navkit.map.saving.map_file import is_saved_map, read_map

Kind = TypeVar("Kind", bound=Map)


def load_saved(kind: type[Kind], file: File, options: Mapping[str, object]) -> Kind | None:
    """None if the file is of any other format."""
    path = as_path(file)
    if not is_saved_map(path):
        return None
    defaults = {**(read_level.__kwdefaults__ or {}), **(kind.load.__kwdefaults__ or {})}  # type: ignore[attr-defined]
    for name, value in options.items():
        if isinstance(value, np.ndarray) or (value != defaults.get(name) and value != {}):
            raise InputError(f"{name} is for level files, and {path} is a saved map")
    with blaming(path):
        return read_map(kind, unpack(read_bytes(path), "map"))
