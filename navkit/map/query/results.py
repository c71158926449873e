"""What queries return, other than a single path."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

import numpy as np

from navkit.geometry.arguments import FloatArray, Point
from navkit.map.query.path import Path


class Hit(NamedTuple):
    """Where a ray, or the centre of a moving body, is stopped by a wall."""

    point: Point
    normal: Point
    """Of length 1, pointing away from the wall."""
    fraction: float
    """How much of the way was free, from 0 up to 1."""


class Nearest(NamedTuple):
    """The answer of `find_nearest`."""

    goal_index: int | None
    """None if no goal can be reached; the path's status then says why."""
    path: Path


class Paths(Sequence[Path]):
    """The answers of `find_paths`, in the order asked."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths

    @property
    def lengths(self) -> FloatArray:
        """Each path's length; `inf` where there is no route."""
        return np.array([path.length for path in self._paths], dtype=np.float64)

    def __len__(self) -> int:
        return len(self._paths)

    def __iter__(self) -> Iterator[Path]:
        return iter(self._paths)

    @overload
    def __getitem__(self, index: int) -> Path: ...
    @overload
    def __getitem__(self, index: slice) -> "Paths": ...
    def __getitem__(self, index: int | slice) -> "Path | Paths":
        return Paths(self._paths[index]) if isinstance(index, slice) else self._paths[index]

    def __repr__(self) -> str:
        return f"<Paths: {sum(map(bool, self._paths))} of {len(self)} found>"
