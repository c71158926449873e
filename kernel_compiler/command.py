"""The setuptools command that runs Cython and the C compiler on the kernels.

The environment variable NAVKIT_BUILD chooses the kind of build:

- `release`, the default, is what users get.
- `quick` is barely optimised, for daily work. It gives the same results.
- `checked` checks every array index, and `sanitized` runs under AddressSanitizer.

Both steps keep their output in `build/cache` under a digest of their input, so only an extension
whose own text has changed is compiled again.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from setuptools import Extension
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, OptionError

from kernel_compiler import c_code
from kernel_compiler.extensions import HOME, Sources, Translation
from kernel_compiler.sources import Package

KIND = os.environ.get("NAVKIT_BUILD", "release")
CACHE = Path("build", "cache")
# The other kinds compile the same C as a release, with other flags.
C_FOLDER = Path("build", "checked" if KIND == "checked" else "release")
SHARED = f"{HOME}.shared"  # Cython's own support code, compiled once for all the extensions
GCC_FLAGS = {
    "release": ["-O3"],
    "quick": ["-Og"],
    "checked": ["-Og"],
    "sanitized": ["-O0", "-fsanitize=address", "-g1"],  # its library is preloaded, and not linked
}
COMMON_GCC_FLAGS = [
    "-g0",
    "-w",  # nobody can act on a warning about generated code
    "-ffp-contract=off",  # fused multiply-add would give other corners on other processors
    "-fno-math-errno",  # this and the next let loops with square roots and choices vectorise
    "-fno-trapping-math",
    "-fno-tree-slp-vectorize",  # packing a point into one register costs more than it saves
]
GCC_INLINE = "-DKERNEL_INLINE=__inline__ __attribute__((always_inline))"
MSVC_FLAGS = ["/O2", "/fp:precise", "/DKERNEL_INLINE=__forceinline"]
DIRECTIVES = {
    "language_level": 3,
    "infer_types": True,
    "cdivision": True,
    "wraparound": False,
    "auto_pickle": False,
    "emit_code_comments": False,
    "boundscheck": KIND == "checked",
    "initializedcheck": KIND == "checked",
    "show_performance_hints": False,  # `c_code` mends the one thing that they point to
}


class KernelExtension(Extension):
    def __init__(self, cython_sources: Sources) -> None:
        super().__init__(cython_sources.name, [])
        self.cython_sources = cython_sources


def kernel_extensions() -> list[Extension]:
    """The largest come first, so that no core is left waiting for one at the end."""
    if KIND not in GCC_FLAGS:
        raise OptionError(f"NAVKIT_BUILD is {KIND!r}, and must be one of {', '.join(GCC_FLAGS)}")
    sources = [*Translation(Package(Path("navkit"))).extensions(), Sources(SHARED, {})]
    sources.sort(key=lambda each: -sum(len(t) for p, t in each.files.items() if p.endswith("pxi")))
    return [KernelExtension(each) for each in sources]


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel, self.force = self.parallel or os.cpu_count(), True

    def build_extensions(self) -> None:
        if not getattr(self.compiler, "initialized", True):
            self.compiler.initialize()  # MSVC looks for its tools once, and not on several threads
        super().build_extensions()

    def build_extension(self, ext: Extension) -> None:
        assert isinstance(ext, KernelExtension)
        sources = ext.cython_sources
        cython_input = sources, DIRECTIVES, version("Cython")
        generated = _cached(cython_input, ".c", lambda target: _run_cython(sources, target))
        c_file = C_FOLDER.joinpath(*ext.name.split(".")).with_suffix(".c")
        code = c_code.adjusted(generated.read_text(encoding="utf-8"))
        c_file.parent.mkdir(parents=True, exist_ok=True)
        c_file.write_text(code, encoding="utf-8")
        ext.sources, ext.extra_compile_args = [str(c_file)], self._flags()
        library = Path(self.get_ext_fullpath(ext.name))

        def compile_c(target: Path) -> None:
            print(f"Compiling {ext.name} ({KIND})", flush=True)
            build_ext.build_extension(self, ext)
            shutil.copy(library, target)

        toolchain = getattr(self.compiler, "compiler_so", None), sysconfig.get_platform()
        c_input = code, ext.extra_compile_args, toolchain, sys.version, library.name
        _install(_cached(c_input, library.suffix, compile_c), library)

    def _flags(self) -> list[str]:
        if self.compiler.compiler_type == "msvc":
            return MSVC_FLAGS
        return [*COMMON_GCC_FLAGS, *GCC_FLAGS[KIND], *([GCC_INLINE] if KIND == "release" else [])]


def _cached(inputs: object, suffix: str, make: Callable[[Path], None]) -> Path:
    """The file that `make` writes for these inputs. It is called only the first time."""
    file = CACHE / (hashlib.sha256(repr(inputs).encode()).hexdigest()[:24] + suffix)
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = file.with_stem(f"{file.stem}-{os.getpid()}").resolve()
        make(draft)
        draft.replace(file)
    return file


def _install(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # writing into a library would crash whoever has it loaded
    shutil.copy(source, target)


def _run_cython(sources: Sources, target: Path) -> None:
    if sources.name == SHARED:
        arguments = ["--generate-shared", "shared.c"]
    else:
        directives = ",".join(f"{name}={value}" for name, value in DIRECTIVES.items())
        arguments = ["-X", directives, "-I", ".", "--shared", SHARED, "--module-name", sources.name]
        arguments += [sources.main_file, "-o", "shared.c"]
    with tempfile.TemporaryDirectory() as folder:
        for path, text in sources.files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(text, encoding="utf-8")
        command = [sys.executable, "-m", "cython", *arguments]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        remarks = result.stderr.replace(".pxi:", ".py:")
        if result.returncode != 0:
            raise CompileError(f"Cython cannot compile {sources.name}:\n{remarks}")
        sys.stderr.write(remarks)
        shutil.copy(Path(folder, "shared.c"), target)
