"""tf.strings, and the hashes."""

import numpy as np

from oracle.observe import ramp

_EVERY_LENGTH = [bytes(range(100, 100 + n)) for n in (0, 1, 3, 4, 7, 8, 9, 16, 17, 32, 33, 64, 65, 128, 150)]


def hashing(tf):
    many = 2**63 - 1
    return [
        tf.string_to_hash_bucket(_EVERY_LENGTH, many),
        tf.string_to_hash_bucket_fast(_EVERY_LENGTH, many),
        tf.string_to_hash_bucket_strong(_EVERY_LENGTH, many, [12345, -6]),
        [tf.fingerprint(data) for data in (ramp(2, 3), ["a", "b"], [["a", "b"]])],
        tf.sparse.cross_hashed([tf.constant([["a", "b"]]), tf.constant([[-3]])]),
    ]


def hashing_many_of_each_length(tf):
    random = np.random.RandomState(0)
    strings = [[random.bytes(len(one)) for _ in range(30)] for one in [*_EVERY_LENGTH, bytes(300)]]
    functions = tf.string_to_hash_bucket, tf.string_to_hash_bucket_fast
    buckets = [function(strings, 10**9 + 7) for function in functions]
    buckets.append(tf.string_to_hash_bucket_strong(strings, 10**9 + 7, [-1, 2]))
    return [tf.reduce_sum(one * np.arange(1, 31), 1) for one in buckets]


def joining(tf):
    words = tf.constant([["a", "b"], ["c", ""]])
    return [
        [tf.string_join([words, "x", words], "-"), words + "!"],
        [tf.reduce_join(words), tf.reduce_join(words, 0, True, ","), tf.reduce_join(words, [0, 1])],
        tf.strings.unsorted_segment_join(["a", "b", "c"], [1, 0, 1], 3, "+"),
        tf.raw_ops.StringNGrams(
            data=["a", "b", "c"],
            data_splits=[0, 2, 3],
            separator=" ",
            ngram_widths=[2, 3],
            left_pad="<",
            right_pad=">",
            pad_width=1,
            preserve_short_sequences=False,
        ),
    ]


def splitting(tf):
    lines = [" a  b,c", "", "d,,"]
    return [
        [tf.string_split(lines), tf.string_split(lines, ", ", False), tf.string_split(lines, "")],
        [tf.strings.split(lines), tf.strings.split(lines, ",", 1)],
    ]


def editing(tf):
    words = tf.constant([" Ab\n", "é\u4e2dz"])
    return [
        [
            tf.strings.strip(words),
            tf.strings.lower(words),
            tf.strings.upper(words),
            tf.strings.upper(words, "utf-8"),
        ],
        [tf.strings.length(words), tf.strings.length(words, unit="UTF8_CHAR")],
        [tf.substr(words, 1, 2), tf.strings.substr(words, [-2, 1], [9, 1], unit="UTF8_CHAR")],
        tf.strings.unicode_transcode([b"a\xffb", "é"], "UTF-8", "UTF-16-BE"),
        lambda: tf.substr(words, 9, 1),
    ]


def patterns(tf):
    text = tf.constant(["Hello, wörld!\n", "aXb [1]", ""])
    changes = [
        (r"\pP", ""), (r"[[:upper:]\d]", "_"), (r"(l+)(o?)", r"\2\1"), ("l*", "-"), ("!$", "?"),
        (r"\w+", r"<\0>"), (r"[^\p{L} ]", "."), (r"\Q[1]\E", "one"), (".", "x"),
    ]  # fmt: skip
    return [
        [tf.regex_replace(text, *change) for change in changes],
        tf.regex_replace(text, tf.constant("l"), "L", replace_global=False),
        [tf.strings.regex_full_match(text, pattern) for pattern in ("a.*", tf.constant("(?s)H.*|"))],
        lambda: tf.regex_replace(text, "(", ""),
    ]


def numbers(tf):
    x = tf.constant([1.5, -0.001, 1e10])
    return [
        [tf.as_string(x), tf.as_string(x, 2, scientific=True), tf.as_string(x, shortest=True)],
        [tf.as_string([7, -7], width=4, fill="0"), tf.as_string([True])],
        [tf.string_to_number([" 1.5", "-inf", "0x10"]), tf.string_to_number("-12", tf.int64)],
        [tf.encode_base64(b"\xff\xfea\0"), tf.encode_base64("a", True), tf.decode_base64(["YQ", "YQ=="])],
        [lambda text=text: tf.string_to_number(text, tf.int32) for text in ("1.5", "1_0", "3000000000", "")],
        lambda: tf.decode_base64("a+b/"),
    ]


def formatting(tf):
    shown = 0.1, ramp(7), np.arange(56).reshape(2, 7, 4), ["a\n", "é"], "text", [True], np.zeros([0, 2])
    return [tf.strings.format("<{}>", [tf.constant(value)]) for value in shown], tf.strings.format(
        "{}", tf.range(9), summarize=-1
    )
