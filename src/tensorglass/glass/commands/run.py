"""Run a TensorFlow 1 program, unmodified."""

import argparse
import os

from tensorglass.glass.commands import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--patch", action="append", default=[], metavar="FILE", help="apply the patches in FILE"
    )
    parser.add_argument(
        "--no-old-names", action="store_true", help="do not restore np.int, np.float and the like"
    )
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="SCRIPT is a module, as in python -m"
    )
    parser.add_argument(
        "program", nargs=argparse.PARSER, metavar="SCRIPT", help="the program and its arguments"
    )


def run(args: argparse.Namespace) -> int:
    from tensorglass.glass import launch

    script, *arguments = args.program
    for path in args.patch + ([] if args.is_module else [script]):
        if not os.path.exists(path):
            raise CommandError(f"there is no file {path}")
    try:
        launch.install(not args.no_old_names, args.patch)
        (launch.run_module if args.is_module else launch.run_script)(script, arguments)
    except BaseException:
        launch.hide_launcher_frames()
        raise
    return 0
