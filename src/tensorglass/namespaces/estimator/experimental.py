"""`tf.estimator.experimental`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.estimator.early_stopping import (
        make_early_stopping_hook as make_early_stopping_hook,
        stop_if_higher_hook as stop_if_higher_hook,
        stop_if_lower_hook as stop_if_lower_hook,
        stop_if_no_decrease_hook as stop_if_no_decrease_hook,
        stop_if_no_increase_hook as stop_if_no_increase_hook,
    )
    from tensorglass.api.estimator.in_memory import InMemoryEvaluatorHook as InMemoryEvaluatorHook

__getattr__, __dir__ = on_first_use(__name__)
