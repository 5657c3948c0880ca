"""Run a TensorFlow 1 program, unmodified."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator

from tensorglass.glass.commands import CommandError, explain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--patch", action="append", default=[], metavar="FILE", help="apply the patches in FILE"
    )
    parser.add_argument(
        "--explain", action="store_true", help="at the end, explain the program's busiest runs"
    )
    explain.add_picture_arguments(parser)
    parser.add_argument("--profile", action="store_true", help="at the end, print the time by op and by line")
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
    is_watched = args.explain or args.profile or args.html or args.dot
    try:
        launch.install(not args.no_old_names, args.patch)
        with _watched(args) if is_watched else contextlib.nullcontext():
            (launch.run_module if args.is_module else launch.run_script)(script, arguments)
    except BaseException:
        launch.hide_launcher_frames()
        raise
    return 0


@contextlib.contextmanager
def _watched(args: argparse.Namespace) -> Iterator[None]:
    """Reports on standard error, however the program ends, and leaves standard output to the program."""
    from tensorglass.glass.explanation.eager_calls import EagerTrace
    from tensorglass.glass.explanation.watching import Watcher

    watcher, eager_trace = Watcher(timed=args.profile), EagerTrace()
    try:
        with eager_trace if args.explain else contextlib.nullcontext():
            yield
    finally:
        explanations = watcher.explanations()
        reports = [
            f"{explanation}\n\nIt ran {runs} times." for runs, explanation in explanations if args.explain
        ]
        reports += [str(eager_trace)] if eager_trace.calls else []
        reports += [watcher.profile()] if args.profile else []
        print(*reports, sep="\n\n" + "=" * 80 + "\n", file=sys.stderr)
        if explanations:
            explain.write_pictures(explanations[0][1], args)
