"""Elastic sizes do what ints would, in every run that their ledger lets through."""

import itertools
import operator

import numpy as np
import pytest

from tensorglass.jit import elastic, memory
from tensorglass.jit.ledger import Ledger
from tensorglass.jit.steps import Callback
from tensorglass.jit.views import Storage, whole

ARITHMETIC = [
    operator.add,
    operator.sub,
    operator.mul,
    operator.mul,
    operator.floordiv,
    operator.mod,
    min,
    max,
]


def sizes(*examples):
    ledger = Ledger()
    return ledger, *(elastic.named(ledger, ledger.parameter(example)) for example in examples)


def calculate(seed, *numbers):
    random, values = np.random.default_rng(seed), [*numbers, 2, -3, 16]
    for _ in range(8):
        function, (i, j) = ARITHMETIC[random.integers(len(ARITHMETIC))], random.integers(len(values), size=2)
        if function not in (operator.floordiv, operator.mod) or values[j]:
            values.append(function(values[i], values[j]))
    return tuple(values)


@pytest.mark.parametrize("seed", range(100))
def test_random_arithmetic(seed):
    ledger, m, n = sizes(7, 12)
    name, solve = elastic.name_for(ledger, calculate(seed, m, n)), ledger.solver()
    assert solve(7, 12)[name] == calculate(seed, 7, 12)
    for run in itertools.product(range(-2, 15), repeat=2):
        if solution := solve(*run):
            assert solution[name] == calculate(seed, *run)


def test_what_divides_evenly_leaves_no_line():
    ledger, m, n = sizes(7, 12)
    assert (m - 2) * (n + 1) * 32 // (n + 1) is 32 * m - 64
    assert ((64 * m + 63) // 64, 6 * m * n % (3 * n), m - m) == (m, 0, 0)
    assert str(ledger) == "def solve(s0, s1):\n    return locals()"


def test_a_size_equals_no_int_and_passes_for_none():
    _, n = sizes(4)
    assert n != 4
    for use in (range, float, np.empty, lambda size: np.array(size, np.float32), [0].__mul__):
        with pytest.raises(TypeError):
            use(n)


def test_a_deferred_function_is_called_for_each_run():
    ledger, n = sizes(4)
    table, last = elastic.deferred(lambda shape: (np.arange(shape[0]), shape[0] - 1))((2 * n, 3))
    solution = ledger.solver()(3)
    assert (solution[table.name].tolist(), elastic.resolved(last, solution)) == ([0, 1, 2, 3, 4, 5], 5)


def test_a_comparison_must_hold_in_every_turn():
    ledger, length, count = sizes(9, 6)
    turn = elastic.named(ledger, name := ledger.new_turn())
    ledger.turns[name] = count
    assert 0 <= turn < length
    assert [bool(ledger.solver()(9, turns)) for turns in (1, 9, 10)] == [True, True, False]
    for use in (lambda: turn < 3, lambda: turn // 2):
        with pytest.raises(TypeError, match="turn"):
            use()


@pytest.mark.parametrize("entry", [slice(*x) for x in itertools.product([None, -9, -2, 0, 3, 9], repeat=2)])
@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slices_are_pythons(entry, step):
    ledger, n = sizes(6)
    entry = slice(entry.start, entry.stop, step)
    view, solve = whole(Storage(n, np.dtype(int)), [n]).sliced(entry), ledger.solver()
    assert solve(6)
    for size in filter(solve, range(1, 14)):
        assert elastic.resolved(view, solve(size)).over(np.arange(size)).tolist() == [*range(size)[entry]]


def test_arrays_that_are_needed_together_never_overlap():
    ledger, m, n = sizes(7, 12)
    counts = [m, 100 * m, m * n, 50, 30 * m, (m + 1) // 2, 3 * m * n, 100 * m, 1000]
    views = [whole(Storage(count, np.dtype(np.float32)), [count]) for count in counts]
    groups = [views[i : i + 3] for i in range(len(views) - 2)]
    offsets, size = memory.plan([Callback(print, group, []) for group in groups], [])
    for run, group in itertools.product([(2, 2), (1, 900), (900, 1), (33, 70)], groups):
        spans = tuple((offsets[x.storage], offsets[x.storage] + x.storage.nbytes) for x in group)
        *spans, end = elastic.resolved((*spans, size), ledger.solver()(*run))
        edges = [*itertools.chain(*sorted(spans)), end]
        assert edges == sorted(edges)
        assert all(start % 64 == 0 for start, _ in spans)


def test_reshaping_by_a_size_that_happens_to_be_one():
    ledger, m, n = sizes(1, 5)
    view = whole(Storage(2 * m * n, np.dtype("f")), [2 * m * n])._replace(shape=(m * n,), strides=(2,))
    name = elastic.name_for(ledger, view.reshaped((m, n)).strides)
    assert ledger.solver()(3, 4)[name] == (8, 2)
