"""Moves variables to where a plan has placed them.

A variable leaves its GPU when some run needs it in an op that only the CPU has, such as an optimizer with a
patch that cannot be traced. It comes back with the next run that has it on the GPU.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import errors
from tensorglass.graph.state import Cell, Host, is_on_gpu
from tensorglass.runtime.gpu.arrays import download
from tensorglass.runtime.gpu.driver import cupy
from tensorglass.runtime.gpu.kernels import move_to_gpu, variable_in
from tensorglass.runtime.interpreter import kernel_of
from tensorglass.runtime.nodes import Node
from tensorglass.runtime.place import VARIABLES

Run = Callable[..., list[np.ndarray]]


def with_variables_in_place(run: Run, nodes: Sequence[Node], host: Host, gpus: Mapping[str, int]) -> Run:
    """`run`, preceded by any moves that it needs. `gpus` has CUDA's number for each GPU's name."""
    homes = [(node, kernel_of(node, host), gpus.get(node.device)) for node in nodes if node.type in VARIABLES]

    def move_and_run(*arguments: Any) -> list[np.ndarray]:
        for node, find, ordinal in homes:
            try:
                if cell := variable_in(*find()):
                    _move(cell, ordinal)
            except MemoryError as failure:
                raise errors.as_op_error(failure, node.source) from failure
        return run(*arguments)

    return move_and_run


def _move(cell: Cell, ordinal: int | None) -> None:
    value: Any = cell.value
    if value is None or ordinal == (value.device.id if is_on_gpu(value) else None):
        return
    with cell.lock:
        cell.value = download(cell.value)
        if ordinal is not None:
            with cupy().cuda.Device(ordinal):
                move_to_gpu(cell)
