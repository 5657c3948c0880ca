"""One module for each subcommand, with `add_arguments(parser)` and `run(args) -> int`.

Every module here is imported whenever the command starts, so each imports its machinery inside `run`.
"""


class CommandError(Exception):
    """A fault in what the user asked for. It is printed as one line, with no traceback."""
