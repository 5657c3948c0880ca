"""TensorFlow's error classes, and how a kernel's failure becomes one of them."""

from __future__ import annotations

import linecache
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from tensorglass.graph.operation import Operation

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OperatorNotAllowedInGraphError(TypeError):
    """A symbolic tensor was used where Python needs a value now."""


class InaccessibleTensorError(ValueError):
    """A tensor was asked for from outside the branch, loop or function that it lives in."""


class OpError(Exception):
    """An op failed while it ran. Printed, it names the op and shows the line that built it."""

    def __init__(self, node_def: Any, op: Operation | None, message: str, error_code: int) -> None:
        super().__init__(message)
        self._node_def = node_def
        self.op = op
        self.message = message
        self.error_code = error_code

    @property
    def node_def(self) -> Any:
        return self.op.node_def if self._node_def is None and self.op is not None else self._node_def

    def __reduce__(self) -> tuple[Any, ...]:
        return OpError, (None, None, self.message, self.error_code)

    def __str__(self) -> str:
        return self.message if self.op is None else f"{self.message}\n{where_built(self.op)}"


def where_built(op: Operation) -> str:
    """Names an op, and shows the user's lines that built it."""
    lines = [f"  in op '{op.name}' ({op.type}), built at:"]
    for path, number, function in reversed(op.origin):
        lines.append(f'    File "{path}", line {number}, in {function}')
        lines.append(f"      {linecache.getline(path, number).strip()}")
    return "\n".join(lines)


class _CodedError(OpError):
    code: ClassVar[int]

    def __init__(self, node_def: Any, op: Operation | None, message: str) -> None:
        super().__init__(node_def, op, message, self.code)

    @classmethod
    def because(cls, message: str) -> Self:
        """The error as a kernel raises it; the runtime adds the op."""
        return cls(None, None, message)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None, None, self.message)


class CancelledError(_CodedError):
    """The run was stopped, or the queue that it waited on was closed."""

    code = CANCELLED


class UnknownError(_CodedError):
    """Something failed that fits no other class."""

    code = UNKNOWN

    def __init__(self, node_def: Any, op: Operation | None, message: str, error_code: int = UNKNOWN) -> None:
        super().__init__(node_def, op, message)
        self.error_code = error_code


class InvalidArgumentError(_CodedError):
    """An input has a value or shape that the op cannot take."""

    code = INVALID_ARGUMENT


class DeadlineExceededError(_CodedError):
    """The run outlasted its timeout."""

    code = DEADLINE_EXCEEDED


class NotFoundError(_CodedError):
    """A file, key, op type or resource is missing."""

    code = NOT_FOUND


class AlreadyExistsError(_CodedError):
    """What was to be created is there already."""

    code = ALREADY_EXISTS


class PermissionDeniedError(_CodedError):
    """The process is not allowed to do this."""

    code = PERMISSION_DENIED


class ResourceExhaustedError(_CodedError):
    """Memory or disk space ran out."""

    code = RESOURCE_EXHAUSTED


class FailedPreconditionError(_CodedError):
    """State is not ready; most often, a variable was never initialised."""

    code = FAILED_PRECONDITION


class AbortedError(_CodedError):
    """A concurrent action broke this one off."""

    code = ABORTED


class OutOfRangeError(_CodedError):
    """The input has ended."""

    code = OUT_OF_RANGE


class UnimplementedError(_CodedError):
    """The op does not cover this case."""

    code = UNIMPLEMENTED


class InternalError(_CodedError):
    """An invariant does not hold."""

    code = INTERNAL


class UnavailableError(_CodedError):
    """A peer cannot be reached now."""

    code = UNAVAILABLE


class DataLossError(_CodedError):
    """Stored data is cut short or damaged."""

    code = DATA_LOSS


class UnauthenticatedError(_CodedError):
    """Credentials are missing."""

    code = UNAUTHENTICATED


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    """The class whose errors carry this code."""
    return {kind.code: kind for kind in _CodedError.__subclasses__()}[error_code]


def error_code_from_exception_type(cls: type) -> int:
    """The code that errors of this class carry."""
    return getattr(cls, "code", UNKNOWN)


def require(condition: object, message: str) -> None:
    """Refuse an argument: a ValueError in a shape rule, an InvalidArgumentError in a kernel.

    The message is made even if all is well. Printing an array takes longer than most kernels, so use a list.
    """
    if not condition:
        raise ValueError(message)


_CLASS_OF_FAILURE: dict[type[Exception] | tuple[type[Exception], ...], type[_CodedError]] = {
    MemoryError: ResourceExhaustedError,
    NotImplementedError: UnimplementedError,
    FileNotFoundError: NotFoundError,
    FileExistsError: AlreadyExistsError,
    PermissionError: PermissionDeniedError,
    (IsADirectoryError, NotADirectoryError): FailedPreconditionError,
    (ValueError, IndexError, TypeError, ArithmeticError): InvalidArgumentError,
    OSError: UnknownError,
}


def as_op_error(failure: Exception, op: Operation | None) -> OpError:
    """What a kernel raised, as the class that TensorFlow raises, naming the innermost op that failed."""
    if isinstance(failure, OpError):
        failure.op = failure.op or op
        return failure
    kind = next((to for of, to in _CLASS_OF_FAILURE.items() if isinstance(failure, of)), InternalError)
    error = kind(None, op, str(failure) or type(failure).__name__)
    error.__cause__ = failure
    return error
