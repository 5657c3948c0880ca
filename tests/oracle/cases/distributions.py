"""tf.distributions."""

import numpy as np

from oracle.observe import ramp, values_only

STATISTICS = [
    "entropy",
    "mean",
    "variance",
    "stddev",
    "mode",
    "covariance",
    "batch_shape_tensor",
    "event_shape_tensor",
]
DENSITIES = ["prob", "log_prob", "cdf", "log_cdf", "survival_function", "log_survival_function", "quantile"]


def _everything(distribution, value, other=None):
    """Each method's result, or its error if the family lacks it."""
    calls = [(name, ()) for name in STATISTICS] + [(name, (value,)) for name in DENSITIES]
    calls += [(name, (other,)) for name in ("kl_divergence", "cross_entropy") if other]
    return {name: lambda name=name, args=args: getattr(distribution, name)(*args) for name, args in calls}


def policies(tf):
    """What reinforcement learning and variational autoencoders use, node for node."""
    tf.set_random_seed(1)
    families, loose = tf.distributions, tf.placeholder_with_default(ramp(2, 3), [None, 3])
    normal, choice = families.Normal(loose, tf.exp(loose)), families.Categorical(loose)
    coin, fixed = families.Bernoulli(loose), families.Categorical(probs=[[0.25, 0.75]])
    return [
        [normal.sample(2), normal.prob(loose), normal.entropy(), normal.mean(), normal.stddev()],
        [
            families.kl_divergence(normal, families.Normal(0.0, 1.0)),
            families.Uniform(1.0, [2.0, 3.0]).sample(),
        ],
        [
            choice.sample(),
            choice.log_prob([0, 2]),
            choice.entropy(),
            choice.kl_divergence(choice),
            choice.mode(),
        ],
        [fixed.sample([2]), fixed.log_prob([1]), coin.sample(), coin.log_prob(1), coin.entropy()],
    ]


@values_only
def continuous(tf):
    families, x = tf.distributions, [0.25, 0.5]
    normal, gamma, beta = (
        families.Normal([0.0, 9.0], 0.5),
        families.Gamma([0.5, 3.0], 2.0),
        families.Beta([0.5, 3.0], 2.0),
    )
    dirichlet = families.Dirichlet([2.0, 3.0])
    others = [
        families.Laplace([0.0, 1.0], 2.0),
        families.StudentT([1.5, 3.0], 1.0, 2.0),
        families.Exponential([1.0, 2.0]),
    ]
    return [
        _everything(normal, x, families.Normal(1.0, 2.0)),
        _everything(gamma, x, families.Exponential(2.0)),
        _everything(beta, x, families.Beta(1.0, 2.0)),
        _everything(dirichlet, [0.25, 0.75], families.Dirichlet([1.0, 2.0])),
        [_everything(one, x) for one in [*others[:2], families.Uniform(0.3, [1.0, 2.0])]],
        [one.sample(2, seed=3) for one in [gamma, beta, dirichlet, *others]],
        others[2].log_survival_function(x),
    ]


@values_only
def discrete(tf):
    families, logits = tf.distributions, ramp(2, 3)
    mixed, plain = (
        families.DirichletMultinomial(4.0, [1.0, 2.0, 3.0]),
        families.Multinomial([4.0, 4.0], logits),
    )
    return [
        _everything(families.Bernoulli(probs=[0.25, 0.75]), [1, 1], families.Bernoulli(1.0)),
        _everything(families.Categorical(logits), [1, 2], families.Categorical(-logits)),
        [_everything(one, [1.0, 0.0, 3.0]) for one in (mixed, plain)],
        [mixed.sample(2, seed=3), tf.reduce_sum(families.Multinomial([2.0, 5.0], logits).sample(3), -1)],
    ]


@values_only
def machinery(tf):
    families = tf.distributions

    class Standard(families.Normal):
        pass

    families.RegisterKL(Standard, families.Normal)(lambda a, b, name: tf.constant(7.0))
    normal, scale = Standard(0.0, 1.0), tf.placeholder_with_default(-1.0, [])
    return [
        [normal.kl_divergence(normal), normal.copy(loc=2.0).mean(), normal.name, sorted(normal.parameters)],
        [
            normal.is_scalar_batch(),
            normal.is_scalar_event(),
            str(families.Normal.param_static_shapes([2])["loc"]),
        ],
        [
            normal.reparameterization_type == kind
            for kind in (families.FULLY_REPARAMETERIZED, families.NOT_REPARAMETERIZED)
        ],
        [
            isinstance(normal, families.Distribution),
            isinstance(normal.reparameterization_type, families.ReparameterizationType),
        ],
        [
            families.Normal(0.0, scale, validate_args=True).stddev(),
            families.Gamma(-scale / 2, 1.0, allow_nan_stats=False).mode(),
        ],
        [
            families.Beta(1.0, 1.0, validate_args=True).prob(scale),
            Standard(np.float64(0), np.float64(1)).log_cdf(-30.0),
        ],
        [lambda: families.Bernoulli(), lambda: normal.kl_divergence(families.Uniform())],
    ]
