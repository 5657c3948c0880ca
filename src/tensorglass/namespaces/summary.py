"""`tf.summary`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.proto import Event as Event, SessionLog as SessionLog, Summary as Summary

__getattr__, __dir__ = on_first_use(__name__)
