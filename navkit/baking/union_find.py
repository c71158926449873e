"""Disjoint sets, as a forest in which each member has a parent that is no greater."""

from navkit.native import Bool, Ints, i32, kernel


@kernel(inline=True)
def root_of(parents: Ints, member: i32) -> i32:
    """The least member of a set."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel(inline=True)
def unite(parents: Ints, member: i32, other: i32) -> None:
    member = root_of(parents, member)
    other = root_of(parents, other)
    parents[max(member, other)] = min(member, other)


@kernel
def number_sets(parents: Ints) -> i32:
    """Turn a forest into the number of each member's set, and return how many there are."""
    count: i32 = 0
    for member in range(parents.shape[0]):
        is_root: Bool = parents[member] == member
        parents[member] = count if is_root else parents[parents[member]]
        count += is_root
    return count
