"""The table of the ops that are not element-wise and yet run on a GPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# None: the op's own NumPy kernel, which NumPy hands on to CuPy when it is given CuPy's arrays.
FORMS: dict[str, Callable[..., Any] | None] = {}


class Declined(Exception):
    """A form leaves unusual or bad inputs to the op's own kernel, which then runs on the host."""


def as_written(names: str) -> None:
    """Declares that the kernels of these ops use only what CuPy has too."""
    FORMS.update(dict.fromkeys(names.split()))


def replaces(*names: str) -> Callable[[Kernel], Kernel]:
    """Decorates a kernel whose data is on the GPU, and whose shapes, axes and indices are on the host."""

    def register(form: Kernel) -> Kernel:
        FORMS.update(dict.fromkeys(names, form))
        return form

    return register


def decline_unless(condition: Any) -> None:
    if not condition:
        raise Declined
