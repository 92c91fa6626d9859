// Times candidates of the fused family on the GPU, in the format of einloom_sweep.
//
//   einloom_sweep_groups CASES.tsv DTYPE CANDIDATES_PER_GROUP [COMPILED_PER_GROUP]
//
// A case has the groups of its plan. If that has none, all its steps are one group.
#include <iostream>
#include <random>

#include "plan/plan_state.hpp"
#include "planner/fused/method.hpp"
#include "planner/fused/search.hpp"
#include "planner/gpu_program.hpp"
#include "support/access.hpp"
#include "test_bed.hpp"
#include "workload_terms.hpp"

namespace {

using namespace einloom;
using namespace einloom::detail;

struct Trial {
  std::string name;
  Operation operation;
  GpuProgram program;
  bool jit;
  fused::Workload workload;
};

Group whole_group(const cli::Case& entry, DataType type, const Path& path) {
  std::vector<Operand> operands;
  std::vector<int> left;
  for (const TensorDescriptor& input : entry.inputs(type)) {
    left.push_back(static_cast<int>(operands.size()));
    operands.push_back({input, entry.expression.inputs()[operands.size()]});
  }
  std::vector<Group::Pair> steps;
  for (const std::vector<int>& positions : path) {
    const Group::Pair pair = {left[positions[0]], left[positions[1]]};
    std::erase_if(left, [&](int value) { return value == pair[0] || value == pair[1]; });
    left.push_back(static_cast<int>(operands.size() + steps.size()));
    steps.push_back(pair);
  }
  return {operands, steps, {entry.output(type), entry.expression.output()}};
}

std::vector<Group> groups_of(const Context& context, const cli::Case& entry, DataType type) {
  const NetworkPlan plan(context, entry.expression, entry.inputs(type), entry.output(type));
  std::vector<Group> groups;
  for (const NetworkStep& step : plan.steps()) {
    if (const auto& group = Access::state(step.plan).request.task->group) {
      groups.push_back(*group);
    }
  }
  if (groups.empty() && plan.path().size() <= Group::kMostSteps) {
    groups.push_back(whole_group(entry, type, plan.path()));
  }
  return groups;
}

// Dense among the first ranks and sparse among the later ones.
void add_trials(const std::string& name, const Group& group, const DeviceModel& device, int count,
                int compiled, std::vector<Trial>& trials) {
  const Operation operation = Access::network_group(group);
  const fused::Scope scope(group, device, kNoWorkspaceLimit);
  std::vector<fused::Candidate> all = rank_candidates(scope);
  for (int i = 0, rank = 0; i < count && rank < std::ssize(all) &&
                            all[rank].predicted_seconds < 2.5 * all[0].predicted_seconds;
       rank += 1 + ++i / 3) {
    fused::Candidate candidate = all[rank];
    // The best few are also tried with each number of buffers.
    for (int buffers = 1; buffers <= int{kernels::kMostFusedBuffers}; ++buffers) {
      candidate.buffers = buffers;
      const bool is_own = buffers == all[rank].buffers;
      const std::optional<Strategy> strategy =
          is_own || i < 3 ? strategy_with(scope, candidate) : std::nullopt;
      for (int jit = 0; strategy && jit <= (is_own && i < compiled ? 1 : 0); ++jit) {
        GpuProgram program =
            write_program(*Access::task(operation), {*strategy}, {device, jit != 0});
        if (program.kernel == candidate.describe(scope).kernel) {
          trials.push_back({name, operation, std::move(program), jit != 0,
                            deal_and_count(scope, candidate).value()});
        }
      }
    }
  }
}

// All inputs share one buffer of random data, at different places.
class Memory {
 public:
  Memory(const Context& context, DataType type, std::size_t input_bytes, std::size_t output_bytes)
      : inputs_(context, input_bytes + kPatchBytes), output_(context, output_bytes) {
    const cli::HostArray patch({type, {static_cast<int64_t>(kPatchBytes / element_bytes(type))}});
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    for (int64_t i = 0; i < patch.tensor.element_count(); ++i) {
      patch.set(i, {normal(random), normal(random)});
    }
    for (std::size_t offset = 0; offset < input_bytes; offset += kPatchBytes) {
      Access::gpu(context)->copy(static_cast<char*>(inputs_.data()) + offset, patch.data(),
                                 kPatchBytes);
    }
  }

  static std::vector<std::size_t> input_ends(const Task& task) {
    std::vector<Footprint> footprints = {task.tensors[kA].footprint, task.tensors[kB].footprint};
    footprints.insert(footprints.end(), task.more_inputs.begin(), task.more_inputs.end());
    std::vector<std::size_t> ends = {0};
    for (const Footprint& footprint : footprints) {
      ends.push_back(ends.back() + round_up(footprint.end, 256));
    }
    return ends;
  }

  double seconds(const Context& context, const Plan& plan) const {
    const PlanState& state = Access::state(plan);
    std::vector<const void*> pointers;
    for (const std::size_t offset : input_ends(*state.request.task)) {
      pointers.push_back(static_cast<char*>(inputs_.data()) + offset);
    }
    pointers.pop_back();
    const Buffer workspace(context, plan.required_workspace());
    const Call call{1,
                    0,
                    0,
                    {pointers[0], pointers[1], nullptr, output_.data()},
                    {workspace.data(), workspace.size()},
                    nullptr,
                    {},
                    std::span(pointers).subspan(2)};
    return cli::measure_seconds(
        context, [&] { state.run(Form::Group, call); }, 0.002);
  }

 private:
  static constexpr std::size_t kPatchBytes = 4 << 20;

  Buffer inputs_;
  Buffer output_;
};

void sweep_groups(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) {
    cli::reject(
        "usage: einloom_sweep_groups CASES.tsv DTYPE CANDIDATES_PER_GROUP [COMPILED_PER_GROUP]");
  }
  const auto type = from_name<DataType>(arguments[1]);
  const Context context(Backend::Cuda);
  const DeviceModel& device = Access::gpu(context)->model();
  std::vector<Trial> trials;
  for (const cli::Case& entry : cli::read_cases(arguments[0], type, true)) {
    int number = 0;
    for (const Group& group : groups_of(context, entry, type)) {
      add_trials(concat(entry.name, '.', number++), group, device, std::stoi(arguments[2]),
                 arguments.size() > 3 ? std::stoi(arguments[3]) : 0, trials);
    }
  }
  std::size_t input_bytes = 0;
  std::size_t output_bytes = 0;
  for (const Trial& trial : trials) {
    const Task& task = *Access::task(trial.operation);
    input_bytes = std::max(input_bytes, Memory::input_ends(task).back());
    output_bytes = std::max<std::size_t>(output_bytes, task.tensors[kD].footprint.end);
  }
  const Memory memory(context, type, input_bytes, output_bytes);
  const std::vector<Plan> plans = cli::make_plans(trials.size(), [&](std::size_t i) {
    return Access::plan(context, trials[i].operation, trials[i].program, device.arch);
  });
  std::cout << "case\ttype\tcard\tjit\tkernel\tclock_hz\tseconds\tpredicted_seconds";
  for (const auto& term : terms_of(fused::Workload{})) {
    std::cout << '\t' << term.name;
  }
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Trial& trial = trials[i];
    std::cout << '\n'
              << trial.name << '\t' << type << '\t' << context.device_name() << '\t' << trial.jit
              << '\t' << trial.program.kernel << '\t' << device.clock_hz << '\t'
              << memory.seconds(context, plans[i]) << '\t'
              << predict_cycles(trial.workload, fused::fitted_costs(trial.jit)) / device.clock_hz;
    for (const auto& term : terms_of(trial.workload)) {
      std::cout << '\t' << trial.workload.*term.field;
    }
    std::cout.flush();
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  sweep_groups({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
