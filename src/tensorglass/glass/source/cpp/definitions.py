"""The classes, functions and aliases of a C++ file, found by matching braces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tensorglass.glass.source.cpp.files import LITERAL
from tensorglass.glass.source.cpp.terms import Term, devices_in, parse_term, split_list

MAX_HEAD = 3000  # characters before a brace that are searched for a name

_DELIMITER = re.compile(rf"[{{}};]|{LITERAL}")
_BRACE = re.compile(rf"[{{}}]|{LITERAL}")
_NAMESPACE = re.compile(r'(?:\bnamespace\b([\w:\s]*)|\bextern\s*"C"\s*)$')
# These three read a masked head, where `@` stands for a (...) and `$` for a <...>.
_TEMPLATE = re.compile(r"\btemplate\s*(\$+)")
_CLASS = re.compile(
    r"\b(?:class|struct)\s+(?:[\w@]+\s+)??(?:(\w+)::)?(\w+)\s*(\$*)\s*(?:final\s*)?(?::(?!:)(.*))?$",
    re.DOTALL,
)
_FUNCTION = re.compile(r"\b(?:(\w+)\s*(\$*)\s*::\s*~?)?(?![A-Z_0-9]+@|__)(\w+)\s*(\$*)\s*@")
_ALIAS = re.compile(r"\busing\s+(\w+)\s*=(.*)$|\btypedef\s(.*)\b(\w+)\s*$", re.DOTALL)


@dataclass(eq=False)
class Definition:
    """One definition outside any class. A method written outside its class goes by the class's name."""

    kind: str  # class, method, function or alias
    name: str
    path: str
    line: int
    end_line: int
    namespaces: tuple[str, ...]
    head: str
    body: str = field(repr=False)
    parameters: tuple[str, ...] = ()  # of the template
    specialization: tuple[Term, ...] = ()
    bases: tuple[Term, ...] = ()  # for an alias, its target
    method: str = ""

    @property
    def symbol(self) -> str:
        return f"{self.name}::{self.method}" if self.method else self.name

    @property
    def is_declaration(self) -> bool:
        """Whether it is a class whose methods are all written elsewhere."""
        return self.kind == "class" and not self.bases and "{" not in self.body

    @cached_property
    def device(self) -> str | None:
        """The one device that it is written for, going by its signature, its name or its file."""
        devices = devices_in(self.head) or {word.upper() for word in re.findall("[CG](?:PU|pu)", self.name)}
        if len(devices) == 1:
            return devices.pop()
        return "GPU" if ".cu." in self.path or "__global__" in self.head else None


def scan(code: str, path: str) -> Iterator[Definition]:
    """The definitions in code that has no comments or directives."""
    namespaces: list[list[str]] = []
    start = position = counted = 0
    line = 1
    while delimiter := _DELIMITER.search(code, position):
        position = delimiter.end()
        if delimiter[0] not in "{};":
            continue
        start = max(start, delimiter.start() - MAX_HEAD)
        head, body = code[start : delimiter.start()], None
        line += code.count("\n", counted, start)
        counted = start
        if delimiter[0] == "}":
            del namespaces[-1:]
        elif delimiter[0] == ";":
            body = "" if "using" in head or "typedef" in head else None
        elif opened := _NAMESPACE.search(head):
            namespaces.append(re.findall(r"\w+", opened[1] or ""))
        else:
            position = _closing_brace(code, position)
            body = code[delimiter.end() : position]
        if body is not None:
            end_line = line + code.count("\n", start, position)
            scopes = tuple(name for names in namespaces for name in names)
            definition = Definition("", "", path, line, end_line, scopes, head, body)
            if _read_head(definition):
                yield definition
        start = position


def _closing_brace(code: str, position: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(code, position):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return brace.end()
    return len(code)


def _mask(head: str) -> str:
    """Hide what is inside brackets, keeping every offset."""
    for innermost, filler in ((r"\([^()]*\)", "@"), (r"<[^<>]*>", "$")):
        while len(parts := re.split(f"({innermost})", head)) > 1:
            head = "".join(filler * len(part) if index % 2 else part for index, part in enumerate(parts))
    return head


def _read_head(definition: Definition) -> bool:
    """Fill in what the text before the brace says. False if it defines nothing that we follow."""
    head = definition.head
    masked = _mask(head)

    def listed(match: re.Match[str], group: int) -> list[str]:
        return split_list(head[match.start(group) + 1 : match.end(group) - 1]) if match[group] else []

    if not definition.body:
        if not (found := _ALIAS.search(head)):
            return False
        definition.kind, definition.name = "alias", found[1] or found[4]
        definition.bases = (parse_term(found[2] or found[3] or ""),)
    elif (found := _CLASS.search(masked)) and not re.search(r"\benum\b", masked):
        definition.kind, definition.name = ("method", found[1]) if found[1] else ("class", found[2])
        definition.method = found[2] if found[1] else ""  # a nested class counts as a part of the outer one
        definition.specialization = tuple(map(parse_term, listed(found, 3)))
        definition.bases = tuple(map(parse_term, split_list(head[found.start(4) :]))) if found[4] else ()
    elif found := _FUNCTION.search(masked):
        definition.kind, definition.name = ("method", found[1]) if found[1] else ("function", found[3])
        definition.method = found[3].replace("operator", "operator()") if found[1] else ""
        definition.specialization = tuple(map(parse_term, listed(found, 2 if found[1] else 4)))
    else:
        return False
    definition.line += head.count("\n", 0, found.start())
    declared = [item for template in _TEMPLATE.finditer(masked) for item in listed(template, 1)]
    definition.parameters = tuple(
        name for item in declared for name in re.findall(r"\w+", item.split("=")[0])[-1:]
    )
    return True
