"""tf.train.Checkpoint and CheckpointManager, under eager execution."""

import os

from oracle.cases.saving import _in_a_new_folder, _outcome
from oracle.observe import ramp

EAGER = True


def _training(tf, fill):
    layer, optimizer = (
        tf.layers.Dense(2, kernel_initializer=tf.constant_initializer(fill)),
        tf.train.AdamOptimizer(0.1),
    )
    checkpoint = tf.train.Checkpoint(layer=layer, optimizer=optimizer)
    checkpoint.extras = {"a.b": [tf.Variable(fill)]}

    def step():
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.square(layer(tf.constant(ramp(3, 2)))))
        optimizer.apply_gradients(zip(tape.gradient(loss, layer.variables), layer.variables))
        return loss

    return checkpoint, step


@_in_a_new_folder
def resuming_before_the_variables_exist(tf):
    checkpoint, step = _training(tf, 1.0)
    step()
    prefix = checkpoint.save("run/m")
    later = [step(), step()]
    fresh, step = _training(tf, 5.0)
    status = fresh.restore(tf.train.latest_checkpoint("run"))
    early = _outcome(lambda: status.assert_existing_objects_matched().assert_consumed())
    resumed = [step(), step()]
    status.assert_consumed()
    keys = [name for name, _ in tf.train.list_variables(prefix) if "JSON" not in name]
    return prefix, keys, early, later, resumed, fresh.extras["a.b"][0], fresh.save("run/m")


@_in_a_new_folder
def mismatches(tf):
    prefix = tf.train.Checkpoint(a=tf.Variable([1.0, 2.0], name="named")).write("./m")
    tf.train.Saver([tf.Variable(7.0, name="v")]).save(None, "./old")
    by_name, by_key = tf.Variable(0.0, name="v"), tf.Variable([0.0, 0.0])
    tf.train.Checkpoint(anything=by_name).restore("./old")
    tf.train.Checkpoint(a=by_key).restore(prefix).assert_nontrivial_match().expect_partial()
    return [
        by_name,
        by_key,
        _outcome(tf.train.Checkpoint(a=tf.Variable([1.0])).restore, prefix),
        _outcome(tf.train.Checkpoint(b=tf.Variable(1.0)).restore(prefix).assert_existing_objects_matched),
        _outcome(tf.train.Checkpoint(a=by_key).restore(None).assert_consumed),
        _outcome(tf.train.Checkpoint, a=3),
    ]


@_in_a_new_folder
def manager(tf):
    checkpoint = tf.train.Checkpoint(a=tf.Variable(1.0))
    first = tf.train.CheckpointManager(checkpoint, "run", 2)
    seen = [
        first.latest_checkpoint,
        first.save(),
        first.save(tf.Variable(9)),
        first.save(),
        first.checkpoints,
    ]
    second = tf.train.CheckpointManager(checkpoint, "run", 2, checkpoint_name="other")
    return [*seen, second.latest_checkpoint, second.save(5), second.checkpoints, sorted(os.listdir("run"))]
