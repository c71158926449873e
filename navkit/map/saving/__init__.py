"""Saving a map, and the tools that the saving of a world is built on too.

In reading order:

- `archive` is the container: a header, JSON and plain arrays. `renames` updates an old one's keys.
- `state` and `kinds` declare what an object saves, once, for both rollback and files.
  `copying` has their compiled loops.
- `map_file` writes and reads what every map has. `parts` does its shapes, areas and links, and
  `edits` the edits that are waiting.

Each kind of map saves its own ground and tables, in the `saving.py` of its folder.
"""
