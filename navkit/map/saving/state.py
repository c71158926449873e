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
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import TypeAlias

from navkit.map.saving.archive import Document, Value, require

# An attribute's type is known only to its `Kind`, so here it is a `Value`, as in a document.
Captured: TypeAlias = dict[str, Value]  # an object's state, by attribute
Found: TypeAlias = dict[object, tuple["State", Captured]]  # the states of the shared objects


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
    leads_to_state = False  # its values may point to shared objects that have a state of their own

    def write(self, value: Value, context: Context) -> Value:
        return value

    def read(self, saved: Value, context: Context, name: str) -> Value:
        """`name` goes into the error if the saved value is not of this kind."""
        return saved

    def find_shared(self, values: Iterable[Value], found: Found) -> None:
        """Capture the shared objects that these values point to.

        It takes many values at once, so that built-in iterators can go through a list that has an
        entry for each agent.
        """


class Mutable(Kind):
    """A kind whose values change in place, so that capturing and restoring must copy them."""

    def copy(self, value: Value) -> Value:
        return value.copy()

    def capture_from(self, owner: Value, name: str) -> Value:
        return self.copy(getattr(owner, name))

    def restore_to(self, owner: Value, name: str, value: Value) -> None:
        setattr(owner, name, self.copy(value))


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


def pointers_among(kinds: Iterable[tuple[Value, Kind]]) -> list[tuple["itemgetter[Value]", Kind]]:
    """A getter for each item of a dictionary or a tuple that `find_shared` must look into."""
    return [(itemgetter(key), kind) for key, kind in kinds if kind.leads_to_state]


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
        self.kinds, self._before, self._after = kinds, before, after
        self._getters: list[tuple[str, Callable[[Value, str], Value]]] = [
            (name, kind.capture_from if isinstance(kind, Mutable) else getattr)
            for name, kind in kinds.items()
        ]
        self._setters: list[tuple[str, Callable[[Value, str, Value], None]]] = [
            (name, kind.restore_to if isinstance(kind, Mutable) else setattr)
            for name, kind in kinds.items()
        ]
        self._saved = [(name, name.lstrip("_"), one) for name, one in kinds.items() if one.is_saved]
        self.pointers = pointers_among(kinds.items())

    def capture(self, owner: object) -> Captured:
        return {name: get(owner, name) for name, get in self._getters}

    def restore(self, owner: object, captured: Captured) -> None:
        if self._before is not None:
            self._before(owner)
        for name, put in self._setters:
            put(owner, name, captured[name])
        if self._after is not None:
            self._after(owner)

    def find_shared(self, captures: list[Captured], found: Found) -> None:
        for pick, kind in self.pointers:
            kind.find_shared(map(pick, captures), found)

    def write(self, captured: Captured, context: Context) -> Document:
        return {key: kind.write(captured[name], context) for name, key, kind in self._saved}

    def read(self, saved: Document, context: Context) -> Captured:
        """The result lacks the attributes that the file cannot give. See `read_for`."""
        return {
            name: kind.read(saved[key], context, key)
            for name, key, kind in self._saved
            if context.has_plans or not kind.is_plan
        }

    def read_for(self, owner: object, saved: Document, context: Context) -> Captured:
        """What to restore into a new object. What the file cannot give stays as it was made."""
        return self._completed(self.read(saved, context), self.capture(owner))

    def _completed(self, partial: Captured, blank: Captured) -> Captured:
        for name, kind in self.kinds.items():
            if isinstance(kind, Part) and partial.get(name) and blank[name]:
                partial[name] = kind.state._completed(partial[name], blank[name])
        return blank | partial


class Part(Mutable):
    """An object that belongs to its owner alone, and has a state of its own.

    Args:
        when: Says, given the owner, whether the part is in use. If not, it is captured as None.
        renew: Returns a blank part for the owner, to restore into. Without it, the present one
            is used.
    """

    def __init__(
        self,
        state: State,
        when: Callable[[Value], object] | None = None,
        renew: Callable[[Value], object] | None = None,
    ) -> None:
        self.state, self._when, self._renew = state, when, renew
        self.leads_to_state = bool(state.pointers)

    def capture_from(self, owner: Value, name: str) -> Captured | None:
        is_in_use = self._when is None or self._when(owner)
        return self.state.capture(self._part_of(owner, name)) if is_in_use else None

    def restore_to(self, owner: Value, name: str, value: Captured | None) -> None:
        if value is not None:
            if self._renew is not None:
                setattr(owner, name, self._renew(owner))
            self.state.restore(self._part_of(owner, name), value)

    _part_of: Callable[[Value, str], object] = staticmethod(getattr)

    def find_shared(self, values: Iterable[Captured | None], found: Found) -> None:
        if captures := list(filter(None, values)):
            self.state.find_shared(captures, found)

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
