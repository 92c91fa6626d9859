// Copies a block of an input into the panels that a micro-kernel reads. The micro-kernels are real,
// so a complex number is spread over two rows, two positions of the depth, or both.
#pragma once

#include <algorithm>

#include "cpu/elements.hpp"

namespace einloom::detail::cpu {

enum class Spread {
  None,
  Rows,    // (re; im), to meet a real column
  Depth,   // (re, im), to meet a Matrix
  Matrix,  // (re, -im; im, re)
};

constexpr int64_t rows_per_element(Spread spread) {
  return spread == Spread::Rows || spread == Spread::Matrix ? 2 : 1;
}

constexpr int64_t depth_per_element(Spread spread) {
  return spread == Spread::Depth || spread == Spread::Matrix ? 2 : 1;
}

struct PackJob {
  const void* source;
  const int64_t* free_offsets;
  const int64_t* depth_offsets;
  int64_t count;  // elements along the free modes
  int64_t depth;  // elements along K
  int64_t width;  // reals across one panel
  bool conjugate;
};

template <class T, class Real, Spread How>
void pack(const PackJob& job, Real* panel) {
  constexpr int64_t kRows = rows_per_element(How);
  constexpr int64_t kDepth = depth_per_element(How);
  const int64_t per_panel = job.width / kRows;
  for (int64_t first = 0; first < job.count; first += per_panel) {
    const int64_t used = std::min(per_panel, job.count - first);
    const int64_t* offsets = job.free_offsets + first;
    const bool contiguous =
        std::adjacent_find(offsets, offsets + used, [](int64_t left, int64_t right) {
          return right != left + 1;
        }) == offsets + used;
    if (used < per_panel) {
      std::fill_n(panel, job.width * job.depth * kDepth, Real{});
    }
    for (int64_t k = 0; k < job.depth; ++k, panel += job.width * kDepth) {
      const T* line = static_cast<const T*>(job.source) + job.depth_offsets[k];
      const auto put = [&](int64_t i, T element) {
        const std::complex<Real> value = widen<Real>(element, job.conjugate);
        panel[i * kRows] = value.real();
        if constexpr (How == Spread::Depth) {
          panel[job.width + i] = value.imag();
        } else if constexpr (How != Spread::None) {
          panel[2 * i + 1] = value.imag();
        }
        if constexpr (How == Spread::Matrix) {
          panel[job.width + 2 * i] = -value.imag();
          panel[job.width + 2 * i + 1] = value.real();
        }
      };
      if (contiguous) {
        for (int64_t i = 0; i < used; ++i) {
          put(i, line[offsets[0] + i]);
        }
      } else {
        for (int64_t i = 0; i < used; ++i) {
          put(i, line[offsets[i]]);
        }
      }
    }
  }
}

template <class Real>
using Packer = void (*)(const PackJob&, Real*);

template <class Real>
Packer<Real> packer_for(DataType type, Spread spread) {
  Packer<Real> packer = nullptr;
  with_element_type(type, [&]<class T>(T) {
    if constexpr (!kIsComplex<T>) {
      packer = pack<T, Real, Spread::None>;
    } else if (spread == Spread::Rows) {
      packer = pack<T, Real, Spread::Rows>;
    } else {
      packer =
          spread == Spread::Depth ? pack<T, Real, Spread::Depth> : pack<T, Real, Spread::Matrix>;
    }
  });
  return packer;
}

}  // namespace einloom::detail::cpu
