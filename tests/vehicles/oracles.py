"""What a vehicle's path is judged by. None of it shares code with navkit."""

import numpy as np
import shapely

PIXELS_PER_RADIUS = 20
SPARE_ROOM = 0.06  # in radii: for the pixels, and for the ground between two poses


def directions(angles):
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


class HybridAStar:
    """Hybrid A* with no heuristic and steps of one length, so that it spreads in whole waves.

    It finds a drive from its start to every pose that it keeps, and each of those can be asked for
    as a goal. So no tolerance at the goal is needed.
    """

    def __init__(self, ground, radius, turning_radius, sectors=72):
        self.turning_radius, self.sectors = turning_radius, sectors
        self.turn = 2 * np.pi / sectors
        self.step = self.turn * turning_radius
        self.pixel, self.square = radius / PIXELS_PER_RADIUS, self.step / 1.42
        self.low = np.array(ground.bounds[:2]) - 2 * self.step
        self.size = np.array(ground.bounds[2:]) + 2 * self.step - self.low
        free = ground.buffer(-(1 + SPARE_ROOM) * radius)
        shapely.prepare(free)
        xs, ys = (
            self.low[i] + np.arange(0.5, self.size[i] / self.pixel + 1) * self.pixel for i in (0, 1)
        )
        self.is_free = shapely.contains_xy(free, xs[:, None], ys[None, :])

    def fits(self, points):
        pixels = ((points - self.low) / self.pixel).astype(int)
        return self.is_free[pixels[:, 0], pixels[:, 1]]

    def drives(self, start, angle, reverses):
        """The poses reached, as rows of x, y, angle and the length of the drive."""
        shape = (*(self.size / self.square + 1).astype(int), self.sectors)
        owners = np.full(np.prod(shape), -1, np.int32)
        moves = [(gear, side) for gear in (1, -1)[: 1 + reverses] for side in (-1, 0, 1)]
        chord = 2 * self.turning_radius * np.sin(self.turn / 2)
        headings = angle + self.turn * np.arange(self.sectors)
        strides = np.array(
            [
                gear * (chord if side else self.step) * directions(headings + side * self.turn / 2)
                for gear, side in moves
            ]
        )
        sides = np.array([side for _, side in moves])[:, None]
        points, sectors, waves = np.array([start], float), np.zeros(1, int), []
        while len(points):
            lengths = np.full(len(points), len(waves) * self.step)
            waves.append(np.column_stack([points, headings[sectors], lengths]))
            points = (points + strides[:, sectors]).reshape(-1, 2)
            sectors = ((sectors + sides) % self.sectors).ravel()
            squares = ((points - self.low) / self.square).astype(int)
            states = np.ravel_multi_index((*squares.T, sectors), shape)
            new = np.flatnonzero((owners[states] < 0) & self.fits(points))
            owners[states[new]] = new
            new = new[owners[states[new]] == new]
            points, sectors = points[new], sectors[new]
        return np.concatenate(waves)


def trips_of(oracle, ground, reverses, rng, count):
    """Drives that the oracle has found, half of them turned round, with their lengths."""
    while True:
        start, angle = rng.uniform(ground.bounds[:2], ground.bounds[2:]), rng.uniform(0, 7)
        if oracle.fits(start[None])[0] and len(ends := oracle.drives(start, angle, reverses)) > 1e4:
            break
    for number, (*goal, last, length) in enumerate(rng.choice(ends, count)):
        if number % 2:
            yield start, goal, directions(angle), directions(last), length
        else:
            yield goal, start, -directions(last), -directions(angle), length


def check_drivable(path, turning_radius, start_heading=None, goal_heading=None, reverses=False):
    """Check by its points alone that a path never turns tighter than the radius."""
    points = np.array(path.points)
    points = points[:, [0, 2]] if points.shape[1] == 3 else points
    assert len(path.reversing) == len(points) - 1
    assert reverses or not any(path.reversing)
    legs = np.diff(points, axis=0) * np.where(path.reversing, -1, 1)[:, None]
    lengths, facings = np.hypot(*legs.T), legs[:, 0] + 1j * legs[:, 1]
    # A chord differs from the heading at either of its ends by no more than this.
    leeway = np.minimum(np.arcsin(np.minimum(lengths / (2 * turning_radius), 1)), 0.051) + 1e-4
    turns = np.abs(np.angle(facings[1:] / facings[:-1]))
    assert (turns <= leeway[1:] + leeway[:-1]).all()
    for heading, end in (start_heading, 0), (goal_heading, -1):
        if heading is not None and len(legs):
            assert abs(np.angle(facings[end] / complex(*heading))) <= leeway[end]
