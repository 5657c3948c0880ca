"""What a model's files hold, read without running anything."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tensorglass import proto
from tensorglass.api.saving import graph_util, meta_graph
from tensorglass.api.saving.graph_util import PLACEHOLDERS
from tensorglass.api.saving.saved_model import constants, loader, signatures
from tensorglass.formats import files, messages
from tensorglass.formats.kinds import Kind
from tensorglass.glass.models import guessing
from tensorglass.glass.models.locate import ModelError, locate
from tensorglass.graph import registry

FROZEN_INIT_OP = "init_all_tables"  # by convention, what fills the tables of a frozen graph


class Signature(NamedTuple):
    """The tensors to feed and to fetch, by the names that a caller uses."""

    inputs: dict[str, str]
    outputs: dict[str, str]


def tensor_name(reference: str) -> str:
    return reference if ":" in reference else reference + ":0"


class Contents:
    """A model's graph and the steps that ready it, in one form whatever kind of files they came from."""

    def __init__(self, path: files.Path, tags: Iterable[str] | None = None) -> None:
        self.location = location = locate(path)
        self.tag_sets: list[list[str]] = []
        self.meta_graph = proto.MetaGraphDef()
        if location.graph_file is not None:
            message = messages.read(location.graph_file, location.kind)
            if location.kind is Kind.SAVED_MODEL:
                self.tag_sets = [sorted(one.meta_info_def.tags) for one in message.meta_graphs]
                message = self._choose_graph(message, tags)
            self.meta_graph = (
                proto.MetaGraphDef(graph_def=message) if location.kind is Kind.GRAPH else message
            )
        self.graph_def = self.meta_graph.graph_def
        self.nodes = {node.name: node for node in self.graph_def.node}

    def _choose_graph(self, saved_model: Any, tags: Iterable[str] | None) -> Any:
        if tags is None:
            tags = [constants.SERVING] if [constants.SERVING] in self.tag_sets else self.tag_sets[0]
        try:
            return loader.tagged(saved_model, tags)
        except RuntimeError as error:
            raise ModelError(error) from None

    @property
    def init_op(self) -> str | None:
        if self.location.kind is Kind.SAVED_MODEL:
            return loader.init_op_name(self.meta_graph)
        return FROZEN_INIT_OP if FROZEN_INIT_OP in self.nodes else None

    @property
    def signatures(self) -> dict[str, Signature]:
        """Those that the file states."""
        stated = self.meta_graph.signature_def
        return {
            name: Signature(_flattened(stated[name].inputs), _flattened(stated[name].outputs))
            for name in sorted(stated)
            if not name.startswith("__")
        }

    def signature(
        self,
        name: str | None = None,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
    ) -> Signature:
        """The signature called `name`, or the default one. `inputs` and `outputs` replace its two sides.

        A graph that states none gives the results that nothing uses, from the placeholders that they need.
        """
        stated = self._stated_signature(name, required=not outputs)
        fetched = self._named(outputs, stated.outputs) if outputs else stated.outputs
        fetched = fetched or self._named(guessing.unused_results(self.nodes), {})
        if not fetched:
            raise ModelError("it is not clear what this graph computes; name the outputs")
        fed = self._named(inputs, stated.inputs) if inputs else stated.inputs
        needed = self.needed_for(fetched.values(), fed.values())
        if not inputs and outputs:
            fed = {key: tensor for key, tensor in fed.items() if graph_util.node_name(tensor) in needed}
        if inputs or outputs or not stated.outputs:
            free = [name for name in self.nodes if name in needed and self.nodes[name].op in PLACEHOLDERS]
            fed = fed | {name: tensor_name(name) for name in free if tensor_name(name) not in fed.values()}
        return Signature(fed, fetched)

    def _stated_signature(self, name: str | None, required: bool) -> Signature:
        stated = self.signatures
        if name is None:
            name = next(iter(stated)) if len(stated) == 1 else constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY
            if name not in stated and not (stated and required):
                return Signature({}, {})
        if name not in stated:
            raise ModelError(f"there is no signature {name}; the model has {', '.join(stated) or 'none'}")
        return stated[name]

    def _named(self, names: Iterable[str], known: Mapping[str, str]) -> dict[str, str]:
        tensors = {name: known.get(name) or tensor_name(name) for name in names}
        if absent := [name for name in tensors if graph_util.node_name(tensors[name]) not in self.nodes]:
            raise ModelError(f"the graph has no tensor {', '.join(absent)}")
        return tensors

    def needed_for(self, outputs: Iterable[str], inputs: Iterable[str] = ()) -> set[str]:
        """The nodes that computing `outputs` involves, when `inputs` are fed."""
        fed = set(inputs)
        needed, pending = set(), list(outputs)
        while pending:
            reference = pending.pop()
            name = graph_util.node_name(reference)
            if name in self.nodes and name not in needed:
                needed.add(name)
                pending += [] if tensor_name(reference) in fed else self.nodes[name].input
        return needed

    def missing_ops(self) -> list[str]:
        """The op types, in the graph or its functions, that cannot run here."""
        functions, ops = {one.signature.name for one in self.graph_def.library.function}, registry.all_ops()
        used = {node.op for node in meta_graph.all_nodes(self.graph_def)} - functions
        return sorted(op for op in used if op not in ops or not ops[op].implemented)


def _flattened(infos: Mapping[str, Any]) -> dict[str, str]:
    """A sparse tensor is passed as its three parts."""
    flat: dict[str, str] = {}
    for key in sorted(infos):
        names = signatures.tensor_names(infos[key])
        parts = signatures.SPARSE_PARTS if infos[key].HasField("coo_sparse") else range(len(names))
        flat |= {key if len(names) == 1 else f"{key}/{part}": name for part, name in zip(parts, names)}
    return flat
