"""A world: the agents and requests on one map, and the tick that advances them.

In reading order:

- `world`: the public `World`.
- `requests`: its methods that make jobs.
- `ticking`: one tick, and how it shares out its budget.
- `pacing`: how much of a tick the map's edits may take.
"""
