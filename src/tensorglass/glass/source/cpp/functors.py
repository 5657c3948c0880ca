"""From a registered kernel class to the definitions that do its arithmetic.

The walk instantiates templates roughly as a compiler would, so that `Functor<Device, T, ADD>` leads to the
right specialization. Much of what it meets is housekeeping, which `Walk.functors` then leaves out.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tensorglass.glass.source.cpp.definitions import Definition, scan
from tensorglass.glass.source.cpp.files import Files
from tensorglass.glass.source.cpp.terms import UNKNOWN, Term, match, parse_term, substitute
from tensorglass.glass.source.words import stems

MAX_DEPTH = 4
MAX_STEPS = 120
MAX_FUNCTORS = 6

# Folders that serve every kernel, and so explain none.
_PLUMBING = re.compile(
    r"/(framework|platform|common_runtime|graph|grappler|profiler|stream_executor|protobuf|public|compiler/xla"
    r"|lib/(core|gtl|strings|monitoring))/|/(core|tsl)/util/[^/]*$|^tensorflow/c/[^/]*$"
)
_HOUSEKEEPING = re.compile(
    r"(?i)valid|check|verify|shape|dimension|param|autotune|^init|^parse|^get|^is|^can|^prepare|^maybe|lock|helper$"
)
_DOES_WORK = re.compile(r"operator\s*\(\)|\b([Ll]aunch|[Rr]un|[Cc]ompute|Calculate|Reduce|Apply|Do)\w*\s*\(")
_STUB = re.compile(r"[^{]*\{\s*return false;\s*\}\s*\}")  # the fallback of an optional fast path
_DECLARED = re.compile(r"\b(?:struct|class|void|Status|bool)\s+(\w+)")
_FILLER_WORDS = stems("op kernel functor base impl cpu gpu launch internal tensor")
_USE = re.compile(r"(?<![\w.])(?<!->)(?:(\w+)::)?(\w+)\b(?!::\w+(?:::|<))\s*(<)?")


class Step(NamedTuple):
    """A definition met on a walk, with the values of its template parameters."""

    definition: Definition
    bindings: dict[str, Term]
    depth: int  # 0 for the kernel class and its bases
    user: Definition | None  # None for the kernel class, and for its own and its bases' template arguments


class Library:
    """The definitions that kernels can use: in their own folders, and in what they include."""

    def __init__(self, files: Files, units: Iterable[str]) -> None:
        self.files = files
        self.named: dict[str, list[Definition]] = defaultdict(list)
        self._uses: dict[Definition, list[Term]] = {}
        self._declared_in: dict[str, set[str]] = defaultdict(set)
        for path in sorted(self._relevant_files(set(units))):
            code = files.code(path)
            for definition in scan(code, path):
                self.named[definition.name].append(definition)
            if path.endswith(".h") and not _PLUMBING.search(path):
                for name in _DECLARED.findall(code):
                    self._declared_in[name].add(path)

    def _relevant_files(self, units: set[str]) -> set[str]:
        everything = self.files.tree.files
        folders = {posixpath.dirname(unit) for unit in units if not _PLUMBING.search(unit)}
        paths = {path for path in everything if path.endswith(".cc") and posixpath.dirname(path) in folders}
        headers = {header for path in paths | units for header in self.files.visible(path)}
        sources = {header.removesuffix(".h") + ".cc" for header in headers if not _PLUMBING.search(header)}
        return headers | (sources & everything.keys())

    def uses(self, definition: Definition) -> list[Term]:
        """The known names in a definition's body, with their template arguments."""
        if definition not in self._uses:
            body, found = self._with_macros(definition), []
            for use in _USE.finditer(body):
                if use[2] in self.named and use[2] != definition.name:
                    end = _closing_angle(body, use.end()) if use[3] else use.end(2)
                    found.append(parse_term(body[use.start() : end]))
            self._uses[definition] = list(dict.fromkeys(found))
        return self._uses[definition]

    def _with_macros(self, definition: Definition) -> str:
        """A body, then the macros of its file that it calls: kernels dispatch on rank or type in these."""
        macros = [piece.text for piece in self.files.pieces(definition.path) if piece.directive == "define"]
        text = definition.body
        for macro in reversed(macros):  # a macro calls those defined before it
            if macro.partition("(")[0] + "(" in text:
                text += ";" + macro
        return text

    def candidates(self, term: Term, unit: str, user: str) -> list[Definition]:
        """What `term` can mean in the file `user`, as part of `unit`: by includes, or through the linker."""
        named = [found for found in self.named.get(term.name, ()) if _is_in_scope(found, term)]
        in_unit, in_user = self.files.visible(unit), self.files.visible(user)
        included = {found for found in named if found.path in in_unit or found.path in in_user}
        headers = [path for path in self._declared_in[term.name] if path in in_unit or path in in_user]
        declared = {found.namespaces for found in included if found.is_declaration}
        return [
            found
            for found in named
            if found in included
            or found.namespaces in declared
            or any(header in self.files.visible(found.path) for header in headers)
        ]


@dataclass
class Walk:
    """What one kernel class uses on one device."""

    kernel: Term
    steps: list[Step]

    def functors(self, op: str) -> list[Definition]:
        """The definitions that do the arithmetic, the likeliest first."""
        topic = stems(f"{op}_{self.kernel.name}") - _FILLER_WORDS

        def affinity(step: Step) -> float:
            words = stems(step.definition.name) - _FILLER_WORDS
            return len(words & topic) / max(len(words), 1)

        working = [step for step in self.steps if step.depth and _does_arithmetic(step)]
        chosen = [step for step in working if step.user is None or affinity(step) >= 1 / 3]
        chosen += [step for step in working if "__global__" in step.definition.head and step.depth <= 2]
        chosen = chosen or [step for step in working if step.depth == 1 and _is_functor(step.definition)]
        chosen.sort(key=lambda step: (step.user is not None, step.depth, -affinity(step)))
        found = (definition for step in chosen for definition in _with_delegates(step.definition, working))
        return list(dict.fromkeys(found))[:MAX_FUNCTORS]


def _with_delegates(definition: Definition, working: list[Step]) -> Iterator[Definition]:
    """A definition and, if it only hands the work on to one or two others, those too."""
    yield definition
    delegates = [step.definition for step in working if step.user is definition]
    if len(delegates) <= 2:
        for delegate in delegates:
            if _is_functor(delegate):
                yield from _with_delegates(delegate, working)


def walk(library: Library, kernel: Term, device: str, unit: str) -> Walk:
    """Follow a kernel class through its bases, its template arguments and the names in its methods."""
    steps: list[Step] = []
    seen: set[Definition] = set()

    def visit(term: Term, user: Definition | None, depth: int) -> None:
        candidates = library.candidates(term, unit, user.path if user else unit)
        own = [found for found in candidates if found.device in (None, device)]
        if term is kernel:
            own = own or candidates  # a class for the CPU can be registered for the GPU
        else:
            own = [found for found in own if not _PLUMBING.search(found.path)]
        for definition, bindings in _instantiate(term, own):
            if definition not in seen and len(steps) < MAX_STEPS:
                seen.add(definition)
                steps.append(Step(definition, bindings, depth, user))
                for base in definition.bases:
                    visit(substitute(base, bindings), definition, depth)
        for argument in term.arguments if depth == 0 else ():
            visit(argument, None, 1)

    visit(kernel, None, 0)
    for definition, bindings, depth, _ in steps:  # the list grows as we go
        for use in library.uses(definition) if depth < MAX_DEPTH else ():
            if use.name not in bindings:
                visit(substitute(use, bindings), definition, depth + 1)
    return Walk(kernel, steps)


def _instantiate(term: Term, candidates: list[Definition]) -> Iterator[tuple[Definition, dict[str, Term]]]:
    """The candidates that fit `term` most closely, each with its template's bindings."""
    fits = []
    for definition in candidates:
        bindings = dict.fromkeys(definition.parameters, UNKNOWN)
        patterns = definition.specialization or tuple(map(Term, definition.parameters))
        pinned = match(patterns, term.arguments, definition.parameters, bindings)
        if pinned is not None:
            fits.append((pinned, definition, bindings))
    closest = max((pinned for pinned, definition, _ in fits if not definition.is_declaration), default=0)
    for pinned, definition, bindings in fits:
        # A class still matters when only one of its methods is specialized.
        is_outer = definition.kind == "class" and not any(
            other.kind == "class" and other_pinned > pinned for other_pinned, other, _ in fits
        )
        if pinned >= closest or is_outer:
            yield definition, bindings


def _is_in_scope(definition: Definition, term: Term) -> bool:
    return not term.scope or term.scope in definition.namespaces


def _is_functor(definition: Definition) -> bool:
    return "functor" in definition.namespaces or bool(re.search(r"Device\b", definition.head))


def _does_arithmetic(step: Step) -> bool:
    definition = step.definition
    if definition.kind == "class" and step.user is None and "functor" in definition.namespaces:
        return True  # the kernel is given it by name, and its methods may come from a macro or a base
    if definition.kind == "alias" or definition.is_declaration or _STUB.fullmatch(definition.body):
        return False
    if definition.kind == "class":
        is_record = definition.name.endswith(("State", "Cache", "Hasher", "Comparator"))
        return bool(_DOES_WORK.search(definition.body)) and "{" in definition.body and not is_record
    if definition.kind == "method":
        return bool(_DOES_WORK.search(definition.method + "("))
    takes_data = re.search(r"Tensor|\*|Device|Matrix", definition.head)
    return bool(takes_data) and not _HOUSEKEEPING.search(definition.name)


def _closing_angle(text: str, position: int) -> int:
    """The end of the template arguments that start at `position`, or `position` if that was a less-than."""
    depth = 1
    for bracket in re.finditer(r"[<>;{]", text[position : position + 400]):
        if bracket[0] in ";{":
            break
        depth += 1 if bracket[0] == "<" else -1
        if depth == 0:
            return position + bracket.end()
    return position
