"""What the kernel compiler makes of small packages. Every other test checks it on the real one."""

import re
import textwrap

import pytest

pytest.importorskip("kernel_compiler", reason="is in the source tree, and not in a wheel")

from kernel_compiler.extensions import Translation
from kernel_compiler.sources import KernelError, Package

STACK = """
    from navkit.native import Ints, i32, kernel, reserve

    LIMIT = 1 << 4


    @kernel
    class Stack:
        items: Ints
        count: i32

        @kernel(inline=True)
        def push(self, item: i32) -> None:
            reserve(self.items, self.count + 1)
            self.items[self.count] = item

        @kernel
        def is_full(self) -> i32:
            return self.count == LIMIT


    @kernel
    def unshared() -> i32:
        return 1
"""
USER = """
    from navkit.low.stack import Stack
    from navkit.native import i32, kernel


    @kernel
    def fills(stack: Stack) -> None:
        if looks(stack):
            return
        stack.push(1)


    @kernel
    def looks(
        stack: Stack,
    ) -> i32:
        return stack.is_full()
"""


@pytest.fixture
def translate(tmp_path):
    def translated(**sources):
        for name, text in ({"low_stack": STACK, "high_user": USER} | sources).items():
            file = tmp_path / "navkit" / f"{name.replace('_', '/')}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text))
        extensions = Translation(Package(tmp_path / "navkit")).extensions()
        return {each.name.rpartition(".")[2]: each.files for each in extensions}

    return translated


def test_only_kernels_that_can_reach_a_growing_array_are_checked_for_errors(translate):
    text = translate()["high"]["navkit/high/user.pxi"]
    assert "cdef int fills(Stack stack) except -1 nogil:" in text
    assert "cdef i32 looks(Stack stack) noexcept nogil:" in text


def test_statements_keep_their_lines(translate):
    lines = translate()["high"]["navkit/high/user.pxi"].split("\n")
    source = textwrap.dedent(USER).split("\n")
    for statement in "    stack.push(1)", "    return stack.is_full()":
        assert lines.index(statement) == source.index(statement)


def test_another_folder_gets_the_body_of_an_inline_kernel_and_of_no_other(translate):
    header = translate()["high"]["navkit/_kernels/low.pxd"]
    assert "self.items[self.count] = item" in header
    assert "is_full" in header
    assert "self.count ==" not in header
    assert "unshared" not in header


@pytest.mark.parametrize(
    ("old", "new", "reaches_others"),
    [
        ("return 1", "return 2", False),
        ("1 << 4", "1 << 5", False),
        ("LIMIT = ", "# A comment.\n    LIMIT = ", False),
        ("] = item", "] = -item", True),
        ("count: i32", "count: i32\n        top: i32", True),
    ],
)
def test_a_change_recompiles_other_folders_only_if_they_use_it(translate, old, new, reaches_others):
    before, after = translate(), translate(low_stack=STACK.replace(old, new))
    assert after["low"] != before["low"]
    assert (after["high"] != before["high"]) == reaches_others


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("from navkit.native import i32\nLIMIT = 3", "LIMIT means something else"),
        (
            "from navkit.native import i32\nfrom navkit.low.stack import LIMIT as MOST",
            "other.py:2: LIMIT cannot be renamed",
        ),
        (
            USER
            + "\n\n    @kernel\n    class Other:\n        @kernel\n        def grow(self) -> None:"
            "\n            reserve(items, 3)",
            "reserve takes an array that self leads to",
        ),
    ],
)
def test_what_cannot_be_compiled_is_named(translate, source, message):
    with pytest.raises(KernelError, match=re.escape(message)):
        translate(low_other=source)
