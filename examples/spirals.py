"""An ordinary TensorFlow 1 program: a small network learns to tell three spirals apart.

tensorglass run examples/spirals.py [--steps N] [--optimizer Adadelta]
"""

import numpy as np
import tensorflow as tf

tf.flags.DEFINE_integer("steps", 2000, "How many batches to train on.")
tf.flags.DEFINE_enum("optimizer", "Adam", ["Adam", "Adadelta"], "The update rule.")
FLAGS = tf.flags.FLAGS

ARMS = 3


def spirals(count, generator):
    labels = generator.randint(ARMS, size=count)
    radius = generator.uniform(0.1, 1, count)
    angle = 2 * np.pi * labels / ARMS + 6 * radius + generator.normal(0, 0.2, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1), labels


def dense(x, units, name):
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [x.shape[1], units])
        biases = tf.get_variable("biases", [units], initializer=tf.zeros_initializer())
        return tf.matmul(x, weights) + biases


def main(_):
    tf.set_random_seed(1)
    points = tf.placeholder(tf.float32, [None, 2], "points")
    labels = tf.placeholder(tf.int64, [None], "labels")
    hidden = tf.nn.relu(dense(points, 64, "first"))
    hidden = tf.nn.relu(dense(hidden, 64, "second"))
    logits = dense(hidden, ARMS, "output")
    with tf.name_scope("loss"):
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    with tf.name_scope("accuracy"):
        guesses = tf.argmax(logits, 1)
        accuracy = tf.reduce_mean(tf.cast(tf.equal(guesses, labels), tf.float32))
    optimizer = (
        tf.train.AdamOptimizer(2e-3) if FLAGS.optimizer == "Adam" else tf.train.AdadeltaOptimizer(30.0)
    )
    train = optimizer.minimize(loss)

    generator = np.random.RandomState(0)
    held_out = dict(zip([points, labels], spirals(1000, generator)))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(1, FLAGS.steps + 1):
            session.run(train, dict(zip([points, labels], spirals(128, generator))))
            if step % max(FLAGS.steps // 10, 1) == 0:
                held_out_loss, correct = session.run([loss, accuracy], held_out)
                bar = "#" * int(30 * correct)
                print(f"step {step:5}  loss {held_out_loss:.4f}  accuracy {correct:6.1%}  {bar}")

        print("\nWhat it has learned:")
        grid = np.mgrid[1:-1:21j, -1:1:51j].reshape(2, -1).T[:, ::-1]
        for row in session.run(guesses, {points: grid}).reshape(21, 51):
            print("".join(".o#"[arm] for arm in row))


if __name__ == "__main__":
    tf.app.run()
