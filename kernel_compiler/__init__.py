"""Compiles navkit's kernels, the Python modules that hold its hot loops, into extensions.

Each top-level folder of navkit becomes one extension, so that the folders compile side by side
and a change recompiles only its own. In reading order:

- `sources` parses the package and finds what each module defines and imports.
- `signatures` turns annotations into C types, and `failures` finds the kernels that can raise.
- `rewriting` restates one module for Cython, keeping its line numbers.
- `extensions` joins a folder's modules, and declares what other folders use of them.
- `command` is the setuptools command that runs Cython and the C compiler.

`navkit/native.py` describes the same things from the side of someone who writes a kernel.
"""
