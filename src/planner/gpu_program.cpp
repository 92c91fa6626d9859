#include "planner/gpu_program.hpp"

#include <algorithm>

#include "planner/box/planner.hpp"
#include "planner/planner.hpp"
#include "support/fail.hpp"

namespace einloom::detail {
namespace {

// The two passes of a split sum. The first leaves a packed copy of D per split in the workspace,
// and the second reduces those. The first keeps the problem's modes as they are, which a summation
// order names.
std::pair<Piece, Piece> split_passes(const Problem& problem, int64_t splits) {
  const TensorInfo sums{true, problem.compute_type()};
  Piece first{problem, {Binding::Role::Intermediate}};
  first.problem.tensors[kC] = {};
  first.problem.tensors[kD] = sums;
  first.binding.workspace_offsets[kD] = 0;
  Modes modes;
  int64_t stride = 1;
  for (const Mode& output : problem.output_modes()) {
    modes.push_back({output.extent, {stride, 0, output.stride[kC], output.stride[kD]}});
    for (const auto list : {&Problem::m, &Problem::n, &Problem::batch}) {
      const auto found = std::find((problem.*list).begin(), (problem.*list).end(), output);
      if (found != (problem.*list).end()) {
        (first.problem.*list)[found - (problem.*list).begin()].stride = {
            output.stride[kA], output.stride[kB], 0, stride};
      }
    }
    stride *= output.extent;
  }
  modes.push_back({splits, {stride, 0, 0, 0}});
  Piece second{{{Kind::Reduction, problem.formula.with_b},
                {{sums, {}, problem.tensors[kC], problem.tensors[kD]}},
                modes},
               {}};
  second.binding.workspace_offsets[kA] = 0;
  return {first, second};
}

class StepWriter {
 public:
  StepWriter(GpuProgram& program, const Piece& piece, const GpuRequest& request)
      : program_(program),
        piece_(piece),
        request_(request),
        rank_(program.steps.empty() ? request.kernel_rank : 0) {}

  void operator()(std::monostate /*map*/) {
    add_ranked(piece_.problem, {}, rank_);
    describe_arithmetic(plain_arithmetic());
  }

  void operator()(const box::Candidate& model) {
    const auto add_stream = [&](const Piece& pass) {
      const box::Scope scope(pass.problem, request_.device, request_.jit);
      add_box(scope, box::rank_with_order_of(model, scope), pass.binding, rank_);
    };
    if (model.splits() == 1) {
      add_stream({piece_.problem, {}});
    } else {
      const auto [first, second] = split_passes(piece_.problem, model.splits());
      add_stream(first);
      // It has too little to do to repay a compilation, or a mention.
      const box::Scope scope(second.problem, request_.device, false);
      add_box(scope, box::rank_candidates(scope, 0), second.binding, 0, false);
    }
    describe_arithmetic(plain_arithmetic());
  }

  void operator()(const Strategy::Tiled& tiled) {
    const Repacking& repacking = tiled.repacking;
    for (const Piece& pass : repacking.before) {
      add_ranked(pass.problem, pass.binding, 0);
    }
    const PlanningScope scope(repacking.product.problem, request_.device, request_.jit, true);
    const std::vector<Candidate> candidates = rank_candidates(scope, tiled.order);
    check_kernel_rank(rank_, candidates.size());
    program_.steps.push_back({piece_.binding, repacking.product, request_.jit,
                              make_tile_program(scope, tiled.order, candidates[rank_])});
    describe_kernel(candidates[rank_].describe());
    describe_arithmetic(scope.arithmetic.describe());
    for (const Piece& pass : repacking.after) {
      add_ranked(pass.problem, pass.binding, 0);
    }
  }

 private:
  void add_ranked(const Problem& map, const Binding& binding, int rank) {
    const bool fills = !map.tensors[kA].present;
    const box::Scope scope(map, request_.device, request_.jit && !fills);
    add_box(scope, box::rank_candidates(scope, 0), binding, rank, !fills);
  }

  void add_box(const box::Scope& scope, const std::vector<box::Candidate>& candidates,
               const Binding& binding, int rank, bool mention = true) {
    if (candidates.empty()) {
      fail(Status::NotSupported,
           "the operation is too large for a GPU: it needs 2^31 boxes or more");
    }
    check_kernel_rank(rank, candidates.size());
    program_.steps.push_back({piece_.binding,
                              {scope.problem, binding},
                              scope.jit,
                              box::make_launch(scope, candidates[rank])});
    if (mention) {
      const bool copies_input = scope.is_map() && binding.role == Binding::Role::Intermediate;
      describe_kernel(concat(copies_input ? concat(name_of(binding.source_of_a), ": ") : "",
                             candidates[rank].describe(scope)));
    }
  }

  std::string plain_arithmetic() const {
    return concat(is_double(piece_.problem.compute_type()) ? "fp64" : "fp32",
                  piece_.problem.formula.kind == Kind::Contraction ? " fused multiply-adds" : "");
  }

  void describe_kernel(const std::string& text) {
    program_.kernel += (program_.kernel.empty() ? "" : "; ") + text;
  }

  void describe_arithmetic(const std::string& text) {
    if (piece_.binding.role != Binding::Role::Fill &&
        program_.arithmetic.find(text) == std::string::npos) {
      program_.arithmetic += (program_.arithmetic.empty() ? "" : "; ") + text;
    }
  }

  GpuProgram& program_;
  const Piece& piece_;
  const GpuRequest& request_;
  int rank_;
};

}  // namespace

void check_kernel_rank(int kernel_rank, std::size_t candidates) {
  if (static_cast<std::size_t>(kernel_rank) >= candidates) {
    reject("kernel rank ", kernel_rank, " is past the end; this problem has ranks 0 to ",
           candidates - 1);
  }
}

// Pieces run one after the other, so they share the workspace.
void GpuProgram::append(const Piece& piece, const Strategy& strategy, const GpuRequest& request) {
  std::visit(StepWriter(*this, piece, request), strategy.method);
  workspace_bytes = std::max(workspace_bytes, strategy.workspace_bytes);
  algorithm = algorithm == Algorithm::Gett ? strategy.algorithm : algorithm;
}

GpuProgram plan_gpu_program(const Task& task, const GpuRequest& request) {
  GpuProgram program;
  for (const Piece& piece : task.pieces) {
    program.append(
        piece,
        choose_strategy(piece.problem, request.device, request.algorithm, request.workspace_limit),
        request);
  }
  return program;
}

std::size_t gpu_workspace(const Task& task, const GpuRequest& request) {
  std::size_t bytes = 0;
  for (const Piece& piece : task.pieces) {
    bytes = std::max(bytes, choose_strategy(piece.problem, request.device, request.algorithm,
                                            request.workspace_limit)
                                .workspace_bytes);
  }
  return bytes;
}

}  // namespace einloom::detail
