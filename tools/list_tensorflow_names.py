"""Rewrites the lists of TensorFlow 1.15's public names and modules. Run it with a Python that has 1.15."""

import collections
import inspect
from pathlib import Path

import tensorflow as tf

PACKAGE = Path(__file__).parent.parent / "src/tensorglass"
FOLDERS = "compiler core python contrib examples lite tools"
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


def module_rows(root):
    """Some packages have no `__init__.py`, so every folder on the way to a Python file counts."""
    members = collections.defaultdict(set)
    for path in (path for top in FOLDERS.split() for path in (root / top).rglob("*.py")):
        parts = ("tensorflow", *path.relative_to(root).with_suffix("").parts)
        for depth in range(1, len(parts)):
            members[".".join(parts[:depth])].add(parts[depth])
    for package, names in sorted(members.items()):
        yield " ".join([package, *sorted(name for name in names if not name.startswith("_"))])


if __name__ == "__main__":
    (PACKAGE / "namespaces/tensorflow_names.txt").write_text("\n".join(rows("tf", tf)) + "\n")
    modules = module_rows(Path(tf.sysconfig.get_lib()))
    (PACKAGE / "glass/alias/tensorflow_modules.txt").write_text("\n".join(modules) + "\n")
