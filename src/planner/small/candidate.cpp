#include "planner/small/candidate.hpp"

namespace einloom::detail::small {
namespace {

constexpr int64_t kMostProducts = int64_t{1} << 28;
constexpr int64_t kMostTabledTerms = 4096;  // 32 KB of shared memory
constexpr double kMostSpanBytes = 1 << 28;  // offsets of a few times this still fit in an int

// The longest one leaves the fewest rows of the last threads empty.
int longest_mode(const Scope& scope, Tensor input) {
  int longest = kNoMode;
  for (int i = 0; i < scope.output_modes; ++i) {
    const Mode& mode = scope.modes[i];
    if (mode.stride[other_input(input)] == 0 && mode.stride[input] != 0 &&
        (longest == kNoMode || mode.extent >= scope.modes[longest].extent)) {
      longest = i;
    }
  }
  return longest;
}

Scope::Order thread_order(const Scope& scope, Tensor leader) {
  Scope::Order order;
  for (const std::uint8_t mode : scope.in_memory[leader]) {
    if (mode < scope.output_modes) {
      order.push_back(mode);
    }
  }
  for (int mode = 0; mode < scope.output_modes; ++mode) {
    if (scope.modes[mode].stride[leader] == 0) {
      order.push_back(mode);
    }
  }
  return order;
}

}  // namespace

bool is_within_limits(const Problem& problem) {
  const Formula& formula = problem.formula;
  const int64_t terms = total_extent(problem.k);
  if (formula.is_chained || formula.with_b != Operator::Add || formula.with_c != Operator::Add ||
      (formula.kind == Kind::Map && problem.tensors[kB].present) || !problem.is_linear() ||
      problem.output_count() * terms > kMostProducts ||
      (problem.k.size() > 1 && terms > kMostTabledTerms)) {
    return false;
  }
  std::size_t count = 0;
  PerTensor<double> spans{};
  problem.for_each_mode([&](const Mode& mode) {
    ++count;
    for (const Tensor tensor : kTensors) {
      spans[tensor] += static_cast<double>(mode.extent - 1) * problem.bytes_per_element(tensor) *
                       std::abs(static_cast<double>(mode.stride[tensor]));
    }
  });
  // The kernel reads one summed mode even if there is none.
  return count < kernels::kMostSmallModes && std::ranges::max(spans) < kMostSpanBytes;
}

Scope::Scope(const Problem& planned, const DeviceModel& target)
    : problem(planned),
      device(target),
      terms(static_cast<int>(total_extent(planned.k))),
      row_input(total_extent(planned.n) > total_extent(planned.m) ? kB : kA),
      sum(element_type(planned.compute_type())) {
  for (const Modes* list : {&problem.m, &problem.n, &problem.batch}) {
    modes.append(list->begin(), list->end());
  }
  sort_few(modes, [](const Mode& mode) { return mode.stride[kD]; });
  output_modes = static_cast<int>(modes.size());
  const bool b_is_larger = tensor_bytes(problem, kB) > tensor_bytes(problem, kA);
  const Modes summed = problem.depth_along(b_is_larger ? kB : kA);
  modes.append(summed.begin(), summed.end());
  side_modes = {longest_mode(*this, row_input), longest_mode(*this, other_input(row_input))};
  for (const Tensor tensor : {kD, kA, kB}) {
    for (std::size_t i = 0; i < modes.size(); ++i) {
      if (modes[i].stride[tensor] != 0) {
        in_memory[tensor].push_back(i);
      }
    }
    sort_few(in_memory[tensor], [&](int mode) { return std::abs(modes[mode].stride[tensor]); });
    if (Order order = thread_order(*this, tensor); std::ranges::count(of_threads, order) == 0) {
      of_threads[tensor] = std::move(order);
    }
  }
  const ElementType a = element_type(problem.type(kA));
  const bool are_alike = !problem.tensors[kB].present || problem.type(kB) == problem.type(kA);
  input = are_alike && usual_sum_of(a) == sum && !copies() ? a : ElementType::Any;
}

bool Scope::admits(ThreadShape shape) const {
  const auto fills = [&](int mode, int count) {
    return count == 1 || (mode != kNoMode && 2 * modes[mode].extent > count);
  };
  return (input != ElementType::Any || shape.rows == 1) && fits_registers(shape, sum) &&
         fills(side_modes[0], shape.rows) && fills(side_modes[1], shape.columns);
}

int Scope::starts_along(int mode, ThreadShape shape) const {
  const auto extent = static_cast<int>(modes[mode].extent);
  if (mode == side_modes[0]) {
    return (extent + shape.rows - 1) / shape.rows;
  }
  return mode == side_modes[1] ? (extent + shape.columns - 1) / shape.columns : extent;
}

int Scope::slots(ThreadShape shape) const {
  int count = 1;
  for (int mode = 0; mode < output_modes; ++mode) {
    count *= starts_along(mode, shape);
  }
  return count;
}

Variant Scope::variant(ThreadShape shape) const {
  return {copies(),
          {input, sum, static_cast<kernels::u32>(shape.rows),
           static_cast<kernels::u32>(shape.columns)}};
}

KernelCandidate Candidate::describe(const Scope& scope) const {
  const std::string sums = concat(shape.rows, 'x', shape.columns);
  std::string kernel = concat("small threads=", threads, " along=", name_of(leader));
  if (!scope.copies()) {
    append_all(kernel, " sums=", sums);
  }
  if (part_bits > 0) {
    append_all(kernel, " parts=", parts(), " apart=", 1 << part_shift);
  }
  return {kernel, sums, "registers", predicted_seconds, {}};
}

KernelKey Candidate::key() const {
  return {"small",
          {{"rows", shape.rows},
           {"columns", shape.columns},
           {"part_bits", part_bits},
           {"part_shift", part_shift},
           {"threads", threads},
           {"leader", leader}}};
}

}  // namespace einloom::detail::small
