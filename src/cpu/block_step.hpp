// A block-sparse step on the CPU. The order of each sum follows from the step alone, so the thread
// count changes no bit.
#pragma once

#include <string>

#include "sparse/axes.hpp"

namespace einloom::detail::cpu {

// A group that is packed for the micro-kernels, one tile at a time.
struct PackedGroup {
  sparse::Group group;
  sparse::GroupShape shape;
  std::array<std::vector<std::int64_t>, 3> starts;  // of both sides' bands and the depth's
  std::array<std::int64_t, 2> tile;
  std::array<std::int64_t, 2> tiles;

  PackedGroup(const sparse::Step& step, const sparse::ProductAxes& axes, const sparse::Group& given,
              const sparse::GroupShape& found);

  std::int64_t task_count() const { return tiles[0] * tiles[1] * shape.batch; }
};

// A block of D whose elements are added up where their terms lie.
struct ListedBlock {
  std::size_t group;
  std::int32_t row;
  std::int32_t column;
};

constexpr std::int64_t kListedElementsPerTask = 1024;

// False if memory is short.
bool run_packed_task(const sparse::Step& step, const sparse::ProductAxes& axes,
                     const PackedGroup& group, std::int64_t task, const sparse::StepCall& call);

void run_listed_task(const sparse::Step& step, const sparse::ListAxes& axes,
                     const ListedBlock& block, std::int64_t task, const sparse::StepCall& call);

class BlockStep {
 public:
  explicit BlockStep(sparse::Step step);

  void run(const sparse::StepCall& call) const;
  std::string describe() const;

 private:
  sparse::Step step_;
  sparse::ListAxes list_axes_;
  std::optional<sparse::ProductAxes> product_axes_;
  std::vector<PackedGroup> packed_;
  std::vector<ListedBlock> listed_;
  std::vector<std::int64_t> first_tasks_ = {0};  // of the packed groups, then the listed blocks
  double work_;
};

}  // namespace einloom::detail::cpu
