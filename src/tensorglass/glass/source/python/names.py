"""Resolving a name across modules, through imports, aliases, star imports and base classes."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from tensorglass.glass.source.python.facts import Definition, Facts
from tensorglass.glass.source.python.uses import ABSOLUTE
from tensorglass.glass.source.words import snake_case


class Target(NamedTuple):
    """What a name stands for: a module, a definition in one, or a generated wrapper with its op."""

    module: str
    name: str = ""
    op: str = ""


class Names:
    """The Python namespace of a tree, generated modules included."""

    def __init__(
        self,
        paths: Mapping[str, str],
        facts: Callable[[str], Facts],
        generated: Mapping[str, Mapping[str, str]],
    ) -> None:
        self.paths = paths  # by module name
        self.generated = generated  # module, function: op
        self._facts = facts
        self._packages = {name.rsplit(".", up)[0] for name in (*paths, *generated) for up in range(1, 8)}
        self._members: dict[tuple[Target, str], Target | None] = {}
        self._lineages: dict[Target, list[Target]] = {}

    @cached_property
    def wrappers(self) -> dict[str, Target]:
        """A wrapper of each op that has one."""
        modules = self.generated.items()
        return {
            op: Target(module, name, op) for module, functions in modules for name, op in functions.items()
        }

    def facts(self, module: str) -> Facts:
        return self._facts(self.paths[module])

    def definition(self, target: Target) -> Definition | None:
        """The source definition of a target. Modules and wrappers have none."""
        return (
            self.facts(target.module)["definitions"][target.name] if target.name and not target.op else None
        )

    def is_class(self, target: Target) -> bool:
        definition = self.definition(target)
        return definition is not None and definition["kind"] == "class"

    def resolve(self, module: str, name: str) -> Target | None:
        """What a dotted name means in a module."""
        parts = name.removeprefix(ABSOLUTE).split(".")
        return self.descend(Target(parts.pop(0)) if name.startswith(ABSOLUTE) else Target(module), parts)

    def descend(self, target: Target | None, attributes: list[str]) -> Target | None:
        """Take attributes of a target, one after another."""
        for attribute in attributes:
            target = target and self.member(target, attribute)
        return target

    def member(self, owner: Target, name: str) -> Target | None:
        """An attribute of a module or a class."""
        if (owner, name) not in self._members:
            self._members[owner, name] = None  # ends a cycle of imports
            if not owner.name:
                self._members[owner, name] = self._in_module(owner.module, name)
            elif self.is_class(owner):
                self._members[owner, name] = self.inherited(self.lineage(owner), name)
        return self._members[owner, name]

    def inherited(self, classes: list[Target], name: str) -> Target | None:
        """An attribute of the first of `classes` to have it."""
        found = (self._written(owner.module, f"{owner.name}.{name}") for owner in classes)
        return next(filter(None, found), None)

    def lineage(self, target: Target) -> list[Target]:
        """A class and its bases, each before all that it derives from."""
        if target not in self._lineages:
            self._lineages[target] = order = [target]
            definition = self.definition(target)
            for name in definition.get("bases", []) if definition else []:
                base = self.resolve(target.module, name)
                if base and self.is_class(base):
                    order = order + self.lineage(base)
            self._lineages[target] = list(dict.fromkeys(reversed(order)))[::-1]
        return self._lineages[target]

    def _written(self, module: str, name: str) -> Target | None:
        facts = self.facts(module)
        if name in facts["definitions"]:
            return Target(module, name)
        return self.resolve(module, facts["aliases"][name]) if name in facts["aliases"] else None

    def _in_module(self, module: str, name: str) -> Target | None:
        if module in self.generated:
            functions = self.generated[module]
            # A wrapper may have an underscore, depending on the release, and also goes by its op's name.
            spellings = (name, "_" + name, name.removeprefix("_"), snake_case(name), "_" + snake_case(name))
            spelling = next((form for form in spellings if form in functions), None)
            return Target(module, spelling, functions[spelling]) if spelling else None
        if module in self.paths and (found := self._written(module, name)):
            return found
        inner = f"{module}.{name}"
        if inner in self.paths or inner in self.generated or inner in self._packages:
            return Target(inner)
        if module not in self.paths or name.startswith("_"):
            return None
        for star in reversed(self.facts(module)["stars"]):
            if name in self.generated.get(star, [name]) and (found := self.member(Target(star), name)):
                return found
        return None
