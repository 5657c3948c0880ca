"""Tell a model file's kind, inputs, outputs and variables, and whether it can run."""

import argparse
import json

from tensorglass.glass.commands import model_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_options.add_path(parser)
    parser.add_argument("--nodes", action="store_true", help="also list every node, to choose a --fetch from")
    parser.add_argument("--json", action="store_true", help="print JSON, with the count of each op type")


def run(args: argparse.Namespace) -> int:
    from tensorglass.glass.models import report

    with model_options.reporting_faults():
        facts = report.describe(args.path, args.tags, args.nodes)
    print(json.dumps(facts, indent=2) if args.json else report.as_text(facts))
    return 0
