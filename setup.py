"""Compiles the kernels into the one extension, `navkit._kernels`.

For the tests, NAVKIT_CHECKED=1 builds it with every array index checked, and NAVKIT_SANITIZED=1
with none checked but under AddressSanitizer.
"""

import ast
import contextlib
import io
import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("NAVKIT_CHECKED") == "1"
SANITIZED = os.environ.get("NAVKIT_SANITIZED") == "1"
GENERATED = Path("build", "checked" if CHECKED else "sanitized" if SANITIZED else "release")
ROOMS = ("geometry", "search", "space", "navmesh", "grid", "fields", "steering", "graphs")
NUMPY_TYPES = {"f64": "f8", "f32": "f4", "i32": "i4", "i64": "i8", "u8": "u1", "u64": "u8"}

GCC_FLAGS = [
    "-O1" if CHECKED else "-O0" if SANITIZED else "-O3",
    "-g0",
    "-ffp-contract=off",  # fused multiply-add would give other corners on other processors
    "-fno-math-errno",  # this and the next let loops with square roots and choices vectorise
    "-fno-trapping-math",
    "-fno-tree-slp-vectorize",  # packing a point into one register costs more than it saves
    # In a file this large, the compiler's own allowance for inlining runs out.
    "-DCYTHON_INLINE=__inline__ __attribute__((always_inline))",
]
if CHECKED:
    GCC_FLAGS.append("-w")  # a failed check returns no value, which the compiler remarks on
if SANITIZED:
    GCC_FLAGS += ["-fsanitize=address", "-g1"]  # its library is preloaded, and not linked
MSVC_FLAGS = ["/O2", "/fp:precise"]


def declare(statement: ast.stmt) -> list[str]:
    """Restate one constant, struct or array type of a `records.py` for Cython and NumPy."""
    match statement:
        case ast.Assign([ast.Name(name)], ast.Subscript(ast.Name("Array"), ast.Name(item))):
            return [f"ctypedef {item}[::1] {name}"]
        case ast.Assign([ast.Name(name)], value):
            return [f"cdef enum: {name} = {ast.unparse(value)}"]
        case ast.ClassDef(name=name, body=body):
            fields = [(f.target.id, f.annotation.id) for f in body if isinstance(f, ast.AnnAssign)]
            layout = ", ".join(f"({field!r}, DTYPES[{kind!r}])" for field, kind in fields)
            return [
                f"cdef struct {name}:",
                *(f"    {kind} {field}" for field, kind in fields),
                f"DTYPES[{name!r}] = np.dtype([{layout}], align=True)",
            ]
    return []


def write_records() -> None:
    lines = [f"DTYPES = {NUMPY_TYPES!r}"]
    for room in ROOMS:
        source = Path("navkit", room, "records.py").read_text(encoding="utf-8")
        for statement in ast.parse(source).body:
            lines += declare(statement)
    target, text = GENERATED / "records.pxi", "\n".join(lines) + "\n"
    GENERATED.mkdir(parents=True, exist_ok=True)
    if not target.exists() or target.read_text() != text:
        target.write_text(text)


def translate() -> list[Extension]:
    extension = Extension(
        "navkit._kernels",
        ["navkit/_kernels.pyx"],
        extra_compile_args=MSVC_FLAGS if sys.platform == "win32" else GCC_FLAGS,
    )
    directives = {
        "language_level": 3,
        "infer_types": True,
        "cdivision": True,
        "wraparound": False,
        "auto_pickle": False,
        "boundscheck": CHECKED,
        "initializedcheck": CHECKED,
        "show_performance_hints": not CHECKED,
    }
    remarks = io.StringIO()
    try:
        with contextlib.redirect_stderr(remarks):
            extensions = cythonize(
                extension,
                build_dir=str(GENERATED),
                include_path=[str(GENERATED)],
                compiler_directives=directives,
            )
    finally:
        sys.stderr.write(remarks.getvalue())
    if "performance hint" in remarks.getvalue():
        sys.exit("A kernel takes the GIL on every call: see the performance hint above.")
    return extensions


write_records()
setup(ext_modules=translate(), options={"build": {"build_base": str(GENERATED)}})
