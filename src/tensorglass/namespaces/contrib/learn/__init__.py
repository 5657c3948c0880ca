"""`tf.contrib.learn`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.estimator.config import LearnRunConfig as RunConfig
    from tensorglass.api.estimator.specs import LearnModeKeys as ModeKeys
    from tensorglass.namespaces.contrib.learn import datasets as datasets, preprocessing as preprocessing

__getattr__, __dir__ = on_first_use(__name__)
