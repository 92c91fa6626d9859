// Whether strided tensors share memory. Interleaved views that share no element do not.
#pragma once

#include <cstdint>
#include <vector>

#include "einloom/tensor.hpp"

namespace einloom::detail {

// The bytes of a tensor, relative to the pointer that the user passes.
struct Footprint {
  struct Step {
    std::int64_t bytes;  // positive
    std::int64_t count;  // extent - 1
  };

  std::vector<Step> steps;  // the longest first
  std::int64_t begin = 0;
  std::int64_t end = 0;  // equal to `begin` if the tensor is empty
  std::int64_t element_bytes = 1;

  // Of a single element, until modes are added.
  static Footprint of_element(std::int64_t bytes) { return {{}, 0, bytes, bytes}; }

  // `stride` is between blocks, in elements.
  void add_mode(std::int64_t extent, std::int64_t stride, std::int64_t block);
};

Footprint footprint_of(const TensorDescriptor& tensor);

// The question is NP-hard, so the search gives up on strides that no view of an array has.
enum class Overlap { No, Yes, Unknown };

Overlap overlaps_itself(const Footprint& tensor);

// Allocates nothing.
Overlap overlap(const void* first_pointer, const Footprint& first, const void* second_pointer,
                const Footprint& second);

Overlap overlap_with_range(const void* pointer, const Footprint& tensor, const void* range,
                           std::int64_t range_bytes);

}  // namespace einloom::detail
