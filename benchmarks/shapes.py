"""Times models whose every step has new shapes, beside TensorFlow 1.15.

    python benchmarks/shapes.py --peer PYTHON [NAME ...]

Each runtime has one thread and an empty kernel cache, and they take turns. Times are CPU time, and include
compiling. A ratio is the peer's time over ours: for the first 100 steps, for all 1,000, and for the last 100.
The last two columns are the longest step of each, in milliseconds.
"""

import argparse
import sys
import time

import numpy as np
from turns import one_thread_session, side_by_side

STEPS, STEPS_IN_A_TURN, STEPS_AT_AN_END = 1000, 10, 100
CLASSES, WORDS = 10, 2000

random = np.random.RandomState(0)
between = random.randint


def floats(*shape):
    return random.rand(*shape).astype(np.float32)


def integers(limit, *shape):
    return random.randint(limit, size=shape)


def classifying(tf, features, mask=None):
    """A placeholder for labels, and a step of training."""
    labels, logits = tf.placeholder(tf.int32, features.shape[:-1]), tf.layers.dense(features, CLASSES)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_mean(losses if mask is None else tf.boolean_mask(losses, mask))
    return labels, [tf.train.AdamOptimizer(1e-4).minimize(loss), tf.get_collection(tf.GraphKeys.UPDATE_OPS)]


def embedded(tf, words):
    return tf.nn.embedding_lookup(tf.Variable(floats(WORDS, 64)), words)


# Each model gives its fetches, and a function that draws a feed.


def dense(tf):
    inputs = x = tf.placeholder(tf.float32, [None, 784])
    for _ in range(2):
        x = tf.layers.dense(x, 256, tf.nn.relu)
    labels, step = classifying(tf, x)

    def feed():
        count = between(1, 64)
        return {inputs: floats(count, 784), labels: integers(CLASSES, count)}

    return step, feed


def convolutional(tf):
    images = x = tf.placeholder(tf.float32, [8, None, None, 3])
    for filters in (16, 32, 64):
        x = tf.layers.batch_normalization(tf.layers.conv2d(x, filters, 3, padding="same"), training=True)
        x = tf.layers.max_pooling2d(tf.nn.relu(x), 2, 2)
    labels, step = classifying(tf, tf.reduce_mean(x, [1, 2]))
    return step, lambda: {images: floats(8, *between(16, 64, 2), 3), labels: integers(CLASSES, 8)}


def separable_inference(tf):
    images = tf.placeholder(tf.float32, [1, None, None, 3])
    x = tf.layers.conv2d(images, 32, 3, 2, "same")
    for filters, stride in (64, 1), (128, 2), (128, 1), (256, 2), (256, 1):
        x = tf.nn.relu6(
            tf.layers.batch_normalization(tf.layers.separable_conv2d(x, filters, 3, stride, "same"))
        )
    return tf.reduce_mean(x, [1, 2]), lambda: {images: floats(1, *between(64, 200, 2), 3)}


def transformer(tf):
    words = tf.placeholder(tf.int32, [None, None])
    x, (batch, length) = embedded(tf, words), tf.unstack(tf.shape(words))
    for _ in range(2):
        heads = (tf.reshape(tf.layers.dense(x, 64), [batch, length, 4, 16]) for _ in range(3))
        query, key, value = (tf.transpose(part, [0, 2, 1, 3]) for part in heads)
        mixed = tf.matmul(tf.nn.softmax(tf.matmul(query, key, transpose_b=True) / 4), value)
        x += tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [batch, length, 64])
        x = tf.contrib.layers.layer_norm(
            x + tf.layers.dense(tf.layers.dense(x, 256, tf.nn.relu), 64), begin_norm_axis=-1
        )
    labels, step = classifying(tf, x[:, 0])

    def feed():
        count = between(1, 16)
        return {words: integers(WORDS, count, between(4, 64)), labels: integers(CLASSES, count)}

    return step, feed


def tagger(tf):
    words, lengths = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None])
    cells = tf.nn.rnn_cell.LSTMCell(64), tf.nn.rnn_cell.GRUCell(64)
    outputs, _ = tf.nn.bidirectional_dynamic_rnn(*cells, embedded(tf, words), lengths, dtype=tf.float32)
    labels, step = classifying(tf, tf.concat(outputs, -1), tf.sequence_mask(lengths, tf.shape(words)[1]))

    def feed():
        shape = between(1, 32), between(4, 40)
        ends = 1 + integers(shape[1], shape[0])
        return {words: integers(WORDS, *shape), labels: integers(CLASSES, *shape), lengths: ends}

    return step, feed


def translator(tf):
    """The decoder's loop ends when its data says, so Python drives it."""
    source, target = (tf.placeholder(tf.int32, [16, None]) for _ in range(2))
    seq2seq, lstm = tf.contrib.seq2seq, tf.nn.rnn_cell.LSTMCell
    memory, _ = tf.nn.dynamic_rnn(lstm(64), embedded(tf, source), dtype=tf.float32)
    cell = seq2seq.AttentionWrapper(lstm(64), seq2seq.LuongAttention(64, memory), 64)
    helper = seq2seq.TrainingHelper(embedded(tf, target), tf.fill([16], tf.shape(target)[1]))
    outputs, _, _ = seq2seq.dynamic_decode(
        seq2seq.BasicDecoder(cell, helper, cell.zero_state(16, tf.float32))
    )
    labels, step = classifying(tf, outputs.rnn_output)

    def feed():
        words = integers(CLASSES, 16, between(4, 30))
        return {source: integers(WORDS, 16, between(4, 30)), target: words, labels: words}

    return step, feed


def graph_network(tf):
    nodes = x = tf.placeholder(tf.float32, [None, 32])
    edges = tf.placeholder(tf.int32, [2, None])
    for _ in range(3):
        x += tf.unsorted_segment_sum(tf.gather(x, edges[0]), edges[1], tf.shape(x)[0])
        x = tf.layers.dense(x, 32, tf.nn.elu)
    labels, step = classifying(tf, x)

    def feed():
        n = between(50, 1000)
        return {nodes: floats(n, 32), edges: integers(n, 2, between(n, 5 * n)), labels: integers(CLASSES, n)}

    return step, feed


def bag_of_words(tf):
    bags = tf.sparse_placeholder(tf.int64)
    x = tf.nn.embedding_lookup_sparse(tf.Variable(floats(WORDS, 32)), bags, None, combiner="mean")
    labels, step = classifying(tf, tf.layers.dense(x, 64, tf.nn.relu))

    def feed():
        places = np.argwhere(np.arange(20) < between(1, 20, (128, 1)))
        return {bags: (places, integers(WORDS, len(places)), (128, 20)), labels: integers(CLASSES, 128)}

    return step, feed


MODELS = (
    dense,
    convolutional,
    separable_inference,
    transformer,
    tagger,
    translator,
    graph_network,
    bag_of_words,
)


def timings(tf, name):
    fetches, draw_feed = globals()[name](tf)
    session, seconds = one_thread_session(tf), []
    session.run(tf.global_variables_initializer())
    for number in range(STEPS):
        if number % STEPS_IN_A_TURN == 0:
            yield
        feed, began = draw_feed(), time.process_time()
        session.run(fetches, feed)
        seconds.append(time.process_time() - began)
    yield seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    for name in args.names or [model.__name__ for model in MODELS]:
        *_, (ours, theirs) = side_by_side(
            timings, *[(x, {"name": name}) for x in (sys.executable, args.peer)]
        )
        parts = slice(STEPS_AT_AN_END), slice(None), slice(-STEPS_AT_AN_END, None)
        ratios = "".join(f"{sum(theirs[part]) / sum(ours[part]):8.2f}" for part in parts)
        print(f"{name:22}{ratios}{1000 * max(ours):8.0f}{1000 * max(theirs):8.0f}", flush=True)


if __name__ == "__main__":
    main()
