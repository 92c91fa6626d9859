#include "cpu/program.hpp"
#include "cuda/gpu.hpp"
#include "support/access.hpp"
#include "support/runner.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

Outcome plan_and_run(Backend backend, const TestCase& tested, const PlanPreference& preference) {
  const Context context(backend);
  return run_plan(context, tested,
                  Plan(context, tested.operation(), preference, tested.workspace_limit));
}

Runner gpu_runner(const std::string& name, int case_percent, int arch, JitMode jit) {
  return {name, true, case_percent, [=](const TestCase& tested, std::uint64_t choice) {
            // Choice 1 is always built in, so that JIT kernels are compared with those too.
            const JitMode mode = choice == 1 ? JitMode::None : jit;
            const auto rank = static_cast<int>(choice * 7 % (mode == JitMode::None ? 23 : 251));
            return with_existing_rank(rank, [&](int tried) {
              return run_on_gpu(tested, PlanPreference(tested.math)
                                            .set_gpu_arch(arch)
                                            .set_jit_mode(mode)
                                            .set_kernel_rank(tried));
            });
          }};
}

// The public API takes only the best instruction set, and none for tiny problems.
Runner cpu_runner(const detail::cpu::InstructionSet& instructions) {
  return {std::string("cpu_") + instructions.name, false, 25,
          [&instructions](const TestCase& tested, std::uint64_t) {
            const auto owner = task_of(tested);
            const detail::Task& task = *owner;
            const detail::cpu::Program planned(task, &instructions);
            Outcome outcome{tested.d, planned.kernel()};
            planned.run(host_call(tested, task, outcome.d));
            return outcome;
          }};
}

void run_form(const TestCase& tested, const Plan& plan, const void* a, const void* b, const void* c,
              void* d, Workspace workspace) {
  switch (tested.form) {
    case Form::Contraction:
    case Form::Group:
      return plan.execute(tested.alpha, a, b, tested.beta, c, d, workspace);
    case Form::Reduction:
      return plan.reduce(tested.alpha, a, tested.beta, c, d, workspace);
    case Form::Permutation:
      return plan.permute(tested.alpha, a, d);
    case Form::Binary:
      return plan.elementwise(tested.alpha, a, tested.beta, c, d);
    case Form::Ternary:
      return plan.elementwise(tested.alpha, a, tested.b_factor, b, tested.beta, c, d);
  }
}

}  // namespace

Outcome run_on_gpu(const TestCase& tested, const PlanPreference& preference) {
  if (tested.strategy == 0) {
    return plan_and_run(Backend::Cuda, tested, preference);
  }
  const Context context(Backend::Cuda);
  const Operation operation = tested.operation();
  detail::DeviceModel device = detail::Access::gpu(context)->model();
  if (preference.gpu_arch() != 0) {
    device = detail::typical_device(preference.gpu_arch());
  }
  const detail::GpuRequest request{device,
                                   preference.jit_mode() == JitMode::Default,
                                   Algorithm::Default,
                                   preference.kernel_rank(),
                                   tested.workspace_limit,
                                   false,
                                   false,
                                   detail::MathRequest::of(preference)};
  const auto task = task_of(tested);
  const detail::GpuProgram program =
      write_program(*task, strategies_for(*task, request, tested.strategy), request);
  return run_plan(context, tested, detail::Access::plan(context, operation, program, device.arch));
}

Buffer upload(const Context& context, const std::vector<unsigned char>& bytes) {
  Buffer buffer(context, bytes.size());
  buffer.copy_from_host(bytes.data(), bytes.size());
  return buffer;
}

Outcome run_plan(const Context& context, const TestCase& tested, const Plan& plan) {
  EXPECT_LE(plan.required_workspace(), tested.workspace_limit);
  const std::vector<unsigned char> poison(plan.required_workspace() + 256, 0xFF);
  const Buffer workspace = upload(context, poison);
  const Buffer a = upload(context, tested.a.storage);
  const Buffer b = upload(context, tested.b.storage);
  const Buffer c = upload(context, tested.c.storage);
  const Buffer d = upload(context, tested.d.storage);
  const auto origin = [](const Buffer& buffer, const TestTensor& tensor) {
    return static_cast<char*>(buffer.data()) + tensor.origin;
  };
  run_form(tested, plan, origin(a, tested.a), origin(b, tested.b),
           origin(tested.in_place ? d : c, tested.c), origin(d, tested.d),
           {workspace.data(), plan.required_workspace()});
  Outcome outcome{tested.d, plan.kernel()};
  d.copy_to_host(outcome.d.storage.data(), d.size());
  std::vector<unsigned char> after = poison;
  workspace.copy_to_host(after.data(), after.size());
  EXPECT_TRUE(std::equal(after.end() - 256, after.end(), poison.begin()))
      << "wrote past the workspace";
  return outcome;
}

std::optional<Context> gpu_context() { return has_gpu() ? std::optional(Context()) : std::nullopt; }

std::vector<Runner> runners() {
  std::vector<Runner> all = {{"cpu", false, 100,
                              [](const TestCase& tested, std::uint64_t) {
                                return plan_and_run(Backend::Cpu, tested, tested.math);
                              }},
                             gpu_runner("gpu", 100, 0, JitMode::None),
                             gpu_runner("gpu_jit", 6, 0, JitMode::Default),
                             gpu_runner("gpu_sm80", 25, 80, JitMode::None),
                             // The same code, with 99 KB of shared memory.
                             gpu_runner("gpu_sm86", 25, 86, JitMode::None),
                             gpu_runner("gpu_sm86_jit", 2, 86, JitMode::Default)};
  const auto& sets = detail::cpu::instruction_sets();
  std::transform(sets.begin(), sets.end(), std::back_inserter(all), cpu_runner);
  return all;
}

}  // namespace einloom::test
