"""What `where` finds, about tensorglass or about TensorFlow: its JSON form, and its form for a person."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text
    from rich.tree import Tree

OPS_IN_FULL = 4  # further ops get one line each
LISTED_NAMES = 12
EXCERPT_LINES = 30


@dataclass
class Hop:
    """One place on the way from a name to the arithmetic."""

    role: str  # python, wrapper, op, registration, kernel, functor, gradient or xla
    path: str  # relative to the answer's root, or absolute
    line: int
    op: str | None = None  # hops without an op form the chain of Python definitions
    device: str | None = None
    symbol: str | None = None
    types: dict[str, list[str]] | None = None
    built: bool = True  # whether a stock build includes it
    end_line: int | None = None
    note: str | None = None
    url: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The fields that say something; `Hop(**fields)` is the inverse."""
        return {name: value for name, value in vars(self).items() if value is not None and value is not True}


@dataclass
class Answer:
    """Everything found for one query. It is false when the name is unknown."""

    query: str
    ops: list[str] = field(default_factory=list)  # the most direct first
    hops: list[Hop] = field(default_factory=list)
    kind: str = "symbol"  # symbol, op, module or place
    callers: list[str] = field(default_factory=list)  # public names that lead here
    notes: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)  # near names, for an unknown one
    excerpts: list[Hop] = field(default_factory=list)  # hops whose source is shown, `line` to `end_line`
    root: Path = Path()

    def __bool__(self) -> bool:
        return bool(self.ops or self.hops)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        extras = {"callers": self.callers, "notes": self.notes, "suggestions": self.suggestions}
        return {
            "query": self.query,
            "kind": self.kind,
            "ops": self.ops,
            "hops": [hop.to_dict() for hop in self.hops],
        } | {name: value for name, value in extras.items() if value}

    def show(self, console: Console | None = None) -> None:
        """Print the hops as a tree, then the excerpts and the notes."""
        console = console or terminal()
        for part in _parts(self, console.is_terminal):
            console.print(part)


def terminal() -> Console:
    """A console for standard output that takes all text literally."""
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, 200)  # a pipe has no width, and a folded path cannot be grepped
    return console


def printable(text: str) -> str:
    """`text` without the control characters by which a file could steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def listing(names: list[str], limit: int = LISTED_NAMES) -> str:
    """The first few names, and a count of the rest."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def _text(*pieces: tuple[str | None, str]) -> Text:
    from rich.text import Text

    return Text("  ").join(Text(printable(words), style) for words, style in pieces if words)


def _parts(answer: Answer, in_colour: bool) -> Iterator[RenderableType]:
    if answer:
        yield _tree(answer)
    else:
        yield _text((f"Nothing found for {answer.query}.", "bold"))
    for hop in answer.excerpts:
        yield ""
        yield _text((hop.symbol, "bold"), (f"{hop.path}:{hop.line}", "cyan"))
        yield _excerpt(answer.root / hop.path, hop, in_colour)
    lists = {"Reached from": answer.callers, "Nearest names": answer.suggestions}
    notes = [f"{title}: {listing(names)}" for title, names in lists.items() if names] + answer.notes
    if answer and notes:
        yield ""
    yield from (_text((note, "")) for note in notes)


def _tree(answer: Answer) -> Tree:
    from rich.tree import Tree

    tree = Tree(_text((answer.query, "bold")), guide_style="dim")
    chain = [hop for hop in answer.hops if hop.op is None]
    for hop in chain[:LISTED_NAMES]:
        tree.add(_hop_line(hop))
    if len(chain) > LISTED_NAMES:
        tree.add(_text((f"and {len(chain) - LISTED_NAMES} more definitions on the way", "dim")))
    for position, op in enumerate(answer.ops):
        hops = [hop for hop in answer.hops if hop.op == op]
        if position < OPS_IN_FULL:
            _add_op(tree.add(_text((op, "bold green"))), hops)
        else:
            place = next((f"{hop.path}:{hop.line}" for hop in hops if hop.role == "op"), None)
            tree.add(_text((op, "green"), (place, "cyan")))
    return tree


def _add_op(branch: Tree, hops: list[Hop]) -> None:
    """Add an op's hops, with a branch for each device that has more than a registration to show."""
    detailed = {hop.device for hop in hops if hop.device and hop.role != "registration"}
    devices: dict[str | None, Tree] = {None: branch}
    others = []
    for hop in hops:
        if detailed and hop.device and not (hop.device in detailed and hop.built):
            others.append(hop.device if hop.built else f"{hop.device} (not in a stock build)")
            continue
        if hop.device not in devices:
            devices[hop.device] = branch.add(_text((hop.device, "bold yellow")))
        devices[hop.device].add(_hop_line(hop))
    if others:
        branch.add(_text(("also registered for " + ", ".join(dict.fromkeys(others)), "dim")))


def _hop_line(hop: Hop) -> Text:
    types = "; ".join(f"{attr}: {' '.join(names)}" for attr, names in (hop.types or {}).items())
    return _text(
        (f"{hop.role:<12}", "magenta"),
        (hop.url or f"{hop.path}:{hop.line}", "cyan"),
        (hop.symbol, ""),
        (types, "dim"),
        (hop.note, "dim italic"),
        (None if hop.built else "not in a stock build", "dim italic"),
    )


def _excerpt(file: Path, hop: Hop, in_colour: bool) -> RenderableType:
    from rich.console import Group
    from rich.syntax import Syntax

    lines = file.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    lines = lines[hop.line - 1 : hop.end_line or hop.line]
    code = Syntax(
        printable("\n".join(lines[:EXCERPT_LINES])),
        "text" if not in_colour else "python" if file.suffix == ".py" else "cpp",
        theme="ansi_dark",
        line_numbers=True,
        start_line=hop.line,
    )
    rest = len(lines) - EXCERPT_LINES
    return Group(code, _text((f"  ... {rest} more lines", "dim"))) if rest > 0 else code
