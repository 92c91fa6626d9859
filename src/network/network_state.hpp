// What the copies of a NetworkPlan share.
#pragma once

#include "network/half_range.hpp"
#include "network/schedule.hpp"
#include "planner/common/request.hpp"
#include "problem/group.hpp"

namespace einloom::detail::network {

// A cut as a digit of a portion's number.
struct PortionDigit {
  Cut cut;
  std::uint64_t period;

  int64_t of(std::uint64_t portion) const {
    return static_cast<int64_t>(portion / period % static_cast<std::uint64_t>(cut.count));
  }
};

// An inner step of a group has no plans. The last one has the group's.
struct PlannedStep {
  std::vector<Plan> plans;  // by which of the `ragged` digits are at their last chunk, as bits
  // Built-in kernels that repeat a gauged step in place of the JIT's.
  std::vector<Plan> repeaters;
  std::vector<PortionDigit> ragged;
  Indices group_inputs;
  std::size_t scratch_offset = 0;
  double seconds = 0;       // as predicted for all portions
  bool awaits_jit = false;  // in the background
};

// An input or the output.
struct Terminal {
  TensorDescriptor tensor;
  std::shared_ptr<const Nonzeros> nonzeros = nullptr;
  Footprint footprint = {};
  std::vector<std::pair<PortionDigit, int64_t>> moves = {};  // bytes from one chunk to the next
};

}  // namespace einloom::detail::network

namespace einloom::detail {

struct NetworkState {
  Context context;
  NetworkOptions options;
  network::Network network;
  std::vector<network::Terminal> terminals;
  std::size_t room;  // the memory limit, or what the device has
  network::Order searched;
  network::Pairs pairs;
  Path path;
  network::Schedule schedule;
  network::GaugeTable gauges;  // at the start of the workspace, ahead of the arena

  std::vector<network::PlannedStep> steps;
  std::optional<Plan> scale_output;  // in place; a lone operation needs none
  // For integers that are only permuted: the kernels for floats of their size copy bits faster.
  std::optional<Plan> copy_bits;
  bool is_zero = false;  // an extent is 0, so no step is run

  std::vector<network::PortionDigit> digits;
  std::uint64_t portions = 1;  // UINT64_MAX stands for any more
  std::uint64_t portions_per_sum = 1;
  std::size_t intermediate_bytes = 0;
  std::size_t workspace_bytes = 0;
  double seconds = 0;  // as predicted for all portions

  NetworkState(const Context& on, const Expression& expression,
               const std::vector<TensorDescriptor>& inputs, const TensorDescriptor& output,
               NetworkOptions given);
  NetworkState(const NetworkState&) = delete;  // the schedule points to the network

  // Only a whole, plain run has factors other than 1 and 0. Returns the exponent that it stripped.
  int64_t execute(Scalar alpha, std::span<const void* const> inputs, Scalar beta, void* output,
                  Workspace workspace, Stream stream, const RunOptions& run) const;

  std::string subscripts_of(std::span<const network::Step> group) const;

  bool is_one_operation() const {
    return schedule.steps.size() == 1 && !schedule.steps[0].ends_group && portions == 1 && !is_zero;
  }

  bool is_for_gpu() const {
    return context.backend() == Backend::Cuda || options.preference.gpu_arch() != 0;
  }

  // `extents` are by index.
  Operand operand(int value, std::span<const std::int64_t> extents) const;
  std::vector<int64_t> extents_in(std::uint64_t portion) const;
  Operand whole_output() const { return {terminals.back().tensor, network.expression.output()}; }

  bool restores_scale(const network::Step& step) const {
    return step.d == schedule.sum && gauges.bytes() != 0;
  }

 private:
  struct FusedTrial {
    double seconds;
    std::size_t scratch_bytes;
  };

  network::Schedule first_schedule(const network::Pairs& order) const;

  std::size_t first_room() const;
  network::Goal goal() const;
  void cut_to_room(const std::vector<double>& pieces);
  void cut(const std::vector<double>& pieces);
  void try_order(const network::Order& order);

  // False, with nothing changed, if neither a group nor another order gains, or they do not fit in
  // the memory limit.
  bool fuse(bool may_reorder);
  bool may_fuse() const;
  std::vector<network::Pairs> orders_for_fusion(const std::optional<GpuRequest>& gpu) const;
  std::optional<FusedTrial> try_fusion(const std::optional<GpuRequest>& gpu);
  Group group_of(std::span<const network::Step> members) const;

  PlanPreference preference_for(const network::Step& step) const;
  Operation operation(const network::Step& step, std::span<const std::int64_t> extents) const;
  std::size_t arena_limit() const;
  void describe_terminals();
  void plan_copy_of_bits();
  void plan_steps(bool is_fused);
  void predict_seconds();
};

}  // namespace einloom::detail
