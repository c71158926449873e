"""A memento as a document, in which objects that are shared are named by number."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from navkit.fields.cache import FieldRequest
from navkit.fields.factory import describe_field
from navkit.fields.field import Field
from navkit.geometry.arrays import zeroed
from navkit.map.backend import QueryFilter
from navkit.map.map import Map
from navkit.map.prepare import PrepareRequest
from navkit.map.query.path import Path, describe_path
from navkit.map.query.path_request import PathRequest
from navkit.map.saving.archive import TABLES_VERSION, Document, columns_of
from navkit.map.saving.parts import describe_link, describe_parts
from navkit.saving.memento import Memento
from navkit.steering.memento import POOL_TABLES
from navkit.steering.plan.planner import Planner
from navkit.steering.plan_memento import describe_group_order

# What a crowd's memento holds that needs no translating.
PLAIN_ENTRIES = (
    "free_slots",
    "queue",
    "events",
    "changes",
    "last_serial",
    "largest_ever",
    "steps",
    "dt",
    "is_behind",
)


def pairs_of(costs: Any) -> list[tuple[str, float]]:
    return sorted((costs or {}).items())


class Register:
    """Numbers the objects of one kind, and describes each once. None is -1."""

    def __init__(self, describe: Callable[[Any], Document]) -> None:
        self._describe = describe
        self._numbers: dict[Any, int] = {None: -1}
        self.entries: list[Document] = []

    def __call__(self, thing: Any) -> int:
        if thing not in self._numbers:
            self._numbers[thing] = len(self.entries)
            self.entries.append(self._describe(thing))
        return self._numbers[thing]

    def each(self, things: list[Any]) -> Any:
        return np.array([self(thing) for thing in things], np.int32)


class Encoder:
    def __init__(self, map: Map, memento: Memento) -> None:
        self._map, self._memento, self._crowd = map, memento, memento.crowd
        self._links, self._paths = Register(describe_link), Register(self._describe_path)
        self._fields, self._parties = Register(self._describe_field), Register(self._describe_party)

    def document(self) -> Document:
        cache = dict(self._memento.cache)
        return {
            "tables_version": TABLES_VERSION,
            "crowd": self._describe_crowd(),
            "cache": [(self._fields(field), size, key[2:]) for key, (field, size) in cache.items()],
            "tended": [list(cache).index(key) for key in self._memento.tended],
            "agenda": self._describe_agenda(),
            "parties": self._parties.entries,
            "fields": self._fields.entries,
            "paths": self._paths.entries,
            "links": self._links.entries,
        }

    def _describe_crowd(self) -> Document:
        crowd = self._crowd
        return {name: crowd[name] for name in PLAIN_ENTRIES} | {
            "tables": self._describe_tables(),
            "realms": [
                self._describe_filter(query_filter) for _, _, query_filter in crowd["realms"]
            ],
            "paths": self._paths.each(crowd["paths"]),
            "detours": self._paths.each(crowd["detours"]),
            "fields": self._fields.each(crowd["fields"]),
            "parties": self._parties.each(crowd["parties"]),
            "marches": self._parties.each(crowd["marches"]),
            "later_orders": [
                (slot, goal, self._parties(group_order), gather_radius, stop_distance)
                for slot, orders in crowd["later_orders"].items()
                for goal, (group_order, gather_radius, stop_distance) in orders
            ],
            "links_in_use": [
                (slot, self._links(link)) for slot, link in crowd["links_in_use"].items()
            ],
            "quarries": list(crowd["quarries"].items()),
            "planner": self._describe_plan(crowd["planner"]),
            "reviewer": self._describe_plan(crowd["reviewer"]),
        }

    def _describe_tables(self) -> Document:
        """Numbers that mean something only in this process are left out, or counted afresh."""
        tables = {
            name: columns_of(np.frombuffer(self._crowd["tables"][name], zeroed(kind, 0).dtype))
            for name, kind in POOL_TABLES.items()
        }
        agents = tables["walkers"]
        places = {number: place for place, (_, number, _) in enumerate(self._crowd["realms"])}
        agents["filter_id"] = np.array(
            [places.get(n, -1) for n in agents["filter_id"].tolist()], np.int32
        )
        agents["filter_id"][agents["serial"] == 0] = -1
        agents["field_id"] = np.zeros_like(agents["field_id"])
        return tables

    def _describe_filter(self, query_filter: QueryFilter | None) -> Document | None:
        if query_filter is None:
            return None
        return {
            "costs": pairs_of(query_filter.costs),
            "is_wide": query_filter.is_wide,
            "is_whole": query_filter.backend is self._map._backend,
        }

    def _describe_path(self, path: Path) -> Document:
        saved = describe_path(path)
        links = [(point, self._links(link)) for point, link in saved["links"]]
        return saved | {"links": links, "costs": pairs_of(saved["costs"])}

    def _describe_field(self, field: Field) -> Document:
        progress, query_filter = self._memento.fields[field]
        return describe_field(field) | {
            "tariff": {
                "costs": pairs_of(field.query_filter.costs),
                "is_wide": field.query_filter.is_wide,
            },
            "progress": progress,
            "is_stale": query_filter is None,
        }

    def _describe_party(self, group_order: Any) -> Document:
        state = (
            self._crowd["party_states"].get(group_order) or self._crowd["planner"]["party_state"]
        )
        saved = describe_group_order(group_order)
        if "layout" in saved:
            saved["layout"] = saved["layout"].recipe
        saved["state"] = state | {
            "tariff": self._describe_filter(state["tariff"]),
            "route": self._paths(state["route"]),
            "field": self._fields(state["field"]),
        }
        return saved

    def _describe_plan(self, state: Document) -> Document:
        """The planner's or the reviewer's."""
        saved = state.copy()
        saved.pop("party_state", None)
        for name, describe in (
            ("errand", columns_of),
            ("diversion", self._describe_diversion),
            ("party", self._parties),
            ("field", self._fields),
            ("tariff", self._describe_filter),
        ):
            if name in saved:
                saved[name] = describe(saved[name])
        return saved

    def _describe_diversion(self, state: Document) -> Document:
        return state | {
            "tariff": self._describe_filter(state["tariff"]),
            "path": self._paths(state["path"]),
            "fields": self._fields.each(state["fields"]),
        }

    def _describe_agenda(self) -> Document:
        agenda, jobs = self._memento.agenda, {}
        for job, work, priority, _ in agenda.jobs:
            if (saved := self._describe_work(work)) is not None:
                jobs[job.id] = {
                    "id": job.id,
                    "priority": float(priority),
                    "round": job._round,
                    "edits_before": job._edits_before,
                    **saved,
                }
        return {
            "jobs": list(jobs.values()),
            "queue": sorted((float(key), id) for key, id in agenda.main.queue if id in jobs),
            "started": [job.id for job in agenda.main.started if job.id in jobs],
            "counts": (agenda.submitted, agenda.round, agenda.main.overtakers),
        }

    def _describe_work(self, work: object) -> Document | None:
        """None for work on the game's own graphs and functions."""
        bookmark: Any = self._memento.bookmarks.get(work)
        if isinstance(work, PathRequest):
            asked = work.describe()
            asked["costs"] = pairs_of(asked["costs"])
            is_current, restarts, weight, path, spent = bookmark
            bookmark = is_current, restarts, weight, self._paths(path), spent
            return {"kind": "path", "asked": asked, "bookmark": bookmark}
        if isinstance(work, FieldRequest):
            (points, area, by_steps, heights), radius, costs = work.describe()
            parts = None if area is None else describe_parts(shapely.get_parts(area))
            asked = {
                "points": points,
                "area": parts,
                "heights": heights,
                "by_steps": by_steps,
                "radius": radius,
                "costs": pairs_of(costs),
            }
            return {
                "kind": "field",
                "asked": asked,
                "bookmark": (self._fields(bookmark[0]), bookmark[1]),
            }
        if isinstance(work, PrepareRequest):
            return {"kind": "prepare", "bookmark": bookmark}
        return {"kind": "agents"} if isinstance(work, Planner) else None
