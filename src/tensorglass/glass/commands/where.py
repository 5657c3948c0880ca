"""Follow a name to the lines that compute it."""

import argparse
import json
from pathlib import Path

from tensorglass.glass.commands import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument(
        "name", nargs="?", metavar="NAME", help="tf.matmul, Tile, gen_nn_ops.conv2d, a class or PATH:LINE"
    )
    subject.add_argument("--all", action="store_true", help="every op and public name, as lines of JSON")
    parser.add_argument(
        "--source", type=Path, metavar="DIR", required=True, help="trace the TensorFlow in DIR"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--links", action="store_true", help="with --source: give GitHub permalinks")


def run(args: argparse.Namespace) -> int:
    from tensorglass.glass.source.trace import trace, trace_all
    from tensorglass.glass.source.tree import SourceError

    try:
        answers = (
            trace_all(args.source, args.links) if args.all else [trace(args.name, args.source, args.links)]
        )
    except SourceError as error:
        raise CommandError(error) from error
    for answer in answers:
        if args.json or args.all:
            print(json.dumps(answer.to_dict()))
        else:
            answer.show()
    return 0 if any(answers) else 1
