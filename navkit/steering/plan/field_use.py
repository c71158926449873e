"""Tells a world's cache of flow fields which of them its agents use."""

import cython

from navkit.fields.field import Field
from navkit.native import Bool, kernel
from navkit.steering.group_order import GatherOrder
from navkit.steering.pool import AgentPool


@kernel(public=True)
def count_field_users(pool: AgentPool) -> dict[Field, int]:
    """For each field, how many agents follow it or wait for it.

    An order whose members have all stopped lets go of its field, so that the cache can free it.
    """
    users: dict[Field, int] = {}
    orders = set()
    for slot in range(pool.slot_count):
        field, order = pool.fields[slot], pool.group_orders[slot]
        if isinstance(order, GatherOrder) and order.field is not None:
            is_waiting: Bool = field is None and pool.is_under_way(slot)
            field = order.field if is_waiting else field
            orders.add(order)
        if field is not None:
            users[field] = users.get(field, 0) + 1
    for order in orders:
        if order.field not in users:
            cython.cast(GatherOrder, order).drop_route()
    return users
