"""The way of a call whose operands are all one library's, and whose gradients are not recorded."""

from typing import Any

import numpy as np

from einloom._engine import numpy_steps
from einloom._engine.adapt import adapt, result_shape
from einloom._engine.call import Call
from einloom._engine.framework import Framework
from einloom._engine.plan import runner_for
from einloom._engine.promotion import is_cast_by_value, result_type
from einloom._engine.run import run
from einloom._engine.streaming import gpu_to_stream_through, run_from_host
from einloom._parse.dtypes import KERNEL_TYPES, check_cast


def evaluate(framework: Framework, call: Call) -> Any:
    dtype = result_type(framework, call)
    shape = result_shape(framework, call)
    contract = _on_kernels if dtype in KERNEL_TYPES else _in_numpy
    if not is_cast_by_value(call, dtype):
        return contract(framework, call, shape, dtype)
    value = contract(
        framework, call._replace(options=call.options._replace(dtype=dtype), out=None), shape, dtype
    )
    limits = np.iinfo(call.out.dtype)
    if not (limits.min <= value.item() <= limits.max and value == int(value)):
        check_cast(f"the result {value}", dtype, call.out.dtype.name, call.options.casting)
    return framework.deliver(value, call.out)


def _on_kernels(framework: Framework, call: Call, shape: tuple[int, ...], dtype: str) -> Any:
    problem = adapt(framework, call, shape, dtype)
    gpu = gpu_to_stream_through(problem)
    try:
        if gpu is None:
            values = run(problem, runner_for(problem, problem.call.options))
        else:
            values = run_from_host(problem, gpu)
    except MemoryError as error:
        if not problem.copied_bytes:
            raise
        raise MemoryError(f"{error}, once copies have taken {problem.copied_bytes} bytes") from None
    return values if problem.call.out is call.out else framework.deliver(values, call.out)


def _in_numpy(framework: Framework, call: Call, shape: tuple[int, ...], dtype: str) -> Any:
    on_host = [framework.to_numpy(operand) for operand in call.operands]
    exact = numpy_steps.einsum(call.subscripts, on_host, dtype, call.options, call.run)
    return framework.deliver(framework.from_numpy(exact, call.operands[0]), call.out)
