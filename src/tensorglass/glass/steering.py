"""A user's own placement rule or scheduling order, in force at once and undone like a patch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.glass.patching import Patch
from tensorglass.graph import registry
from tensorglass.runtime import place, schedule


def place_with(rule: place.Rule) -> Patch:
    """Ask `rule(nodes, candidates)` first, whenever a group of nodes could go to more than one device.

    It returns a device from `candidates` and the reason, or None to leave the choice to the other rules.
    """
    return _put_first(place.RULES, rule)


def schedule_with(priority: Callable[[schedule.Step], Any]) -> Patch:
    """Of the steps that are ready, run the one with the lowest `priority(step)` first.

    Reads of a variable still come before the writes that they are not ordered with.
    """
    return _put_first(schedule.PRIORITIES, priority)


def _put_first(rules: list[Any], rule: Callable[..., Any]) -> Patch:
    def undo() -> None:
        rules.remove(rule)
        registry.outdate_plans()

    rules.insert(0, rule)
    registry.outdate_plans()
    return Patch(rule, undo)
