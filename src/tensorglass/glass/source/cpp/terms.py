"""C++ type expressions, with just enough template matching to choose a specialization."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

MAX_DEPTH = 8

_QUALIFIED_NAME = re.compile(r"(?:(\w+)\s*::\s*)?(\w+)\W*$")
_DEVICE = re.compile(r"(CPU|Cpu|ThreadPool|GPU|Gpu|SYCL|Sycl)Device\b")


class Term(NamedTuple):
    """`scope::name<arguments>`, where only the innermost scope is kept."""

    name: str
    arguments: tuple["Term", ...] = ()
    scope: str = ""


UNKNOWN = Term("?")


def devices_in(text: str) -> set[str]:
    """The devices whose Eigen types `text` mentions."""
    return {"CPU" if word == "ThreadPool" else word.upper() for word in _DEVICE.findall(text)}


def split_list(text: str) -> list[str]:
    """Split at the commas that lie outside all brackets."""
    items, depth, start = [], 0, 0
    for match in re.finditer(r"[<>(),]", text):
        depth += (match[0] in "<(") - (match[0] in ">)")
        if match[0] == "," and depth == 0:
            items.append(text[start : match.start()])
            start = match.end()
    return [item for item in (*items, text[start:]) if item.strip()]


def parse_term(text: str, depth: int = 0) -> Term:
    """Read a type. Each device type gets one spelling."""
    head, _, rest = text.partition("<")
    found = _QUALIFIED_NAME.search(head[-200:])
    if not found or depth > MAX_DEPTH:
        return UNKNOWN
    if _DEVICE.fullmatch(found[2]):
        return Term(devices_in(found[2]).pop() + "Device")
    arguments = split_list(rest.rpartition(">")[0])
    return Term(found[2], tuple(parse_term(argument, depth + 1) for argument in arguments), found[1] or "")


def substitute(term: Term, bindings: Mapping[str, Term]) -> Term:
    """`term` with template parameters replaced by their values."""
    if term.scope in bindings:
        return UNKNOWN  # a member of a parameter, such as Functor::out_type
    if term.name in bindings and not term.scope:
        return bindings[term.name]
    return term._replace(arguments=tuple(substitute(argument, bindings) for argument in term.arguments))


def match(
    patterns: tuple[Term, ...],
    terms: tuple[Term, ...],
    parameters: Collection[str],
    bindings: dict[str, Term],
) -> int | None:
    """How many names the patterns pin down, or None if they contradict the terms. Fills `bindings`."""
    pinned = 0
    for pattern, term in zip(patterns, terms):
        if pattern.name in parameters:
            bindings[pattern.name] = term
        elif term != UNKNOWN:
            inner = match(pattern.arguments, term.arguments, parameters, bindings)
            if inner is None or pattern.name != term.name:
                return None
            pinned += 1 + inner
    return pinned
