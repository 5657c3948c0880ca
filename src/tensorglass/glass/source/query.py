"""Answering a query: forward from a Python name or an op, backward from a C++ name or a `path:line`."""

import difflib
import re
from collections.abc import Iterator

from tensorglass.glass.answer import Answer, Hop, listing
from tensorglass.glass.source.index import Index
from tensorglass.glass.source.python.catalog import Binding, by_prominence
from tensorglass.glass.source.python.facts import module_name
from tensorglass.glass.source.python.names import Target
from tensorglass.glass.source.words import stems

REGISTRATION_LINES = 3  # a registration or a rule is recorded by one line, but spreads this far around it


def find(index: Index, query: str) -> Answer:
    """The answer to a query. Its paths are spelled as in a checkout."""
    name = query.strip().removesuffix("()")
    if place := re.fullmatch(r"(.+?):(\d{1,9})(?::\d+)?", name):
        answer = _at_place(index, place[1], int(place[2]))
    elif re.fullmatch(r"\w+(\.\w+)*", name):
        answer = _op(index, name) or _public(index, name) or _internal(index, name) or _cpp_name(index, name)
    else:
        answer = _cpp_name(index, name)
    answer.query = query
    if not answer and not place:
        answer.suggestions = _nearest(index, name)
    if (package := re.match(r"tf\.(estimator|keras)\.", name)) and not _public(index, name):
        answer.notes.append(
            f"If tf.{package[1]} is a separate package in this release, what runs is not here."
        )
    return answer


def find_all(index: Index) -> Iterator[Answer]:
    """An answer for each op, then a brief one for each public name of version 1."""
    for op in sorted(index.ops):
        yield Answer(op, [op], index.op_hops(op), "op")
    for public, binding in sorted(index.catalog["v1"].items()):
        answer = _python_chain(index, Binding(*binding))
        answer.query = f"tf.{public}" if index.tree.major_version == 1 else f"tf.compat.v1.{public}"
        yield answer


def _with_trails(index: Index, answer: Answer) -> Answer:
    answer.hops += [hop for op in answer.ops for hop in index.op_hops(op)]
    return answer


def _backward(index: Index, answer: Answer) -> Answer:
    """Add the ops' trails and the public names that reach them, each op's most direct name first."""
    callers = index.records["callers"]
    ranked = sorted((rank, name) for op in answer.ops for rank, name in enumerate(callers.get(op, [])))
    answer.callers = list(dict.fromkeys(name for _, name in ranked))
    return _with_trails(index, answer)


def _op(index: Index, name: str) -> Answer | None:
    op = re.sub(r"^(tf|tensorflow)\.(compat\.v\d\.)?raw_ops\.", "", name)
    if op not in index.ops:
        return None
    answer = _backward(index, Answer(op, [op], kind="op"))
    if namesakes := [f"{module}.{name}" for module in index.records["defined"].get(name, [])]:
        answer.notes.append(f"Python has this name too: {listing(namesakes, 3)}")
    return answer


def _public(index: Index, name: str) -> Answer | None:
    """A name of the public API, or an attribute of one. The tree's own major version is tried first."""
    found = re.fullmatch(r"(?:tf\.|tensorflow\.)?(?:compat\.(v[12])\.)?(.*)", name)
    assert found
    tables = {"v1": index.catalog["v1"], "v2": index.catalog["v2"]}
    own = f"v{index.tree.major_version}"
    parts = found[2].split(".")
    for version in [found[1]] if found[1] else sorted(tables, key=lambda version: version != own):
        for length in range(len(parts), 0, -1):
            binding = tables[version].get(".".join(parts[:length]))
            if binding and (answer := _attribute(index, Binding(*binding), parts[length:])):
                if not found[1] and version != own:
                    answer.notes.append(f"In this tree the name is tf.compat.{version}.{found[2]}.")
                return answer
    return None


def _internal(index: Index, name: str) -> Answer | None:
    """A module path, the end of one, or a bare name, with any attributes. The first meaning is followed."""
    head, *attributes = name.split(".")
    meanings = list(dict.fromkeys(_meanings(index, head, attributes)))
    for position, (target, rest) in enumerate(meanings):
        if answer := _attribute(index, Binding(target), list(rest)):
            others = [f"{other.module}.{other.name}".rstrip(".") for other, _ in meanings[position + 1 :]]
            if others and not attributes:
                answer.notes.append(f"Also named so: {listing(others, 4)}")
            return answer
    return None


def _meanings(index: Index, head: str, attributes: list[str]) -> Iterator[tuple[Target, tuple[str, ...]]]:
    names, rest = index.names, tuple(attributes)
    if head in ("tf", "tensorflow"):
        # Releases before tf_export filled `tf` from tensorflow.python.
        packages = ["tensorflow"] if index.catalog["v1"] else ["tensorflow", "tensorflow.python"]
        yield from ((Target(package), rest) for package in packages if rest)
        if rest[:1] == ("keras",) and not any(public.startswith("keras.") for public in index.catalog["v2"]):
            # Keras has left the tree, but for an old copy that exports nothing.
            modules = [module for module in index.records["defined"].get(rest[-1], []) if ".keras." in module]
            modules.sort(key=lambda module: "v1" in module)
            yield from ((Target(module, rest[-1]), ()) for module in modules)
        return
    for module in by_prominence(names.generated):
        if head.lstrip("_") in names.generated[module] or f"_{head}" in names.generated[module]:
            yield from ((target, rest) for target in [names.resolve(module, head)] if target)
    yield from ((Target(module, head), rest) for module in index.records["defined"].get(head, []))
    modules = [module for module in (*names.generated, *names.paths) if module.endswith(f".{head}")]
    yield from ((Target(module), rest) for module in by_prominence(modules))


def _attribute(index: Index, binding: Binding, attributes: list[str]) -> Answer | None:
    """The full answer for attributes of a target."""
    names, owner = index.names, None
    if attributes:
        owner = names.descend(Target(*binding.target), attributes[:-1])
        found = owner and _member(index, owner, attributes[-1])
        if not found:
            return None
        binding = found
    return _with_trails(index, _python_chain(index, binding, owner if owner and owner.name else None))


def _member(index: Index, owner: Target, name: str) -> Binding | None:
    """An attribute as it is at run time: one installed from outside replaces the class's own."""
    names = index.names
    classes = [base.name for base in names.lineage(owner)] if names.is_class(owner) else []
    member = names.member(owner, name)
    if classes and names.member(owner, "_OverloadAllOperators"):  # how variables borrow Tensor's operators
        classes.append("Tensor")
    for base in classes:
        if attached := index.catalog["attached"].get(f"{base}.{name}"):
            return Binding(*attached)
        if member and member.name == f"{base}.{name}":
            break
    return Binding(member) if member else None


def _python_chain(index: Index, binding: Binding, owner: Target | None = None) -> Answer:
    """The ops that a target can create, and the Python hops on the way to them."""
    target, names = Target(*binding.target), index.names
    named_at = (
        [Hop("python", binding.path, binding.line, note="the name is given here")] if binding.path else []
    )
    if target.module in names.generated and not target.name:
        return Answer("", list(names.generated[target.module].values()), kind="module")
    if not target.name:
        path = names.paths.get(target.module)
        whole = [Hop("python", path, 1, symbol=target.module)] if path else []
        return Answer("", hops=named_at or whole, kind="symbol" if named_at else "module")
    reach = index.calls.reach(target, owner)
    chain = [index.python_hop(step) for step in dict.fromkeys([target, *reach.route]) if not step.op]
    answer = Answer("", _namesakes_first(list(reach.ops), target.name), chain[:1] + named_at + chain[1:])
    if reach.is_cut:
        answer.notes.append("These are the nearest ops. Helpers further down can create more.")
    return answer


def _namesakes_first(ops: list[str], name: str) -> list[str]:
    """Put the ops that are named like the definition first: MatMul, then BatchMatMul, for `matmul`."""
    letters = name.replace("_", "").lower()
    namesakes = [
        op for op in ops if op.lower().endswith(letters) or len(stems(op) & stems(name)) >= len(stems(op)) / 3
    ]
    namesakes.sort(key=lambda op: (-len(stems(op) & stems(name)), len(op)))
    return list(dict.fromkeys(namesakes + ops))


def _cpp_name(index: Index, name: str) -> Answer:
    """Backward from a class, a function or `Class::method`. Namespaces and `<...>` are optional."""
    parts = re.sub(r"<.*>", "", name).split("::")
    places = [(path, *place) for path, found in index.records["cpp"].items() for place in found]
    for wanted in ("::".join(parts[-2:]), parts[-1], *parts[-2:-1]):
        if matches := [place for place in places if wanted in (place[3], place[3].partition("::")[0])]:
            return _from_cpp(index, matches)
    return Answer(name)


def _from_cpp(index: Index, places: list[tuple]) -> Answer:
    ops = sorted({op for *_, reaching in places for op in reaching})
    answer = _backward(index, Answer("", ops, kind="place"))
    on_trail = {(hop.path, hop.line) for hop in answer.hops}
    for path, line, end_line, symbol, _ in places:
        if (path, line) not in on_trail:
            answer.hops.append(
                Hop("kernel", path, line, ops[0], symbol=symbol, end_line=end_line, note="used by the kernel")
            )
    return answer


def _at_place(index: Index, written: str, line: int) -> Answer:
    """Backward from a line. The path may be absolute, or only the end of a file's path."""
    tree = index.tree
    written = "/" + written.replace("\\", "/").removeprefix("./").lstrip("/")
    name = written.rpartition("/")[2]
    namesakes = [path for path in tree.files if path.endswith("/" + name)]
    paths = [
        path
        for path in namesakes
        if written.endswith("/" + path) or f"/{tree.locate(path).as_posix()}".endswith(written)
    ]
    if len(paths) != 1:
        problem = f"Several files fit: {listing(paths, 5)}" if paths else "The index has no such file."
        return Answer("", notes=[problem], suggestions=[] if paths else namesakes)
    answer = _in_python(index, paths[0], line) or _in_cpp(index, paths[0], line)
    return answer or Answer("", notes=[f"No op or definition reaches line {line} of {tree.shown(paths[0])}."])


def _in_cpp(index: Index, path: str, line: int) -> Answer | None:
    def gap(place: tuple) -> int:
        return max(place[1] - line, line - place[2], 0)

    places = [(path, *place) for place in index.records["cpp"].get(path, [])]
    nearest = min(map(gap, places), default=REGISTRATION_LINES + 1)
    return (
        _from_cpp(index, [place for place in places if gap(place) == nearest])
        if nearest <= REGISTRATION_LINES
        else None
    )


def _in_python(index: Index, path: str, line: int) -> Answer | None:
    module = module_name(path)
    definitions = index.names.facts(module)["definitions"] if module in index.names.paths else {}
    around = [name for name, found in definitions.items() if found["line"] <= line <= found["end_line"]]
    if not around:
        return None
    target = Target(module, max(around, key=len))
    answer = _with_trails(index, _python_chain(index, Binding(target)))
    answer.kind, answer.callers = "place", index.records["callers"].get(f"{module}:{target.name}", [])
    if ops := [op for op, function in index.catalog["gradients"].items() if Target(*function) == target]:
        answer.notes.append(f"{target.name} is the gradient of {listing(ops)}.")
    return answer


def _nearest(index: Index, name: str) -> list[str]:
    publics = {f"tf.{public}" for table in (index.catalog["v1"], index.catalog["v2"]) for public in table}
    wrappers = {function for functions in index.names.generated.values() for function in functions}
    last = "." + name.rpartition(".")[2]
    moved = sorted(public for public in publics if public.endswith(last) or public.startswith(name + "."))
    known = publics if "." in name else index.ops | wrappers
    return list(dict.fromkeys(moved + difflib.get_close_matches(name[:100], known, 5)))[:5]
