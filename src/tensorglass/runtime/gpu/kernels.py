"""How a node runs on a GPU, or why it cannot.

A value in a GPU's partition is either CuPy's or NumPy's. Arrays of floats are on the GPU. Scalars and
integers stay on the host until an op mixes them with such arrays, so shapes, indices and loop counters are
worked out, and checked, without waiting for the GPU.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.expr.formula import DTYPES, Formula
from tensorglass.expr.tracer import Untraceable
from tensorglass.graph import dtypes
from tensorglass.graph.binding import BoundKernel, dereferenced
from tensorglass.graph.dtypes import DType
from tensorglass.graph.registry import OpDef
from tensorglass.graph.signature import Arg
from tensorglass.graph.state import Cell, Host, is_on_gpu
from tensorglass.ops.training import variants
from tensorglass.runtime.gpu import formulas
from tensorglass.runtime.gpu.arrays import download, evaluate, settled, upload
from tensorglass.runtime.gpu.forms import FORMS
from tensorglass.runtime.gpu.forms.registry import Declined
from tensorglass.runtime.interpreter import kernel_of
from tensorglass.runtime.nodes import ENTERS, EXITS, MERGES, NEXT_ITERATIONS, SWITCHES, Node

# These pass their values on, keep them or measure them, wherever they are.
CARRIERS = SWITCHES | MERGES | ENTERS | EXITS | NEXT_ITERATIONS | {
    "Const", "Placeholder", "PlaceholderWithDefault", "NoOp", "ControlTrigger", "LoopCond", "Identity",
    "RefIdentity", "IdentityN", "Snapshot", "StopGradient", "PreventGradient", "EnsureShape",
    "Shape", "ShapeN", "Size", "Rank",
    "Variable", "VariableV2", "VarHandleOp", "ReadVariableOp", "BorrowVariable", "VariableShape",
    "IsVariableInitialized", "VarIsInitializedOp", "DestroyResourceOp",
    "StackV2", "StackPushV2", "StackPopV2", "StackCloseV2",
    "TensorArrayV3", "TensorArrayReadV3", "TensorArraySizeV3", "TensorArrayCloseV3", "TensorArrayGradV3",
}  # fmt: skip

# These belong with a variable on the GPU, or join it to other devices, but their work is done on the host.
ON_HOST = {
    "_Send", "_Recv", "AssignVerified", "AssignVerifiedVariableOp",
    "TruncatedNormal", "RandomUniformInt", "CountUpTo", "ResourceCountUpTo",
}  # fmt: skip

_DATA_TYPES = ("T", "U", "Ta", "Tb", "Tparams", "dtype")


def _dtypes(node: Node) -> list[DType]:
    """Those of its values, and of what its handles lead to."""
    held = [value for value in node.attrs.values() if isinstance(value, DType)]
    return [dtype.base_dtype for dtype in (*node.dtypes, *(edge.dtype for edge in node.inputs), *held)]


def has_floats(node: Node) -> bool:
    return any(dtype.kind == "f" for dtype in _dtypes(node))


def obstacle(node: Node) -> str:
    """Why a GPU cannot run this node, or an empty string if it can."""
    definition = node.definition
    only_carries = node.type in CARRIERS or node.type in ON_HOST
    handles = (dtypes.resource, dtypes.variant) if only_carries else (dtypes.resource,)
    for dtype in _dtypes(node):
        if dtype not in handles and (dtype.is_quantized or dtype.numpy not in DTYPES):
            return f"{node.type} has no GPU form for {dtype.name}"
    if not definition.is_patched and (only_carries or node.type in FORMS or _is_shape_arithmetic(node)):
        return ""
    if (dense := formulas.formula_op(definition)) is None:
        return f"{node.type} has no GPU form" + (" once it is patched" if definition.is_patched else "")
    try:
        formulas.formula_of(dense, node.attrs)
    except Untraceable as reason:
        return (
            f"the {'patched ' * dense.is_patched}kernel of {dense.name} cannot be traced for a GPU: {reason}"
        )
    return ""


def _is_shape_arithmetic(node: Node) -> bool:
    return not node.definition.stateful and all(dtype.kind in "biu" for dtype in _dtypes(node))


def is_traced(node: Node) -> bool:
    """Whether the node runs as PTX that is made from its kernel."""
    if node.type in FORMS and not node.definition.is_patched:
        return False
    if (dense := formulas.formula_op(node.definition)) is None:
        return False
    try:
        formulas.formula_of(dense, node.attrs)
    except Untraceable:
        return False
    return True


def kernel_for(node: Node, host: Host) -> BoundKernel:
    """The function from a node's inputs to its outputs, each on the host or on the GPU."""
    own = kernel_of(node, host)
    if node.type in CARRIERS and not node.definition.is_patched:
        return _remembering(own) if node.type == "Const" else own
    on_host = functools.partial(_run_on_host, own, node)
    if node.definition.stateful and not has_floats(node):
        return on_host
    if node.attrs.get("_skips_padding"):
        return _skipping_padding(node, host)
    if not is_traced(node) and node.type not in FORMS:
        return on_host
    kernel = _traced_kernel(node) if is_traced(node) else FORMS[node.type] or node.definition.kernel
    on_gpu = kernel_of(dataclasses.replace(node, definition=_replacing(node.definition, kernel)), host)
    return _choosing(node, on_host, on_gpu)


def _choosing(node: Node, on_host: BoundKernel, on_gpu: BoundKernel) -> BoundKernel:
    """Empty arrays are left to NumPy, since the two libraries differ most over those."""
    moves = _moves(node)
    kept = [
        dtype.is_ref or dtype is dtypes.resource
        for dtype in node.definition.signature.input_dtypes(node.attrs)
    ]
    is_stateful, makes_floats = node.definition.stateful, any(dtype.kind == "f" for dtype in node.dtypes)
    first_data = moves.index(upload) if upload in moves else 0

    def call(*inputs: Any) -> Sequence[Any]:
        values = [value if keep else dereferenced(value) for value, keep in zip(inputs, kept)]
        if not is_stateful and (stays_on_host(values, makes_floats) or not values[first_data].size):
            return on_host(*values)
        try:
            return on_gpu(*[value if keep else move(value) for value, keep, move in zip(values, kept, moves)])
        except Declined:
            return on_host(*values)

    return call


def stays_on_host(inputs: Sequence[Any], makes_floats: bool) -> bool:
    """Whether a node works on the host's values alone, and they are scalars or give no floats."""
    return not any(is_on_gpu(value) or (makes_floats and value.ndim) for value in inputs)


def _run_on_host(kernel: BoundKernel, node: Node, *inputs: Any) -> list[Any]:
    """Runs the NumPy kernel. A variable that it changes comes to the host meanwhile."""
    cell = variable_in(inputs[0]) if node.definition.writes else None
    if cell is None:
        return [settled(value) for value in kernel(*[download(dereferenced(value)) for value in inputs])]
    with cell.lock:
        cell.value = download(cell.value)
        try:
            return list(kernel(inputs[0], *[download(dereferenced(value)) for value in inputs[1:]]))
        finally:
            move_to_gpu(cell)


def variable_in(value: Any) -> Cell | None:
    item = value.item() if type(value) is not Cell and value.dtype.hasobject else value
    return item if type(item) is Cell else None


def move_to_gpu(cell: Cell) -> None:
    """Only variables of floats go: a step counter is of more use on the host."""
    if cell.value is not None and cell.value.dtype.kind == "f":
        cell.value = upload(cell.value)


def _remembering(constant: BoundKernel) -> BoundKernel:
    return functools.cache(lambda: [settled(value) for value in constant()])


def _as_it_is(value: Any) -> Any:
    return value


def _names(node: Node) -> list[str]:
    return [arg.name for arg in node.definition.signature.inputs for _ in range(arg.count(node.attrs))]


def _moves(node: Node) -> list[Callable[[Any], Any]]:
    """What takes each input to where the node's GPU kernel wants it."""
    inputs = [arg for arg in node.definition.signature.inputs for _ in range(arg.count(node.attrs))]
    if is_traced(node):  # A launch uploads what it needs.
        return [download if arg.name == "indices" else _as_it_is for arg in inputs]
    return [upload if _is_data(node.type, arg) else download for arg in inputs]


def _is_data(op_type: str, arg: Arg) -> bool:
    """Whether an input is something to compute with, and not a shape, an axis or an index."""
    if op_type in formulas.DISTRIBUTIONS or arg.name == "flow_in":
        return False
    return arg.type_attr in _DATA_TYPES or arg.dtype in (dtypes.float32, dtypes.bool)


def _replacing(definition: OpDef, kernel: Callable[..., Any]) -> OpDef:
    replacement = copy.copy(definition)
    replacement.kernel = kernel
    return replacement


def _traced_kernel(node: Node) -> Callable[..., Any]:
    """A kernel that launches the node's formula: on its inputs, on whole variables, or on some rows."""
    dense = formulas.formula_op(node.definition) or node.definition
    formula = formulas.formula_of(dense, node.attrs)
    if not dense.writes:
        return _computing(formula)
    update = _replacing(dense, lambda *inputs: evaluate(formula, inputs))
    names = _names(node)
    if "indices" not in names:
        return lambda *inputs: variants.on_whole(update, list(inputs))
    at = names.index("indices")

    def on_rows(*inputs: Any) -> None:
        variants.on_rows(update, inputs[at], [*inputs[:at], *inputs[at + 1 :]])

    return on_rows


def _computing(formula: Formula) -> Callable[..., Any]:
    def kernel(*inputs: Any) -> Any:
        results = evaluate(
            formula, [x for item in inputs for x in (item if isinstance(item, list) else [item])]
        )
        return results if len(results) > 1 else results[0]

    return kernel


def _skipping_padding(node: Node, host: Host) -> BoundKernel:
    """An update whose rows `pad_distinct_rows` has padded, under a negative index."""
    definition, attrs = node.definition.variant_of or node.definition, node.attrs | {"_skips_padding": False}
    update = kernel_for(dataclasses.replace(node, definition=definition, attrs=attrs), host)
    names = _names(node)

    def call(*inputs: Any) -> Sequence[Any]:
        count = int((inputs[names.index("indices")] >= 0).sum())
        return update(
            *[x[:count] if name in ("indices", "grad", "updates") else x for name, x in zip(names, inputs)]
        )

    return call
