"""The keys that files of format version 1 (up to release 0.2.0) have under other names."""

from typing import TypeVar

Item = TypeVar("Item")

RENAMED = {
    # Maps.
    "floor": "ground",
    "parts": "shape",
    "backlog": "edit_queue",
    "transition": "staged_edit",
    "wear": "stale_count",
    "leaps": "jump_targets",
    "first_leaps": "jump_offsets",
    "prospects": "useful_moves",
    # Worlds.
    "walkers": "agents",
    "errands": "requests",
    "errand": "request",
    "traits": "params",
    "tiles": "sleep_tiles",
    "realms": "filters",
    "tariff": "query_filter",
    "parties": "group_orders",
    "party": "group_order",
    "marches": "formations",
    "surveyed_at": "placed_at",
    "later_orders": "queued_orders",
    "quarries": "targets",
    "free_slots": "free_list",
    "largest_ever": "max_radius_ever",
    "reviewer": "optimizer",
    "wish": "plan_kind",
    "queuing": "queued_agents",
    "offers": "candidates",
    "drape": "height_profile",
    # The columns of the agents' tables.
    "sight": "neighbor_range",
    "room": "wall_distance",
    "located": "cell_position",
    "quirks": "flags",
    "realm": "filter_id",
    "field_number": "field_id",
    "quiet_steps": "contact_free_steps",
    "onward.x": "next_leg.x",  # the labels of a mesh have an "onward" too
    "onward.y": "next_leg.y",
    "sighted_from": "line_start",
    "leash": "resample_distance",
    "closest": "min_target_distance",
    "stalled": "stall_time",
    "beyond": "length_beyond",
    "least_left": "min_remaining",
    "waited": "stuck_time",
    "frustration": "slowdown",
    "since_oncoming": "time_since_oncoming",
    "withdrawing": "withdraw_time",
    "gathering": "gather_radius",
    "rejoins_at": "rejoin_distance",
    "goes_on": "has_next_order",
    "convoy": "goal_group",
    "weighs_costs": "has_varying_costs",
    "aimed_height": "planned_goal_height",
    "aimed_at": "planned_goal",
    "swung_at": "swing_position",
    "crowd_reach": "settled_radius",
    "toll_left": "link_cost_left",
    "rests": "stop_count",
    "calm_spells": "diversion_cooldown",
    "after_link": "state_after_link",
    "stopped_short": "blocked_formation_size",
    "wants": "queued_plan",
    "falls_short": "is_partial",
    "withheld": "withheld_velocity",
    "moved_from": "previous_position",
}


def with_present_keys(entry: dict[str, Item]) -> dict[str, Item | None]:
    """One JSON object of such a file. Shapes that were saved before 3D meshes get no heights."""
    renamed: dict[str, Item | None] = {"heights": None} if "parts" in entry else {}
    for key, value in entry.items():
        field, dot, axis = key.partition(".")
        renamed[RENAMED.get(key) or RENAMED.get(field, field) + dot + axis] = value
    return renamed
