// Times the sliced methods on square products of normal data, beside cuBLAS, and their kernels one
// by one.
//
//   einloom_math_modes DTYPE SIZE...
//
// A size such as 4096x65536 has a longer sum, and is set beside cuBLAS's rate on the square.
#include <cmath>
#include <cstdio>
#include <iostream>

#include "plan/math_settings.hpp"
#include "plan/plan_state.hpp"
#include "planner/gpu_program.hpp"
#include "support/access.hpp"
#include "test_bed.hpp"

namespace {

using namespace einloom;
using namespace einloom::detail;

// Long enough for the clock to settle under load.
constexpr double kBudgetSeconds = 0.25;

// A step alone finds in the workspace what the whole program has left there.
void print_steps(const Context& context, const cli::TestBed& bed, const cli::Case& entry,
                 const Operation& operation, const PlanPreference& preference, const Plan& whole) {
  const PlanRequest request = make_request(context, operation, preference, kNoWorkspaceLimit);
  GpuProgram program = plan_gpu_program(
      *request.task, gpu_request_for(Access::gpu(context), request).value_or(GpuRequest{}));
  const Buffer workspace(context, program.workspace_bytes);
  bed.run(entry, whole, workspace);
  std::vector<GpuStep> steps = program.steps;
  std::vector<double> seconds(steps.size());
  // From the last, as the survey overwrites the panels. The tally alone gives no verdicts.
  for (std::size_t i = steps.size(); i-- > 0;) {
    program.steps = {steps[i]};
    const Plan plan = Access::plan(context, operation, program, whole.gpu_arch());
    seconds[i] = cli::measure_seconds(
        context, [&] { bed.run(entry, plan, workspace); }, 0.02);
  }
  for (const double time : seconds) {
    std::printf(" %.0f", time * 1e6);
  }
  std::printf("; predicted %.0f, %s\n", program.predicted_seconds * 1e6, program.kernel.c_str());
}

void compare(const Context& context, const cli::TestBed& bed, const cli::Case& entry, DataType type,
             MathMode mode) {
  const Operation operation = entry.operation(type);
  PlanPreference preference = PlanPreference().set_math_mode(mode);
  const bool chosen = Plan(context, operation, preference).kernel().starts_with("sliced");
  const Plan plan(
      context, operation,
      chosen ? preference : preference.set_emulation_strategy(EmulationStrategy::Eager));
  bed.check(entry, plan, preference);
  const bool rounds = mode == MathMode::TensorOp || mode == MathMode::Tf32TensorOp;
  const std::int64_t side = entry.extents.at('a');
  const double cublas = bed.cublas_seconds(side, rounds, kBudgetSeconds) *
                        static_cast<double>(entry.extents.at('b')) / static_cast<double>(side);
  const double own = bed.seconds(entry, plan, kBudgetSeconds);
  const double native = bed.seconds(entry, Plan(context, operation, {}, 0));
  const double teraflop = entry.flops(type) * 1e-12;
  std::printf("%6s %-26s %7.1f %7.1f %6.2f %7.1f %-6s", entry.name.c_str(), to_string(mode).c_str(),
              teraflop / own, teraflop / cublas, cublas / own, teraflop / native,
              chosen ? "yes" : "no");
  print_steps(context, bed, entry, operation, preference, plan);
  std::fflush(stdout);
}

void measure(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    cli::reject("usage: einloom_math_modes DTYPE SIZE...");
  }
  const auto type = from_name<DataType>(arguments[0]);
  std::vector<cli::Case> cases;
  for (auto size = arguments.begin() + 1; size != arguments.end(); ++size) {
    const std::string side = size->substr(0, size->find('x'));
    const std::string depth = size->substr(size->find('x') + 1);
    cases.emplace_back(*size, "ab,bc->ac", concat("a=", side, ",b=", depth, ",c=", side));
  }
  const Context context(Backend::Cuda);
  const cli::TestBed bed(context, type, cases);
  std::printf("%s, %s, in TFLOP/s\n%6s %-26s %7s %7s %6s %7s %-6s kernels in us\n",
              context.device_name().c_str(), arguments[0].c_str(), "size", "mode", "einloom",
              "cuBLAS", "ratio", "native", "chosen");
  const std::vector modes = is_double(type)
                                ? std::vector{MathMode::Fp64EmulatedFixedPoint}
                                : std::vector{MathMode::Default, MathMode::Tf32TensorOp,
                                              MathMode::TensorOp, MathMode::Fp32EmulatedBf16x9};
  for (const cli::Case& entry : cases) {
    for (const MathMode mode : modes) {
      compare(context, bed, entry, type, mode);
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  measure({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
