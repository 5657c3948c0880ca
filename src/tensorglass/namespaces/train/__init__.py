"""`tf.train`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.saving.graph_util import write_graph as write_graph
    from tensorglass.api.saving.management import (
        checkpoint_exists as checkpoint_exists,
        checkpoints_iterator as checkpoints_iterator,
        generate_checkpoint_state_proto as generate_checkpoint_state_proto,
        get_checkpoint_mtimes as get_checkpoint_mtimes,
        get_checkpoint_state as get_checkpoint_state,
        latest_checkpoint as latest_checkpoint,
        remove_checkpoint as remove_checkpoint,
        update_checkpoint_state as update_checkpoint_state,
    )
    from tensorglass.api.saving.meta_graph import export_meta_graph as export_meta_graph
    from tensorglass.api.saving.objects.checkpoint import (
        Checkpoint as Checkpoint,
        CheckpointManager as CheckpointManager,
    )
    from tensorglass.api.saving.reading import (
        NewCheckpointReader as NewCheckpointReader,
        list_variables as list_variables,
        load_checkpoint as load_checkpoint,
        load_variable as load_variable,
    )
    from tensorglass.api.saving.saver import Saver as Saver, import_meta_graph as import_meta_graph
    from tensorglass.api.saving.warm_start import (
        VocabInfo as VocabInfo,
        init_from_checkpoint as init_from_checkpoint,
        warm_start as warm_start,
    )
    from tensorglass.api.summary.writer import summary_iterator as summary_iterator
    from tensorglass.api.train.averages import ExponentialMovingAverage as ExponentialMovingAverage
    from tensorglass.api.train.global_step import (
        assert_global_step as assert_global_step,
        create_global_step as create_global_step,
        get_global_step as get_global_step,
        get_or_create_global_step as get_or_create_global_step,
        global_step as global_step,
    )
    from tensorglass.api.train.optimizer import Optimizer as Optimizer
    from tensorglass.api.train.optimizers import (
        AdadeltaOptimizer as AdadeltaOptimizer,
        AdagradDAOptimizer as AdagradDAOptimizer,
        AdagradOptimizer as AdagradOptimizer,
        AdamOptimizer as AdamOptimizer,
        FtrlOptimizer as FtrlOptimizer,
        GradientDescentOptimizer as GradientDescentOptimizer,
        MomentumOptimizer as MomentumOptimizer,
        ProximalAdagradOptimizer as ProximalAdagradOptimizer,
        ProximalGradientDescentOptimizer as ProximalGradientDescentOptimizer,
        RMSPropOptimizer as RMSPropOptimizer,
    )
    from tensorglass.api.train.schedules import (
        cosine_decay as cosine_decay,
        cosine_decay_restarts as cosine_decay_restarts,
        exponential_decay as exponential_decay,
        inverse_time_decay as inverse_time_decay,
        linear_cosine_decay as linear_cosine_decay,
        natural_exp_decay as natural_exp_decay,
        noisy_linear_cosine_decay as noisy_linear_cosine_decay,
        piecewise_constant as piecewise_constant,
        piecewise_constant as piecewise_constant_decay,
        polynomial_decay as polynomial_decay,
    )
    from tensorglass.api.training.basic_hooks import (
        FeedFnHook as FeedFnHook,
        FinalOpsHook as FinalOpsHook,
        GlobalStepWaiterHook as GlobalStepWaiterHook,
        LoggingTensorHook as LoggingTensorHook,
        NanLossDuringTrainingError as NanLossDuringTrainingError,
        NanTensorHook as NanTensorHook,
        StopAtStepHook as StopAtStepHook,
    )
    from tensorglass.api.training.batching import (
        batch as batch,
        batch_join as batch_join,
        maybe_batch as maybe_batch,
        maybe_batch_join as maybe_batch_join,
        maybe_shuffle_batch as maybe_shuffle_batch,
        maybe_shuffle_batch_join as maybe_shuffle_batch_join,
        shuffle_batch as shuffle_batch,
        shuffle_batch_join as shuffle_batch_join,
    )
    from tensorglass.api.training.coordinator import Coordinator as Coordinator, LooperThread as LooperThread
    from tensorglass.api.training.hooks import (
        SecondOrStepTimer as SecondOrStepTimer,
        SessionRunArgs as SessionRunArgs,
        SessionRunContext as SessionRunContext,
        SessionRunHook as SessionRunHook,
        SessionRunValues as SessionRunValues,
    )
    from tensorglass.api.training.monitored_session import (
        MonitoredSession as MonitoredSession,
        MonitoredTrainingSession as MonitoredTrainingSession,
        SingularMonitoredSession as SingularMonitoredSession,
    )
    from tensorglass.api.training.producers import (
        input_producer as input_producer,
        limit_epochs as limit_epochs,
        range_input_producer as range_input_producer,
        slice_input_producer as slice_input_producer,
        string_input_producer as string_input_producer,
    )
    from tensorglass.api.training.queue_runner import (
        QueueRunner as QueueRunner,
        add_queue_runner as add_queue_runner,
        start_queue_runners as start_queue_runners,
    )
    from tensorglass.api.training.replicas import (
        ClusterSpec as ClusterSpec,
        Server as Server,
        SyncReplicasOptimizer as SyncReplicasOptimizer,
        replica_device_setter as replica_device_setter,
    )
    from tensorglass.api.training.saving_hooks import (
        CheckpointSaverHook as CheckpointSaverHook,
        CheckpointSaverListener as CheckpointSaverListener,
        ProfilerHook as ProfilerHook,
        StepCounterHook as StepCounterHook,
        SummarySaverHook as SummarySaverHook,
    )
    from tensorglass.api.training.scaffold import Scaffold as Scaffold
    from tensorglass.api.training.session_manager import (
        ChiefSessionCreator as ChiefSessionCreator,
        SessionCreator as SessionCreator,
        SessionManager as SessionManager,
        WorkerSessionCreator as WorkerSessionCreator,
    )
    from tensorglass.api.training.supervisor import (
        Supervisor as Supervisor,
        basic_train_loop as basic_train_loop,
    )
    from tensorglass.namespaces.train import queue_runner as queue_runner
    from tensorglass.ops.io.whole_files import match_filenames_once as match_filenames_once
    from tensorglass.proto import (
        BytesList as BytesList,
        ClusterDef as ClusterDef,
        Example as Example,
        Feature as Feature,
        FeatureList as FeatureList,
        FeatureLists as FeatureLists,
        Features as Features,
        FloatList as FloatList,
        Int64List as Int64List,
        JobDef as JobDef,
        SaverDef as SaverDef,
        SequenceExample as SequenceExample,
        ServerDef as ServerDef,
    )

__getattr__, __dir__ = on_first_use(__name__)
