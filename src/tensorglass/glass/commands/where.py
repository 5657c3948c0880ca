"""Follow a name to the lines that compute it."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tensorglass.glass.commands import CommandError
from tensorglass.runtime import collector

if TYPE_CHECKING:
    from tensorglass.glass.answer import Answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "name",
        nargs="?",
        metavar="NAME",
        help="tf.matmul, Tile, gen_nn_ops.conv2d, a class or an operator; with --source, also PATH:LINE",
    )
    subject.add_argument("--all", action="store_true", help="every op and public name, as lines of JSON")
    target = parser.add_mutually_exclusive_group()
    target.add_argument(
        "--source", type=Path, metavar="DIR", help="trace the TensorFlow in DIR, not tensorglass"
    )
    target.add_argument("--emit", choices=["llvm", "asm", "ptx"], help="print only the op's generated code")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--links", action="store_true", help="with --source: give GitHub permalinks")


@collector.paused()  # Modules and syntax trees are many objects, and none is garbage.
def run(args: argparse.Namespace) -> int:
    if args.links and not args.source:
        raise CommandError("--links needs --source")
    answers = list(_in_tensorflow(args) if args.source else _in_tensorglass(args))
    for answer in answers:
        if args.emit and answer:
            print(_generated_code(answer, args.emit))
        elif args.json or args.all:
            print(json.dumps(answer.to_dict()))
        else:
            answer.show()
    return 0 if any(answers) else 1


def _in_tensorglass(args: argparse.Namespace) -> Iterable[Answer]:
    from tensorglass.glass.chains import names
    from tensorglass.glass.chains.answers import where
    from tensorglass.graph.registry import all_ops

    return map(where, [*all_ops(), *names.public_names()] if args.all else [args.name])


def _in_tensorflow(args: argparse.Namespace) -> Iterable[Answer]:
    from tensorglass.glass.chains.answers import counterparts
    from tensorglass.glass.source.trace import trace, trace_all
    from tensorglass.glass.source.tree import SourceError

    try:
        if args.all:
            return trace_all(args.source, args.links)
        answer = trace(args.name, args.source, args.links)
    except SourceError as error:
        raise CommandError(error) from error
    if not args.json:
        answer.notes += counterparts(answer.ops)
    return [answer]


def _generated_code(answer: Answer, language: str) -> str:
    from tensorglass.graph.registry import lookup
    from tensorglass.runtime.compiled.listing import generated_code

    if not answer.ops:
        raise CommandError(f"{answer.query} builds no op")
    try:
        return generated_code(lookup(answer.ops[0]), language)
    except (ValueError, FileNotFoundError) as error:
        raise CommandError(error) from error
