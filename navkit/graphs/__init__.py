"""Searches on what a game brings itself: waypoint networks, hex boards and puzzles.

A graph's edges are all known in advance. A puzzle's states are made on demand by the game's
callbacks. Both give a `Route`. In reading order:

- `route`: the options that a search takes, the `Route` that it gives, and a search as a request.
- `astar`: A*, Dijkstra, breadth-first and greedy search, for graphs and puzzles alike.
- `graph`: the public `Graph`.
- `explicit/`: how a `Graph` is read, stored and searched.
- `anytime`, `replanner`, `estimates`: its anytime search, its replanner and its check of
  heuristics.
- `puzzles/`: the public `solve`, and the searches that use little memory.
- `patterns`: pattern databases, which are heuristics for puzzles.
- `records`: structs and constants.
"""
