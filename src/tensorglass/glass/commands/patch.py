"""Write an op's kernel as a file to edit, for `run --patch`."""

import argparse
import sys
from pathlib import Path

from tensorglass.glass.commands import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="an op such as ApplyAdadelta, or a name such as tf.tanh")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="a new file (default: print it)")


def run(args: argparse.Namespace) -> int:
    from tensorglass.glass.patch_file import patch_source
    from tensorglass.glass.patching import find_op

    try:
        definition = find_op(args.name)
    except LookupError as error:
        print(f"tensorglass patch: {error}", file=sys.stderr)
        return 1
    definition = definition.variant_of or definition
    if args.output is None:
        print(patch_source(definition), end="")
        return 0
    try:
        with args.output.open("x", encoding="utf-8") as file:  # never over someone's edits
            file.write(patch_source(definition))
    except OSError as error:
        raise CommandError(f"cannot write {args.output}: {error.strerror}") from error
    print(f"Wrote the kernel of {definition.name} to {args.output}")
    return 0
