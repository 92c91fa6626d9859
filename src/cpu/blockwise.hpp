// Runs a group block by block, so that its intermediates stay in a core's own cache.
#pragma once

#include <deque>

#include "cpu/program.hpp"
#include "problem/group.hpp"

namespace einloom::detail::cpu {

// That the intermediates of one block may take: half of a typical core's L2.
constexpr double kBlockBytes = 512 << 10;

// Rough times on a typical machine. They choose the groups, and so must not depend on this one.
double seconds_of_step(DataType type, double terms, double read_bytes, double written_bytes);

// Nothing if no block is small enough.
std::optional<double> forecast(const Group& group);

class Blockwise {
 public:
  // `group` must outlive this object, and have a forecast.
  explicit Blockwise(const Group& group);

  void run(const Call& call) const;

  std::string kernel() const;
  std::string arithmetic() const { return whole_.programs[steps() - 1].arithmetic(); }

 private:
  struct Cut {
    int mode;
    int64_t count;
  };

  // The steps, and then with a cut sum the update of D, for blocks of one size.
  struct Passes {
    std::deque<Task> tasks;
    std::vector<Program> programs;
  };

  struct Corner {
    std::array<int64_t, 2 * Group::kMostSteps + 1> offsets;  // by value, in bytes
    bool is_short;
  };

  std::size_t steps() const { return group_.steps.size(); }
  bool lies_in_scratch(int value) const;
  void plan_passes(const std::vector<int64_t>& extents, Passes& passes) const;
  Corner corner_of(int64_t box, int64_t chunk) const;
  void run_steps(const Call& call, const Corner& corner, bool adds, std::byte* scratch) const;
  void add_to_output(const Call& call, const Corner& corner, bool is_first,
                     std::byte* scratch) const;

  const Group& group_;
  std::vector<int64_t> block_;  // by mode
  std::vector<Cut> result_cuts_;
  std::vector<Cut> summed_cuts_;
  int64_t boxes_ = 1;
  int64_t chunks_ = 1;
  std::vector<int64_t> places_;  // by value, in the scratch
  int64_t scratch_bytes_ = 0;
  Passes whole_;
  Passes short_;  // for the last block along the one mode that its size may not divide
};

}  // namespace einloom::detail::cpu
