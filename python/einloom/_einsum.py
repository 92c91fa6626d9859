"""The functions that replace NumPy's."""

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from einloom import _core
from einloom._block_dispatch import has_blocks
from einloom._dispatch import dispatch
from einloom._engine.call import Call, ProgressCallback
from einloom._libraries.adoption import adopt_call, library_of
from einloom._libraries.overriding import are_overriding
from einloom._parse.options import DEFAULTS, checked_device, make_options, math_for_precision
from einloom._parse.subscripts import parse_arguments
from einloom._run import run

# A program may put einloom's functions in their place later.
_numpy_tensordot, _numpy_transpose = np.tensordot, np.transpose


def einsum(
    subscripts: Any = None,
    *operands: Any,
    out: Any = None,
    alpha: complex = 1,
    beta: complex = 0,
    dtype: Any = None,
    optimize: Any = "auto",
    math: str | int | None = None,
    deterministic: bool | str | int | None = None,
    memory_limit: float | None = None,
    device: Any = None,
    order: str = "K",
    casting: str = "safe",
    progress: bool | ProgressCallback = False,
    comm: Any = None,
    effort: float = 1,
    checkpoint: Any = None,
    strip_exponent: bool = False,
    precision: Any = None,
    preferred_element_type: Any = None,
    out_sharding: Any = None,
) -> Any:
    """Evaluates an expression as `numpy.einsum` does, into a new row-major array.

    The result belongs to the operands' library, lies on their device, and is ordered on the
    current stream. `einsum(a, [0, 1], b, [1, 2], [0, 2])` is the interleaved form. If an operand
    or `out` is a `BlockTensor`, so is the result.

    Args:
        out: An array to write the result to, in any strides.
        alpha, beta: Numbers that make `out` alpha times the result plus beta times its old values.
        dtype: The result's type. By default, the operands' types promote as in their library.
        optimize: "auto", "greedy", "optimal", "thorough", "left_to_right", or a path from NumPy,
            opt_einsum or cotengra, or one of their optimizers.
        math: A `MathMode` or its name.
        deterministic: False allows atomics and any order of summation.
        memory_limit: The most bytes of temporary memory. The work is sliced to meet it.
        device: "cuda" or "cuda:1" computes on that GPU for operands on the host, which may be
            larger than it. They pass through it in chunks, and the result is on the host.
        order: "F" makes a new result column-major, and so does "A" if all operands are. Otherwise
            it is row-major.
        casting: Which conversions to `dtype` and to `out` are allowed, as in NumPy.
        progress: True shows a bar in a long run. A function is called with (done, slices).
        comm: An mpi4py communicator whose ranks all make this call, and share its slices.
        effort: Multiplies the time that "auto" and "thorough" may search for.
        checkpoint: The path of a file in which a sliced run saves its state, and from which it
            goes on if it is called again.
        strip_exponent: Returns a mantissa and an exponent, for a result beyond its type's range.
            That result is `mantissa * 10**exponent`.
        precision, preferred_element_type, out_sharding: As in `jax.numpy.einsum`. The first two
            stand for `math`, and for `dtype` with any cast.
    """
    if (
        type(subscripts) is str
        and (len(operands) > 1 or (operands and not isinstance(operands[0], list | tuple)))
        and dtype is math is deterministic is memory_limit is comm is device is None
        and precision is preferred_element_type is out_sharding is checkpoint is None
        and effort == 1
        and strip_exponent is False
        and type(optimize) is str
        and optimize == "auto"
        and casting == "safe"
        and order == "K"
        and progress is False
    ):
        if type(alpha) is type(beta) is int and alpha == 1 and beta == 0:
            return dispatch(subscripts, operands, DEFAULTS, out)
        return run(lambda: Call(subscripts, operands, DEFAULTS, out), alpha, beta, False, None)
    if preferred_element_type is not None and dtype is None:
        dtype, casting = preferred_element_type, "unsafe"
    if precision is not None and math is None:
        math = math_for_precision(precision)
    keywords = (dtype, casting, optimize, memory_limit, effort)
    preference = {"math": math, "deterministic": deterministic}
    is_reversed = out is None and _is_column_major(order, (subscripts, *operands))
    if is_reversed and has_blocks((subscripts, *operands)):
        raise ValueError(f"the blocks of a BlockTensor are row-major, so order cannot be {order!r}")
    parse = functools.partial(
        _parse, subscripts, operands, out, keywords, preference, order, is_reversed
    )
    if device is not None:
        if comm is not None:
            raise ValueError("device does not go with comm")
        parse = functools.partial(_on_device, parse(), checked_device(device))
    if out_sharding is None:
        result = run(parse, alpha, beta, progress, comm, checkpoint, strip_exponent)
    elif checkpoint is comm is None and not strip_exponent:
        result = _sharded(parse(), out_sharding, alpha, beta)
    else:
        raise ValueError("out_sharding does not go with comm, checkpoint or strip_exponent")
    if strip_exponent:
        return _reversed_if(is_reversed, result[0]), result[1]
    return _reversed_if(is_reversed, result)


def _on_device(call: Call, device: str) -> Call:
    arrays = (*call.operands, call.out)
    is_jax = any(found.framework.is_immutable for found in map(library_of, arrays) if found)
    if is_jax or has_blocks(arrays) or are_overriding(arrays):
        raise TypeError("device takes plain, dense arrays of NumPy, PyTorch or CuPy")
    return call._replace(options=call.options._replace(device=device))


def _reversed_if(is_reversed: bool, result: Any) -> Any:
    if not is_reversed or getattr(result, "ndim", 0) < 2:
        return result
    return result.permute(*reversed(range(result.ndim))) if hasattr(result, "permute") else result.T


def _sharded(call: Call, out_sharding: Any, alpha: Any, beta: Any) -> Any:
    library, call = adopt_call(call)
    return library.with_result_sharding(
        lambda *arrays: run(lambda: call._replace(operands=arrays), alpha, beta, False, None),
        out_sharding,
    )(*call.operands)


def _is_column_major(order: Any, arguments: tuple[Any, ...]) -> bool:
    if order not in ("A", "a"):
        return order in ("F", "f")
    flags = [array.flags for array in arguments if hasattr(array, "flags")]
    return bool(flags) and all(of_array.f_contiguous for of_array in flags)


def _parse(
    first: Any,
    rest: tuple[Any, ...],
    out: Any,
    keywords: tuple[Any, str, Any, Any, Any],
    preference: dict[str, Any],
    order: str,
    reverses_output: bool,
) -> Call:
    if order not in (None, *"KACFkacf"):
        raise ValueError(f'order is "K", "A", "C" or "F", not {order!r}')
    subscripts, operands = parse_arguments(first, rest)

    def shapes() -> list[tuple[int, ...]]:
        return [shape_of(operand) for operand in operands]

    if reverses_output:
        inputs, output, _ = _core.analyze(subscripts, shapes())
        subscripts = tuple(map(tuple, inputs)), tuple(output[::-1])
    return Call(
        subscripts, operands, make_options(subscripts, shapes, *keywords, **preference), out
    )


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """Sums over pairs of modes, as `numpy.tensordot` does."""
    if are_overriding((a, b)):
        return _numpy_tensordot(a, b, axes)
    a_shape, b_shape = shape_of(a), shape_of(b)
    if _is_many(axes):
        sides = list(axes)
        if len(sides) != 2:
            raise ValueError("axes is a number, or the axes of a and those of b")
        a_axes, b_axes = _axes(sides[0], len(a_shape)), _axes(sides[1], len(b_shape))
    else:
        count = operator.index(axes)
        if not 0 <= count <= min(len(a_shape), len(b_shape)):
            raise ValueError(f"shapes {a_shape} and {b_shape} have no {count} axes to sum over")
        a_axes, b_axes = list(range(len(a_shape) - count, len(a_shape))), list(range(count))
    if [a_shape[axis] for axis in a_axes] != [b_shape[axis] for axis in b_axes]:
        raise ValueError(
            f"axes {a_axes} of shape {a_shape} do not match axes {b_axes} of shape {b_shape}"
        )
    partners = dict(zip(b_axes, a_axes, strict=True))
    a_labels = tuple(range(len(a_shape)))
    b_labels = tuple(partners.get(axis, len(a_shape) + axis) for axis in range(len(b_shape)))
    output = tuple(label for label in (*a_labels, *b_labels) if label not in a_axes)
    return dispatch(((a_labels, b_labels), output), (a, b), DEFAULTS)


def transpose(a: Any, axes: Sequence[int] | None = None) -> Any:
    """Permutes the modes, or reverses them. Unlike NumPy's, it returns a row-major copy."""
    if are_overriding((a,)):
        return _numpy_transpose(a, axes)
    if isinstance(a, np.ndarray) and type(a) not in (np.ndarray, np.memmap):
        # A subclass may hold more than its elements, such as a mask.
        return _numpy_transpose(a, axes).copy()
    labels = tuple(range(len(shape_of(a))))
    order = labels[::-1] if axes is None else tuple(_axes(axes, len(labels)))
    if len(order) != len(labels):
        raise ValueError(f"axes {order} are no permutation of {len(labels)} axes")
    return dispatch(((labels,), order), (a,), DEFAULTS)


def shape_of(operand: Any) -> tuple[int, ...]:
    return tuple(operand.shape) if hasattr(operand, "shape") else np.shape(operand)


def _is_many(given: Any) -> bool:
    return isinstance(given, Iterable) and getattr(given, "ndim", 1) != 0


def _axes(given: Any, rank: int) -> list[int]:
    listed = given if _is_many(given) else [given]
    axes = [operator.index(axis) for axis in listed]
    if not all(-rank <= axis < rank for axis in axes):
        raise ValueError(f"axes {axes} are out of range for an array of {rank} axes")
    axes = [axis % rank for axis in axes]
    if len(set(axes)) != len(axes):
        raise ValueError(f"axes {axes} have a repetition")
    return axes
