"""Ways to spoil a file, and what a map must still manage if it is read from one."""

import json
import math
import re

import numpy as np
import pytest

import navkit
from navkit.map.saving import archive
from tests.reliability.turns import pick

# Sizes are either small or far over the limits: a large map that is sound only takes long.
NUMBERS = [0, 1, 2, 3, -1, 7, 0.5, -0.5, 1e-9, 1e-300, 2**31, 2**32 - 1, 10**11, 10**30, 1e300]
NUMBERS += [math.nan, math.inf]
VALUES = [*NUMBERS, None, True, "", "x", "\0", [], [[]], {}, [1, 2], {"x": 1}]
JUNK = [b"", b"-", b"(", b")", b'"', b"<", b"\0", b"\xff", b"\n", b" 7 ", "é".encode()]


def spoil(data, rng):
    for _ in range(pick(rng, [1, 1, 1, 2, 4])):
        data = pick(rng, [_swap_number, _swap_number, _swap_word, _splice, _alter_json])(data, rng)
    return data


def _replace_one(pattern, data, rng, replacements):
    found = list(re.finditer(pattern, data))
    if not found:
        return data
    first, stop = pick(rng, found).span()
    new = pick(rng, replacements) if rng.random() < 0.7 else pick(rng, found)[0]
    return data[:first] + new + data[stop:]


def _swap_number(data, rng):
    return _replace_one(rb"-?\d+\.?\d*", data, rng, [json.dumps(n).encode() for n in NUMBERS])


def _swap_word(data, rng):
    return _replace_one(rb'\w+="[^"]*"|<\w+[^<>]*/>|[A-Za-z_.]{2,}', data, rng, [b""])


def _splice(data, rng):
    first = rng.integers(len(data) + 1)
    stop = first + pick(rng, [0, 1, 1, 4, 40])
    return data[:first] + pick(rng, [*JUNK, rng.bytes(1), 2 * data[first:stop]]) + data[stop:]


def _alter_json(data, rng):
    try:
        document = json.loads(data)
    except ValueError:
        return _splice(data, rng)
    return json.dumps(alter(document, rng)).encode()


def _leaves(node, path=()):
    """Each place in a document, with its path less the indexes in long lists."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        own_path = (*path, key if isinstance(key, str) else min(key, 3))
        yield own_path, node, key
        if isinstance(value, dict | list):
            yield from _leaves(value, own_path)


def alter(document, rng):
    """One value is changed or dropped. Each kind of place is as likely as any other."""
    places = {}
    for path, node, key in _leaves(document) if isinstance(document, dict | list) else ():
        places.setdefault(path, []).append((node, key))
    if not places:
        return document
    path = pick(rng, list(places))
    node, key = pick(rng, places[path])
    value, choice = node[key], rng.random()
    if isinstance(value, np.ndarray) and value.size and choice < 0.95:
        node[key] = _alter_array(value, rng)
    elif choice < 0.1:
        del node[key]
    elif isinstance(value, list) and value and choice < 0.5:
        value.append(pick(rng, value))
    elif isinstance(value, bool) and choice < 0.8:
        node[key] = not value
    elif isinstance(value, int | float) and choice < 0.5:
        node[key] = value + pick(rng, [-1, 1, 5])
    else:
        node[key] = json.loads(json.dumps(pick(rng, VALUES)))
    print(f"altered {path}: {node!r:.200}")
    return document


def _alter_array(array, rng):
    choice, place = rng.random(), rng.integers(array.size)
    if choice < 0.1:
        return pick(rng, [array[:-1], array[:0], array[None], array[::-1], np.zeros_like(array)])
    with np.errstate(all="ignore"):
        if choice < 0.15:
            return array.astype(pick(rng, archive.ARRAY_TYPES))
        wrong = pick(rng, [pick(rng, NUMBERS), pick(rng, array.flat), array.flat[place] + 1.0])
        array.flat[place] = np.array(float(wrong)).astype(array.dtype)
    return array


def forge(saved, content, rng):
    """One value is wrong, and the checksums are right."""
    return archive.pack(alter(archive.unpack(saved, content), rng))


def check_sound(map):
    """It answers, its answers agree, and it can be edited."""
    assert 0 <= map.area < math.inf
    if map.area == 0:
        return
    starts, goals = map.random_points(8, seed=0).reshape(2, 4, -1)
    for start, goal, path in zip(starts, goals, map.find_paths(starts, goals), strict=True):
        assert map.contains(map.nearest(start))
        assert bool(path) == map.reachable(start, goal)
        assert np.isfinite(path.array).all()
    assert (map.flow_field(goals[0]).distances(starts) >= 0).all()
    left, top, right, bottom = map.bounds
    areas, size = [], min(right - left, bottom - top) / 8
    map.find_paths(starts, goals, radius=size / 4)
    for _ in range(2):  # the first edit may show that a saved shape and its hole disagree
        obstacle = map.add_obstacle(navkit.rect((left + right) / 2, (top + bottom) / 2, size, size))
        map.find_paths(starts, goals)
        obstacle.remove()
        areas.append(map.area)
    assert areas[1] == pytest.approx(areas[0], rel=1e-3)
