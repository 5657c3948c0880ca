"""Times many kinds of op, at the odd shapes that real models give them, beside TensorFlow 1.15.

    python benchmarks/kinds.py --peer PYTHON [NAME ...]

Each runtime has one thread, and they take turns. A ratio is the peer's time over ours, once warm.
A time is the median of a burst, in the best of three turns.
"""

import argparse
import itertools
import sys
import time
import timeit

import numpy as np
from turns import one_thread_session, side_by_side

SECONDS, TURNS = 0.15, 3
WARM_UP_RUNS, WARM_UP_SECONDS = 110, 2  # Whichever ends first.


def cases(tf):
    """By name, a function that builds the fetches. Inputs are variables, so that nothing is folded."""
    random, nn, image = np.random.RandomState(0), tf.nn, tf.image

    def x(*shape):
        return tf.Variable(random.standard_normal(shape).astype(np.float32))

    def ints(limit, *shape):
        return tf.Variable(random.randint(limit, size=shape, dtype=np.int32), trainable=False)

    def gradients(y):
        return tf.gradients(tf.reduce_sum(tf.square(y)), tf.trainable_variables())

    def convolution(images, filter, stride=1, padding="SAME", op=nn.conv2d):
        return lambda: gradients(op(x(*images), x(*filter), [1, stride, stride, 1], padding))

    def recurrent(cell, *shape):
        return nn.dynamic_rnn(cell, x(*shape), dtype=tf.float32)[0]

    def embedding(optimizer):
        return lambda: optimizer.minimize(tf.reduce_sum(tf.square(tf.gather(x(20000, 64), ints(20000, 512)))))

    def decoding():
        seq2seq, cell = tf.contrib.seq2seq, nn.rnn_cell.LSTMCell(128)
        cell = seq2seq.AttentionWrapper(cell, seq2seq.BahdanauAttention(64, x(8, 20, 128)), 64)
        helper = seq2seq.GreedyEmbeddingHelper(x(2000, 64), tf.fill([8], 1), -1)
        decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(8, tf.float32), tf.layers.Dense(2000))
        return seq2seq.dynamic_decode(decoder, maximum_iterations=20)[0].sample_id

    def labels(count, length):
        places = np.argwhere(np.ones((count, length)))
        return tf.SparseTensor(places, ints(28, len(places)), [count, length])

    def texts(make, count):
        return tf.Variable([make(random.randint(5000, size=12)) for _ in range(count)], trainable=False)

    def example(numbers):
        message = tf.train.Example()
        message.features.feature["ids"].int64_list.value.extend(numbers.tolist())
        message.features.feature["x"].float_list.value.extend((numbers / 7).tolist())
        return message.SerializeToString()

    fixed = tf.FixedLenFeature
    examples = tf.data.Dataset.from_tensor_slices
    return {
        "dense, one row": lambda: x(1, 2048) @ x(2048, 2048),
        "dense, wide": lambda: gradients(x(64, 3136) @ x(3136, 1024)),
        "dense, narrow": lambda: gradients(tf.tanh(x(5000, 2) @ x(2, 50)) @ x(50, 50)),
        "batch of small products": lambda: gradients(x(2000, 4, 4) @ x(2000, 4, 4)),
        "convolution, strided": convolution((16, 32, 32, 64), (5, 5, 64, 128), 2),
        "convolution, of text": convolution((64, 56, 128, 1), (4, 128, 1, 100), padding="VALID"),
        "convolution, of a whole image": convolution((8, 7, 7, 128), (7, 7, 128, 512), padding="VALID"),
        "convolution, of a spectrogram": convolution((16, 49, 40, 1), (20, 8, 1, 64)),
        "convolution, depthwise": convolution((8, 28, 28, 144), (3, 3, 144, 1), op=nn.depthwise_conv2d),
        "max pooling": lambda: gradients(nn.max_pool(x(32, 28, 28, 20), 3, 2, "SAME")),
        "max pooling, with indices": lambda: gradients(
            nn.max_pool_with_argmax(x(8, 64, 64, 32), [1, 2, 2, 1], [1, 2, 2, 1], "SAME")[0]
        ),
        "batch norm": lambda: gradients(nn.fused_batch_norm(x(32, 28, 28, 20), x(20), x(20))[0]),
        "softmax": lambda: gradients(nn.softmax(x(10000, 10))),
        "resize, nearest": lambda: gradients(image.resize_nearest_neighbor(x(8, 32, 32, 32), [64, 64])),
        "resize, bilinear": lambda: gradients(image.resize_bilinear(x(4, 32, 32, 21), [128, 128])),
        "resize, a photograph": lambda: image.resize_bilinear(x(1, 480, 640, 3), [299, 299]),
        "crops of regions": lambda: gradients(
            image.crop_and_resize(x(1, 38, 50, 128), random.rand(64, 4).astype("f"), [0] * 64, [14, 14])
        ),
        "resize, bicubic": lambda: image.resize_bicubic(x(1, 200, 200, 3), [400, 400]),
        "LSTM, one sequence": lambda: recurrent(nn.rnn_cell.LSTMCell(512), 1, 50, 128),
        "GRU": lambda: gradients(recurrent(nn.rnn_cell.GRUCell(128), 32, 40, 64)),
        "LSTM, block cell": lambda: gradients(recurrent(tf.contrib.rnn.LSTMBlockCell(128), 32, 40, 64)),
        "greedy decoding": decoding,
        "scan": lambda: tf.scan(lambda total, row: 0.9 * total + row, x(2000, 16)),
        "embedding, Adam": embedding(tf.train.AdamOptimizer(1e-6)),
        "embedding, Ftrl": embedding(tf.train.FtrlOptimizer(1e-6)),
        "sampled softmax": lambda: nn.sampled_softmax_loss(
            x(50000, 128), x(50000), ints(50000, 256, 1), x(256, 128), 512, 50000
        ),
        "sorted segment mean": lambda: gradients(
            tf.sparse_segment_mean(
                x(5000, 32), ints(5000, 4000), tf.Variable(np.arange(4000, dtype="i") // 20)
            )
        )[0],
        "in top k": lambda: nn.in_top_k(x(256, 1000), ints(1000, 256), 5),
        "top k": lambda: nn.top_k(x(256, 1000), 5),
        "unique": lambda: tf.unique(ints(5000, 100000)),
        "shuffle": lambda: tf.random_shuffle(x(20000, 8)),
        "non-max suppression": lambda: image.non_max_suppression(tf.sigmoid(x(3000, 4)), x(3000), 100),
        "CTC beam search": lambda: nn.ctc_beam_search_decoder(x(50, 4, 29), [50] * 4, 20)[1],
        "CTC loss": lambda: gradients(nn.ctc_loss(labels(16, 15), x(100, 16, 29), [100] * 16)),
        "edit distance": lambda: tf.edit_distance(labels(64, 20), labels(64, 20)),
        "hue": lambda: image.adjust_hue(tf.sigmoid(x(224, 224, 3)), 0.1),
        "fake quantization": lambda: gradients(tf.fake_quant_with_min_max_args(x(32, 28, 28, 16))),
        "scatter at coordinates": lambda: tf.scatter_nd_add(x(500, 500), ints(500, 5000, 2), x(5000)).op,
        "segment maximum": lambda: tf.unsorted_segment_max(x(5000, 32), ints(500, 5000), 500),
        "truncated normal": lambda: tf.truncated_normal([100000]),
        "gamma samples": lambda: tf.random_gamma([10000], tf.exp(x(1))),
        "string hashing": lambda: tf.string_to_hash_bucket_fast(texts(lambda n: f"w{n[0]}", 5000), 1000),
        "string hashing, all new": lambda: tf.string_to_hash_bucket_fast(
            tf.Variable([f"{number:08x}" for number in range(200000)]), 1000
        ),
        "parsing CSV": lambda: tf.decode_csv(texts(lambda n: ",".join(map(str, n / 8)), 512), [[0.0]] * 12),
        "parsing Examples": lambda: tf.parse_example(
            texts(example, 256), {"ids": fixed([12], tf.int64), "x": fixed([12], tf.float32)}
        ),
        "Dataset.map": lambda: (
            examples(random.rand(500, 32, 32, 3).astype(np.float32))
            .repeat()
            .map(lambda one: tf.random_crop(one, [24, 24, 3]))
            .batch(64)
            .make_one_shot_iterator()
            .get_next()
        ),
    }


def timings(tf, names):
    """For each case, its name and the median time of a short burst, once for each turn."""
    for name in names or cases(tf):
        with tf.Graph().as_default():
            fetches, session = cases(tf)[name](), one_thread_session(tf)
            session.run(tf.global_variables_initializer())
        run, deadline = session.make_callable(fetches), time.perf_counter() + WARM_UP_SECONDS
        for _ in range(WARM_UP_RUNS):
            if time.perf_counter() < deadline:
                run()
        for _ in range(TURNS):
            seconds, deadline = [], time.perf_counter() + SECONDS
            while time.perf_counter() < deadline:
                seconds.append(timeit.timeit(run, number=1))
            yield name, np.median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    runs = [(python, {"names": args.names}) for python in (sys.executable, args.peer)]
    rounds = side_by_side(timings, *runs)
    for name, turns in itertools.groupby(rounds, lambda replies: replies[0][0]):
        ours, theirs = np.min([[seconds for _, seconds in replies] for replies in turns], 0)
        print(f"{name:32}{theirs / ours:8.2f}", flush=True)


if __name__ == "__main__":
    main()
