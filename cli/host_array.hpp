// A tensor in host memory, and access to elements of any floating type.
#pragma once

#include <complex>
#include <cstddef>

#include "einloom/einloom.hpp"

namespace einloom::cli {

[[noreturn]] inline void reject(const std::string& message) {
  throw Error(Status::InvalidValue, message);
}

std::size_t packed_bytes(const TensorDescriptor& tensor);

// Packed, in any order of modes.
struct HostArray {
  TensorDescriptor tensor;
  std::shared_ptr<void> memory;

  // Throws if the machine has too little memory.
  explicit HostArray(TensorDescriptor descriptor);
  HostArray(TensorDescriptor descriptor, std::shared_ptr<void> elements);

  void* data() const { return memory.get(); }
  std::size_t bytes() const { return packed_bytes(tensor); }

  std::complex<double> get(std::int64_t offset) const;
  void set(std::int64_t offset, std::complex<double> value) const;

  // The same layout in a type that holds its values.
  HostArray widened(DataType type) const;
};

Buffer upload(const Context& context, const HostArray& array);

// "(2, 3)", as NumPy prints a shape.
std::string shape_text(const TensorDescriptor& tensor);

}  // namespace einloom::cli
