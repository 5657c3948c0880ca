"""Run a model file on arrays from .npy or .npz files."""

import argparse
import os
from typing import Any

from tensorglass.glass.commands import CommandError, model_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_options.add_loading(parser)
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="NAME=FILE.npy, FILE.npy for the only input, or FILE.npz by name",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write a .npz or .npy file instead of printing"
    )


def run(args: argparse.Namespace) -> int:
    from tensorglass.glass.models import arrays

    with model_options.reporting_faults():
        unnamed, named = _read_inputs(args.inputs)
        with model_options.load(args) as model:
            outputs = model(unnamed, **named)
        if args.output:
            arrays.write(args.output, outputs)
    for name, value in {} if args.output else outputs.items():
        print(f"{name!r}:\n{value}")
    return 0


def _read_inputs(arguments: list[str]) -> tuple[Any, dict[str, Any]]:
    from tensorglass.glass.models import arrays

    inputs: dict[str, Any] = {}
    for argument in arguments:
        name, path = (
            argument.split("=", 1) if "=" in argument and not os.path.exists(argument) else ("", argument)
        )
        loaded = arrays.read(path)
        if name and isinstance(loaded, dict):
            raise CommandError(f"{path} names its own arrays, so it cannot follow {name}=")
        for key, array in loaded.items() if isinstance(loaded, dict) else [(name, loaded)]:
            if inputs.setdefault(key, array) is not array:
                raise CommandError(
                    f"{key} is given twice" if key else "with several inputs, write NAME=FILE.npy"
                )
    return inputs.pop("", None), inputs
