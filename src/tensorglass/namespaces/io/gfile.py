"""`tf.io.gfile`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.files.gfile import (
        GFile as GFile,
        copy as copy,
        exists as exists,
        glob as glob,
        isdir as isdir,
        listdir as listdir,
        makedirs as makedirs,
        mkdir as mkdir,
        remove as remove,
        rename as rename,
        rmtree as rmtree,
        stat as stat,
        walk as walk,
    )

__getattr__, __dir__ = on_first_use(__name__)
