"""What `tensorglass inspect` says about a path, as plain data and as text. Nothing of the model is run."""

import collections
import contextlib
import math
import os
from collections.abc import Iterable, Iterator
from typing import Any

from tensorglass.api.saving import meta_graph
from tensorglass.formats import checkpoint, events, kinds, records
from tensorglass.formats.kinds import Kind
from tensorglass.glass.models import safety
from tensorglass.glass.models.contents import Contents, Signature
from tensorglass.glass.models.excerpt import excerpt, imported
from tensorglass.glass.models.locate import ModelError
from tensorglass.graph import errors
from tensorglass.graph.graph import Graph

_KIND_NAMES = {
    Kind.SAVED_MODEL: "SavedModel",
    Kind.META_GRAPH: "meta graph",
    Kind.GRAPH: "GraphDef",
    Kind.TABLE: "checkpoint without a graph",
}
_DEFAULT = "(guessed)"  # the signature of a graph that states none


def describe(path: str, tags: Iterable[str] | None = None, with_nodes: bool = False) -> dict[str, Any]:
    """The facts about a model, a TFRecord file or an event file, ready for JSON."""
    if os.path.isfile(path) and kinds.kind_of(path) is Kind.RECORDS:
        return _describe_records(path)
    contents = Contents(path, tags)
    location, info = contents.location, contents.meta_graph.meta_info_def
    facts: dict[str, Any] = {"kind": _KIND_NAMES[location.kind], "graph": location.graph_file}
    if location.kind is Kind.META_GRAPH and location.prefix:
        facts["kind"] = "checkpoint with a meta graph"
    if location.graph_file:
        facts |= {
            "written by": info.tensorflow_version,
            "tags": contents.tag_sets,
            "nodes": len(contents.nodes),
        }
        facts |= _describe_graph(contents)
    if with_nodes:
        facts["node list"] = [[name, node.op, *node.input] for name, node in contents.nodes.items()]
    if location.prefix:
        opened = checkpoint.load(location.prefix)
        facts |= {"checkpoint": location.prefix, "checkpoint version": opened.version}
        facts["variables"] = {
            name: {"dtype": stored.dtype.name, "shape": list(stored.shape)}
            for name, stored in sorted(opened.tensors.items())
        }
    return facts


def _describe_records(path: str) -> dict[str, Any]:
    if "tfevents" not in os.path.basename(path):
        return {"kind": "TFRecord file", "records": sum(1 for _ in records.read(path))}
    tags: collections.Counter[str] = collections.Counter()
    count = 0
    for event in events.read(path):
        count += 1
        tags.update(value.tag for value in event.summary.value)
    return {"kind": "event file", "records": count, "summaries": sorted(tags)}


def _describe_graph(contents: Contents) -> dict[str, Any]:
    signatures = contents.signatures
    if not signatures:
        with contextlib.suppress(ModelError):
            signatures = {_DEFAULT: contents.signature()}
    counts = collections.Counter(node.op for node in meta_graph.all_nodes(contents.graph_def))
    return {
        "ops": dict(sorted(counts.items())),
        "ops that cannot run": contents.missing_ops(),
        "signatures": {name: _describe_signature(contents, one) for name, one in signatures.items()},
    }


def _describe_signature(contents: Contents, signature: Signature) -> dict[str, Any]:
    graph, obstacles = None, []
    placeholders: dict[str, str] = {}
    try:
        graph_def, placeholders = excerpt(contents, signature)
        nodes = list(meta_graph.all_nodes(graph_def))
        if missing := set(contents.missing_ops()) & {node.op for node in nodes}:
            obstacles.append(f"these ops cannot run: {', '.join(sorted(missing))}")
        else:
            graph = imported(graph_def, contents)
        safety.check(nodes, allow_python=False, allow_files=False)
    except (ValueError, errors.OpError) as error:
        obstacles.append(getattr(error, "message", str(error)))
    sides = {
        side: {
            key: {"tensor": name} | _type_of(graph, placeholders.get(name, name))
            for key, name in tensors.items()
        }
        for side, tensors in signature._asdict().items()
    }
    return sides | {"obstacles": obstacles}


def _type_of(graph: Graph | None, name: str) -> dict[str, Any]:
    with contextlib.suppress(KeyError, ValueError):
        if graph is not None:
            tensor = graph.get_tensor_by_name(name)
            return {"dtype": tensor.dtype.base_dtype.name, "shape": tensor.dims and list(tensor.dims)}
    return {"dtype": None, "shape": None}


def as_text(facts: dict[str, Any]) -> str:
    """The facts as lines for a terminal. Control characters in the model's names are shown, not sent."""
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in _lines(facts))


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    for key, value in facts.items():
        if key == "tags" and value:
            yield f"tags: {'; '.join(','.join(tags) for tags in value)}"
        elif key == "ops":
            missing = facts["ops that cannot run"]
            yield f"op types: {len(value)}; " + (
                f"these cannot run: {', '.join(missing)}" if missing else "all can run"
            )
        elif key == "summaries":
            yield f"summaries: {', '.join(value)}"
        elif isinstance(value, str | int) and value != "":
            yield f"{key}: {value}"
    for name, signature in facts.get("signatures", {}).items():
        yield from ["", f"signature {name}"]
        yield from _aligned(
            [side[:-1], key, *_type_text(port), "" if port["tensor"] in (key, key + ":0") else port["tensor"]]
            for side in ("inputs", "outputs")
            for key, port in signature[side].items()
        )
        yield from (f"  {obstacle}" for obstacle in signature["obstacles"])
    if nodes := facts.get("node list"):
        yield from ["", *(f"{name} = {op}({', '.join(inputs)})" for name, op, *inputs in nodes)]
    if variables := facts.get("variables"):
        count = sum(math.prod(variable["shape"]) for variable in variables.values())
        yield from ["", f"variables: {len(variables)}, with {count:,} values"]
        yield from _aligned([name, *_type_text(variable)] for name, variable in variables.items())


def _type_text(port: dict[str, Any]) -> list[str]:
    sizes = (
        ["..."] if port["shape"] is None else ["?" if size is None else str(size) for size in port["shape"]]
    )
    return [port["dtype"] or "?", f"[{', '.join(sizes)}]"]


def _aligned(table: Iterable[list[str]]) -> Iterator[str]:
    rows = list(table)
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
