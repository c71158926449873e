"""From a document to a memento for a new world.

If its tables are another release's, only what the game gave is taken, and all else is planned anew.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from navkit.fields.field import Field
from navkit.fields.goals import Goals
from navkit.fields.kinds import field_from, grain_of_fields
from navkit.fields.requests import CacheEntry, FieldRequest
from navkit.geometry.arguments import as_floats, as_points
from navkit.geometry.arrays import zeroed
from navkit.geometry.places import as_point
from navkit.geometry.records import Z_UP
from navkit.geometry.scalars import as_number
from navkit.saving import checks
from navkit.saving.encoding import PLAIN_ENTRIES
from navkit.saving.memento import Memento, WorldParts
from navkit.saving.outdated import keep_what_was_given
from navkit.scheduler.jobs import Agenda, Job, Lane
from navkit.space.archive import Document, fill_columns, has_usable_tables, indexes, require, whole
from navkit.space.ground import Ground, Tariff
from navkit.space.path import Path, path_from
from navkit.space.preparation import Preparation
from navkit.space.requests import PathRequest
from navkit.space.saved_parts import LAST_ID, read_heights, read_link, read_region
from navkit.steering.formations import Layout
from navkit.steering.memento import ROSTER_TABLES
from navkit.steering.orders import Orders
from navkit.steering.party import Convoy
from navkit.steering.planning import Planner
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
            else keep_what_was_given(document, self._map._ground.up)
        )
        self._document, self._crowd = document, document["crowd"]
        self._count = len(self._crowd["paths"])
        self._tariffs: dict[Any, Tariff] = {}
        self._progress: dict[Field, tuple[Any, Tariff | None]] = {}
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
            cache.append(((field.tariff.terms, field.recipe[0].tobytes(), *manner), entry))
        tended = [
            cache[whole(n, 0, len(cache) - 1, "a field")][0] for n in self._document["tended"]
        ]
        agenda = self._read_agenda(self._document["agenda"], end_round)
        return Memento(self._read_crowd(), cache, tended, agenda, self._bookmarks, self._progress)

    def _read_crowd(self) -> Document:
        saved = self._crowd
        tables = {
            name: fill_columns(zeroed(kind, self._count), saved["tables"][name])
            for name, kind in ROSTER_TABLES.items()
        }
        tables["walkers"]["realm"] += 1
        crowd = {name: saved[name] for name in PLAIN_ENTRIES} | {
            "realms": [
                (tariff.terms, number, tariff)
                for number, tariff in enumerate(map(self._read_tariff, saved["realms"]), 1)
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
            "wanting": np.count_nonzero(tables["errands"]["wants"] & ~QUEUED),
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
        for slot, goal, party, gathering, stop_distance in saved:
            terms = (
                self._parties[party],
                as_number(gathering, "a crowd's size"),
                as_number(stop_distance, "stop_distance"),
            )
            orders.setdefault(slot, []).append(
                (as_point(goal, "a goal", self._map._ground.up), terms)
            )
        return orders

    def _read_tariff(self, saved: Document | None) -> Any:
        """Agents that have yet to follow an edit get one that only says what they had."""
        if saved is None:
            return None
        tariff, ground = self._present_tariff(saved), self._map._ground
        if self._crowd["is_behind"]:
            former = Tariff(ground if saved["is_whole"] else Ground(ground.precision, ground))
            former.costs, former.is_wide, tariff = tariff.costs, tariff.is_wide, former
        return self._tariffs.setdefault(tariff.terms, tariff)

    def _present_tariff(self, saved: Document) -> Tariff:
        radius = math.inf if saved.get("is_wide") else 0
        return self._map._queries.tariff(dict(saved["costs"]) or None, radius)

    def _read_path(self, saved: Document) -> Path:
        points = as_points(saved["points"], "a path")
        links = [
            (whole(point, 0, len(points) - 2, "a path's link"), self._links[link])
            for point, link in saved["links"]
        ]
        as_number(saved["radius"], "a path's radius")
        checked = {"points": points, "links": links, "costs": self._present_tariff(saved).costs}
        checked["cells"] = indexes(saved["cells"], -LAST_ID, LAST_ID, "a path's cells")
        if self._map._ground.up:
            places, bends = saved["drape"]
            indexes(bends, 0, len(as_points(places, "a path", up=Z_UP)), "a path", len(points))
        return path_from(saved | checked, self._map._ground)

    def _read_field(self, saved: Document) -> Field:
        points, head_starts, furthest_shift = saved["recipe"]
        goals, costs = (
            as_points(points, "a field's goals", up=self._map._ground.up),
            as_floats(head_starts, "a field's costs"),
        )
        require(costs.shape == (len(goals),) and furthest_shift >= 0, "a field")
        recipe = goals, costs, furthest_shift
        if saved["gate"] is not None:
            require(len(as_points(saved["gate"], "a gate", 2)) and len(goals) == 1, "a field")
        field = field_from(self._present_tariff(saved["tariff"]), saved | {"recipe": recipe})
        progress = checks.check_progress(saved["progress"])
        if saved["is_stale"]:
            field.note_progress(progress)
        self._progress[field] = progress, None if saved["is_stale"] else field.tariff
        return field

    def _read_party(self, saved: Document) -> Any:
        radius, state = as_number(saved["radius"], "a party's radius"), saved["state"]
        state["tariff"] = self._read_tariff(state["tariff"])
        state["route"], state["field"] = self._paths[state["route"]], self._fields[state["field"]]
        require(state["tariff"] is not None or state["route"] is state["field"] is None, "a party")
        if "layout" in saved:
            slots = indexes(saved["slots"], 0, self._count, "a formation")
            layout = Layout(*checks.check_march(saved["layout"], state, len(slots), radius))
            party = self._orders.new_march(saved["goal"], radius, slots, layout)
            self._lineups[party] = set(slots.tolist())
        else:
            party = Convoy(saved["goal"], radius, saved["size"], self._parts.cache)
        self._party_states[party] = state
        return party

    def _read_plan(self, saved: Document) -> Document:
        state = saved.copy()
        if "tariff" in saved:
            state["tariff"] = self._read_tariff(saved["tariff"])
        if diversion := saved.get("diversion"):
            diversion["tariff"], diversion["path"] = (
                self._read_tariff(diversion["tariff"]),
                self._paths[diversion["path"]],
            )
            diversion["fields"] = self._pick(self._fields, diversion["fields"], 2)
        if "errand" in saved:
            state["errand"] = fill_columns(zeroed("Errand", 1), saved["errand"])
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
                work = Preparation(self._map)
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
            as_points(asked["points"], "a field's goals", up=self._map._ground.up),
            area,
            bool(asked["by_steps"]),
            read_heights(asked),
        )
        costs = dict(asked["costs"]) or None
        tariff = self._map._queries.tariff(costs, asked["radius"])
        require(not goals.by_steps or grain_of_fields(tariff) > 0, "a field")
        return FieldRequest(self._parts.cache, goals, asked["radius"], costs, "auto")
