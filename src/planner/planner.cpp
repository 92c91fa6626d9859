#include "planner/planner.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "planner/cost_model.hpp"
#include "support/fail.hpp"

namespace einloom::detail {
namespace {

constexpr std::size_t kCandidatesPerVariant = 2;
constexpr std::size_t kMaxCandidates = 256;
constexpr int64_t kShortestSplit = 256;

void keep_fastest(std::vector<Candidate>& candidates, std::size_t count) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& left, const Candidate& right) {
                     return left.predicted_seconds < right.predicted_seconds;
                   });
  if (candidates.size() > count) {
    candidates.erase(candidates.begin() + static_cast<std::ptrdiff_t>(count), candidates.end());
  }
}

class Search {
 public:
  explicit Search(const PlanningScope& scope) : scope_(scope) {}

  template <class Function>
  void for_each_variant(Function function) const {
    for (const Tensor row_input : {kA, kB}) {
      for (const Variant& variant :
           tile_variants(scope_.problem, scope_.device, row_input, scope_.jit)) {
        function(variant, row_input);
      }
    }
  }

  // The variant's few fastest combinations of tilings.
  std::vector<Candidate> candidates(const Variant& variant, Tensor row_input,
                                    const SummationOrder& order) {
    const Tensor column_input = other_input(row_input);
    const auto row_capacity = static_cast<int>(variant.shape.rows());
    const auto column_capacity = static_cast<int>(variant.shape.columns());
    std::vector<Candidate> found;
    // The largest Hopper tiles have no registers left for a depth over two axes.
    if (variant.engine == Engine::Wgmma && order.fixes_depth() &&
        variant.shape.fragments_m * variant.shape.fragments_n > 32) {
      return found;
    }
    Candidate candidate{};
    candidate.variant = variant;
    candidate.row_input = row_input;
    candidate.splits = order.splits;
    for (const SharedTiling& depth : depths(variant, row_input, order)) {
      candidate.depth = depth;
      candidate.steps_per_split =
          order.splits > 1 ? order.split_length / depth->positions() : depth->tiles();
      for (const SharedTiling& rows : tilings(row_input, row_capacity)) {
        candidate.rows = rows;
        candidate.inputs[0] =
            input_access(scope_, variant.engine, row_input, *rows, row_capacity, *depth);
        for (const SharedTiling& columns : tilings(column_input, column_capacity)) {
          candidate.columns = columns;
          candidate.inputs[1] =
              input_access(scope_, variant.engine, column_input, *columns, column_capacity, *depth);
          // A built-in kernel may leave room for fewer blocks than it was compiled for.
          candidate.blocks_per_sm = static_cast<int>(variant.shape.blocks_per_sm);
          while (!complete(candidate, found) && !scope_.jit && candidate.blocks_per_sm > 1) {
            --candidate.blocks_per_sm;
          }
        }
      }
    }
    return found;
  }

 private:
  const std::vector<SharedTiling>& tilings(Tensor input, int capacity) {
    std::vector<SharedTiling>& known = tilings_[{input, capacity}];
    if (known.empty()) {
      known = free_tilings(scope_.problem, input, capacity);
    }
    return known;
  }

  std::vector<SharedTiling> depths(const Variant& variant, Tensor row_input,
                                   const SummationOrder& order) const {
    int unit = 4;
    if (variant.engine == Engine::Wgmma) {
      unit = kernels::kSwizzleWidth;
    } else if (variant.engine == Engine::HalfMma) {
      unit = 16;
    }
    return depth_tilings(order, scope_.problem.bytes_per_element(row_input), unit);
  }

  // False if the candidate does not fit in shared memory.
  bool complete(Candidate& candidate, std::vector<Candidate>& found) const {
    candidate.output = output_access(scope_, candidate);
    candidate.work_items = candidate.rows->tiles() * candidate.columns->tiles() *
                           total_extent(scope_.problem.batch) * candidate.splits;
    bool fits = false;
    for (const std::optional<int> resident : {std::optional<int>(), {0}, {1}}) {
      candidate.resident = resident;
      fits = (size_grid(scope_, candidate) && offer(candidate, found)) || fits;
    }
    return fits;
  }

  // Tries a staging buffer of its own, and if that leaves few stages, one that overlays them.
  bool offer(Candidate& candidate, std::vector<Candidate>& found) const {
    bool fits = false;
    for (const bool overlay : {false, true}) {
      candidate.overlays_stages = overlay;
      if (!fit_shared_memory(scope_.device, candidate)) {
        continue;
      }
      fits = true;
      candidate.predicted_seconds = predict_seconds(scope_, candidate);
      if (found.size() < kCandidatesPerVariant ||
          candidate.predicted_seconds < found.back().predicted_seconds) {
        found.push_back(candidate);
        keep_fastest(found, kCandidatesPerVariant);
      }
      if (candidate.shared.stages >= 4 || candidate.splits > 1) {
        break;
      }
    }
    return fits;
  }

  const PlanningScope& scope_;
  std::map<std::pair<Tensor, int>, std::vector<SharedTiling>> tilings_;
};

}  // namespace

// Each shape proposes the split counts that fill the device in whole waves. All shapes that the JIT
// can make have a say even when it is off, because the order must not depend on that.
SummationOrder choose_summation_order(const Problem& problem, const DeviceModel& device,
                                      std::size_t workspace_limit) {
  SummationOrder best = unsplit_order(problem);
  constexpr int64_t kOutputsThatFillAnSm = int64_t{2} * 128 * 128;
  if (best.length() < 2 * kShortestSplit ||
      problem.output_count() > kOutputsThatFillAnSm * device.sm_count) {
    return best;
  }
  const PlanningScope scope(problem, device, true, true);
  const std::size_t affordable =
      workspace_limit / (workspace_bytes(problem, scope.arithmetic, 2) / 2);
  const auto most_splits =
      static_cast<int64_t>(std::min<std::size_t>(best.length() / kShortestSplit, affordable));
  if (most_splits < 2) {
    return best;
  }
  const SummationOrder unsplit = best;
  double best_seconds = std::numeric_limits<double>::infinity();
  Search search(scope);
  search.for_each_variant([&](const Variant& variant, Tensor row_input) {
    const TileShape& shape = variant.shape;
    const int64_t tiles =
        ceil_div(total_extent(problem.free_modes(row_input)), shape.rows()) *
        ceil_div(total_extent(problem.free_modes(other_input(row_input))), shape.columns()) *
        total_extent(problem.batch);
    int64_t tried = 0;
    for (const int waves : {0, 1, 2}) {
      const int64_t splits = std::clamp<int64_t>(
          int64_t{waves} * device.sm_count * shape.blocks_per_sm / tiles, 1, most_splits);
      if (std::exchange(tried, splits) == splits) {
        continue;
      }
      const SummationOrder order = unsplit.split(splits);
      const std::vector<Candidate> found = search.candidates(variant, row_input, order);
      if (!found.empty() && found[0].predicted_seconds < best_seconds) {
        best_seconds = found[0].predicted_seconds;
        best = order;
      }
    }
  });
  return best;
}

std::size_t workspace_bytes(const Problem& problem, const Arithmetic& arithmetic, int64_t splits) {
  return splits > 1 ? splits * problem.output_count() * element_bytes(arithmetic.sum_type) : 0;
}

std::vector<Candidate> rank_candidates(const PlanningScope& scope, const SummationOrder& order) {
  // The kernels count a split's steps in 32 bits, and the shallowest step takes 4 positions.
  if (order.length() / order.splits >= int64_t{1} << 33) {
    fail(Status::NotSupported, "the sum has ", order.length(),
         " terms; from 2^33 on, a GPU plan needs the workspace to split it");
  }
  std::vector<Candidate> all;
  Search search(scope);
  search.for_each_variant([&](const Variant& variant, Tensor row_input) {
    for (Candidate& candidate : search.candidates(variant, row_input, order)) {
      all.push_back(std::move(candidate));
    }
  });
  if (all.empty()) {
    fail(Status::NotSupported, "no kernel fits in ", scope.device.shared_bytes_per_sm,
         " bytes of shared memory");
  }
  keep_fastest(all, kMaxCandidates);
  return all;
}

}  // namespace einloom::detail
