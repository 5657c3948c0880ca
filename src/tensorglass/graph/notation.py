"""What an op's kernel is annotated with. The annotations are the op's signature:

    @op(T=NUMBERS, Tidx=INDEX)
    def Sum(input: Array[T], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[T]: ...

Parameters before the `*` are inputs, and those after it are attrs. Any other name can be imported from
this module, and stands in brackets for the dtype (`int32`) or the attr (`T`, `out_type`, `N`) so named.

    Array[T]           a tensor, as a NumPy array that the kernel must not change
    Scalar[T]          the same, checked to have rank 0
    Arrays[T, N]       a list of N tensors of one type
    Arrays[Tlist]      a list of tensors, whose types are the attr Tlist
    Ref[T]             a reference variable's array, to be changed in place
    RefCell[T]         a reference variable's Cell, which may still be empty; RefCells[T, N] is a list
    Resource[Class]    a `resource` handle, as the Python object behind it
    Variant[Class]     a scalar `variant`, as the Python object inside it
    Handle[Class]      a handle of the old kind (`string_ref`), as the Python object behind it
"""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, TypeVar

from tensorglass.graph import dtypes as _dtypes  # `dtypes` is also the name of an attr
from tensorglass.graph.dtypes import DType


@dataclasses.dataclass(frozen=True)
class Annotation:
    """`form[type, count]`, as it was written."""

    form: str
    type: Any = None
    count: str | None = None

    def __getitem__(self, parameters: Any) -> Annotation:
        return Annotation(self.form, *(parameters if isinstance(parameters, tuple) else (parameters,)))


if TYPE_CHECKING:
    from typing_extensions import TypeAliasType, TypeVarTuple

    _T = TypeVar("_T")
    _Ts = TypeVarTuple("_Ts")
    # A kernel also runs on the tracer's stand-ins for arrays, so its inputs have no one class.
    Array = TypeAliasType("Array", Any, type_params=(_T,))
    Scalar = TypeAliasType("Scalar", Any, type_params=(_T,))
    Ref = TypeAliasType("Ref", Any, type_params=(_T,))
    Arrays = TypeAliasType("Arrays", list[Any], type_params=(_Ts,))
    RefCell = TypeAliasType("RefCell", Any, type_params=(_T,))
    RefCells = TypeAliasType("RefCells", list[Any], type_params=(_Ts,))
    Resource = TypeAliasType("Resource", _T, type_params=(_T,))
    Variant = TypeAliasType("Variant", _T, type_params=(_T,))
    Handle = TypeAliasType("Handle", _T, type_params=(_T,))
else:
    Array, Scalar, Arrays = Annotation("Array"), Annotation("Scalar"), Annotation("Arrays")
    Ref, RefCell, RefCells = Annotation("Ref"), Annotation("RefCell"), Annotation("RefCells")
    Resource, Variant, Handle = Annotation("Resource"), Annotation("Variant"), Annotation("Handle")


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return _dtypes.BY_NAME.get(name, name)


class Types:
    """The dtypes that a type attr allows (none listed means all), and the one that it defaults to."""

    def __init__(self, *allowed: DType, default: Any = None) -> None:
        self.allowed = frozenset(allowed)
        self.default = default

    def __or__(self, other: Types) -> Types:
        return Types(*self.allowed, *other.allowed)

    def defaulting(self, default: Any) -> Types:
        return Types(*self.allowed, default=default)


ANY = Types()
FLOATS = Types(_dtypes.float16, _dtypes.bfloat16, _dtypes.float32, _dtypes.float64)
COMPLEX = Types(_dtypes.complex64, _dtypes.complex128)
SIGNED = Types(_dtypes.int8, _dtypes.int16, _dtypes.int32, _dtypes.int64)
UNSIGNED = Types(_dtypes.uint8, _dtypes.uint16, _dtypes.uint32, _dtypes.uint64)
QUANTIZED = Types(_dtypes.qint8, _dtypes.quint8, _dtypes.qint16, _dtypes.quint16, _dtypes.qint32)
INTEGERS = SIGNED | UNSIGNED
INEXACT = FLOATS | COMPLEX
REALS = FLOATS | INTEGERS
NUMBERS = REALS | COMPLEX | QUANTIZED
INDICES = Types(_dtypes.int32, _dtypes.int64)
INDEX = INDICES.defaulting(_dtypes.int32)
