"""Makes chosen allocations of arrays fail, through NumPy's own hook for allocators (NEP 49)."""

import contextlib
import ctypes
import sys
import threading
from ctypes import POINTER, PYFUNCTYPE, c_char_p, c_size_t, c_void_p, py_object

import numpy as np

SET_HANDLER, DEFAULT_HANDLER = 304, 306  # their places in NumPy's C interface
CAPSULE_NAME = b"mem_handler"
Malloc = PYFUNCTYPE(c_void_p, c_void_p, c_size_t)
Calloc = PYFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)


class Handler(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        *((name, c_void_p) for name in ("context", "malloc", "calloc", "realloc", "free")),
    )


class Scarcity:
    """Counts allocations, and refuses those whose numbers are in `refused`."""

    def __init__(self):
        self.count, self.refused = 0, ()
        python = ctypes.pythonapi
        content = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", python))
        wrap = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", python))
        table = ctypes.cast(content(np._core._multiarray_umath._ARRAY_API, None), POINTER(c_void_p))
        self._set_handler = PYFUNCTYPE(py_object, py_object)(table[SET_HANDLER])
        usual = content(py_object.from_address(table[DEFAULT_HANDLER]).value, CAPSULE_NAME)
        self._handler = handler = Handler.from_buffer_copy(Handler.from_address(usual))
        self._hooks = self._hook(Malloc, handler.malloc), self._hook(Calloc, handler.calloc)
        handler.malloc, handler.calloc = (ctypes.cast(hook, c_void_p) for hook in self._hooks)
        self._capsule = wrap(ctypes.addressof(handler), CAPSULE_NAME, None)
        python.Py_IncRef(py_object(self))  # arrays point to the handler until the process ends

    def _hook(self, kind, address):
        usual = kind(address)

        def allocate(*arguments):
            self.count += 1
            return None if self.count in self.refused else usual(*arguments)

        return kind(allocate)

    def _enter_thread(self, *event):
        """Each thread has a handler of its own."""
        self._set_handler(self._capsule)
        sys.setprofile(None)

    @contextlib.contextmanager
    def refusing(self, numbers):
        """Allocations are numbered from 1, in this thread and in those that it starts."""
        self.count, self.refused = 0, numbers
        before = self._set_handler(self._capsule)
        threading.setprofile(self._enter_thread)
        try:
            yield
        finally:
            threading.setprofile(None)
            self._set_handler(before)
            self.refused = ()
