"""Show what each part of the source is for."""

import argparse
import json
from pathlib import Path

from tensorglass.glass.commands import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--source", type=Path, metavar="DIR", required=True, help="map the TensorFlow in DIR")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from tensorglass.glass.source.overview import survey
    from tensorglass.glass.source.tree import SourceError

    try:
        overview = survey(args.source)
    except SourceError as error:
        raise CommandError(error) from error
    if args.json:
        print(json.dumps(overview.to_dict()))
    else:
        overview.show()
    return 0
