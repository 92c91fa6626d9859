// The elements of a block-sparse step on the host.
#pragma once

#include <complex>

#include "problem/with_element.hpp"
#include "sparse/axes.hpp"

namespace einloom::detail::cpu {

template <class T>
T* block_data(const sparse::View& view, const void* tensor, std::int32_t block) {
  const void* found = view.is_scattered
                          ? static_cast<const void* const*>(tensor)[view.places[block]]
                          : static_cast<const char*>(tensor) + view.places[block];
  return static_cast<T*>(const_cast<void*>(found));
}

// One block of one tensor of a step.
struct BlockOf {
  sparse::Role role;
  const sparse::View& view;
  std::int32_t block;
};

// The offsets in `own` of some indices along an axis, all of whose modes `measured` has.
inline void fill_offsets(const sparse::Axis& axis, const BlockOf& measured, const BlockOf& own,
                         int64_t first, std::span<std::int32_t> offsets) {
  std::array<int64_t, kMaxRank + 1> extents;
  std::array<int64_t, kMaxRank + 1> strides;
  std::array<int64_t, kMaxRank + 1> at;
  int64_t offset = 0;
  for (std::size_t i = 0; i <= axis.size(); ++i) {
    const bool is_mode = i < axis.size();
    extents[i] = is_mode ? axis[i].extent(measured.role, measured.view, measured.block) : INT32_MAX;
    strides[i] = is_mode ? axis[i].stride(own.role, own.view, own.block) : 0;
    at[i] = first % extents[i];
    first /= extents[i];
    offset += at[i] * strides[i];
  }
  for (std::size_t done = 0; done < offsets.size();) {
    const auto run = std::min<int64_t>(extents[0] - at[0], offsets.size() - done);
    for (int64_t i = 0; i < run; ++i) {
      offsets[done + i] = static_cast<std::int32_t>(offset + i * strides[0]);
    }
    done += run;
    offset -= std::exchange(at[0], 0) * strides[0];
    for (std::size_t i = 1; i < axis.size(); ++i) {
      offset += strides[i];
      if (++at[i] < extents[i]) {
        break;
      }
      offset -= std::exchange(at[i], 0) * strides[i];
    }
  }
}

template <class T>
inline constexpr bool kIsComplexNumber = !std::is_floating_point_v<T>;

template <class T>
T number_as(Scalar value) {
  if constexpr (kIsComplexNumber<T>) {
    return static_cast<T>(value);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T>
T conjugated_if(bool conjugate, T value) {
  if constexpr (kIsComplexNumber<T>) {
    return {value.real(), conjugate ? -value.imag() : value.imag()};
  } else {
    return value;
  }
}

// The operator of std::complex calls a library.
template <class T>
T plain_product(T a, T b) {
  if constexpr (kIsComplexNumber<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

// A real factor must not turn Inf into NaN through Inf * 0.
template <class T>
T scaled_by(T value, T factor) {
  if constexpr (kIsComplexNumber<T>) {
    if (factor.imag() == 0) {
      return value * factor.real();
    }
  }
  return plain_product(value, factor);
}

}  // namespace einloom::detail::cpu
