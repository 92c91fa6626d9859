#include "numpy_arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <bit>

namespace einloom::python {
namespace {

PyArrayObject* as_ndarray(nb::handle array) {
  return PyArray_CheckExact(array.ptr()) ? reinterpret_cast<PyArrayObject*>(array.ptr()) : nullptr;
}

// NumPy aligns a complex number only like its parts.
bool is_plain(PyArrayObject* array) {
  const int type = array != nullptr ? PyArray_TYPE(array) : NPY_NOTYPE;
  if (type != NPY_DOUBLE && type != NPY_FLOAT && type != NPY_CDOUBLE && type != NPY_CFLOAT &&
      type != NPY_HALF && type != NPY_BOOL && !PyTypeNum_ISINTEGER(type)) {
    return false;
  }
  auto offsets = reinterpret_cast<npy_intp>(PyArray_DATA(array));
  for (int mode = 0; mode < PyArray_NDIM(array); ++mode) {
    offsets |= PyArray_DIM(array, mode) > 1 ? PyArray_STRIDE(array, mode) : 0;
  }
  return PyArray_ISNOTSWAPPED(array) && (offsets & (PyArray_ITEMSIZE(array) - 1)) == 0;
}

nb::dlpack::dtype_code code_of(PyArrayObject* array) {
  using Code = nb::dlpack::dtype_code;
  if (PyArray_ISINTEGER(array)) {
    return PyArray_ISSIGNED(array) ? Code::Int : Code::UInt;
  }
  return PyArray_ISBOOL(array) ? Code::Bool
                               : (PyArray_ISCOMPLEX(array) ? Code::Complex : Code::Float);
}

}  // namespace

bool describe_plain_numpy(nb::handle array, nb::dlpack::dltensor& tensor, NumpyStrides& strides) {
  PyArrayObject* own = as_ndarray(array);
  if (!is_plain(own)) {
    return false;
  }
  const auto bytes = static_cast<unsigned>(PyArray_ITEMSIZE(own));
  for (int mode = 0; mode < PyArray_NDIM(own); ++mode) {
    strides.at(mode) = PyArray_STRIDE(own, mode) >> std::countr_zero(bytes);
  }
  tensor = {PyArray_DATA(own),
            {nb::device::cpu::value, 0},
            PyArray_NDIM(own),
            {static_cast<std::uint8_t>(code_of(own)), static_cast<std::uint8_t>(8 * bytes), 1},
            PyArray_DIMS(own),
            strides.data()};
  return true;
}

std::optional<void*> numpy_address(nb::handle array) {
  PyArrayObject* own = as_ndarray(array);
  return own != nullptr ? std::optional(PyArray_DATA(own)) : std::nullopt;
}

void bind_numpy_arrays(nb::module_& module) {
  if (_import_array() < 0) {
    throw nb::python_error();
  }
  module.def("if_plain_numpy", [](const nb::tuple& arrays) -> nb::object {
    for (const nb::handle array : arrays) {
      if (!is_plain(as_ndarray(array))) {
        return nb::none();
      }
    }
    return arrays;
  });
}

}  // namespace einloom::python
