#include "planner/box/planner.hpp"

#include <algorithm>
#include <span>

#include "planner/box/builtins.hpp"
#include "planner/box/cost_model.hpp"
#include "planner/box/search.hpp"

namespace einloom::detail::box {
namespace {

constexpr int64_t kShortestSplitSum = 512;
constexpr std::array<int, 2> kBlockSizes = {256, 128};
constexpr int64_t kBytesOfLargeBlocks = 20'000;  // of a map's box
constexpr int kMostSumWords = 64;
constexpr int kMostUnrolledProducts = 4096;

// One shape for each count of rows and columns that a kernel can have.
std::vector<Shape> shapes_of(const Scope& scope, const Box& box, int threads, const Shape* model) {
  std::vector<Shape> shapes;
  if (!scope.jit) {
    shapes.push_back(share_products(scope, box, threads, 1, 1, model));
    if (has_typed_kernels(scope.problem) && scope.problem.formula.kind == Kind::Contraction) {
      for (const auto& [rows, columns] : std::span(kStreamShapes).subspan(1)) {
        Shape& shape =
            shapes.emplace_back(share_products(scope, box, threads, rows, columns, model));
        shape.rows = rows;
        shape.columns = columns;
      }
    }
    return shapes;
  }
  constexpr int kMostSide = kernels::kMaxRegisterSide;
  for (int rows = 1; rows <= kMostSide && rows < 2 * volume(box, scope.rows); rows *= 2) {
    for (int columns = 1; columns <= kMostSide && columns < 2 * volume(box, scope.columns);
         columns *= 2) {
      Shape shape = share_products(scope, box, threads, rows, columns, model);
      const bool known = std::any_of(shapes.begin(), shapes.end(), [&](const Shape& other) {
        return other.rows == shape.rows && other.columns == shape.columns;
      });
      if (!known && shape.rows * shape.columns * scope.sum_bytes <= 4 * kMostSumWords) {
        shapes.push_back(std::move(shape));
      }
    }
  }
  return shapes;
}

int unrolled_products(const Scope& scope, const Shape& shape) {
  int products = shape.rows * shape.columns * (is_complex(scope.problem.compute_type()) ? 4 : 1);
  for (const Line& line : shape.products) {
    products *= scope.is_summed(line.mode) ? line.rounds : 1;
  }
  return products;
}

// Accesses to shared memory and arithmetic, before bank conflicts are known.
double rough_cycles(const Scope& scope, const Shape& shape) {
  const auto warps =
      static_cast<double>(ceil_div(product_of(shape.products, &Line::lanes), kernels::kWarpSize));
  double passes = 1;
  double steps = 1;
  for (const Line& line : shape.products) {
    passes *= scope.is_summed(line.mode) ? 1 : line.rounds;
  }
  for (const int mode : scope.summed) {
    steps *= static_cast<double>(scope.boxes_along(shape.box, mode));
  }
  const double sums = shape.rows * shape.columns;
  const double reads = shape.rows + (scope.copied.size() > 1 ? shape.columns : 0);
  const double spills = passes > 1 ? 2 * passes : 3 / std::min(steps, 8.0);
  // Idle warps and many registers both leave an SM fewer warps to switch among.
  return (warps + shape.threads / 64.0) * (1 + sums * scope.sum_bytes / 800) *
         (product_of(shape.products, &Line::rounds) * (reads + sums / 3) + spills * (sums + 1));
}

// The counts of splits that fill the device a whole number of times.
void add_splits(const Scope& scope, Candidate candidate, int64_t most_splits,
                std::vector<Candidate>& all) {
  const int64_t slots = int64_t{scope.device.sm_count} * candidate.resident_blocks(scope);
  int64_t tried = 0;
  for (const int waves : {0, 1, 2, 6}) {
    const int64_t splits = std::max<int64_t>(
        std::min({waves * slots / candidate.tiles, most_splits, candidate.steps}), 1);
    candidate.steps_per_split = ceil_div(candidate.steps, splits);
    if (candidate.steps_per_split != tried) {
      tried = candidate.steps_per_split;
      candidate.predicted_seconds = predict_seconds(scope, candidate);
      all.push_back(candidate);
    }
  }
}

const Candidate& fastest_of(const std::vector<Candidate>& candidates) {
  return *std::ranges::min_element(candidates, {}, &Candidate::predicted_seconds);
}

void add_map(const Scope& scope, const Box& box, int threads, int store_vector,
             std::vector<Candidate>& all) {
  std::optional<Candidate> candidate = arrange(
      scope, {.box = box, .threads = threads, .products = {}, .store_vector = store_vector});
  if (candidate && candidate->stores_per_thread() <= kMostUnrolledStores) {
    candidate->predicted_seconds = predict_seconds(scope, *candidate);
    all.push_back(std::move(*candidate));
  }
}

// A quick search tries one block and one width of the stores on each box, and the other widths on
// the best.
std::vector<Candidate> map_candidates(const Scope& scope, const std::vector<Box>& boxes,
                                      Effort effort) {
  std::vector<Candidate> all;
  all.reserve(boxes.size() + 3);
  const auto add_widths = [&](const Box& box, int threads, int known) {
    for (int vector = widest_store(scope, box); vector >= 1; vector /= 2) {
      if (vector != known) {
        add_map(scope, box, threads, vector, all);
      }
    }
  };
  for (const Box& box : boxes) {
    if (effort == Effort::Quick) {
      const bool is_large =
          volume(box, scope.lane_order) * scope.element_bytes(kD) >= kBytesOfLargeBlocks;
      add_map(scope, box, kBlockSizes[is_large ? 0 : 1], std::min(widest_store(scope, box), 2),
              all);
      continue;
    }
    for (const int threads : kBlockSizes) {
      add_widths(box, threads, 0);
    }
  }
  if (effort == Effort::Quick && !all.empty()) {
    const Shape best = fastest_of(all).shape;
    add_widths(best.box, best.threads, best.store_vector);
  }
  // Calls that are no plain copies need single stores.
  const auto lacks_twin = [&](const Candidate& candidate) {
    return !scope.jit && candidate.shape.store_vector > 1 &&
           !without_vector_stores(scope, candidate);
  };
  if (effort != Effort::Quick || (!all.empty() && lacks_twin(fastest_of(all)))) {
    std::erase_if(all, lacks_twin);
  }
  return all;
}

std::vector<Candidate> stream_candidates(const Scope& scope, const std::vector<Box>& boxes,
                                         int64_t most_splits) {
  std::vector<Candidate> all;
  all.reserve(16);
  for (const Box& box : boxes) {
    for (const int threads : kBlockSizes) {
      const std::vector<Shape> shapes = shapes_of(scope, box, threads, nullptr);
      const Shape& best = *std::ranges::min_element(
          shapes, {}, [&](const Shape& shape) { return rough_cycles(scope, shape); });
      std::optional<Candidate> candidate = unrolled_products(scope, best) <= kMostUnrolledProducts
                                               ? arrange(scope, best)
                                               : std::nullopt;
      if (candidate && candidate->stores_per_thread() <= kMostUnrolledStores) {
        add_splits(scope, std::move(*candidate), most_splits, all);
      }
    }
  }
  return all;
}

// Those that sum in the model's order, with the likeliest shapes if there are more than wanted.
void add_followers(const Candidate& model, const Scope& scope, const Box& box, int threads,
                   std::size_t most_shapes, std::vector<Candidate>& all) {
  int summed_lanes = 1;
  for (const Line& line : model.shape.products) {
    summed_lanes *= scope.is_summed(line.mode) ? line.lanes : 1;
  }
  if (threads < summed_lanes) {
    return;
  }
  std::vector<Shape> shapes = shapes_of(scope, box, threads, &model.shape);
  while (shapes.size() > most_shapes) {
    shapes.erase(std::ranges::max_element(
        shapes, {}, [&](const Shape& shape) { return rough_cycles(scope, shape); }));
  }
  for (Shape& shape : shapes) {
    if (scope.jit && unrolled_products(scope, shape) > kMostUnrolledProducts) {
      continue;
    }
    if (std::optional<Candidate> candidate = arrange(scope, std::move(shape))) {
      candidate->step_modes = model.step_modes;
      candidate->steps_per_split = model.steps_per_split;
      candidate->predicted_seconds = predict_seconds(scope, *candidate);
      all.push_back(std::move(*candidate));
    }
  }
}

}  // namespace

std::size_t workspace_bytes(const Scope& scope, int64_t splits) {
  return splits > 1 ? splits * scope.problem.output_count() * scope.sum_bytes : 0;
}

std::vector<Candidate> rank_candidates(const Scope& scope, std::size_t workspace_limit,
                                       Effort effort) {
  const int64_t length = total_extent(scope.problem.k);
  const std::size_t affordable = workspace_limit / (workspace_bytes(scope, 2) / 2);
  const auto most_splits = length < kShortestSplitSum
                               ? 1
                               : static_cast<int64_t>(std::min<std::size_t>(length, affordable));
  const std::vector<Box> boxes = promising_boxes(scope, most_splits > 1, effort);
  std::vector<Candidate> all = scope.is_map() ? map_candidates(scope, boxes, effort)
                                              : stream_candidates(scope, boxes, most_splits);
  // The few boxes of a quick search may all exceed a limit.
  if (all.empty() && effort == Effort::Quick) {
    return rank_candidates(scope, workspace_limit, Effort::Thorough);
  }
  return fastest_first(std::move(all));
}

std::vector<Candidate> rank_with_order_of(const Candidate& model, const Scope& scope,
                                          Effort effort) {
  std::vector<Candidate> all;
  all.reserve(8);
  const bool is_quick = effort == Effort::Quick && !scope.jit;
  for (const int threads : kBlockSizes) {
    if (!scope.jit || threads == model.shape.threads) {
      add_followers(model, scope, model.shape.box, threads, is_quick ? 2 : SIZE_MAX, all);
    }
  }
  if (scope.jit) {
    return fastest_first(std::move(all));
  }
  const int only = is_quick && !all.empty() ? fastest_of(all).shape.threads : 0;
  for (const Box& box : resized_boxes(scope, model.shape.box)) {
    for (const int threads : kBlockSizes) {
      if (only == 0 || threads == only) {
        add_followers(model, scope, box, threads, only != 0 ? 1 : SIZE_MAX, all);
      }
    }
  }
  return fastest_first(std::move(all));
}

double rough_seconds_with_order_of(const Candidate& model, const Scope& scope) {
  std::vector<Candidate> all;
  add_followers(model, scope, model.shape.box, model.shape.threads, 1, all);
  return all.empty() ? 2 * model.predicted_seconds : all[0].predicted_seconds;
}

}  // namespace einloom::detail::box
