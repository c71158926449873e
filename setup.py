"""Compiles the kernels. `kernel_compiler/command.py` lists the kinds of build."""

import sys
from pathlib import Path

from setuptools import setup

sys.path.insert(0, str(Path(__file__).parent))  # pip does not put this folder on the path

from kernel_compiler.command import KIND, BuildKernels, kernel_extensions

setup(
    ext_modules=kernel_extensions(),
    cmdclass={"build_ext": BuildKernels},
    options={"build": {"build_base": f"build/{KIND}"}},
)
