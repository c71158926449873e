"""What a command has to say."""

from typing import Any, NamedTuple


class Report(NamedTuple):
    facts: dict[str, Any]
    """For scripts."""
    lines: list[str]
    """For people."""
