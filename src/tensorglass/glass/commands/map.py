"""Show what each part of the source is for."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--source", type=Path, metavar="DIR", required=True)


def run(args: argparse.Namespace) -> int:
    return 1
