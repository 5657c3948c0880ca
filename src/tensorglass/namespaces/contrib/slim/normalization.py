"""`tf.contrib.slim.normalization`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.contrib.arg_scopes import add_arg_scope as add_arg_scope
    from tensorglass.api.contrib.normalizers import group_norm as group_norm, instance_norm as instance_norm

__getattr__, __dir__ = on_first_use(__name__)
