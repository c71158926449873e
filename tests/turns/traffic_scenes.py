"""Boards for tile traffic, crowds on them, and playing a crowd until it is home."""

import numpy as np
from scipy import ndimage


def rocks(rng, side):
    return rng.random((side, side)) >= 0.2


def scattered_rocks(rng, side):
    return rng.random((side, side)) >= 0.1


def open_ground(rng, side):
    return np.ones((side, side), bool)


def rooms(rng, side, room=8, door=1):
    """Square rooms, with a door in each wall between two."""
    walkable = np.ones((side, side), bool)
    walkable[room - 1 :: room], walkable[:, room - 1 :: room] = False, False
    for wall in range(room - 1, side - 1, room):
        for first in range(0, side - 1, room):
            for view in walkable, walkable.T:
                place = first + rng.integers(max(min(room - 1, side - first) - door, 0) + 1)
                view[wall, place : place + door] = True
    return walkable


def wide_doors(rng, side):
    return rooms(rng, side, room=12, door=3)


def maze(rng, side, width=2):
    """Corridors with one way between any two places."""
    pitch = width + 1
    count = (side + 1) // pitch
    walkable, seen, trail = np.zeros((side, side), bool), {(0, 0)}, [(0, 0)]
    while trail:
        x, y = trail[-1]
        ways = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
        ways = [way for way in ways if way not in seen and 0 <= min(way) <= max(way) < count]
        if not ways:
            trail.pop()
            continue
        a, b = ways[rng.integers(len(ways))]
        rows = slice(min(y, b) * pitch, max(y, b) * pitch + width)
        walkable[rows, min(x, a) * pitch : max(x, a) * pitch + width] = True
        seen.add((a, b))
        trail.append((a, b))
    return walkable


def crowd_on(rng, walkable, share=0.2):
    """Starts and goals on that share of the cells in the largest region."""
    labels = ndimage.label(walkable)[0]
    free = np.argwhere(labels == np.bincount(labels[walkable]).argmax())[:, ::-1]
    count = round(share * len(free))
    return rng.permutation(free)[:count], rng.permutation(free)[:count]


def play(traffic, cells, goals, most_turns):
    """The cells before the first turn and after each, until all units are home."""
    history = [np.array(cells)]
    while len(history) <= most_turns and (history[-1] != goals).any():
        history.append(traffic.step(history[-1], goals))
    return np.array(history)


def turns_to_settle(history, goals):
    """For each unit, the turn after which it never left its goal again."""
    is_away = (history != goals).any(axis=2)
    return np.where(is_away.any(axis=0), len(history) - is_away[::-1].argmax(axis=0), 0)
