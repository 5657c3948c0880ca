"""A model is a program. This keeps one from calling Python, or from touching files outside its folder.

Ops that call Python or write files are refused before anything runs. An op that reads files may compute
their names, so a check is put in front of it, which sees each name before the op does.
"""

import os
import re
from collections.abc import Iterable
from typing import Any

from tensorglass import proto
from tensorglass.formats import files
from tensorglass.glass.models.locate import ModelError
from tensorglass.graph import errors, registry
from tensorglass.graph.notation import Array, string
from tensorglass.graph.registry import op, same_shape

_PYTHON_OPS = ("PyFunc", "PyFuncStateless", "EagerPyFunc")

# The ops that only read, with the positions of the inputs that name their files.
_READERS = {
    **dict.fromkeys(["ReadFile", "MatchingFiles", "Restore", "RestoreSlice", "RestoreV2"], (0,)),
    **dict.fromkeys(["TextLineDataset", "TFRecordDataset"], (0,)),
    **dict.fromkeys(["FixedLengthRecordDataset", "FixedLengthRecordDatasetV2"], (0,)),
    **dict.fromkeys(["InitializeTableFromTextFile", "InitializeTableFromTextFileV2"], (1,)),
}

# Any other op with an input or attr named like this is taken to use files. A reader takes them from a queue.
_NAMES_A_FILE = re.compile(r"file(name|_pattern)|_file$|path|prefix|dir(ectory)?$|uri$|^reader_handle$")


class UnsafeModelError(ModelError):
    """The model would do something that was not allowed."""


def python_ops(nodes: Iterable[Any]) -> list[str]:
    return sorted({node.op for node in nodes if node.op in _PYTHON_OPS})


def file_ops(nodes: Iterable[Any]) -> list[str]:
    """The op types that write files, or read them in a way that cannot be confined."""
    return sorted({node.op for node in nodes if node.op not in _READERS and _uses_files(node)})


def _uses_files(node: Any) -> bool:
    if node.op == "PrintV2":
        stream = node.attr.get("output_stream", proto.AttrValue())
        return stream.s.startswith(b"file:") or stream.HasField("placeholder")  # which the caller fills in
    if node.op not in registry.OPS and node.op not in registry.all_ops():
        return False  # it is a function, or it cannot run at all
    signature = registry.OPS[node.op].signature
    return any(map(_NAMES_A_FILE.search, [*(arg.name for arg in signature.inputs), *signature.attrs]))


def check(nodes: list[Any], allow_python: bool, allow_files: bool) -> None:
    """Raises UnsafeModelError unless these nodes may run."""
    if not allow_python and (found := python_ops(nodes)):
        raise UnsafeModelError(f"the model calls Python, with {', '.join(found)}; {_advice('python')}")
    if not allow_files and (found := file_ops(nodes)):
        raise UnsafeModelError(f"the model uses files, with {', '.join(found)}; {_advice('files')}")


def _advice(permission: str) -> str:
    return f"if you trust it, pass --allow-{permission} or allow_{permission}=True"


@op(stateful=True, shape=same_shape)
def ConfinePaths(paths: Array[string], *, folder: bytes) -> Array[string]:
    """Hands on paths or patterns, if all that they lead to, through links and `..`, is inside `folder`."""
    inside = os.path.join(os.fsdecode(folder), "")
    for given in map(files.local, paths.flat):
        for path in given, *files.matching(given):
            if not os.path.realpath(path).startswith(inside):
                problem = f"the model reads {path}, which is outside its folder; {_advice('files')}"
                raise errors.PermissionDeniedError.because(problem)
    return paths


def confine(graph_def: Any, folder: str) -> list[str]:
    """Puts a check before every op that reads files. Returns the names of those outside functions."""
    attrs = {"folder": proto.AttrValue(s=os.fsencode(os.path.realpath(folder)))}
    for function in graph_def.library.function:
        if function.signature.name == ConfinePaths.name:
            raise UnsafeModelError(f"the model has a function that would stand in for {ConfinePaths.name}")
        _add_checks(function.node_def, attrs, ":output:0")
    return _add_checks(graph_def.node, attrs, "")


def _add_checks(nodes: Any, attrs: dict[str, Any], output: str) -> list[str]:
    names = []
    for node in [node for node in nodes if node.op in _READERS]:
        for position in _READERS[node.op]:
            if position < len(node.input):
                names.append(
                    f"{node.name}/confined_{os.urandom(8).hex()}"
                )  # a name that no node can have taken
                nodes.add(name=names[-1], op=ConfinePaths.name, input=[node.input[position]], attr=attrs)
                node.input[position] = names[-1] + output
    return names
