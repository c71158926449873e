"""Tells a world's cache of flow fields which of them its agents use."""

from navkit.fields.field import Field
from navkit.native import kernel
from navkit.steering.group_order import GatherOrder
from navkit.steering.plan.planner import Planner


@kernel(public=True)
def count_field_users(planner: Planner) -> dict[Field, int]:
    """For each field in use, how many agents follow it or wait for it.

    An order whose members have all stopped lets go of its field, so that the cache can free it.
    """
    pool = planner.pool
    users: dict[Field, int] = {} if planner.field is None else {planner.field: 0}
    orders, busy_orders = set(), {planner.group_order}
    for slot in range(pool.slot_count):
        field, order = pool.fields[slot], pool.group_orders[slot]
        if isinstance(order, GatherOrder) and order.field is not None:
            orders.add(order)
            if pool.is_under_way(slot):
                busy_orders.add(order)
                field = order.field if field is None else field
        if field is not None:
            users[field] = users.get(field, 0) + 1
    gather_order: GatherOrder
    for gather_order in orders:
        if gather_order not in busy_orders:
            gather_order.drop_route()
        elif gather_order.field is not None:
            users.setdefault(gather_order.field, 0)
    return users
