"""Recurrent cells, their wrappers, and the loops that run them. Equal values need equal op counts."""

import numpy as np

from oracle.observe import ramp, values_only


def _start(tf):
    tf.set_random_seed(1)
    return tf.constant(ramp(2, 3, 2), name="x")


def _fixed(tf):
    """For cells whose nodes may differ: weights that do not depend on the op count."""

    def fill(shape, dtype=None, partition_info=None):
        return ramp(*shape) / 2

    def filled(getter, name, **options):
        return getter(name, **(options if options["shape"] is None else dict(options, initializer=fill)))

    tf.get_variable_scope().set_custom_getter(filled)
    return _start(tf)


def _summary(tf, outputs, x):
    outputs = tf.nest.flatten(outputs)
    weights = tf.trainable_variables()
    grads = [g for g in tf.gradients(outputs[0], [x, *weights]) if g is not None]
    return outputs, [v.name + str(v.shape) for v in weights], [tf.reduce_sum(g) for g in grads]


def _two_steps(tf, cell, x):
    state = cell.zero_state(2, tf.float32)
    _, state = cell(x[:, 0], state)
    return cell(x[:, 1], state)


def basic_cells(tf):
    x, cells = _start(tf), tf.nn.rnn_cell
    stack = cells.MultiRNNCell(
        [cells.BasicRNNCell(2), cells.GRUCell(2), cells.BasicLSTMCell(2), cells.LSTMCell(2)]
    )
    return _summary(tf, _two_steps(tf, stack, x), x), str(stack.state_size), stack.output_size


def lstm_options(tf):
    x, cells = _start(tf), tf.nn.rnn_cell
    first = cells.LSTMCell(3, True, 0.3, num_proj=2, proj_clip=0.1, state_is_tuple=False, name="peeping")
    second = cells.BasicLSTMCell(2, 0.5, False, tf.nn.relu)
    return _summary(tf, _two_steps(tf, cells.MultiRNNCell([first, second], state_is_tuple=False), x), x)


def wrappers(tf):
    x, cells = _start(tf), tf.nn.rnn_cell
    cell = cells.DeviceWrapper(cells.ResidualWrapper(cells.BasicLSTMCell(2)), "/cpu:0")
    cell = cells.DropoutWrapper(cell, 0.9, tf.constant(0.8), 0.7)
    return _summary(tf, _two_steps(tf, cell, x), x)


def variational_dropout(tf):
    x, cells = _start(tf), tf.nn.rnn_cell
    cell = cells.DropoutWrapper(cells.GRUCell(2), 0.9, 0.8, 0.7, True, 2, tf.float32, seed=3)
    return _two_steps(tf, cell, x)


def own_cell(tf):
    class Cell(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 2

        def call(self, inputs, state):
            output = inputs * tf.get_variable("w", [2]) + state
            return output, output

    x, cell = _start(tf), Cell()
    return _summary(tf, _two_steps(tf, cell, x), x), len(cell.trainable_weights)


def dynamic(tf):
    x = _start(tf)
    return _summary(tf, tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicLSTMCell(2), x, dtype=tf.float32), x)


def dynamic_with_lengths(tf):
    x = tf.placeholder_with_default(_start(tf), [None, None, 2])
    return _summary(
        tf,
        tf.nn.dynamic_rnn(
            tf.nn.rnn_cell.GRUCell(2), x, tf.placeholder_with_default([1, 2], [None]), dtype=tf.float32
        ),
        x,
    )


def bidirectional_dynamic(tf):
    x, cell = _start(tf), tf.nn.rnn_cell.BasicRNNCell
    return (
        tf.nn.bidirectional_dynamic_rnn(cell(1), cell(2), x, [3, 2], dtype=tf.float32),
        tf.nn.bidirectional_dynamic_rnn(
            cell(1), cell(1), x, dtype=tf.float32, time_major=True, scope="second"
        ),
    )


def static(tf):
    x, cell = _start(tf), tf.nn.rnn_cell.BasicRNNCell
    steps = tf.unstack(x, axis=1)
    return tf.nn.static_rnn(cell(1), steps, dtype=tf.float32), tf.nn.static_rnn(
        cell(1), steps, None, tf.float32, [1, 2], "b"
    )


def static_bidirectional(tf):
    x, cell = _start(tf), tf.nn.rnn_cell.BasicRNNCell
    steps = tf.unstack(x, axis=1)
    return (
        tf.nn.static_bidirectional_rnn(cell(1), cell(1), steps, dtype=tf.float32),
        tf.nn.static_bidirectional_rnn(
            cell(1), cell(1), steps, dtype=tf.float32, sequence_length=[1, 2], scope="b"
        ),
    )


@values_only
def stacked_bidirectional(tf):
    x, cell = _fixed(tf), tf.nn.rnn_cell.BasicRNNCell
    rnn, steps = tf.contrib.rnn, tf.unstack(x, axis=1)
    dynamic = rnn.stack_bidirectional_dynamic_rnn([cell(1), cell(1)], [cell(1), cell(1)], x, dtype=tf.float32)
    return _summary(
        tf,
        (dynamic, rnn.stack_bidirectional_rnn([cell(1)], [cell(1)], steps, dtype=tf.float32, scope="s")),
        x,
    )


@values_only
def raw(tf):
    x, cell = _fixed(tf), tf.nn.rnn_cell.LSTMCell(2)

    def advance(time, output, state, total):
        state = cell.zero_state(2, tf.float32) if output is None else state
        return time >= [3, 2], x[:, tf.minimum(time, 2)], state, output, 0 if output is None else total + 1

    outputs, state, total = tf.nn.raw_rnn(cell, advance)
    return _summary(tf, (outputs.stack(), state, total), x)


@values_only
def state_saving(tf):
    class Saver:
        def state(self, name):
            return tf.ones([2, 2])

        def save_state(self, name, value):
            return tf.identity(value)

    steps = tf.unstack(_fixed(tf), axis=1)
    return tf.nn.static_state_saving_rnn(tf.nn.rnn_cell.BasicLSTMCell(2), steps, Saver(), ("c", "h"))


@values_only
def contrib_cells(tf):
    x, rnn = _fixed(tf), tf.contrib.rnn
    cells = [
        rnn.NASCell(3, 2, True),
        rnn.LayerNormBasicLSTMCell(3),
        rnn.LayerNormBasicLSTMCell(2, layer_norm=False),
        rnn.CoupledInputForgetGateLSTMCell(3, True, num_proj=2),
        rnn.UGRNNCell(2),
        rnn.IntersectionRNNCell(3, 3),
        rnn.SRUCell(2),
        rnn.IndRNNCell(2),
        rnn.IndyGRUCell(2),
        rnn.IndyLSTMCell(2),
        rnn.GLSTMCell(4, num_proj=2, number_of_groups=2),
        rnn.HighwayWrapper(rnn.GRUCell(2), False),
        rnn.AttentionCellWrapper(rnn.GRUCell(2), 2),
        rnn.OutputProjectionWrapper(rnn.InputProjectionWrapper(rnn.GRUCell(2), 3, tf.tanh), 1),
        rnn.LSTMBlockCell(2, cell_clip=0.2, use_peephole=True),
        rnn.GRUBlockCell(2),
        rnn.GRUBlockCellV2(2),
    ]
    outputs = []
    for index, cell in enumerate(cells):
        with tf.variable_scope(f"c{index}", reuse=tf.AUTO_REUSE):
            outputs.append(_two_steps(tf, cell, x)[0])
    embedded = _two_steps(tf, rnn.EmbeddingWrapper(rnn.GRUCell(2), 3, 2), tf.constant([[0, 2], [1, 1]]))[0]
    phased = rnn.PhasedLSTMCell(2, True)
    timed = phased((x[:, 0, :1], x[:, 1]), phased.zero_state(2, tf.float32))[0]
    return outputs, _summary(tf, tf.concat([*outputs, embedded, timed], 1), x)[1:], embedded, timed


@values_only
def convolutional(tf):
    x = _fixed(tf)
    cell = tf.contrib.rnn.Conv1DLSTMCell(input_shape=[2, 1], output_channels=2, kernel_shape=[2])
    return _summary(tf, tf.nn.dynamic_rnn(cell, x[..., None], dtype=tf.float32), x)


@values_only
def fused(tf):
    x, rnn = _fixed(tf), tf.contrib.rnn
    lengths = np.array([1, 2, 1], "int32")
    block = rnn.LSTMBlockFusedCell(2, use_peephole=True)(x, dtype=tf.float32, sequence_length=lengths)
    backward = rnn.TimeReversedFusedRNN(rnn.FusedRNNCellAdaptor(rnn.GRUCell(1)))
    return _summary(tf, (block, backward(x, dtype=tf.float32, sequence_length=lengths)), x)


@values_only
def errors(tf):
    x, cells = _start(tf), tf.nn.rnn_cell
    return [
        lambda: tf.nn.dynamic_rnn(cells.GRUCell(2), x),
        lambda: tf.nn.dynamic_rnn("cell", x, dtype=tf.float32),
        lambda: tf.nn.dynamic_rnn(
            cells.GRUCell(2), tf.placeholder(tf.float32, [2, 3, None]), dtype=tf.float32
        ),
        lambda: tf.nn.static_rnn(cells.GRUCell(2), [], dtype=tf.float32),
        lambda: tf.nn.static_rnn(cells.GRUCell(2), x, dtype=tf.float32),
        lambda: cells.MultiRNNCell([]),
        lambda: cells.DropoutWrapper(cells.GRUCell(2), 1.5),
    ]


def projection_wrapper_nodes(tf):
    cell = tf.contrib.rnn.OutputProjectionWrapper(tf.contrib.rnn.GRUCell(2), 3)
    tf.set_random_seed(1)
    return cell(tf.constant(ramp(2, 2)), cell.zero_state(2, tf.float32))


@values_only
def layer_norm_cells_draw_the_same_weights(tf):
    tf.set_random_seed(1)
    cells = [tf.contrib.rnn.LayerNormBasicLSTMCell(2, layer_norm=flag) for flag in (False, True)]
    return [
        tf.nn.dynamic_rnn(cell, _fixed(tf), dtype=tf.float32, scope=f"c{i}")[0]
        for i, cell in enumerate(cells)
    ]


@values_only
def a_cell_that_skips_the_base_constructor(tf):
    class Doubling(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 2

        def __init__(self):
            pass

        def __call__(self, inputs, state, scope=None):
            return 2 * inputs, state + inputs

    cell = tf.nn.rnn_cell.MultiRNNCell([Doubling(), Doubling()])
    return cell(tf.constant(ramp(2, 2)), cell.zero_state(2, tf.float32))
