"""RunConfig: where an estimator writes, how often, and with what seed."""

from __future__ import annotations

import copy
import json
import os
from typing import Any, Self

from tensorglass import proto
from tensorglass.api.platform.compat import path_to_str
from tensorglass.api.training.monitored_session import USE_DEFAULT
from tensorglass.api.training.replicas import ClusterSpec

_ONE_PROCESS = (
    "an estimator runs in one process; to train in several, use horovod.tensorflow in the model function"
)
_STRATEGIES = ("train_distribute", "eval_distribute", "experimental_distribute")
_NOT_NEGATIVE = (
    "save_summary_steps",
    "save_checkpoints_steps",
    "save_checkpoints_secs",
    "keep_checkpoint_max",
)
_POSITIVE = ("keep_checkpoint_every_n_hours", "log_step_count_steps", "session_creation_timeout_secs")


class RunConfig:
    """The settings of a run. Checkpoints are saved by steps or by seconds, by default every 600 s."""

    master = evaluation_master = ""
    is_chief = True
    task_type = "worker"
    task_id = global_id_in_cluster = num_ps_replicas = 0
    num_worker_replicas = 1
    service = None

    def __init__(
        self,
        model_dir: Any = None,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_steps: int | None = USE_DEFAULT,
        save_checkpoints_secs: float | None = USE_DEFAULT,
        session_config: Any = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        train_distribute: Any = None,
        device_fn: Any = None,
        protocol: str | None = None,
        eval_distribute: Any = None,
        experimental_distribute: Any = None,
        experimental_max_worker_delay_secs: float | None = None,
        session_creation_timeout_secs: float = 7200,
    ) -> None:
        if save_checkpoints_secs is USE_DEFAULT:
            save_checkpoints_secs = 600 if save_checkpoints_steps is USE_DEFAULT else None
        self.save_checkpoints_steps = (
            None if save_checkpoints_steps is USE_DEFAULT else save_checkpoints_steps
        )
        self.save_checkpoints_secs = save_checkpoints_secs
        self.model_dir = one_folder(model_dir, _environment().get("model_dir"))
        self.tf_random_seed, self.session_config, self.device_fn = tf_random_seed, session_config, device_fn
        self.save_summary_steps, self.log_step_count_steps = save_summary_steps, log_step_count_steps
        self.keep_checkpoint_max = keep_checkpoint_max
        self.keep_checkpoint_every_n_hours = keep_checkpoint_every_n_hours
        self.train_distribute, self.eval_distribute = train_distribute, eval_distribute
        self.experimental_distribute, self.protocol = experimental_distribute, protocol
        self.experimental_max_worker_delay_secs = experimental_max_worker_delay_secs
        self.session_creation_timeout_secs = session_creation_timeout_secs
        self._check()

    @property
    def cluster_spec(self) -> ClusterSpec:
        return ClusterSpec({})

    def replace(self, **kwargs: Any) -> Self:
        """A copy with some settings changed. Setting one interval for checkpoints clears the other."""
        if unknown := kwargs.keys() - vars(self).keys():
            raise ValueError(f"a RunConfig has no settings {sorted(unknown)}")
        changed = copy.copy(self)
        if any(kwargs.get(f"save_checkpoints_{unit}") is not None for unit in ("steps", "secs")):
            changed.save_checkpoints_steps = changed.save_checkpoints_secs = None
        vars(changed).update(kwargs)
        changed._check()
        return changed

    def _check(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if given.keys() & _STRATEGIES:
            raise NotImplementedError(f"tensorglass has no tf.distribute: {_ONE_PROCESS}")
        if given.keys() >= {"save_checkpoints_steps", "save_checkpoints_secs"}:
            raise ValueError("give save_checkpoints_steps or save_checkpoints_secs, not both")
        for name, value in given.items():
            if (name in _NOT_NEGATIVE and value < 0) or (name in _POSITIVE and value <= 0) or value == "":
                raise ValueError(f"{name} cannot be {value!r}")
        if not isinstance(self.session_config, proto.ConfigProto | None):
            raise ValueError(f"session_config must be a ConfigProto, not {self.session_config!r}")
        if not isinstance(self.tf_random_seed, int | None):
            raise ValueError(f"tf_random_seed must be an integer, not {self.tf_random_seed!r}")


def _environment() -> dict[str, Any]:
    settings = json.loads(os.environ.get("TF_CONFIG") or "{}")
    if sum(map(len, settings.get("cluster", {}).values())) > 1:
        raise NotImplementedError(f"TF_CONFIG describes a cluster, but {_ONE_PROCESS}")
    return settings


def one_folder(*choices: Any) -> Any:
    """The model's folder, which may be given in several places if they agree."""
    folders = {path_to_str(folder) for folder in choices if folder is not None}
    if len(folders) > 1:
        raise ValueError(f"model_dir is given twice, differently: {sorted(folders)}")
    return next(iter(folders), None)


def require_local(*masters: str | None) -> None:
    if any(masters):
        raise NotImplementedError(f"there can be no master: {_ONE_PROCESS}")


class LearnRunConfig(RunConfig):
    """`tf.contrib.learn.RunConfig`, the same settings under older parameters."""

    def __init__(
        self,
        master: str | None = None,
        num_cores: int = 0,
        log_device_placement: bool = False,
        gpu_memory_fraction: float = 1,
        tf_random_seed: int | None = None,
        save_summary_steps: int | None = 100,
        save_checkpoints_secs: float | None = USE_DEFAULT,
        save_checkpoints_steps: int | None = None,
        keep_checkpoint_max: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100,
        protocol: str | None = None,
        evaluation_master: str = "",
        model_dir: Any = None,
        session_config: Any = None,
        session_creation_timeout_secs: float = 7200,
    ) -> None:
        require_local(master, evaluation_master)
        super().__init__(
            model_dir,
            tf_random_seed,
            save_summary_steps,
            USE_DEFAULT if save_checkpoints_steps is None else save_checkpoints_steps,
            save_checkpoints_secs,
            session_config,
            keep_checkpoint_max,
            keep_checkpoint_every_n_hours,
            log_step_count_steps,
            protocol=protocol,
            session_creation_timeout_secs=session_creation_timeout_secs,
        )
        self.tf_config = proto.ConfigProto(
            log_device_placement=log_device_placement,
            inter_op_parallelism_threads=num_cores,
            intra_op_parallelism_threads=num_cores,
            gpu_options={"per_process_gpu_memory_fraction": gpu_memory_fraction},
        )
