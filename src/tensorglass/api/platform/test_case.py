"""`tf.test.TestCase`, so that a repository's own tests run."""

from __future__ import annotations

import contextlib
import functools
import random
import re
import tempfile
import threading
import unittest
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from tensorglass.graph import defaults, errors, literals, nest
from tensorglass.graph.conversion import is_tensor
from tensorglass.graph.graph import Graph
from tensorglass.graph.operation import Operation
from tensorglass.ops.random import seeds
from tensorglass.proto import text
from tensorglass.runtime.session import Session


class TestCase(unittest.TestCase):
    """Each test starts with an empty graph and fixed seeds. The assertions take tensors as well as arrays."""

    def setUp(self) -> None:
        defaults.stacks.graphs.clear()
        defaults.reset_default_graph()
        for set_seed in (random.seed, np.random.seed, seeds.set_random_seed):
            set_seed(seeds.DEFAULT_GRAPH_SEED)

    # Older spellings, which Python has dropped.
    assertItemsEqual = unittest.TestCase.assertCountEqual
    assertEquals = unittest.TestCase.assertEqual
    assertRaisesRegexp = unittest.TestCase.assertRaisesRegex
    assertRegexpMatches = unittest.TestCase.assertRegex

    def get_temp_dir(self) -> str:
        return self._temporary_folder

    @functools.cached_property
    def _temporary_folder(self) -> str:
        return self.enterContext(tempfile.TemporaryDirectory())

    # Sessions

    def session(
        self, graph: Graph | None = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Session:
        """A new session, for a `with` block."""
        return Session(graph=graph, config=config)

    @contextlib.contextmanager
    def cached_session(
        self, graph: Graph | None = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Iterator[Session]:
        """The test's one session, whose variables last from one `with` block to the next."""
        if "_session" not in vars(self):
            self._session = Session(graph=graph, config=config)
            self.addCleanup(self._session.close)
        with self._session.graph.as_default(), self._session.as_default():
            yield self._session

    def test_session(
        self, graph: Graph | None = None, config: Any = None, use_gpu: bool = False, force_gpu: bool = False
    ) -> Any:
        """`session` if a graph is given, else `cached_session`."""
        if self.id().endswith(".test_session"):
            self.skipTest("a method with a test's name, not a test")
        return (self.cached_session if graph is None else self.session)(graph, config)

    def evaluate(self, tensors: Any) -> Any:
        """The values of a nesting of tensors, in graph or eager mode."""
        if defaults.executing_eagerly():
            return nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else x, tensors)
        if session := defaults.get_default_session():
            return session.run(tensors)
        with self.cached_session() as session:
            return session.run(tensors)

    def checkedThread(
        self, target: Callable[..., Any], args: Any = None, kwargs: Any = None
    ) -> threading.Thread:
        """A thread whose exception fails the test."""
        failures: list[BaseException] = []

        def checked() -> None:
            try:
                target(*args or (), **kwargs or {})
            except Exception as failure:
                failures.append(failure)

        self.addCleanup(lambda: self.assertEqual(failures, []))
        return threading.Thread(target=checked)

    # Assertions

    def _array(self, value: Any) -> np.ndarray:
        if any(is_tensor(leaf) or isinstance(leaf, Operation) for leaf in nest.flatten(value)):
            value = nest.map_structure(lambda x: self.evaluate(x) if is_tensor(x) else x, value)
        array = np.asarray(value)
        return literals.string_array(value) if array.dtype.kind in "SU" else array

    def _arrays(self, a: Any, b: Any, msg: str | None) -> tuple[np.ndarray, np.ndarray]:
        a, b = self._array(a), self._array(b)
        self.assertEqual(a.shape, b.shape, msg)
        return a, b

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        np.testing.assert_array_equal(*self._arrays(a, b, msg), err_msg=msg or "")

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None
    ) -> None:
        if isinstance(a, Mapping):
            self.assertCountEqual(a, b, msg)
            a, b = list(a.values()), [b[key] for key in a]
        if (
            isinstance(a, (list, tuple)) and a and not all(map(np.isscalar, a))
        ):  # the parts may differ in shape
            b = b if isinstance(b, (list, tuple)) else self._array(b)
            self.assertEqual(len(a), len(b), msg)
            for pair in zip(a, b):
                self.assertAllClose(*pair, rtol, atol, msg)
        else:
            np.testing.assert_allclose(*self._arrays(a, b, msg), rtol, atol, err_msg=msg or "")

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: str | None = None,
    ) -> None:
        single = float_rtol, float_atol
        looser = {"float32": single, "complex64": single, "float16": (half_rtol, half_atol)}
        looser["bfloat16"] = bfloat16_rtol, bfloat16_atol
        a, b = self._arrays(a, b, msg)
        tolerances = [(rtol, atol), *(looser.get(x.dtype.name, (0, 0)) for x in (a, b))]
        rtol, atol = np.max(tolerances, 0)
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertNotAllClose(self, a: Any, b: Any, **kwargs: Any) -> None:
        self.assertRaises(AssertionError, self.assertAllClose, a, b, **kwargs)

    def assertNear(self, f1: float, f2: float, err: float, msg: str | None = None) -> None:
        self.assertAlmostEqual(f1, f2, delta=err, msg=msg)

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: str | None = None) -> None:
        self.assertAllClose(farray1, farray2, 0, err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: str | None = None) -> None:
        self.assertLess(np.linalg.norm(np.subtract(*self._arrays(ndarray1, ndarray2, msg))), err, msg)

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        self.assertGreater(self._array(a).min(), comparison_target)

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertGreaterEqual(self._array(a).min(), comparison_target)

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        self.assertLess(self._array(a).max(), comparison_target)

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertLessEqual(self._array(a).max(), comparison_target)

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        target = self._array(target)
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(target, lower_bound)
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(target, upper_bound)

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        self.assertLessEqual(set(self._array(target).flat), set(expected_set))

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        self.assertEqual(self._array(target).dtype, expected_dtype)

    def assertShapeEqual(self, np_array: np.ndarray, tf_tensor: Any, msg: str | None = None) -> None:
        self.assertEqual(list(np_array.shape), tf_tensor.shape.as_list(), msg)

    def assertLen(self, container: Any, expected_len: int, msg: str | None = None) -> None:
        self.assertEqual(len(container), expected_len, msg)

    def assertEmpty(self, container: Any, msg: str | None = None) -> None:
        self.assertLen(container, 0, msg)

    def assertStartsWith(self, actual: str, expected_start: str, msg: str | None = None) -> None:
        self.assertEqual(actual[: len(expected_start)], expected_start, msg)

    def assertProtoEquals(
        self, expected_message_maybe_ascii: Any, message: Any, msg: str | None = None
    ) -> None:
        expected = expected_message_maybe_ascii
        if isinstance(expected, str):
            expected = text.parse(expected, type(message)())
        self.assertEqual(str(expected), str(message), msg)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(
        self, exception_type: Any, expected_err_re_or_predicate: Any
    ) -> Iterator[None]:
        test = expected_err_re_or_predicate
        with self.assertRaises(exception_type) as caught:
            yield
        error = caught.exception
        self.assertTrue(test(error) if callable(test) else re.search(test, str(error)), str(error))

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)


TensorFlowTestCase = TestCase  # its name in `test_util`
