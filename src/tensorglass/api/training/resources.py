"""State other than variables and tables that a program registers, for a Scaffold to create."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import constant
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import gathering, joining


class _Resource(NamedTuple):
    handle: Tensor
    create: Any
    is_initialized: Tensor


def register_resource(
    handle: Tensor, create_op: Any, is_initialized_op: Tensor, is_shared: bool = True
) -> None:
    """Add a resource to the shared or the local ones."""
    key = GraphKeys.RESOURCES if is_shared else GraphKeys.LOCAL_RESOURCES
    defaults.add_to_collection(key, _Resource(handle, create_op, is_initialized_op))


def shared_resources() -> list[_Resource]:
    return defaults.get_collection(GraphKeys.RESOURCES)


def local_resources() -> list[_Resource]:
    return defaults.get_collection(GraphKeys.LOCAL_RESOURCES)


def initialize_resources(resource_list: Sequence[_Resource], name: str = "init") -> Any:
    """An op that creates these resources."""
    return core.group(*[resource.create for resource in resource_list], name=name)


def report_uninitialized_resources(
    resource_list: Sequence[_Resource] | None = None, name: str = "report_uninitialized_resources"
) -> Tensor:
    """The names of those resources, by default of all, that have not been created."""
    resources = shared_resources() + local_resources() if resource_list is None else resource_list
    with defaults.name_scope(name):
        if not resources:
            return constant([], dtypes.string)
        is_missing = ~joining.stack([resource.is_initialized for resource in resources])
        return gathering.boolean_mask(constant([resource.handle.name for resource in resources]), is_missing)
