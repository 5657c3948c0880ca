"""`tf.contrib.distributions`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.distributions.base import (
        Distribution as Distribution,
        RegisterKL as RegisterKL,
        ReparameterizationType as ReparameterizationType,
        kl_divergence as kl_divergence,
    )
    from tensorglass.api.distributions.discrete import (
        Bernoulli as Bernoulli,
        Categorical as Categorical,
        DirichletMultinomial as DirichletMultinomial,
        Multinomial as Multinomial,
    )
    from tensorglass.api.distributions.gamma import (
        Beta as Beta,
        Dirichlet as Dirichlet,
        Exponential as Exponential,
        Gamma as Gamma,
    )
    from tensorglass.api.distributions.real_line import (
        Laplace as Laplace,
        Normal as Normal,
        StudentT as StudentT,
        Uniform as Uniform,
    )

__getattr__, __dir__ = on_first_use(__name__)
