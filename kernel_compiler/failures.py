"""Finds the kernels that can raise an exception, such as `MemoryError` when an array grows.

A kernel without the GIL can raise only by calling one that takes the GIL. Checking for an error
after every call would slow the rest, so only those on the way to such a call are checked.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

from kernel_compiler.sources import (
    Definition,
    Kind,
    Package,
    attributes_of,
    kernel_methods,
    kernel_options,
    names_in,
)


def kernels_that_can_raise(package: Package) -> set[ast.FunctionDef]:
    graph = _CallGraph(package)
    found: set[ast.FunctionDef] = set()
    waiting = list(graph.origins)
    while waiting:
        node = waiting.pop()
        if node not in found:
            found.add(node)
            waiting += graph.affected_by[node]
    return found


def _lacks_gil(node: ast.FunctionDef) -> bool:
    options = kernel_options(node) or {}
    return not (options.get("gil") or options.get("public"))


class _CallGraph:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.origins: list[ast.FunctionDef] = []  # the kernels in which an exception can start
        self.affected_by: dict[ast.FunctionDef, list[ast.FunctionDef]] = defaultdict(list)
        kernels = [(owner, node) for owner, node in self._kernels() if _lacks_gil(node)]
        self._methods: dict[str, list[tuple[Definition, ast.FunctionDef]]] = defaultdict(list)
        for owner, node in kernels:
            if owner.kind is Kind.CLASS:
                self._methods[node.name].append((owner, node))
        for owner, node in kernels:
            self._add(owner, node)

    def _kernels(self) -> Iterator[tuple[Definition, ast.FunctionDef]]:
        for module in self._package.compiled:
            for definition in module.definitions.values():
                if definition.kind is Kind.CLASS:
                    yield from ((definition, node) for node in kernel_methods(definition.node))
                elif definition.kind is Kind.FUNCTION:
                    assert isinstance(definition.node, ast.FunctionDef)
                    yield definition, definition.node

    def _add(self, owner: Definition, node: ast.FunctionDef) -> None:
        if (kernel_options(node) or {}).get("takes_gil") or "reserve" in names_in(node):
            self.origins.append(node)
        if owner.kind is Kind.CLASS:  # a method and those that override it share one signature
            for inherited in self._methods_of(owner, node.name):
                self.affected_by[node].append(inherited)
                self.affected_by[inherited].append(node)
        variables = self._variables(owner, node)
        for call in ast.walk(node):
            if isinstance(call, ast.Call):
                for callee in self._callees(owner, variables, call.func):
                    self.affected_by[callee].append(node)

    def _callees(
        self, owner: Definition, variables: dict[str, Definition | None], function: ast.expr
    ) -> list[ast.FunctionDef]:
        match function:
            case ast.Name(name):
                found = self._package.look_up(owner.module, name)
                return [found.node] if found and isinstance(found.node, ast.FunctionDef) else []
            case ast.Attribute(ast.Name("cython")):
                return []
            case ast.Attribute(receiver, name):
                if kind := self._class_of(variables, receiver):
                    return self._methods_of(kind, name)
                return [node for _, node in self._methods[name]]  # it may be any of that name
        return []

    def _methods_of(self, kind: Definition, name: str) -> list[ast.FunctionDef]:
        lineage = self._package.lineage(kind)
        return [node for owner, node in self._methods[name] if owner in lineage]

    def _variables(self, owner: Definition, node: ast.FunctionDef) -> dict[str, Definition | None]:
        """The class of each annotated parameter and local."""
        variables = {"self": owner if owner.kind is Kind.CLASS else None}
        for inner in ast.walk(node):
            match inner:
                case ast.arg(name, annotation) | ast.AnnAssign(ast.Name(name), annotation):
                    if annotation is not None:
                        variables[name] = self._class_in(owner, inner)
        return variables

    def _class_in(self, owner: Definition, annotated: ast.AST) -> Definition | None:
        bare = ast.arg("", getattr(annotated, "annotation", None))
        found = (self._package.look_up(owner.module, name) for name in names_in(bare))
        return next((each for each in found if each and each.kind is Kind.CLASS), None)

    def _class_of(
        self, variables: dict[str, Definition | None], value: ast.expr
    ) -> Definition | None:
        if isinstance(value, ast.Name):
            return variables.get(value.id)
        if isinstance(value, ast.Attribute) and (holder := self._class_of(variables, value.value)):
            for owner in self._package.lineage(holder):
                if declaration := dict(attributes_of(owner.node)).get(value.attr):
                    return self._class_in(owner, declaration)
        return None
