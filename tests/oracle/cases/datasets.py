"""tf.data."""

import gzip
import os
import tempfile

import numpy as np

from oracle.observe import ramp, values_only

_FOLDER = tempfile.TemporaryDirectory()


def _file(name, data):
    path = os.path.join(_FOLDER.name, name)
    with open(path, "wb") as file:
        file.write(data)
    return path


def _plain(value):
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    return [_plain(one) for one in value] if isinstance(value, tuple) else np.asarray(value).tolist()


def _drained(tf, element, feeds=None):
    """Each element in turn, or the name of the error in its place."""
    seen = []
    while len(seen) < 30:
        try:
            seen.append(_plain(tf.get_default_session().run(element, feeds)))
        except tf.errors.OutOfRangeError:
            break
        except tf.errors.OpError as error:
            seen.append(type(error).__name__)
    return seen


def _read(tf, *datasets):
    """For each dataset, its static description and a function that gives its elements."""

    def read(dataset):
        iterator = tf.data.make_initializable_iterator(dataset)
        element = iterator.get_next()
        described = repr(dataset).partition(" ")[2]
        return described, lambda: (iterator.initializer.run(), _drained(tf, element))[1]

    return [read(dataset) for dataset in datasets]


def sources(tf):
    Dataset = tf.data.Dataset
    return _read(
        tf,
        Dataset.from_tensor_slices({"a": [1, 2], "b": (ramp(2, 2), ["x", "y"])}),
        Dataset.from_tensors((1, [2.0])),
        Dataset.range(9, 2, -3),
        Dataset.zip((Dataset.range(2), {"a": Dataset.range(5, 9)})),
        Dataset.from_tensors([1]).concatenate(Dataset.from_tensors([2, 3])),
        Dataset.from_sparse_tensor_slices(tf.SparseTensor([[0, 1], [2, 0]], [5, 6], [3, 2])),
    ), [
        lambda: Dataset.from_tensor_slices(([1], [1, 2])),
        lambda: Dataset.from_tensor_slices(1),
        lambda: Dataset.zip([Dataset.range(1)]),
    ]


def choosing(tf):
    r = tf.data.Dataset.range(5)
    return _read(
        tf,
        r.repeat(2),
        r.repeat().take(7),
        r.take(0).repeat(),
        r.skip(3),
        r.skip(-1),
        r.shard(2, 1),
        r.enumerate(3),
        r.filter(lambda x: x > 2),
        r.cache().repeat(2),
        r.prefetch(2),
        r.prefetch(tf.data.experimental.AUTOTUNE),
    )


def shuffling(tf):
    tf.set_random_seed(3)
    r, unfused = tf.data.Dataset.range(7), tf.data.Options()
    unfused.experimental_optimization.shuffle_and_repeat_fusion = False
    shuffled = r.shuffle(7, 1)
    return _read(
        tf,
        r.shuffle(3),
        shuffled.repeat(2),
        shuffled.batch(7).repeat(2),
        r.shuffle(7, 1, False).repeat(2),
        shuffled.repeat(2).with_options(unfused),
        tf.data.Dataset.zip((shuffled, shuffled)),
        r.take(2).shuffle(50, 2).repeat(),
        r.apply(tf.data.experimental.shuffle_and_repeat(4, 2)),
        r.map(lambda _: tf.random_uniform([], 0, 99, tf.int32)).repeat(2),
    )


def mapping(tf):
    Dataset, offset, X = tf.data.Dataset, tf.Variable(np.int64(10)), tf.data.experimental
    r = Dataset.range(1, 5)

    def copies(x):
        return Dataset.from_tensors(x).repeat(x)

    return _read(
        tf,
        r.map(lambda x: [x, {"y": x * x}]),
        r.map(lambda x: (x, 1)).map(lambda x, y: x, 3),
        r.flat_map(copies),
        r.interleave(copies, 2, 2),
        r.interleave(copies, 3, 1, 2),
        r.apply(X.parallel_interleave(copies, 2)),
        r.apply(X.map_and_batch(lambda x: -x, 3)),
        r.apply(X.take_while(lambda x: x < 3)),
    ), [
        r.reduce(np.int64(0), lambda total, x: total + x),
        offset,
        lambda: r.flat_map(lambda x: x),
        lambda: r.filter(lambda x: x),
    ]


def errors(tf):
    checked = tf.data.Dataset.from_tensor_slices([1.0, 0.0, 2.0, 4.0]).map(
        lambda x: tf.check_numerics(1 / x, ""), 2
    )
    uneven = tf.data.Dataset.range(3).map(tf.range).batch(2)
    idle = tf.data.make_initializable_iterator(uneven).get_next()
    return _read(tf, checked.prefetch(1), checked.apply(tf.data.experimental.ignore_errors()), uneven), idle


def batching(tf):
    r = tf.data.Dataset.range(5)
    rows = r.map(lambda n: (tf.range(n), tf.as_string(n)))
    return _read(
        tf,
        r.batch(2),
        r.batch(2, True),
        rows.padded_batch(2, ([None], [])),
        rows.padded_batch(3, (tf.TensorShape([4]), []), (np.int64(-1), "?"), True),
        rows.padded_batch(5, ([2], [])),
        r.batch(2).unbatch(),
        r.window(3, 2).flat_map(lambda w: w.batch(3)),
        r.window(2, 3, 2, True).flat_map(lambda w: w.batch(2)),
    )


def iterators(tf):
    r = tf.data.Dataset.range(3)
    once, shared = (
        tf.data.make_one_shot_iterator(r.map(lambda x: x + 1).batch(2)),
        tf.data.Iterator.from_structure(tf.int64, []),
    )
    handle = tf.placeholder(tf.string, [])
    fed = tf.data.Iterator.from_string_handle(
        handle, tf.data.get_output_types(r), tf.data.get_output_shapes(r)
    ).get_next()
    optional = tf.data.experimental.get_next_as_optional(shared)
    return [
        once.get_next(),
        lambda: _drained(tf, once.get_next()),
        [shared.make_initializer(r), shared.get_next(), optional.get_value()],
        lambda: _drained(tf, fed, {handle: shared.string_handle().eval()}),
        lambda: optional.has_value(),
        [tf.data.get_output_classes(r) is tf.Tensor, repr(tf.data.experimental.get_structure(shared))],
        lambda: shared.make_initializer(r.batch(2)),
        lambda: tf.data.make_one_shot_iterator(tf.data.Dataset.from_tensors(handle)),
    ]


def generators(tf):
    def pairs(count):
        for n in range(count):
            yield {"n": n, "word": "w" * n}, [0.5] * n

    types, Dataset = ({"n": tf.int32, "word": tf.string}, tf.float32), tf.data.Dataset
    return _read(
        tf,
        Dataset.from_generator(pairs, types, args=[3]).repeat(2),
        Dataset.from_generator(lambda: [[1, 2]], tf.int64, [2]),
        Dataset.from_generator(lambda: [[1, 2]], tf.int64, [3]),
    )


def files(tf):
    first, second = _file("a.txt", b"one\r\n\ntwo"), _file("b.txt", b"three\n")
    numbers = tf.data.Dataset.range(3).map(tf.as_string)
    path = os.path.join(_FOLDER.name, "records")
    written = tf.data.experimental.TFRecordWriter(path, "GZIP").write(numbers)
    return written, _read(
        tf,
        tf.data.TextLineDataset([first, second]),
        tf.data.TextLineDataset([first, second], num_parallel_reads=2),
        tf.data.TextLineDataset(_file("c.gz", gzip.compress(b"four")), "GZIP"),
        tf.data.TFRecordDataset(path, "GZIP"),
        tf.data.FixedLengthRecordDataset(_file("d.bin", b"HaabbF"), 2, 1, 1),
        tf.data.Dataset.list_files(os.path.join(_FOLDER.name, "*.txt"), seed=1).flat_map(
            tf.data.TextLineDataset
        ),
    )


@values_only
def grouping(tf):
    X, r = tf.data.experimental, tf.data.Dataset.range(7)
    rows, summing = (
        r.map(tf.range),
        X.Reducer(lambda key: key * 100, lambda total, x: total + x, lambda total: -total),
    )
    return _read(
        tf,
        r.apply(X.group_by_window(lambda x: x % 3, lambda key, window: window.batch(9), 2)),
        r.apply(X.group_by_reducer(lambda x: x % 2, summing)),
        rows.apply(X.bucket_by_sequence_length(tf.size, [2, 5], [2, 2, 3])),
        rows.apply(X.bucket_by_sequence_length(tf.size, [3, 8], [2, 4, 1], pad_to_bucket_boundary=True)),
        r.apply(X.scan([0], lambda state, x: (tf.concat([state, [1]], 0), tf.size(state)))),
        X.Counter(2, 3).take(3),
        r.map(lambda x: x // 3).apply(X.unique()),
        r.apply(tf.contrib.data.sliding_window_batch(3, window_shift=2)),
        r.apply(tf.contrib.data.batch_and_drop_remainder(3)).apply(X.unbatch()).apply(X.enumerate_dataset()),
        rows.apply(tf.contrib.data.padded_batch_and_drop_remainder(4, [None])),
    ), [
        [
            X.cardinality(one)
            for one in (r.batch(2), r.repeat(), r.filter(lambda x: True), r.skip(2).shard(2, 0), r.window(2))
        ],
        [X.get_single_element(X.from_variant(X.to_variant(r.batch(7)), tf.TensorSpec([None], tf.int64)))],
        [tf.contrib.data.reduce_dataset(r, summing), X.Optional.from_value((1, "a")).get_value()],
    ]


@values_only
def mixing(tf):
    X, Dataset = tf.data.experimental, tf.data.Dataset
    parts = [Dataset.range(3), Dataset.range(10, 15)]
    return _read(
        tf,
        X.choose_from_datasets(parts, Dataset.range(2).repeat()),
        X.sample_from_datasets(parts, [0.3, 0.7], seed=1),
        X.RandomDataset(5).take(3),
        Dataset.range(1, 3).apply(tf.contrib.data.sloppy_interleave(Dataset.range, 1)),
        parts[0].batch(2).apply(tf.contrib.data.assert_element_shape([2])),
    )


@values_only
def sparse_elements(tf):
    rows = tf.data.Dataset.from_tensor_slices(tf.SparseTensor([[0, 1], [2, 0]], [5, 6], [3, 2]))
    ragged = tf.data.Dataset.range(3).map(tf.range).apply(tf.data.experimental.dense_to_sparse_batch(2, [3]))
    return _read(tf, rows, rows.batch(2), rows.batch(2).unbatch().map(lambda row: row.values), ragged)


@values_only
def recipes(tf):
    X, table = tf.data.experimental, _file("e.csv", b'n,x,word\r\n1,0.5,"a\nb"\r\n2,,c\r\n3,2,d\r\n')
    path = os.path.join(_FOLDER.name, "examples")
    with tf.io.TFRecordWriter(path) as writer:
        for n in range(3):
            example = tf.train.Example()
            for key in "xy":
                example.features.feature[key].int64_list.value.append(n)
            writer.write(example.SerializeToString(deterministic=True))
    features = {key: tf.FixedLenFeature([], tf.int64) for key in "xy"}
    return _read(
        tf,
        X.CsvDataset(table, [tf.int32, "?"], header=True, select_cols=[0, 2]),
        X.make_csv_dataset(table, 2, label_name="n", num_epochs=1, shuffle=False),
        X.make_csv_dataset(table, 3, select_columns=["x"], num_epochs=2, shuffle_seed=4),
        X.make_batched_features_dataset(path, 2, features, label_key="y", num_epochs=2, shuffle_seed=1),
    ), tf.contrib.data.read_batch_features(path, 2, features, randomize_input=False)["x"]
