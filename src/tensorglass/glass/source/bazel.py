"""Reading BUILD files, whose syntax is Python's."""

import ast
import fnmatch
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from tensorglass.glass.source.python.syntax import parse, strings
from tensorglass.glass.source.tree import BUILD_FILES, Tree


@dataclass
class Rule:
    """One call at the top of a BUILD file."""

    kind: str
    name: str
    path: str
    line: int
    attributes: dict[str | None, list[str]]  # the strings in each, whatever `select` or `glob` they stand in

    @property
    def package(self) -> str:
        return posixpath.dirname(self.path)

    def strings(self, *attributes: str) -> list[str]:
        """Every string in these attributes."""
        return [string for name in attributes for string in self.attributes.get(name, ())]


class Packages:
    """The rules of a tree, read on demand."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._rules: dict[str, dict[str, Rule]] = {}

    def rules(self, package: str) -> dict[str, Rule]:
        """The named rules of one folder."""
        if package not in self._rules:
            paths = (path for name in BUILD_FILES if (path := f"{package}/{name}") in self._tree.files)
            self._rules[package] = {rule.name: rule for path in paths for rule in self._read(path)}
        return self._rules[package]

    def _read(self, path: str) -> Iterator[Rule]:
        for statement in parse(self._tree, path).body:
            match statement:
                case ast.Expr(value=ast.Call(func=ast.Name(id=kind), keywords=keywords)):
                    attributes = {keyword.arg: _all_strings(keyword.value) for keyword in keywords}
                    if names := attributes.get("name"):
                        yield Rule(kind, names[0], path, statement.lineno, attributes)

    def op_sources(self, label: str, package: str, depth: int = 2) -> Iterator[str]:
        """The files that an op library is compiled from. `label` is relative to `package`."""
        folder, _, name = label.rpartition(":")
        package = folder.removeprefix("//") or package
        rule = self.rules(package).get(name)
        if rule is None:  # made by tf_gen_op_libs, from a file of the same name
            stem = name.removesuffix("_op_lib")
            yield from (f"{package}/ops/{stem}.cc", f"{package}/{stem}.cc")
            return
        for source in rule.strings("srcs"):
            path = f"{package}/{source}".replace("**/", "")
            yield from fnmatch.filter(self._tree.files, path) if "*" in source else [path]
        for dependency in rule.strings("deps", "actual") if depth else []:
            if dependency.endswith(("_op_lib", "_ops", "_op")):
                yield from self.op_sources(dependency, package, depth - 1)

    def kernel_target(self, path: str) -> str | None:
        """The label of the kernel library that compiles a file."""
        package = path
        while (package := posixpath.dirname(package)) and not self.rules(package):
            pass
        name = path.removeprefix(package + "/")
        libraries = [rule for rule in self.rules(package).values() if rule.kind.endswith("kernel_library")]
        owners = [rule for rule in libraries if name in rule.strings("srcs")]
        owners += [rule for rule in libraries if name.startswith(tuple(rule.strings("prefix")))]
        return f"//{package}:{owners[0].name}" if owners else None


def _all_strings(value: ast.expr) -> list[str]:
    return strings(*(node for node in ast.walk(value) if isinstance(node, ast.Constant)))
