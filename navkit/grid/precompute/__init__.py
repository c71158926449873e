"""Building the tables that make a grid's searches quicker, in reading order.

- `pipeline`: which stages run when a grid is made, and which in `prepare()`.
- `stage`: the base class of the stages.
- `subgoal_stages`: finds the subgoals and connects them, into a `subgoal_graph`.
- `landmarks`: the distances for the landmark heuristic.
- `label_stages`: the hub labels, which turn a query into a look-up.
"""
