"""out = alpha * result + beta * out."""

import numbers
from collections.abc import Callable
from typing import Any

from einloom._block_dispatch import has_blocks
from einloom._dispatch import is_being_compiled
from einloom._engine.adapt import result_shape
from einloom._engine.call import SHARED_RUNNERS, Call
from einloom._engine.promotion import result_type
from einloom._libraries.adoption import adopt_call, library_of
from einloom._parse.dtypes import check_cast


def are_neutral(alpha: Any, beta: Any) -> bool:
    """Also checks that both are numbers."""
    for name, factor in (("alpha", alpha), ("beta", beta)):
        if not isinstance(factor, numbers.Complex):
            raise TypeError(f"{name} is a number, not {type(factor).__name__}")
    return bool(alpha == 1 and beta == 0)


def _plain(factor: Any) -> Any:
    """As a Python number, which widens no array."""
    if factor.imag != 0:
        return complex(factor)
    return int(factor) if isinstance(factor, numbers.Integral) else float(factor.real)


def update_in_place(call: Call, alpha: Any, beta: Any) -> Any:
    """In the kernel that writes `out`. None unless all arrays are plain ones of one type."""
    library = None if is_being_compiled() else library_of(call.out)
    if library is None:
        return None
    runners = SHARED_RUNNERS if call.runners is None else call.runners
    return runners.update_plain(library.framework, *call[:4], complex(alpha), complex(beta))


def update_through_copy(contract: Callable[[Call], Any], call: Call, alpha: Any, beta: Any) -> Any:
    """Nothing is written unless all checks pass."""
    alpha, beta, out = _plain(alpha), _plain(beta), call.out
    if out is None:
        if beta != 0:
            raise ValueError("beta scales the values of out, so it needs an out")
        return contract(call) * alpha
    if has_blocks(call.operands, out):
        raise TypeError("a BlockTensor takes no alpha or beta with out; use its + and *")
    library, call = adopt_call(call)
    framework = library.framework
    result_shape(framework, call)
    options = call.options._replace(dtype=result_type(framework, call), casting="unsafe")
    result = contract(call._replace(options=options, out=None))
    # What has the factor 0 is not read, so its NaN do not count.
    result = result * alpha if alpha != 0 else framework.namespace.zeros_like(result)
    if beta != 0:
        result = result + out * beta
    scaled = framework.dtype_of(framework.adopt((result,), out)[0])
    check_cast("the scaled result", scaled, framework.dtype_of(out), call.options.casting)
    return framework.deliver(result, out)
