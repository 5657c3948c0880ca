"""What a branch or a loop passes on, as plain tensors.

Containers and composite tensors are taken apart, and a TensorArray travels as its `flow`.
"""

from collections.abc import Sequence
from typing import Any

from tensorglass.graph import nest
from tensorglass.ops.control.tensor_array import TensorArray


def parts(structure: Any) -> list[Any]:
    leaves = nest.flatten(structure, expand_composites=True)
    return [leaf.flow if isinstance(leaf, TensorArray) else leaf for leaf in leaves]


def rebuilt(structure: Any, tensors: Sequence[Any]) -> Any:
    """`structure`, with `tensors` in place of its parts."""
    leaves = zip(nest.flatten(structure, expand_composites=True), tensors, strict=True)
    values = [old.with_flow(new) if isinstance(old, TensorArray) else new for old, new in leaves]
    return nest.pack_sequence_as(structure, values, expand_composites=True)
