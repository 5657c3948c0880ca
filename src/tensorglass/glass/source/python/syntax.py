"""Parsing a file with `ast`, and reading names and strings out of the result."""

import ast
import warnings

from tensorglass.glass.source.tree import Tree


def parse(tree: Tree, path: str) -> ast.Module:
    """A file's syntax tree. One that does not parse is recorded as skipped, and counts as empty."""
    try:
        with warnings.catch_warnings(action="ignore"):  # old code is full of invalid escapes
            return ast.parse(tree.read(path))
    except SyntaxError as error:
        tree.skip(path, f"line {error.lineno}: {error.msg}" if error.lineno else error.msg)
    except (ValueError, RecursionError, MemoryError) as error:
        tree.skip(path, f"cannot be parsed: {error}")
    return ast.Module([], [])


def dotted(node: ast.AST) -> str | None:
    """`a.b.c` for a chain of attributes on a name."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return None


def strings(*nodes: ast.expr) -> list[str]:
    """The string literals among `nodes`, or in lists among them."""
    items = (item for node in nodes for item in getattr(node, "elts", [node]))
    return [item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)]


def imported(node: ast.Import | ast.ImportFrom, package: str) -> list[tuple[str, str]]:
    """Each name that an import binds, with the absolute name of its value."""
    if isinstance(node, ast.Import):
        tops = [alias.name.partition(".")[0] for alias in node.names]
        return [
            (alias.asname, alias.name) if alias.asname else (top, top) for alias, top in zip(node.names, tops)
        ]
    base = package.rsplit(".", node.level - 1)[0] if node.level else None
    module = ".".join(filter(None, (base, node.module)))
    return [(alias.asname or alias.name, f"{module}.{alias.name}") for alias in node.names]
