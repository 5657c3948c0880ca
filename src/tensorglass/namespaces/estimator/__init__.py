"""`tf.estimator`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.estimator.alternating import (
        EvalSpec as EvalSpec,
        TrainSpec as TrainSpec,
        train_and_evaluate as train_and_evaluate,
    )
    from tensorglass.api.estimator.config import RunConfig as RunConfig
    from tensorglass.api.estimator.estimator import Estimator as Estimator, add_metrics as add_metrics
    from tensorglass.api.estimator.exporters import (
        BestExporter as BestExporter,
        Exporter as Exporter,
        FinalExporter as FinalExporter,
        LatestExporter as LatestExporter,
    )
    from tensorglass.api.estimator.parsing import (
        classifier_parse_example_spec as classifier_parse_example_spec,
        regressor_parse_example_spec as regressor_parse_example_spec,
    )
    from tensorglass.api.estimator.specs import (
        EstimatorSpec as EstimatorSpec,
        ModeKeys as ModeKeys,
        WarmStartSettings as WarmStartSettings,
    )
    from tensorglass.api.saving.warm_start import VocabInfo as VocabInfo
    from tensorglass.api.training.basic_hooks import (
        FeedFnHook as FeedFnHook,
        FinalOpsHook as FinalOpsHook,
        GlobalStepWaiterHook as GlobalStepWaiterHook,
        LoggingTensorHook as LoggingTensorHook,
        NanLossDuringTrainingError as NanLossDuringTrainingError,
        NanTensorHook as NanTensorHook,
        StopAtStepHook as StopAtStepHook,
    )
    from tensorglass.api.training.hooks import (
        SecondOrStepTimer as SecondOrStepTimer,
        SessionRunArgs as SessionRunArgs,
        SessionRunContext as SessionRunContext,
        SessionRunHook as SessionRunHook,
        SessionRunValues as SessionRunValues,
    )
    from tensorglass.api.training.saving_hooks import (
        CheckpointSaverHook as CheckpointSaverHook,
        CheckpointSaverListener as CheckpointSaverListener,
        ProfilerHook as ProfilerHook,
        StepCounterHook as StepCounterHook,
        SummarySaverHook as SummarySaverHook,
    )
    from tensorglass.namespaces.estimator import (
        experimental as experimental,
        export as export,
        inputs as inputs,
        tpu as tpu,
    )

__getattr__, __dir__ = on_first_use(__name__)
