"""Write a model as one GraphDef, with its variables as constants."""

import argparse
import os

from tensorglass.glass.commands import CommandError, model_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_options.add_loading(parser)
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE", help="a .pb file, or .pbtxt for text"
    )


def run(args: argparse.Namespace) -> int:
    from tensorglass.formats import messages

    with model_options.reporting_faults(), model_options.load(args) as model:
        if os.path.exists(args.output) and os.path.samefile(args.output, model.path):
            raise CommandError(f"{args.output} is the model itself; write the frozen graph to another file")
        frozen = model.freeze()
        messages.write(args.output, frozen, as_text=args.output.endswith(".pbtxt"))
    print(f"wrote {len(frozen.node)} nodes to {args.output}")
    for side, tensors in ("input", model.inputs), ("output", model.outputs):
        for tensor in tensors.values():
            print(f"  {side} {tensor.name}")
    return 0
