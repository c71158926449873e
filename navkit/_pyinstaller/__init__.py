"""PyInstaller finds the hook in this folder through an entry point."""

import ast
import pathlib

PACKAGE = pathlib.Path(__file__).parent.parent


def hook_folders() -> list[str]:
    return [str(PACKAGE / "_pyinstaller")]


def kernel_imports() -> list[str]:
    """What the extension imports, which PyInstaller cannot see. Its source lies beside it."""
    names = set()
    for source in PACKAGE.rglob("*.py"):
        imported = set()
        for statement in ast.parse(source.read_bytes()).body:
            if isinstance(statement, ast.Import):
                imported |= {alias.name for alias in statement.names}
            elif isinstance(statement, ast.ImportFrom) and statement.module:
                imported.add(statement.module)
        if "cython" in imported:
            names |= imported - {"cython"}
    return sorted(names)
