"""`tf.contrib.opt`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.external_optimizer import (
        ExternalOptimizerInterface as ExternalOptimizerInterface,
        ScipyOptimizerInterface as ScipyOptimizerInterface,
    )

__getattr__, __dir__ = on_first_use(__name__)
