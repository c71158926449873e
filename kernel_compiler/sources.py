"""Parses the package, and finds what each module defines and imports."""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

NATIVE = "navkit.native"


class KernelError(Exception):
    """The source asks for something that cannot be compiled."""

    def __init__(self, module: Module, node: ast.stmt | ast.expr, message: str) -> None:
        super().__init__(f"{module.path.as_posix()}:{node.lineno}: {message}")


class Kind(enum.Enum):
    CONSTANT = enum.auto()
    ARRAY_TYPE = enum.auto()
    STRUCT = enum.auto()
    CLASS = enum.auto()
    FUNCTION = enum.auto()
    PYTHON = enum.auto()  # anything that stays a Python object


@dataclass(eq=False)
class Definition:
    """A name at the top level of a module."""

    name: str
    kind: Kind
    module: Module
    node: ast.stmt


@dataclass(eq=False)
class Module:
    name: str
    path: Path
    text: str
    tree: ast.Module
    definitions: dict[str, Definition] = field(default_factory=dict)
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)  # to a module and a name

    @property
    def folder(self) -> str:
        return self.name.split(".")[1]

    @cached_property
    def is_compiled(self) -> bool:
        return any(source == NATIVE for source, _ in self.imports.values())


def kernel_options(node: ast.AST) -> dict[str, bool] | None:
    """The arguments of the node's `@kernel`, or None if it has no such decorator."""
    for decorator in getattr(node, "decorator_list", ()):
        match decorator:
            case ast.Name("kernel"):
                return {}
            case ast.Call(ast.Name("kernel"), [], keywords):
                return {str(each.arg): ast.literal_eval(each.value) for each in keywords}
    return None


def kernel_methods(node: ast.stmt) -> Iterator[ast.FunctionDef]:
    for member in getattr(node, "body", ()):
        if isinstance(member, ast.FunctionDef) and kernel_options(member) is not None:
            yield member


def attributes_of(node: ast.stmt) -> Iterator[tuple[str, ast.AnnAssign]]:
    """What a class declares by an annotation without a value."""
    for member in getattr(node, "body", ()):
        match member:
            case ast.AnnAssign(target=ast.Name(name), value=None):
                yield name, member


def is_for_type_checkers(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"


def unquoted(annotation: ast.expr) -> ast.expr:
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return ast.parse(annotation.value, mode="eval").body
    return annotation


def names_in(node: ast.AST) -> Iterator[str]:
    """Every name that the node mentions, also in quoted annotations."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.Name):
            yield inner.id
        annotation = getattr(inner, "annotation", None) or getattr(inner, "returns", None)
        if isinstance(annotation, ast.Constant) and annotation.value:
            yield from names_in(unquoted(annotation))


class Package:
    """All of navkit's modules, by name."""

    def __init__(self, root: Path) -> None:
        modules = (_parse(root, path) for path in sorted(root.rglob("*.py")))
        self.modules = {module.name: module for module in modules}
        self.compiled = [module for module in self.modules.values() if module.is_compiled]
        for module in self.modules.values():
            for node in module.tree.body:
                _define(module, node)
        self._values: dict[Definition, float | None] = {}
        self.subclasses: dict[Definition, list[Definition]] = {}
        for module in self.modules.values():
            for definition in module.definitions.values():
                if self.value_of(definition) is not None:
                    definition.kind = Kind.CONSTANT
                if base := self.base_of(definition):
                    self.subclasses.setdefault(base, []).append(definition)

    def look_up(self, module: Module, name: str) -> Definition | None:
        """What the name means in that module, if navkit defines it outside `native.py`."""
        if name in module.definitions:
            return module.definitions[name]
        source, original = module.imports.get(name, ("", ""))
        if source == NATIVE or source not in self.modules:
            return None
        return self.look_up(self.modules[source], original)

    def base_of(self, definition: Definition) -> Definition | None:
        """The kernel class that a class derives from."""
        for base in getattr(definition.node, "bases", ()):
            found = self.look_up(definition.module, ast.unparse(base))
            if found and found.kind is Kind.CLASS:
                return found
        return None

    def lineage(self, definition: Definition) -> list[Definition]:
        """A class, then its base, and so on."""
        base = self.base_of(definition)
        return [definition, *(self.lineage(base) if base else ())]

    def descendants(self, definition: Definition) -> Iterator[Definition]:
        for subclass in self.subclasses.get(definition, ()):
            yield subclass
            yield from self.descendants(subclass)

    def overrides(self, owner: Definition, method: ast.FunctionDef) -> bool:
        inherited = (each for base in self.lineage(owner)[1:] for each in kernel_methods(base.node))
        return any(each.name == method.name for each in inherited)

    def value_of(self, definition: Definition) -> float | None:
        """The number that a constant stands for. None if the definition is anything else."""
        if definition not in self._values:
            self._values[definition] = self._evaluate(definition)
        return self._values[definition]

    def _evaluate(self, definition: Definition) -> float | None:
        value = getattr(definition.node, "value", None)
        if value is None or not definition.name.isupper():
            return None
        known = {}
        for node in ast.walk(value):
            if isinstance(node, ast.Name):
                other = self.look_up(definition.module, node.id)
                known[node.id] = other and self.value_of(other)
                if known[node.id] is None:
                    return None
            elif not isinstance(
                node, ast.Constant | ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop | ast.Load
            ):
                return None
        number = eval(ast.unparse(value), known)  # only arithmetic on numbers has got this far
        return number if type(number) in (int, float) else None


def _parse(root: Path, path: Path) -> Module:
    text = path.read_text(encoding="utf-8")
    path = path.relative_to(root.parent)
    name = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
    module = Module(name, path, text, ast.parse(text, str(path)))
    for outer in module.tree.body:
        for node in getattr(outer, "body", ()) if is_for_type_checkers(outer) else [outer]:
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    module.imports[alias.asname or alias.name] = node.module or "", alias.name
    if "reserve" in module.imports:  # it is rewritten as a call of this
        module.imports["enlarged"] = "navkit.geometry.arrays", "enlarged"
    return module


def _define(module: Module, node: ast.stmt) -> None:
    is_kernel = kernel_options(node) is not None
    match node:
        case ast.FunctionDef(name=name):
            kind = Kind.FUNCTION if is_kernel else Kind.PYTHON
        case ast.ClassDef(name=name, bases=[ast.Name("Struct")]):
            kind = Kind.STRUCT
        case ast.ClassDef(name=name):
            kind = Kind.CLASS if is_kernel else Kind.PYTHON
        case ast.Assign([ast.Name(name)], ast.Subscript(ast.Name("Array"))):
            kind = Kind.ARRAY_TYPE
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            kind = Kind.PYTHON
        case _:
            return
    module.definitions[name] = Definition(name, kind, module, node)
