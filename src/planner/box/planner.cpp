#include "planner/box/planner.hpp"

#include <algorithm>
#include <span>

#include "planner/box/builtins.hpp"
#include "planner/box/cost_model.hpp"
#include "planner/box/search.hpp"

namespace einloom::detail::box {
namespace {

constexpr int64_t kShortestSplitSum = 512;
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

}  // namespace

std::size_t workspace_bytes(const Scope& scope, int64_t splits) {
  return splits > 1 ? splits * scope.problem.output_count() * scope.sum_bytes : 0;
}

std::vector<Candidate> rank_candidates(const Scope& scope, std::size_t workspace_limit,
                                       Effort effort) {
  std::vector<Candidate> all;
  all.reserve(16);
  const int64_t length = total_extent(scope.problem.k);
  const std::size_t affordable = workspace_limit / (workspace_bytes(scope, 2) / 2);
  const auto most_splits = length < kShortestSplitSum
                               ? 1
                               : static_cast<int64_t>(std::min<std::size_t>(length, affordable));
  for (const Box& box : promising_boxes(scope, most_splits > 1, effort)) {
    for (const int threads : {256, 128}) {
      Shape best{box, threads, {}};
      if (!scope.is_map()) {
        const std::vector<Shape> shapes = shapes_of(scope, box, threads, nullptr);
        best = *std::min_element(shapes.begin(), shapes.end(),
                                 [&](const Shape& left, const Shape& right) {
                                   return rough_cycles(scope, left) < rough_cycles(scope, right);
                                 });
      }
      if (unrolled_products(scope, best) > kMostUnrolledProducts) {
        continue;
      }
      for (best.store_vector = widest_store(scope, box); best.store_vector >= 1;
           best.store_vector /= 2) {
        std::optional<Candidate> candidate = arrange(scope, best);
        if (candidate && candidate->stores_per_thread() <= kMostUnrolledStores) {
          add_splits(scope, std::move(*candidate), most_splits, all);
        }
      }
    }
  }
  // The few boxes of a quick search may all exceed a limit.
  if (all.empty() && effort == Effort::Quick) {
    return rank_candidates(scope, workspace_limit, Effort::Thorough);
  }
  return fastest_first(std::move(all));
}

std::vector<Candidate> rank_with_order_of(const Candidate& model, const Scope& scope) {
  std::vector<Candidate> all;
  int summed_lanes = 1;
  for (const Line& line : model.shape.products) {
    summed_lanes *= scope.is_summed(line.mode) ? line.lanes : 1;
  }
  for (const Box& box :
       scope.jit ? std::vector<Box>{model.shape.box} : resized_boxes(scope, model.shape.box)) {
    for (const int threads : {256, 128}) {
      if (threads < summed_lanes || (scope.jit && threads != model.shape.threads)) {
        continue;
      }
      for (Shape& shape : shapes_of(scope, box, threads, &model.shape)) {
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
  }
  return fastest_first(std::move(all));
}

}  // namespace einloom::detail::box
