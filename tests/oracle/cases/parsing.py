"""Examples, CSV and raw bytes."""

import zlib

from oracle.observe import ramp, values_only


def _feature(tf, values):
    if isinstance(values[0], bytes):
        return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))
    if isinstance(values[0], float):
        return tf.train.Feature(float_list=tf.train.FloatList(value=values))
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def _features(tf, **values):
    return tf.train.Features(feature={key: _feature(tf, one) for key, one in values.items()})


def _examples(tf):
    first, second = _features(tf, ids=[1, 2], word=[b"a"], x=[0.5]), _features(tf, ids=[3], x=[1.5])
    return [tf.train.Example(features=one).SerializeToString() for one in (first, second)]


def examples(tf):
    features = {
        "ids": tf.FixedLenSequenceFeature([], tf.int64, True, -1),
        "word": tf.VarLenFeature(tf.string),
        "x": tf.FixedLenFeature([], tf.float32),
        "absent/y": tf.FixedLenFeature([2, 1], tf.int64, [7, 8]),
    }
    wrong = [
        {"word": tf.FixedLenFeature([], tf.string)},
        {"x": tf.VarLenFeature(tf.int64)},
        {"ids": tf.FixedLenFeature([2], tf.int64)},
        {"ids": tf.FixedLenSequenceFeature([], tf.int64)},
        {},
    ]
    return [
        [tf.parse_example(_examples(tf), features), tf.parse_single_example(_examples(tf)[0], features)],
        [lambda one=one: tf.parse_example(_examples(tf), one) for one in wrong],
        lambda: tf.parse_single_example(b"not an example", features),
    ]


def a_batch_of_examples(tf):
    def serialized(n):
        features = _features(tf, ids=list(range(-1, n % 4)), word=[b"w" * n] * (1 + n % 2), x=[n / 2, 1.0])
        del features.feature[("ids", "word", "x")[n % 3]]
        features.feature["bare"].Clear()
        features.feature["none"].int64_list.SetInParent()
        return tf.train.Example(features=features).SerializeToString()

    batch = [serialized(n) for n in range(13)] + [b"", serialized(4) + serialized(6)]
    features = {
        "ids": tf.FixedLenSequenceFeature([], tf.int64, True, -7),
        "word": tf.VarLenFeature(tf.string),
        "x": tf.FixedLenFeature([2], tf.float32, [8.0, 9.0]),
        "bare": tf.FixedLenFeature([], tf.string, "default"),
        "none": tf.VarLenFeature(tf.int64),
    }
    wrong = [
        {"x": tf.FixedLenFeature([2], tf.float32)},
        {"x": tf.VarLenFeature(tf.int64)},
        {"none": tf.FixedLenFeature([], tf.int64, 0)},
    ]
    return [
        tf.parse_example(batch, features),
        [lambda one=one: tf.parse_example(batch, one) for one in wrong],
        lambda: tf.parse_example([batch[1][:-3], *batch], features),
    ]


@values_only
def sparse_features_and_json(tf):
    text = '{"features": {"feature": {"at": {"int64List": {"value": [3, 1]}},'
    text += '"v": {"floatList": {"value": [1, 2]}}}}}'
    return tf.parse_example(tf.decode_json_example([text]), {"s": tf.SparseFeature("at", "v", tf.float32, 5)})


def sequence_examples(tf):
    def serialized(*steps):
        lists = {"steps": tf.train.FeatureList(feature=[_feature(tf, step) for step in steps])}
        lists["ragged"] = tf.train.FeatureList(
            feature=[_feature(tf, step[:n]) for n, step in enumerate(steps, 1)]
        )
        example = tf.train.SequenceExample(
            context=_features(tf, n=[len(steps)]), feature_lists=tf.train.FeatureLists(feature_list=lists)
        )
        return example.SerializeToString()

    batch = [serialized([1, 2], [3, 4]), serialized([5, 6])]
    context = {"n": tf.FixedLenFeature([], tf.int64)}
    lists = {
        "steps": tf.FixedLenSequenceFeature([2], tf.int64),
        "ragged": tf.VarLenFeature(tf.int64),
        "absent": tf.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    }
    return [
        tf.parse_single_sequence_example(batch[0], context, lists),
        tf.io.parse_sequence_example(batch, context, lists),
        lambda: tf.parse_single_sequence_example(batch[0], None, {"absent": lists["steps"]}),
    ]


def csv(tf):
    defaults = [[0], [""], [0.5]]
    return [
        tf.decode_csv(['1,"a,""b""",2', ",,", " 3 ,x,1e3"], defaults),
        tf.decode_csv('1;"a;NA', defaults, ";", False, na_value="NA"),
        tf.decode_csv(["1,b,c"], [[0], [""]], select_cols=[0, 2]),
        [
            lambda line=line: tf.decode_csv(line, defaults)
            for line in ("1,a", "x,a,1", '1,a"b,1', '1,"a,1', "")
        ],
        lambda: tf.decode_csv(",", [tf.constant([], tf.int32), [1]]),
    ]


def raw_bytes(tf):
    return [
        [tf.decode_raw([b"\1\0\0\2"], tf.int16), tf.decode_raw(b"\1\0", tf.uint16, little_endian=False)],
        [tf.serialize_tensor(ramp(2)), tf.parse_tensor(tf.serialize_tensor([["a"]]), tf.string)],
        tf.decode_compressed([zlib.compress(b"abc")], "ZLIB"),
        lambda: tf.decode_raw(b"abc", tf.int16),
        lambda: tf.decode_raw([b"a", b"bc"], tf.uint8),
        lambda: tf.parse_tensor(tf.serialize_tensor(1), tf.float32),
    ]
