"""The objects that a checkpoint covers: variables, and the layers, optimizers and lists that hold them."""

import collections
from collections.abc import Iterator
from typing import Any

from tensorglass import proto
from tensorglass.ops.state.variables import Variable

VALUE = "VARIABLE_VALUE"

# Where layers and optimizers list again what they also hold under better names.
_BOOKKEEPING = {"_trainable_weights", "_non_trainable_weights", "_weights", "_slots", "_inbound_nodes"}


class Holder:
    """An object whose attributes are searched for variables."""


def is_layer(item: Any) -> bool:
    return hasattr(type(item), "add_weight") and hasattr(type(item), "build")


def is_optimizer(item: Any) -> bool:
    return hasattr(type(item), "get_slot_names")


def is_covered(item: Any) -> bool:
    """Whether `item` is a variable, or of a kind that may hold some."""
    if isinstance(item, list | tuple | dict):
        return any(map(is_covered, item.values() if isinstance(item, dict) else item))
    is_module = hasattr(type(item), "submodules")
    return isinstance(item, Variable | Holder) or is_module or is_layer(item) or is_optimizer(item)


def children(item: Any) -> dict[str, Any]:
    """What `item` holds directly, by the names that TensorFlow gives those edges."""
    named: dict[Any, Any]
    if isinstance(item, Variable):
        return {}
    if isinstance(item, list | tuple):
        named = {str(index): child for index, child in enumerate(item)}
    elif isinstance(item, dict):
        named = item
    else:
        attributes = {name: child for name, child in vars(item).items() if name not in _BOOKKEEPING}
        named = dict(_special_children(item)) | attributes
    return {name: child for name, child in named.items() if isinstance(name, str) and is_covered(child)}


def _special_children(item: Any) -> Iterator[tuple[str, Any]]:
    if getattr(item, "_is_graph_network", False) or any(
        base.__name__ == "Sequential" for base in type(item).__mro__
    ):
        weighted = [layer for layer in item.layers if layer.weights]
        yield from ((f"layer_with_weights-{index}", layer) for index, layer in enumerate(weighted))
    for weight in [*getattr(item, "_trainable_weights", ()), *getattr(item, "_non_trainable_weights", ())]:
        yield weight.name.removesuffix(":0").rpartition("/")[2], weight
    yield from ((name, variable) for (name, _), variable in getattr(item, "_non_slot_dict", {}).items())


def slot_of(optimizer: Any, variable: Variable, name: str) -> Variable | None:
    try:
        return optimizer.get_slot(variable, name)
    except KeyError:  # Keras's optimizers raise where the others return None
        return None


def walk(root: Any) -> dict[int, tuple[Any, str]]:
    """Each object under `root`, by its id, with the shortest path to it."""
    found, queue = {id(root): (root, "")}, collections.deque([root])
    while queue:
        parent = queue.popleft()
        for name, child in children(parent).items():
            if id(child) not in found:
                found[id(child)] = child, f"{found[id(parent)][1]}/{_escaped(name)}".removeprefix("/")
                queue.append(child)
    return found


def _escaped(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")


def describe(root: Any) -> tuple[Any, dict[str, Variable]]:
    """The TrackableObjectGraph of `root`, and its variables by their keys in the checkpoint."""
    found = walk(root)
    numbers = {identity: number for number, identity in enumerate(found)}
    graph, variables = proto.TrackableObjectGraph(), {}

    def add_node(item: Any, path: str) -> None:
        edges = [
            {"node_id": numbers[id(child)], "local_name": name} for name, child in children(item).items()
        ]
        node = graph.nodes.add(children=edges)
        if isinstance(item, Variable):
            key = f"{path}/.ATTRIBUTES/{VALUE}"
            node.attributes.add(name=VALUE, full_name=item.name.removesuffix(":0"), checkpoint_key=key)
            variables[key] = item

    for item, path in found.values():
        add_node(item, path)
    originals = [(item, path) for item, path in found.values() if isinstance(item, Variable)]
    for optimizer, optimizer_path in (entry for entry in found.values() if is_optimizer(entry[0])):
        for name in optimizer.get_slot_names():
            for variable, path in originals:
                if (slot := slot_of(optimizer, variable, name)) is not None:
                    graph.nodes[numbers[id(optimizer)]].slot_variables.add(
                        original_variable_node_id=numbers[id(variable)],
                        slot_name=name,
                        slot_variable_node_id=len(graph.nodes),
                    )
                    add_node(slot, f"{path}/.OPTIMIZER_SLOT/{optimizer_path}/{_escaped(name)}")
    return graph, variables
