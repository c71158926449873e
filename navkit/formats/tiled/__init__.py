"""Maps and worlds of the Tiled editor, as XML or JSON. Start at `world.TiledWorld`.

navkit reads them itself, because pytiled-parser unpacks layers without a bound on their size,
and fails on some older and newer maps.
"""
