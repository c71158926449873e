"""The parts that searches are made of. Nothing here knows any kind of map.

Nodes are numbers, and each map says what they stand for. In reading order:

- `heap`, `best_first`: the open list, and the one loop that A* and its relatives share.
- `bucket_queues`: open lists for searches that outgrow a heap.
- `landmarks`: the ALT heuristic, and the choice of its landmarks.
- `connectivity`: union-find, and finding the parts that an edit has cut apart.
- `dstar_lite`, `replanner`: a search that is repaired after edits, and its public face.
- `stepping`: the public `Stepper`, which shows a search one expansion at a time.
- `hub_labels/`: precomputed tables that answer a query without a search.
- `records`: the structs and constants of all these.
"""
