"""The names by which `solid`, `walkable` and `costs` choose parts of a file.

A *tag* is any name that a thing answers to: its own name, its class, or one of its properties.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence

from navkit.errors import NavkitError
from navkit.formats.level import Level, Name

MAX_NAMES_LISTED = 100
FALSE_VALUES = ("", "0", "false", "no")


class ChoiceError(NavkitError):
    """The caller's options do not suit the file. The caller sees it as an `InputError`.

    It is a class of its own so that `blaming` does not report it as a fault of the file.
    """


class NamedParts(ABC):
    """An opened file whose parts have names. It becomes a level once the caller has chosen."""

    @abstractmethod
    def choices(self) -> dict[str, list[str]]:
        """The names in the file, by kind, as in `{"layers": ["Ground", "Walls"]}`."""

    @abstractmethod
    def level(
        self,
        solid: Sequence[Name] | None,
        walkable: Sequence[Name] | None,
        costs: Mapping[Name, float],
    ) -> Level:
        """The level in which the named parts block, are ground, or have a cost."""

    def menu(self) -> str:
        """Sentences that list the names in the file, to end an error message."""
        lists = []
        for kind, names in self.choices().items():
            more = len(names) - MAX_NAMES_LISTED
            shown = ", ".join(map(repr, names[:MAX_NAMES_LISTED]))
            if names:
                lists.append(f"Its {kind}: {shown}" + (f" and {more:,} more." if more > 0 else "."))
        return " ".join(lists) or "Nothing in it has a name."

    def wrong_name(self, option: str, name: Name) -> ChoiceError:
        """The error for a name that is not in the file."""
        return ChoiceError(f"{option} names {name!r}, which it does not have. {self.menu()}")


def tags_of(properties: Mapping[str, object]) -> set[str]:
    """A property answers to `name=value`, and to `name` alone unless it is false or empty.

    A member of a nested property goes by its own name and by its path, as in `physics.solid`.
    A list has each of its items as a value.
    """
    tags: set[str] = set()
    for names, value in _flattened(properties, ""):
        text = str(value).lower() if isinstance(value, bool) else str(value)
        text = text.removesuffix(".0") if isinstance(value, float) else text
        tags.update(f"{name}={text}" for name in names)
        if text.lower() not in FALSE_VALUES:
            tags.update(names)
    return tags


def _flattened(
    properties: Mapping[str, object], prefix: str
) -> Iterator[tuple[tuple[str, str], str | float]]:
    for name, values in properties.items():
        path = f"{prefix}{name}"
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, dict):
                yield (name, path), True
                yield from _flattened(value, f"{path}.")
            elif isinstance(value, str | int | float):
                yield (name, path), value


def listed(tags: Iterable[str]) -> list[str]:
    """The tags worth showing to a user, in order. Every `name=value` would be too many."""
    return sorted({tag for tag in tags if tag and "=" not in tag})
