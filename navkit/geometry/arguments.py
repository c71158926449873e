"""The types that public calls take and return, and checks on the arrays that a game passes in.

Kernels do not check their indexes, so every public call checks its arguments first. Each `as_`
function returns the value in the form that navkit uses, or raises an `InputError` that calls the
argument by `name`. The compiled checks on single numbers and points are in `scalars` and
`positions`.
"""

import operator
import pathlib
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from navkit.errors import InputError
from navkit.geometry.scalars import LARGEST_NUMBER, are_in_range

Point: TypeAlias = tuple[float, float, *tuple[Any, ...]]
"""A point or vector that navkit returns: two floats, or three on a 3D mesh.

Which it is may depend on a file, so a type checker lets it be assigned to a pair or to a triple.
"""
Number: TypeAlias = float
"""`float`, for compiled methods. Cython would convert a `float` before navkit could check it."""
PointLike: TypeAlias = Iterable[float]
"""A point that a game passes in: a tuple, a list, an array, or an engine's own vector."""
PointsLike: TypeAlias = Iterable[Iterable[float]]
"""Several such points, or an array with a row for each."""
AreaCosts: TypeAlias = Mapping[str, float]
"""What a unit of length costs in the areas of each name. `math.inf` forbids them."""

PathAlgorithm: TypeAlias = Literal[
    "auto", "exact", "astar", "jps", "dijkstra", "bfs", "greedy", "theta", "hierarchical"
]
"""A mesh has the first three. A grid has all but "exact"."""
GridHeuristic: TypeAlias = Literal[
    "auto", "manhattan", "octile", "chebyshev", "euclidean", "landmarks"
]
FieldAlgorithm: TypeAlias = Literal["auto", "dijkstra"]
UpAxis: TypeAlias = Literal["y", "z"]

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]

# NumPy converts these by itself. Any other iterable, such as a generator, is listed first.
READ_AS_THEY_ARE = (np.ndarray, list, tuple, float, int, str, bytes)


def as_floats(values: Any, name: str) -> FloatArray:
    """A new array of any shape, whose numbers are all finite and within `LARGEST_NUMBER`."""
    try:
        is_lazy = not isinstance(values, READ_AS_THEY_ARE) and isinstance(values, Iterable)
        raw = np.asarray(list(values) if is_lazy else values)
        if raw.dtype.kind not in "fiubO" or values is None:
            raise TypeError
        array = raw.astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{name} must be numbers, in rows of equal length, not {reprlib.repr(values)}"
        ) from None
    if not are_in_range(array.ravel()):
        is_sound = np.abs(array) <= LARGEST_NUMBER
        index = np.argwhere(~np.atleast_1d(is_sound))[0][0]
        where = f"{name}[{index}]" if array.ndim else name
        raise InputError(
            f"{where} must be finite and within ±{LARGEST_NUMBER:g}, "
            f"not {np.atleast_1d(array)[index].tolist()}"
        )
    return array


def as_points(values: object, name: str, count: int | None = None, *, up: int = 0) -> FloatArray:
    """An (n, 2) array, or (n, 3) if an axis is `up`; with `count` rows if that is given."""
    width = 3 if up else 2
    array = as_floats(values, name)
    if array.shape == (0,):
        array = array.reshape(0, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise InputError(
            f"{name} must be points, of shape (n, {width}), not of shape {array.shape}"
        )
    if count is not None and len(array) != count:
        raise InputError(f"{name} must have {count} points, not {len(array)}")
    return array


def as_faces(faces: Iterable[Iterable[int]], vertex_count: int) -> IntArray:
    """Check the `faces` argument, and return it as an (n, 3) array."""
    corners = as_floats(faces, "faces")
    if corners.ndim != 2 or corners.shape[1] != 3:
        raise InputError(f"faces must be of shape (n, 3), not {corners.shape}")
    is_wrong = (corners < 0) | (corners >= vertex_count) | (corners != np.floor(corners))
    if is_wrong.any():
        face, corner = np.argwhere(is_wrong)[0]
        raise InputError(
            f"faces[{face}] indexes vertex {corners[face, corner]:g}, "
            f"but there are {vertex_count} vertices, counted from 0"
        )
    return corners.astype(np.intp)


def as_sizes(values: object, name: str, count: int, *, zero_allowed: bool = False) -> FloatArray:
    """One positive number for each of `count` things, from a scalar or a sequence."""
    array = as_floats(values, name)
    if array.shape not in ((), (count,)):
        raise InputError(f"{name} must be one number or {count}, not of shape {array.shape}")
    least = array.min(initial=1) if array.ndim else float(array)
    if least < 0 or (least == 0 and not zero_allowed):
        need = "zero or more" if zero_allowed else "above zero"
        raise InputError(f"{name} must be {need}, not {least}")
    return np.full(count, array)


def as_count(value: Any, name: str, least: int = 0, most: int = 1 << 62) -> int:
    """A whole number from `least` to `most`, inclusive."""
    try:
        count = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {reprlib.repr(value)}") from None
    if count < least:
        raise InputError(f"{name} must be at least {least:,}, not {count:,}")
    if count > most:
        raise InputError(f"{name} must be at most {most:,}, not {count:,}")
    return count


def as_path(file: Any) -> pathlib.Path:
    """The path of a file, from a string or any path-like object."""
    try:
        path = pathlib.Path(file)
    except TypeError:
        raise InputError(f"file must be a path, not {type(file).__name__}") from None
    if "\0" in str(path):
        raise InputError(f"file must be a path, not {str(path)!r}")
    return path
