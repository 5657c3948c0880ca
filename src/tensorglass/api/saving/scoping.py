"""Node names relative to a scope, for a graph that is exported from one and imported into another."""


def is_in(scope: str | None, name: str) -> bool:
    return not scope or name.removeprefix("^").startswith(scope.rstrip("/") + "/")


def without(scope: str | None, name: str) -> str:
    """`name` with `scope` taken off its start. A control input keeps its ^."""
    return name.replace(scope.rstrip("/") + "/", "", 1) if scope and is_in(scope, name) else name


def within(scope: str | None, name: str) -> str:
    return f"{scope.rstrip('/')}/{name}" if scope else name
