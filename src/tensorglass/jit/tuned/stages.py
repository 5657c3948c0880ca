"""Takes each item through several kernels in turn, while what one leaves for the next is in the cache.

One kernel with all the stages written into it would do the same, but would be compiled again for every
combination of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tensorglass.jit import pool
from tensorglass.jit.kernel import INTEGER, Kernel, KernelBuilder, kernel
from tensorglass.jit.program import Program
from tensorglass.jit.values import INT64, Pointer
from tensorglass.jit.views import View

# The arguments of each stage follow these words.
_ADDRESS, _PERIOD, _ARGUMENT_COUNT, _HEADER = range(4)


class Stage(NamedTuple):
    """A kernel that cannot fail. What it leaves in a thread's scratch space is good for `period` turns."""

    kernel: Kernel
    arguments: Sequence[View | int]
    period: int = 1


@kernel
def in_stages(k: KernelBuilder, signatures: tuple[tuple[str, ...], ...]) -> None:
    """The signatures only tell the program what is read and written: the machine code is always the same."""
    stages, turns = k.integers(2)
    first = Pointer(k, "%arguments", INT64) + len(k.signature)
    for signature in signatures:
        k.signature += [INTEGER] * _HEADER + [*signature]
    for turn in k.range(k.begin * turns, k.end * turns):
        position = k.variable(0)
        for _ in k.range(stages):
            stage = first + position.value
            with k.when((turn == k.begin * turns) | (turn % stage[_PERIOD] == 0)):
                pool.call_kernel(k, stage[_ADDRESS], stage + _HEADER, turn, turn + 1, k.thread)
            position.value += _HEADER + stage[_ARGUMENT_COUNT]


def call(program: Program, stages: Sequence[Stage], *, items: int, turns: int, work: int) -> None:
    """An item is some turns, which one thread takes in order. A stage gets the turn's number as its item."""
    arguments: list[View | Kernel | int] = [len(stages), turns]
    for stage in stages:
        arguments += stage.kernel, stage.period, len(stage.arguments), *stage.arguments
    program.call(
        in_stages(tuple(stage.kernel.signature for stage in stages)), *arguments, items=items, work=work
    )
