"""Follow a name to the lines that compute it."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name")
    parser.add_argument("--source", type=Path, metavar="DIR", required=True)


def run(args: argparse.Namespace) -> int:
    return 1
