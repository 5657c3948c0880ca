"""`tensorglass map`: each layer and module, its job and what it imports, read from the source."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tensorglass.glass.answer import terminal
from tensorglass.glass.chains.names import PACKAGE

_COUNTERPART = "In TensorFlow: "  # starts a line of a layer's docstring


@dataclasses.dataclass
class Part:
    """A module, or a package with its `parts`."""

    name: str
    path: str
    job: str
    counterpart: str
    lines: int
    imports: list[str]  # the other layers that it uses
    parts: list[Part]

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def survey(path: Path) -> Part:
    name = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
    source = (path / "__init__.py" if path.is_dir() else path).read_bytes()
    syntax = ast.parse(source)
    job, *more = (ast.get_docstring(syntax) or "").splitlines() or [""]
    counterpart = next(
        (line.removeprefix(_COUNTERPART) for line in more if line.startswith(_COUNTERPART)), ""
    )
    parts = [survey(child) for child in _children(path)] if path.is_dir() else []
    imports = {*_layers_imported(syntax), *(layer for part in parts for layer in part.imports)}
    lines = source.count(b"\n") + sum(part.lines for part in parts)
    return Part(name, str(path), job, counterpart, lines, sorted(imports - {name.partition(".")[0]}), parts)


def _children(folder: Path) -> list[Path]:
    is_code = [path for path in folder.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists()]
    return sorted(path for path in is_code if not path.name.startswith("__"))


def _layers_imported(syntax: ast.Module) -> Iterator[str]:
    for node in ast.walk(syntax):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("tensorglass"):
            paths = [f"{node.module}.{alias.name}".split(".") for alias in node.names]
            yield from (path[1] for path in paths if (PACKAGE / path[1]).is_dir())


def layers() -> list[Part]:
    """The layers, lowest first: each imports only those before it."""
    waiting, ordered = [survey(folder) for folder in _children(PACKAGE)], list[Part]()
    while waiting:
        placed = {layer.name for layer in ordered}
        ordered.append(min(waiting, key=lambda layer: len(set(layer.imports) - placed)))
        waiting.remove(ordered[-1])
    return ordered


def show(parts: list[Part], depth: int) -> None:
    from rich.text import Text
    from rich.tree import Tree

    def add(tree: Tree, part: Part, levels: int) -> None:
        is_layer = "." not in part.name
        label = Text.assemble(
            (part.name.rpartition(".")[2], "bold green" if is_layer else "cyan"), "  ", part.job
        )
        facts = [f"{part.lines:,} lines"] + [f"imports {', '.join(part.imports)}"] * bool(part.imports)
        facts += [f"in TensorFlow: {part.counterpart}"] * bool(part.counterpart)
        branch = tree.add(label.append(("\n" if is_layer else "  ") + "; ".join(facts), "dim"))
        for inner in part.parts if levels > 1 else ():
            add(branch, inner, levels - 1)

    root = Tree(str(PACKAGE), guide_style="dim")
    for part in parts:
        add(root, part, depth)
    terminal().print(root)
