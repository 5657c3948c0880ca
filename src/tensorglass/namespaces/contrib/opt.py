"""`tf.contrib.opt`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.external_optimizer import (
        ExternalOptimizerInterface as ExternalOptimizerInterface,
        ScipyOptimizerInterface as ScipyOptimizerInterface,
    )
    from tensorglass.api.contrib.optimizers import (
        AdaMaxOptimizer as AdaMaxOptimizer,
        AdamWOptimizer as AdamWOptimizer,
        DecoupledWeightDecayExtension as DecoupledWeightDecayExtension,
        LARSOptimizer as LARSOptimizer,
        LazyAdamOptimizer as LazyAdamOptimizer,
        MomentumWOptimizer as MomentumWOptimizer,
        MovingAverageOptimizer as MovingAverageOptimizer,
        NadamOptimizer as NadamOptimizer,
        extend_with_decoupled_weight_decay as extend_with_decoupled_weight_decay,
    )

__getattr__, __dir__ = on_first_use(__name__)
