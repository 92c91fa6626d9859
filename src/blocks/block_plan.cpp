#include <algorithm>

#include "blocks/plan_state.hpp"
#include "cuda/profiler_range.hpp"
#include "problem/problem.hpp"
#include "support/fail.hpp"
#include "support/small_vector.hpp"

namespace einloom {
namespace {

using detail::reject;
using detail::blocks::PlanState;
using detail::blocks::Statement;

void check_terms(const Statement& statement) {
  const Labels& labels = statement.target.labels;
  for (std::size_t i = 0; i < statement.views.size(); ++i) {
    const Labels& own = statement.views[i]->labels;
    if (!std::is_permutation(own.begin(), own.end(), labels.begin(), labels.end())) {
      reject(detail::blocks::input_name(i), " of an addition must have the result's labels");
    }
  }
}

BlockPattern united_pattern(const Statement& statement) {
  const Labels& labels = statement.target.labels;
  const std::array sources = {statement.views[0]->keys(labels), statement.views[1]->keys(labels)};
  return ascending_pattern(statement.views[0]->sections_of(labels), sources).first;
}

}  // namespace

BlockPlan::BlockPlan(const Context& context, const std::vector<BlockOperand>& inputs,
                     const BlockResult& result, const BlockOptions& options)
    : state_(detail::blocks::make_state(context, inputs, result, options)) {}

BlockPlan BlockPlan::addition(const Context& context, const BlockOperand& a, const BlockOperand& b,
                              const BlockResult& result) {
  Statement statement({a, b}, result);
  check_terms(statement);
  if (!result.tensor) {
    statement.target.tensor.emplace(statement.target.type, united_pattern(statement));
  }
  detail::blocks::Order order{{}, {{0, 1}}};
  for (const int input : {0, 1}) {
    order.steps.push_back({sum_of(statement.views[input], statement.target), input});
  }
  return BlockPlan(std::make_shared<PlanState>(context, statement.tensors, std::move(order), true,
                                               kNoWorkspaceLimit, std::nullopt));
}

void BlockPlan::execute(Scalar alpha, std::span<const void* const> inputs, Scalar beta,
                        const void* c, void* d, Workspace workspace, Stream stream) const {
  const detail::cuda::ProfilerRange range("BlockPlan::execute");
  if (state_->is_addition) {
    reject("the plan is for an addition, so call add()");
  }
  if (const std::size_t count = state_->memory.operands().size() - 2; inputs.size() != count) {
    reject("the plan takes ", count, " inputs, not ", inputs.size());
  }
  detail::SmallVector<const void*, 16> pointers(inputs.data(), inputs.data() + inputs.size());
  pointers.push_back(c);
  pointers.push_back(d);
  state_->run(alpha, beta, {pointers.begin(), pointers.size()}, workspace, stream);
}

void BlockPlan::add(Scalar alpha, const void* a, Scalar beta, const void* b, void* d,
                    Workspace workspace, Stream stream) const {
  const detail::cuda::ProfilerRange range("BlockPlan::add");
  if (!state_->is_addition) {
    reject("the plan is for no addition, so call execute()");
  }
  std::array<const void*, 4> pointers = {a, b, nullptr, d};
  state_->run(alpha, beta, pointers, workspace, stream);
}

const BlockTensorDescriptor& BlockPlan::result() const {
  return state_->memory.operands().back().tensor;
}

std::size_t BlockPlan::required_workspace() const { return state_->workspace_bytes; }
double BlockPlan::flops() const { return state_->flops; }
const Path& BlockPlan::path() const { return state_->path; }

std::uint64_t BlockPlan::pair_count() const {
  std::uint64_t pairs = 0;
  for (const PlanState::Stage& stage : state_->stages) {
    pairs += static_cast<std::uint64_t>(stage.size.pairs);
  }
  return pairs;
}

std::string BlockPlan::explain() const {
  std::string text = detail::concat(result().pattern().block_count(), " blocks, ", flops(),
                                    " flops, ", required_workspace(), " bytes of workspace\n");
  for (const PlanState::Stage& stage : state_->stages) {
    detail::append_all(text, stage.subscripts, ": ", static_cast<std::uint64_t>(stage.size.pairs),
                       " pairs, ",
                       stage.on_cpu ? stage.on_cpu->describe() : stage.on_gpu.describe(), '\n');
  }
  return text;
}

}  // namespace einloom
