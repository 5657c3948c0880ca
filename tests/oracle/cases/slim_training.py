"""contrib's training ops and loops, losses, metrics, input pipelines and vocabularies, and MNIST."""

import gzip
import os
import struct

import numpy as np

from oracle.cases.monitored import _files, _in_folder
from oracle.cases.queues import _threaded
from oracle.observe import ramp, values_only


def _loss(tf):
    return tf.Variable(3.0, name="w") * 2


def slim_train_op(tf):
    step = tf.contrib.slim.learning.create_train_op(
        _loss(tf),
        tf.train.GradientDescentOptimizer(0.1),
        update_ops=[tf.no_op()],
        clip_gradient_norm=3.0,
        gradient_multipliers={"w": 2.0},
        summarize_gradients=True,
    )
    return step.op, tf.trainable_variables()


def optimize_loss(tf):
    tf.set_random_seed(1)
    step = tf.contrib.layers.optimize_loss(
        _loss(tf),
        tf.train.create_global_step(),
        0.1,
        "Momentum",
        0.1,
        {"w:0": 2.0},
        9.0,
        lambda rate, _: rate / 2,
    )
    return step.op, tf.global_variables()


@values_only
def slim_loops(tf):
    slim = tf.contrib.slim

    def run(folder):
        with tf.Graph().as_default():
            step = slim.learning.create_train_op(_loss(tf), tf.train.GradientDescentOptimizer(0.1))
            slim.learning.train(step, folder, number_of_steps=3, save_interval_secs=0)
        with tf.Graph().as_default():
            values, updates = slim.metrics.aggregate_metric_map({"m": slim.metrics.streaming_mean(_loss(tf))})
            final = values, tf.local_variables(), tf.contrib.training.get_or_create_eval_step()
            final = slim.evaluation.evaluation_loop(
                "", folder, folder, 2, eval_op=updates, final_op=final, max_number_of_evaluations=1
            )
        return final, _files(folder)

    return _in_folder(run)


@values_only
def losses(tf):
    old, x, y = tf.contrib.losses, tf.constant(ramp(2, 3)), tf.constant([[0.0, 1, 0], [1, 0, 0]])
    weights = tf.constant([2.0, 0])
    return [
        [old.absolute_difference(x, y, weights), old.mean_squared_error(x, y, y), old.log_loss(y / 2, y)],
        [old.sigmoid_cross_entropy(x, y, weights, 0.1), old.softmax_cross_entropy(x, y, weights, 0.1)],
        [old.sparse_softmax_cross_entropy(x, [1, 0], weights[:, None]), old.hinge_loss(x, y)],
        [old.cosine_distance(x, y, 1, weights), old.compute_weighted_loss(x, weights), old.get_total_loss()],
    ]


@values_only
def metrics(tf):
    old, guess, truth = tf.contrib.metrics, tf.constant([1, 1, 1, 0]), tf.constant([1, 0, 0, 0])
    pairs = old.streaming_precision(guess, truth), old.streaming_recall_at_k(ramp(4, 3), truth, 2)
    return [update for _, update in pairs], old.accuracy(guess, truth, tf.constant([1.0, 2, 3, 4]))


@values_only
def buckets(tf):
    n = tf.train.range_input_producer(5, 1, shuffle=False).dequeue()
    batch = tf.contrib.training.bucket_by_sequence_length(n, [tf.range(n)], [9, 2], [2], dynamic_pad=True)
    return _threaded(tf, batch, 2)


@values_only
def data_provider(tf):
    slim, handlers = tf.contrib.slim, tf.contrib.slim.tfexample_decoder
    features = {"image/" + key: tf.FixedLenFeature([], tf.string) for key in ("encoded", "format")}
    features["x"] = tf.VarLenFeature(tf.float32)
    items = {"image": handlers.Image(), "x": handlers.Tensor("x"), "box": handlers.BoundingBox("xxxx")}

    def read(folder):
        path, png = os.path.join(folder, "a"), tf.image.encode_png(np.ones((1, 2, 3), "uint8")).eval()
        example = tf.train.Example()
        example.features.feature["image/encoded"].bytes_list.value.append(png)
        example.features.feature["image/format"].bytes_list.value.append(b"png")
        example.features.feature["x"].float_list.value.extend([1, 2])
        with tf.python_io.TFRecordWriter(path) as writer:
            writer.write(example.SerializeToString())
        dataset = slim.dataset.Dataset(
            path, tf.TFRecordReader, handlers.TFExampleDecoder(features, items), 1, {}
        )
        tensors = slim.dataset_data_provider.DatasetDataProvider(dataset, num_epochs=1).get(sorted(items))
        return _threaded(tf, slim.prefetch_queue.prefetch_queue(tensors, dynamic_pad=True).dequeue(), 2)()

    return _in_folder(read)


def vocabulary(tf):
    Processor, texts = (
        tf.contrib.learn.preprocessing.VocabularyProcessor,
        ["b a HTMLPage it's b-c a, b", "c b"],
    )

    def restored(folder):
        Processor(4, 1).fit(texts).save(os.path.join(folder, "words"))
        processor = Processor.restore(os.path.join(folder, "words"))
        return list(processor.reverse(processor.transform(texts))), len(processor.vocabulary_)

    return list(Processor(8).fit_transform(texts)), _in_folder(restored)


def mnist(tf):
    input_data = tf.contrib.learn.datasets.mnist

    def read(folder):
        for part in ("train", "t10k"):
            with gzip.open(os.path.join(folder, part + "-images-idx3-ubyte.gz"), "wb") as file:
                file.write(struct.pack(">4i", 2051, 6, 1, 2) + bytes(range(12)))
            with gzip.open(os.path.join(folder, part + "-labels-idx1-ubyte.gz"), "wb") as file:
                file.write(struct.pack(">2i", 2049, 6) + bytes(range(6)))
        data = input_data.read_data_sets(folder, one_hot=True, validation_size=1, seed=3)
        return (
            [data.train.next_batch(size) for size in (3, 3, 4, 1)],
            data.train.epochs_completed,
            data.test.images,
        )

    return _in_folder(read)
