"""Makes a class safe to use from several threads."""

import inspect
from typing import Any, TypeVar

from navkit.scheduler.lock import locked

Kind = TypeVar("Kind", bound=type)


def synchronized(kind: Kind) -> Kind:
    """Its public methods and properties hold `self._lock`.

    A method that names `_lock` itself is left as it is: a plain `with` is a little quicker.
    """
    for name, member in list(vars(kind).items()):
        if name == "__reduce__" or not name.startswith("_"):
            setattr(kind, name, _guarded(member))
    return kind


def _guarded(member: Any) -> Any:
    if isinstance(member, property):
        return property(_guarded(member.fget), _guarded(member.fset), doc=member.__doc__)
    if inspect.isfunction(member) and "_lock" not in member.__code__.co_names:
        return locked(member)
    return member
