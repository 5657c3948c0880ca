"""`tf.random`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.nn.samplers import (
        all_candidate_sampler as all_candidate_sampler,
        fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler,
        learned_unigram_candidate_sampler as learned_unigram_candidate_sampler,
        log_uniform_candidate_sampler as log_uniform_candidate_sampler,
        uniform_candidate_sampler as uniform_candidate_sampler,
    )
    from tensorglass.ops.random.rejection import random_gamma as gamma, random_poisson as poisson
    from tensorglass.ops.random.sampling import (
        categorical as categorical,
        multinomial as multinomial,
        random_normal as normal,
        random_shuffle as shuffle,
        random_uniform as uniform,
        truncated_normal as truncated_normal,
    )
    from tensorglass.ops.random.seeds import get_seed as get_seed, set_random_seed as set_random_seed
    from tensorglass.ops.random.stateless import (
        stateless_categorical as stateless_categorical,
        stateless_multinomial as stateless_multinomial,
        stateless_normal as stateless_normal,
        stateless_truncated_normal as stateless_truncated_normal,
        stateless_uniform as stateless_uniform,
    )

__getattr__, __dir__ = on_first_use(__name__)
