// What a BlockPlan holds.
#pragma once

#include "blocks/device_table.hpp"
#include "blocks/memory.hpp"
#include "blocks/order.hpp"
#include "cpu/block_step.hpp"
#include "planner/ragged/program.hpp"

namespace einloom::detail::blocks {

struct PlanState {
  struct Stage {
    int a;
    int b;
    std::string subscripts;
    sparse::ProductSize size;
    std::size_t result_bytes;        // of an intermediate
    std::size_t result_offset = 0;   // in the workspace
    std::size_t partial_offset = 0;  // likewise
    std::optional<cpu::BlockStep> on_cpu = std::nullopt;
    ragged::Program on_gpu = {};
    std::vector<cuda::Starter> kernels = {};  // by launch
  };

  Context context;
  bool is_addition;  // its two steps both write the result
  Path path;
  MemoryCheck memory;
  std::vector<Stage> stages;
  std::vector<std::size_t> pointer_offsets;  // in the workspace, by scattered operand on a GPU
  std::size_t workspace_bytes = 0;
  double flops = 0;
  std::optional<DeviceTable> table;

  // `engine` is for tests and benchmarks.
  PlanState(const Context& device, const std::vector<BlockTensorDescriptor>& inputs, Order order,
            bool adds, std::size_t memory_limit, std::optional<ragged::Engine> engine);

  // `pointers` are to the inputs, C and D. In an addition, beta is the factor of the second input.
  void run(Scalar alpha, Scalar beta, std::span<const void*> pointers, Workspace workspace,
           Stream stream) const;

 private:
  std::size_t input_count() const { return memory.operands().size() - 2; }
  std::vector<std::uint32_t> plan_for_gpu(const Order& order, const ragged::Request& request);
  void lay_out_workspace();
  void start(const Stage& stage, const sparse::StepCall& call, const void* on_device,
             char* workspace, Stream stream) const;
};

std::shared_ptr<const PlanState> make_state(const Context& context,
                                            const std::vector<BlockOperand>& inputs,
                                            const BlockResult& result, const BlockOptions& options,
                                            std::optional<ragged::Engine> engine = std::nullopt);

}  // namespace einloom::detail::blocks
