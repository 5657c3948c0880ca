"""Finding where ops and kernels are registered, by expanding macros down to a few primitives."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tensorglass.glass.source.cpp.files import LITERAL, Files, Piece
from tensorglass.glass.source.cpp.macros import Expander, ExpansionError, Macro, Token, split_call, tokenize

# Expansion stops at these. Each is mapped to the role of the hop that it makes.
PRIMITIVES = {
    "REGISTER_OP": "op",
    "REGISTER_SYSTEM_OP": "op",
    "TF_NewOpDefinitionBuilder": "op",
    "REGISTER_KERNEL_BUILDER": "registration",
    "REGISTER_SYSTEM_KERNEL_BUILDER": "registration",
    "TF_NewKernelBuilder": "registration",
    "REGISTER_XLA_OP": "xla",
}

_MACRO_NAME = re.compile(r"\b_?[A-Z][A-Z_]\w*")
_PARENTHESIS = re.compile(rf"[()]|{LITERAL}")
_OPENING = re.compile(r"\s*\(")
_TYPE_CONSTRAINT = re.compile(r'TypeConstraint(?:<([^"]*)>)?\("(\w+)"([^)]*)\)')
_DTYPE_SPELLINGS = {
    "tstring": "string",
    "resourcehandle": "resource",
    "int": "int32",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}


@dataclass
class Registration:
    """One use of a primitive."""

    role: str
    op: str
    path: str  # where the op's name is spelled
    line: int
    unit: str  # the file whose compilation registers it
    built: bool
    device: str | None = None
    kernel: str = ""  # the class with its template arguments, or a C API compute function
    types: dict[str, list[str]] = field(default_factory=dict)


def may_register(text: str) -> bool:
    """A quick test that rules out most files: they name no primitive, and call no macro at the margin."""
    return "REGISTER" in text or "TF_New" in text or bool(re.search(r"\n[A-Z_]{2}\w*\(", text))


class Registrations:
    """Reads the registrations of any file, with the macros of its headers."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._header_macros: dict[str, dict[str, Macro]] = {}

    def in_file(self, path: str) -> Iterator[Registration]:
        """All that a file registers, in the branches that a stock build leaves out too."""
        expander = Expander()
        macros: dict[str, Macro] = {}
        unbuilt_macros: dict[str, Macro] = {}  # what the branches that are not built see
        try:
            for piece in self._files.pieces(path):
                if piece.directive:
                    self._apply(path, piece, unbuilt_macros)
                    if piece.built:
                        self._apply(path, piece, macros)
                    continue
                table = macros if piece.built else unbuilt_macros
                for call in _registering_calls(piece, path, table):
                    yield from self._read(expander.expand(call, table), path, piece.built)
        except ExpansionError as error:
            self._files.tree.skip(path, error)

    def _apply(self, path: str, piece: Piece, macros: dict[str, Macro]) -> None:
        if piece.directive == "define":
            macro = Macro(piece.text, path, piece.line)
            if macro.name not in PRIMITIVES:
                macros[macro.name] = macro
        elif piece.directive == "undef":
            macros.pop(piece.text, None)
        elif piece.directive == "include" and (header := self._files.included(path, piece)):
            macros.update(self._macros_of(header))

    def _macros_of(self, header: str) -> dict[str, Macro]:
        if header not in self._header_macros:
            macros = self._header_macros[header] = {}  # stored first, which ends a cycle of includes
            for piece in self._files.pieces(header):
                is_guard = piece.directive == "define" and piece.text.endswith(("_H_", "_H"))
                if piece.directive and piece.built and not is_guard:
                    self._apply(header, piece, macros)
        return self._header_macros[header]

    def _read(self, tokens: list[Token], unit: str, built: bool) -> Iterator[Registration]:
        for position, token in enumerate(tokens[:-1]):
            if token.text not in PRIMITIVES or tokens[position + 1].text != "(":
                continue
            role = PRIMITIVES[token.text]
            first, *rest = split_call(tokens[index] for index in range(position + 1, len(tokens)))
            is_builder = role != "op" and token.text != "TF_NewKernelBuilder"
            name = _name_argument(first) if is_builder else first
            if not name or not (op := self._string(name, unit)):
                continue
            found = Registration(role, op, name[0].path, name[0].line, unit, built)
            if is_builder:
                found.kernel = ",".join(map(_spell, rest))
                found.types = _type_constraints(_spell(first))
                found.device = _device(_spell(first)) if role == "registration" else None
            elif len(rest) == 4:  # the C API: device, then create, compute and delete functions
                found.device = _device(f"Device({_spell(rest[0])})")
                found.kernel = _spell(rest[2]).lstrip("&")
            yield found

    def _string(self, tokens: list[Token], unit: str) -> str | None:
        """The value of adjacent string literals, or of a constant defined in the file or its headers."""
        if all(token.text.startswith('"') for token in tokens):
            return "".join(token.text[1:-1] for token in tokens)
        name = tokens[-1].text
        assignment = re.compile(rf'\b{re.escape(name)}\s*(?:\[\])?\s*=\s*"(\w+)"')
        for path in self._files.visible(unit):
            for piece in self._files.pieces(path):
                if name in piece.text and (found := assignment.search(piece.text)):
                    return found[1]
        return None


def _registering_calls(piece: Piece, path: str, macros: Mapping[str, Macro]) -> Iterator[list[Token]]:
    """The outermost macro calls in a run of code that can lead to a primitive."""
    text, end = piece.text, 0
    harmless: set[str] = set()
    for match in _MACRO_NAME.finditer(text):
        if match.start() < end or not (match[0] in macros or match[0] in PRIMITIVES):
            continue
        end = _end_of_call(text, match.end())
        call = text[match.start() : end]
        if _reaches_primitive(set(_MACRO_NAME.findall(call)), macros, harmless):
            yield tokenize(call, path, piece.line + text.count("\n", 0, match.start()))


def _end_of_call(text: str, position: int) -> int:
    """The end of the parentheses that open at `position`. If they do not close here, `position` itself."""
    depth = 0
    if _OPENING.match(text, position):
        for match in _PARENTHESIS.finditer(text, position):
            depth += (match[0] == "(") - (match[0] == ")")
            if depth == 0:
                return match.end()
    return position


def _reaches_primitive(names: set[str], macros: Mapping[str, Macro], harmless: set[str]) -> bool:
    """Whether expanding any of `names` can give a primitive. If not, all that were seen join `harmless`."""
    seen: set[str] = set()
    while names := names - seen - harmless:
        # A name may be pasted together from a stub such as REGISTER_ and an argument.
        if any(name in PRIMITIVES or (name.startswith("REGISTER") and name.endswith("_")) for name in names):
            return True
        seen |= names
        names = {word for name in names if name in macros for word in macros[name].words}
    harmless |= seen
    return False


def _name_argument(builder: list[Token]) -> list[Token]:
    for position, token in enumerate(builder[:-1]):
        if token.text == "Name" and builder[position + 1].text == "(":
            return split_call(iter(builder[position + 1 :]))[0]
    return []


def _spell(tokens: list[Token]) -> str:
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(token.text for token in tokens))


def _device(builder: str) -> str | None:
    found = re.search(r'Device\((?:\w*::)*"?(?:DEVICE_)?(\w+)', builder)
    return found[1] if found else None


def _type_constraints(builder: str) -> dict[str, list[str]]:
    """The dtypes that a builder allows for each attr, as `DT_` names in lower case."""
    types: dict[str, list[str]] = {}
    for cpp_type, attr, listed in _TYPE_CONSTRAINT.findall(builder):
        names = re.findall(r"\bDT_(\w+)", cpp_type + listed) or re.findall(r"[\w<>]+", cpp_type)[-1:]
        for name in (name.lower().removesuffix("_t") for name in names):
            types.setdefault(attr, []).append(_DTYPE_SPELLINGS.get(name, name))
    return types
