"""Tracing: running the interpreter's instructions on stand-ins, so that they build a program instead.

A slot of a trace holds what it would in a real run, except that an array whose contents are unknown is a
`View`. So constants are plain arrays, which the ordinary kernels fold; a branch not taken is DEAD; and a loop
whose condition folds simply goes round, and is unrolled. Whatever the trace reads from the real run becomes a
guard. With `Givens`, the sizes that change between runs are elastic, and one trace serves them all.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorglass.expr.formula import DTYPES
from tensorglass.graph.binding import boxed
from tensorglass.graph.pages import address_of
from tensorglass.graph.state import Cell, Host
from tensorglass.jit import repeats
from tensorglass.jit.elastic import has_turn, is_fixed, most, typical
from tensorglass.jit.program import Program
from tensorglass.jit.steps import Step
from tensorglass.jit.views import Storage, View
from tensorglass.runtime.compiled import questions
from tensorglass.runtime.compiled.changing import Givens
from tensorglass.runtime.compiled.questions import Literal, Recipe
from tensorglass.runtime.interpreter import Values
from tensorglass.runtime.nodes import Node

if TYPE_CHECKING:
    from tensorglass.runtime.compiled.speculation import Speculation

# The most elements that compiled code is specialised on: enough for a shape or a list of paddings.
_MAX_ANSWER = 64

ESCAPES = "its container is used outside this stretch, too"


class Stuck(Exception):
    """Tracing cannot go past this node, so the stretch ends before it. The message says why."""


class Hopeless(Stuck):
    """Stuck, for a reason that will hold in every run."""


class Opaque(NamedTuple):
    """A value that compiled code can only hand on, such as a string or a queue: the one in this slot."""

    slot: int


class SizeTensor:
    """A few integers of which some are elastic, such as a shape. `array` holds them as objects."""

    def __init__(self, array: np.ndarray, dtype: np.dtype) -> None:
        self.array, self.dtype, self.shape, self.ndim = array, dtype, array.shape, array.ndim


class Container:
    """A TensorArray or a stack that exists only while tracing, as a list of views."""

    def __init__(self, creator: Node, contents: Any) -> None:
        self.creator, self.contents = creator, contents


def container_in(handle: Any) -> Container:
    """The traced TensorArray or stack that a handle stands for. Raises `Hopeless` for a real one."""
    if type(handle) is not np.ndarray or not isinstance(container := handle.item(), Container):
        raise Hopeless(ESCAPES)
    return container


def owner(array: np.ndarray) -> int:
    """Identifies the block of memory that an array is part of."""
    return id(array if array.base is None else array.base)


def cell_in(value: Any) -> Cell | None:
    """The variable that a reference or a resource handle stands for."""
    if type(value) is np.ndarray and value.dtype.hasobject and value.ndim == 0:
        value = value.item()
    return value if type(value) is Cell else None


def view_within(array: np.ndarray, memory: np.ndarray, whole: View) -> View | None:
    """`array` as a view of the storage that `memory` stands for, if it lies inside that memory."""
    width = array.itemsize
    offset = address_of(array) - address_of(memory)
    if array.dtype != whole.dtype or offset % width or any(stride % width for stride in array.strides):
        return None
    view = View(
        whole.storage, array.shape, tuple(stride // width for stride in array.strides), offset // width
    )
    return view if view.is_in_bounds() else None


class Trace(dict[int, Any]):
    """The slots that a stretch has written so far. Reading any other takes it from the real run."""

    def __init__(
        self, real: Values, constants: dict[int, np.ndarray], host: Host, threads: int, givens: Givens | None
    ) -> None:
        super().__init__()
        self.real, self.constants, self.host, self.givens = real, constants, host, givens
        self.program = Program(threads, givens.ledger if givens else None)
        self.inputs: dict[int, Any] = {}  # The stand-in for each slot that was read from the real run.
        self.steady: set[int] = set()  # The slots whose arrays are the same in every run.
        self.shadows: dict[Cell, Cell] = {}  # For each variable, a Cell whose value is a view of it.
        self.locked: set[Cell] = set()  # The shadows of those that are updated under their locks.
        self.draws: list[tuple[Any, int, View]] = []  # A random stream, a number of blocks, their position.
        self.real_containers: set[Node] = set()  # Those that must not be traced.
        self.recipe_book: dict[Hashable, Recipe] = {}  # Shared by traces, so that equal recipes are one.
        self.answers: dict[Recipe, np.ndarray] = {}
        self.log: list[tuple[Node, str, list[Any]]] = []  # Each node that ran, how, and its outputs.
        self.explanations: dict[
            Step, tuple[Node, list[Any]]
        ] = {}  # The op and inputs of calls that can fail.
        self.rehearsed: set[Node] = set()  # Nodes whose kernels were seen to keep their shape rules.
        self.rolls = False  # Whether loops are traced once (`rolling.py`), rather than unrolled.
        self.rolled: set[Node] = set()  # The nodes that were in those.
        self.speculation: Speculation | None = None  # If it is for one turn of a loop.
        self.loop_depth = 0
        self.loop_starts: dict[Hashable, int] = {}  # How long the log was when each loop began.
        self.variables: dict[Storage, View] = {}
        # The graph's own constants keep their views from trace to trace, and with them their packed forms.
        self.lasting_views: dict[int, tuple[np.ndarray, View]] = {}
        self._recipes: dict[View, Recipe] = {}
        self._changing: set[int | Recipe] = set()  # The slots and the recipes that differ in each turn.
        self.followed: dict[Recipe, Any] = {}  # The recipes that working out the answers went through.
        self._constant_views: dict[int, tuple[np.ndarray, View]] = {}

    # Values from the real run.

    def __missing__(self, slot: int) -> Any:
        if slot in self.constants:
            return self.constants[slot]
        if slot not in self.inputs:
            self.inputs[slot] = self._stand_in(slot, self.real[slot])
        return self.inputs[slot]

    def changing(self, slot: int) -> Any:
        """The stand-in for a slot that changes from turn to turn, so no question may be asked of it."""
        self._changing.add(slot)
        return self[slot]

    def _stand_in(self, slot: int, value: Any) -> Any:
        if cell := cell_in(value):
            return self.shadow(cell) if value is cell else boxed(self.shadow(cell))
        if not isinstance(value, np.ndarray) or slot in self.steady:
            return value  # DEAD, the mark that a node has run, or a constant.
        if value.dtype not in DTYPES:
            return Opaque(slot)
        # Reading a reference variable gives its own memory, which a later update in this stretch changes.
        if cell := self._variables_by_memory.get(owner(value)):
            alias = view_within(value, cell.read(), self.shadow(cell).read())  # type: ignore[arg-type]
            if alias is None:
                raise Stuck("it reads a variable's memory as another type")
            return alias
        if self.givens and slot not in self._changing and (sizes := self.givens.elements_of(slot, value)):
            return SizeTensor(np.array(sizes, object).reshape(value.shape), value.dtype)
        view = self.program.bound(
            self.givens.shape_of(slot, value) if self.givens else value.shape, value.dtype
        )
        self._learn(view, slot)
        return view

    @functools.cached_property
    def _variables_by_memory(self) -> dict[int, Cell]:
        cells = [item for item in self.host.resources.items() if type(item) is Cell]
        return {
            owner(cell.value): cell for cell in cells if cell.value is not None and cell.value.dtype in DTYPES
        }

    def shadow(self, cell: Cell) -> Cell:
        """The stand-in for a variable. It is empty if compiled code cannot use the variable as it is now."""
        if cell not in self.shadows:
            shadow = self.shadows[cell] = Cell(cell.name)
            if (value := cell.value) is not None and value.dtype in DTYPES and value.flags.c_contiguous:
                shadow.value = view = self.program.bound(value.shape, value.dtype)  # type: ignore[assignment]
                self.variables[view.storage] = view
                self._learn(view, cell)
        return self.shadows[cell]

    @property
    def has_updated_variables(self) -> bool:
        return any(storage.version for storage in self.variables)

    # Between arrays and views.

    def view(self, value: Any) -> View:
        """Any operand of a compiled step, as a view."""
        if type(value) is View:
            return value
        if cell := cell_in(value):
            return cell.read()  # type: ignore[return-value]
        if type(value) is SizeTensor and not value.ndim and has_turn(value.array.item()):
            return repeats.scalar(self.program, value.array.item(), value.dtype)
        if type(value) is SizeTensor:
            return self.program.sizes(value.array, value.dtype)
        if type(value) is not np.ndarray or value.dtype not in DTYPES:
            raise Stuck("its input is of a type that only NumPy handles")
        is_lasting = value.size > _MAX_ANSWER and id(value) in self._graph_constants
        views = self.lasting_views if is_lasting else self._constant_views
        if id(value) not in views:
            views[id(value)] = value, self.program.constant(compact(value)).broadcast_to(value.shape)
        return views[id(value)][1]

    @functools.cached_property
    def _graph_constants(self) -> set[int]:
        return set(map(id, self.constants.values()))

    def snapshot(self, view: View) -> View:
        """A view that later updates do not change, in place of one that may be of a variable."""
        if view.storage not in self.variables:
            return view
        copy = view._replace(storage=self.program.snapshot(self.variables[view.storage]).storage)
        if recipe := self.recipe_of(view):
            self._recipes[copy] = recipe
        return copy

    def simplified(self, value: Any) -> Any:
        """An array in place of a view whose contents are known."""
        if type(value) is not View:
            return value
        if (constant := value.constant) is not None:
            return constant
        if 0 in value.shape and is_fixed(*value.shape):
            return np.empty(value.shape, value.dtype)
        recipe = self._recipe(value) if self.answers else None
        return self.answers.get(recipe, value) if recipe else value

    # Questions.

    def _learn(self, view: View, source: int | Cell | Node, *details: Any) -> None:
        is_cheap = not isinstance(source, Node) or typical(view.size) <= questions.MAX_ELEMENTS
        if is_cheap and view not in self._recipes:
            recipe = Recipe(source, *details)
            recipe = self.recipe_book.setdefault((source, recipe.port, recipe.ingredients), recipe)
            self._recipes[view] = recipe
            if self._changing and not self._changing.isdisjoint((source, *recipe.ingredients)):
                self._changing.add(recipe)

    def recipe_of(self, view: View) -> Recipe | None:
        """How NumPy could work out a view from what the stretch starts with."""
        is_overwritten = view.storage.is_bound and view.storage.version > 0
        return None if is_overwritten else self._recipes.get(view)

    def _recipe(self, view: View) -> Recipe | None:
        """The same, if its answer would hold for as long as the code runs."""
        return None if (recipe := self.recipe_of(view)) in self._changing else recipe

    def remember_recipes(
        self, node: Node, kernel: Callable[..., Any], inputs: list[Any], outputs: list[Any]
    ) -> None:
        """Notes how NumPy could work out the outputs of a pure node, if it could work out its inputs."""
        ingredients: list[Recipe | Literal] = []
        depth = 1
        for value in inputs:
            is_small = type(value) is View and typical(value.size) <= questions.MAX_ELEMENTS
            if is_small and (recipe := self.recipe_of(value)) and recipe.depth < questions.MAX_DEPTH:
                ingredients.append(recipe)
                depth = max(depth, recipe.depth + 1)
            elif type(value) is np.ndarray and value.size <= _MAX_ANSWER and value.dtype in DTYPES:
                ingredients.append(Literal.of(value))
            else:
                return
        for port, output in enumerate(outputs):
            if type(output) is View:
                self._learn(output, node, port, tuple(ingredients), kernel, depth, self.loop_depth > 0)

    def can_ask(self, value: Any) -> bool:
        """Whether `known` might succeed for a view."""
        return (
            value.dtype.kind in "biu" and most(value.size) <= _MAX_ANSWER and self._recipe(value) is not None
        )

    def can_ask_number(self, value: Any) -> bool:
        """Whether a value is a view of one integer that can be asked for."""
        return type(value) is View and not value.ndim and self.can_ask(value)

    def known(self, value: Any) -> np.ndarray:
        """The contents of a value. If they depend on the run, the code is only for runs that agree.

        Elastic sizes come in an array of objects.
        """
        value = self.simplified(value.read() if type(value) is Cell else value)
        if type(value) in (np.ndarray, SizeTensor):
            return value.array if type(value) is SizeTensor else value
        if type(value) is not View or not self.can_ask(value):
            raise Stuck("it needs a value that is computed just before it")
        return self._ask(self._recipes[value])

    def as_sizes(self, value: Any) -> np.ndarray:
        """Like `known`, for an integer that may well change, such as the longest of some lengths."""
        if self.givens and self.can_ask_number(value):
            return np.array(self.givens.answer_to(self._recipes[value], self.real), object)
        return self.known(value).astype(object)

    def size_from(self, node: Node, measure: Callable[[np.ndarray], int], view: View) -> int:
        """The size of a node's result, which `measure` works out from the contents of one of its inputs."""
        if (constant := view.constant) is not None:
            return measure(constant)
        if not (source := self._recipe(view)) or self.loop_depth:
            raise Stuck("the size of its result depends on a value that is computed just before it")
        recipe = Recipe(node, 0, (source,), lambda array: [np.array(measure(array))])
        recipe = self.recipe_book.setdefault((node, measure, source), recipe)
        if self.givens and self.givens.changes(recipe.follow(self.real, self.followed).item()):
            return self.givens.answer_to(recipe, self.real)
        return self._ask(recipe).item()

    def _ask(self, recipe: Recipe) -> np.ndarray:
        if recipe.is_in_loop and recipe.kernel:
            # Rather than ask at each iteration whether to go on, ask once for the limit.
            inputs = [x.array if isinstance(x, Literal) else self._ask_limit(x) for x in recipe.ingredients]
            return recipe.kernel(*inputs)[recipe.port]
        if recipe not in self.answers:
            self.answers[recipe] = np.array(recipe.follow(self.real, self.followed))
        return self.answers[recipe]

    def _ask_limit(self, recipe: Recipe) -> np.ndarray:
        if self.givens:
            raise Stuck("its length may change from run to run")
        value = recipe.follow(self.real, self.followed)
        if value.size > 1 or value.dtype.kind == "f":
            raise Stuck("what it does in the loop depends on the data")
        return self._ask(recipe)


def compact(array: np.ndarray) -> np.ndarray:
    """A broadcast array without its repeats."""
    if 0 not in array.strides:
        return array
    return array[tuple(slice(None) if stride else slice(1) for stride in array.strides)]
