"""Turns annotations into Cython's declarations of attributes, functions and classes."""

import ast

from kernel_compiler.sources import (
    NATIVE,
    Definition,
    Kind,
    Module,
    Package,
    kernel_methods,
    kernel_options,
    unquoted,
)

# What the types of `navkit/native.py` are in C.
NATIVE_TYPES = {
    "Bool": "bint {}",
    "f64": "double {}",
    "f32": "float {}",
    "i32": "int32_t {}",
    "i64": "int64_t {}",
    "u8": "uint8_t {}",
    "u64": "uint64_t {}",
    "Bytes": "u8[::1] {}",
    "Words": "u64[::1] {}",
    "Floats": "f64[::1] {}",
    "ShortFloats": "f32[::1] {}",
    "Ints": "i32[::1] {}",
    "LongInts": "i64[::1] {}",
    "Lanes": "f32 {}[132]",
    "IntLanes": "i32 {}[132]",
    "Address": "char* {}",
}
BUILTIN_TYPES = {"bytes", "dict", "list", "set", "str", "tuple"}
VISIBILITIES = {"Readable": "readonly ", "Writable": "public "}
# The result that tells a caller to look for an exception. It is rare, and may also be a true one.
ERROR_VALUES = {
    "Bool": "-1",
    "f64": "-1e300",
    "f32": "-65536.5",
    "i32": "-2147483647",
    "i64": "-2147483647",
    "u8": "255",
    "u64": "2147483647",
}


class Signatures:
    """Writes declarations. `can_raise` holds the kernels whose callers must check for errors."""

    def __init__(self, package: Package, can_raise: set[ast.FunctionDef]) -> None:
        self.package, self.can_raise = package, can_raise

    def c_type(self, module: Module, annotation: ast.expr | None) -> str:
        match annotation and unquoted(annotation):
            case ast.Constant(None):
                return "void"
            case ast.BinOp(optional, ast.BitOr(), ast.Constant(None)):
                inner = self.c_type(module, optional)
                return "object" if inner in ERROR_VALUES else inner
            case ast.Subscript(ast.Name("Pointer"), target):
                return f"{self.c_type(module, target)}*"
            case ast.Subscript(ast.Name("tuple"), ast.Tuple(items)) if all(
                self._is_plain_value(module, item) for item in items
            ):
                return f"({', '.join(self.c_type(module, item) for item in items)})"
            case ast.Subscript(ast.Name(name)) | ast.Name(name) if name in BUILTIN_TYPES:
                return name
            case ast.Name(name) if self._is_c_type(module, name):
                return name
        return "object"

    def attribute(self, module: Module, name: str, annotation: ast.expr) -> str:
        match annotation:
            case ast.Subscript(ast.Name(marker), inner) if marker in VISIBILITIES:
                return f"cdef {VISIBILITIES[marker]}{self.c_type(module, inner)} {name}"
        return f"cdef {self.c_type(module, annotation)} {name}"

    def function(
        self, owner: Definition, node: ast.FunctionDef, *, has_body: bool, is_inline: bool
    ) -> str:
        """The header, without a colon. `owner` is the function itself, or a method's class."""
        options = kernel_options(node) or {}
        result = self.c_type(owner.module, node.returns)
        if options.get("gil") or options.get("public"):
            suffix = ""
        else:
            suffix = f" {self._exception_clause(node, result)} "
            suffix += "with gil" if options.get("takes_gil") else "nogil"
        return (
            f"{'cpdef' if options.get('public') else 'cdef'} {'inline ' if is_inline else ''}"
            f"{'int' if self.returns_status(node) else result} {node.name}"
            f"({self._parameters(owner.module, node, has_body)}){suffix}"
        )

    def returns_status(self, node: ast.FunctionDef) -> bool:
        """Whether a kernel without a result returns 0 or -1, so that checking it needs no GIL."""
        return node in self.can_raise and ast.unparse(node.returns or node) == "None"

    def class_header(self, definition: Definition) -> tuple[list[str], str]:
        """Its decorators and its first line. A class is final if nothing derives from it."""
        base = self.package.base_of(definition)
        decorators = [] if definition in self.package.subclasses else ["@cython.final"]
        if (kernel_options(definition.node) or {}).get("gc") is False:
            decorators.append("@cython.no_gc")
        return decorators, f"cdef class {definition.name}{f'({base.name})' if base else ''}:"

    def is_final(self, owner: Definition, node: ast.FunctionDef) -> bool:
        """Whether a method of a class with subclasses can be called directly all the same."""
        if owner not in self.package.subclasses or (kernel_options(node) or {}).get("public"):
            return False
        subclasses = self.package.descendants(owner)
        below = {method.name for each in subclasses for method in kernel_methods(each.node)}
        return node.name not in below and not self.package.overrides(owner, node)

    def constant(self, definition: Definition) -> str:
        """To Cython it is a variable of a known type, and to the C compiler a literal."""
        value = self.package.value_of(definition)
        assert value is not None
        kind = self.c_type(definition.module, getattr(definition.node, "annotation", None))
        if kind == "object":
            kind = "f64" if isinstance(value, float) else "i32" if abs(value) < 2**31 else "i64"
        literal = f"{value!r}{'ULL' if kind == 'u64' else ''}"
        return f'{kind} {definition.name} "(({NATIVE_TYPES[kind].format("").strip()}){literal})"'

    def _exception_clause(self, node: ast.FunctionDef, result: str) -> str:
        if node not in self.can_raise:
            return "noexcept"
        if result == "void":
            return "except -1"
        if result.endswith("*"):
            return "except? NULL"
        return f"except? {ERROR_VALUES[result]}" if result in ERROR_VALUES else "except *"

    def _parameters(self, module: Module, node: ast.FunctionDef, has_body: bool) -> str:
        parameters = [
            f"{self.c_type(module, each.annotation)} {each.arg}" if each.annotation else each.arg
            for each in node.args.args
        ]
        for place, default in enumerate(node.args.defaults, -len(node.args.defaults)):
            parameters[place] += f"={ast.unparse(default) if has_body else '*'}"
        return ", ".join(parameters)

    def _is_c_type(self, module: Module, name: str) -> bool:
        if name in NATIVE_TYPES:
            return module.imports.get(name) == (NATIVE, name)
        found = self.package.look_up(module, name)
        return found is not None and found.kind in (Kind.ARRAY_TYPE, Kind.STRUCT, Kind.CLASS)

    def _is_plain_value(self, module: Module, annotation: ast.expr) -> bool:
        name = ast.unparse(annotation)
        found = self.package.look_up(module, name)
        return name in ERROR_VALUES or (found is not None and found.kind is Kind.STRUCT)
