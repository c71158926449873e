"""A whole world's state: kept in memory for rollback, written as bytes, and summed up.

In reading order:

- `world_state` declares what a world carries from tick to tick, and `shared_objects` the paths,
  fields, orders and jobs that it points to. `world_kinds` has the kinds of value that they need,
  and `world_parts` lists the objects that they start from.
- `checkpoints` captures that state and puts it back. `world_file` writes it and reads it.
- `invariants` checks a state that has been read, before any kernel runs on it.
- `outdated` loads a world without its plans, and `version1` rearranges the files of old releases.
- `checksum` sums a world up, and `pickling` gives classes the names that pickles know them by.

The container, the way to declare a state, and the saving of maps are in `navkit.map.saving`.
"""
