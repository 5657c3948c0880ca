"""Describing a cluster with parameter servers. Graphs for one can be built here, but not served."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from tensorglass import proto
from tensorglass.graph import errors
from tensorglass.graph.device_spec import DeviceSpec, merge_device_names
from tensorglass.graph.operation import Operation

STANDARD_PS_OPS = (
    "Variable",
    "VariableV2",
    "AutoReloadVariable",
    "VarHandleOp",
    *(
        f"Mutable{table}{version}"
        for table in ("HashTable", "HashTableOfTensors", "DenseHashTable")
        for version in ("", "V2")
    ),
)


class ClusterSpec:
    """The address of each task of each job. A job is a list of addresses, or a dict by task index."""

    def __init__(self, cluster: Any) -> None:
        if isinstance(cluster, proto.ClusterDef):
            cluster = {job.name: dict(job.tasks) for job in cluster.job}
        elif isinstance(cluster, ClusterSpec):
            cluster = cluster._jobs
        if not isinstance(cluster, Mapping) or not all(
            isinstance(tasks, list | tuple | dict) for tasks in cluster.values()
        ):
            raise TypeError(f"a cluster maps job names to lists or dicts of addresses, unlike {cluster!r}")
        self._jobs: dict[str, dict[int, str]] = {
            job: dict(tasks if isinstance(tasks, dict) else enumerate(tasks))
            for job, tasks in cluster.items()
        }

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return self._jobs == getattr(other, "_jobs", other)

    def __repr__(self) -> str:
        return f"ClusterSpec({self.as_dict()})"

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def _tasks(self, job_name: str) -> dict[int, str]:
        if job_name not in self._jobs:
            raise ValueError(f"the cluster has no job {job_name!r}")
        return self._jobs[job_name]

    def num_tasks(self, job_name: str) -> int:
        return len(self._tasks(job_name))

    def task_indices(self, job_name: str) -> list[int]:
        return sorted(self._tasks(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        if task_index not in self._tasks(job_name):
            raise ValueError(f"job {job_name!r} has no task {task_index}")
        return self._jobs[job_name][task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        """The addresses by task index, with None in the gaps."""
        tasks = self._tasks(job_name)
        return [tasks.get(index) for index in range(max(tasks, default=-1) + 1)]

    def as_dict(self) -> dict[str, Any]:
        """Each job as a list, or as a dict if it has gaps or no tasks."""
        lists = {job: self.job_tasks(job) for job in self._jobs}
        return {job: row if row and None not in row else dict(self._jobs[job]) for job, row in lists.items()}

    def as_cluster_def(self) -> Any:
        return proto.ClusterDef(job=[{"name": job, "tasks": self._jobs[job]} for job in sorted(self._jobs)])


def replica_device_setter(
    ps_tasks: int = 0,
    ps_device: str = "/job:ps",
    worker_device: str = "/job:worker",
    merge_devices: bool = True,
    cluster: Any = None,
    ps_ops: Sequence[str] | None = None,
    ps_strategy: Callable[[Operation], int] | None = None,
) -> Callable[[Operation], str] | None:
    """For `tf.device`: variables go to the parameter servers in turn, and all else to the worker."""
    server = DeviceSpec.from_string(ps_device or "")
    if cluster is not None:
        ps_tasks = len(ClusterSpec(cluster).as_dict().get(server.job or "") or ())
    if not ps_tasks:
        return None
    turns = itertools.cycle(range(ps_tasks))
    choose_task = ps_strategy or (lambda op: next(turns))
    if not callable(choose_task):
        raise TypeError("ps_strategy must be a function from an op to a task index")

    def choose_device(op: Operation) -> str:
        if op.device and not merge_devices:
            return op.device
        if not ps_device or op.type not in (STANDARD_PS_OPS if ps_ops is None else ps_ops):
            return merge_device_names(worker_device or "", op.device)
        takes_turn = server.job and DeviceSpec.from_string(op.device).job in (None, server.job)
        device = server.replace(task=choose_task(op)) if takes_turn else server
        return merge_device_names(device.to_string(), op.device)

    return choose_device


def _refuse(name: str) -> NoReturn:
    raise errors.UnimplementedError.because(
        f"tf.train.{name} needs parameter servers, which tensorglass does not have; to train on several "
        "machines, wrap the optimizer in horovod.tensorflow.DistributedOptimizer and start the program "
        "with `mpiexec tensorglass run`"
    )


class Server:
    """Not available: see `horovod.tensorflow`."""

    def __init__(
        self,
        server_or_cluster_def: Any,
        job_name: str | None = None,
        task_index: int | None = None,
        protocol: str | None = None,
        config: Any = None,
        start: bool = True,
    ) -> None:
        _refuse("Server")

    @staticmethod
    def create_local_server(config: Any = None, start: bool = True) -> NoReturn:
        _refuse("Server")


class SyncReplicasOptimizer:
    """Not available: `horovod.tensorflow.DistributedOptimizer` does its job."""

    def __init__(
        self,
        opt: Any,
        replicas_to_aggregate: int,
        total_num_replicas: int | None = None,
        variable_averages: Any = None,
        variables_to_average: Any = None,
        use_locking: bool = False,
        name: str = "sync_replicas",
    ) -> None:
        _refuse("SyncReplicasOptimizer")
