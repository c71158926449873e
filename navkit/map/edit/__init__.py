"""How an edit, such as `add_obstacle`, reaches a map's backend, for any kind of map.

An edit passes through these modules in order:

- `footprints`: the game's shape becomes a `Placement`: segments, and where they stand.
- `editor`: decides when the edit is applied: at once, by a tick, or as a preview for a query.
- `edit_queue`: holds the edits that wait for a tick, and merges those of one shape.
- `edit_bounds`: tells which of those touch a query.
- `applier`: applies an edit in short stages, and logs how to undo each.
- `journal`: takes back a stage that has failed half way.
- `shape_index`: records which shapes cover which ground.
- `patcher`: the interface through which a mesh or a grid updates itself from that index.
- `changes`: tells each world where the map has changed, so that its agents can replan.

`area_tiles` cuts a large area into parts, so that the applier can add one in each stage.
`part_log` undoes changes of the links and of the areas' index.
"""
