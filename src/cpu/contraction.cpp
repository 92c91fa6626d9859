#include "cpu/contraction.hpp"

#include <omp.h>

#include <algorithm>

#include "support/fail.hpp"

namespace einloom::detail::cpu {
namespace {

constexpr int64_t kCacheLineBytes = 64;

int64_t least_stride_overall(const Problem& problem, Tensor tensor) {
  return std::min({least_stride(problem.m, tensor), least_stride(problem.n, tensor),
                   least_stride(problem.k, tensor), least_stride(problem.batch, tensor)});
}

// Follows the memory order of `first`. If `second` is contiguous in another of these modes, that
// one comes after a cache line's worth of the first, so that a block uses whole lines of both.
Modes interleaved(const Problem& problem, const Modes& unordered, Tensor first, Tensor second) {
  const auto is_contiguous_here = [&](Tensor tensor) {
    return least_stride(unordered, tensor) == least_stride_overall(problem, tensor);
  };
  if (unordered.size() < 2 || !is_contiguous_here(second)) {
    return in_memory_order(unordered, first);
  }
  if (!is_contiguous_here(first)) {
    return in_memory_order(unordered, second);
  }
  Modes modes = in_memory_order(unordered, first);
  const auto other = std::find(modes.begin(), modes.end(), in_memory_order(unordered, second)[0]);
  if (other == modes.begin()) {
    return modes;
  }
  std::rotate(modes.begin() + 1, other, other + 1);
  const int64_t line = std::max<int64_t>(kCacheLineBytes / problem.bytes_per_element(first), 8);
  for (int64_t part = line; part <= 2 * line && part < modes[0].extent; ++part) {
    if (modes[0].extent % part == 0) {
      Mode rest = modes[0];
      rest.extent /= part;
      for (int64_t& stride : rest.stride) {
        stride *= part;
      }
      modes[0].extent = part;
      modes.push_back(rest);
      std::rotate(modes.begin() + 2, modes.end() - 1, modes.end());
      break;
    }
  }
  return modes;
}

Tensor choose_row_input(const Problem& problem) {
  if (is_complex(problem.type(kA)) != is_complex(problem.type(kB))) {
    return is_complex(problem.type(kA)) ? kA : kB;
  }
  // This order of a complex product's parts is the GPU's.
  if (problem.formula.is_chained && is_complex(problem.type(kA))) {
    return kB;
  }
  // Rows come in whole vectors, so they should be many; else they follow D, for its stores.
  const int64_t m = total_extent(problem.m);
  const int64_t n = total_extent(problem.n);
  if (std::min(m, n) < 96 && m != n) {
    return m > n ? kA : kB;
  }
  return least_stride(problem.m, kD) <= least_stride(problem.n, kD) ? kA : kB;
}

LoopOrder choose_order(const Problem& problem) {
  const Tensor row_input = choose_row_input(problem);
  const Tensor column_input = other_input(row_input);
  const Tensor larger = total_extent(problem.m) >= total_extent(problem.n) ? kA : kB;
  return {row_input, interleaved(problem, problem.free_modes(row_input), kD, row_input),
          interleaved(problem, problem.free_modes(column_input), kD, column_input),
          problem.formula.is_chained ? problem.k
                                     : interleaved(problem, problem.k, larger, other_input(larger)),
          problem.output_modes()};
}

}  // namespace

Contraction::Contraction(const Problem& problem, const InstructionSet& instructions)
    : problem_(problem),
      instructions_(instructions),
      order_(choose_order(problem)),
      packs_(std::min(total_extent(problem.m), total_extent(problem.n)) > 1 &&
             total_extent(problem.m) * total_extent(problem.n) >= 32 &&
             (instructions.fuses || !problem.formula.is_chained)) {}

void Contraction::run(const Call& call) const {
  if (packs_ && call.touches(kA)) {
    run_packed(problem_, order_, instructions_, call);
  } else {
    run_direct(problem_, order_, call);
  }
}

std::string Contraction::kernel() const {
  return packs_ ? concat("cpu packed ", instructions_.name, " rows=", name_of(order_.row_input))
                : "cpu direct";
}

std::string Contraction::arithmetic() const {
  return concat(is_double(problem_.type(kD)) ? "fp64 " : "fp32 ",
                problem_.formula.is_chained ? concat("fused multiply-adds", kInPedanticOrder)
                                            : "multiply-adds");
}

std::string describe_processor() {
  return concat("CPU (", instruction_sets()[0].name, ", ", omp_get_max_threads(), " threads)");
}

}  // namespace einloom::detail::cpu
