"""Imports every op family, for when an op is looked up by name rather than reached through its function."""

import importlib
import pkgutil

from tensorglass import ops


def load_all() -> None:
    for module in pkgutil.walk_packages(ops.__path__, "tensorglass.ops."):
        importlib.import_module(module.name)
