"""Show what each part of the source is for."""

import argparse
import json
from pathlib import Path

from tensorglass.glass.commands import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument(
        "layer", nargs="?", metavar="LAYER", help="list every module of one layer, such as runtime"
    )
    subject.add_argument(
        "--source", type=Path, metavar="DIR", help="map the TensorFlow in DIR, not tensorglass"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    (_map_tensorflow if args.source else _map_tensorglass)(args)
    return 0


def _map_tensorglass(args: argparse.Namespace) -> None:
    from tensorglass.glass import layout

    layers = layout.layers()
    chosen = [layer for layer in layers if args.layer in (None, layer.name)]
    if not chosen:
        raise CommandError(f"the layers are {', '.join(layer.name for layer in layers)}")
    if args.json:
        print(json.dumps({"layers": [layer.to_dict() for layer in chosen]}))
    else:
        layout.show(chosen, depth=9 if args.layer else 2)


def _map_tensorflow(args: argparse.Namespace) -> None:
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
