"""`tf.flags` and `tf.app`: absl's, with the two conveniences that TensorFlow adds."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from absl import app, flags

_OLD_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


class _SelfParsingFlags:
    """absl's FLAGS, which parses the command line when a flag is first read."""

    def __getattribute__(self, name: str) -> Any:
        if name in flags.FLAGS and not flags.FLAGS.is_parsed():
            flags.FLAGS(sys.argv, known_only=True)
        return getattr(flags.FLAGS, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(flags.FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(flags.FLAGS, name)

    # Python looks special methods up on the class, past __getattribute__.
    __call__, __contains__, __dir__ = flags.FLAGS.__call__, flags.FLAGS.__contains__, flags.FLAGS.__dir__
    __getitem__, __setitem__ = flags.FLAGS.__getitem__, flags.FLAGS.__setitem__
    __iter__, __len__, __str__ = flags.FLAGS.__iter__, flags.FLAGS.__len__, flags.FLAGS.__str__


FLAGS = _SelfParsingFlags()


def _taking_old_keywords(define: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(define)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return define(*args, **{_OLD_KEYWORDS.get(key, key): value for key, value in kwargs.items()})

    return wrapper


flags.disclaim_key_flags()  # so that --help credits each flag to the program's module, not to this one
DEFINE_string = _taking_old_keywords(flags.DEFINE_string)
DEFINE_bool = DEFINE_boolean = _taking_old_keywords(flags.DEFINE_boolean)
DEFINE_float = _taking_old_keywords(flags.DEFINE_float)
DEFINE_integer = _taking_old_keywords(flags.DEFINE_integer)


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> NoReturn:
    """Parse the known flags, call `main` with the other arguments, and exit with its result."""
    main = main or sys.modules["__main__"].main
    app.run(main, argv, flags_parser=lambda arguments: flags.FLAGS(arguments, known_only=True))
