"""Public names."""

from navkit.fields.flow import FlowField

__all__ = ["FlowField"]
