"""The kinds of value that a `State` is declared with: numbers, containers and other objects."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from navkit.geometry.arguments import FloatArray, as_points
from navkit.geometry.positions import as_point
from navkit.geometry.scalars import LARGEST_NUMBER
from navkit.map.saving.archive import Document, Value, require, whole
from navkit.map.saving.copying import find_shared, find_within
from navkit.map.saving.state import Context, Custom, Finder, Kind, State, finder_of_items

MAX_ID = 1 << 62


class Number(Kind):
    """A float from `least` to `most`. If it has neither limit, it may even be NaN."""

    def __init__(self, least: float = -math.inf, most: float = math.inf) -> None:
        self.least, self.most = least, most
        self._is_free = least == -math.inf and most == math.inf

    def write(self, value: float, context: Context) -> float:
        return float(value)

    def read(self, saved: Value, context: Context, name: str) -> float:
        is_number = type(saved) in (float, int)
        require(is_number and (self._is_free or self.least <= saved <= self.most), name)
        return float(saved)

    def check_each(self, numbers: NDArray[np.number], name: str) -> None:
        if not numbers.size or (self._is_free and numbers.dtype.kind != "f"):
            return
        require(self.least <= numbers.min() <= numbers.max() <= self.most, name)


class Whole(Number):
    """An int from `least` to `most`."""

    def write(self, value: float, context: Context) -> int:
        return int(value)

    def read(self, saved: Value, context: Context, name: str) -> int:
        require(type(saved) is int and self.least <= saved <= self.most, name)
        return int(saved)


class Instance(Kind):
    """A value of a type that JSON has, such as `str`."""

    def __init__(self, cls: type) -> None:
        self._cls = cls

    def read(self, saved: Value, context: Context, name: str) -> Value:
        require(isinstance(saved, self._cls), name)
        return saved


class Point(Kind):
    """A point as the game gives it. `up` is by default the map's; with 0, it has two numbers."""

    def __init__(self, up: int | None = None) -> None:
        self._up = up

    def read(self, saved: Value, context: Context, name: str) -> tuple[float, ...]:
        return as_point(saved, name, context.up if self._up is None else self._up)


class Points(Kind):
    """An array with a `Point` in each row, which is never changed."""

    def __init__(self, up: int | None = None) -> None:
        self._up = up

    def read(self, saved: Value, context: Context, name: str) -> FloatArray:
        return as_points(saved, name, up=context.up if self._up is None else self._up)


class Array(Kind):
    """A flat array that is never changed, with each of its numbers in the range of `item`."""

    def __init__(self, dtype: type[np.number], item: Number) -> None:
        self._dtype, self._item = dtype, item
        limits = np.iinfo(dtype) if issubclass(dtype, np.integer) else None
        self._always_fits = limits and item.least <= limits.min and limits.max <= item.most

    def read(self, saved: Value, context: Context, name: str) -> Value:
        require(saved.dtype == self._dtype and saved.ndim == 1, name)
        if not self._always_fits:
            self._item.check_each(saved, name)
        return saved


class Converted(Kind):
    """A value that a file holds as one of another kind."""

    def __init__(
        self, kind: Kind, to_saved: Callable[[Value], Value], from_saved: Callable[[Value], Value]
    ) -> None:
        self._kind, self._to_saved, self._from_saved = kind, to_saved, from_saved

    def write(self, value: Value, context: Context) -> Value:
        return self._kind.write(self._to_saved(value), context)

    def read(self, saved: Value, context: Context, name: str) -> Value:
        return self._from_saved(self._kind.read(saved, context, name))


class Maybe(Kind):
    """None, or a value of a kind that needs no copy."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self.finder = kind, kind.finder

    def write(self, value: Value, context: Context) -> Value:
        return None if value is None else self._kind.write(value, context)

    def read(self, saved: Value, context: Context, name: str) -> Value:
        return None if saved is None else self._kind.read(saved, context, name)


class Row(Kind):
    """A tuple with a kind for each place. A file holds it as a list, without the names."""

    def __init__(self, cls: Callable[..., object] | None = None, /, **kinds: Kind) -> None:
        self._cls = cls  # a named tuple, if it is one
        self._kinds, self.finder = kinds, finder_of_items(enumerate(kinds.values()))

    def write(self, value: tuple[Value, ...], context: Context) -> list[Value]:
        pairs = zip(self._kinds.values(), value, strict=True)
        return [kind.write(item, context) for kind, item in pairs]

    def read(self, saved: Value, context: Context, name: str) -> Value:
        require(len(saved) == len(self._kinds), name)
        pairs = zip(self._kinds.items(), saved, strict=True)
        items = [kind.read(item, context, f"{name}.{place}") for (place, kind), item in pairs]
        return tuple(items) if self._cls is None else self._cls(*items)


def _finder_within(item: Kind, items_of: Callable[[Value], Iterable[Value]]) -> Finder | None:
    """For containers whose items are all of one kind."""
    return None if item.finder is None else partial(find_within, items_of, item.finder)


class ListOf(Kind):
    """A list, or another `container` such as a deque, of values that need no copy."""

    is_container = True

    def __init__(self, item: Kind, container: Callable[[list[Value]], Value] = list) -> None:
        self._item, self._container = item, container
        self.finder = _finder_within(item, iter)

    def write(self, value: Iterable[Value], context: Context) -> list[Value]:
        write = self._item.write  # a kind that admits None writes it as it is
        return [None if item is None else write(item, context) for item in value]

    def read(self, saved: Value, context: Context, name: str) -> Value:
        read = self._item.read
        return self._container([read(item, context, name) for item in saved])


class CommonList(ListOf, Custom):
    """A list that other objects hold too, so that restoring must refill it and not replace it."""

    def capture_from(self, owner: Value, name: str) -> Value:
        return getattr(owner, name).copy()

    def restore_to(self, owner: Value, name: str, value: Value) -> None:
        getattr(owner, name)[:] = value


class DictOf(Kind):
    """A dictionary of values that need no copy. A file holds it as a list of pairs, in order."""

    is_container = True

    def __init__(self, key: Kind, item: Kind, container: type[dict[Value, Value]] = dict) -> None:
        self._pairs, self._container = ListOf(Row(key=key, value=item)), container
        self.finder = _finder_within(item, container.values)

    def write(self, value: Mapping[Value, Value], context: Context) -> list[Value]:
        return self._pairs.write(value.items(), context)

    def read(self, saved: Value, context: Context, name: str) -> dict[Value, Value]:
        return self._container(self._pairs.read(saved, context, name))


class DictOfLists(DictOf, Custom):
    """A dictionary whose lists change in place too."""

    def __init__(self, key: Kind, item: Kind) -> None:
        super().__init__(key, ListOf(item))

    def capture_from(self, owner: Value, name: str) -> Value:
        return {key: items.copy() for key, items in getattr(owner, name).items()}

    def restore_to(self, owner: Value, name: str, value: Value) -> None:
        setattr(owner, name, {key: items.copy() for key, items in value.items()})


class Record(Kind):
    """A dictionary with fixed keys that is never changed. Python sees a C struct as one."""

    def __init__(self, **kinds: Kind) -> None:
        self._state = State(before=None, after=None, **kinds)

    def write(self, value: Value, context: Context) -> Document:
        return self._state.write(value, context)

    def read(self, saved: Value, context: Context, name: str) -> Value:
        return self._state.read(saved, context)


class Defaulted(Kind):
    """A value of a `Made` that a file leaves out if it is the default. Older files lack it too."""

    def __init__(self, kind: Kind, default: Value) -> None:
        self._kind, self.default = kind, default

    def write(self, value: Value, context: Context) -> Value:
        return self._kind.write(value, context)

    def read(self, saved: Value, context: Context, name: str) -> Value:
        return self._kind.read(saved, context, name)


class Made(Kind):
    """An object that a file holds as the values that it is made from.

    Args:
        make: Takes the context's host, and the values by keyword. Returns a new object.
        describe: Returns an object's values by name. By default they are its attributes.
    """

    def __init__(
        self,
        make: Callable[..., object],
        describe: Callable[[Value], Document] | None = None,
        /,
        **kinds: Kind,
    ) -> None:
        self._state = State(before=None, after=None, **kinds)
        self._make, self._describe = make, describe or self._state.capture
        saved_kinds = self._state.saved_kinds
        self._defaults = {
            key: kind.default for _, key, kind in saved_kinds if isinstance(kind, Defaulted)
        }

    def write(self, value: object, context: Context) -> Document:
        saved = self._state.write(self._describe(value), context)
        for key, default in self._defaults.items():
            if saved[key] == default:
                del saved[key]
        return saved

    def read(self, saved: Value, context: Context, name: str) -> Value:
        saved = self._defaults | saved
        values = {
            key: kind.read(saved[key], context, key) for _, key, kind in self._state.saved_kinds
        }
        return self._make(context.host, **values)


class Shared(Kind):
    """A pointer to an object that others may point to as well, such as a flow field.

    A capture keeps the pointer, and the object's own state beside it. A file lists each object
    once, under `name`, and gives its place in that list for the pointer.

    Args:
        classes: For each class of such objects, under its name in a file: the class, how one is
            made, and the attributes that change afterwards.
    """

    def __init__(self, name: str, /, **classes: tuple[type, Kind, State]) -> None:
        self._name, self._classes = name, classes
        stateful = [(cls, state) for cls, _, state in classes.values() if state.kinds]
        self.finder = partial(find_shared, stateful) if stateful else None
        self._names = {cls: kind for kind, (cls, _, _) in classes.items()}

    def write(self, value: object, context: Context) -> int:
        if value not in context.places:
            kind = next(filter(None, map(self._names.get, type(value).__mro__)))
            _, made, state = self._classes[kind]
            entry = {"kind": kind} | made.write(value, context)
            if state.kinds:
                entry |= state.write(context.found[value][1], context)
            entries = context.lists.setdefault(self._name, [])
            context.places[value] = len(entries)
            entries.append(entry)
        return context.places[value]

    def read(self, saved: Value, context: Context, name: str) -> object:
        if (self._name, saved) not in context.made:
            entries = context.lists[self._name]
            entry = entries[whole(saved, 0, len(entries) - 1, name)]
            _, made, state = self._classes[entry["kind"]]
            thing = context.made[self._name, saved] = made.read(entry, context, name)
            if state.kinds:
                context.found[thing] = state, state.read_for(thing, entry, context)
        return context.made[self._name, saved]


FLAG, TEXT = Instance(bool), Instance(str)
ID, COUNT = Whole(1, MAX_ID), Whole(0, MAX_ID)
ANY_NUMBER = Number()
COORDINATE = Number(-LARGEST_NUMBER, LARGEST_NUMBER)
SIZE = Number(0, LARGEST_NUMBER)  # a length, a time or a cost
ABOVE_ZERO = Number(math.ulp(0), LARGEST_NUMBER)
POINT, FLAT_POINT = Point(), Point(0)
