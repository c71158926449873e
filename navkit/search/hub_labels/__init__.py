"""Hub labels, which `prepare()` computes so that a shortest path is a look-up.

Each node has labels: its distances to a few important nodes, called hubs. Any two nodes share a hub
that lies on a shortest path between them. In reading order:

- `labels`: the finished tables, and a query on them.
- `graph`: the graph that a map hands in, and Dijkstra's algorithm on it.
- `building`: computes the labels.
- `ranking`: decides which nodes become hubs first.
- `contraction`: shrinks a graph that is too large to label to a core that is not.
"""
