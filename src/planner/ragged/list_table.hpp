// The table of the list kernel.
#pragma once

#include "planner/ragged/program.hpp"
#include "sparse/axes.hpp"

namespace einloom::detail::ragged {

double list_cycles(const sparse::Step& step, const DeviceModel& device);

Program write_lists(const sparse::Step& step, const Request& request, TableWriter& table);

// The lists of one launch.
class ListWriter {
 public:
  // Lists that take more than `most_turns` turns of a warp are split.
  ListWriter(const sparse::Step& step, std::size_t output_modes, TableWriter& table,
             double most_turns);

  // For a block of D whose elements count through `axis`.
  struct Output {
    const sparse::Axis& axis;
    std::int32_t block;
  };

  // Its terms are those of one cell of a group.
  void add_sum(const Output& output, const sparse::Axis& summed, const sparse::Group& group,
               std::int32_t row, std::int32_t column);

  // Its terms are `splits` partial sums, `pitch` elements apart, with a stride for each output
  // mode. A launch has these or those of add_sum().
  void add_partials(const Output& output, int64_t first, std::span<const int64_t> strides,
                    int64_t splits, int64_t pitch);

  // It gets no term.
  void add_empty(const Output& output);

  struct Split {
    std::int32_t block;
    int64_t first;
    int64_t count;
  };

  const std::vector<Split>& splits() const { return splits_; }
  int64_t partial_count() const { return partial_count_; }

  // Appends the launch, if there is any list.
  void finish(Program& program);

 private:
  kernels::List start_list(const Output& output);
  void end_list(kernels::List list, std::int32_t block, int64_t length, bool runs_along_sum);

  const sparse::Step& step_;
  TableWriter& table_;
  double most_turns_;
  kernels::RaggedArguments arguments_{};
  bool reads_partials_ = false;
  std::vector<kernels::Entry> entries_;
  int64_t item_count_ = 0;
  std::vector<Split> splits_;
  int64_t partial_count_ = 0;
};

}  // namespace einloom::detail::ragged
