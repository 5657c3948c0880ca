"""`tf.contrib.slim.loss_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.arg_scopes import add_arg_scope as add_arg_scope

__getattr__, __dir__ = on_first_use(__name__)
