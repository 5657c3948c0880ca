"""`tf.contrib.training`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.buckets import (
        bucket as bucket,
        bucket_by_sequence_length as bucket_by_sequence_length,
    )
    from tensorglass.api.contrib.evaluation import (
        StopAfterNEvalsHook as StopAfterNEvalsHook,
        SummaryAtEndHook as SummaryAtEndHook,
        evaluate_once as evaluate_once,
        evaluate_repeatedly as evaluate_repeatedly,
        get_or_create_eval_step as get_or_create_eval_step,
    )
    from tensorglass.api.contrib.hparams import HParams as HParams, parse_values as parse_values
    from tensorglass.api.contrib.learning import monitored_train as train
    from tensorglass.api.contrib.train_ops import (
        add_gradients_summaries as add_gradients_summaries,
        clip_gradient_norms as clip_gradient_norms,
        clip_gradient_norms_fn as clip_gradient_norms_fn,
        create_train_op as create_train_op,
        multiply_gradients as multiply_gradients,
    )
    from tensorglass.api.saving.management import (
        checkpoints_iterator as checkpoints_iterator,
        wait_for_new_checkpoint as wait_for_new_checkpoint,
    )

__getattr__, __dir__ = on_first_use(__name__)
