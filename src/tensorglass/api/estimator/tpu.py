"""TPUEstimator and its settings, for the many models that use it with `use_tpu=False`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tensorglass.api.estimator import config as configuration
from tensorglass.api.estimator.estimator import Estimator, Function
from tensorglass.api.estimator.specs import EstimatorSpec, ModeKeys, call_with, parameters
from tensorglass.api.losses.functions import Reduction
from tensorglass.api.summary import recording
from tensorglass.api.train.optimizer import Optimizer, WrappingOptimizer
from tensorglass.api.training.hooks import SessionRunArgs, SessionRunContext, SessionRunHook
from tensorglass.api.variables.scopes import get_variable_scope, variable_scope
from tensorglass.graph import defaults
from tensorglass.graph.graph import Graph

_NO_TPU = "tensorglass does not run on TPUs; give TPUEstimator use_tpu=False, and name no TPU"


class InputPipelineConfig:
    """How input would be divided among a TPU's hosts."""

    PER_SHARD_V1, PER_HOST_V1, PER_HOST_V2, BROADCAST, SLICED = range(1, 6)


class TPUConfig(NamedTuple):
    """Settings that have no effect without a TPU."""

    iterations_per_loop: int | str = 2
    num_shards: int | None = None
    num_cores_per_replica: int | None = None
    per_host_input_for_training: int = InputPipelineConfig.PER_HOST_V1
    tpu_job_name: str | None = None
    initial_infeed_sleep_secs: float | None = None
    input_partition_dims: Any = None
    eval_training_input_configuration: int = InputPipelineConfig.PER_HOST_V1
    experimental_host_call_every_n_steps: int = 1


class RunConfig(configuration.RunConfig):
    """A RunConfig with a TPUConfig."""

    def __init__(
        self,
        tpu_config: TPUConfig | None = None,
        evaluation_master: str | None = None,
        master: str | None = None,
        cluster: Any = None,
        **kwargs: Any,
    ) -> None:
        if master or evaluation_master or (cluster and cluster.master()):
            raise NotImplementedError(_NO_TPU)
        self.tpu_config, self.cluster = tpu_config or TPUConfig(), cluster
        super().__init__(**kwargs)


class TPUClusterResolver:
    """Some programs make one even when they have no TPU to name, and then give it an empty name."""

    def __init__(
        self,
        tpu: Any = None,
        zone: str | None = None,
        project: str | None = None,
        job_name: str = "worker",
        coordinator_name: str | None = None,
        coordinator_address: str | None = None,
        credentials: Any = "default",
        service: Any = None,
        discovery_url: str | None = None,
    ) -> None:
        if tpu not in ("", "local"):
            raise NotImplementedError(_NO_TPU)

    def master(self, task_type: Any = None, task_id: Any = None, rpc_layer: Any = None) -> str:
        return ""

    get_master = master

    def cluster_spec(self) -> None:
        return None


def _applied(call: tuple[Function, Any]) -> Any:
    function, tensors = call
    with defaults.device("/cpu:0"):
        return function(**tensors) if isinstance(tensors, Mapping) else function(*tensors)


class _AlsoRun(SessionRunHook):
    def __init__(self, fetches: Any) -> None:
        self._fetches = fetches

    def begin(self) -> None:
        self._start_writers = recording.summary_writer_initializer_op()

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._start_writers)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._fetches)


class TPUEstimatorSpec(NamedTuple):
    """An EstimatorSpec whose metrics and host call are each a function and the tensors to call it with."""

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metrics: tuple[Function, Any] | None = None
    export_outputs: Any = None
    scaffold_fn: Function | None = None
    host_call: tuple[Function, Any] | None = None
    training_hooks: Any = None
    evaluation_hooks: Any = None
    prediction_hooks: Any = None

    def as_estimator_spec(self) -> EstimatorSpec:
        metrics = self.eval_metrics and _applied(self.eval_metrics)
        host = [_AlsoRun(_applied(self.host_call))] if self.host_call else []
        return EstimatorSpec(
            self.mode,
            self.predictions,
            self.loss,
            self.train_op,
            metrics,
            self.export_outputs,
            training_hooks=[*(self.training_hooks or ()), *host],
            scaffold=self.scaffold_fn and self.scaffold_fn(),
            evaluation_hooks=[*(self.evaluation_hooks or ()), *host],
            prediction_hooks=[*(self.prediction_hooks or ()), *host],
        )


def _with(params: Any, **more: Any) -> Any:
    """`params` is a dict or HParams."""
    for key, value in more.items():
        if isinstance(params, dict):
            params[key] = value
        elif key in params:
            params.set_hparam(key, value)
        else:
            params.add_hparam(key, value)
    return params


class TPUEstimator(Estimator):
    """An Estimator that tells its functions the batch size of each mode, as `params["batch_size"]`.

    An export holds only the graph for the CPU.
    """

    def __init__(
        self,
        model_fn: Any = None,
        model_dir: Any = None,
        config: RunConfig | None = None,
        params: Any = None,
        use_tpu: bool = True,
        train_batch_size: int | None = None,
        eval_batch_size: int | None = None,
        predict_batch_size: int | None = None,
        batch_axis: Any = None,
        eval_on_tpu: bool = True,
        export_to_tpu: bool = True,
        export_to_cpu: bool = True,
        warm_start_from: Any = None,
        embedding_config_spec: Any = None,
        export_saved_model_api_version: Any = 1,
    ) -> None:
        if not isinstance(config, RunConfig):
            raise ValueError(f"config must be a tpu.RunConfig, not {config!r}")
        if params is not None and ("batch_size" in params or "context" in params):
            raise ValueError("params cannot have a batch_size or a context, which TPUEstimator sets")
        if use_tpu or embedding_config_spec or not export_to_cpu:
            raise NotImplementedError(_NO_TPU)
        super().__init__(model_fn, model_dir, config, params, warm_start_from)
        self._batch_sizes = {
            ModeKeys.TRAIN: train_batch_size,
            ModeKeys.EVAL: eval_batch_size,
            ModeKeys.PREDICT: predict_batch_size,
        }
        self._batch: dict[str, int] = {}

    @contextlib.contextmanager
    def _new_graph(self) -> Iterator[Any]:
        self._batch = {}  # an export calls no input function, and has no batch size
        with super()._new_graph() as graph:
            yield graph

    def _create_global_step(self, graph: Graph) -> None:
        with variable_scope(get_variable_scope(), use_resource=True, auxiliary_name_scope=False):
            super()._create_global_step(graph)

    def _call_input_fn(self, input_fn: Function, mode: str) -> Any:
        if "params" not in parameters(input_fn):
            raise ValueError("the input_fn of a TPUEstimator must take params, for params['batch_size']")
        self._batch = {"batch_size": size} if (size := self._batch_sizes[mode]) else {}
        return call_with(input_fn, mode=mode, params=_with(self.params, **self._batch), config=self.config)

    def _spec(self, **arguments: Any) -> Any:
        _with(arguments["params"], **self._batch, use_tpu=False)
        spec = super()._spec(**arguments)
        return spec.as_estimator_spec() if isinstance(spec, TPUEstimatorSpec) else spec


class CrossShardOptimizer(WrappingOptimizer):
    """Would sum gradients over a TPU's cores. With one shard, it is the optimizer that it wraps."""

    def __init__(
        self,
        opt: Optimizer,
        reduction: str = Reduction.MEAN,
        name: str = "CrossShardOptimizer",
        group_assignment: Any = None,
    ) -> None:
        if reduction not in (Reduction.SUM, Reduction.MEAN):
            raise ValueError(f"gradients are reduced by sum or mean, not {reduction!r}")
        super().__init__(opt, name)


class TpuContext(NamedTuple):
    """What a model sees of the TPU that it is built for, which is that there is none."""

    number_of_shards: int | None = None


def get_tpu_context() -> TpuContext:
    return TpuContext()
