"""The smaller parts of tf.contrib: optimizers, distributions, metrics, summaries and slim's networks."""

import importlib
import os
import tempfile
import zlib

import numpy as np

from oracle.observe import ramp, values_only


def _trained(tf, optimizer, **options):
    """Three steps of a dense and a sparse variable of each kind."""
    variables = [tf.Variable(ramp(3, 2), use_resource=kind) for kind in (False, True, False, True)]
    used = [*variables[:2], *(tf.gather(variable, [2, 0]) for variable in variables[2:])]
    options = {key: [variables[index] for index in value] for key, value in options.items()}
    step = optimizer.minimize(sum(tf.reduce_sum(one**2) for one in used), var_list=variables, **options)
    return [step] * 3, variables


@values_only
def adam_variants(tf):
    opt = tf.contrib.opt
    return [
        _trained(tf, kind(0.1)) for kind in (opt.LazyAdamOptimizer, opt.NadamOptimizer, opt.AdaMaxOptimizer)
    ]


@values_only
def decoupled_weight_decay(tf):
    def trained(optimizer, **options):
        # The gradients are constants, since reading a variable would race with its decay.
        variables = [tf.Variable(ramp(3, 2), use_resource=kind) for kind in (False, True, False, True)]
        rows = tf.IndexedSlices(tf.constant(ramp(2, 2)), tf.constant([2, 0]))
        options = {key: variables[part] for key, part in options.items()}
        step = optimizer.apply_gradients(
            zip([tf.constant(ramp(3, 2))] * 2 + [rows] * 2, variables), **options
        )
        return [step] * 3, variables

    opt = tf.contrib.opt
    return (
        trained(opt.AdamWOptimizer(0.1, 0.2)),
        trained(opt.MomentumWOptimizer(0.1, 0.2, 0.5), decay_var_list=slice(1, 3)),
        trained(opt.extend_with_decoupled_weight_decay(tf.train.AdagradOptimizer)(0.1, learning_rate=0.3)),
    )


@values_only
def layerwise_rates_and_clipping(tf):
    variables = [tf.Variable(ramp(3, 2), name=name) for name in ("kernel", "bias")]
    lars = tf.contrib.opt.LARSOptimizer(0.5, weight_decay=0.1, eeta=0.2, skip_list=["bias"])
    step = lars.apply_gradients([(tf.constant(ramp(2, 3).T), variable) for variable in variables])
    clipped = tf.contrib.estimator.clip_gradients_by_norm(tf.train.MomentumOptimizer(0.1, 0.5), 1.0)
    return [step] * 3, variables, _trained(tf, clipped)


@values_only
def averages_are_saved_in_place_of_variables(tf):
    variable = tf.Variable(ramp(2), name="v")
    optimizer = tf.contrib.opt.MovingAverageOptimizer(tf.train.GradientDescentOptimizer(0.1), 0.5)
    step, saver = optimizer.minimize(variable**2), optimizer.swapping_saver()

    def saved():
        with tf.Session() as session, tempfile.TemporaryDirectory() as folder:
            session.run(tf.global_variables_initializer())
            session.run(step)
            path = saver.save(session, os.path.join(folder, "model"))
            return {name: tf.train.load_variable(path, name) for name, _ in tf.train.list_variables(path)}

    return saved, lambda: optimizer.swapping_saver([variable])


def _described(distribution, *statistics):
    draws = distribution.sample(2, seed=1)
    shapes = str(distribution.batch_shape), str(distribution.event_shape), distribution.event_shape_tensor()
    return shapes, draws, distribution.log_prob(draws), [getattr(distribution, name)() for name in statistics]


@values_only
def multivariate_normals(tf):
    kinds, lower = tf.contrib.distributions, np.tril(ramp(3, 3)) + 3 * np.eye(3, dtype="float32")
    normals = [
        kinds.MultivariateNormalDiag(ramp(2, 3), abs(ramp(2, 3))),
        kinds.MultivariateNormalDiag(ramp(3), scale_identity_multiplier=[2.0, 3.0]),
        kinds.MultivariateNormalDiag(None, abs(ramp(3)), 0.5),
        kinds.MultivariateNormalTriL(ramp(3), np.stack([lower, lower + 1])),
        kinds.MultivariateNormalFullCovariance(ramp(3), lower @ lower.T),
    ]
    described = [_described(one, "mean", "entropy", "stddev", "covariance") for one in normals]
    return described, [one.kl_divergence(other) for one, other in zip(normals, normals[1:])]


@values_only
def composed_distributions(tf):
    kinds = tf.contrib.distributions
    normal, choice = kinds.Normal(ramp(2, 3), abs(ramp(3))), kinds.Categorical(ramp(2, 3))
    vectors = kinds.MultivariateNormalDiag(ramp(2, 3, 2))
    mixtures = [kinds.MixtureSameFamily(choice, parts) for parts in (normal, vectors)]
    return (
        _described(kinds.Independent(normal), "mean", "entropy", "stddev"),
        kinds.Independent(normal, 2).kl_divergence(kinds.Independent(kinds.Normal(-ramp(2, 3), 1.0), 2)),
        [
            [one.mean(), one.variance(), one.log_prob(ramp(2, 2)), str(one.sample(4).shape)]
            for one in mixtures
        ],
    )


@values_only
def a_mixture_draws_from_the_chosen_component(tf):
    kinds = tf.contrib.distributions
    choice, parts = kinds.Categorical([[0.0, 99.0], [99.0, 0.0]]), kinds.Normal(ramp(2, 2), 1e-9)
    return kinds.MixtureSameFamily(choice, parts).sample(2)


@values_only
def relaxed_distributions(tf):
    kinds, logits = tf.contrib.distributions, ramp(2, 3)
    one_hot, logistic = kinds.OneHotCategorical(logits), kinds.Logistic(logits, 2.0)
    return (
        _described(one_hot, "mode", "entropy", "covariance"),
        one_hot.kl_divergence(kinds.OneHotCategorical(-logits)),
        _described(logistic, "entropy", "variance"),
        logistic.log_cdf(1.0),
        _described(kinds.RelaxedBernoulli(2.0, logits)),
        _described(kinds.ExpRelaxedOneHotCategorical(2.0, logits)),
        _described(kinds.RelaxedOneHotCategorical(3.0, probs=tf.nn.softmax(logits))),
    )


def _updated(value, update):
    return value, update, update, value


@values_only
def correlation(tf):
    metrics, x = tf.contrib.metrics, tf.random_uniform([4], seed=1)
    y = x + tf.random_uniform([4], seed=2)
    return (
        _updated(*metrics.streaming_covariance(x, y)),
        _updated(*metrics.streaming_pearson_correlation(x, y, tf.constant([1.0, 0.0, 2.0, 3.0]))),
        [variable.name for variable in tf.local_variables()],
    )


@values_only
def ranking_and_confusion(tf):
    metrics, labels = tf.contrib.metrics, tf.constant([[0], [2], [1]], tf.int64)
    names = ("recall", "precision", "average_precision")
    ranked = [getattr(metrics, f"streaming_sparse_{name}_at_k")(ramp(3, 4), labels, 2)[1] for name in names]
    return ranked, metrics.confusion_matrix([0, 1], [1, 1], 3, tf.float32, None, [2.0, 3.0])


@values_only
def summaries_of_many_tensors(tf):
    layers, x = tf.contrib.layers, tf.constant(5 * ramp(4), name="x")
    for activation in (tf.nn.relu6, tf.tanh):
        tf.add_to_collection("activations", activation(x))
    layers.summarize_activations()
    layers.summarize_collection("activations", "T")
    layers.summarize_tensors([tf.constant(1.0, name="one")])
    layers.summarize_tensor(x, "tagged")
    merged = tf.summary.merge_all()
    return lambda: [(one.tag, one.simple_value) for one in tf.Summary.FromString(merged.eval()).value]


@values_only
def signals_and_stateless_numbers(tf):
    return tf.contrib.signal.frame(ramp(6), 4, 2), tf.contrib.stateless.stateless_random_normal([2], [1, 2])


def _net(tf, name):
    package = (
        "tensorglass.api.contrib" if tf.__name__ == "tensorglass" else "tensorflow.contrib.slim.python.slim"
    )
    return importlib.import_module(f"{package}.nets.{name}")


def _resnet(tf, version):
    module, images = _net(tf, version), tf.constant(ramp(2, 17, 17, 3))
    blocks = [getattr(module, version + "_block")(f"b{depth}", depth, 2, 2) for depth in (1, 2, 3)]
    tf.set_random_seed(1)
    with tf.contrib.slim.arg_scope(module.resnet_arg_scope()):
        logits, points = getattr(module, version)(images, blocks, 3, False, output_stride=8)
    return logits, [(name, str(point.shape)) for name, point in points.items()]


def resnet_v1(tf):
    return _resnet(tf, "resnet_v1")


def resnet_v2(tf):
    return _resnet(tf, "resnet_v2")


def _layout(tf, build):
    """What a published checkpoint has to match. The graph is another, so that nothing is initialised."""
    with tf.Graph().as_default():
        output, points = build(tf.placeholder(tf.float32, [None, 224, 224, 3]))
        rows = [f"{one.name} {one.shape}" for one in [output, *tf.global_variables(), *points.values()]]
        return len(rows), zlib.crc32(" ".join([*rows, *points]).encode())


@values_only
def published_networks(tf):
    vgg = _net(tf, "vgg")
    with tf.contrib.slim.arg_scope(vgg.vgg_arg_scope()):
        layouts = [_layout(tf, net) for net in (vgg.vgg_a, vgg.vgg_16, vgg.vgg_19)]
    return (
        layouts,
        _layout(tf, _net(tf, "resnet_v1").resnet_v1_50),
        _layout(tf, _net(tf, "resnet_v2").resnet_v2_101),
    )


@values_only
def sparse_labels_and_lookups(tf):
    layers, framework, table = tf.contrib.layers, tf.contrib.framework, tf.constant(ramp(4, 2))
    ids = layers.dense_to_sparse(tf.constant([[1, 2, 0], [0, 0, 0], [3, 0, 1]], tf.int64))
    with tf.name_scope("outer"):
        scope = framework.deprecated(None, "Kept for old programs.")(framework.get_name_scope)()
    looked_up = layers.embedding_lookup_unique(table, [[1, 3], [1, 0]])
    return ids, looked_up, layers.safe_embedding_lookup_sparse([table], ids), scope


def convolution_in_plane(tf):
    tf.set_random_seed(1)
    images = tf.contrib.slim.conv2d_in_plane(tf.constant(ramp(1, 4, 3, 2)), [2, 3], 2, activation_fn=tf.tanh)
    return images, [variable.name for variable in tf.model_variables()]


def scopes_in_names(tf):
    framework = tf.contrib.framework
    return framework.strip_name_scope("a/b/c:0", "a"), framework.prepend_name_scope("b/c:0", "a")


def walking_backward(tf):
    x, gate = tf.constant(1.0, name="x"), tf.no_op("gate")
    with tf.control_dependencies([gate]):
        middle = tf.tanh(x)
    y = middle * tf.exp(middle)
    choices = [
        {},
        {"inclusive": False, "control_inputs": True},
        {"stop_at_ts": [middle]},
        {"within_ops": [y.op, middle.op]},
        {"within_ops_fn": lambda op: op.type != "Exp"},
    ]
    walk = tf.contrib.graph_editor.get_backward_walk_ops
    return [sorted(op.name for op in walk(y, **options)) for options in choices]
