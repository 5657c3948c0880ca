"""Each op's trail below Python: wrapper, definition, registrations, kernels, functors and XLA kernel."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from tensorglass.glass.answer import Hop
from tensorglass.glass.source.bazel import Packages
from tensorglass.glass.source.cpp.definitions import Definition
from tensorglass.glass.source.cpp.files import Files
from tensorglass.glass.source.cpp.functors import MAX_FUNCTORS, Library, Walk, walk
from tensorglass.glass.source.cpp.registrations import Registration, Registrations, may_register
from tensorglass.glass.source.cpp.terms import devices_in, parse_term
from tensorglass.glass.source.tree import Tree
from tensorglass.glass.source.words import snake_case, stems
from tensorglass.glass.source.wrappers import Wrapper, predict_wrappers, read_api_defs, read_wrappers

Track = Callable[[list[str], str], Iterable[str]]  # goes through items, showing progress under a title

_MAIN_DEVICES = ("CPU", "GPU", "DEFAULT")
_FLOAT = re.compile(r"\bfloat\b|DT_FLOAT")
_MLIR_FOLDER = "/mlir_generated/"


@dataclass
class Trails:
    """All that the C++, BUILD and ApiDef files say."""

    hops: dict[str, list[Hop]] = field(default_factory=lambda: defaultdict(list))
    wrappers: list[Wrapper] = field(default_factory=list)
    users: dict[Definition, set[str]] = field(
        default_factory=lambda: defaultdict(set)
    )  # to the ops that reach it
    targets: dict[str, dict[str, str]] = field(
        default_factory=lambda: defaultdict(dict)
    )  # op, device: Bazel label


def trace_ops(tree: Tree, track: Track) -> Trails:
    """Follow every op of a tree."""
    files, packages = Files(tree), Packages(tree)
    api_defs = read_api_defs(tree)
    registrations = _find_registrations(files, track)
    defined = {found.op for found in registrations if found.role == "op"}
    registrations += _ops_made_in_loops(tree, sorted(api_defs.keys() - defined), registrations)
    by_op, ops_by_file = defaultdict(list), defaultdict(list)
    for found in registrations:
        by_op[found.op].append(found)
        if found.role == "op" and found.built:
            ops_by_file[found.unit].append(found.op)

    trails = Trails(wrappers=[*predict_wrappers(tree, packages, ops_by_file, api_defs), *read_wrappers(tree)])
    for wrapper in trails.wrappers:
        if wrapper.op not in trails.hops:
            symbol = f"{posixpath.basename(wrapper.file).removesuffix('.py')}.{wrapper.function}"
            trails.hops[wrapper.op].append(
                Hop("wrapper", wrapper.path, wrapper.line, wrapper.op, symbol=symbol)
            )
    library = Library(files, (found.unit for found in registrations if found.role == "registration"))
    for op in track(sorted(by_op), "Following kernels"):
        trails.hops[op] += _merged(found for found in by_op[op] if found.role == "op")
        for device, kernels in _by_device(by_op[op]).items():
            trails.hops[op] += _merged(kernels)
            if device in _MAIN_DEVICES:
                trails.hops[op] += _kernel_hops(library, kernels, trails)
                if target := packages.kernel_target(kernels[0].unit):
                    trails.targets[op][device] = target
        trails.hops[op] += _merged(found for found in by_op[op] if found.role == "xla")
    return trails


def _find_registrations(files: Files, track: Track) -> list[Registration]:
    """Every registration, with TensorFlow's core before contrib, examples and the like."""
    reader, tree = Registrations(files), files.tree
    paths = [path for path in tree.files if path.endswith(".cc") and path.startswith("tensorflow/")]
    paths.sort(key=lambda path: not path.startswith("tensorflow/core/"))
    found = [
        registration
        for path in track(paths, "Expanding macros")
        if may_register(tree.read(path))
        for registration in reader.in_file(path)
    ]
    for registration in found:
        if f"{_MLIR_FOLDER}cpu_op_" in registration.unit:  # BUILD turns these on only by a flag
            registration.built = False
    return found


def _ops_made_in_loops(tree: Tree, ops: list[str], known: list[Registration]) -> Iterator[Registration]:
    """Place ops with an ApiDef but no REGISTER_OP at a call to the registry, in a file of their topic."""
    calls = {}
    for path in {found.unit for found in known if found.role == "op"} if ops else ():
        before, call, _ = tree.read(path).partition("OpRegistry::Global()->Register(")
        if call:
            calls[path] = before.count("\n") + 1
    for op in ops:
        for path, line in sorted(calls.items()):
            if stems(posixpath.basename(path).removesuffix("_ops.cc")) <= stems(op):
                yield Registration("op", op, path, line, path, True)


def _by_device(registrations: list[Registration]) -> dict[str, list[Registration]]:
    groups: dict[str, list[Registration]] = {device: [] for device in _MAIN_DEVICES}
    for found in sorted(registrations, key=lambda found: not found.built):
        if found.role == "registration" and found.device:
            groups.setdefault(found.device, []).append(found)
    return {device: group for device, group in groups.items() if group}


def _merged(registrations: Iterable[Registration]) -> list[Hop]:
    """One hop for each place and class, with the dtypes of all its expansions."""
    hops: dict[tuple, Hop] = {}
    for found in registrations:
        symbol = parse_term(found.kernel).name if found.kernel else None
        hop = hops.setdefault(
            (found.path, found.line, symbol, found.built),
            Hop(found.role, found.path, found.line, found.op, found.device, symbol, built=found.built),
        )
        for attr, names in found.types.items():
            hop.types = hop.types or {}
            hop.types[attr] = list(dict.fromkeys(hop.types.get(attr, []) + names))
        if _runs_on_host(found):
            hop.note = "runs the CPU code"
    return list(hops.values())


def _runs_on_host(found: Registration) -> bool:
    return found.device == "GPU" and devices_in(found.kernel) == {"CPU"}


def _representatives(kernels: list[Registration]) -> list[Registration]:
    """One registration of each class to follow: by choice built, on the device itself, and for float."""
    ranked = sorted(
        kernels,
        key=lambda found: (not found.built, _runs_on_host(found), not _FLOAT.search(found.kernel)),
    )
    chosen: dict[str, Registration] = {}
    for found in ranked:
        if found.built == ranked[0].built:
            chosen.setdefault("" if _MLIR_FOLDER in found.unit else parse_term(found.kernel).name, found)
    return list(chosen.values())


def _kernel_hops(library: Library, kernels: list[Registration], trails: Trails) -> list[Hop]:
    """The kernel classes of one op on one device, and then their functors."""
    classes: list[Hop] = []
    functors: list[Hop] = []
    for found in _representatives(kernels):
        if _MLIR_FOLDER in found.unit:
            classes.append(_generated_kernel(found))
            functors += _mlir_template(library.files.tree, found)
            continue
        device = "GPU" if found.device == "GPU" and not _runs_on_host(found) else "CPU"
        route = walk(library, parse_term(found.kernel), device, found.unit)
        for step in route.steps:
            trails.users[step.definition].add(found.op)
        kernel = _kernel_definition(route)
        classes.append(_hop("kernel", kernel, found) if kernel else _generated_kernel(found))
        if not (functors and _runs_on_host(found)):
            functors += (_hop("functor", definition, found) for definition in route.functors(found.op))
    return _distinct(classes)[:MAX_FUNCTORS] + _distinct(functors)[:MAX_FUNCTORS]


def _kernel_definition(route: Walk) -> Definition | None:
    own = [step.definition for step in route.steps if step.depth == 0]
    return next((found for kind in ("class", "function") for found in own if found.kind == kind), None)


def _generated_kernel(found: Registration) -> Hop:
    symbol = parse_term(found.kernel).name
    return Hop(
        "kernel", found.path, found.line, found.op, found.device, symbol, note="no definition in plain C++"
    )


def _mlir_template(tree: Tree, found: Registration) -> Iterator[Hop]:
    """The arithmetic of a kernel that MLIR generates, whose class is named for the op that it runs."""
    borrowed = found.kernel.removeprefix("Mlir").partition(found.device or "GPU")[0]
    path = f"{posixpath.dirname(found.unit)}/op_definitions/{snake_case(borrowed)}.mlir.tmpl"
    if path in tree.files:
        lines = len(tree.read(path).rstrip().split("\n"))
        yield Hop(
            "functor", path, 1, found.op, found.device, borrowed, end_line=lines, note="compiled by MLIR"
        )


def _hop(role: str, definition: Definition, found: Registration) -> Hop:
    place = definition.path, definition.line
    return Hop(
        role,
        *place,
        found.op,
        found.device,
        definition.symbol,
        built=found.built,
        end_line=definition.end_line,
    )


def _distinct(hops: list[Hop]) -> list[Hop]:
    return list({(hop.path, hop.line): hop for hop in hops}.values())
