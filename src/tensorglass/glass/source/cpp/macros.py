"""A bounded macro expander, whose tokens remember where they were written."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from tensorglass.glass.source.cpp.files import LITERAL

MAX_TOKENS = 1_000_000  # made from one file
MAX_NESTING = 60  # of macro calls in arguments

_TOKEN = re.compile(rf"\w+|::|##|\.\.\.|{LITERAL}|[^ \t\\]")


class ExpansionError(Exception):
    """The macros of a file go past a limit, or a call is never closed."""


class Token(NamedTuple):
    text: str
    path: str
    line: int


def tokenize(text: str, path: str, line: int) -> list[Token]:
    """The tokens of `text`, which starts on `line`."""
    return [
        Token(word, path, number)
        for number, row in enumerate(text.split("\n"), line)
        for word in _TOKEN.findall(row)
    ]


class Macro:
    """One `#define`. Most are never used, so the body is tokenized on demand."""

    def __init__(self, definition: str, path: str, line: int) -> None:
        head = re.match(r"\s*(\w*)(\([^)]*\))?", definition)
        assert head
        self.name = head[1]
        self.parameters = re.findall(r"\w+|\.\.\.", head[2]) if head[2] else None
        self._source = definition[head.end() :], path, line + head[0].count("\n")

    @cached_property
    def body(self) -> list[Token]:
        return tokenize(*self._source)

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self._source[0]))


class Expander:
    """Expands the macro calls of one file, within one budget."""

    def __init__(self) -> None:
        self._budget = MAX_TOKENS

    def expand(self, tokens: list[Token], macros: Mapping[str, Macro], nesting: int = 0) -> list[Token]:
        """`tokens` with every macro replaced, and the replacement scanned again."""
        if nesting > MAX_NESTING:
            raise ExpansionError(f"macro calls nest more than {MAX_NESTING} deep")
        pending, done = tokens[::-1], []
        # A macro stays unexpanded inside its own body, which lies above this height of `pending`.
        expanding: dict[str, int] = {}
        while pending:
            token = pending.pop()
            macro = macros.get(token.text)
            if macro is None:
                done.append(token)
                continue
            expanding = {name: height for name, height in expanding.items() if height <= len(pending)}
            is_called = macro.parameters is None or (pending and pending[-1].text == "(")
            if macro.name in expanding or not is_called:
                done.append(token)
                continue
            arguments = {} if macro.parameters is None else _bind(macro.parameters, _pop_arguments(pending))
            expanding = {name: height for name, height in expanding.items() if height <= len(pending)}
            expanding[macro.name] = len(pending)
            pending += reversed(self._substitute(macro, arguments, macros, nesting))
        return done

    def _substitute(
        self, macro: Macro, arguments: dict[str, list[Token]], macros: Mapping[str, Macro], nesting: int
    ) -> list[Token]:
        body = macro.body
        result: list[Token] = []
        tokens: list[Token] = []
        for position, token in enumerate(body):
            if token.text in ("#", "##"):
                continue
            before = body[position - 1].text if position else ""
            can_paste = before == "##" and bool(tokens) and result[-1].text != ","
            if token.text not in arguments:
                tokens = [token]
            elif before == "#":
                tokens = [_stringize(arguments[token.text] or [token._replace(text="")])]
            elif before == "##" or (position + 1 < len(body) and body[position + 1].text == "##"):
                tokens = arguments[token.text]
            else:
                tokens = self.expand(arguments[token.text], macros, nesting + 1)
            if can_paste and tokens:
                result[-1] = result[-1]._replace(text=result[-1].text + tokens[0].text)
                result += tokens[1:]
            else:
                result += tokens
            # Long tokens are charged by length, since pasting can double one at every step.
            self._budget -= 1 + len(tokens) + (len(result[-1].text) // 100 if result else 0)
            if self._budget < 0:
                raise ExpansionError(f"macros expand to more than {MAX_TOKENS:,} tokens")
        return result


def split_call(tokens: Iterator[Token]) -> list[list[Token]]:
    """Consume a call from its opening parenthesis to its closing one, and return the arguments."""
    opening = next(tokens)
    arguments: list[list[Token]] = [[]]
    depth = 1
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0:
            return arguments
        if depth == 1 and token.text == ",":
            arguments.append([])
        else:
            arguments[-1].append(token)
    raise ExpansionError(f"the macro call on line {opening.line} is never closed")


def _pop_arguments(pending: list[Token]) -> list[list[Token]]:
    return split_call(pending.pop() for _ in range(len(pending)))


def _bind(parameters: list[str], arguments: list[list[Token]]) -> dict[str, list[Token]]:
    if parameters[-1:] != ["..."]:
        return dict(zip(parameters, arguments))
    named = len(parameters) - 1
    rest = [token for argument in arguments[named:] for token in (Token(",", "", 0), *argument)][1:]
    return dict(zip(parameters[:-1], arguments), __VA_ARGS__=rest)


def _stringize(tokens: list[Token]) -> Token:
    return tokens[0]._replace(text='"' + "".join(token.text for token in tokens) + '"')
