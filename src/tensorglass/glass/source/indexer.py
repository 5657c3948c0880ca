"""Building the records of an index, reusing those whose files have not changed.

| record | holds |
|---|---|
| `stamps` | each file's stamp when it was read |
| `skipped` | the files that could not be read, and why |
| `ops`, `op/NAME` | the ops, and each one's hops below Python |
| `generated`, `endpoints` | the wrappers of each generated module, and their public names |
| `cpp` | the C++ definitions and registrations of each file, with the ops that reach them |
| `modules`, `python/PATH` | the Python files, and the facts of each |
| `catalog`, `defined` | public names and the like, and the modules that define each bare name |
| `callers` | the public names that reach each op, and each Python definition |
"""

from collections import defaultdict
from typing import Any

from tensorglass.glass.source.python.catalog import Binding, Catalog, build_catalog, by_prominence, call_graph
from tensorglass.glass.source.python.facts import module_name, read_facts
from tensorglass.glass.source.python.names import Names, Target
from tensorglass.glass.source.store import Records
from tensorglass.glass.source.trails import Track, trace_ops
from tensorglass.glass.source.tree import Tree
from tensorglass.glass.source.wrappers import is_generated

_NATIVE_RECORDS = ("ops", "generated", "endpoints", "cpp")


def build_records(tree: Tree, previous: Records | None, track: Track) -> dict[str, Any]:
    """All the records of a tree."""
    stamps = previous["stamps"] if previous else {}
    changed = {path for path, _ in tree.files.items() ^ stamps.items()}
    if previous and all(map(_is_written_python, changed)):
        records = {
            name: previous[name] for name in (*_NATIVE_RECORDS, *(f"op/{op}" for op in previous["ops"]))
        }
    else:
        records = _native_records(tree, track)
    modules = {module_name(path): path for path in tree.files if _is_written_python(path)}
    for path in track(list(modules.values()), "Reading Python"):
        name = f"python/{path}"
        records[name] = previous[name] if previous and path not in changed else read_facts(tree, path)

    names = Names(modules, lambda path: records[f"python/{path}"], records["generated"])
    catalog = build_catalog(names, records["endpoints"])
    still_skipped = (
        {path: why for path, why in previous["skipped"].items() if path not in changed} if previous else {}
    )
    return records | {
        "stamps": tree.files,
        "skipped": still_skipped | tree.skipped,
        "modules": modules,
        "catalog": catalog,
        "defined": _defining_modules(names),
        "callers": _callers(names, catalog, tree, track),
    }


def _is_written_python(path: str) -> bool:
    return path.endswith(".py") and not is_generated(path)


def _native_records(tree: Tree, track: Track) -> dict[str, Any]:
    trails = trace_ops(tree, track)
    generated: dict[str, dict[str, str]] = defaultdict(dict)
    endpoints = []
    for wrapper in trails.wrappers:
        target = Target(module_name(wrapper.file), wrapper.function, wrapper.op)
        generated[target.module][target.name] = target.op
        endpoints += [
            (end.name, end.in_version_2, Binding(target, end.path, end.line)) for end in wrapper.endpoints
        ]
    places = defaultdict(list)
    for found, ops in trails.users.items():
        places[found.path].append((found.line, found.end_line, found.symbol, sorted(ops)))
    records: dict[str, Any] = {}
    for op, hops in trails.hops.items():
        records[f"op/{op}"] = {"hops": [hop.to_dict() for hop in hops], "targets": trails.targets[op]}
        for hop in hops:
            if hop.role not in ("kernel", "functor") or hop.note:
                places[hop.path].append((hop.line, hop.end_line or hop.line, hop.symbol or op, [op]))
    return records | {
        "ops": sorted(trails.hops),
        "generated": dict(generated),
        "endpoints": endpoints,
        "cpp": dict(places),
    }


def _defining_modules(names: Names) -> dict[str, list[str]]:
    modules = defaultdict(list)
    for module in by_prominence(names.paths):
        for name, definition in names.facts(module)["definitions"].items():
            if "." not in name and definition["kind"] != "value":
                modules[name].append(module)
    return dict(modules)


def _callers(names: Names, catalog: Catalog, tree: Tree, track: Track) -> dict[str, list[str]]:
    """For each op and each `module:definition`, the public names that reach it, the most direct first."""
    graph = call_graph(names, catalog)
    spellings: dict[Target, str] = {}
    tables = [("tf.", catalog["v1"]), ("tf.compat.v2.", catalog["v2"])]
    if tree.major_version != 1:
        tables = [("tf.", catalog["v2"]), ("tf.compat.v1.", catalog["v1"])]
    for prefix, table in [*tables, ("", catalog["attached"])]:
        for public in sorted(table, key=len):
            spellings.setdefault(Target(*table[public][0]), prefix + public)
    targets = {public: target for target, public in spellings.items()}
    callers = defaultdict(list)
    for public in track(list(targets), "Following calls"):
        reach = graph.reach(targets[public])
        for op, distance in reach.ops.items():
            callers[op].append((distance, public))
        for position, step in enumerate(reach.route):
            callers[f"{step.module}:{step.name}"].append((position, public))
    return {key: [public for _, public in sorted(found)] for key, found in callers.items()}
