// NumPy's arrays, through its C interface. The buffer protocol takes longer than a tiny
// contraction.
#pragma once

#include <nanobind/ndarray.h>

#include <array>
#include <optional>

#include "bindings.hpp"

namespace einloom::python {

using NumpyStrides = std::array<std::int64_t, 64>;

// False unless it is an ndarray of one of the kernels' types, whose elements are aligned.
// `tensor` points to `strides` afterwards.
bool describe_plain_numpy(nb::handle array, nb::dlpack::dltensor& tensor, NumpyStrides& strides);

// Of an ndarray of any type.
std::optional<void*> numpy_address(nb::handle array);

}  // namespace einloom::python
