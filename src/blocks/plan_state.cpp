#include "blocks/plan_state.hpp"

#include <cctype>

#include "problem/problem.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/first_fit.hpp"

namespace einloom::detail::blocks {
namespace {

std::vector<Placement> placements_of(const std::vector<BlockTensorDescriptor>& inputs,
                                     const BlockTensorDescriptor& result) {
  std::vector<Placement> all;
  all.reserve(inputs.size() + 2);
  for (const BlockTensorDescriptor& input : inputs) {
    all.emplace_back(input, input_name(all.size()));
  }
  all.emplace_back(result, "C");
  all.emplace_back(all.back()).name = "the result";
  check_disjoint(all.back());
  return all;
}

std::string subscripts_of(const sparse::Step& step) {
  const auto text = [](const sparse::View& view) {
    std::string labels;
    for (const std::int32_t label : view.labels) {
      const bool is_letter = label < 128 && label > 0 && std::isalpha(label) != 0;
      labels += is_letter ? concat(static_cast<char>(label)) : concat('[', label, ']');
    }
    return labels;
  };
  return concat(text(*step.a), step.b ? ',' + text(*step.b) : "", "->", text(*step.d));
}

char* place_in(char* workspace, std::size_t offset) {
  return offset == FirstFit::kNowhere ? nullptr : workspace + offset;
}

}  // namespace

PlanState::PlanState(const Context& device, const std::vector<BlockTensorDescriptor>& inputs,
                     Order order, bool adds, std::size_t memory_limit,
                     std::optional<ragged::Engine> engine)
    : context(device),
      is_addition(adds),
      path(std::move(order.path)),
      memory(device, placements_of(inputs, order.steps.back().step.result)) {
  for (const auto& [step, a, b] : order.steps) {
    const bool is_intermediate = !adds && stages.size() + 1 < order.steps.size();
    const int64_t elements = is_intermediate ? step.result.pattern().element_count() : 0;
    stages.push_back({a, b, subscripts_of(step), size_of(step),
                      static_cast<std::size_t>(elements * element_bytes(step.type()))});
    flops += stages.back().size.multiply_adds * (step.b ? 2 : 1);
  }
  const cuda::Gpu* gpu = Access::gpu(context);
  std::vector<std::uint32_t> words;
  if (gpu == nullptr) {
    for (std::size_t i = 0; i < stages.size(); ++i) {
      stages[i].on_cpu.emplace(std::move(order.steps[i].step));
    }
    lay_out_workspace();
  } else {
    words = plan_for_gpu(order, {gpu->model(), true, engine});
    if (workspace_bytes > memory_limit) {
      words = plan_for_gpu(order, {gpu->model(), false, engine});
    }
  }
  if (workspace_bytes > memory_limit) {
    fail(Status::InsufficientWorkspace, "the plan needs ", workspace_bytes,
         " bytes of workspace, but the memory limit is ", memory_limit);
  }
  if (gpu != nullptr) {
    table.emplace(*gpu, std::move(words));
    for (Stage& stage : stages) {
      for (const ragged::RaggedLaunch& launch : stage.on_gpu.launches) {
        stage.kernels.push_back(gpu->starter(launch.kernel));
      }
    }
  }
}

std::vector<std::uint32_t> PlanState::plan_for_gpu(const Order& order,
                                                   const ragged::Request& request) {
  ragged::TableWriter writer;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    stages[i].on_gpu = plan_step(order.steps[i].step, request, writer);
  }
  lay_out_workspace();
  return std::move(writer).take();
}

void PlanState::lay_out_workspace() {
  FirstFit places;
  pointer_offsets.clear();
  for (const Placement& operand : memory.operands()) {
    const bool is_uploaded =
        operand.tensor.is_scattered() && !operand.is_empty() && context.backend() == Backend::Cuda;
    pointer_offsets.push_back(
        places.take(is_uploaded ? operand.tensor.pattern().block_count() * sizeof(void*) : 0));
  }
  for (Stage& stage : stages) {
    stage.result_offset = places.take(stage.result_bytes);
    stage.partial_offset = places.take(stage.on_gpu.partial_bytes);
    places.give_back(stage.partial_offset);
    for (const int value : {stage.a, stage.b}) {
      if (value >= static_cast<int>(input_count())) {
        places.give_back(stages[value - input_count()].result_offset);
      }
    }
  }
  workspace_bytes = places.peak();
}

void PlanState::run(Scalar alpha, Scalar beta, std::span<const void*> pointers, Workspace workspace,
                    Stream stream) const {
  const std::vector<Placement>& operands = memory.operands();
  for (const Scalar factor : {alpha, beta}) {
    if (const DataType type = operands[0].tensor.type(); !is_complex(type) && factor.imag() != 0) {
      reject("the factor ", factor, " must be real, as the result has type ", type);
    }
  }
  if (workspace_bytes != 0 && (workspace.data == nullptr || workspace.size < workspace_bytes)) {
    fail(Status::InsufficientWorkspace, "the plan needs ", workspace_bytes,
         " bytes of workspace but was given ", workspace.data == nullptr ? 0 : workspace.size);
  }
  const std::size_t c = input_count();
  const auto is_used = [&](std::size_t i) {
    const bool is_betas = is_addition ? i == 1 : i == c;
    return i > c || (is_betas ? beta != 0.0 : i < c && alpha != 0.0);
  };
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!is_used(i) || operands[i].is_empty()) {
      pointers[i] = nullptr;
    } else if (pointers[i] == nullptr) {
      reject("the pointer to ", operands[i].name, " is null");
    }
  }
  auto* scratch = static_cast<char*>(workspace_bytes != 0 ? workspace.data : nullptr);
  memory.check(pointers, {scratch, workspace_bytes}, stream);
  const void* on_device = table ? table->address(stream) : nullptr;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (char* copy = place_in(scratch, pointer_offsets[i]);
        copy != nullptr && pointers[i] != nullptr) {
      upload_pointers(*Access::gpu(context), copy,
                      {static_cast<const void* const*>(pointers[i]),
                       operands[i].tensor.pattern().block_count()},
                      stream);
      pointers[i] = copy;
    }
  }
  const auto value_at = [&](int value) -> const void* {
    if (value >= static_cast<int>(c)) {
      return place_in(scratch, stages[value - c].result_offset);
    }
    return value == kNoValue ? nullptr : pointers[value];
  };
  void* d = const_cast<void*>(pointers.back());
  for (const Stage& stage : stages) {
    sparse::StepCall call{value_at(stage.a), value_at(stage.b), pointers[c], d, alpha, beta};
    const bool is_last = &stage == &stages.back();
    if (is_addition) {
      call = {call.a, nullptr, d, d, is_last ? beta : alpha, is_last ? 1 : 0};
    } else if (!is_last) {
      call = {call.a, call.b, nullptr, place_in(scratch, stage.result_offset), 1, 0};
    }
    if (is_last || is_addition || alpha != 0.0) {
      start(stage, call, on_device, scratch, stream);
    }
  }
}

void PlanState::start(const Stage& stage, const sparse::StepCall& call, const void* on_device,
                      char* workspace, Stream stream) const {
  if (stage.on_cpu) {
    stage.on_cpu->run(call);
  }
  for (std::size_t i = 0; i < stage.kernels.size(); ++i) {
    const ragged::RaggedLaunch& launch = stage.on_gpu.launches[i];
    const kernels::RaggedArguments arguments =
        arguments_of(launch, call, on_device, place_in(workspace, stage.partial_offset));
    stage.kernels[i]({launch.blocks, launch.threads, launch.shared_bytes, true}, stream,
                     &arguments);
  }
}

std::shared_ptr<const PlanState> make_state(const Context& context,
                                            const std::vector<BlockOperand>& inputs,
                                            const BlockResult& result, const BlockOptions& options,
                                            std::optional<ragged::Engine> engine) {
  const MathMode mode =
      PlanPreference().set_math_mode(options.math_mode.value_or(context.math_mode())).math_mode();
  if (mode == MathMode::Pedantic ||
      mode == (MathMode::Pedantic | MathMode::DisallowReducedPrecisionReduction)) {
    fail(Status::NotSupported, "block-sparse plans do not sum in the pedantic order");
  }
  const Statement statement(inputs, result);
  return std::make_shared<PlanState>(context, statement.tensors, find_order(statement, options),
                                     false, options.memory_limit, engine);
}

}  // namespace einloom::detail::blocks
