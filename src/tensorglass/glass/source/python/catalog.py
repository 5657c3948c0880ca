"""The tables that tie a tree's Python files together: public names, operators, gradients and subclasses."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from tensorglass.glass.source.python.names import Names, Target
from tensorglass.glass.source.python.reach import CallGraph

Triple = tuple[str, str, str]  # a Target, as JSON gives it back


class Binding(NamedTuple):
    """A target, with the place that gives it a name when that is not its own definition."""

    target: Triple
    path: str | None = None
    line: int = 0


class Catalog(TypedDict):
    v1: dict[str, Binding]  # by public name, without `tf.`
    v2: dict[str, Binding]
    attached: dict[str, Binding]  # by `Class.method`, for those installed from outside the class
    gradients: dict[str, Triple]  # by op
    subclasses: list[tuple[Triple, list[Triple]]]


def by_prominence(modules: Iterable[str]) -> list[str]:
    """TensorFlow's own modules first, then Keras, then contrib and the rest."""
    return sorted(
        modules, key=lambda name: (not name.startswith("tensorflow.python."), ".keras" in name, name)
    )


def build_catalog(names: Names, endpoints: Iterable[tuple[str, bool, Binding]]) -> Catalog:
    """Gather the tables. `endpoints` are exported straight from ops, some in version 2 as well."""
    catalog = Catalog(v1={}, v2={}, attached={}, gradients={}, subclasses=[])
    subclasses: dict[Triple, list[Triple]] = defaultdict(list)
    for module in by_prominence(names.paths):
        facts = names.facts(module)
        for name, old, new, line in facts["exports"]:
            # What has no source here, such as a protobuf message, is found at its export.
            target = names.resolve(module, name)
            binding = Binding(target) if target else Binding(Target(module), names.paths[module], line)
            for table, publics in ((catalog["v1"], old), (catalog["v2"], new)):
                table.update({public: binding for public in publics if public not in table})
        for owner, method, function, line in facts["operators"]:
            if target := names.resolve(module, function):
                key = f"{owner.rpartition('.')[2]}.{method}"
                catalog["attached"].setdefault(key, Binding(target, names.paths[module], line))
        for op, function in facts["gradients"]:
            if (target := names.resolve(module, function)) and names.definition(target):
                catalog["gradients"].setdefault(op, target)
        for name, definition in facts["definitions"].items():
            for base in names.lineage(Target(module, name))[1:] if definition.get("bases") else ():
                subclasses[base].append(Target(module, name))
    for public, in_version_2, binding in endpoints:
        catalog["v1"].setdefault(public, binding)
        if in_version_2:
            catalog["v2"].setdefault(public, binding)
    catalog["subclasses"] = list(subclasses.items())
    return catalog


def call_graph(names: Names, catalog: Catalog) -> CallGraph:
    """The call graph, with the operators and subclasses that the catalog knows."""
    operators = {
        key.removeprefix("Tensor."): Target(*binding[0])
        for key, binding in catalog["attached"].items()
        if key.startswith("Tensor.")
    }
    subclasses = {Target(*base): [Target(*item) for item in items] for base, items in catalog["subclasses"]}
    return CallGraph(names, operators, subclasses)
