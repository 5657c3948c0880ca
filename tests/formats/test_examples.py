"""A batch of Examples that is parsed as one message gives what its Examples give one by one."""

import numpy as np
import pytest

from tensorglass import proto
from tensorglass.ops.parsing import columns


def random_example(random, mark_rate):
    example = proto.Example()
    for dtype, kind in columns.LISTS.items():
        if random.random() < 0.8:
            values = random.integers(-300, 300, random.choice([0, 1, 1, 3, 70])).tolist()
            values = [b"%d" % value for value in values] if kind == "bytes_list" else values
            marks = [columns._MARKS[dtype]] * (random.random() < mark_rate)
            getattr(example.features.feature[kind], kind).value.extend(values + marks)
    if random.random() < mark_rate:
        example.features.feature[columns._MARKS[columns.dtypes.string].decode()].Clear()
    return example.SerializeToString()


def read(batch):
    try:
        examples = columns.Examples(np.array(batch, object))
        found = [examples.column(kind, dtype) for dtype, kind in columns.LISTS.items()]
    except ValueError as error:
        return str(error)
    return [(column.values.dtype, column.values.tolist(), column.counts) for column in found]


def read_both_ways(batch, monkeypatch):
    joined = read(batch)
    with monkeypatch.context() as patch:
        patch.setattr(columns, "_FEWEST_TO_JOIN", np.inf)
        return joined, read(batch)


def test_a_sound_batch_is_not_parsed_one_by_one(monkeypatch):
    random = np.random.default_rng(0)
    batch = [random_example(random, 0) for _ in range(40)]
    _, expected = read_both_ways(batch, monkeypatch)
    monkeypatch.delattr(columns.Examples, "_parse_each")
    assert read(batch) == expected


@pytest.mark.parametrize("seed", range(20))
def test_data_that_looks_like_a_mark(monkeypatch, seed):
    random = np.random.default_rng(seed)
    joined, apart = read_both_ways([random_example(random, 0.03) for _ in range(16)], monkeypatch)
    assert joined == apart


@pytest.mark.parametrize("place", [0, 7, 15])
def test_an_example_that_is_cut_short_does_not_run_into_the_next(monkeypatch, place):
    random = np.random.default_rng(place)
    batch = [random_example(random, 0) for _ in range(16)]
    for length in range(len(batch[place])):
        cut = [*batch[:place], batch[place][:length], *batch[place + 1 :]]
        joined, apart = read_both_ways(cut, monkeypatch)
        assert joined == apart


@pytest.mark.parametrize("place", [0, 7, 15])
def test_one_feature_of_another_type(monkeypatch, place):
    batch = [random_example(np.random.default_rng(1), 0)] * 16
    batch[place] = proto.Example(features={"feature": {"int64_list": {"float_list": {}}}}).SerializeToString()
    assert all("stored as a float_list" in message for message in read_both_ways(batch, monkeypatch))
