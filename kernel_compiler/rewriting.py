"""Restates one kernel module for Cython. Every statement stays on its line.

So Cython's errors and Python's tracebacks point at the right line of the real source.
"""

import ast
import textwrap
from collections.abc import Container, Iterator

from kernel_compiler.signatures import Signatures
from kernel_compiler.sources import (
    NATIVE,
    Definition,
    KernelError,
    Kind,
    Module,
    attributes_of,
    is_for_type_checkers,
    kernel_methods,
    kernel_options,
)

# What `navkit/native.py` has that is a Python object at run time.
NATIVE_OBJECTS = {"DTYPES"}


def reserved_arrays(definition: Definition) -> list[str]:
    """The attributes that a class passes to `reserve`. Each gets a method that enlarges it."""
    return sorted({array for _, array, _ in _reservations(definition.module, definition.node)})


def enlarging_header(definition: Definition, array: str) -> str:
    return f"cdef int {_enlarger(definition, array)}(self, i64 count) except -1 with gil"


def _enlarger(definition: Definition, array: str) -> str:
    return f"_enlarge_{definition.name}_{array.replace('.', '_')}"


def is_inline(node: ast.FunctionDef) -> bool:
    return bool((kernel_options(node) or {}).get("inline"))


class Rewriter:
    """`declared` holds the definitions that the extension's `.pxd` file declares, and `moved`
    the inline kernels whose bodies are there as well.
    """

    def __init__(
        self,
        module: Module,
        signatures: Signatures,
        declared: Container[Definition],
        moved: Container[ast.FunctionDef],
    ) -> None:
        self._module, self._signatures = module, signatures
        self._declared, self._moved = declared, moved
        self._lines = module.text.split("\n")
        self.moved_text: dict[ast.FunctionDef, str] = {}
        for node in module.tree.body:
            if isinstance(node, ast.ImportFrom):
                self._replace(node, self._python_imports(node))
            elif is_for_type_checkers(node) or _is_docstring(node):
                self._replace(node, "")
        classes = []
        for definition in module.definitions.values():
            if definition.kind is Kind.CLASS:
                self._rewrite_class(definition)
                classes.append(definition)
            elif definition.kind is Kind.FUNCTION:
                assert isinstance(definition.node, ast.FunctionDef)
                self._rewrite_function(definition, definition.node)
            elif definition.kind is not Kind.PYTHON:
                self._replace(definition.node, "")  # `extensions` declares it ahead of all code
            elif isinstance(definition.node, ast.AnnAssign):
                self._type_global(definition, definition.node)
        for definition in classes:
            self._add_enlarging_methods(definition)
        text = "\n".join(self._lines)
        self.text = text.replace("Pointer[", "cython.pointer[")

    def _replace(self, node: ast.stmt, text: str) -> None:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        self._replace_lines(first, node.end_lineno or first, [" " * node.col_offset + text])

    def _replace_lines(self, first: int, last: int, lines: list[str]) -> None:
        padding = [""] * (last - first + 1 - len(lines))
        self._lines[first - 1 : last] = [*(line.rstrip() for line in lines), *padding]

    def _replace_header(self, node: ast.FunctionDef | ast.ClassDef, lines: list[str]) -> None:
        first = min(decorator.lineno for decorator in node.decorator_list)
        body = node.body[0]
        last = min(each.lineno for each in [body, *getattr(body, "decorator_list", ())]) - 1
        if last < node.lineno:
            raise KernelError(self._module, node, "a kernel's body must start on a new line")
        self._replace_lines(first, last, [" " * node.col_offset + line for line in lines])

    def _python_imports(self, node: ast.ImportFrom) -> str:
        """What is left of an import once the C names, and this extension's own, are taken out."""
        package, kept = self._signatures.package, []
        for alias in node.names:
            found = package.look_up(self._module, alias.asname or alias.name)
            if found and (found.module.is_compiled or found.kind is Kind.CONSTANT):
                if alias.asname:
                    raise KernelError(self._module, node, f"{alias.name} cannot be renamed")
                if found.kind is Kind.PYTHON and found.module.folder != self._module.folder:
                    kept.append(alias)
            elif node.module != NATIVE or alias.name in NATIVE_OBJECTS:
                kept.append(alias)
        if not kept or node.module == "__future__":
            return ""
        return ast.unparse(ast.ImportFrom(node.module, kept, node.level))

    def _type_global(self, definition: Definition, node: ast.AnnAssign) -> None:
        """`NAME: Final[T] = value` is a C variable, which is quicker to read than a global."""
        match node:
            case ast.AnnAssign(_, ast.Subscript(ast.Name("Final"), inner), ast.expr() as value):
                kind = self._signatures.c_type(self._module, inner)
                self._replace(node, f"cdef {kind} {definition.name} = {ast.unparse(value)}")

    def _rewrite_class(self, definition: Definition) -> None:
        node = definition.node
        assert isinstance(node, ast.ClassDef)
        decorators, header = self._signatures.class_header(definition)
        for name, attribute in attributes_of(node):
            declaration = self._signatures.attribute(self._module, name, attribute.annotation)
            self._replace(attribute, "pass" if definition in self._declared else declaration)
        for statement, array, count in _reservations(self._module, node):
            grow = f"self.{_enlarger(definition, array)}({count})"
            self._replace(statement, f"if unlikely(({count}) > self.{array}.shape[0]): {grow}")
        for method in kernel_methods(node):
            self._rewrite_function(definition, method)
        # There is one line for two decorators, so the first goes on the blank line above.
        first = node.decorator_list[0].lineno
        self._replace_header(node, [*decorators[-1:], header])
        if len(decorators) > 1:
            self._lines[first - 2] = decorators[0]

    def _rewrite_function(self, owner: Definition, node: ast.FunctionDef) -> None:
        signatures = self._signatures
        is_declared = owner in self._declared and not signatures.package.overrides(owner, node)
        inline = is_inline(node) and (node in self._moved or not is_declared)
        header = signatures.function(owner, node, has_body=True, is_inline=inline)
        final = ["@cython.final"] if signatures.is_final(owner, node) and not inline else []
        self._replace_header(node, [*final, f"{header}:"])
        if signatures.returns_status(node):
            for inner in ast.walk(node):
                if isinstance(inner, ast.Return) and inner.value is None:
                    self._replace(inner, "return 0")
        if node in self._moved:
            if _is_docstring(node.body[0]):
                self._replace(node.body[0], "pass")
            lines = self._lines[node.decorator_list[0].lineno - 1 : node.end_lineno]
            code = (line.partition("  #")[0].rstrip() for line in lines)
            text = textwrap.dedent("\n".join(line for line in code if line))
            self.moved_text[node] = text.replace("Pointer[", "cython.pointer[")
            self._replace(node, "pass" if owner.kind is Kind.CLASS else "")

    def _add_enlarging_methods(self, definition: Definition) -> None:
        """On the blank lines after the class. Only a third method moves later lines down."""
        methods = [
            f"    {enlarging_header(definition, array)}: "
            f"self.{array} = enlarged(self.{array}.base, count)"
            for array in reserved_arrays(definition)
        ]
        end = definition.node.end_lineno or 0
        for offset, method in enumerate(methods):
            row = min(end + min(offset, 1), len(self._lines) - 1)
            self._lines[row] = f"{method}\n{self._lines[row]}" if self._lines[row] else method


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _reservations(module: Module, node: ast.stmt) -> Iterator[tuple[ast.stmt, str, str]]:
    """Each `reserve(self.array, count)`, with the array's name and the count."""
    for inner in ast.walk(node):
        match inner:
            case ast.Expr(ast.Call(ast.Name("reserve"), [array, count])):
                if not ast.unparse(array).startswith("self."):
                    raise KernelError(module, array, "reserve takes an array that self leads to")
                yield inner, ast.unparse(array).removeprefix("self."), ast.unparse(count)
