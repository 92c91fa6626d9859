#include "cpu/block_step.hpp"

#include <omp.h>

#include <algorithm>

#include "support/fail.hpp"
#include "support/integers.hpp"
#include "support/interruption.hpp"

namespace einloom::detail::cpu {
namespace {

bool repays_packing(const sparse::GroupShape& shape) {
  const auto [rows, columns] = shape.sides;
  return std::min(rows, columns) > 1 && 1.0 * rows * columns * shape.depth >= 256;
}

}  // namespace

BlockStep::BlockStep(sparse::Step step)
    : step_(std::move(step)),
      list_axes_(step_),
      work_(size_of(step_).multiply_adds / 16 + step_.d->element_count + step_.a->element_count) {
  if (step_.b) {
    product_axes_.emplace(step_);
  }
  for (std::size_t i = 0; i < step_.groups.size(); ++i) {
    const sparse::Group& group = step_.groups[i];
    if (product_axes_ && group.depths != 0) {
      if (const sparse::GroupShape shape = product_axes_->shape_of(step_, group);
          repays_packing(shape)) {
        packed_.emplace_back(step_, *product_axes_, group, shape);
        continue;
      }
    }
    for (std::int32_t row = 0; row < group.rows; ++row) {
      for (std::int32_t column = 0; column < group.columns; ++column) {
        listed_.push_back({i, row, column});
      }
    }
  }
  // The longest tasks go first, so that the threads end together.
  const auto length = [](const PackedGroup& own) {
    return 1.0 * own.tile[0] * own.tile[1] * own.shape.depth;
  };
  std::sort(packed_.begin(), packed_.end(), [&](const PackedGroup& left, const PackedGroup& right) {
    return length(left) > length(right);
  });
  for (const PackedGroup& group : packed_) {
    first_tasks_.push_back(first_tasks_.back() + group.task_count());
  }
  for (const auto [group, row, column] : listed_) {
    const int64_t size = step_.d->sizes[step_.d_of(step_.groups[group], row, column)];
    first_tasks_.push_back(first_tasks_.back() + ceil_div(size, kListedElementsPerTask));
  }
}

void BlockStep::run(const sparse::StepCall& call) const {
  constexpr double kLeastSharedWork = 30'000;
  constexpr double kWorkPerDraw = 4'000;
  const int64_t tasks = first_tasks_.back();
  const auto draw = static_cast<int>(std::min(kWorkPerDraw * tasks / (work_ + 1), 256.0) + 1);
  std::atomic<bool> has_memory = true;
  Interruption interruption;
#pragma omp parallel if (tasks > 1 && work_ > kLeastSharedWork)
  {
#pragma omp for schedule(dynamic, draw) nowait
    for (int64_t task = 0; task < tasks; ++task) {
      if (task % draw == 0 ? interruption.is_requested() : !has_memory) {
        continue;
      }
      const auto after = std::upper_bound(first_tasks_.begin(), first_tasks_.end(), task);
      const std::size_t owner = after - first_tasks_.begin() - 1;
      if (owner >= packed_.size()) {
        run_listed_task(step_, list_axes_, listed_[owner - packed_.size()], task - after[-1], call);
      } else if (!run_packed_task(step_, *product_axes_, packed_[owner], task - after[-1], call)) {
        has_memory = false;
      }
    }
    interruption.leave(omp_get_num_threads());
  }
  interruption.rethrow();
  if (!has_memory) {
    fail(Status::AllocFailed, "out of host memory for a thread's packed tiles");
  }
}

std::string BlockStep::describe() const {
  return concat(packed_.size(), " packed groups, ", listed_.size(), " listed blocks");
}

}  // namespace einloom::detail::cpu
