"""Searches among states that the game's callbacks make on demand. In reading order:

- `solving`: the public `solve` and `step_solve`.
- `state_search`: checks what the callbacks return, and runs A* on it.
- `depth_first`: IDA* and RBFS, which remember only one path.
- `sma_star`: SMA*, which remembers as much as it is allowed to.
"""
