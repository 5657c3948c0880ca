"""What contrib's layers share: their variables' names and collections, and their named outputs."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import Any

from tensorglass.api.contrib import variables
from tensorglass.api.variables import scopes
from tensorglass.graph import defaults
from tensorglass.graph.tensor import Tensor

_RENAMED = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}


def collections_for(variables_collections: Any, role: str) -> list[str]:
    """The collections for one of a layer's variables: given for all of them, or as a dict by role."""
    chosen = (
        variables_collections.get(role) if isinstance(variables_collections, dict) else variables_collections
    )
    return list(chosen or ())


def get_variable_collections(variables_collections: Any, name: str) -> list[str] | None:
    """`collections_for`, but None if there are none, which `get_variable` takes for its default."""
    return collections_for(variables_collections, name) or None


def layer_scope(
    scope: Any, default_name: str, inputs: Any, reuse: Any, variables_collections: Any
) -> scopes.variable_scope:
    """A variable scope in which a shared layer's weights become model variables, under contrib's names."""

    def getter(getter: Callable[..., Any], name: str, **options: Any) -> Any:
        prefix, slash, role = name.rpartition("/")
        role = _RENAMED.get(role, role)
        extra = collections_for(variables_collections, "weights" if role.endswith("weights") else role)
        options["collections"] = [*(options.get("collections") or ()), *extra]
        return variables.model_variable(prefix + slash + role, custom_getter=getter, **options)

    return scopes.variable_scope(scope, default_name, [inputs], reuse=reuse, custom_getter=getter)


def collect_named_outputs(collections: Any, alias: str, outputs: Tensor) -> Tensor:
    """Add a tensor to collections, remembering the scope that it came from."""
    if collections:
        outputs.aliases = [*getattr(outputs, "aliases", ()), alias.removesuffix("/")]  # type: ignore[attr-defined]
        defaults.add_to_collections(collections, outputs)
    return outputs


def get_tensor_aliases(tensor: Tensor) -> list[str]:
    return getattr(tensor, "aliases", None) or [tensor.name.removesuffix(":0")]


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> dict[str, Tensor]:
    """A collection of outputs by the scopes that they came from: a network's end points."""
    tensors: Iterable[Tensor] = defaults.get_collection(collection)
    if clear_collection:
        defaults.get_default_graph().clear_collection(collection)
    return collections.OrderedDict(
        (alias, tensor) for tensor in tensors for alias in get_tensor_aliases(tensor)
    )


def last_dimension(shape: Any, min_rank: int = 1) -> int:
    """The last size of a shape, which must be known."""
    if (size := shape.with_rank_at_least(min_rank).as_list()[-1]) is None:
        raise ValueError(f"the last size of shape {shape} must be known")
    return size


def finished(outputs: Tensor, activation_fn: Any, outputs_collections: Any, alias: str) -> Tensor:
    return collect_named_outputs(
        outputs_collections, alias, outputs if activation_fn is None else activation_fn(outputs)
    )
