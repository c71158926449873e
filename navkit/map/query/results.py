"""The results of `raycast`, `find_nearest` and `find_paths`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

import numpy as np

from navkit.geometry.arguments import FloatArray, Point
from navkit.map.query.path import Path


class Hit(NamedTuple):
    """Where a ray or a moving body is stopped by a wall: the result of `Map.raycast`."""

    point: Point
    """Where the ray ends, or where the body's centre is when it touches the wall."""
    normal: Point
    """A vector of length 1 that points away from the wall."""
    fraction: float
    """The share of the move that was free, from 0 up to 1."""


class Nearest(NamedTuple):
    """The result of `Map.find_nearest`."""

    goal_index: int | None
    """The index of the cheapest goal. None if none can be reached; `path.status` says why."""
    path: Path
    """The path to that goal. It is empty if there is none."""


class Paths(Sequence[Path]):
    """The result of `Map.find_paths`: a sequence of `Path`, in the order asked."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths

    @property
    def lengths(self) -> FloatArray:
        """A new array of the paths' lengths, in map units; `inf` where there is no route."""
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
