"""Candidate samplers, the losses that use them, and connectionist temporal classification."""

import numpy as np

from oracle.observe import ramp, values_only

TRUE = np.array([[1, 2], [0, 4], [3, 3]])


def _twice(tf, sampled):
    """Fetching a tensor is a run, so these show how the stream and the state advance."""
    return sampled, sampled.sampled_candidates


def samplers(tf):
    tf.set_random_seed(3)
    return [
        _twice(tf, sampler(TRUE, 2, 5, unique, classes))
        for sampler in (
            tf.nn.uniform_candidate_sampler,
            tf.nn.log_uniform_candidate_sampler,
            tf.nn.learned_unigram_candidate_sampler,
        )
        for unique, classes in ((True, 7), (False, 16))
    ], tf.nn.all_candidate_sampler(TRUE, 2, 5, True)


def many_distinct_candidates(tf):
    """The expected counts tell how many draws it took."""
    drawn, expected, _ = tf.nn.log_uniform_candidate_sampler(TRUE, 2, 300, True, 1000, seed=5)
    return drawn[::20], expected


def fixed_unigrams(tf):
    fixed, weights = tf.nn.fixed_unigram_candidate_sampler, [5.0, 1, 9, 2, 2, 30, 4, 1]
    return [
        _twice(
            tf, fixed(TRUE, 2, 6, True, 10, distortion=0.75, num_reserved_ids=2, unigrams=weights, seed=1)
        ),
        _twice(tf, fixed(TRUE, 2, 12, False, 4, num_shards=2, shard=1, unigrams=weights, seed=2)),
        tf.nn.compute_accidental_hits(TRUE, [3, 9, 1, 3], 2),
    ]


def sampled_losses(tf):
    tf.set_random_seed(3)
    x, weights, biases = tf.constant(ramp(3, 2)), tf.constant(ramp(6, 2)), tf.constant(ramp(6))
    labels = tf.constant(TRUE, tf.int32)
    losses = [
        tf.nn.nce_loss(weights, biases, labels, x, 3, 6, 2),
        tf.nn.sampled_softmax_loss(
            [weights[:3], weights[3:]], biases, labels, x, 4, 6, 2, partition_strategy="div"
        ),
    ]
    return losses, tf.gradients(losses, x)


def _logits(*shape):
    return np.random.RandomState(0).randn(*shape).astype("float32")


def _labels(tf, *rows):
    indices = [[row, column] for row, labels in enumerate(rows) for column in range(len(labels))]
    return tf.SparseTensor(indices, [label for row in rows for label in row], [len(rows), 5])


def ctc_loss(tf):
    x, labels, results = tf.constant(_logits(5, 3, 3)), _labels(tf, [0, 0, 1], [1, 2], [1, 1]), []
    for lengths, *options in [
        ([5, 3, 2], False, True),
        ([5, 3, 4], True, False),
        ([2, 0, 5], False, False, True),
    ]:
        loss = tf.nn.ctc_loss(labels, x, lengths, *options)
        results.append([loss, tf.gradients(loss, x)])
    bad = [([0], [1], [2, 0]), ([0], [], [1]), ([0], [1], [-1]), ([0, 1, 0, 1], [1], [1])]
    return results, [tf.nn.ctc_loss(_labels(tf, *rows), x, [3, 3, 3]) for rows in bad]


@values_only
def ctc_with_dense_labels(tf):
    x, labels = tf.constant(_logits(5, 3, 4)), tf.constant([[1, 1, 2], [2, 1, 1], [1, 2, 2]])
    losses = [tf.nn.ctc_loss_v2(labels, x, [3, 2, 1], [5, 4, 2], blank_index=blank) for blank in (None, -1)]
    losses.append(tf.nn.ctc_loss_v2(_labels(tf, [0, 2], [3], [2]), x, None, [5, 4, 2], blank_index=1))
    empty = tf.nn.ctc_loss_v2(labels, x, [0, 2, 0], [5, 4, 2]) + tf.zeros(3)
    others = empty, tf.nn.collapse_repeated(labels, [3, 3, 1]), tf.nn.ctc_unique_labels(labels)
    return [
        tf.reshape(one, [-1]) + tf.zeros(one_size)
        for one, one_size in zip([*losses, *tf.gradients(losses, x)], [3, 3, 3, 60])
    ], [tf.reshape(one, tf.placeholder_with_default([-1], [1])) for one in tf.nest.flatten(others)]


@values_only
def ctc_with_dense_labels_batch_major(tf):
    x, labels = tf.constant(_logits(3, 5, 4)), tf.constant([[1, 1, 2], [2, 1, 1], [1, 2, 2]])
    loss = tf.nn.ctc_loss_v2(labels, x, [3, 2, 1], [5, 4, 2], logits_time_major=False)
    return tf.reshape(loss, [3]), tf.reshape(tf.gradients(loss * [1.0, 2.0, 3.0], x)[0], [60])


def ctc_decoders(tf):
    x, lengths = tf.constant(_logits(12, 4, 5)), [12, 9, 12, 2]
    return [
        tf.nn.ctc_greedy_decoder(x, lengths),
        tf.nn.ctc_greedy_decoder(x, [3, 0, 1, 2], False),
        tf.nn.ctc_beam_search_decoder(x, lengths, 3, 2),
        tf.nn.ctc_beam_search_decoder_v2(x, lengths, 20),
        tf.nn.ctc_beam_search_decoder(x, lengths, 1, 2)[1],
    ]
