"""Drops the copy that reading a resource variable makes, wherever nothing could tell the difference."""

from collections.abc import Collection, Mapping, Sequence

from tensorglass.jit.steps import Call, Repeat, Step
from tensorglass.jit.views import Storage, View


def needless(
    steps: Sequence[Step], sources: Mapping[Storage, Storage], outputs: Collection[Storage]
) -> dict[Storage, Storage]:
    """Those copies, each with its source, that are last read before the source is next written."""
    found = {copy: source for copy, source in sources.items() if copy not in outputs}
    faithful: dict[Storage, list[Storage]] = {}  # For each source, the copies that still equal it.
    stale: set[Storage] = set()
    for step in steps:
        for view in step.writes:
            stale.update(faithful.pop(view.storage, ()))
            if view.storage in sources:
                faithful.setdefault(sources[view.storage], []).append(view.storage)
        for view in step.reads:
            if view.storage in stale:
                found.pop(view.storage, None)
    return found


def redirect(step: Step, sources: Mapping[Storage, Storage]) -> None:
    """Makes a step read the sources in place of their copies."""

    def moved(view: View) -> View:
        return view._replace(storage=sources[view.storage]) if view.storage in sources else view

    step.reads = [moved(view) for view in step.reads]
    for inner in step.steps if isinstance(step, Repeat) else ():
        redirect(inner, sources)
    if isinstance(step, Call):
        step.arguments = [moved(x) if isinstance(x, View) else x for x in step.arguments]
