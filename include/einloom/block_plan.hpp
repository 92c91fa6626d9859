// Contractions, permutations, traces and sums of block-sparse tensors. See docs/blocks.md.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "einloom/block_tensor.hpp"
#include "einloom/network.hpp"

namespace einloom {

/// A label that repeats takes the diagonal. A dense tensor takes the others' sections.
struct BlockOperand {
  std::variant<BlockTensorDescriptor, TensorDescriptor> tensor;
  Labels labels;
  Operator op = Operator::Identity;  // or Conjugate

  /// By block, a number that it is multiplied by, after `op`. Empty for none.
  std::vector<Scalar> factors = {};
};

struct BlockResult {
  Labels labels;

  /// Blocks that it lacks are not computed. Without it the result is packed, and has the blocks
  /// that get a term, in ascending order.
  std::optional<BlockTensorDescriptor> tensor = std::nullopt;
};

struct BlockOptions {
  /// In place of a search by the blocks' costs.
  std::optional<Path> path = std::nullopt;

  /// The most that required_workspace() may be.
  std::size_t memory_limit = kNoWorkspaceLimit;

  std::optional<MathMode> math_mode = std::nullopt;  // else the context's
};

namespace detail::blocks {
struct PlanState;
}

/// An expression of block-sparse tensors of one type, made ready for one device. Copies share it,
/// and threads may run it at once, each with its own workspace.
class EINLOOM_API BlockPlan {
 public:
  /// The product of the inputs, summed over the labels that the result lacks. With one input, that
  /// is a permutation, a trace or a sum.
  BlockPlan(const Context& context, const std::vector<BlockOperand>& inputs,
            const BlockResult& result, const BlockOptions& options = {});

  /// For add(). Each input has the result's labels, in any order.
  static BlockPlan addition(const Context& context, const BlockOperand& a, const BlockOperand& b,
                            const BlockResult& result);

  /// D = alpha * product + beta * C, where C has D's layout and may be D. What has the factor 0 is
  /// not read. It queues the work as Plan::execute() does.
  void execute(Scalar alpha, std::span<const void* const> inputs, Scalar beta, const void* c,
               void* d, Workspace workspace = {}, Stream stream = nullptr) const;

  /// D = alpha * A + beta * B.
  void add(Scalar alpha, const void* a, Scalar beta, const void* b, void* d,
           Workspace workspace = {}, Stream stream = nullptr) const;

  const BlockTensorDescriptor& result() const;
  std::size_t required_workspace() const;

  /// Over all steps. Operations count as in NetworkPlan::flops().
  double flops() const;
  std::uint64_t pair_count() const;

  const Path& path() const;

  /// The steps and their kernels, for people to read.
  std::string explain() const;

 private:
  friend struct detail::Access;
  explicit BlockPlan(std::shared_ptr<const detail::blocks::PlanState> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const detail::blocks::PlanState> state_;
};

}  // namespace einloom
