"""From a document to a memento for a new world.

If its tables are another release's, only what the game gave is taken, and all else is planned anew.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from navkit.fields.cache import CacheEntry, FieldRequest
from navkit.fields.factory import field_cell_size, field_from
from navkit.fields.field import Field
from navkit.fields.goals import Goals
from navkit.geometry.arguments import as_floats, as_points
from navkit.geometry.arrays import zeroed
from navkit.geometry.positions import as_point
from navkit.geometry.records import Z_UP
from navkit.geometry.scalars import as_number
from navkit.map.backend import Backend, QueryFilter
from navkit.map.prepare import PrepareRequest
from navkit.map.query.path import Path, path_from
from navkit.map.query.path_request import PathRequest
from navkit.map.saving.archive import (
    Document,
    fill_columns,
    has_usable_tables,
    indexes,
    require,
    whole,
)
from navkit.map.saving.parts import LAST_ID, read_heights, read_link, read_region
from navkit.saving import checks
from navkit.saving.encoding import PLAIN_ENTRIES
from navkit.saving.memento import Memento, WorldParts
from navkit.saving.outdated import keep_what_was_given
from navkit.scheduler.jobs import Agenda, Job, Lane
from navkit.steering.command.formation_layout import FormationLayout
from navkit.steering.command.orders import Orders
from navkit.steering.group_order import GatherOrder
from navkit.steering.memento import POOL_TABLES
from navkit.steering.plan.planner import Planner
from navkit.steering.records import QUEUED


class Decoder:
    def __init__(
        self, parts: WorldParts, orders: Orders, planner: Planner, document: Document
    ) -> None:
        self._parts, self._orders, self._planner = parts, orders, planner
        self._map = parts.cache.map
        self.under_way = (
            None
            if has_usable_tables(document)
            else keep_what_was_given(document, self._map._backend.up)
        )
        self._document, self._crowd = document, document["crowd"]
        self._count = len(self._crowd["paths"])
        self._query_filters: dict[Any, QueryFilter] = {}
        self._progress: dict[Field, tuple[Any, QueryFilter | None]] = {}
        self._party_states: dict[Any, Document] = {}
        self._lineups: dict[Any, set[int]] = {}  # the slots of each march
        self._bookmarks: dict[Any, Any] = {}
        present = {link.id: link for link in self._map.links}
        self._links = [
            present.get(link["id"]) or read_link(link, self._map) for link in document["links"]
        ]
        # Each list ends in None, for the number -1.
        self._paths = [*map(self._read_path, document["paths"]), None]
        self._fields = [*map(self._read_field, document["fields"]), None]
        self._parties = [*map(self._read_party, document["parties"]), None]

    def memento(self, end_round: Callable[[Job[None]], None]) -> Memento:
        cache = []
        for number, size, manner in self._document["cache"]:
            field: Any = self._fields[number]
            entry = CacheEntry(field, whole(size, 0, sys.maxsize, "a count"))
            cache.append(((field.query_filter.terms, field.recipe[0].tobytes(), *manner), entry))
        tended = [
            cache[whole(n, 0, len(cache) - 1, "a field")][0] for n in self._document["tended"]
        ]
        agenda = self._read_agenda(self._document["agenda"], end_round)
        return Memento(self._read_crowd(), cache, tended, agenda, self._bookmarks, self._progress)

    def _read_crowd(self) -> Document:
        saved = self._crowd
        tables = {
            name: fill_columns(zeroed(kind, self._count), saved["tables"][name])
            for name, kind in POOL_TABLES.items()
        }
        tables["walkers"]["filter_id"] += 1
        crowd = {name: saved[name] for name in PLAIN_ENTRIES} | {
            "realms": [
                (query_filter.terms, number, query_filter)
                for number, query_filter in enumerate(map(self._read_filter, saved["realms"]), 1)
            ],
            "paths": self._pick(self._paths, saved["paths"], self._count),
            "detours": self._pick(self._paths, saved["detours"], self._count),
            "fields": self._pick(self._fields, saved["fields"], self._count),
            "parties": self._pick(self._parties, saved["parties"], self._count),
            "marches": self._pick(self._parties, saved["marches"], None),
            "party_states": self._party_states,
            "later_orders": self._read_later_orders(saved["later_orders"]),
            "links_in_use": {slot: self._links[link] for slot, link in saved["links_in_use"]},
            "quarries": {slot: tuple(pursuit) for slot, pursuit in saved["quarries"]},
            "wanting": np.count_nonzero(tables["errands"]["queued_plan"] & ~QUEUED),
            "planner": self._read_plan(saved["planner"]),
            "reviewer": self._read_plan(saved["reviewer"]),
        }
        checks.check_crowd(crowd | {"lineups": self._lineups}, tables)
        return crowd | {"tables": {name: table.tobytes() for name, table in tables.items()}}

    @staticmethod
    def _pick(things: list[Any], numbers: Any, count: int | None) -> list[Any]:
        return [
            things[n] for n in indexes(numbers, -1, len(things) - 1, "a reference", count).tolist()
        ]

    def _read_later_orders(self, saved: list[Any]) -> dict[int, list[Any]]:
        orders: dict[int, list[Any]] = {}
        for slot, goal, group_order, gather_radius, stop_distance in saved:
            terms = (
                self._parties[group_order],
                as_number(gather_radius, "a crowd's size"),
                as_number(stop_distance, "stop_distance"),
            )
            orders.setdefault(slot, []).append(
                (as_point(goal, "a goal", self._map._backend.up), terms)
            )
        return orders

    def _read_filter(self, saved: Document | None) -> Any:
        """Agents that have yet to follow an edit get one that only says what they had."""
        if saved is None:
            return None
        query_filter, backend = self._present_filter(saved), self._map._backend
        if self._crowd["is_behind"]:
            former = QueryFilter(
                backend if saved["is_whole"] else Backend(backend.precision, backend)
            )
            former.costs, former.is_wide, query_filter = (
                query_filter.costs,
                query_filter.is_wide,
                former,
            )
        return self._query_filters.setdefault(query_filter.terms, query_filter)

    def _present_filter(self, saved: Document) -> QueryFilter:
        radius = math.inf if saved.get("is_wide") else 0
        return self._map._queries.query_filter(dict(saved["costs"]) or None, radius)

    def _read_path(self, saved: Document) -> Path:
        points = as_points(saved["points"], "a path")
        links = [
            (whole(point, 0, len(points) - 2, "a path's link"), self._links[link])
            for point, link in saved["links"]
        ]
        as_number(saved["radius"], "a path's radius")
        checked = {"points": points, "links": links, "costs": self._present_filter(saved).costs}
        checked["cells"] = indexes(saved["cells"], -LAST_ID, LAST_ID, "a path's cells")
        if self._map._backend.up:
            places, bends = saved["drape"]
            indexes(bends, 0, len(as_points(places, "a path", up=Z_UP)), "a path", len(points))
        return path_from(saved | checked, self._map._backend)

    def _read_field(self, saved: Document) -> Field:
        points, start_costs, max_goal_shift = saved["recipe"]
        goals, costs = (
            as_points(points, "a field's goals", up=self._map._backend.up),
            as_floats(start_costs, "a field's costs"),
        )
        require(costs.shape == (len(goals),) and max_goal_shift >= 0, "a field")
        recipe = goals, costs, max_goal_shift
        if saved["gate"] is not None:
            require(len(as_points(saved["gate"], "a gate", 2)) and len(goals) == 1, "a field")
        field = field_from(self._present_filter(saved["tariff"]), saved | {"recipe": recipe})
        progress = checks.check_progress(saved["progress"])
        if saved["is_stale"]:
            field.note_progress(progress)
        self._progress[field] = progress, None if saved["is_stale"] else field.query_filter
        return field

    def _read_party(self, saved: Document) -> Any:
        radius, state = as_number(saved["radius"], "a party's radius"), saved["state"]
        state["tariff"] = self._read_filter(state["tariff"])
        state["route"], state["field"] = self._paths[state["route"]], self._fields[state["field"]]
        require(state["tariff"] is not None or state["route"] is state["field"] is None, "a party")
        if "layout" in saved:
            slots = indexes(saved["slots"], 0, self._count, "a formation")
            layout = FormationLayout(
                *checks.check_march(saved["layout"], state, len(slots), radius)
            )
            group_order = self._orders.new_formation(saved["goal"], radius, slots, layout)
            self._lineups[group_order] = set(slots.tolist())
        else:
            group_order = GatherOrder(saved["goal"], radius, saved["size"], self._parts.cache)
        self._party_states[group_order] = state
        return group_order

    def _read_plan(self, saved: Document) -> Document:
        state = saved.copy()
        if "tariff" in saved:
            state["tariff"] = self._read_filter(saved["tariff"])
        if diversion := saved.get("diversion"):
            diversion["tariff"], diversion["path"] = (
                self._read_filter(diversion["tariff"]),
                self._paths[diversion["path"]],
            )
            diversion["fields"] = self._pick(self._fields, diversion["fields"], 2)
        if "errand" in saved:
            state["errand"] = fill_columns(zeroed("MoveRequest", 1), saved["errand"])
            state["party"], state["field"] = (
                self._parties[saved["party"]],
                self._fields[saved["field"]],
            )
            state["party_state"] = self._party_states.get(state["party"])
        return state

    def _read_agenda(self, saved: Document, end_round: Callable[[Job[None]], None]) -> Agenda:
        submitted, round, overtakers = (whole(n, 0, LAST_ID, "a count") for n in saved["counts"])
        entries = {}
        for entry in saved["jobs"]:
            work, priority = self._read_work(entry), float(entry["priority"])
            on_done = end_round if work is self._planner else None
            job = Job(self._parts.scheduler, work, priority, on_done, on_done is None)
            job._number = whole(entry["id"], 1, submitted, "a job's id")
            job._round = whole(entry["round"], 0, round, "a job's turn")
            job._edits_before = whole(entry["edits_before"], 0, LAST_ID, "a count")
            entries[job.id] = job, work, priority, on_done
        queue = sorted(
            (float(key), whole(id, 1, submitted, "a job's id")) for key, id in saved["queue"]
        )
        require(
            {id for _, id in queue} | set(saved["started"]) == set(entries), "the queue of jobs"
        )
        lane = Lane()
        lane.unfinished.update((id, job) for id, (job, *_) in entries.items())
        lane.queue, lane.overtakers = queue, overtakers
        lane.started = [entries[id][0] for id in dict.fromkeys(saved["started"])]
        return Agenda(list(entries.values()), lane, None, submitted, round)

    def _read_work(self, saved: Document) -> Any:
        work: Any
        match saved["kind"], saved.get("bookmark"):
            case "agents", _:
                return self._planner
            case "prepare", bookmark:
                work = PrepareRequest(self._map)
            case "path", (is_current, restarts, weight, path, spent):
                work = self._read_path_request(saved["asked"])
                bookmark = (
                    is_current,
                    restarts,
                    as_number(weight, "weight", 1),
                    self._paths[path],
                    spent,
                )
            case "field", (field, stalls):
                work = self._read_field_request(saved["asked"])
                bookmark = self._fields[field], whole(stalls, 0, LAST_ID, "a count")
            case kind, _:
                raise KeyError(kind)
        self._bookmarks[work] = bookmark
        return work

    def _read_path_request(self, asked: Document) -> Any:
        options = {name: asked[name] for name in ("radius", "weight", "partial", "smooth")}
        costs = dict(asked["costs"]) or None
        checked = self._map._queries.options(costs=costs, **options)
        request = PathRequest(asked["start"], asked["goal"], checked, asked["anytime"])
        request.name_method(asked["algorithm"], asked["heuristic"])
        return request

    def _read_field_request(self, asked: Document) -> FieldRequest:
        area = None if asked["area"] is None else read_region(asked["area"])
        shapely.prepare(area)
        goals = Goals(
            as_points(asked["points"], "a field's goals", up=self._map._backend.up),
            area,
            bool(asked["by_steps"]),
            read_heights(asked),
        )
        costs = dict(asked["costs"]) or None
        query_filter = self._map._queries.query_filter(costs, asked["radius"])
        require(not goals.by_steps or field_cell_size(query_filter) > 0, "a field")
        return FieldRequest(self._parts.cache, goals, asked["radius"], costs, "auto")
