"""tf.feature_column."""

import tempfile
from pathlib import Path

import numpy as np

from oracle.observe import ramp, values_only


def _features(tf):
    def sparse(values):
        return tf.SparseTensor([[0, 0], [0, 1], [2, 0]], values, [3, 2])

    return {
        "price": tf.constant(ramp(3, 2)),
        "age": tf.constant([20, 35, 70]),
        "word": sparse(["a", "z", "c"]),
        "other": tf.placeholder_with_default([["b", ""], ["a", "c"], ["", ""]], [None, 2]),
        "id": sparse(np.array([2, 0, 3])),
        "dense_id": tf.constant([1, -1, 7]),
        "weight": sparse([0.5, 2.0, 3.0]),
    }


def _vocabulary():
    path = Path(tempfile.mkdtemp()) / "words.txt"
    path.write_text("a\nb\nc\n")
    return str(path)


def _categorical(tf):
    fc = tf.feature_column
    words = fc.categorical_column_with_vocabulary_list("word", ["a", "b", "c"])
    ages = fc.bucketized_column(fc.numeric_column("age"), [30, 60])
    return {
        "words": words,
        "ages": ages,
        "prices": fc.bucketized_column(fc.numeric_column("price", 2), [-1, 0.5]),
        "buckets": fc.categorical_column_with_vocabulary_list("other", ["a", "b"], num_oov_buckets=2),
        "numbers": fc.categorical_column_with_vocabulary_list("dense_id", [7, 3], default_value=1),
        "file": fc.categorical_column_with_vocabulary_file("word", _vocabulary(), num_oov_buckets=1),
        "hashed": fc.categorical_column_with_hash_bucket("other", 5),
        "hashed_numbers": fc.categorical_column_with_hash_bucket("id", 5, tf.int64),
        "identity": fc.categorical_column_with_identity("id", 4),
        "defaulted": fc.categorical_column_with_identity("dense_id", 4, default_value=2),
        "weighted": fc.weighted_categorical_column(words, "weight"),
        "crossed": fc.crossed_column([fc.crossed_column([words, "other"], 9), ages], 7, hash_key=5),
    }


def _seen(tf, result):
    collections = {key: [v.name for v in tf.get_collection(key)] for key in ("variables", "mine")}
    return result, collections, [v.name for v in tf.trainable_variables()], len(tf.model_variables())


def numeric(tf):
    fc = tf.feature_column
    price = fc.numeric_column("price", [2], normalizer_fn=lambda x: x * 2)
    columns = [price, fc.numeric_column("age"), fc.bucketized_column(fc.numeric_column("age"), [30, 60])]
    outputs = {}
    result = fc.input_layer(_features(tf), columns, cols_to_output_tensors=outputs)
    return (
        result,
        {column.name: value for column, value in outputs.items()},
        fc.input_layer({"a": [1]}, fc.numeric_column("a")),
    )


def indicators(tf):
    fc, features = tf.feature_column, _features(tf)
    return [fc.input_layer(features, [fc.indicator_column(c)]) for _, c in sorted(_categorical(tf).items())]


def embeddings(tf):
    tf.set_random_seed(1)
    fc, columns, found = tf.feature_column, _categorical(tf), {}
    embedded = [
        fc.embedding_column(columns["words"], 2),
        fc.embedding_column(columns["weighted"], 3, "sqrtn", max_norm=0.5),
        fc.embedding_column(columns["crossed"], 2, "sum", tf.ones_initializer(), trainable=False),
    ]
    result = fc.input_layer(_features(tf), embedded, ["mine"], cols_to_vars=found)
    return _seen(tf, result), {column.name: [v.name for v in found[column]] for column in found}


def shared_embeddings(tf):
    tf.set_random_seed(1)
    fc = tf.feature_column
    columns = [fc.categorical_column_with_hash_bucket(key, 6) for key in ("word", "other")]
    shared = fc.shared_embedding_columns(
        [fc.weighted_categorical_column(columns[0], "weight"), columns[1]], 2
    )
    return _seen(tf, fc.input_layer(_features(tf), shared)), [column.name for column in shared]


def linear(tf):
    fc, columns, found = tf.feature_column, _categorical(tf), {}
    used = [fc.numeric_column("price", 2), columns["prices"], columns["weighted"], columns["crossed"]]
    with tf.variable_scope("outer"):
        first = fc.linear_model(_features(tf), used, 2, "mean", ["mine"], cols_to_vars=found)
    second = fc.linear_model(_features(tf), used[:1], trainable=False)
    third = fc.linear_model(
        _features(tf), [fc.embedding_column(columns["words"], 2, initializer=tf.ones_initializer())]
    )
    fc.linear_model(_features(tf), used[:1])
    filled = [v.assign(ramp(*v.shape.as_list())) for v in tf.global_variables()]
    names = {getattr(column, "name", column): [v.name for v in found[column]] for column in found}
    return filled, _seen(tf, [first, second, third]), names


@values_only
def from_a_checkpoint(tf):
    prefix = tempfile.mkdtemp() + "/old"
    with tf.Graph().as_default(), tf.Session() as session:
        session.run(tf.Variable(ramp(3, 2), name="table").initializer)
        tf.train.Saver().save(session, prefix)
    words = _categorical(tf)["words"]
    column = tf.feature_column.embedding_column(
        words, 2, ckpt_to_load_from=prefix, tensor_name_in_ckpt="table"
    )
    with tf.variable_scope("split", partitioner=tf.fixed_size_partitioner(2)):
        return _seen(tf, tf.feature_column.input_layer(_features(tf), [column]))


def _sequences(tf):
    fc = tf.feature_column
    columns = [
        fc.sequence_numeric_column("weight", default_value=-1.0),
        fc.embedding_column(fc.sequence_categorical_column_with_identity("id", 4), 2),
        fc.indicator_column(fc.sequence_categorical_column_with_hash_bucket("word", 3)),
        fc.indicator_column(fc.sequence_categorical_column_with_vocabulary_list("listed", ["c", "a"])),
        fc.indicator_column(fc.sequence_categorical_column_with_vocabulary_file("filed", _vocabulary())),
    ]
    features = _features(tf)
    features["listed"] = features["filed"] = features["word"]
    return features, columns


def sequences(tf):
    tf.set_random_seed(1)
    features, columns = _sequences(tf)
    return _seen(tf, tf.keras.experimental.SequenceFeatures(columns)(features))


def dense_features(tf):
    tf.set_random_seed(1)
    fc, columns = tf.feature_column, _categorical(tf)
    layer = tf.keras.layers.DenseFeatures([fc.embedding_column(columns["hashed"], 2), columns["ages"]])
    return _seen(tf, layer(_features(tf)))


def parsing_specs(tf):
    fc = tf.feature_column
    columns = _categorical(tf)
    chosen = [columns[key] for key in ("weighted", "crossed", "identity", "numbers")]
    chosen += [fc.numeric_column("a", [2, 1], 3), fc.numeric_column("b", 2, [1, 2], tf.int64)]
    chosen += [fc.embedding_column(columns["file"], 2)]
    spec = fc.make_parse_example_spec(chosen)
    return {key: [type(one).__name__, list(one)] for key, one in spec.items()}, [c.name for c in chosen]


@values_only
def misuse(tf):
    fc, columns, features = tf.feature_column, _categorical(tf), _features(tf)
    age, steps = fc.numeric_column("age"), fc.sequence_categorical_column_with_identity("id", 4)
    return [
        lambda: fc.numeric_column("a", [0]),
        lambda: fc.numeric_column("a", [1.5]),
        lambda: fc.numeric_column("a", dtype=tf.string),
        lambda: fc.numeric_column("a", 2, [1, 2, 3]),
        lambda: fc.numeric_column("a", default_value=0.5, dtype=tf.int32),
        lambda: fc.numeric_column(3),
        lambda: fc.bucketized_column(age, [2, 1]),
        lambda: fc.bucketized_column(columns["words"], [1]),
        lambda: fc.categorical_column_with_identity("a", 3, 3),
        lambda: fc.categorical_column_with_hash_bucket("a", 3, tf.float32),
        lambda: fc.categorical_column_with_vocabulary_list("a", ["x", "x"]),
        lambda: fc.categorical_column_with_vocabulary_list("a", ["x"], tf.int64),
        lambda: fc.categorical_column_with_vocabulary_list("a", ["x"], default_value=0, num_oov_buckets=1),
        lambda: fc.categorical_column_with_vocabulary_file("a", "no such file"),
        lambda: fc.crossed_column([columns["hashed"], "a"], 4),
        lambda: fc.crossed_column(["a"], 4),
        lambda: fc.embedding_column(columns["words"], 0),
        lambda: fc.embedding_column(columns["words"], 2, ckpt_to_load_from="a"),
        lambda: fc.shared_embedding_columns([columns["words"], columns["hashed"]], 2),
        lambda: fc.input_layer(features, []),
        lambda: fc.input_layer(features, [age, age]),
        lambda: fc.input_layer(features, [columns["words"]]),
        lambda: fc.input_layer(features, [fc.numeric_column("absent")]),
        lambda: fc.input_layer(features, [fc.numeric_column("weight")]),
        lambda: fc.input_layer(features, [fc.indicator_column(steps)]),
        lambda: fc.input_layer({"age": 3}, [age]),
        lambda: fc.input_layer({"age": [3], "b": [1, 2]}, [age, fc.numeric_column("b")]),
        lambda: fc.make_parse_example_spec([age, fc.numeric_column("age", 2)]),
    ]


def an_id_out_of_range(tf):
    fc = tf.feature_column
    features = {"id": tf.placeholder_with_default([3], [None])}
    return fc.input_layer(features, fc.indicator_column(fc.categorical_column_with_identity("id", 3)))
