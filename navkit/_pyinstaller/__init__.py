"""PyInstaller finds the hook in this folder through an entry point."""

import pathlib


def hook_folders() -> list[str]:
    return [str(pathlib.Path(__file__).parent)]
