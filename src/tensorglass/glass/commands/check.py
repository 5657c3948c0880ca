"""List the TensorFlow names that a program uses and tensorglass lacks, without running it."""

import argparse
import json
from pathlib import Path

from tensorglass.glass.commands import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a repository, a Python file or a notebook")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.epilog = "The exit status is 1 if a name is lacking that TensorFlow 1.15 has or may have."


def run(args: argparse.Namespace) -> int:
    from tensorglass.glass.compatibility import report

    if not args.path.exists():
        raise CommandError(f"there is no file or folder {args.path}")
    found = report.check(args.path)
    if not found["files"]:
        raise CommandError(f"{args.path} holds no Python files or notebooks")
    print(json.dumps(found, indent=2) if args.json else report.as_text(found))
    return 1 if report.lacking(found) else 0
