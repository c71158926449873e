"""Joins each folder's kernel modules into the Cython source of one extension.

What other folders use goes into a `.pxd` file, with the bodies of inline kernels, so that those
are inlined everywhere. Nothing else does: a change to it would recompile the other folders.
"""

import ast
import builtins
import graphlib
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kernel_compiler.failures import kernels_that_can_raise
from kernel_compiler.rewriting import Rewriter, enlarging_header, is_inline, reserved_arrays
from kernel_compiler.signatures import NATIVE_TYPES, Signatures
from kernel_compiler.sources import (
    NATIVE,
    Definition,
    KernelError,
    Kind,
    Module,
    Package,
    attributes_of,
    kernel_methods,
    names_in,
)

HOME = "navkit._kernels"
PRELUDE = f"cimport cython\nfrom {HOME}.native cimport *\n"
NATIVE_DECLARATIONS = """\
from cpython.bytes cimport PyBytes_FromStringAndSize as bytes_at
from cpython.exc cimport PyErr_CheckSignals as check_signals
from cpython.pythread cimport PyThread_get_thread_ident as thread_id
from cpython.time cimport perf_counter
from libc.math cimport INFINITY, copysignf, fabs, fabsf, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy
cdef extern from *:
    bint unlikely(bint condition) noexcept nogil
""" + "".join(f"ctypedef {form.format(name)}\n" for name, form in NATIVE_TYPES.items())


@dataclass
class Sources:
    """The text of everything that Cython reads to make one extension, by path."""

    name: str
    files: dict[str, str]

    @property
    def main_file(self) -> str:
        return _path(self.name, "pyx")


def _path(extension: str, suffix: str) -> str:
    return f"{extension.replace('.', '/')}.{suffix}"


class Translation:
    """The Cython source of every extension."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._signatures = Signatures(package, kernels_that_can_raise(package))
        self._declared: set[Definition] = set()  # in a `.pxd` file
        self._moved: set[ast.FunctionDef] = set()  # with their bodies
        self._folders: dict[str, list[Module]] = {}
        for module in self._in_import_order():
            self._folders.setdefault(module.folder, []).append(module)
            for definition in self._imported_by(module):
                if definition.module.folder != module.folder:
                    self._declare(definition)
        self._rewritten = {
            module: Rewriter(module, self._signatures, self._declared, self._moved)
            for module in package.compiled
        }

    def extensions(self) -> list[Sources]:
        headers = {folder: self._header(folder) for folder in self._folders}
        lower = {folder: self._lower_folders(folder) for folder in self._folders}
        extensions = []
        for folder in graphlib.TopologicalSorter(lower).static_order():
            lower[folder] = lower[folder].union(*(lower[other] for other in lower[folder]))
            files = {_path(f"{HOME}.native", "pxd"): NATIVE_DECLARATIONS}
            for other in sorted({folder, *lower[folder]}):
                files[_path(f"{HOME}.{other}", "pxd")] = headers[other]
            for module in self._folders[folder]:
                files[_path(module.name, "pxi")] = self._rewritten[module].text
            files[_path(f"{HOME}.{folder}", "pyx")] = self._main(folder)
            extensions.append(Sources(f"{HOME}.{folder}", files))
        return extensions

    def _in_import_order(self) -> list[Module]:
        """The compiled modules, each after those that it imports."""
        modules, order, seen = self._package.modules, list[Module](), set[Module]()

        def visit(module: Module) -> None:
            if module not in seen:
                seen.add(module)
                for source, _ in module.imports.values():
                    if source in modules and source.startswith(f"navkit.{module.folder}."):
                        visit(modules[source])
                place(module)

        def place(module: Module) -> None:
            """Even in a cycle of imports, a base class must come before its subclass."""
            for definition in module.definitions.values():
                base = self._package.base_of(definition)
                if base and base.module is not module:
                    place(base.module)
            if module.is_compiled and module not in order:
                order.append(module)

        for module in self._package.compiled:
            visit(module)
        return order

    def _resolve(self, module: Module, names: Iterable[str]) -> Iterator[Definition]:
        """Those of the names that have a meaning in C."""
        for name in names:
            found = self._package.look_up(module, name)
            if found and found.kind is not Kind.PYTHON:
                yield found

    def _imported_by(self, module: Module) -> Iterator[Definition]:
        return self._resolve(module, module.imports)

    def _declare(self, definition: Definition) -> None:
        if definition in self._declared or not definition.module.is_compiled:
            return
        self._declared.add(definition)
        for kernel in self._kernels_of(definition):
            if is_inline(kernel) and not self._uses_python_globals(definition.module, kernel):
                self._moved.add(kernel)
        for needed in self._needed_to_declare(definition):
            self._declare(needed)

    def _kernels_of(self, definition: Definition) -> Iterable[ast.FunctionDef]:
        """Those that its declaration lists. A base class has declared the overridden ones."""
        if isinstance(definition.node, ast.FunctionDef):
            return [definition.node]
        methods = kernel_methods(definition.node)
        return [each for each in methods if not self._package.overrides(definition, each)]

    def _uses_python_globals(self, module: Module, kernel: ast.FunctionDef) -> bool:
        """Another extension does not have this one's globals."""
        used = {name for statement in kernel.body for name in names_in(statement)}
        used -= {"cython", *vars(builtins)}
        used -= {name for name, (source, _) in module.imports.items() if source == NATIVE}
        used &= {*module.imports, *module.definitions, "np"}
        return len(list(self._resolve(module, used))) < len(used)

    def _needed_to_declare(self, definition: Definition) -> Iterator[Definition]:
        node, parts = definition.node, list[ast.AST]()
        if definition.kind in (Kind.STRUCT, Kind.ARRAY_TYPE):
            parts.append(node)
        elif definition.kind is not Kind.CONSTANT:
            parts += [*getattr(node, "bases", ()), *dict(attributes_of(node)).values()]
            for kernel in self._kernels_of(definition):
                signature = [kernel.args, ast.arg("", kernel.returns)]
                parts += [kernel] if kernel in self._moved else signature
        names = (name for part in parts for name in names_in(part))
        return self._resolve(definition.module, names)

    def _definitions(self, folder: str) -> list[Definition]:
        return [each for module in self._folders[folder] for each in module.definitions.values()]

    def _lower_folders(self, folder: str) -> set[str]:
        imported = (each for module in self._folders[folder] for each in self._imported_by(module))
        return {each.module.folder for each in imported if each.module.is_compiled} - {folder}

    def _header(self, folder: str) -> str:
        """The `.pxd` file."""
        declared = [each for each in self._definitions(folder) if each in self._declared]
        lines = [PRELUDE, *self._cimports(folder, self._needs_of_header(folder))]
        lines += self._data_declarations([*self._needs_of_header(folder), *declared], folder)
        lines += [f"cdef class {each.name}" for each in declared if each.kind is Kind.CLASS]
        for definition in declared:
            if definition.kind is Kind.CLASS:
                lines += self._class_declaration(definition)
            elif isinstance(definition.node, ast.FunctionDef):
                lines.append(self._function_declaration(definition, definition.node))
        return "\n".join(lines) + "\n"

    def _needs_of_header(self, folder: str) -> list[Definition]:
        declared = (each for each in self._definitions(folder) if each in self._declared)
        return [needed for each in declared for needed in self._needed_to_declare(each)]

    def _cimports(self, folder: str, definitions: Iterable[Definition]) -> list[str]:
        return sorted(
            {
                f"from {HOME}.{each.module.folder} cimport {each.name}"
                for each in definitions
                if each.module.is_compiled and each.module.folder != folder
            }
        )

    def _data_declarations(self, definitions: Iterable[Definition], folder: str) -> list[str]:
        """Constants, structs and array types, other than those that come by a `cimport`."""
        own = {d for d in definitions if d.module.folder == folder or not d.module.is_compiled}
        constants = sorted(self._signatures.constant(d) for d in own if d.kind is Kind.CONSTANT)
        lines = ["cdef extern from * nogil:", "    pass", *(f"    {each}" for each in constants)]
        for definition in self._definitions(folder):
            match definition.node:
                case _ if definition not in own:
                    continue
                case ast.Assign(value=ast.Subscript(slice=ast.Name(item))):
                    lines.append(f"ctypedef {item}[::1] {definition.name}")
                case ast.ClassDef() if definition.kind is Kind.STRUCT:
                    lines.append(f"cdef struct {definition.name}:")
                    lines += (f"    {kind} {name}" for name, kind in _fields(definition))
        return lines

    def _class_declaration(self, definition: Definition) -> list[str]:
        decorators, header = self._signatures.class_header(definition)
        members = [
            self._signatures.attribute(definition.module, name, attribute.annotation)
            for name, attribute in attributes_of(definition.node)
        ]
        members += [enlarging_header(definition, each) for each in reserved_arrays(definition)]
        members += [
            self._function_declaration(definition, each) for each in self._kernels_of(definition)
        ]
        return [*decorators, header, textwrap.indent("\n".join(members or ["pass"]), "    ")]

    def _function_declaration(self, owner: Definition, node: ast.FunctionDef) -> str:
        if node in self._moved:
            return self._rewritten[owner.module].moved_text[node]
        final = "@cython.final\n" if self._signatures.is_final(owner, node) else ""
        return final + self._signatures.function(owner, node, has_body=False, is_inline=False)

    def _main(self, folder: str) -> str:
        """The `.pyx` file."""
        modules, definitions = self._folders[folder], self._definitions(folder)
        self._check_names(modules)
        in_header = {*self._needs_of_header(folder), *(self._declared & {*definitions})}
        imported = [each for module in modules for each in self._imported_by(module)]
        private = [each for each in [*imported, *definitions] if each not in in_header]
        lines = [PRELUDE, *self._cimports(folder, imported)]
        lines += self._data_declarations(private, folder)
        lines.append(f"from {NATIVE} import DTYPES, register_struct, stand_in_for")
        lines.append(f"stand_in_for(__name__, {[module.name for module in modules]})")
        constants = {
            each.name: self._package.value_of(each)
            for each in definitions
            if each.kind is Kind.CONSTANT
        }
        lines.append(f"globals().update(eval({repr(constants)!r}))")  # a literal is much more C
        for each in definitions:
            if each.kind is Kind.STRUCT:
                layout = " ".join(f"{name}:{kind}" for name, kind in _fields(each))
                lines.append(f"register_struct({each.name!r}, {layout!r})")
        lines += [f'include "{_path(module.name, "pxi")}"' for module in modules]
        return "\n".join(lines) + "\n"

    def _check_names(self, modules: list[Module]) -> None:
        """The modules of an extension share one namespace, so a name must mean one thing."""
        meanings: dict[str, tuple[object, Module]] = {}
        for module in modules:
            for name in [*module.imports, *module.definitions]:
                meaning = self._package.look_up(module, name) or module.imports[name]
                first, other = meanings.setdefault(name, (meaning, module))
                if first != meaning:
                    node = getattr(module.definitions.get(name), "node", module.tree.body[0])
                    raise KernelError(module, node, f"{name} means something else in {other.name}")


def _fields(struct: Definition) -> list[tuple[str, str]]:
    return [(name, ast.unparse(node.annotation)) for name, node in attributes_of(struct.node)]
