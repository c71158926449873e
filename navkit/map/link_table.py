"""The links of one map, as they are now."""

from __future__ import annotations

from collections.abc import Iterator

from navkit.map.links import Link, LinkState, state_of
from navkit.native import kernel


@kernel
class LinkTable:
    """Holds every link, enabled or not. It is iterated in the order of their ids."""

    by_id: dict[int, Link]
    listed: list[Link] | None  # the cached result of `enabled_links`, or None

    def __init__(self) -> None:
        self.by_id = {}

    def __len__(self) -> int:
        return len(self.by_id)

    def __iter__(self) -> Iterator[Link]:
        return iter([self.by_id[id] for id in sorted(self.by_id)])

    def __getitem__(self, number: int) -> Link:
        """The link of that place among the enabled ones."""
        return self.enabled_links()[number]

    def find(self, id: int) -> Link | None:
        return self.by_id.get(id)

    @kernel(public=True)
    def enabled_links(self) -> list[Link]:
        """In order of id. It is the same list until a link changes, and must not be changed."""
        if self.listed is None:
            self.listed = [link for link in self if link.enabled]
        return self.listed

    def swap(self, link: Link, state: LinkState | None) -> LinkState | None:
        """Give the link that state, or with None take it out. Returns the state that it had."""
        before = state_of(link) if link.id in self.by_id else None
        if state is None:
            self.by_id.pop(link.id, None)
        else:
            values = state._asdict()
            self.by_id[link.id] = link
            vars(link).update(values)
        self.listed = None
        return before
