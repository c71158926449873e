"""A few adjustments to the C that Cython writes, for which Cython has no option."""

import re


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
    exception. Here a kernel that fails sets every bit of its result, and the caller looks only if
    the first eight bytes are like that.
    """
    code, failures = re.subn(
        r"__Pyx_pretend_to_initialize\(&__pyx_r\);", "memset(&__pyx_r, 0xFF, sizeof __pyx_r);", code
    )
    code, checks = re.subn(
        r"(?m)^( *(\w+) = .*; if \(unlikely\()(?=__Pyx_ErrOccurredWithGIL\(\)\)\))",
        r"\1LOOKS_FAILED(\2) && ",
        code,
    )
    if checks and not failures:
        raise RuntimeError("this version of Cython ends a failed function in an unknown way")
    ones = "\\xFF" * 8
    return f'#define LOOKS_FAILED(r) !memcmp(&r, "{ones}", sizeof r < 8 ? sizeof r : 8)\n{code}'
