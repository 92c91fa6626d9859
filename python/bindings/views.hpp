// Arrays of any framework, seen through DLPack.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <vector>

#include "bindings.hpp"

namespace einloom::python {

using Integers = std::vector<std::int64_t>;

// Of a tuple of a type's name in NumPy, extents, and strides in elements or None for row-major.
TensorDescriptor descriptor_of(nb::handle layout);

// The caller keeps the arrays alive.
class Views {
 public:
  // Each is a DLPack capsule, or has DLPack's C interface or the buffer protocol.
  explicit Views(const nb::tuple& arrays);

  // Equal if the device, the types and the layouts are.
  nb::bytes key() const { return nb::bytes(words_.data(), words_.size() * sizeof(words_[0])); }

  const Integers& words() const { return words_; }

  std::size_t size() const { return pointers_.size(); }
  int device() const { return device_; }
  const std::vector<const void*>& pointers() const { return pointers_; }
  std::vector<std::pair<Integers, Integers>> extents_and_strides() const;

  // Nothing unless all have one type, which the kernels have.
  std::optional<DataType> common_type() const;

  // Throws for a type that the kernels lack.
  std::vector<TensorDescriptor> descriptors() const;

  // Whether the last array may share a byte with another.
  bool last_may_overlap() const;

  // Whether all have memory, aligned to their elements.
  bool are_addressable() const { return are_addressable_; }

 private:
  void add(const nb::dlpack::dltensor& tensor);

  int device_ = kCpu;
  bool are_addressable_ = true;
  Integers words_;  // the device; and per array the type, the rank, the extents and the strides
  std::vector<const void*> pointers_;
  std::vector<nb::ndarray<nb::ro>> owners_;
};

}  // namespace einloom::python
