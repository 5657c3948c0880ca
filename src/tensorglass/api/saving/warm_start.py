"""Initialising some of a new model's variables from another model's checkpoint."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tensorglass.api.saving import reading, saveables, scoping
from tensorglass.api.saving.saver_ops import cpu_beside
from tensorglass.formats import checkpoint, files, stored
from tensorglass.formats.slices import Slice
from tensorglass.graph import defaults
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, gathering, joining, slicing
from tensorglass.ops.io import checkpoints

Parts = list[Any]  # one variable, or the parts of a partitioned one


def init_from_checkpoint(ckpt_dir_or_file: files.Path, assignment_map: Mapping[str, Any]) -> None:
    """Makes the initializers of some variables read a checkpoint.

    `assignment_map` takes a name in the checkpoint to a variable, its name or a list of its parts;
    or a scope in the checkpoint, such as "old/" or "/", to a scope of this graph.
    """
    opened = checkpoint.load(reading.prefix_of(ckpt_dir_or_file))
    known = _by_full_name(defaults.get_collection(GraphKeys.GLOBAL_VARIABLES))
    known |= _by_full_name(defaults.get_collection(GraphKeys.LOCAL_VARIABLES))
    for source, target in sorted(assignment_map.items()):
        if not isinstance(target, str):
            _initialize_from(opened, source, _parts_of(target))
        elif target in known:
            _initialize_from(opened, source, known[target])
        elif source.endswith("/"):
            scope = target.rpartition("/")[0]
            for name in sorted(name for name in known if scoping.is_in(scope, name)):
                key = scoping.within(source.rstrip("/"), scoping.without(scope, name))
                _initialize_from(opened, key, known[name])
        else:
            raise ValueError(f"there is no variable {target}; to map scopes, write 'old/': 'new/'")


def _parts_of(item: Any) -> Parts:
    return list(item) if isinstance(item, list | tuple) or saveables.is_partitioned(item) else [item]


def _by_full_name(variables: Sequence[Any]) -> dict[str, Parts]:
    return {name: _parts_of(item) for name, item in saveables.op_list_to_dict(variables).items()}


def _full_shape(parts: Parts) -> tuple[int, ...]:
    info = saveables.slice_info(parts[0])
    return tuple(info.full_shape if info else parts[0].shape.as_list())


def _stored(opened: stored.Checkpoint, key: str) -> stored.Stored:
    if key not in opened.tensors:
        raise ValueError(f"the checkpoint {opened.path} has no tensor {key}")
    return opened.tensors[key]


def _initialize_from(opened: stored.Checkpoint, key: str, parts: Parts) -> None:
    shape = _stored(opened, key).shape
    for variable in parts:
        info = saveables.slice_info(variable)
        if not (tuple(info.full_shape) == shape if info else variable.shape.is_compatible_with(shape)):
            raise ValueError(
                f"{variable.name} has shape {variable.shape}, but {key} has {shape} in {opened.path}"
            )
        with defaults.device(cpu_beside(variable.device)):
            spec, dtype = info.spec if info else "", variable.dtype.base_dtype
            (value,) = checkpoints.RestoreV2(
                opened.path, [key], [spec], [dtype], name="checkpoint_initializer"
            )
        _set_initial_value(variable, value)


def _set_initial_value(variable: Any, value: Tensor) -> None:
    (saveable,) = saveables.saveable_objects_for_op(variable, variable.name)
    variable._initializer_op = saveable.restore([value], None)
    value.set_shape(variable.shape)
    variable._initial_value = value


class VocabInfo(NamedTuple):
    """How the rows of a variable, or with `axis=1` its columns, follow a vocabulary that has changed."""

    new_vocab: str
    new_vocab_size: int
    num_oov_buckets: int
    old_vocab: str
    old_vocab_size: int = -1
    backup_initializer: Callable[..., Tensor] | None = None
    axis: int = 0


def warm_start(
    ckpt_to_initialize_from: files.Path,
    vars_to_warm_start: Any = ".*",
    var_name_to_vocab_info: Mapping[str, VocabInfo] | None = None,
    var_name_to_prev_var_name: Mapping[str, str] | None = None,
) -> None:
    """Makes variables start from a checkpoint.

    `vars_to_warm_start` is a pattern for trainable variables, a list of patterns for any variables,
    a list of variables, or None for only those that have vocabularies.
    """
    vocabularies, old_names = var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
    chosen = _by_full_name(_select(vars_to_warm_start))
    if unused := {*vocabularies, *old_names} - chosen.keys():
        raise ValueError(f"these variables are not among those to warm-start: {', '.join(sorted(unused))}")
    opened = checkpoint.load(reading.prefix_of(ckpt_to_initialize_from))
    for name, parts in chosen.items():
        if name in vocabularies:
            _initialize_by_words(opened, old_names.get(name, name), parts, vocabularies[name])
    for name in sorted(chosen.keys() - vocabularies.keys(), key=lambda name: old_names.get(name, name)):
        if vars_to_warm_start:
            _initialize_from(opened, old_names.get(name, name), chosen[name])


def _select(wanted: Any) -> list[Any]:
    if wanted is None or isinstance(wanted, str):
        return defaults.get_collection(GraphKeys.TRAINABLE_VARIABLES, wanted)
    if not isinstance(wanted, list):
        raise ValueError(f"vars_to_warm_start must be a pattern, a list or None, not {wanted!r}")
    everything = GraphKeys.GLOBAL_VARIABLES
    return [defaults.get_collection(everything, one) if isinstance(one, str) else one for one in wanted]


def _words(path: str, count: int) -> list[bytes]:
    words = files.read(path).removeprefix(codecs.BOM_UTF8).splitlines()
    if len(words) < count:
        raise ValueError(f"{path} has {len(words)} lines, not {count}")
    return words if count < 0 else words[:count]


def _initialize_by_words(opened: stored.Checkpoint, key: str, parts: Parts, info: VocabInfo) -> None:
    """Each word keeps its old values. New words and the buckets get fresh ones, joined on after the old."""
    if info.axis not in (0, 1):
        raise ValueError(f"a vocabulary runs along axis 0 or 1, not {info.axis}")
    old, shape = _stored(opened, key), _full_shape(parts)
    old_size = info.old_vocab_size if info.axis == 0 else -1  # as in TensorFlow, it limits only rows
    positions = {word: index for index, word in enumerate(_words(info.old_vocab, old_size))}
    sources = [positions.get(word) for word in _words(info.new_vocab, info.new_vocab_size)]
    sources += [None] * info.num_oov_buckets
    if len(sources) != shape[info.axis] or len(positions) > old.shape[info.axis]:
        raise ValueError(
            f"the vocabularies do not fit the old shape {old.shape} and new shape {shape} of {key}"
        )
    fresh_shape = [sources.count(None) if axis == info.axis else size for axis, size in enumerate(shape)]
    fresh_positions = iter(range(old.shape[info.axis], old.shape[info.axis] + len(sources)))
    order = [next(fresh_positions) if source is None else source for source in sources]

    (restored,) = checkpoints.RestoreV2(opened.path, [key], [""], [old.dtype], name="checkpoint_initializer")
    fresh = (info.backup_initializer or filling.zeros)(fresh_shape, old.dtype)
    whole = gathering.gather(joining.concat([restored, fresh], info.axis), order, axis=info.axis)
    for variable in parts:
        part = Slice.parse(where.spec) if (where := saveables.slice_info(variable)) else Slice.whole(shape)
        _set_initial_value(variable, slicing.slice(whole, [one.start for one in part.ranges], part.shape))
