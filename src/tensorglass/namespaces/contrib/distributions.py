"""`tf.contrib.distributions`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.distributions.base import (
        FULLY_REPARAMETERIZED as FULLY_REPARAMETERIZED,
        NOT_REPARAMETERIZED as NOT_REPARAMETERIZED,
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
    from tensorglass.api.distributions.relaxed import (
        ExpRelaxedOneHotCategorical as ExpRelaxedOneHotCategorical,
        Logistic as Logistic,
        OneHotCategorical as OneHotCategorical,
        RelaxedBernoulli as RelaxedBernoulli,
        RelaxedOneHotCategorical as RelaxedOneHotCategorical,
    )
    from tensorglass.api.distributions.vectors import (
        Independent as Independent,
        MixtureSameFamily as MixtureSameFamily,
        MultivariateNormalDiag as MultivariateNormalDiag,
        MultivariateNormalFullCovariance as MultivariateNormalFullCovariance,
        MultivariateNormalTriL as MultivariateNormalTriL,
    )

__getattr__, __dir__ = on_first_use(__name__)
