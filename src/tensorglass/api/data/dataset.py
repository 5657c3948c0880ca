"""`tf.data.Dataset`. Each method adds one op, whose output stands for the new dataset."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tensorglass.api.data import arguments, iterators, specs
from tensorglass.api.data.arguments import counts, flag
from tensorglass.api.data.generators import Generators
from tensorglass.api.data.options import Options
from tensorglass.api.data.tracing import Traced, stable_reduction
from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import convert_n_to_tensor, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.registry import OpDef
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import shaping
from tensorglass.ops.data import batching, buffering, mapping, ordering, sources
from tensorglass.ops.data.iterators import ReduceDataset
from tensorglass.ops.data.streams import AUTOTUNE
from tensorglass.ops.io import whole_files
from tensorglass.ops.math import arithmetic, logic
from tensorglass.ops.sparse import coordinates, serializing
from tensorglass.ops.strings import editing

Function = Callable[..., Any]


class DatasetSpec(specs.TypeSpec):
    """Describes a dataset that is itself part of an element. It is its own dtype, shape and class."""

    dims: Dims = ()

    def __init__(self, element_spec: Any, dataset_shape: Any = ()) -> None:
        self._element_spec = element_spec
        self.dtype = self.value_type = self

    @property
    def shape(self) -> DatasetSpec:
        return self

    def carrier(self) -> tuple[DType, Dims]:
        return dtypes.variant, ()

    def encode(self, value: Dataset) -> Tensor:
        return value._variant_tensor

    def decode(self, tensor: Tensor) -> Dataset:
        return Dataset(tensor, self._element_spec)

    def __repr__(self) -> str:
        return f"DatasetSpec({self._element_spec!r}, TensorShape([]))"


class Dataset(specs.Described):
    """A sequence of elements, each a nest of tensors, that is produced as it is read."""

    def __init__(
        self,
        variant_tensor: Tensor,
        element_spec: Any,
        inputs: Sequence[Dataset] = (),
        options: Options | None = None,
    ) -> None:
        self._variant_tensor, self.element_spec = variant_tensor, element_spec
        inherited = [one._options for one in inputs if one._options]
        self._options: Options | None = (
            functools.reduce(Options.merge, inherited, options or Options()) if inherited else options
        )

    @property
    def _type_spec(self) -> DatasetSpec:
        return DatasetSpec(self.element_spec)

    def _then(self, definition: OpDef, *args: Any, spec: Any = None, **attrs: Any) -> Dataset:
        """The dataset that an op makes of this one. Its elements are like these, unless `spec` is given."""
        spec = self.element_spec if spec is None else spec
        layout = {name: value for name, value in specs.attrs(spec).items() if name in definition.parameters}
        return Dataset(definition(self._variant_tensor, *args, **layout, **attrs), spec, [self])

    def __repr__(self) -> str:
        shapes, types = specs.map_leaves(str, self.output_shapes), self.output_types
        return f"<{type(self).__name__} shapes: {shapes}, types: {types!r}>".replace("'", "")

    # Sources

    @staticmethod
    def from_tensors(tensors: Any) -> Dataset:
        """A dataset of one element."""
        element = specs.normalized(tensors)
        spec = specs.spec_of(element)
        return Dataset(sources.TensorDataset(specs.encode(element), specs.attrs(spec)["output_shapes"]), spec)

    @staticmethod
    def from_tensor_slices(tensors: Any) -> Dataset:
        """One element for each slice of the tensors along their first axis."""
        element = specs.normalized(tensors)
        whole = specs.spec_of(element)
        spec = specs.unbatched(whole)
        functools.reduce(dims.merge_size, [dims.size(one.dims, 0) for one in specs.leaves(whole)])
        return Dataset(
            sources.TensorSliceDataset(_sliceable(element), specs.attrs(spec)["output_shapes"]), spec
        )

    @staticmethod
    def from_sparse_tensor_slices(sparse_tensor: SparseTensor) -> Dataset:
        """The indices, values and shape of each slice of a sparse tensor along its first axis."""
        parts = coordinates.parts(sparse_tensor)
        shapes = coordinates.part_dims(dims.total((dims.size(parts[2].dims, 0), -1)))
        spec = tuple(specs.TensorSpec(shape, part.dtype) for shape, part in builtins.zip(shapes, parts))
        return Dataset(sources.SparseTensorSliceDataset(*parts), spec)

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any,
        output_shapes: Any = None,
        args: Any = None,
    ) -> Dataset:
        """What `generator(*args)` yields. It is called again each time the dataset is read."""
        if not callable(generator):
            raise TypeError("from_generator takes a function that returns an iterable")
        spec = specs.from_legacy(output_types, output_shapes)
        values = convert_n_to_tensor(args or (), name="args")
        return Dataset.from_tensors(0).flat_map(
            lambda _: Dataset(Generators(generator, spec).handle(values), spec)
        )

    @staticmethod
    def range(*args: TensorLike) -> Dataset:
        """The numbers of Python's `range`, as int64."""
        if not 1 <= len(args) <= 3:
            raise ValueError("range takes one, two or three numbers")
        start, stop, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
        spec = specs.TensorSpec((), dtypes.int64)
        return Dataset(
            sources.RangeDataset(*counts(start=start, stop=stop, step=step), **specs.attrs(spec)), spec
        )

    @staticmethod
    def list_files(file_pattern: TensorLike, shuffle: bool | None = None, seed: TensorLike = None) -> Dataset:
        """The names of the files that match some patterns, shuffled unless that is turned off."""
        with defaults.name_scope("list_files"):
            patterns = convert_to_tensor(file_pattern, dtypes.string, "file_pattern")
            names = whole_files.MatchingFiles(patterns)
            has_any = logic.greater(shaping.shape(names)[0], 0, name="match_not_empty")
            message = arithmetic.add(
                "No files matched pattern: ", editing.reduce_join(patterns, separator=", "), "message"
            )
            with defaults.control_dependencies(
                [checks.assert_that(has_any, [message], 1, "assert_not_empty")]
            ):
                names = core.identity(names)
            dataset = Dataset.from_tensor_slices(names)
            if shuffle is False:
                return dataset
            return dataset.shuffle(
                arithmetic.maximum(shaping.shape(names, out_type=dtypes.int64)[0], 1), seed
            )

    @staticmethod
    def zip(datasets: Any) -> Dataset:
        """For a nest of datasets, a dataset of such nests. It ends with the shortest."""
        inputs = specs.leaves(datasets)
        if not all(isinstance(one, Dataset) for one in inputs):
            raise TypeError("zip takes datasets, nested in tuples and dicts but not in lists")
        spec = specs.packed(datasets, [one.element_spec for one in inputs])
        return Dataset(
            ordering.ZipDataset([one._variant_tensor for one in inputs], **specs.attrs(spec)), spec, inputs
        )

    # Which elements, in what order

    def concatenate(self, dataset: Dataset) -> Dataset:
        """These elements, and then those of another dataset."""
        try:
            spec = specs.covering(self.element_spec, dataset.element_spec)
        except ValueError as error:
            raise TypeError(f"the two datasets have different elements: {error}") from None
        joined = self._then(ordering.ConcatenateDataset, dataset._variant_tensor, spec=spec)
        return Dataset(joined._variant_tensor, spec, [self, dataset])

    def repeat(self, count: TensorLike = None) -> Dataset:
        """The elements `count` times over, or for ever."""
        return self._then(ordering.RepeatDataset, *counts(count=-1 if count is None else count))

    def take(self, count: TensorLike) -> Dataset:
        """At most the first `count` elements."""
        return self._then(ordering.TakeDataset, *counts(count=count))

    def skip(self, count: TensorLike) -> Dataset:
        """All but the first `count` elements."""
        return self._then(ordering.SkipDataset, *counts(count=count))

    def shard(self, num_shards: TensorLike, index: TensorLike) -> Dataset:
        """Every `num_shards`-th element, starting at `index`."""
        return self._then(ordering.ShardDataset, *counts(num_shards=num_shards, index=index))

    def shuffle(
        self, buffer_size: TensorLike, seed: TensorLike = None, reshuffle_each_iteration: bool | None = None
    ) -> Dataset:
        """Each element is drawn at random from a buffer of the next `buffer_size`."""
        inputs = counts(buffer_size=buffer_size) + arguments.seed_pair(seed)
        return self._then(ordering.ShuffleDataset, *inputs, reshuffle_each_iteration=reshuffle_each_iteration)

    def enumerate(self, start: TensorLike = 0) -> Dataset:
        """Pairs of a running number and an element."""
        return Dataset.zip((Dataset.range(start, 2**63 - 1), self))

    def filter(self, predicate: Function) -> Dataset:
        """The elements for which `predicate` is true."""
        test = Traced(predicate, self.element_spec, "filter").returning(dtypes.bool)
        return self._then(mapping.FilterDataset, test.captured, test.reference)

    filter_with_legacy_function = filter

    # Functions of elements

    def map(self, map_func: Function, num_parallel_calls: TensorLike = None) -> Dataset:
        """What `map_func` gives for each element. It is called once, to build the ops that do the work."""
        f = Traced(map_func, self.element_spec, "map")
        if num_parallel_calls is None:
            return self._then(mapping.MapDataset, f.captured, f.reference, spec=f.result_spec)
        calls = convert_to_tensor(num_parallel_calls, dtypes.int32, "num_parallel_calls")
        return self._then(mapping.ParallelMapDataset, f.captured, calls, f.reference, spec=f.result_spec)

    map_with_legacy_function = map

    def flat_map(self, map_func: Function) -> Dataset:
        """The elements of the dataset that `map_func` gives for each element, one dataset after another."""
        f = Traced(map_func, self.element_spec, "flat_map")
        return self._then(mapping.FlatMapDataset, f.captured, f.reference, spec=inner_spec(f))

    def interleave(
        self,
        map_func: Function,
        cycle_length: TensorLike = AUTOTUNE,
        block_length: TensorLike = 1,
        num_parallel_calls: TensorLike = None,
    ) -> Dataset:
        """`flat_map` with `cycle_length` datasets open at once, giving `block_length` elements in turn."""
        f = Traced(map_func, self.element_spec, "interleave")
        lengths = counts(cycle_length=cycle_length, block_length=block_length)
        if num_parallel_calls is None:
            return self._then(
                mapping.InterleaveDataset, f.captured, *lengths, f.reference, spec=inner_spec(f)
            )
        lengths += counts(num_parallel_calls=num_parallel_calls)
        return self._then(
            mapping.ParallelInterleaveDatasetV2, f.captured, *lengths, f.reference, spec=inner_spec(f)
        )

    def reduce(self, initial_state: Any, reduce_func: Function) -> Any:
        """The state after `reduce_func(state, element)` has taken in every element."""
        with defaults.name_scope("initial_state"):
            state = specs.normalized(initial_state)
        f, spec = stable_reduction(
            reduce_func, specs.spec_of(state), self.element_spec, "reduce", lambda result: result
        )
        return specs.decode(
            spec,
            ReduceDataset(
                self._variant_tensor, specs.encode(state), f.captured, f.reference, **specs.attrs(spec)
            ),
        )

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`, so that it can stand in a chain of calls."""
        result = transformation_func(self)
        if not isinstance(result, Dataset):
            raise TypeError(f"the function must return a Dataset, not {result!r}")
        return result

    # Batches

    def batch(self, batch_size: TensorLike, drop_remainder: TensorLike = False) -> Dataset:
        """Consecutive elements, stacked. The last batch may be smaller, unless it is dropped."""
        inputs = *counts(batch_size=batch_size), flag(drop_remainder)
        spec = specs.batched(self.element_spec, arguments.static_batch_size(*inputs))
        return self._then(batching.BatchDatasetV2, *inputs, spec=spec)

    def padded_batch(
        self,
        batch_size: TensorLike,
        padded_shapes: Any,
        padding_values: Any = None,
        drop_remainder: TensorLike = False,
    ) -> Dataset:
        """`batch` for elements of different shapes. An unknown padded size is the largest in each batch."""
        (size,) = counts(batch_size=batch_size)
        shapes, values, static = arguments.paddings(self.element_spec, padded_shapes, padding_values)
        drop, remaining = flag(drop_remainder), iter(static)
        padded = specs.map_leaves(lambda spec: spec.with_dims(next(remaining)), self.element_spec)
        spec = specs.batched(padded, arguments.static_batch_size(size, drop))
        return self._then(batching.PaddedBatchDatasetV2, size, shapes, values, drop, spec=spec)

    def unbatch(self) -> Dataset:
        """The slices of each element along its first axis."""
        spec = specs.unbatched(self.element_spec)
        return self.map(lambda *element: tuple(_sliceable(element)))._then(batching.UnbatchDataset, spec=spec)

    def window(
        self,
        size: TensorLike,
        shift: TensorLike = None,
        stride: TensorLike = 1,
        drop_remainder: TensorLike = False,
    ) -> Dataset:
        """Runs of `size` elements that begin `shift` apart. Each component of a run is a dataset."""
        inputs = (
            *counts(size=size, shift=size if shift is None else shift, stride=stride),
            flag(drop_remainder),
        )
        return self._then(
            batching.WindowDataset, *inputs, spec=specs.map_leaves(DatasetSpec, self.element_spec)
        )

    # The same elements, sooner

    def prefetch(self, buffer_size: TensorLike) -> Dataset:
        """A thread keeps up to `buffer_size` elements ready."""
        return self._then(
            buffering.PrefetchDataset, *counts(buffer_size=AUTOTUNE if buffer_size is None else buffer_size)
        )

    def cache(self, filename: TensorLike = "") -> Dataset:
        """The first whole epoch is kept for the later ones: in memory, or in the file `filename`.cache."""
        return self._then(buffering.CacheDataset, convert_to_tensor(filename, dtypes.string, "filename"))

    def with_options(self, options: Options) -> Dataset:
        """The same elements, with settings for the whole pipeline."""
        return Dataset(self._variant_tensor, self.element_spec, [self], options)

    def options(self) -> Options:
        """The settings that this dataset and its inputs were given."""
        return self._options or Options()

    # Reading

    make_one_shot_iterator = iterators.make_one_shot_iterator
    make_initializable_iterator = iterators.make_initializable_iterator

    def __iter__(self) -> iterators.EagerIterator:
        if not defaults.executing_eagerly():
            raise RuntimeError(
                "a dataset is a Python iterable only in eager execution; make an iterator for it"
            )
        return iterators.EagerIterator(self)


def inner_spec(function: Traced) -> Any:
    """The elements of the dataset that a function returns."""
    if not isinstance(function.result_spec, DatasetSpec):
        raise TypeError(f"the function given to {function.name} must return a Dataset")
    return function.result_spec._element_spec


def _sliceable(element: Any) -> list[Tensor]:
    """An element as tensors whose slices along the first axis carry the element's own slices."""
    return [
        serializing.serialize_many_sparse(value, out_type=dtypes.variant)
        if isinstance(value, SparseTensor)
        else value
        for value in specs.leaves(element)
    ]
