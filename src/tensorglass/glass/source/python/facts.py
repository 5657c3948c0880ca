"""What one Python file defines, imports, exports and registers, as plain data that the index can keep."""

import ast
import re
from typing import NotRequired, TypedDict

from tensorglass.glass.source.python.syntax import dotted, imported, parse, strings
from tensorglass.glass.source.python.uses import ABSOLUTE, Uses
from tensorglass.glass.source.tree import Tree


class Definition(TypedDict):
    """A function, a class, or a value that is assigned at the top of a module or class."""

    kind: str
    line: int
    end_line: int
    uses: dict[str, int]
    operators: NotRequired[dict[str, list[str]]]
    bases: NotRequired[list[str]]
    abstract: NotRequired[bool]


class Facts(TypedDict):
    """One module. Names in it are as written there, unless they start with ABSOLUTE."""

    definitions: dict[str, Definition]  # by `name`, `Class.name`, or `factory()` for the function it returns
    aliases: dict[str, str]
    stars: list[str]
    exports: list[tuple[str, list[str], list[str], int]]  # name, public names in versions 1 and 2, line
    gradients: list[tuple[str, str]]  # op, function
    operators: list[tuple[str, str, str, int]]  # class, method, function, line


def module_name(path: str) -> str:
    """The name by which a file is imported."""
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def read_facts(tree: Tree, path: str) -> Facts:
    """The facts of one file."""
    reader = _Reader(path.rpartition("/")[0].replace("/", "."))
    try:
        reader.block(parse(tree, path).body, "")
    except RecursionError:
        tree.skip(path, "an expression is nested too deeply")
    return reader.facts


class _Reader:
    def __init__(self, package: str) -> None:
        self.package = package
        self.facts = Facts(definitions={}, aliases={}, stars=[], exports=[], gradients=[], operators=[])

    def block(self, statements: list[ast.stmt], prefix: str) -> None:
        """Read the statements of a module, or of the class that `prefix` names."""
        for node in statements:
            match node:
                case ast.Import() | ast.ImportFrom():
                    self._import(node)
                case ast.FunctionDef() | ast.ClassDef():
                    self._define(node, prefix + node.name)
                case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target) if node.value:
                    self._assign(prefix, dotted(target), node.value, node)
                case ast.Expr(value=ast.Call() as call):
                    self._call(call)
                case ast.If():
                    self.block(node.orelse + node.body, prefix)  # the first branch has the last word
                case ast.Try() | ast.With():
                    self.block(node.body, prefix)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, value in imported(node, self.package):
            if name == "*":
                self.facts["stars"].append(value.removesuffix(".*"))
            elif value.startswith("tensorflow"):
                self._alias(name, ABSOLUTE + value)

    def _alias(self, name: str, value: str) -> None:
        self.facts["aliases"][name] = value
        self.facts["definitions"].pop(name, None)

    def _add(self, name: str, kind: str, node: ast.stmt, code: ast.AST | None = None) -> Definition:
        uses = Uses(self.package)
        if code:
            uses.read(code)
        definition = Definition(
            kind=kind, line=node.lineno, end_line=node.end_lineno or node.lineno, uses=uses.names
        )
        if uses.operators:
            definition["operators"] = {method: sorted(origins) for method, origins in uses.operators.items()}
        self.facts["definitions"][name] = definition
        return definition

    def _define(self, node: ast.FunctionDef | ast.ClassDef, name: str) -> None:
        if isinstance(node, ast.ClassDef):
            self._add(name, "class", node)["bases"] = [
                base for item in node.bases for base in _base_names(item)
            ]
            self.block(node.body, name + ".")
        elif not any((dotted(decorator) or "").endswith(".setter") for decorator in node.decorator_list):
            definition = self._add(name, "function", node, node)
            if all(map(_does_nothing, node.body)):
                definition["abstract"] = True
            match node.body[-2:]:
                case [ast.FunctionDef() as inner, ast.Return(value=ast.Name(id=result))] if (
                    result == inner.name
                ):
                    self._add(f"{name}()", "function", inner, inner)
        for decorator in node.decorator_list:
            self._decorate(decorator, name)

    def _decorate(self, decorator: ast.expr, name: str) -> None:
        """Record an export or a gradient, whether it is applied with `@` or by a call."""
        if not isinstance(decorator, ast.Call):
            return
        function, arguments = dotted(decorator.func) or "", strings(*decorator.args)
        if function.endswith("_export"):
            old = [strings(keyword.value) for keyword in decorator.keywords if keyword.arg == "v1"]
            self.facts["exports"].append((name, old[0] if old else arguments, arguments, decorator.lineno))
        elif function.endswith("RegisterGradient") and arguments:
            self.facts["gradients"].append((arguments[0], name))

    def _assign(self, prefix: str, name: str | None, value: ast.expr, node: ast.stmt) -> None:
        if name is None:
            return
        if "." in name:  # a method attached to a class from outside
            owner, _, method = name.rpartition(".")
            if (function := dotted(value)) and method != "__doc__":
                self.facts["operators"].append((owner, method, function, node.lineno))
            return
        if isinstance(value, ast.Call):
            self._call(value)
            if module := _lazily_loaded(value):
                return self._alias(name, ABSOLUTE + module)
            if name in map(dotted, value.args):
                return  # `f = decorate(f)` is still f
            if isinstance(value.func, ast.Call) and len(value.args) == 1 and dotted(value.args[0]):
                value = value.args[0]
        if other := dotted(value):
            is_member = prefix + other in self.facts["definitions"]
            if prefix + name != other:
                self._alias(prefix + name, prefix + other if is_member else other)
        else:
            self._add(prefix + name, "value", node, value)

    def _call(self, call: ast.Call) -> None:
        names = [name for argument in call.args for name in _wrapped_name(argument)]
        texts = strings(*call.args)
        match call.func:
            case ast.Call() if names:
                self._decorate(call.func, names[0])
            case ast.Call() if call.args and isinstance(call.args[0], ast.Call):
                self._decorate(call.func, f"{dotted(call.args[0].func)}()")
            case ast.Attribute(attr="export_constant") if texts:
                self._decorate(call.func.value, texts[-1])
            case ast.Attribute(attr="_override_operator") if names and texts:
                self.facts["operators"].append(
                    (dotted(call.func.value) or "", texts[0], names[0], call.lineno)
                )
            case ast.Name(id="setattr") if len(names) == 2 and texts:
                self.facts["operators"].append((names[0], texts[0], names[1], call.lineno))
            case function if names and texts and re.search(r"(?i)override_?binary", dotted(function) or ""):
                owner = names[1] if len(names) > 1 else "Tensor"
                for method in (f"__{texts[0]}__", f"__r{texts[0]}__"):
                    self.facts["operators"].append((owner, method, names[0], call.lineno))


def _does_nothing(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Raise)


def _wrapped_name(node: ast.expr) -> list[str]:
    """`f`, from `f` or from `decorate(f)`."""
    while isinstance(node, ast.Call) and node.args:
        node = node.args[0]
    return [name] if (name := dotted(node)) else []


def _base_names(node: ast.expr) -> list[str]:
    """A base class, also when it stands in `with_metaclass(Meta, Base)` or `Base[T]`."""
    if isinstance(node, ast.Call):
        return [name for argument in node.args[1:] if (name := dotted(argument))]
    return _wrapped_name(node.value if isinstance(node, ast.Subscript) else node)


def _lazily_loaded(call: ast.Call) -> str | None:
    modules = strings(*call.args)
    return modules[-1] if modules and (dotted(call.func) or "").endswith("LazyLoader") else None
