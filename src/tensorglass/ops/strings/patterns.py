"""Regular expressions. Graphs hold them in RE2's syntax, which is translated for Python's `re`."""

from __future__ import annotations

import functools
import itertools
import re
import sys
import unicodedata

from tensorglass.graph.notation import Array, Scalar, bool as bool_, string
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.strings.elements import as_data, as_text, each

_NAMED_CLASSES = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "ascii": r"\x00-\x7f", "blank": r"\t ",
    "cntrl": r"\x00-\x1f\x7f", "digit": "0-9", "graph": "!-~", "lower": "a-z", "print": " -~",
    "punct": r"!-/:-@\[-`{-~", "space": r"\t-\r ", "upper": "A-Z", "word": r"\w", "xdigit": "0-9A-Fa-f",
}  # fmt: skip
_ESCAPE = r"\\[pP](?:\{\w+\}|\w)|\\x\{\w+\}|\\."
_IN_CLASS = re.compile(rf"\[:\w+:\]|{_ESCAPE}|[\[&|~]", re.DOTALL)
_TOKEN = re.compile(rf"\\Q.*?(?:\\E|\Z)|{_ESCAPE}|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\$", re.DOTALL)


@functools.cache
def _category(name: str, wanted: bool) -> str:
    """The characters that are, or are not, in a Unicode category, as the inside of a class."""
    ranges, start = [], 0
    flags = (unicodedata.category(chr(code)).startswith(name) for code in range(sys.maxunicode + 1))
    for is_member, run in itertools.groupby(flags):
        end = start + sum(1 for _ in run)
        if start == 0 and end > sys.maxunicode:
            raise ValueError(f"\\p{{{name}}} is not a general category of Unicode; scripts are not supported")
        if is_member == wanted:
            ranges.append(f"\\U{start:08x}-\\U{end - 1:08x}")
        start = end
    return "".join(ranges)


def _class_member(match: re.Match[str]) -> str:
    token = match[0]
    if token[:2] in (r"\p", r"\P"):
        return _category(token[2:].strip("{}"), token[1] == "p")
    if token.startswith(r"\x{"):
        return f"\\U{token[3:-1]:0>8}"
    if token.startswith("[:"):
        if token[2:-2] not in _NAMED_CLASSES:
            raise ValueError(f"{token} is not a class of characters")
        return _NAMED_CLASSES[token[2:-2]]
    return re.escape(token) if len(token) == 1 else token


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    def translated(match: re.Match[str]) -> str:
        token = match[0]
        if token == r"\z" or (token == "$" and not re.search(r"\(\?[a-zA-Z]*m", pattern)):
            return r"\Z"  # Python's `$` also matches before a final newline
        if token.startswith(r"\Q"):
            return re.escape(token[2:].removesuffix(r"\E"))
        if token.startswith("["):
            return "[" + _IN_CLASS.sub(_class_member, token[1:])
        return f"[{_class_member(match)}]" if token[:2] in (r"\p", r"\P", r"\x") and len(token) > 2 else token

    try:
        return re.compile(_TOKEN.sub(translated, pattern), re.ASCII)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a valid pattern: {error.msg}") from None


def regex_full_match(input: TensorLike, pattern: TensorLike, name: str | None = None) -> Tensor:
    """Whether the pattern matches the whole of each string."""
    return (StaticRegexFullMatch if isinstance(pattern, (str, bytes)) else RegexFullMatch)(
        input, pattern, name
    )


@op(shape=same_shape)
def StaticRegexFullMatch(input: Array[string], *, pattern: str) -> Array[bool_]:
    """Whether the pattern matches the whole of each string."""
    compiled = _compiled(pattern)
    return each(lambda data: compiled.fullmatch(as_text(data)) is not None, input, bool)


@op(shape=same_shape, variant_of=StaticRegexFullMatch)
def RegexFullMatch(input: Array[string], pattern: Scalar[string]) -> Array[bool_]:
    """StaticRegexFullMatch, with the pattern as an input."""
    return StaticRegexFullMatch.kernel(input, pattern=as_text(pattern.item()))


def regex_replace(
    input: TensorLike,
    pattern: TensorLike,
    rewrite: TensorLike,
    replace_global: bool = True,
    name: str | None = None,
) -> Tensor:
    """Replace every match, or the first, in each string. In `rewrite`, `\\1` stands for a group."""
    is_static = isinstance(pattern, (str, bytes)) and isinstance(rewrite, (str, bytes))
    return (StaticRegexReplace if is_static else RegexReplace)(input, pattern, rewrite, replace_global, name)


@op(shape=same_shape)
def StaticRegexReplace(
    input: Array[string], *, pattern: str, rewrite: str, replace_global: bool = True
) -> Array[string]:
    """Each string with its matches replaced."""
    compiled = _compiled(pattern)
    template = re.sub(r"\\(\d)|(\\\\)", lambda m: m[2] or rf"\g<{m[1]}>", rewrite)

    def replaced(data: bytes) -> bytes:
        last_end = -1

        def replacement(match: re.Match[str]) -> str:
            nonlocal last_end
            if match.end() == last_end:  # RE2 takes no empty match after a match
                return ""
            last_end = match.end()
            return match.expand(template) if "\\" in template else template

        return as_data(compiled.sub(replacement, as_text(data), count=0 if replace_global else 1))

    return each(replaced, input)


@op(shape=same_shape, variant_of=StaticRegexReplace)
def RegexReplace(
    input: Array[string], pattern: Scalar[string], rewrite: Scalar[string], *, replace_global: bool = True
) -> Array[string]:
    """StaticRegexReplace, with the pattern and the replacement as inputs."""
    return StaticRegexReplace.kernel(
        input, pattern=as_text(pattern.item()), rewrite=as_text(rewrite.item()), replace_global=replace_global
    )


not_differentiable(RegexReplace)
