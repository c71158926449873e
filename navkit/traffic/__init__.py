"""Many units that each move one cell a turn, and never collide. In reading order:

- `tile_traffic`: the public class `TileTraffic`. `turn` is its compiled side.
- `records`, `units`: checking a turn's units, and recognising those of the last turn.
- `parking`, `tiles`: what each cell weighs, and which cells have changed since the last turn.
- `distance_field`, `distances`: each unit's distance to its goal, and measuring that.
- `field_cache`: keeping those fields between turns.
- `preferences`: the order in which a unit tries its moves.
- `pibt`: choosing moves that do not collide. `swaps` is its rule for corridors and dead ends.
"""
