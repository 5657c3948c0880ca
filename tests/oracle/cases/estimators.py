"""tf.estimator. Each job builds a graph of its own, which the seeded initial values and dropout pin."""

import functools
import os
import tempfile

import numpy as np

from oracle.observe import ramp, values_only

X, Y = ramp(5, 2), ramp(5, 1) + 1


def _model(tf):
    def model_fn(features, labels, mode, params):
        dropped = tf.layers.dropout(features["x"], 0.25, training=mode == "train")
        output = tf.layers.dense(dropped, 1)
        if mode == "infer":
            outputs = {"regress": tf.estimator.export.RegressionOutput(output)}
            outputs["classify"] = tf.estimator.export.ClassificationOutput(scores=output)
            outputs["serving_default"] = tf.estimator.export.PredictOutput(output)
            return tf.estimator.EstimatorSpec(mode, {"y": output, "x": dropped}, export_outputs=outputs)
        loss = tf.losses.mean_squared_error(labels, output)
        step = tf.train.GradientDescentOptimizer(params["rate"]).minimize(loss, tf.train.get_global_step())
        metrics = {
            "error": tf.metrics.mean_absolute_error(labels, output),
            "all": tf.metrics.mean_tensor(output[0]),
        }
        return tf.estimator.EstimatorSpec(mode, output, loss, step, metrics)

    return model_fn


def _estimator(tf, rate=0.1, warm_start_from=None, **settings):
    config = tf.estimator.RunConfig(tempfile.mkdtemp(), tf_random_seed=3, **settings)
    return tf.estimator.Estimator(_model(tf), None, config, {"rate": rate}, warm_start_from)


def _data(tf, epochs=1):
    return lambda: tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).repeat(epochs).batch(2)


def _variables(estimator):
    return {name: estimator.get_variable_value(name) for name in estimator.get_variable_names()}


def _files(folder):
    return sorted(name for name in os.listdir(folder) if not name.startswith("events"))


def _receiver(tf):
    spec = {"x": tf.io.FixedLenFeature([2], tf.float32)}
    return tf.estimator.export.build_parsing_serving_input_receiver_fn(spec)


def trains_evaluates_and_predicts(tf):
    estimator, data = _estimator(tf, save_checkpoints_steps=2, keep_checkpoint_max=2), _data(tf)
    untrained = estimator.evaluate(data, 1)
    estimator.train(data).train(_data(tf, None), steps=2).train(data, max_steps=4)
    more = tf.estimator.add_metrics(estimator, lambda predictions: {"mean": tf.metrics.mean(predictions)})
    (events,) = tf.gfile.Glob(estimator.eval_dir() + "/events*")
    return {
        "variables": _variables(estimator),
        "evaluated": [untrained, list(untrained), more.evaluate(data, name="more")],
        "tags": sorted(
            value.tag for event in tf.train.summary_iterator(events) for value in event.summary.value
        ),
        "examples": list(estimator.predict(data, ["y"])),
        "batches": list(estimator.predict(data, yield_single_examples=False)),
        "files": _files(estimator.model_dir),
    }


def feeds_arrays(tf):
    inputs = functools.partial(
        tf.estimator.inputs.numpy_input_fn, {"x": X, "name": np.array(list("abcde"))}, Y
    )
    estimator = _estimator(tf).train(inputs(2, 2, False))
    shuffled = estimator.predict(inputs(3, 2, True, num_threads=2))
    return (
        _variables(estimator),
        estimator.evaluate(inputs(2, None, False), 4),
        sorted(float(one["x"][0]) for one in shuffled),
    )


def array_inputs(tf):
    numpy_input_fn = tf.estimator.inputs.numpy_input_fn
    batches = [
        numpy_input_fn(X, shuffle=True, num_epochs=None)(),
        numpy_input_fn(X, {"b": Y, "a": X}, shuffle=False)(),
    ]
    return tf.nest.map_structure(lambda tensor: tensor.name + str(tensor.shape), batches)


def exports_and_warm_starts(tf):
    estimator = _estimator(tf).train(_data(tf), steps=1)
    base, extra = estimator.model_dir + "/export", {"a/b": estimator.model_dir + "/checkpoint"}
    path = estimator.export_saved_model(base, _receiver(tf), extra).decode()
    with tf.Session(graph=tf.Graph()) as session:
        loaded = tf.saved_model.load(session, ["serve"], path).signature_def
    raw = tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.placeholder(tf.float32, [1, 2])})
    example = tf.train.Example()
    example.features.feature["x"].float_list.value.extend([1, 2])
    predictor = tf.contrib.predictor.from_saved_model(path, "regress")
    settings = tf.estimator.WarmStartSettings(estimator.model_dir, ".*bias")
    return {
        "signatures": {key: str(signature) for key, signature in loaded.items()},
        "files": [_files(path), _files(path + "/assets.extra/a")],
        "predicted": predictor({"inputs": [example.SerializeToString()]}),
        "in place": tf.contrib.predictor.from_estimator(estimator, raw)({"x": X}),
        "warm": [_estimator(tf, warm_start_from=source).evaluate(_data(tf)) for source in (path, settings)],
    }


def alternates(tf):
    estimator = _estimator(tf, save_checkpoints_steps=3)
    exporters = [
        tf.estimator.LatestExporter("latest", _receiver(tf), exports_to_keep=1),
        tf.estimator.FinalExporter("final", _receiver(tf)),
        tf.estimator.BestExporter("best", _receiver(tf)),
    ]
    specs = (
        tf.estimator.TrainSpec(_data(tf, None), 5),
        tf.estimator.EvalSpec(_data(tf), exporters=exporters, throttle_secs=0),
    )
    results, exports = tf.estimator.train_and_evaluate(estimator, *specs)
    counts = [len(_files(os.path.join(estimator.model_dir, "export", one.name))) for one in exporters]
    return (
        results,
        [path is None for path in exports],
        counts,
        tf.estimator.train_and_evaluate(estimator, *specs),
    )


def evaluates_in_memory(tf):
    estimator = _estimator(tf)
    hook = tf.estimator.experimental.InMemoryEvaluatorHook(estimator, _data(tf), every_n_iter=2)
    estimator.train(_data(tf), [hook])
    events = tf.train.summary_iterator(tf.gfile.Glob(estimator.eval_dir() + "/events*")[0])
    return [[one.step, v.tag, np.float32(v.simple_value)] for one in events for v in one.summary.value]


def stops_early(tf):
    folder, hooks = tempfile.mkdtemp(), tf.estimator.experimental
    with tf.summary.FileWriter(folder) as writer:
        for step, value in enumerate([5, 3, 4, 3, 6]):
            writer.add_summary(tf.Summary(value=[{"tag": "m", "simple_value": value}]), step)

    def stops(make, limit):
        estimator = _estimator(tf)
        with tf.Graph().as_default():
            step = tf.train.create_global_step().assign_add(1)
            with tf.train.MonitoredSession(
                hooks=[make(estimator, "m", limit, folder, 1, None, 1)]
            ) as session:
                session.run(step)
                return session.should_stop(), [v.name for v in tf.global_variables()]

    return [
        [stops(hooks.stop_if_higher_hook, limit) for limit in (5, 6)],
        [stops(hooks.stop_if_lower_hook, limit) for limit in (3, 4)],
        [stops(hooks.stop_if_no_decrease_hook, limit) for limit in (3, 4)],
        [stops(hooks.stop_if_no_increase_hook, limit) for limit in (1, 2)],
    ]


def tpu_estimator_on_the_cpu(tf):
    tpu, told, called = tf.contrib.tpu, [], []

    def input_fn(params):
        told.append({key: params[key] for key in params if key != "context"})
        return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(params["batch_size"])

    def model_fn(features, labels, mode, params):
        told.append({key: params[key] for key in params if key != "context"})
        spec = _model(tf)(features, labels, mode, params)
        metrics = (lambda value: {"mean": tf.metrics.mean(value)}, [spec.loss]) if mode == "eval" else None
        host_call = (
            lambda x: tf.py_func(lambda x: called.append(len(x)) or True, [x], tf.bool),
            dict(features),
        )
        return tpu.TPUEstimatorSpec(
            mode, spec.predictions, spec.loss, spec.train_op, metrics, host_call=host_call
        )

    settings = tpu.TPUConfig(10, 8, per_host_input_for_training=tpu.InputPipelineConfig.PER_HOST_V2)
    cluster = tf.contrib.cluster_resolver.TPUClusterResolver("")
    config = tpu.RunConfig(settings, cluster=cluster, model_dir=tempfile.mkdtemp(), tf_random_seed=1)
    estimator = tpu.TPUEstimator(model_fn, None, config, {"rate": 0.1}, False, 2, 3, 4, export_to_tpu=False)
    results = estimator.train(input_fn, steps=2).evaluate(input_fn), list(estimator.predict(input_fn, ["y"]))
    estimator.export_saved_model(estimator.model_dir, _receiver(tf))
    return results, told, called, list(config.tpu_config), lambda: estimator.train(_data(tf), steps=1)


def labelled_specs(tf):
    module, columns = tf.estimator, [tf.feature_column.numeric_column("a")]
    specs = [
        module.classifier_parse_example_spec(columns, "y", tf.string, "none", "w"),
        module.regressor_parse_example_spec(columns, "y", label_dimension=2),
    ]
    return specs, lambda: module.classifier_parse_example_spec(columns, "a")


def keras_and_columns_in_a_model(tf):
    def model_fn(features, labels, mode):
        words = tf.feature_column.categorical_column_with_vocabulary_list("word", ["a", "b"])
        columns = [tf.feature_column.embedding_column(words, 2), tf.feature_column.numeric_column("x", 2)]
        output = tf.keras.layers.Dense(1)(tf.feature_column.input_layer(features, columns))
        output += tf.feature_column.linear_model(features, [words])
        if mode == "infer":
            return tf.estimator.EstimatorSpec(mode, output)
        loss, metric = tf.losses.mean_squared_error(labels, output), tf.keras.metrics.Mean()
        metric.update_state(output)
        step = tf.train.AdagradOptimizer(0.1).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, output, loss, step, {"mean": metric})

    features = {"word": np.array(list("abcab")), "x": X}
    data = tf.estimator.inputs.numpy_input_fn(features, Y, 2, shuffle=False)
    estimator = tf.estimator.Estimator(model_fn, tempfile.mkdtemp(), tf.estimator.RunConfig(tf_random_seed=1))
    results = estimator.train(data).evaluate(data)
    fed = {"word": tf.placeholder(tf.string, [None]), "x": tf.placeholder(tf.float32, [None, 2])}
    path = estimator.export_savedmodel(
        estimator.model_dir, tf.estimator.export.build_raw_serving_input_receiver_fn(fed)
    )
    return results, _variables(estimator), tf.contrib.predictor.from_saved_model(path)(features)


def configurations(tf):
    names = (
        "save_checkpoints_secs save_checkpoints_steps is_chief master task_type num_worker_replicas model_dir"
    )
    config, learn = tf.estimator.RunConfig, tf.contrib.learn
    configs = [
        config(),
        config(save_checkpoints_steps=None),
        config().replace(save_checkpoints_steps=3, model_dir="a"),
    ]
    older = learn.RunConfig(save_checkpoints_steps=3, num_cores=2)
    return (
        [[getattr(one, name) for name in names.split()] for one in configs],
        [older.save_checkpoints_secs, older.tf_config.intra_op_parallelism_threads, learn.ModeKeys.INFER],
    )


@values_only
def misuse(tf):
    module, estimator, one = tf.estimator, _estimator(tf), tf.constant(1.0)
    return [
        lambda: module.RunConfig(save_checkpoints_steps=1, save_checkpoints_secs=1),
        lambda: module.RunConfig(save_summary_steps=-1),
        lambda: module.RunConfig().replace(master="a"),
        lambda: module.Estimator(lambda x: None),
        lambda: module.Estimator(lambda features: None, params={"a": 1}),
        lambda: module.Estimator(_model(tf), "a", module.RunConfig("b")),
        lambda: module.Estimator(lambda features: None).train(_data(tf)),
        lambda: module.Estimator(lambda features, labels: None).train(_data(tf)),
        lambda: module.EstimatorSpec("train", loss=one),
        lambda: module.EstimatorSpec("eval", loss=1.0),
        lambda: module.EstimatorSpec("eval", loss=tf.ones([2])),
        lambda: module.EstimatorSpec("eval", loss=one, eval_metric_ops={"a": one}),
        lambda: module.EstimatorSpec("infer", one, export_outputs={"a": one}),
        lambda: module.export.ClassificationOutput(classes=one),
        lambda: module.export.TensorServingInputReceiver({"a": one}, one),
        lambda: module.inputs.numpy_input_fn(X),
        lambda: module.inputs.numpy_input_fn(X, Y[1:], shuffle=False)(),
        lambda: module.inputs.numpy_input_fn([1], shuffle=False)(),
        lambda: estimator.train(_data(tf), steps=0),
        lambda: estimator.train(_data(tf), steps=1, max_steps=1),
        lambda: estimator.train(_data(tf), [one]),
        lambda: estimator.get_variable_names(),
        lambda: estimator.export_saved_model(estimator.model_dir, _receiver(tf)),
        lambda: next(estimator.predict(_data(tf), ["absent"])),
        lambda: _estimator(tf, rate=float("nan")).train(_data(tf)),
    ]
