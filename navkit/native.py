"""The vocabulary of kernels: the hot loops, which are written in Python and compiled to C.

A module is compiled if it imports anything from here, and then never runs as plain
Python. Import from it as from any other module. Inside one:

- `@kernel` makes a function, a method or a class a C one.
- Annotations are C types. A local without one takes the type of its first value.
- `NAME = 0.5` at the top of any module is a C constant: an `f64`, or an `i32` if it is whole,
  unless it is annotated. Arithmetic is C's, so `1 / 32` inside a kernel is 0.
- Indexes are not checked in a release build, so public calls must check their arguments.
- The compiled modules of one top-level folder share a namespace. The build reports any clash.

The types and C functions below stand here for readers and type checkers. `kernel_compiler/` gives
the same names their meaning in C.
"""

import math
import sys
import threading
import time
from collections.abc import Callable
from typing import Annotated, Any, Protocol, TypeAlias, TypeVar, dataclass_transform, overload

import numpy as np

T = TypeVar("T")

f64 = float
f32 = float
i32 = int
i64 = int
u8 = int
u64 = int
Bool = bool

Pointer: TypeAlias = Annotated[T, "pointer"]
"""What `cython.address` returns. One into an array is void once that array has grown."""
Readable: TypeAlias = Annotated[T, "readable"]
"""An attribute of a kernel class that plain Python may read. It cannot see the others."""
Writable: TypeAlias = Annotated[T, "writable"]
"""An attribute of a kernel class that plain Python may read and set."""


class Array(Protocol[T]):
    """A contiguous C array. `base` is the NumPy array that owns its memory."""

    @property
    def base(self) -> Any: ...
    @property
    def shape(self) -> tuple[Any, ...]: ...
    def __getitem__(self, index: int, /) -> T: ...
    def __setitem__(self, index: int, value: T, /) -> None: ...


@dataclass_transform()
class Struct:
    """The base of a C struct. Its NumPy dtype is in `DTYPES`, under the name of the class."""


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

DTYPES: dict[str, Any] = {
    "f64": "f8",
    "f32": "f4",
    "i32": "i4",
    "i64": "i8",
    "u8": "u1",
    "u64": "u8",
}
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
check_signals: Callable[[], None]  # raises KeyboardInterrupt if Ctrl-C has been pressed

reserve: Callable[[Array[Any], int], None]
"""`reserve(self.items, count)` makes room for `count` items. It is the one way to grow an array.

It costs one comparison unless the array is too small. The old items are kept, and the new ones are
zero. If memory has run out, it raises `MemoryError` and leaves the array as it was.
"""


@overload
def kernel(definition: T, /) -> T: ...
@overload
def kernel(
    *,
    inline: bool = False,
    gil: bool = False,
    takes_gil: bool = False,
    public: bool = False,
    gc: bool = True,
) -> Callable[[T], T]: ...
def kernel(*definition: object, **options: bool) -> object:
    """Compile a function, a method or a class to C.

    A plain `@kernel` function runs without the GIL, cannot touch Python objects, and can be called
    only by compiled code. A class keeps its annotated attributes in a C struct.

    Args:
        inline: The function is always inlined, also in other folders.
        gil: The function may use Python objects, and its caller must hold the GIL.
        takes_gil: The function may use Python objects, and takes the GIL itself. It is for the
            rare branch of a plain kernel.
        public: Like `gil`, and plain Python can call the function too.
        gc: False hides a class's instances from the cycle collector, which makes them cheaper.
    """
    raise ImportError("this module has changed since it was compiled: run `make build`")


def register_struct(name: str, layout: str) -> None:
    """An extension calls this for each of its structs, with fields such as `"x:f64 y:f64"`."""
    fields = (field.split(":") for field in layout.split())
    DTYPES[name] = np.dtype([(field, DTYPES[kind]) for field, kind in fields], align=True)


def stand_in_for(extension: str, modules: list[str]) -> None:
    """An extension calls this, so that importing a module compiled into it finds the extension."""
    sys.modules.update(dict.fromkeys(modules, sys.modules[extension]))
