"""What a person needs beside the hops: which source to look at, why a wrapper is missing, what to edit."""

from collections.abc import Iterator

from tensorglass.glass.answer import Answer, Hop, listing
from tensorglass.glass.source.index import Index


def add_advice(index: Index, answer: Answer) -> None:
    """Add excerpts and notes about the answer's first op."""
    if index.tree.is_wheel and answer.ops:
        answer.notes.append(
            "This is an installed wheel, so the trail ends at the wrapper. The C++ hops need the source: "
            "give --source a checkout or an unpacked archive of the same release."
        )
    elif answer.ops and answer.kind != "module":
        op = answer.ops[0]
        hops = [hop for hop in answer.hops if hop.op == op and hop.built]
        arithmetic = {device: found for device in ("CPU", "GPU") if (found := _arithmetic(hops, device))}
        first = {(found[0].path, found[0].line): found[0] for found in arithmetic.values()}
        answer.excerpts = list(first.values())
        answer.notes += [*_missing_wrapper(index, hops), *_how_to_change(index, op, arithmetic)]
    elif answer.ops:
        answer.notes += _missing_wrapper(index, answer.hops)
    else:
        answer.excerpts = answer.hops[:1]
    if skipped := [index.tree.shown(path) for path in index.records["skipped"]]:
        answer.notes.append(f"Skipped, since they could not be parsed: {listing(skipped, 3)}")


def _arithmetic(hops: list[Hop], device: str) -> list[Hop]:
    """A device's functors or, if it has none, its kernel classes."""
    own = [hop for hop in hops if hop.device == device]
    return [hop for hop in own if hop.role == "functor"] or [hop for hop in own if hop.role == "kernel"]


def _missing_wrapper(index: Index, hops: list[Hop]) -> Iterator[str]:
    wrapper = next((hop for hop in hops if hop.role == "wrapper" and not hop.path.endswith(".py")), None)
    if wrapper and wrapper.symbol:
        yield (
            f"{wrapper.symbol.partition('.')[0]}.py is not in the tree: the build writes it from the op "
            f"definitions, by the rule at {index.tree.shown(wrapper.path)}:{wrapper.line}."
        )


def _how_to_change(index: Index, op: str, arithmetic: dict[str, list[Hop]]) -> Iterator[str]:
    tree, targets = index.tree, index.records[f"op/{op}"]["targets"]
    for device, hops in arithmetic.items():
        files = ", ".join(dict.fromkeys(tree.shown(hop.path) for hop in hops))
        target = f" (compiled for {targets[device]})" if device in targets else ""
        yield f"To change {op} on {device}, edit {files}{target}."
    if arithmetic:
        rules = "tensorflow/tools/pip_package/BUILD"
        has_wheel_rule = rules in tree.files and 'name = "wheel"' in tree.read(rules)
        flags = " --config=cuda" if "GPU" in arithmetic else ""
        rule = "wheel" if has_wheel_rule else "build_pip_package"
        yield f"Then rebuild and reinstall: bazel build{flags} //tensorflow/tools/pip_package:{rule}"
