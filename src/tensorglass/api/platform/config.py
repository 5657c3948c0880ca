"""`tf.config`: the settings of every session that is given no ConfigProto of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tensorglass import proto
from tensorglass.graph import defaults
from tensorglass.runtime import devices

_SWITCHES = ("disable_model_pruning", "disable_meta_optimizer")


def _config() -> Any:
    if defaults.process.config is None:
        defaults.process.config = proto.ConfigProto(allow_soft_placement=defaults.executing_eagerly())
    return defaults.process.config


def get_soft_device_placement() -> bool:
    """Whether an op may go to another device than the one that it asks for."""
    return _config().allow_soft_placement


def set_soft_device_placement(enabled: bool) -> None:
    """Lets an op go to another device when the one that it asks for cannot run it."""
    _config().allow_soft_placement = enabled


def get_log_device_placement() -> bool:
    """Whether sessions print each op's device."""
    return _config().log_device_placement


def set_log_device_placement(enabled: bool) -> None:
    """Makes sessions print each op's device."""
    _config().log_device_placement = enabled


def get_intra_op_parallelism_threads() -> int:
    """The most threads that one op may use, or 0 for every core."""
    return _config().intra_op_parallelism_threads


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Limits the threads that one op may use."""
    _config().intra_op_parallelism_threads = num_threads


def get_inter_op_parallelism_threads() -> int:
    """The most ops that may run at once, or 0 for no limit."""
    return _config().inter_op_parallelism_threads


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Limits how many ops run at once. A device here runs one at a time, so any limit is kept."""
    _config().inter_op_parallelism_threads = num_threads


def get_jit() -> bool:
    """Whether XLA was asked for."""
    return _config().graph_options.optimizer_options.global_jit_level > 0


def set_jit(enabled: bool) -> None:
    """Asks for XLA, which changes no results. Whether tensorglass compiles is up to TENSORGLASS_JIT."""
    options = proto.OptimizerOptions
    _config().graph_options.optimizer_options.global_jit_level = options.ON_1 if enabled else options.OFF


def get_experimental_options() -> dict[str, bool]:
    """The switches of TensorFlow's graph optimizer that have been set."""
    rewrites = _config().graph_options.rewrite_options
    toggles = {field.name: value == rewrites.ON for field, value in rewrites.ListFields() if field.enum_type}
    return toggles | {name: getattr(rewrites, name) for name in _SWITCHES}


def set_experimental_options(options: Mapping[str, Any]) -> None:
    """Records switches of TensorFlow's graph optimizer. The one that would change results is refused."""
    if options.get("auto_mixed_precision"):
        raise NotImplementedError("tensorglass does not rewrite graphs to mixed precision")
    rewrites = _config().graph_options.rewrite_options
    for name in options.keys() & rewrites.DESCRIPTOR.fields_by_name.keys():
        is_toggle = rewrites.DESCRIPTOR.fields_by_name[name].enum_type
        if options[name] is None:
            rewrites.ClearField(name)
            continue
        setattr(
            rewrites, name, (rewrites.ON if options[name] else rewrites.OFF) if is_toggle else options[name]
        )


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The CPU and every GPU, visible or not."""
    return _physical(device_type, None)


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The devices that sessions may use."""
    return _physical(device_type, _config())


def _physical(device_type: str | None, config: Any) -> list[PhysicalDevice]:
    found = [("CPU", 0), *(("GPU", ordinal) for ordinal in devices.gpus(config).values())]
    return [
        PhysicalDevice(f"/physical_device:{kind}:{n}", kind)
        for kind, n in found
        if device_type in (None, kind)
    ]


def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """Keeps sessions to these GPUs. The CPU is always there."""
    chosen = devices if isinstance(devices, list) else [devices]
    _check_exist(chosen)
    if device_type in (None, "GPU"):
        ordinals = [one.name.rpartition(":")[2] for one in chosen if one.device_type == "GPU"]
        _config().gpu_options.visible_device_list = ",".join(ordinals)
        _config().device_count["GPU"] = len(ordinals)


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The visible devices, by the names that `tf.device` takes."""
    found = devices.attributes(_config())
    return [
        LogicalDevice(one.name, one.device_type) for one in found if device_type in (None, one.device_type)
    ]


def experimental_list_devices() -> list[str]:
    """The names of the visible devices."""
    return devices.names(_config())


def get_memory_growth(device: PhysicalDevice) -> bool | None:
    """Whether GPUs were asked to take memory only as they need it."""
    _check_exist([device], "GPU")
    return _config().gpu_options.allow_growth


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Asks GPUs to take memory only as they need it, which here they always do."""
    _check_exist([device], "GPU")
    _config().gpu_options.allow_growth = enable


def _check_exist(chosen: list[PhysicalDevice], device_type: str | None = None) -> None:
    for device in chosen:
        if device not in list_physical_devices(device_type):
            raise ValueError(f"there is no such {device_type or 'device'} as {device!r}")
