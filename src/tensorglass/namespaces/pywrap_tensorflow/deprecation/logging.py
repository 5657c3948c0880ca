"""`tf.pywrap_tensorflow.deprecation.logging`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.platform.logging import (
        debug as debug,
        error as error,
        fatal as fatal,
        flush as flush,
        get_logger as get_logger,
        get_verbosity as get_verbosity,
        info as info,
        log as log,
        log as vlog,
        log_every_n as log_every_n,
        log_first_n as log_first_n,
        log_if as log_if,
        set_verbosity as set_verbosity,
        warning as warn,
        warning as warning,
    )

__getattr__, __dir__ = on_first_use(__name__)
