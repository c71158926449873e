"""Showing what navkit is doing."""

from navkit.debug.drawing import Drawing

__all__ = ["Drawing"]
