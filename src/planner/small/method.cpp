#include "planner/small/method.hpp"

#include "planner/small/search.hpp"

namespace einloom::detail::small {
namespace {

using kernels::u32;

kernels::SmallLayout layout_of(const Scope& scope, const Candidate& candidate) {
  const Problem& problem = scope.problem;
  const PerTensor<Tensor> sources = {scope.row_input, other_input(scope.row_input), kC, kD};
  kernels::SmallLayout layout{};
  layout.slots = scope.slots(candidate.shape);
  layout.terms = scope.terms;
  layout.block_slots = candidate.block_slots();
  layout.part_bits = candidate.part_bits;
  layout.part_shift = candidate.part_shift;
  layout.output_modes = scope.output_modes;
  layout.summed_modes = scope.summed_modes();
  layout.fold_offset = scope.summed_modes() > 1
                           ? round_up(scope.terms * int64_t{sizeof(kernels::SmallTerm)}, 16)
                           : 0;
  layout.rows.extent = layout.columns.extent = 1;
  for (const Tensor slot : kTensors) {
    layout.types[slot] = element_type(problem.type(sources[slot]));
    layout.conjugate[slot] = problem.tensors[sources[slot]].conjugate();
  }
  for (int i = 0; i < std::ssize(scope.modes); ++i) {
    const int index = i < scope.output_modes ? scope.of_threads[candidate.leader][i] : i;
    const Mode& mode = scope.modes[index];
    const int starts = scope.starts_along(index, candidate.shape);
    const kernels::Divisor divisor = make_divisor(starts);
    kernels::SmallMode& entry = layout.modes[i];
    entry = {static_cast<u32>(starts), divisor.narrow_magic, divisor.shift, {}};
    for (const Tensor slot : kTensors) {
      entry.stride[slot] =
          static_cast<int>(mode.stride[sources[slot]]) * problem.bytes_per_element(sources[slot]);
    }
    if (starts < mode.extent) {
      kernels::SmallSide& side = index == scope.side_modes[0] ? layout.rows : layout.columns;
      side = {static_cast<u32>(i), static_cast<u32>(mode.extent), {}};
      std::ranges::transform(entry.stride, side.step, [&](int stride) { return starts * stride; });
    }
  }
  return layout;
}

Launch make_launch(const Scope& scope, const Candidate& candidate, bool jit) {
  const kernels::SmallLayout layout = layout_of(scope, candidate);
  const u32 sums = candidate.threads * candidate.shape.rows * candidate.shape.columns;
  Launch launch{.kernel = spec_of(scope.variant(candidate.shape)),
                .blocks = static_cast<unsigned>(ceil_div(layout.slots, layout.block_slots)),
                .threads = static_cast<unsigned>(candidate.threads),
                .shared_bytes = layout.fold_offset +
                                (candidate.folds_across_warps() ? sums * bytes_of(scope.sum) : 0),
                .layout = words_of(layout),
                .addresses = addresses_with_rows(scope.row_input)};
  if (jit) {
    launch.kernel.constant_layout = launch.layout;
  }
  return launch;
}

class SmallMethod final : public Method {
 public:
  explicit SmallMethod(const Candidate& best) : best_(best) {}

  Draft write(const Piece& pass, const GpuRequest& request) const override {
    const bool fills = !pass.problem.tensors[kA].present;
    const Scope scope(pass.problem, request.device);
    Draft draft;
    const Candidate chosen = draft.choose(
        request,
        [&](Effort effort) {
          return effort == Effort::Quick ? std::vector{best_}
                                         : rank_candidates(scope, best_.part_bits);
        },
        [&](const Candidate& candidate) {
          return ListedKernel{candidate.describe(scope), candidate.key()};
        });
    draft.add_step(pass, {}).launches.push_back(make_launch(scope, chosen, request.jit && !fills));
    draft.kernel = fills ? "" : chosen.describe(scope).kernel;
    return draft;
  }

  std::string arithmetic(const Problem& problem) const override {
    return plain_arithmetic(problem);
  }

 private:
  Candidate best_;
};

}  // namespace

KernelSpec spec_of(const Variant& variant) {
  const auto [input, sum, rows, columns] = variant.of_kernel;
  return {"kernels/small/entry.cuh",
          variant.copies ? "SMALL_COPY" : "SMALL_SUM",
          {{"input", input}, {"sum", sum}, {"rows", rows}, {"columns", columns}}};
}

Strategy strategy_with(const Candidate& candidate) {
  return {std::make_shared<SmallMethod>(candidate), Algorithm::Gett, 0,
          candidate.predicted_seconds};
}

}  // namespace einloom::detail::small
