#include "planner/tile/option.hpp"

#include <algorithm>
#include <limits>

#include "planner/common/estimates.hpp"
#include "planner/tile/cost_model.hpp"
#include "planner/tile/search.hpp"

namespace einloom::detail::tile {
namespace {

constexpr int kCacheLineBytes = 128;

// A permutation's time over that of a plain copy, and what it loses for each of its two tensors
// whose runs do not start on sectors.
constexpr double kSlowdownOfCopies = 1.2;
constexpr double kSlowdownOfOddPitch = 0.12;

// The model is too hopeful about kernels that fetch this many bytes of a large tensor for each that
// they use, so their time is multiplied.
constexpr double kWastefulFetching = 1.7;
constexpr double kDoubtOfWaste = 1.25;

// A copy can help an input of which a warp reads less than a cache line at a time, and an output
// that is written in shorter runs than this, since DRAM minds short writes more.
constexpr int kLeastGoodOutputRun = 2 * kCacheLineBytes;

// Permutations differ so little in speed that no search is spent on one that may not be made.
double copy_seconds(const Problem& map, const DeviceModel& device) {
  const PerTensor<Alignment> alignments = alignments_of(map, true);
  double slowdown = kSlowdownOfCopies;
  for (const Tensor tensor : {kA, kD}) {
    slowdown += alignments[tensor].pitch * map.bytes_per_element(tensor) < kSectorBytes
                    ? kSlowdownOfOddPitch
                    : 0;
  }
  return kLaunchSeconds +
         slowdown * memory_seconds(map, device, {map.tensors[kA].present, false, false, true});
}

double copies_seconds(const std::optional<Repacking>& repacking, const DeviceModel& device) {
  if (!repacking) {
    return 0;
  }
  double seconds = 0;
  for (const auto* passes : {&repacking->before, &repacking->after}) {
    for (const Piece& pass : *passes) {
      seconds += copy_seconds(pass.problem, device);
    }
  }
  return seconds;
}

// Atomics take over where the workspace has no room for the splits that are wanted.
SummationOrder order_for(const Scope& scope, std::size_t workspace_limit, const MathRequest& math) {
  if (may_add_atomically(scope, math)) {
    SummationOrder order = choose_summation_order(scope, kNoWorkspaceLimit);
    order.adds_atomically =
        workspace_bytes(scope.problem, scope.arithmetic, order.splits) > workspace_limit;
    return order;
  }
  return choose_summation_order(scope, workspace_limit);
}

double doubt(const Scope& scope, const Candidate& candidate) {
  const Problem& problem = scope.problem;
  const auto wastes = [&](Tensor tensor, const TileRuns& runs) {
    return scope.is_large(tensor) &&
           kSectorBytes * runs.units_per_byte(kSectorBytes) > kWastefulFetching;
  };
  // Blocks that take the entries of a short batch together use all of each line.
  const auto is_shared_out = [&](Tensor input) {
    return !problem.batch.empty() && std::abs(problem.batch[0].stride[input]) == 1 &&
           problem.batch[0].extent * problem.bytes_per_element(input) <= kCacheLineBytes;
  };
  bool wasteful = candidate.splits == 1 && wastes(kD, candidate.output.runs);
  for (const int which : {0, 1}) {
    const Tensor input = candidate.input(which);
    wasteful = wasteful || (wastes(input, candidate.inputs[which].runs) && !is_shared_out(input));
  }
  // The copies that would replace such 16-bit loads are as slow.
  return wasteful && !is_16_bit(problem.type(kA)) ? kDoubtOfWaste : 1;
}

void note_faults(const Scope& scope, const TileMethod& method, CopyOption& option) {
  const Candidate& best = method.builtin;
  for (const int which : {0, 1}) {
    const InputAccess& access = best.inputs[which];
    const Tensor input = best.input(which);
    option.wastes_sectors =
        option.wastes_sectors || (access.runs.bytes <= kSectorBytes / 2 && scope.is_large(input));
    option.awkward[input] =
        access.warp_runs.bytes < kCacheLineBytes || access.tears_sectors ||
        method.order.fixes_depth() || !best.side(which).outer.modes.empty() ||
        access.vector * scope.problem.bytes_per_element(input) < kMaxVectorBytes;
  }
  option.awkward[kD] = best.output.runs.bytes < kLeastGoodOutputRun || !scope.problem.batch.empty();
}

// The strategy has its copies, if any.
CopyOption worked_out(const Inquiry& inquiry, Strategy begun) {
  CopyOption option{std::move(begun), {}};
  Strategy& strategy = option.strategy;
  const Scope scope(strategy.problem_of_method(inquiry.problem), inquiry.device, false, true);
  auto method = std::make_shared<TileMethod>();
  method->sums = scope.arithmetic;
  const SummationOrder& order = method->order =
      order_for(scope, inquiry.workspace_limit - strategy.workspace_bytes, inquiry.math);
  const std::vector<Candidate> builtins = rank_candidates(scope, order, Effort::Quick);
  method->builtin = builtins[0];
  double seconds = std::numeric_limits<double>::infinity();
  for (const Candidate& candidate : builtins) {
    seconds = std::min(seconds, predict_seconds(scope.with_jit(true), candidate));
  }
  strategy.workspace_bytes +=
      workspace_bytes(scope.problem, scope.arithmetic, order.adds_atomically ? 1 : order.splits);
  strategy.predicted_seconds =
      doubt(scope, builtins[0]) *
          expected_seconds(builtins[0].predicted_seconds, seconds / kGainOfJitShapes) +
      copies_seconds(strategy.repacking, inquiry.device);
  note_faults(scope, *method, option);
  strategy.method = std::move(method);
  return option;
}

}  // namespace

Algorithm algorithm_of(const Copied& copied) {
  if (copied[kD] || (copied[kA] && copied[kB])) {
    return Algorithm::Ttgt;
  }
  return copied[kA] || copied[kB] ? Algorithm::Tgett : Algorithm::Gett;
}

CopyOption option_in_place(const Inquiry& inquiry) { return worked_out(inquiry, {}); }

std::optional<CopyOption> option_with(const Inquiry& inquiry, const Copied& copied) {
  if (!may_copy(inquiry.problem, copied)) {
    return std::nullopt;
  }
  Repacking repacking = repack(inquiry.problem, copied);
  const std::size_t bytes = repacking.bytes;
  if (bytes > inquiry.workspace_limit) {
    return std::nullopt;
  }
  return worked_out(inquiry, {nullptr, algorithm_of(copied), bytes, 0, std::move(repacking)});
}

double guess_seconds_with(const Inquiry& inquiry, const CopyOption& in_place,
                          const Copied& copied) {
  const Problem& problem = inquiry.problem;
  const Scope scope(problem, inquiry.device, false, true);
  Candidate ideal = dynamic_cast<const TileMethod&>(*in_place.strategy.method).builtin;
  const double doubted = doubt(scope, ideal) * ideal.predicted_seconds;
  constexpr TileRuns kWholeLines = {kLeastGoodOutputRun, kCacheLineBytes, 0, kCacheLineBytes};
  for (const int which : {0, 1}) {
    if (InputAccess& access = ideal.inputs[which]; copied[ideal.input(which)]) {
      const int vector = kMaxVectorBytes / problem.bytes_per_element(ideal.input(which));
      access.method =
          ideal.variant.engine == Engine::Wgmma ? LoadMethod::TensorMap : LoadMethod::AsyncCopy;
      access.vectors_per_line =
          static_cast<int>(ceil_div(int64_t{access.vectors_per_line} * access.vector, vector));
      access.lanes_along = std::min<int>(access.vectors_per_line, kernels::kLoaderThreads);
      access.vector = vector;
      access.runs = access.warp_runs = kWholeLines;
      access.outer_depth_first = access.tears_sectors = access.passes_l1 = false;
    }
  }
  if (copied[kD]) {
    ideal.output.runs = ideal.output.warp_runs = kWholeLines;
    ideal.output.staging_passes = ideal.output.draining_passes = 2;
  }
  const auto copies = static_cast<double>(std::ranges::count(copied, true));
  return in_place.strategy.predicted_seconds * doubt(scope, ideal) * predict_seconds(scope, ideal) /
             doubted +
         copies * kLaunchSeconds +
         2 * kSlowdownOfCopies * memory_seconds(problem, inquiry.device, copied);
}

}  // namespace einloom::detail::tile
