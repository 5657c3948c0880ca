"""A stand-in for the part of CuPy 14 that we use, on the CPU.

It is at least as strict as CuPy. Its arrays do not mix with NumPy's or with another GPU's, its functions take
only arguments that CuPy's take, and new memory is not zero. It records every transfer and every launch.
"""

import contextlib
import functools
import sys
import threading
import types

import numpy as np
import pytest

from gpu import grid
from tensorglass.graph import registry
from tensorglass.jit.gpu import ptx
from tensorglass.runtime.gpu import arrays, driver

uploads, downloads, launches = [], [], []
machine = types.SimpleNamespace(gpus=1, largest_array=2**31)


class _Current(threading.local):
    id = 0


_current = _Current()


class OutOfMemoryError(MemoryError):
    pass


def _wrap(result):
    result = np.asarray(result)
    assert result.dtype.kind in "biuf", f"an array of {result.dtype} has reached the GPU"
    if result.base is None and result.nbytes > machine.largest_array:
        raise OutOfMemoryError(f"Out of memory allocating {result.nbytes} bytes")
    return ndarray(result)


def _array(x):
    if not isinstance(x, ndarray):
        raise AssertionError(f"CuPy does not take a {type(x)} here")
    assert x.device.id == _current.id, "the array is on another GPU"
    return x._values


def _operand(x):
    return x if isinstance(x, bool | int | float | np.generic) else _array(x)


def _index(key):
    """CuPy uploads an index that is NumPy's."""
    if isinstance(key, tuple):
        return tuple(map(_index, key))
    return _array(asarray(key)) if isinstance(key, np.ndarray | ndarray) else key


def _method(name, *keywords):
    def method(self, *arguments, **options):
        assert set(options) <= set(keywords), f"CuPy's {name} does not take {options}"
        assert not any(isinstance(argument, ndarray) for argument in arguments)
        return _wrap(getattr(_array(self), name)(*arguments, **options))

    return method


def _attribute(name):
    return property(lambda self: getattr(self._values, name))


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, values):
        self._values, self.device = values, Device(_current.id)

    shape, ndim, size, dtype = map(_attribute, ("shape", "ndim", "size", "dtype"))
    strides, itemsize, nbytes = map(_attribute, ("strides", "itemsize", "nbytes"))
    __cuda_array_interface__ = _attribute("__array_interface__")
    reshape, transpose, swapaxes, copy = map(_method, ("reshape", "transpose", "swapaxes", "copy"))
    sum, max, min, all, any = (_method(name, "keepdims") for name in ("sum", "max", "min", "all", "any"))
    argmax, argmin, astype = _method("argmax"), _method("argmin"), _method("astype", "copy")
    T = property(_method("transpose"))

    @property
    def data(self):
        return types.SimpleNamespace(ptr=_array(self).__array_interface__["data"][0], keeps=self)

    def get(self):
        downloads.append(self._values.copy())
        return self._values.copy()

    def take(self, indices, axis=None):
        return _wrap(_array(self).take(_index(indices), axis, mode="wrap"))

    def __len__(self):
        return len(self._values)

    def __bool__(self):
        return bool(self.get())

    def __getitem__(self, key):
        return _wrap(_array(self)[_index(key)])

    def __setitem__(self, key, value):
        _array(self)[_index(key)] = _operand(value)

    def __array__(self, *_, **__):
        raise AssertionError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, out=None, **options):
        if method == "at":
            assert ufunc is np.add and inputs[0].dtype.itemsize >= 4
            return ufunc.at(_array(inputs[0]), _index(inputs[1]), _operand(inputs[2]))
        if method == "reduce":
            assert ufunc in (np.add, np.multiply) and set(options) <= {"axis", "dtype", "keepdims"}
        else:
            assert method == "__call__" and not options
        if out is None:
            return _wrap(getattr(ufunc, method)(*map(_operand, inputs), **options))
        ufunc(*map(_operand, inputs), out=_array(out[0]))
        return out[0]

    def __array_function__(self, function, types, arguments, options):
        assert function in FUNCTIONS and not options, f"the stand-in has no {function.__name__}({options})"
        first, *others = arguments
        assert function is not np.flip or type(others[0]) is tuple
        if function is np.where:
            return _wrap(np.where(_array(first), *map(_operand, others)))
        is_join = function in (np.concatenate, np.stack)
        return _wrap(function(list(map(_array, first)) if is_join else _array(first), *others))


FUNCTIONS = (
    np.atleast_1d,
    np.broadcast_to,
    np.concatenate,
    np.flip,
    np.moveaxis,
    np.stack,
    np.where,
    np.zeros_like,
)


def asarray(a, dtype=None, order=None):
    if isinstance(a, ndarray):
        return a
    uploads.append(np.array(a))
    return _wrap(np.array(a, dtype, order=order))


def ascontiguousarray(a):
    return _wrap(np.ascontiguousarray(_array(a)))


def full(shape, fill_value, dtype=None):
    return _wrap(np.full(shape, _operand(fill_value), dtype))


def zeros(shape, dtype=float):
    return full(shape, 0, dtype)


def ones(shape, dtype=float):
    return full(shape, 1, dtype)


def empty(shape, dtype=float):
    return full(shape, 77, dtype)


def arange(start):
    return _wrap(np.arange(start))


def may_share_memory(a, b):
    return np.may_share_memory(_array(a), _array(b))


def as_strided(x, shape=None, strides=None):
    return _wrap(np.lib.stride_tricks.as_strided(_array(x), shape, strides))


class Device:
    def __init__(self, device):
        self.id = device

    def __enter__(self):
        assert 0 <= self.id < machine.gpus
        self._outer, _current.id = _current.id, self.id

    def __exit__(self, *_):
        _current.id = self._outer


class Module:
    """In place of PTX, it is given the IR that the PTX is made from."""

    def load(self, cubin):
        self._kernel, self._device = _compiled(cubin.decode()), _current.id

    def get_function(self, name):
        def launch(*arguments):
            assert self._device == _current.id, "the kernel was loaded on another GPU"
            launches.append(name)
            self._kernel(*arguments)

        return launch


_compiled = functools.cache(grid.Kernel)


def getDeviceCount():
    if not machine.gpus:
        raise RuntimeError("cudaErrorNoDevice: no CUDA-capable device is detected")
    return machine.gpus


def getDeviceProperties(device):
    return {"name": b"Stand-in", "major": 9, "minor": 0, "totalGlobalMem": 2**33}


def getDevice():
    return _current.id


lib = types.SimpleNamespace(stride_tricks=types.SimpleNamespace(as_strided=as_strided))
cuda = types.SimpleNamespace(
    Device=Device,
    Module=Module,
    runtime=types.SimpleNamespace(
        getDevice=getDevice, getDeviceCount=getDeviceCount, getDeviceProperties=getDeviceProperties
    ),
)


def forget():
    """Empties the records."""
    for record in (uploads, downloads, launches):
        record.clear()


def _drop_caches():
    for cached in (driver.cupy, driver.survey, arrays._loaded):
        cached.cache_clear()
    registry.outdate_plans()
    forget()


@contextlib.contextmanager
def installed(gpus=1):
    """Inside, this module is `cupy`, and the machine has so many GPUs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", sys.modules[__name__])
        patch.setattr(driver, "has_driver", lambda: True)
        patch.setattr(ptx, "assemble", lambda source: source)
        patch.setattr(machine, "gpus", gpus)
        _drop_caches()
        try:
            yield sys.modules[__name__]
        finally:
            _drop_caches()
