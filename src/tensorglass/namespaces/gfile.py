"""`tf.gfile`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.files.gfile import (
        Copy as Copy,
        DeleteRecursively as DeleteRecursively,
        Exists as Exists,
        GFile as FastGFile,
        GFile as GFile,
        GFile as Open,
        Glob as Glob,
        IsDirectory as IsDirectory,
        ListDirectory as ListDirectory,
        MakeDirs as MakeDirs,
        MkDir as MkDir,
        Remove as Remove,
        Rename as Rename,
        Stat as Stat,
        Walk as Walk,
    )

__getattr__, __dir__ = on_first_use(__name__)
