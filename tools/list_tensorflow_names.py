"""Rewrites the list of TensorFlow 1.15's public names. Run it with a Python that has TensorFlow 1.15."""

import inspect
from pathlib import Path

import tensorflow as tf

TARGET = Path(__file__).parent.parent / "src/tensorglass/namespaces/tensorflow_names.txt"
MIRRORS = ("tf.compat.v1", "tf.compat.v2")
FUTURE = ("absolute_import", "division", "print_function")


def rows(path, module):
    names = [name for name in dir(module) if not name.startswith("_") and name not in FUTURE]
    yield " ".join([path, *names])
    for name in names:
        value = getattr(module, name, None)
        is_namespace = inspect.ismodule(value) and value.__name__.startswith("tensorflow")
        is_internal = name in ("python", "core", "tools", "compiler") or path.startswith("tf.contrib.")
        if is_namespace and not is_internal and f"{path}.{name}" not in MIRRORS:
            yield from rows(f"{path}.{name}", value)


if __name__ == "__main__":
    TARGET.write_text("\n".join(rows("tf", tf)) + "\n")
