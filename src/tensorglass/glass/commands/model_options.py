"""What the commands that open a model have in common."""

import argparse
import contextlib
from collections.abc import Iterator
from typing import Any

from tensorglass.glass.commands import CommandError


def add_path(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="a folder, a checkpoint's prefix, or any file of a model"
    )
    parser.add_argument(
        "--tags", type=lambda text: text.split(","), metavar="A,B", help="which graph of a SavedModel (serve)"
    )


def add_loading(parser: argparse.ArgumentParser) -> None:
    add_path(parser)
    parser.add_argument(
        "--signature", metavar="NAME", help="which signature (serving_default, or the only one)"
    )
    parser.add_argument(
        "--fetch", action="append", metavar="NAME", help="an output or any tensor; repeatable"
    )
    parser.add_argument(
        "--feed", action="append", metavar="NAME", help="a tensor to use as an input; repeatable"
    )
    parser.add_argument("--allow-python", action="store_true", help="let the model call Python")
    parser.add_argument(
        "--allow-files", action="store_true", help="let it write files, and read outside its folder"
    )


def load(args: argparse.Namespace) -> Any:
    from tensorglass.glass.models import model

    permissions = {"allow_python": args.allow_python, "allow_files": args.allow_files}
    return model.load(
        args.path, args.signature, inputs=args.feed, outputs=args.fetch, tags=args.tags, **permissions
    )


@contextlib.contextmanager
def reporting_faults() -> Iterator[None]:
    """A fault in the model or its inputs is one line. No line of the user's built these ops."""
    from tensorglass.graph import errors

    try:
        yield
    except errors.OpError as error:
        where = f", in op '{error.op.name}' ({error.op.type})" if error.op else ""
        raise CommandError(error.message + where) from error
    except (ValueError, OSError) as error:
        raise CommandError(error) from error
