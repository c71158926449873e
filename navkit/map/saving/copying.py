"""The loops that capture and restore a `State`, compiled since a game may roll back every frame.

A finder takes some values, none of which is None or empty, and captures the shared objects that
they point to. Each `find_` function becomes one once its first arguments are bound.
"""

from collections.abc import Callable
from typing import Any

from navkit.native import kernel


@kernel
class AttributeCopier:
    """Copies some attributes of an object into a dictionary, and back in the same order."""

    # For each attribute: its name, whether it has to be copied, and any copier of its own.
    steps: list[tuple[str, bool, Any]]
    before: Any  # these two are as in `State`
    after: Any

    def __init__(self, steps: list[tuple[str, bool, Any]], before: Any, after: Any) -> None:
        self.steps, self.before, self.after = steps, before, after

    def capture(self, owner: object) -> dict[str, Any]:
        captured = {}
        for name, is_container, custom in self.steps:
            if custom is not None:
                captured[name] = custom.capture_from(owner, name)
            else:
                value = getattr(owner, name)
                captured[name] = value.copy() if is_container else value
        return captured

    def restore(self, owner: object, captured: dict[str, Any]) -> None:
        if self.before is not None:
            self.before(owner)
        for name, is_container, custom in self.steps:
            if custom is not None:
                custom.restore_to(owner, name, captured[name])
            else:
                setattr(owner, name, captured[name].copy() if is_container else captured[name])
        if self.after is not None:
            self.after(owner)


@kernel
class PartCopier:
    """Captures and restores a `Part`, which explains the arguments."""

    capture: Any
    restore: Any
    part_of: Any
    when: Any
    renew: Any

    def __init__(self, state: Any, part_of: Any, when: Any, renew: Any) -> None:
        self.capture, self.restore = state.capture, state.restore
        self.part_of, self.when, self.renew = part_of, when, renew

    def capture_from(self, owner: object, name: str) -> Any:
        is_in_use = self.when is None or self.when(owner)
        return self.capture(self.part_of(owner, name)) if is_in_use else None

    def restore_to(self, owner: object, name: str, value: Any) -> None:
        if value is not None:
            if self.renew is not None:
                setattr(owner, name, self.renew(owner))
            self.restore(self.part_of(owner, name), value)


def find_by_key(finders: list[tuple[Any, Any]], values: list[Any], found: dict[Any, Any]) -> None:
    """The values are dictionaries or tuples, with a finder for the items under each key."""
    for key, finder in finders:
        items = [value[key] for value in values if value[key]]
        if items:
            finder(items, found)


def find_within(
    items_of: Callable[[Any], Any], finder: Any, values: list[Any], found: dict[Any, Any]
) -> None:
    """The values are containers, with one finder for all their items."""
    items, last = [], None
    for value in values:
        for item in items_of(value):
            if item is not last and item:  # agents of one group are usually listed together
                items.append(item)
                last = item
    if items:
        finder(items, found)


def find_shared(states: list[tuple[type, Any]], values: list[Any], found: dict[Any, Any]) -> None:
    """The values are the shared objects themselves, with a `State` for each class."""
    for cls, state in states:
        captures = []
        for thing in values:
            if thing not in found and isinstance(thing, cls):
                captures.append(state.capture(thing))
                found[thing] = state, captures[len(captures) - 1]
        if captures and state.finder is not None:
            state.finder(captures, found)
