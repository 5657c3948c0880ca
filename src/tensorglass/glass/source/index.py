"""Opening a tree's index: built on first use, refreshed when files change, and rebuilt when damaged."""

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from tensorglass.glass.answer import Hop, printable
from tensorglass.glass.source import store
from tensorglass.glass.source.python.catalog import Catalog, call_graph
from tensorglass.glass.source.python.names import Names, Target
from tensorglass.glass.source.python.reach import CallGraph
from tensorglass.glass.source.tree import Tree
from tensorglass.runtime import collector

Result = TypeVar("Result")


class Index:
    """A tree with its records, which `indexer` describes."""

    def __init__(self, tree: Tree, records: store.Records | dict[str, Any]) -> None:
        self.tree = tree
        self.records = records
        self.ops = set(records["ops"])
        self.catalog: Catalog = records["catalog"]
        self.names = Names(records["modules"], lambda path: records[f"python/{path}"], records["generated"])

    @cached_property
    def calls(self) -> CallGraph:
        return call_graph(self.names, self.catalog)

    def python_hop(self, target: Target, role: str = "python", op: str | None = None) -> Hop:
        """The hop of a Python definition."""
        definition = self.names.definition(target)
        assert definition
        path = self.names.paths[target.module]
        return Hop(role, path, definition["line"], op, symbol=target.name, end_line=definition["end_line"])

    def op_hops(self, op: str) -> list[Hop]:
        """An op's whole trail."""
        hops = [Hop(**fields) for fields in self.records[f"op/{op}"]["hops"]]
        if op in self.catalog["gradients"]:
            hops.append(self.python_hop(Target(*self.catalog["gradients"][op]), "gradient", op))
        return hops


def consult(tree: Tree, question: Callable[[Index], Result]) -> Result:
    """Put a question to an up-to-date index. Damage shows only when a record is read, hence the callback."""
    file = store.cache_file(tree.package)
    if file.exists():
        try:
            records = store.Records(file)
            if records["indexer"] == _indexer_stamp():
                is_fresh = records["stamps"] == tree.files
                return question(Index(tree, records if is_fresh else _build(tree, file, records)))
        except store.DamagedIndexError:
            _tell("The saved index is damaged; building it again.")
    return question(Index(tree, _build(tree, file, None)))


def _indexer_stamp() -> int:
    """Changes with this package's code, since older code may have written other records."""
    return sum(file.stat().st_mtime_ns for file in Path(__file__).parent.rglob("*.py"))


def _build(tree: Tree, file: Path, previous: store.Records | None) -> dict[str, Any]:
    from tensorglass.glass.source.indexer import build_records

    _tell(f"{'Refreshing the index of' if previous else 'Indexing'} {tree.folder}")
    with collector.paused():  # millions of syntax nodes would set off collections that find nothing
        records = build_records(tree, previous, _track)
    records["indexer"] = _indexer_stamp()
    for path, reason in records["skipped"].items():
        _tell(f"Skipped {tree.shown(path)}: {reason}")
    try:
        store.save(file, records)
    except OSError as error:
        _tell(f"The index cannot be kept in {file.parent}: {error.strerror}")
    return records


def _track(items: list[str], title: str) -> Iterable[str]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, title, console=console, transient=True) if console.is_terminal else items


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr)
