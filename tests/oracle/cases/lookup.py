"""Lookup tables."""

import os
import tempfile

from oracle.observe import values_only

_FOLDER = tempfile.TemporaryDirectory()


def _vocabulary():
    path = os.path.join(_FOLDER.name, "vocabulary")
    with open(path, "w") as file:
        file.write("the\t7\ncat\t8\nsat\t9\n")
    return path


def static_tables(tf):
    words = tf.constant([["cat", "dog"]])
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["cat"], [0.5]), -1)
    columns = tf.lookup.TextFileInitializer(_vocabulary(), tf.string, 0, tf.int64, 1)
    with_buckets = tf.lookup.StaticVocabularyTable(columns, 4)
    numbered = tf.lookup.TextFileInitializer(
        _vocabulary(), tf.string, 0, tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER, 2
    )
    old = tf.contrib.lookup.HashTable(numbered, -1)
    return [
        [one.lookup(words) for one in (table, with_buckets, old)],
        [
            table.size(),
            with_buckets.size(),
            table.lookup(tf.SparseTensor([[1]], ["cat"], [2])),
            tf.tables_initializer(),
        ],
        lambda: table.lookup(tf.constant([1])),
        lambda: tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [2]), 0).lookup(
            tf.constant(1)
        ),
        lambda: tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer([1, 1], [2, 3]), 0
        ).initializer.run(),
    ]


def vocabularies(tf):
    lookup, words, ids = tf.contrib.lookup, tf.constant(["b", "cat", "cat\t8"]), tf.constant([1, 5], tf.int64)
    by_word = [
        lookup.index_table_from_file(_vocabulary(), default_value=0),
        lookup.index_table_from_file(_vocabulary(), 3, 2, key_column_index=0),
        lookup.index_table_from_tensor(["a", "b"], 5, hasher_spec=lookup.StrongHashSpec((1, 2))),
        lookup.IdTableWithHashBuckets(None, 7, lookup.HasherSpec("legacy", None)),
        lookup.HashTable(lookup.TextFileIdTableInitializer(_vocabulary(), 0), -2),
    ]
    by_id = [
        lookup.index_to_string_table_from_file(_vocabulary()),
        lookup.index_to_string_table_from_tensor(["a", "b"], "?"),
        lookup.index_table_from_tensor(
            tf.constant([5], tf.int64), 2, hasher_spec=lookup.FastHashSpec, dtype=tf.int64
        ),
        lookup.HashTable(lookup.TextFileStringTableInitializer(_vocabulary(), vocab_size=1), ""),
    ]
    return [
        [table.lookup(words) for table in by_word],
        [table.lookup(ids) for table in by_id],
        [lookup.string_to_index(words, ["cat"]), lookup.index_to_string(ids, ["x", "y"])],
        lambda: lookup.index_table_from_file(_vocabulary(), vocab_size=9).initializer.run(),
        lambda: lookup.index_table_from_file(_vocabulary() + "?").initializer.run(),
    ]


def _evaluated(tensors):
    """Without the static shapes, since the rank that 1.15 states is not the one that it gives."""
    return [lambda one=one: one.eval() for one in tensors]


def mutable_tables(tf):
    vectors = tf.contrib.lookup.MutableHashTable(tf.string, tf.float32, [0.0, -1.0])
    dense = tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, -1, 0, -1, initial_num_buckets=4)
    words, numbers = tf.constant(["a", "b"]), tf.constant([1, 9, 17, 4], tf.int64)
    return [
        [
            vectors.insert(words, [[1.0, 2.0], [3.0, 4.0]]),
            vectors.remove(words[:1]),
            vectors.lookup(words),
            vectors.size(),
        ],
        [
            dense.insert(numbers, numbers * 2),
            _evaluated(dense.export()),
            dense.erase(numbers[:1]),
            dense.lookup(numbers),
        ],
        [
            spec.name
            for saveable in tf.get_collection(tf.GraphKeys.SAVEABLE_OBJECTS)
            for spec in saveable.specs
        ],
        lambda: dense.lookup([0]),
    ]


@values_only
def saved_and_restored(tf):
    table = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1)
    keys, saver = tf.constant(["a"]), tf.train.Saver()

    def round_trip():
        table.insert(keys, [3]).run()
        path = saver.save(tf.get_default_session(), os.path.join(_FOLDER.name, "table"))
        table.remove(keys).run()
        saver.restore(tf.get_default_session(), path)
        return table.lookup(keys)

    return round_trip
