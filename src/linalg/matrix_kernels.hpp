// The factorizations' kernels, which are all compiled with the library.
#pragma once

#include "kernels/matrix/layout.hpp"
#include "launch/element_type.hpp"
#include "launch/kernel_spec.hpp"

namespace einloom::detail::linalg {

inline KernelSpec spec_of(kernels::MatrixKernel kernel, DataType type) {
  return {"kernels/matrix/entry.cuh", "MATRIX", {{"kernel", kernel}, {"type", element_type(type)}}};
}

inline std::vector<KernelSpec> builtins() {
  using enum kernels::MatrixKernel;
  std::vector<KernelSpec> specs;
  for (const kernels::MatrixKernel kernel : {Columns, Householder, Jacobi, Ragged}) {
    for (const DataType type : {DataType::F32, DataType::F64, DataType::C64, DataType::C128}) {
      specs.push_back(spec_of(kernel, type));
    }
  }
  return specs;
}

}  // namespace einloom::detail::linalg
