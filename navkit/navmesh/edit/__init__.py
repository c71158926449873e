"""Changes a mesh in place when an obstacle or other shape comes, moves or goes.

Only the faces round the shape are replaced, and each change returns a patch that undoes it.

In reading order:

- `patcher`: chooses between a local change and building the whole mesh again.
- `retriangulator`: the steps of one local change.
- `cavity`: takes the old faces out and links the new ones in.
- `wall_finder`: works out the walls in the changed rectangle.
- `undo_log`: keeps what is overwritten, and makes the patch.
- `dead_end_updater`, `landmark_updater`: keep the searches' indexes true.
- `dirty_log`: tells the caches, region floods and flow fields which faces have changed.
- `layers`: tells the floors of a stacked mesh apart.
- `winding_cavity`: fills a cavity whose faces lie over one another.
"""
