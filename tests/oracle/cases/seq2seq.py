"""contrib.seq2seq, contrib.legacy_seq2seq and contrib.crf."""

import numpy as np

from oracle.cases import rnn
from oracle.observe import ramp, values_only


def _lengths(tf):
    return tf.constant([3, 2], name="lengths")


def _decode(tf, cell, helper, state=None, **options):
    s2s = tf.contrib.seq2seq
    state = cell.zero_state(2, tf.float32) if state is None else state
    return s2s.dynamic_decode(s2s.BasicDecoder(cell, helper, state, tf.layers.Dense(3)), **options)


def training(tf):
    x, s2s = rnn._start(tf), tf.contrib.seq2seq
    outputs, state, lengths = _decode(tf, tf.nn.rnn_cell.BasicRNNCell(2), s2s.TrainingHelper(x, _lengths(tf)))
    loss = s2s.sequence_loss(outputs.rnn_output, tf.constant([[0, 1, 2]] * 2), tf.constant(ramp(2, 3) ** 2))
    return rnn._summary(tf, [loss, outputs, state, lengths], x)


def greedy(tf):
    table = rnn._start(tf)[0]
    helper = tf.contrib.seq2seq.GreedyEmbeddingHelper(table, [0, 1], 2)
    cell = tf.nn.rnn_cell.BasicRNNCell(2)
    return _decode(tf, cell, helper, maximum_iterations=4, impute_finished=True, output_time_major=True)


def _attending(tf, x, mechanism, **options):
    s2s = tf.contrib.seq2seq
    cell = s2s.AttentionWrapper(tf.nn.rnn_cell.BasicRNNCell(2), mechanism, **options)
    outputs, state, _ = _decode(tf, cell, s2s.TrainingHelper(x, _lengths(tf)))
    history = [array.stack() for array in tf.nest.flatten(state.alignment_history)]
    return rnn._summary(tf, [outputs, state._replace(alignment_history=()), history], x)


def luong(tf):
    x = rnn._start(tf)
    return _attending(
        tf, x, tf.contrib.seq2seq.LuongAttention(2, x, _lengths(tf), scale=True), attention_layer_size=2
    )


def bahdanau(tf):
    x = rnn._start(tf)
    mechanism = tf.contrib.seq2seq.BahdanauAttention(3, x, normalize=True)
    return _attending(tf, x, mechanism, alignment_history=True, output_attention=False)


def cloned_state(tf):
    x, s2s = tf.placeholder_with_default(rnn._start(tf), [None, None, 2]), tf.contrib.seq2seq
    cell = s2s.AttentionWrapper(tf.nn.rnn_cell.BasicRNNCell(2), s2s.LuongAttention(2, x))
    return [cell.zero_state(size, tf.float32).clone(cell_state=x[:, 0]) for size in (2, tf.shape(x)[0])]


@values_only
def several_mechanisms(tf):
    x, s2s = rnn._fixed(tf), tf.contrib.seq2seq
    mechanisms = [
        s2s.BahdanauMonotonicAttention(2, x, _lengths(tf), score_bias_init=0.5),
        s2s.LuongMonotonicAttention(2, x, mode="recursive"),
        s2s.BahdanauAttention(2, x, probability_fn=s2s.hardmax),
    ]
    hard = s2s.monotonic_attention(tf.constant([[0.0, 1, 1], [1, 0, 1]]), tf.one_hot([0, 1], 3), "hard")
    return _attending(tf, x, mechanisms, attention_layer_size=[1, 2, 1], alignment_history=True), hard


@values_only
def other_helpers(tf):
    x, s2s = rnn._fixed(tf), tf.contrib.seq2seq
    lengths, wide = _lengths(tf), tf.constant(ramp(2, 3, 3))
    helpers = [
        s2s.SampleEmbeddingHelper(x[0], [0, 1], 2, 2.0, seed=1),
        s2s.ScheduledEmbeddingTrainingHelper(x, lengths, x[0], 0.5, seed=1, scheduling_seed=2),
        s2s.ScheduledOutputTrainingHelper(wide, lengths, 0.5, seed=3),
        s2s.ScheduledOutputTrainingHelper(x, lengths, 0.5, False, 3, lambda y: y[:, :2], wide),
        s2s.InferenceHelper(tf.tanh, [3], tf.float32, wide[:, 0], lambda y: y[:, 0] > 0),
        s2s.CustomHelper(
            lambda: ([False, False], x[:, 0]),
            lambda time, outputs, state: tf.fill([2], time),
            lambda time, outputs, state, sample_ids: (time >= [0, 1], outputs[:, :2], state),
        ),
    ]
    return [
        _decode(tf, tf.nn.rnn_cell.BasicRNNCell(2), helper, maximum_iterations=3, scope=f"s{index}")
        for index, helper in enumerate(helpers)
    ]


@values_only
def beam_search(tf):
    x, s2s = rnn._fixed(tf), tf.contrib.seq2seq
    results = []
    for penalties in [(0.0, 0.0), (0.8, 0.5)]:
        x = tf.placeholder_with_default(x, [None, None, 2]) if results else x
        mechanism = s2s.LuongAttention(
            2, s2s.tile_batch(x, 3), s2s.tile_batch(_lengths(tf), 3), name=f"a{len(results)}"
        )
        cell = s2s.AttentionWrapper(tf.nn.rnn_cell.GRUCell(2), mechanism, alignment_history=True)
        state = cell.zero_state(6, tf.float32)
        with tf.variable_scope(f"s{len(results)}"):
            decoder = s2s.BeamSearchDecoder(
                cell, ramp(5, 2), [0, 1], 3, state, 3, tf.layers.Dense(5), *penalties
            )
            outputs, state, lengths = s2s.dynamic_decode(decoder, maximum_iterations=4)
        history = state.cell_state.alignment_history
        history = history.stack() if isinstance(history, tf.TensorArray) else history
        results.append([outputs, state.log_probs, state.finished, state.lengths, lengths, history])
    return results


@values_only
def losses(tf):
    arguments = (
        tf.constant(ramp(2, 3, 4)),
        tf.constant([[0, 1, 3]] * 2),
        tf.constant([[1.0, 2, 0], [0, 0, 0]]),
    )
    choices = [(0, 0, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1), (0, 0, 1, 1)]
    steps = [tf.unstack(one, axis=1) for one in arguments]
    legacy = tf.contrib.legacy_seq2seq
    return [tf.contrib.seq2seq.sequence_loss(*arguments, *one) for one in choices], legacy.sequence_loss(
        *steps
    )


def legacy_decoder(tf):
    steps, legacy = tf.unstack(rnn._start(tf), axis=1), tf.contrib.legacy_seq2seq
    outputs, state = legacy.rnn_decoder(steps, steps[0], tf.nn.rnn_cell.BasicRNNCell(2), lambda y, i: y * i)
    return state, legacy.sequence_loss_by_example(outputs, [tf.constant([0, 1])] * 3, [tf.ones([2])] * 3)


@values_only
def legacy_models(tf):
    x, legacy, cell = rnn._fixed(tf), tf.contrib.legacy_seq2seq, tf.nn.rnn_cell.BasicRNNCell
    steps, ids = tf.unstack(x, axis=1), [tf.constant(row) for row in ([0, 1], [2, 1], [1, 0])]
    projection = tf.constant(ramp(2, 3)), tf.constant(ramp(3))

    def model(sources, targets):
        return legacy.embedding_rnn_seq2seq(
            sources, targets, cell(2), 3, 3, 2, feed_previous=tf.constant(True)
        )

    results = [
        legacy.basic_rnn_seq2seq(steps, steps, cell(2)),
        legacy.tied_rnn_seq2seq(steps, steps, cell(2)),
        legacy.embedding_tied_rnn_seq2seq(ids, ids, cell(2), 3, 2, feed_previous=True),
        legacy.embedding_attention_seq2seq(
            ids, ids, cell(2), 3, 3, 2, 2, projection, True, initial_state_attention=True
        ),
        legacy.one2many_rnn_seq2seq(ids, {"a": ids}, cell(2), {"a": cell(2)}, 3, {"a": 3}, 2),
        legacy.model_with_buckets(ids, ids, ids, [tf.ones([2])] * 3, [(1, 2), (3, 3)], model)[1],
    ]
    return results, sorted(v.name + str(v.shape) for v in tf.trainable_variables())


@values_only
def crf(tf):
    crf, scores, moves = tf.contrib.crf, tf.constant(ramp(3, 4, 3)), tf.constant(ramp(3, 3))
    tags, lengths = tf.constant([[0, 2, 1, 1]] * 3), tf.constant([4, 2, 1])
    likelihood, _ = crf.crf_log_likelihood(scores, tags, lengths, moves)
    return [
        likelihood,
        [tf.convert_to_tensor(one) for one in tf.gradients(likelihood, [scores, moves])],
        crf.crf_log_likelihood(scores[:, :1], tags[:, :1], tf.constant([1, 0, 1]), moves)[0],
        crf.crf_multitag_sequence_score(scores, scores > -1, lengths, moves),
        crf.crf_decode(scores, moves, lengths),
        crf.crf_decode(scores[:, :1], moves, lengths * 0 + 1),
        [np.array(one) for one in crf.viterbi_decode(ramp(4, 3), ramp(3, 3))],
    ]
