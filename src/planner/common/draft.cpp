#include "planner/common/draft.hpp"

namespace einloom::detail {

void check_kernel_rank(int kernel_rank, std::size_t candidates) {
  if (static_cast<std::size_t>(kernel_rank) >= candidates) {
    reject("kernel rank ", kernel_rank, " is past the end; this problem has ranks 0 to ",
           candidates - 1);
  }
}

GpuStep& Draft::add_step(const Piece& pass, std::vector<Launch> launches) {
  PerTensor<int64_t> origins{};
  for (const Tensor tensor : kTensors) {
    origins[tensor] = pass.problem.tensors[tensor].origin * pass.problem.bytes_per_element(tensor);
  }
  return steps.emplace_back(GpuStep{std::move(launches), pass.binding, origins});
}

std::string plain_arithmetic(const Problem& problem) {
  return concat(is_double(problem.compute_type()) ? "fp64" : "fp32",
                problem.formula.kind == Kind::Contraction ? " fused multiply-adds" : "");
}

}  // namespace einloom::detail
