import tensorglass as tf


def test_saver(tmp_path):
    tf.enable_eager_execution()
    weights = tf.Variable([1.0, 2.0], name="weights")
    saver = tf.train.Saver([weights])
    prefix = saver.save(None, tmp_path / "m", global_step=tf.Variable(4))
    weights.assign([0.0, 0.0])
    saver.restore(None, tf.train.latest_checkpoint(tmp_path))
    assert (prefix[-3:], weights.numpy().tolist()) == ("m-4", [1, 2])
    assert tf.train.list_variables(prefix) == [("weights", [2])]


def test_summaries(tmp_path):
    tf.enable_eager_execution()
    summary, step = tf.contrib.summary, tf.Variable(0, dtype=tf.int64)
    with summary.create_file_writer(tmp_path).as_default() as writer:
        for _ in range(3):
            with summary.record_summaries_every_n_global_steps(2, step):
                summary.scalar("loss", 0.5, step=step)
                summary.image(
                    "picture", tf.ones([1, 2, 2, 3]), bad_color=[0, 0, 255], max_images=1, step=step
                )
            step.assign_add(1)
        writer.close()
    events = tf.train.summary_iterator(next(tmp_path.iterdir()))
    written = [(event.step, value.tag) for event in events for value in event.summary.value]
    assert written == [(0, "loss"), (0, "picture/image"), (2, "loss"), (2, "picture/image")]
