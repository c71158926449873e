"""A world as a document that an archive can hold, and back. Its map is saved beside it."""

import numpy as np

from navkit.map.saving.archive import TABLES_VERSION, Document, has_usable_tables, require
from navkit.map.saving.state import Context
from navkit.saving import outdated, version1, version2
from navkit.saving.checkpoints import restore_world
from navkit.saving.invariants import check_world
from navkit.saving.world_kinds import Loading
from navkit.saving.world_parts import WorldParts
from navkit.saving.world_state import POOL, WORLD
from navkit.steering.saving import has_sound_links, set_down_afresh


def describe_world(world: WorldParts, settings: Document) -> Document:
    """`settings` are the keyword arguments that the world was made with."""
    world.map._editor.end_preview()
    world.finish_checks()
    world.scheduler.set_external_apart(True)  # only the main lane is saved
    state, found = WORLD.capture_with_shared(world)
    state["lost_jobs"] += state["scheduler"]["_external"]["unfinished"]
    lane = state["scheduler"]["_main"]  # its queue may still name jobs that have ended
    lane["queue"] = sorted(entry for entry in lane["queue"] if entry[1] in lane["unfinished"])
    context = Context(found=found)
    saved = WORLD.write(state, context)
    _renumber_filters(saved["pool"])
    header = {"content": "world", "tables_version": TABLES_VERSION, "settings": settings}
    return header | saved | context.lists


def _renumber_filters(pool: Document) -> None:
    """Count the filters from 1. Ids are never reused, so the live ones show past rollbacks."""
    filters, agents = pool["filters"]["query_filters"], pool["agents"]
    new_ids = np.zeros_like(agents["filter_id"])
    for new_id, (old_id, _) in enumerate(filters, 1):
        new_ids[(agents["filter_id"] == old_id) & (agents["serial"] != 0)] = new_id
    agents["filter_id"] = new_ids
    pool["filters"]["query_filters"] = list(enumerate((one for _, one in filters), 1))


def fill_world(world: WorldParts, document: Document) -> None:
    """Read a document into a world that has just been made on the saved map."""
    document = version2.upgraded(version1.upgraded(document))
    has_plans, pool = has_usable_tables(document), document["pool"]
    slot_count = POOL.kinds["used_slots"].read(pool["used_slots"], Context(), "used_slots")
    loading = Loading(world, slot_count, is_behind=has_plans and pool["filters"]["is_outdated"])
    context = Context(loading, world.map._backend.up, has_plans, lists=document)
    state = WORLD.read_for(world, document, context)
    must_plan = None if has_plans else outdated.halt(state, context.found)
    check_world(state, context.found)
    restore_world(world, state, context.found)
    require(has_sound_links(world.pool), "an agent's link")
    if must_plan is not None:
        set_down_afresh(world.pool, must_plan)
