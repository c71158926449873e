# What kernels use of Cython directly, as a type checker should see it.
from contextlib import AbstractContextManager
from typing import TypeVar

_T = TypeVar("_T")

nogil: AbstractContextManager[None, None]

def address(value: _T) -> _T: ...
def cast(kind: type[_T], value: object) -> _T: ...
def sizeof(kind: type) -> int: ...
