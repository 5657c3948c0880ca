"""The `tensorglass` command: a table of subcommands, each a module in `commands`."""

import argparse
import sys
from collections.abc import Sequence

from tensorglass.glass.commands import (
    CommandError,
    check,
    explain,
    freeze,
    inspect,
    map,
    patch,
    predict,
    run,
    where,
)

COMMANDS = {
    "run": run,
    "check": check,
    "inspect": inspect,
    "predict": predict,
    "freeze": freeze,
    "where": where,
    "patch": patch,
    "explain": explain,
    "map": map,
}


def build_parser() -> argparse.ArgumentParser:
    """The parser of every subcommand. A module's docstring is its line of help."""
    parser = argparse.ArgumentParser(prog="tensorglass", description="TensorFlow that you can see through.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        module.add_arguments(subparsers.add_parser(name, help=module.__doc__, description=module.__doc__))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return its exit status."""
    args = build_parser().parse_args(argv)
    try:
        return COMMANDS[args.command].run(args)
    except CommandError as error:
        print(f"tensorglass {args.command}: {error}", file=sys.stderr)
        return 2
