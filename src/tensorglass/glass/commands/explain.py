"""Explain how a saved graph would be run."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from tensorglass.glass.commands import CommandError

if TYPE_CHECKING:
    from tensorglass.glass.explanation.explanation import Explanation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE", help="a frozen graph, a meta graph or a SavedModel")
    parser.add_argument(
        "--fetch", action="append", required=True, metavar="NAME", help="a tensor or op to compute"
    )
    parser.add_argument(
        "--feed", action="append", default=[], metavar="NAME", help="a tensor that would be fed"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_picture_arguments(parser)


def add_picture_arguments(parser: argparse.ArgumentParser) -> None:
    # Made absolute at once, since a program that is being run may change the working folder.
    parser.add_argument("--html", type=_absolute, metavar="FILE", help="write the explanation as one page")
    parser.add_argument("--dot", type=_absolute, metavar="FILE", help="write the graph for Graphviz")


def _absolute(path: str) -> Path:
    return Path(path).absolute()


def write_pictures(explanation: Explanation, args: argparse.Namespace) -> None:
    try:
        if args.html:
            explanation.to_html(args.html)
        if args.dot:
            explanation.to_dot(args.dot)
    except OSError as error:
        raise CommandError(f"cannot write {error.filename}: {error.strerror}") from error


def run(args: argparse.Namespace) -> int:
    from tensorglass.glass.explanation.saved import UnknownName, explain_file
    from tensorglass.glass.models.locate import ModelError
    from tensorglass.graph.errors import OpError

    try:
        explanation = explain_file(args.path, args.fetch, args.feed)
    except UnknownName as error:
        raise SystemExit(f"tensorglass explain: {error}") from None
    except (ModelError, OpError, ValueError) as error:
        raise CommandError(getattr(error, "message", error)) from error
    print(json.dumps(explanation.to_dict()) if args.json else explanation)
    write_pictures(explanation, args)
    return 0
