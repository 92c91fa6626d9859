#include "cpu/contraction.hpp"
#include "plan/access.hpp"
#include "support/runner.hpp"

namespace einloom::test {
namespace {

Outcome plan_and_run(Backend backend, const TestCase& tested, const PlanPreference& preference) {
  const Context context(backend);
  return run_plan(context, tested,
                  Plan(context, tested.contraction(), preference, tested.workspace_limit));
}

// A rank past the end is an error, so this halves the rank until it exists.
Outcome run_on_gpu(const TestCase& tested, PlanPreference preference, int rank) {
  for (;; rank /= 2) {
    try {
      return plan_and_run(Backend::Cuda, tested, preference.set_kernel_rank(rank));
    } catch (const Error& error) {
      if (!std::string_view(error.what()).starts_with("kernel rank")) {
        throw;
      }
    }
  }
}

Runner gpu_runner(const std::string& name, int case_percent, int arch, JitMode jit) {
  return {name, true, case_percent, [=](const TestCase& tested, std::uint64_t choice) {
            // Choice 1 is always built in, so that JIT kernels are compared with those too.
            const JitMode mode = choice == 1 ? JitMode::None : jit;
            const auto rank = static_cast<int>(choice * 7 % (mode == JitMode::None ? 23 : 251));
            return run_on_gpu(tested, PlanPreference().set_gpu_arch(arch).set_jit_mode(mode), rank);
          }};
}

// The public API always takes the best instruction set, so the others are run from within.
Runner cpu_runner(const detail::cpu::InstructionSet& instructions) {
  return {std::string("cpu_") + instructions.name, false, 25,
          [&instructions](const TestCase& tested, std::uint64_t) {
            const Contraction contraction = tested.contraction();
            const detail::Problem& problem = *detail::Access::problem(contraction);
            const detail::cpu::Contraction planned(problem, instructions);
            Outcome outcome{tested.d, planned.kernel()};
            if (!problem.empty_output) {
              planned.run(host_call(tested, problem, outcome.d));
            }
            return outcome;
          }};
}

}  // namespace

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
  plan.execute(tested.alpha, origin(a, tested.a), origin(b, tested.b), tested.beta,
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

std::vector<Runner> runners() {
  std::vector<Runner> all = {{"cpu", false, 100,
                              [](const TestCase& tested, std::uint64_t) {
                                return plan_and_run(Backend::Cpu, tested, {});
                              }},
                             gpu_runner("gpu", 100, 0, JitMode::None),
                             gpu_runner("gpu_jit", 6, 0, JitMode::Default),
                             gpu_runner("gpu_sm80", 25, 80, JitMode::None)};
  const auto& sets = detail::cpu::instruction_sets();
  std::transform(sets.begin() + 1, sets.end(), std::back_inserter(all), cpu_runner);
  return all;
}

}  // namespace einloom::test
