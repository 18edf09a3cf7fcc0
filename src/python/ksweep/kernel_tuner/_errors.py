"""Refusing, by name, the parts of Kernel Tuner that ksweep lacks."""

from collections.abc import Callable
from typing import NoReturn


class NotOffered(NotImplementedError):
    def __init__(self, what: str, advice: str = "") -> None:
        super().__init__(f"ksweep does not offer {what}" + (f"; {advice}" if advice else ""))


class NoAttribute(NotOffered, AttributeError):
    pass


def refuse_others(module: str, names: str) -> Callable[[str], NoReturn]:
    """A module's __getattr__, for these names of Kernel Tuner's."""

    def refuse(name: str) -> NoReturn:
        if name in names.split():
            raise NotOffered(f"{module.removeprefix('ksweep.')}.{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return refuse
