"""The import finder that owns every `tensorflow.*` name."""

from __future__ import annotations

import importlib
import importlib.abc
import inspect
import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import tensorglass
from tensorglass.glass.alias.table import ALIASES, sources_of, tensorflow_modules
from tensorglass.namespaces import lazy

ROOTS = {name.partition(".")[0] for name in ALIASES}
_CHILD_PATH = str(Path(__file__).with_name("child_path"))


class View(ModuleType):
    """One of TensorFlow's modules, made of the names of some of ours. A program may assign to it."""

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if name == "__all__":
            return [name for name in dir(self) if not name.startswith("_") and hasattr(self, name)]
        if not name.startswith("__") and _exists(path) and not _hides_submodule(self.__name__, name):
            return importlib.import_module(path)
        is_special = name.startswith("__") and not name.endswith("version__")  # import asks for these
        for module in _modules([] if is_special else _sources(self.__name__)):
            if _offers(module, name):
                setattr(self, name, getattr(module, name))
                return getattr(module, name)
        if _public_source(self.__name__):
            raise AttributeError(lazy.why_missing(path.replace("tensorflow", "tf", 1)))
        raise AttributeError(f"tensorglass does not have {path}")

    def __setattr__(self, name: str, value: Any) -> None:
        if not (isinstance(value, View) and _hides_submodule(self.__name__, name)):  # as import would have it
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        modules = _modules(_sources(self.__name__)[:1])  # the others are only there to fall back on
        return sorted({name for module in modules for name in dir(module)} | vars(self).keys())


def _hides_submodule(package: str, name: str) -> bool:
    """Whether a package has a function that is named like one of its modules, as `arg_scope` is."""
    return any(
        inspect.isfunction(getattr(module, name, None)) for module in _modules(sources_of(package) or [])
    )


def _offers(module: ModuleType, name: str) -> bool:
    """Whether the name is the module's to give, rather than a module that it happens to import."""
    if module is tensorglass:
        return name == "__version__" or name in lazy.exports("tensorglass")
    is_listed = module.__name__.startswith("tensorglass.namespaces") and name in lazy.exports(module.__name__)
    return is_listed or (hasattr(module, name) and not inspect.ismodule(getattr(module, name)))


def _modules(sources: Sequence[str]) -> Iterator[ModuleType]:
    """Each source in turn: a namespace such as `tf.nn`, one of our modules, or all of a `package.*`."""
    for source in sources:
        if source.partition(".")[0] == "tf":
            yield _namespace(source) or ModuleType(source)
            continue
        module = importlib.import_module("tensorglass." + source.removesuffix(".*"))
        yield module
        if source.endswith(".*"):
            found = pkgutil.walk_packages(module.__path__, module.__name__ + ".")
            yield from (importlib.import_module(member.name) for member in found)


def _namespace(public_name: str) -> ModuleType | None:
    """The namespace with a name such as `tf.nn.rnn_cell`, found without loading any other name."""
    module: ModuleType = tensorglass
    for part in public_name.split(".")[1:]:
        origin = lazy.exports(module.__name__).get(part)
        if origin is None or not (
            origin[0].startswith("tensorglass.namespaces") or origin[1] == "tensorglass"
        ):
            return None
        module = getattr(module, part)
    return module


def _public_source(name: str) -> list[str]:
    root, dot, rest = name.partition(".")
    return [f"tf{dot}{rest}"] if root == "tensorflow" and _namespace(f"tf{dot}{rest}") else []


def _sources(name: str) -> list[str]:
    return sources_of(name) or _public_source(name)


def canonical(name: str) -> str:
    """The one name of a module that has two."""
    return name.replace("tensorflow.compat.v1", "tensorflow", 1)


def _exists(name: str) -> bool:
    return sources_of(canonical(name)) is not None or bool(_public_source(name))


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] not in ROOTS:
            return None
        # Programs import much that they never use, such as the debugger. So a module that we lack is empty,
        # and the error waits until one of its names is asked for.
        if not _exists(fullname) and canonical(fullname) not in tensorflow_modules():
            raise ModuleNotFoundError(f"tensorglass does not have the module {fullname}", name=fullname)
        return ModuleSpec(fullname, self, origin=tensorglass.__file__, is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        view = View(spec.name)
        view.__file__ = spec.origin
        return view

    def exec_module(self, module: ModuleType) -> None:
        if (name := canonical(module.__name__)) != module.__name__:
            sys.modules[module.__name__] = importlib.import_module(name)


def install() -> None:
    """Put the finder first, here and in the Python processes that this one starts."""
    if not isinstance(sys.modules.get("tensorflow", View("")), View):
        raise RuntimeError("call glass.install() before the real TensorFlow is imported")
    if not any(isinstance(finder, Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder())
        sys.path.insert(1, _CHILD_PATH)  # multiprocessing hands its children this list, not the variable
    search_path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if _CHILD_PATH not in search_path:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_CHILD_PATH, *search_path]))
