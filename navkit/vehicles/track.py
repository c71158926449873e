"""A vehicle's path: a `Path` whose points lie on its arcs, with a `Track` that has the arcs."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.records import FLAT, Vec
from navkit.geometry.vectors import distance, unit
from navkit.map.backend import QueryFilter
from navkit.map.query.height_profile import height_profile_of
from navkit.map.query.link_nodes import LinkNodes
from navkit.map.query.path import Path, new_path, polyline_length
from navkit.map.records import NOWHERE, Location, PathRecord
from navkit.native import DTYPES, INFINITY, Readable, f64, fabs, i32, kernel, reserve, sqrt
from navkit.vehicles.motions import MotionList, bulge_of, pose_after
from navkit.vehicles.records import Leg, LegArray, Motion, Pose
from navkit.vehicles.road import Road
from navkit.vehicles.trigonometry import whole_below

MAX_LEG_TURN = 0.1  # in radians
MAX_BULGE = 0.01  # in body radii: how far a leg's arc strays from the line between its points
LEAST_LEG = 1e-5  # in body radii: a shorter leg's direction would be lost in rounding


@kernel
class Track:
    """The legs between a path's points in plan, and a last one at its end. It never changes."""

    legs: LegArray
    last: Readable[i32]  # the index of that last leg
    length: Readable[f64]

    def __init__(self, legs: LegArray) -> None:
        self.legs, self.last = legs, legs.shape[0] - 1
        self.length = legs[self.last].before

    @kernel(inline=True)
    def leg_at(self, along: f64, leg: i32) -> i32:
        """The leg that is being driven this far along the track. It is `leg` or a later one."""
        while leg < self.last and self.legs[leg + 1].before <= along:
            leg += 1
        return leg

    @kernel(inline=True)
    def pose_at(self, along: f64, leg: i32) -> Pose:
        motion, run = self.legs[leg].motion, max(along - self.legs[leg].before, 0.0)
        motion.length = min(run, motion.length) if motion.length >= 0 else -run
        return pose_after(self.legs[leg].start, motion)

    def numbers(self) -> Any:
        """The legs as a flat array, from which `track_from` makes the track again."""
        return self.legs.base.view(np.float64)

    def reversing(self, path: Path) -> list[bool]:
        flags: list[bool] = []
        for leg in range(self.last):
            parts = path.listed_index(leg + 1) - path.listed_index(leg)
            flags += [bool(self.legs[leg].motion.length < 0)] * parts
        return flags


def track_from(numbers: Any) -> Track:
    if len(numbers) == 0:
        raise ValueError("a track has no legs")
    return Track(np.array(numbers).view(DTYPES["Leg"]))


@kernel
class TrackBuilder:
    """Collects motions, and makes a path of them."""

    legs: LegArray
    count: i32
    end: Pose
    length: f64
    radius: f64  # of the body
    points: VecList
    no_cells: IntList
    walks: LinkNodes

    def __init__(self) -> None:
        self.legs, self.points = zeroed("Leg", 256), VecList()
        self.no_cells, self.walks = IntList(), LinkNodes()

    @kernel
    def begin(self, radius: f64) -> None:
        self.count, self.length, self.radius = 0, 0, radius

    @kernel
    def add(self, motion: Motion) -> None:
        """Add a motion, as legs that are nearly straight."""
        turn = fabs(motion.length * motion.curvature)
        parts = max(turn / MAX_LEG_TURN, sqrt(bulge_of(motion) / (MAX_BULGE * self.radius)))
        count = 1 + whole_below(parts)
        start, part = self.end, Motion(motion.length / count, motion.curvature)
        for index in range(count):
            if fabs(part.length) > LEAST_LEG * self.radius:
                self._add_leg(part)
            self.end = pose_after(start, Motion(part.length * (index + 1), part.curvature))
        self.end.heading = unit(self.end.heading)

    @kernel
    def add_stretch(self, track: Track, first: f64, last: f64) -> None:
        """Add a track's part between those lengths along it."""
        leg = track.leg_at(first, 0)
        while leg < track.last and track.legs[leg].before < last:
            start, stop = max(first, track.legs[leg].before), min(last, track.legs[leg + 1].before)
            motion = track.legs[leg].motion
            motion.length = stop - start if motion.length > 0 else start - stop
            if stop - start > LEAST_LEG * self.radius:
                self.end = track.pose_at(start, leg)
                self._add_leg(motion)
            leg += 1
        self.end = track.pose_at(last, track.leg_at(last, max(leg - 1, 0)))

    @kernel
    def add_route(self, start: Pose, motions: MotionList, goal: Vec) -> None:
        """Add a route that begins where this has got to. It ends on the goal, if all but there."""
        self.end = start
        for index in range(motions.count):
            self.add(motions.items[index])
        if distance(self.end.point, goal) < LEAST_LEG * self.radius:
            self.end.point = goal

    @kernel(inline=True)
    def _add_leg(self, motion: Motion) -> None:
        reserve(self.legs, self.count + 1)
        self.legs[self.count] = Leg(self.end, motion, self.length)
        self.count += 1
        self.length += fabs(motion.length)

    @kernel(gil=True)
    def path(self, road: Road, query_filter: QueryFilter, start: Location, status: i32) -> Path:
        """Finish the track, which begins at `start`."""
        self._add_leg(Motion(0, 0))
        self.points.count = 0
        for leg in range(self.count):
            self.points.push(self.legs[leg].start.point)
        length = polyline_length(self.points)
        cost = self._cost(road, start) if road.has_costs else length
        record = PathRecord(length, cost, 1, 0, 0, self.count, 0, 0, 0, 0, status)
        path = self._new_path(record, query_filter)
        path.track = Track(self.legs.base[: self.count].copy())
        if query_filter.backend.up != FLAT:
            self.walks.count = 0
            first = Location(self.points.items[0], start.cell)
            self.walks.add_link(first, first, 0, 0)
            self.walks.items[0].stop_point = self.count
            path.height_profile = road.wall_query.height_profile(
                self.walks, self.points, self.no_cells, self.radius
            )
        return path

    @kernel(gil=True)
    def no_path(self, query_filter: QueryFilter, status: i32) -> Path:
        record = PathRecord(INFINITY, INFINITY, 1, 0, 0, 0, 0, 0, 0, 0, status)
        path = self._new_path(record, query_filter)
        if query_filter.backend.up != FLAT:
            path.height_profile = height_profile_of([], [])
        return path

    @kernel(gil=True)
    def _new_path(self, record: PathRecord, query_filter: QueryFilter) -> Path:
        path = new_path(record, self.points, self.no_cells, self.no_cells, query_filter.backend)
        path.radius, path.costs, path.has_own_cells = self.radius, query_filter.costs, False
        return path

    @kernel
    def _cost(self, road: Road, start: Location) -> f64:
        """That of the ground under the legs, whatever the gear."""
        cost = 0.0
        for leg in range(self.count - 1):
            end = self.points.items[leg + 1]
            cost += road.router.line_cost(start, end)
            place = road.wall_query.place_toward(start, end)
            location = road.wall_query.locate_at(place, start.point)
            start = Location(end, start.cell if location.cell == NOWHERE else location.cell)
        return cost
