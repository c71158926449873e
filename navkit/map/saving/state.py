"""Declaring what an object saves, once, for both rollback and files.

A `State` lists an object's attributes, and gives each a `Kind` that says what it may hold:

    OPTIMIZER = State(queue=ListOf(SLOT, deque), restarts=Whole(0, 100))

Everything else follows from that one line for each attribute:

| Method | Job |
|---|---|
| `capture` | Copies the attributes into a dictionary that nothing else changes |
| `restore` | Puts such a dictionary back into the object, any number of times |
| `write` | Turns the dictionary into JSON values and plain arrays |
| `read` | Turns those back, and refuses any that is out of range before a kernel can follow it |

A checkpoint needs only the first two. A snapshot is a capture that is written out. Loading one is
a read that is restored into a new world. `kinds.py` has the kinds to choose from.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from navkit.map.saving.archive import Document, Value, require
from navkit.map.saving.copying import AttributeCopier, PartCopier, find_by_key

# An attribute's type is known only to its `Kind`, so here it is a `Value`, as in a document.
Captured: TypeAlias = dict[str, Value]  # an object's state, by attribute
Found: TypeAlias = dict[object, tuple["State", Captured]]  # the states of the shared objects
Finder: TypeAlias = Callable[[list[Value], Found], None]  # see `copying`


@dataclass
class Context:
    """What the kinds have in common while one file is written or read."""

    host: Value = None  # what loaded objects are made for, such as their map
    up: int = 0  # the axis of height in the map's points, or 0 if it is flat
    has_plans: bool = True  # false if this release cannot use the file's tables and plans
    lists: Document = field(default_factory=dict)  # the file's lists of shared objects, by name
    found: Found = field(default_factory=dict)
    places: dict[object, int] = field(default_factory=dict)  # in those lists, of what is written
    made: dict[tuple[str, int], object] = field(default_factory=dict)  # what has been read


class Kind:
    """What an attribute may hold. This base takes any value that never changes, as it is."""

    is_saved = True  # see `unsaved`
    is_plan = False  # see `planned`
    is_container = False  # it changes in place, and its own `copy` is enough to keep it
    finder: Finder | None = None  # None unless it may point to shared objects that have a state

    def write(self, value: Value, context: Context) -> Value:
        return value

    def read(self, saved: Value, context: Context, name: str) -> Value:
        """`name` goes into the error if the saved value is not of this kind."""
        return saved


class Custom(Kind, ABC):
    """A kind that is captured and restored in a way of its own."""

    @property
    def copier(self) -> "Custom":
        return self

    @abstractmethod
    def capture_from(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def restore_to(self, owner: Value, name: str, value: Value) -> None: ...


def unsaved(kind: Kind | None = None) -> Kind:
    """Marks an attribute that checkpoints keep and files do not, such as a callback."""
    marked = copy.copy(kind or Kind())
    marked.is_saved = False
    return marked


def planned(kind: Kind) -> Kind:
    """Marks an attribute that navkit can work out again, such as a path.

    It is not read from a file of another `TABLES_VERSION`. So a later release may change or drop
    it, and must go on reading only the attributes that are not marked.
    """
    marked = copy.copy(kind)
    marked.is_plan = True
    return marked


def finder_of_items(kinds: Iterable[tuple[str | int, Kind]]) -> Finder | None:
    """For dictionaries or tuples that have items of these kinds under these keys."""
    finders = [(key, kind.finder) for key, kind in kinds if kind.finder]
    return partial(find_by_key, finders) if finders else None


class State:
    """The attributes of an object that outlast a tick. They are restored in the order given.

    In a file, each goes by its own name, less any leading underscore.

    Args:
        before: Is called with the object before it is restored, to drop what it was doing.
        after: Is called with the object afterwards, to work out what follows from the attributes.
    """

    def __init__(
        self,
        *,
        before: Callable[[Value], object] | None = None,
        after: Callable[[Value], object] | None = None,
        **kinds: Kind,
    ) -> None:
        self.kinds = kinds
        self.saved_kinds = [
            (name, name.lstrip("_"), one) for name, one in kinds.items() if one.is_saved
        ]
        self.finder = finder_of_items(kinds.items())
        steps = [
            (name, kind.is_container, kind.copier if isinstance(kind, Custom | Part) else None)
            for name, kind in kinds.items()
        ]
        copier = AttributeCopier(steps, before, after)
        self.capture, self.restore = copier.capture, copier.restore

    def capture_with_shared(self, owner: object) -> tuple[Captured, Found]:
        """Also the states of the shared objects that it points to, directly or through others."""
        captured = self.capture(owner)
        found: Found = {}
        if self.finder is not None:
            self.finder([captured], found)
        return captured, found

    def restore_with_shared(self, owner: object, captured: Captured, found: Found) -> None:
        self.restore(owner, captured)
        for thing, (state, its_own) in found.items():
            state.restore(thing, its_own)

    def write(self, captured: Captured, context: Context) -> Document:
        return {key: kind.write(captured[name], context) for name, key, kind in self.saved_kinds}

    def read(self, saved: Document, context: Context) -> Captured:
        """The result lacks the attributes that the file cannot give. See `read_for`."""
        return {
            name: kind.read(saved[key], context, key)
            for name, key, kind in self.saved_kinds
            if context.has_plans or not kind.is_plan
        }

    def read_for(self, owner: object, saved: Document, context: Context) -> Captured:
        """What to restore into a new object. What the file cannot give stays as it was made."""
        return self._completed(self.read(saved, context), self.capture(owner))

    def _completed(self, loaded: Captured, blank: Captured) -> Captured:
        for name, kind in self.kinds.items():
            if isinstance(kind, Part) and loaded.get(name) and blank[name]:
                loaded[name] = kind.state._completed(loaded[name], blank[name])
        return blank | loaded


class Part(Kind):
    """An object that belongs to its owner alone, and has a state of its own.

    Args:
        when: Says, given the owner, whether the part is in use. If not, it is captured as None.
        renew: Returns a blank part for the owner, to restore into. Without it, the present one
            is used.
    """

    _part_of: Callable[[Value, str], object] = staticmethod(getattr)

    def __init__(
        self,
        state: State,
        when: Callable[[Value], object] | None = None,
        renew: Callable[[Value], object] | None = None,
    ) -> None:
        self.state, self._when, self.finder = state, when, state.finder
        self.copier = PartCopier(state, self._part_of, when, renew)

    def write(self, value: Captured | None, context: Context) -> Document | None:
        return None if value is None else self.state.write(value, context)

    def read(self, saved: Document | None, context: Context, name: str) -> Captured | None:
        require(saved is not None or self._when is not None, name)
        return None if saved is None else self.state.read(saved, context)


class While(Part):
    """Some of the owner's own attributes, which mean something only while a condition holds."""

    _part_of = staticmethod(lambda owner, name: owner)

    def __init__(self, when: Callable[[Value], object], **kinds: Kind) -> None:
        super().__init__(State(before=None, after=None, **kinds), when)
