"""The inside of a `Graph`, whose nodes and edges are all known in advance.

The game names the nodes, and the kernels number them. In reading order:

- `reading`, `edge_list`: from each form that a graph may arrive in to numbered edges.
- `csr`: the edges in arrays, and the straight-line heuristic.
- `search`: A* and D* Lite on those arrays.
- `dijkstra`: the distances from one node to all, and the landmarks that are placed with them.
- `bellman_ford`: gets rid of negative costs, or finds a negative cycle.
"""
