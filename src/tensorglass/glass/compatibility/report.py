"""What `tensorglass check` found, as data and as text."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from tensorglass.glass.compatibility import sources
from tensorglass.glass.compatibility.uses import uses_in
from tensorglass.glass.compatibility.verdicts import Verdict, judge

Report = dict[str, Any]


def check(root: Path) -> Report:
    """The names that cannot be used in a file or under a folder, and remarks on files that did not parse."""
    paths = list(sources.files_under(root)) if root.is_dir() else [root]
    names, remarks = [], []
    for path in paths:
        pieces = sources.read(path)
        remarks += [
            {"file": str(path), "cell": one.cell, "read": one.tree is not None, "remark": one.remark}
            for one in pieces
            if one.remark
        ]
        trees = {one.cell: one.tree for one in pieces if one.tree}
        for use in uses_in(list(trees.values())):
            if verdict := judge(use.name, use.module):
                place = {"file": str(path), "cell": list(trees)[use.piece], "line": use.line}
                names.append(place | {"name": _as_written(use.name), "verdict": verdict.name.lower()})
    return {"files": len(paths), "names": names, "remarks": remarks}


def lacking(report: Report) -> set[str]:
    """The names that 1.15 has or may have. A program that uses one that it does not is often just probing."""
    return {one["name"] for one in report["names"] if one["verdict"] != "absent"}


def as_text(report: Report) -> str:
    lines = [
        f"{_place(one)}:{one['line']}: {one['name']} {Verdict[one['verdict'].upper()].value}"
        for one in report["names"]
    ]
    lines += [f"{_place(one)}: {one['remark']}" for one in report["remarks"]]
    unread = {one["file"] for one in report["remarks"] if not one["read"]}
    counts = {
        "files": report["files"],
        "not fully read": len(unread),
        "names lacking": len(lacking(report)),
        "names not in 1.15": len({one["name"] for one in report["names"]} - lacking(report)),
    }
    return "\n".join([*lines, ", ".join(f"{what}: {count}" for what, count in counts.items())])


def _as_written(name: str) -> str:
    is_public = name.startswith("tensorflow.") and name.split(".")[1] not in ("python", "core", "examples")
    return name.replace("tensorflow", "tf", 1) if is_public else name


def _place(entry: dict[str, Any]) -> str:
    file = entry["file"] if entry["file"].isprintable() else ascii(entry["file"])
    return file if entry["cell"] is None else f"{file}:cell {entry['cell']}"
