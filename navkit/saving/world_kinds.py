"""The kinds of value that only a world's state has: slots, records, query filters and bookmarks."""

from dataclasses import dataclass, field

import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.geometry.scalars import LARGEST_NUMBER
from navkit.map.backend import Backend, QueryFilter
from navkit.map.saving.archive import Document, Records, Value, columns_of, fill_columns, require
from navkit.map.saving.kinds import (
    ANY_NUMBER,
    COORDINATE,
    FLAG,
    FLAT_POINT,
    TEXT,
    Converted,
    ListOf,
    Made,
    Number,
    Record,
    Row,
    Whole,
)
from navkit.map.saving.state import Context, Custom, Kind
from navkit.saving.world_parts import WorldParts

Costs = dict[str, float] | None

FAR = Number(-1e9 * LARGEST_NUMBER, 1e9 * LARGEST_NUMBER)  # as a controlled body's velocity can be
I32 = Whole(-(1 << 31), (1 << 31) - 1)
SMALL_COUNT = Whole(0, 1 << 30)


@dataclass
class Loading:
    """A world that a file is being read into. It is the host that loaded objects are made for."""

    world: WorldParts
    slot_count: int
    is_behind: bool  # the map has been edited, and the agents have yet to catch up with it
    filters: dict[object, QueryFilter] = field(default_factory=dict)  # those read so far


class Slot(Whole):
    """An index into the agent pool. With `least` at -1, it may also stand for nobody."""

    def read(self, saved: Value, context: Context, name: str) -> int:
        require(super().read(saved, context, name) < context.host.slot_count, name)
        return int(saved)


class Table(Custom):
    """One of the agent pool's arrays, with a record for each slot.

    A file holds a column for each field of the record, so a new field needs no declaration. No
    float may be NaN, and points must be finite unless a range says otherwise.

    Args:
        struct: The name of the records' type.
        lasting: The fields that the game has set or can see, which every later release must
            read. The others are `planned`. By default all are lasting.
        ranges: What a field may hold, where that is less than its type allows, or `unsaved()`.
    """

    def __init__(self, struct: str, lasting: str | None = None, **ranges: Kind) -> None:
        self._dtype: np.dtype[np.void] = zeroed(struct, 0).dtype
        self._lasting, self._ranges = lasting, ranges
        self._unsaved = [name for name, kind in ranges.items() if not kind.is_saved]

    def capture_from(self, owner: Value, name: str) -> Value:
        return getattr(owner, name).base[: owner.used_slots].tobytes()

    def restore_to(self, owner: Value, name: str, value: bytes | Records) -> None:
        raw = np.frombuffer(value, np.uint8)
        np.frombuffer(getattr(owner, name).base, np.uint8)[: len(raw)] = raw  # `view` is slower

    def write(self, value: Value, context: Context) -> Document:
        columns = columns_of(np.frombuffer(value, self._dtype))
        return {name: column for name, column in columns.items() if name not in self._unsaved}

    def read(self, saved: Document, context: Context, name: str) -> Records:
        return self.read_rows(saved, context.host.slot_count, context.has_plans)

    def read_rows(self, saved: Document, count: int, has_plans: bool) -> Records:
        table = np.zeros(count, self._dtype)
        saved = saved | {name: table[name] for name in self._unsaved}
        if has_plans or self._lasting is None:
            fill_columns(table, saved)
        else:
            fill_columns(table[self._lasting.split()], saved)
        for name, column in columns_of(table).items():
            usual = FAR if name.endswith((".x", ".y")) else ANY_NUMBER
            if isinstance(kind := self._ranges.get(name.partition(".")[0], usual), Number):
                kind.check_each(column, f"the column {name}")
        return table


class OneRecord(Kind):
    """An attribute that holds a copy of one record of a `Table`."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def write(self, value: Document, context: Context) -> Document:
        return columns_of(np.array([_as_tuple(value)], self._table._dtype))

    def read(self, saved: Document, context: Context, name: str) -> Value:
        return _as_dictionary(self._table.read_rows(saved, 1, has_plans=True)[0])


def _as_tuple(value: Value) -> Value:
    return tuple(map(_as_tuple, value.values())) if isinstance(value, dict) else value


def _as_dictionary(record: Value) -> Value:
    names = record.dtype.names
    return {name: _as_dictionary(record[name]) for name in names} if names else record.item()


class _WrittenAs(Custom):
    """An attribute that is captured in a way of its own, as a value of the given kind."""

    def __init__(self, kind: Kind) -> None:
        self._kind, self.finder = kind, kind.finder

    def write(self, value: Value, context: Context) -> Value:
        return self._kind.write(value, context)

    def read(self, saved: Value, context: Context, name: str) -> Value:
        return self._kind.read(saved, context, name)


class Buffer(_WrittenAs):
    """An array of a compiled class, which Python sees as a memoryview."""

    def capture_from(self, owner: Value, name: str) -> Value:
        return getattr(owner, name).base.copy()

    def restore_to(self, owner: Value, name: str, value: Value) -> None:
        setattr(owner, name, value.copy())


class Bookmark(_WrittenAs):
    """How far a search or a field has got, where its own memory is too large to copy.

    The owner's `bookmark` gives a few values, from which its `return_to` does the work again.
    """

    def capture_from(self, owner: Value, name: str) -> Value:
        return owner.bookmark()

    def restore_to(self, owner: Value, name: str, value: Value) -> None:
        owner.return_to(value)


def present_filter(loading: Loading, costs: Costs) -> QueryFilter:
    """The filter for these costs on the loaded map."""
    found = loading.world.map._queries.query_filter(costs)
    return loading.filters.setdefault(found.terms, found)


def _agents_filter(loading: Loading, costs: Costs, is_whole: bool) -> QueryFilter:
    """Agents that have yet to catch up with an edit get a stand-in, which only tells its terms."""
    present, backend = present_filter(loading, costs), loading.world.map._backend
    if not loading.is_behind:
        return present
    former = QueryFilter(backend if is_whole else Backend(backend.precision, backend))
    former.costs = present.costs
    return loading.filters.setdefault((present.terms, "former"), former)


def _describe_filter(query_filter: QueryFilter) -> Document:
    is_whole = query_filter.backend.own() is query_filter.backend  # it excludes no area
    return {"costs": query_filter.costs, "is_whole": is_whole}


SLOT, SLOT_OR_NOBODY = Slot(0), Slot(-1)
VEC = Converted(FLAT_POINT, lambda vec: (vec["x"], vec["y"]), lambda xy: {"x": xy[0], "y": xy[1]})
LOCATION = Record(point=VEC, cell=I32)
POSITION = Record(point=VEC, height=COORDINATE)
COST_PAIRS = ListOf(Row(name=TEXT, cost=Number(0)), tuple)
COSTS = Converted(
    COST_PAIRS, lambda costs: sorted((costs or {}).items()), lambda p: dict(p) or None
)
PRESENT_FILTER = Made(present_filter, costs=COSTS)
AGENTS_FILTER = Made(_agents_filter, _describe_filter, costs=COSTS, is_whole=FLAG)
