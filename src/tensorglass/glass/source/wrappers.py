"""The generated `gen_*.py` modules: which op each function builds, and under which public names.

A checkout lacks them, so they are worked out from BUILD rules and ApiDef files. A wheel has them to read.
"""

import builtins
import keyword
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tensorglass.glass.source.bazel import Packages, Rule
from tensorglass.glass.source.tree import BUILD_FILES, Tree
from tensorglass.glass.source.words import snake_case


class Endpoint(NamedTuple):
    """A public name that leads straight to an op, with the place that says so, if one does."""

    name: str
    in_version_2: bool
    path: str | None = None
    line: int = 0


@dataclass
class ApiDef:
    """What the ApiDef files say of one op."""

    visibility: str = "VISIBLE"
    endpoints: list[Endpoint] = field(default_factory=list)


@dataclass
class Wrapper:
    """One generated function."""

    op: str
    file: str  # the gen_*.py
    function: str
    path: str  # the BUILD rule, or in a wheel the function itself
    line: int
    endpoints: list[Endpoint]


def is_generated(path: str) -> bool:
    """Whether a file is named like a module of wrappers."""
    return bool(re.search(r"/gen_\w*_ops?\.py$", path))


def read_api_defs(tree: Tree) -> dict[str, ApiDef]:
    """Each op's ApiDef. The files for Python override the common ones."""
    api_defs: dict[str, ApiDef] = {}
    for folder in ("base_api", "python_api"):
        for path in (path for path in tree.files if f"/api_def/{folder}/api_def_" in path):
            text = tree.read(path)
            if op := re.search(r'graph_op_name: "(\w+)"', text):
                api_def = api_defs.setdefault(op[1], ApiDef(endpoints=[Endpoint(snake_case(op[1]), True)]))
                if visibility := re.search(r"\bvisibility: ([A-Z]+)", text):
                    api_def.visibility = visibility[1]
                if folder == "python_api":
                    default = Endpoint(snake_case(op[1]), "deprecation_version" not in text, path, 2)
                    api_def.endpoints = list(_endpoints(text, path)) or [default]
    return api_defs


def _endpoints(text: str, path: str) -> Iterator[Endpoint]:
    for found in re.finditer(r'endpoint\s*:?\s*\{\s*name: "([\w.]+)"([^}]*)', text):
        yield Endpoint(
            found[1], "deprecation_version" not in found[2], path, text.count("\n", 0, found.start(1)) + 1
        )


def predict_wrappers(
    tree: Tree, packages: Packages, ops_by_file: Mapping[str, list[str]], api_defs: Mapping[str, ApiDef]
) -> Iterator[Wrapper]:
    """The wrappers that a build would generate, TensorFlow's own before those of contrib and others."""
    reserved = _reserved_names(tree)
    rules = sorted(_wrapper_rules(tree, packages), key=lambda rule: not _is_core(rule))
    for rule in rules:
        stem = rule.name.removesuffix("_gen")
        default = f"gen_{stem}.py" if rule.package.endswith("python/ops") else f"ops/gen_{stem}.py"
        file = f"{rule.package}/{(rule.strings('out') or [default])[0]}"
        libraries = rule.strings("deps") or [f"//tensorflow/core:{stem}_op_lib"]
        sources = dict.fromkeys(
            path for label in libraries for path in packages.op_sources(label, rule.package)
        )
        allowed, hidden = rule.strings("op_whitelist", "op_allowlist"), rule.strings("hidden")
        for op in (op for path in sources for op in ops_by_file.get(path, ())):
            api_def = api_defs.get(op, ApiDef())
            if op.startswith("_") or api_def.visibility == "SKIP" or (allowed and op not in allowed):
                continue
            function, is_hidden = snake_case(op), api_def.visibility == "HIDDEN"
            if op in hidden or (is_hidden and function in reserved):
                function = "_" + function
            endpoints = api_def.endpoints if _is_core(rule) and not is_hidden else []
            yield Wrapper(op, file, function, rule.path, rule.line, endpoints)


def _is_core(rule: Rule) -> bool:
    return rule.path.startswith("tensorflow/python/")


def _wrapper_rules(tree: Tree, packages: Packages) -> Iterator[Rule]:
    for path in tree.files:
        if path.endswith(BUILD_FILES) and "tf_gen_op_" in tree.read(path):
            rules = packages.rules(posixpath.dirname(path)).values()
            yield from (rule for rule in rules if re.fullmatch(r"tf_gen_op_\w*wrapper\w*_py", rule.kind))


def _reserved_names(tree: Tree) -> set[str]:
    """The names that the generator gives a leading underscore, from its own lists if the tree has them."""
    text = "".join(tree.read(path) for path in tree.files if "/python_op_gen" in path)
    lists = re.findall(
        r"bool Is(?:PythonReserved|OpWithUnderscorePrefix)\([^)]*\) \{(.*?)\n\}", text, re.DOTALL
    )
    names = re.findall(r'"(\w+)"', re.sub(r"//.*", "", "".join(lists)))
    return set(names or [*keyword.kwlist, *dir(builtins)])


def read_wrappers(tree: Tree) -> Iterator[Wrapper]:
    """The wrappers that are present as files."""
    for path in filter(is_generated, tree.files):
        text = tree.read(path)
        functions = list(re.finditer(r"^def (\w+)\(", text, re.MULTILINE))
        previous = 0
        for function, end in zip(functions, [*(later.start() for later in functions[1:]), len(text)]):
            op = re.search(r'_apply_op_helper\(\s*"(\w+)"|\.apply_op\(\s*"(\w+)"', text[function.end() : end])
            export = re.search(r"^@tf_export\((.*)\)", text[previous : function.start()], re.MULTILINE)
            previous = function.end()
            if op:
                current, _, old = (export[1] if export else "").partition("v1=")
                names = dict.fromkeys(re.findall(r"""['"]([\w.]+)['"]""", current + old))
                endpoints = [Endpoint(name, f"'{name}'" in current) for name in names]
                line = text.count("\n", 0, function.start()) + 1
                yield Wrapper(op[1] or op[2], path, function[1], path, line, endpoints)
