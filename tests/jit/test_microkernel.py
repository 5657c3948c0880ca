"""The machine code of the innermost loop, on every instruction set, whether or not it runs here."""

import re

import numpy as np
import pytest

from tensorglass.jit import host
from tensorglass.jit.epilogue import Code
from tensorglass.jit.tuned import microkernel
from tensorglass.jit.tuned.product_kernel import Variant, product

FLOAT = np.dtype(np.float32)
MULTIPLY_ADD = re.compile(r"vfmadd|fmla")
VECTOR_ON_THE_STACK = re.compile(r"%[yz]mm.*\(%rsp\)|\(%rsp\).*%[yz]mm|\bq\d+, \[sp")


@pytest.mark.parametrize("target", [host.AVX512, host.AVX2, host.NEON], ids=lambda target: target.name)
@pytest.mark.parametrize("vectors", [1, 2, 3, 64])
def test_the_sums_stay_in_registers(target, vectors):
    tile = microkernel.choose_tile(target, FLOAT, 960, 1024, vectors * target.lanes(FLOAT))
    tile = microkernel.unrolled_if_possible(target, FLOAT, tile, 960, 1024)
    with host.targeting(target):
        assembly = product(FLOAT, Variant(tile, False, False, False, False), Code(None, ())).assembly()
    loop = max(assembly.split("\n.LBB"), key=lambda block: len(MULTIPLY_ADD.findall(block)))
    assert len(MULTIPLY_ADD.findall(loop)) >= tile.rows * tile.columns // target.lanes(FLOAT)
    assert VECTOR_ON_THE_STACK.findall(loop) == []
