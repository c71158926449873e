"""Leaves out of the reference the methods that only compiled code can call."""

import griffe


class HideKernels(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        for name, member in list(cls.members.items()):
            if isinstance(member, griffe.Function) and any(map(is_kernel, member.decorators)):
                cls.del_member(name)


def is_kernel(decorator: griffe.Decorator) -> bool:
    is_public = "public=True" in str(decorator.value)
    return decorator.callable_path == "navkit.native.kernel" and not is_public
