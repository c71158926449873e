"""`Grid.walkable` and `Grid.cost`: views that read like NumPy arrays, and edit when assigned to."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike, NDArray

from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.grid.arguments import as_costs, as_states
from navkit.grid.arrays import GridArrays, without_border
from navkit.grid.edit.patcher import CellValues


class CellOwner(Protocol):
    """What a view needs of its `Grid` or `HexGrid`. Cells are given by their numbers."""

    @property
    def _arrays(self) -> GridArrays: ...

    def _repair(self) -> None:
        """Finish taking back an edit that has failed."""

    def _write_walkable(self, cells: IntArray, values: CellValues) -> None: ...

    def _write_costs(self, cells: IntArray, values: CellValues) -> None: ...


class CellArray(NDArrayOperatorsMixin, ABC):
    """One value for each cell of a grid, indexed `[row, column]` like a NumPy array.

    Assigning with an index, a slice or a mask edits the grid. Whatever only reads an array works
    too, such as `sum()`, comparisons and arithmetic. `np.array(view)` makes a copy.

    Raises:
        InputError: An index is off the grid, or the values do not fit. Nothing is changed.
    """

    _name: ClassVar[str]  # of the grid's property, for messages

    def __init__(self, owner: CellOwner) -> None:
        self._owner, self._arrays = owner, owner._arrays
        self.shape = self._arrays.rows, self._arrays.columns
        """The numbers of rows and columns."""

    @abstractmethod
    def _read(self) -> CellValues:
        """Return the present values, with the border."""

    @abstractmethod
    def _check(self, values: ArrayLike) -> CellValues:
        """Convert what the game has assigned, or raise `InputError`."""

    @abstractmethod
    def _write(self, cells: IntArray, values: CellValues) -> None:
        """Edit the grid, with one value for each cell number."""

    def __getitem__(self, key: Any) -> Any:
        """Read one cell or many. A slice is a read-only view."""
        self._owner._repair()
        values = without_border(self._read())
        values.flags.writeable = False
        return self._pick(values, key)

    def __setitem__(self, key: Any, values: ArrayLike) -> None:
        cells = np.asarray(
            self._pick(self._arrays.row_numbers, key) + self._arrays.column_numbers[key]
        )
        checked = self._check(values)
        fitted = np.empty(cells.shape, checked.dtype)
        try:
            fitted[...] = checked
        except ValueError:
            raise InputError(
                f"those cells of {self._name} have the shape {cells.shape}, not {checked.shape}"
            ) from None
        self._owner._repair()
        self._write(cells.reshape(-1), fitted.reshape(-1))

    def _pick(self, array: NDArray[np.generic], key: Any) -> Any:
        try:
            return array[key]
        except (IndexError, TypeError, ValueError):
            raise InputError(
                f"{self._name}[row, column] has {self.shape[0]} rows and {self.shape[1]} columns, "
                f"and no {reprlib.repr(key)}"
            ) from None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> CellValues:
        return np.array(self[...], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, CellArray) for out in options.get("out", ())):
            raise InputError(f"edit a grid's {self._name} by assigning to it with an index")
        arrays = [given[...] if isinstance(given, CellArray) else given for given in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        """Forward whatever reads an array, such as `sum` or `dtype`."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self[...], name)

    def __iter__(self) -> Iterator[CellValues]:
        yield from self[...]

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<a grid's {self._name}\n{self[...]}>"


class WalkableArray(CellArray):
    """`Grid.walkable`: true where the game has put ground. Obstacles do not show here."""

    _name = "walkable"

    def _read(self) -> BoolArray:
        return self._arrays.walkable

    def _check(self, values: ArrayLike) -> BoolArray:
        return as_states(values)

    def _write(self, cells: IntArray, values: CellValues) -> None:
        self._owner._write_walkable(cells, values)


class CostArray(CellArray):
    """`Grid.cost`: each cell's own cost, before that of its area multiplies it."""

    _name = "cost"

    def _read(self) -> FloatArray:
        return self._arrays.costs()

    def _check(self, values: ArrayLike) -> FloatArray:
        return as_costs(values)

    def _write(self, cells: IntArray, values: CellValues) -> None:
        if not self._arrays.is_uniform or (values != self._arrays.min_cost).any():
            self._owner._write_costs(cells, values)
