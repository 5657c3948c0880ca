"""Runs an op's tuned form beside its reference kernel, with a page that faults after every array."""

import ctypes
import mmap
from unittest import mock

import numpy as np
import pytest

from tensorglass.graph.signature import keywords_for
from tensorglass.jit import host, memory
from tensorglass.jit.executable import Compiled
from tensorglass.jit.tuned.registry import all_tuned
from tensorglass.runtime.compiled.lower import wants_contents

# Every instruction set that runs here in float32, and the best in float64 too.
TARGETS = [(isa, np.float32) for isa in host.runnable()] + [(next(iter(host.runnable())), np.float64)]
on_each_target = pytest.mark.parametrize(("isa", "dtype"), TARGETS)


def normal(dtype, *shape):
    return np.random.default_rng([len(shape), *shape]).standard_normal(shape).astype(dtype)


def _fenced_memory(size, fences):
    """Bytes that read as NaN, but for a forbidden page at each of `fences`."""
    block = np.frombuffer(mmap.mmap(-1, size), np.uint8)
    block.fill(255)
    for fence in fences:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(block.ctypes.data + fence), mmap.PAGESIZE, 0) == 0
    return block


def _whole_pages(size):
    return -(-size // mmap.PAGESIZE) * mmap.PAGESIZE


def _fenced(array):
    end = mmap.PAGESIZE + _whole_pages(array.nbytes)
    copy = _fenced_memory(end + mmap.PAGESIZE, [0, end])[end - array.nbytes : end].view(array.dtype)
    copy[...] = array.ravel()
    return copy.reshape(array.shape)


def run_fenced(build, *arrays, constants=(), isa=None, threads=2):
    """The results of `build(program, *views)`, and the arrays as it leaves them."""
    fences, plan = [], memory.plan

    def plan_apart(steps, outputs):
        offsets, size = {}, 0
        for storage in plan(steps, outputs)[0]:
            fences.append(size + _whole_pages(storage.nbytes))
            offsets[storage], size = fences[-1] - storage.nbytes, fences[-1] + mmap.PAGESIZE
        return offsets, size

    with (
        host.targeting(host.runnable()[isa] if isa else host.current()),
        mock.patch.object(memory, "plan", plan_apart),
    ):
        function = Compiled(build, *arrays, constants=constants, threads=threads)
    function.frame.use_arena(_fenced_memory(function.frame.executable.arena_size + 1, fences))
    arrays = [*map(_fenced, arrays)]
    return function(*arrays), arrays


def builder(op, arrays, attrs):
    """The op's tuned form, as a function of a program and a view of each array."""
    tuned, attrs = all_tuned()[op.name], op.signature.defaults | attrs
    keywords = keywords_for(tuned, attrs | {"attrs": attrs, "definition": op})

    def build(program, *views):
        inputs = [
            array if is_known else view
            for array, view, is_known in zip(arrays, views, wants_contents(tuned, len(arrays)))
        ]
        return tuned(program, *inputs, **keywords)

    return build


def assert_close(actual, expected):
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    if actual.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected)
        return
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=100 * np.finfo(actual.dtype).eps * scale)


def check(op, *arrays, isa=None, constants=(), **attrs):
    """Compares the results, and the inputs afterwards, since some ops write to them."""
    arrays = [np.asarray(array) for array in arrays]
    actual, after = run_fenced(builder(op, arrays, attrs), *arrays, constants=constants, isa=isa)
    copies = [array.copy() for array in arrays]
    expected = op.kernel(*copies, **keywords_for(op.kernel, op.signature.defaults | attrs))
    if not isinstance(expected, tuple):
        actual, expected = actual if isinstance(actual, list) else [actual], [expected]
    for one, other in zip([*actual, *after], [*expected, *copies], strict=True):
        assert_close(one, other)


def declines(op, *arrays, **attrs):
    arrays = [np.asarray(array) for array in arrays]
    with pytest.raises(NotImplementedError, match="declined"):
        Compiled(builder(op, arrays, attrs), *arrays)
    return True
