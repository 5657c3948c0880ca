"""What one function's body refers to, and which of its operators may act on tensors."""

import ast
from collections import defaultdict

from tensorglass.glass.source.python.syntax import dotted, imported, strings

RETURNED, CALLED, MENTIONED = 0, 1, 2  # how a name is used; of several ways, the first counts
PARAMETER, ARRAY = "(parameter)", "(array)"  # origins other than calls; an array is sliced on several axes
_NOT_CALLS = {PARAMETER, ARRAY}
ABSOLUTE = "/"  # starts a name that an import has made absolute

OP_TYPE = "op:"  # starts the type of an op that is created with no wrapper

_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.USub: "neg",
    ast.Invert: "invert",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_PLAIN_VALUES = (ast.List, ast.Tuple, ast.ListComp, ast.JoinedStr, ast.Dict)


class Uses:
    """Reads a function in order, remembering which calls each local variable's value came from."""

    def __init__(self, package: str) -> None:
        self.names: dict[str, int] = {}
        self.operators: dict[str, set[str]] = defaultdict(set)  # to the origins of their operands
        self._package = package
        self._locals: dict[str, set[str]] = {}
        self._imports: dict[str, str] = {}
        self._in_test = False

    def read(self, node: ast.AST) -> set[str]:
        """Record what `node` uses, and return its origins: the calls that its value comes from."""
        reader = _READERS.get(type(node))
        if reader:
            return reader(self, node) or set()
        for child in ast.iter_child_nodes(node):
            self.read(child)
        return set()

    def _use(self, name: str, how: int) -> str | None:
        head, dot, rest = name.partition(".")
        if head in self._imports:
            name = ABSOLUTE + self._imports[head] + dot + rest
        elif head in self._locals and head not in ("self", "cls"):
            if rest and how != MENTIONED:  # a method of what may be an instance of a known class
                for origin in sorted(self._locals[head] - _NOT_CALLS):
                    self.names.setdefault(f"{origin}.{rest}", CALLED)
            return None
        self.names[name] = min(how, self.names.get(name, how))
        return name

    def _function(self, node: ast.FunctionDef | ast.Lambda) -> None:
        arguments = node.args
        for default in filter(None, arguments.defaults + arguments.kw_defaults):
            self.read(default)
        for argument in arguments.posonlyargs + arguments.args + arguments.kwonlyargs:
            self._locals[argument.arg] = {PARAMETER}
        for statement in node.body if isinstance(node.body, list) else [node.body]:
            self.read(statement)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        self._imports.update(imported(node, self._package))

    def _name(self, node: ast.Name) -> set[str] | None:
        if isinstance(node.ctx, ast.Store):
            self._locals.setdefault(node.id, set())
        self._use(node.id, MENTIONED)
        return self._locals.get(node.id)

    def _attribute(self, node: ast.Attribute) -> None:
        if name := dotted(node):
            self._use(name, MENTIONED)
        else:
            self.read(node.value)

    def _call(self, node: ast.Call) -> set[str]:
        name = dotted(node.func)
        if name in ("isinstance", "issubclass"):
            return set()
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("create_op", "_create_op_internal"):
            self.names.update({OP_TYPE + op: CALLED for op in strings(*node.args[:1])})
        called = self._use(name, CALLED) if name else self._call_on_result(node.func)
        for argument in (*node.args, *node.keywords):
            self.read(argument)
        return {called} if called else set()

    def _call_on_result(self, function: ast.expr) -> str | None:
        """Record `super().method()`, `Class().method()` or `Layer()(x)`."""
        if isinstance(function, ast.Attribute):
            origins, methods = self.read(function.value), [function.attr]
        else:
            origins, methods = self.read(function), ["call", "__call__"]
        names = [f"{origin}.{method}" for origin in sorted(origins - _NOT_CALLS) for method in methods]
        for name in names:
            self.names.setdefault(name, CALLED)
        return names[0] if names else None

    def _return(self, node: ast.Return) -> None:
        for origin in sorted(self.read(node.value) - _NOT_CALLS) if node.value else ():
            self.names[origin] = RETURNED

    def _assign(self, node: ast.Assign) -> None:
        origins = self.read(node.value)
        for target in node.targets:
            for item in getattr(target, "elts", [target]):
                if isinstance(item, ast.Name):
                    self._locals[item.id] = self._locals.get(item.id, set()) | origins

    def _branch(self, node: ast.If | ast.IfExp | ast.While) -> set[str]:
        outer, self._in_test = self._in_test, True  # a tensor cannot be a Python condition
        self.read(node.test)
        self._in_test = outer
        parts = [*node.body, *node.orelse] if not isinstance(node, ast.IfExp) else [node.body, node.orelse]
        return {origin for part in parts for origin in self.read(part)}

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> None:
        for part in (*node.generators, node.elt):
            self.read(part)

    def _operate(self, name: str | None, *operands: ast.expr) -> set[str]:
        origins = {origin for operand in operands for origin in self.read(operand)}
        if any(
            isinstance(x, _PLAIN_VALUES) or (isinstance(x, ast.Constant) and isinstance(x.value, str))
            for x in operands
        ):
            return set()
        if name and origins and not self._in_test:
            self.operators[f"__{name}__"] |= origins
        return origins

    def _binary(self, node: ast.BinOp) -> set[str]:
        return self._operate(_OPERATORS.get(type(node.op)), node.left, node.right)

    def _augmented(self, node: ast.AugAssign) -> None:
        self._operate(_OPERATORS.get(type(node.op)), node.target, node.value)

    def _unary(self, node: ast.UnaryOp) -> set[str]:
        return self._operate(_OPERATORS.get(type(node.op)), node.operand)

    def _compare(self, node: ast.Compare) -> set[str]:
        return self._operate(_OPERATORS.get(type(node.ops[0])), node.left, *node.comparators)

    def _subscript(self, node: ast.Subscript) -> set[str]:
        self.read(node.slice)
        origins = self.read(node.value) - {PARAMETER}  # an indexed parameter is most often a list
        if isinstance(node.slice, ast.Tuple) and any(isinstance(item, ast.Slice) for item in node.slice.elts):
            origins = origins | {ARRAY}
        if origins and not self._in_test:
            self.operators["__getitem__"] |= origins
        return origins

    def _ignore(self, node: ast.AST) -> None:
        pass


_READERS: dict = {
    ast.FunctionDef: Uses._function,
    ast.Lambda: Uses._function,
    ast.Import: Uses._import,
    ast.ImportFrom: Uses._import,
    ast.Name: Uses._name,
    ast.Attribute: Uses._attribute,
    ast.Call: Uses._call,
    ast.Return: Uses._return,
    ast.Assign: Uses._assign,
    ast.If: Uses._branch,
    ast.IfExp: Uses._branch,
    ast.While: Uses._branch,
    ast.ListComp: Uses._comprehension,
    ast.GeneratorExp: Uses._comprehension,
    ast.BinOp: Uses._binary,
    ast.AugAssign: Uses._augmented,
    ast.UnaryOp: Uses._unary,
    ast.Compare: Uses._compare,
    ast.Subscript: Uses._subscript,
    ast.Constant: Uses._ignore,
    ast.Raise: Uses._ignore,
    ast.Assert: Uses._ignore,
}
