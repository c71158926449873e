"""What the kernels' C names mean to a reader and a type checker.

`_kernels.pyx` gives the same names their C meaning. Kernels only ever run compiled.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, dataclass_transform

T = TypeVar("T")

f64 = float
f32 = float
i32 = int
i64 = int
u8 = int
u64 = int
Bool = bool
Anything: Any = object  # for `cython.declare`


class Array(Protocol[T]):
    """A contiguous C array; `base` is the NumPy array that owns its memory."""

    @property
    def base(self) -> Any: ...
    @property
    def shape(self) -> tuple[Any, ...]: ...
    def __getitem__(self, index: int, /) -> T: ...
    def __setitem__(self, index: int, value: T, /) -> None: ...


@dataclass_transform()
class Struct:
    """Base of the classes in a `records.py`, which setup.py turns into C structs and dtypes."""


Bytes = Array[u8]
Words = Array[u64]
Floats = Array[f64]
ShortFloats = Array[f32]
Ints = Array[i32]
LongInts = Array[i64]
# 132 numbers held inside their object, where nothing can alias them and loops vectorise.
Lanes = Array[f32]
IntLanes = Array[i32]
Address = bytes  # a pointer to bytes

DTYPES: dict[str, Any] = {}  # by type name
INFINITY = math.inf
copysignf = math.copysign
fabs = math.fabs
fabsf = math.fabs
sqrt = math.sqrt
sqrtf = math.sqrt
perf_counter = time.perf_counter
thread_id = threading.get_ident
memcpy: Callable[[Any, Any, int], None]
bytes_at: Callable[[Address, int], bytes]  # a copy of that many


def check_signals() -> None:
    """Raise KeyboardInterrupt if Ctrl-C has been pressed."""
