"""A few adjustments to the C that Cython writes, for which Cython has no option."""

import re

STRUCT = re.compile(r"(?m)^struct (__pyx_(?:t|ctuple)_\w+) \{\n  (.+) (\w+);")
DECLARATION = r"^  (?P<type>(?:struct )?\w+) \*?(?P<variable>__pyx_r|__pyx_t_\d+)\b"
CHECK = r"^ *(?P<result>\w+) = .*; if \(unlikely\((?=__Pyx_ErrOccurredWithGIL\(\)\)\))"
FAILURE = r"__Pyx_pretend_to_initialize\(&__pyx_r\);"
ERROR_MARK = -7654321  # a true result that has it too is only slower


def adjusted(code: str) -> str:
    code = code.replace('.pxi",\n', '.py",\n')  # tracebacks name the real source
    return _with_cheap_error_checks(_with_forced_inlining(code))


def _with_forced_inlining(code: str) -> str:
    """Marks inline kernels with KERNEL_INLINE, which a release build defines for its compiler.

    Forcing all of Cython's own helpers inline too would slow the build, and gain nothing.
    """
    code = re.sub(r"(?m)^static CYTHON_INLINE (?=[^(\n]*\b__pyx_f_)", "static KERNEL_INLINE ", code)
    return f"#ifndef KERNEL_INLINE\n#define KERNEL_INLINE CYTHON_INLINE\n#endif\n{code}"


def _with_cheap_error_checks(code: str) -> str:
    """Gives structs an error value, as numbers have.

    After a kernel that returns a struct and can raise, Cython takes the GIL to look for an
    exception. Here a kernel that fails marks the first number of its result, and the caller looks
    only if it finds that mark. Marking a field, and not the bytes, keeps the struct in registers.
    """
    first_fields = {name: (kind, field) for name, kind, field in STRUCT.findall(code)}
    types: dict[str, str] = {}  # of the variables in the function that is being read

    def marked(variable: str, operator: str) -> str:
        kind = types[variable]
        while (struct := kind.removeprefix("struct ")) in first_fields:
            kind, field = first_fields[struct]
            variable += f".{field}"
        return f"{variable} {operator} ({kind}){ERROR_MARK}"

    def replacement(found: re.Match[str]) -> str:
        if found["variable"]:
            types[found["variable"]] = found["type"]
            return found[0]
        if found["result"]:
            return f"{found[0]}{marked(found['result'], '==')} && "
        if types["__pyx_r"].removeprefix("struct ") not in first_fields:
            return found[0]
        return f"__pyx_r = ({types['__pyx_r']}){{0}}; {marked('__pyx_r', '=')};"

    if "unlikely(__Pyx_ErrOccurredWithGIL())" in code and not re.search(FAILURE, code):
        raise RuntimeError("this version of Cython ends a failed function in an unknown way")
    return re.sub(f"(?m){DECLARATION}|{CHECK}|{FAILURE}", replacement, code)
