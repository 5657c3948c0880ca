"""`glass.load`: any model file as a function from arrays to arrays."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from tensorglass.api.saving import freezing, graph_util, meta_graph
from tensorglass.formats import files
from tensorglass.glass.models import guessing, safety
from tensorglass.glass.models.contents import FROZEN_INIT_OP, Contents, Signature, tensor_name
from tensorglass.glass.models.excerpt import excerpt, imported
from tensorglass.glass.models.locate import ModelError
from tensorglass.graph import errors, registry
from tensorglass.graph.tensor import Tensor
from tensorglass.runtime.session import Session


def load(
    path: files.Path,
    signature: str | None = None,
    *,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    tags: Iterable[str] | None = None,
    allow_python: bool = False,
    allow_files: bool = False,
) -> "Model":
    """Opens a SavedModel, a checkpoint with its meta graph, or a frozen graph, ready to call.

    `inputs` and `outputs` name tensors to use in place of the `signature`'s. A model that would call Python,
    or touch files outside its own folder, is refused unless that is allowed here.
    """
    contents = Contents(path, tags)
    if contents.location.graph_file is None:
        raise ModelError(
            f"{contents.location.prefix} holds values but no graph: there is no .meta file beside it"
        )
    return Model(contents, contents.signature(signature, inputs, outputs), allow_python, allow_files)


class Model:
    """A loaded model. Call it with its one input, a dict of inputs, or keywords; it returns a dict.

    `inputs` and `outputs` hold the tensors by those keys, and `session` is open for anything else.
    """

    def __init__(
        self, contents: Contents, signature: Signature, allow_python: bool, allow_files: bool
    ) -> None:
        self._contents, self.path = contents, contents.location.graph_file
        self._graph_def, placeholders = excerpt(contents, signature)
        safety.check(list(meta_graph.all_nodes(self._graph_def)), allow_python, allow_files)
        confined = self._graph_def if allow_files else copy.copy(self._graph_def)
        checks = [] if allow_files else safety.confine(confined, contents.location.folder)
        self.graph = imported(confined, contents)
        self.inputs = {key: self._tensor(placeholders[name]) for key, name in signature.inputs.items()}
        self.outputs = {
            key: self._tensor(placeholders.get(name, name)) for key, name in signature.outputs.items()
        }
        self.session = Session(graph=self.graph)
        for_outputs = graph_util.needed_names(confined.node, [one.op.name for one in self.outputs.values()])
        self._prepare([name for name in checks if name in for_outputs and _is_known_now(confined, name)])

    def _tensor(self, name: str) -> Tensor:
        try:
            return self.graph.get_tensor_by_name(name)
        except KeyError as error:
            raise ModelError(error.args[0]) from None

    def _prepare(self, checks: list[str]) -> None:
        """Checks the paths that are known already, restores the variables, and fills the tables."""
        contents, saver_def = self._contents, self._contents.meta_graph.saver_def
        if checks:
            self._run(checks)
        if any(node.op in graph_util.VARIABLE_OPS for node in self._graph_def.node):
            if not ((prefix := contents.location.prefix) and saver_def.restore_op_name):
                raise ModelError(f"{self.path} has variables, but no checkpoint with their values")
            self._run(saver_def.restore_op_name, {saver_def.filename_tensor_name: os.fsencode(prefix)})
        if contents.init_op:
            self._run(contents.init_op)

    def _run(self, fetches: Any, feeds: Any = None) -> Any:
        try:
            return self.session.run(fetches, feeds)
        except errors.PermissionDeniedError as error:
            if error.op is not None and error.op.type == safety.ConfinePaths.name:
                raise safety.UnsafeModelError(error.message) from None
            raise

    def __call__(self, inputs: Any = None, /, **keywords: Any) -> dict[str, Any]:
        if inputs is not None:
            keywords = {
                **(inputs if isinstance(inputs, Mapping) else {self._only_input(): inputs}),
                **keywords,
            }
        feeds = {self._input(key): _feedable(key, value, self._input(key)) for key, value in keywords.items()}
        if absent := [key for key in self.required_inputs if self.inputs[key] not in feeds]:
            raise ModelError(f"the model needs a value for {', '.join(absent)}")
        return self._run(self.outputs, feeds)

    @property
    def required_inputs(self) -> list[str]:
        """The inputs that have no default value."""
        return [key for key, tensor in self.inputs.items() if tensor.op.type != "PlaceholderWithDefault"]

    def _only_input(self) -> str:
        keys = self.required_inputs or list(self.inputs)
        if len(keys) != 1:
            raise ModelError(f"give each input by name; the model takes {', '.join(self.inputs) or 'none'}")
        return keys[0]

    def _input(self, key: str) -> Tensor:
        by_name = {tensor.name: tensor for tensor in self.inputs.values()}
        tensor = self.inputs.get(key, by_name.get(tensor_name(key)))
        if tensor is None:
            raise ModelError(f"the model has no input {key}; it takes {', '.join(self.inputs) or 'none'}")
        return tensor

    def freeze(self) -> Any:
        """The model as one GraphDef. If it has lookup tables, the op `init_all_tables` fills them."""
        graph_def = copy.copy(self._graph_def)
        kept = [tensor.op.name for tensor in (*self.outputs.values(), *self.inputs.values())]
        if (init_op := self._contents.init_op) and _uses_tables(graph_def, init_op):
            if all(node.name != FROZEN_INIT_OP for node in graph_def.node):
                graph_def.node.add(name=FROZEN_INIT_OP, op="NoOp", input=[f"^{init_op}"])
            kept.append(FROZEN_INIT_OP)
        frozen = freezing.convert_variables_to_constants(self.session, graph_def, kept)
        for node in meta_graph.all_nodes(frozen):
            if guessing.changes_a_variable(node):
                raise ModelError(f"these outputs cannot be frozen: '{node.name}' changes a variable")
        return frozen

    def close(self) -> None:
        self.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _feedable(key: str, value: Any, tensor: Tensor) -> np.ndarray:
    """A session would cut 1.5 to 1 without a word."""
    dtype = tensor.dtype.base_dtype
    array = np.asarray(value, object if dtype.kind == "s" else None)
    if dtype.kind != "s":
        exact = array.dtype.kind in "biufc" and (
            dtype.kind in "fc" or np.array_equal(array, array.astype(dtype.numpy))
        )
        if not exact or (array.dtype.kind == "c" and dtype.kind != "c"):
            raise ModelError(
                f"the input {key} is {dtype.name}, which cannot hold these values of {array.dtype}"
            )
    elif not all(isinstance(item, str | bytes) for item in array.flat):
        raise ModelError(f"the input {key} takes strings")
    if not tensor.shape.is_compatible_with(array.shape):
        raise ModelError(f"the input {key} has shape {tensor.shape}, not {array.shape}")
    return array


def _uses_tables(graph_def: Any, name: str) -> bool:
    needed = graph_util.needed_names(graph_def.node, [name])
    return any("Table" in node.op for node in graph_def.node if node.name in needed)


def _is_known_now(graph_def: Any, name: str) -> bool:
    """Whether a node can be computed before the model has inputs or variables."""
    needed = graph_util.needed_names(graph_def.node, [name]) - {name}
    ops = {node.op for node in graph_def.node if node.name in needed}
    return all(op in registry.OPS and not registry.OPS[op].stateful for op in ops) and ops.isdisjoint(
        [*graph_util.PLACEHOLDERS, "Switch", "Enter"]
    )
