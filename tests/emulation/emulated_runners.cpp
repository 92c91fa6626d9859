#include "emulation/host_jit.hpp"
#include "host/fake_gpu.hpp"
#include "planner/tile/launch.hpp"
#include "planner/tile/search.hpp"
#include "support/runner.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

using namespace detail;

// Takes any tile kernel that has a host build, also one that only the JIT makes.
class AnyTileKernel final : public Method {
 public:
  AnyTileKernel(tile::TileMethod planned, std::uint64_t choice)
      : planned_(std::move(planned)), choice_(choice) {}

  Draft write(const Piece& pass, const GpuRequest& request) const override {
    DeviceModel device = request.device;
    // Tensors that outgrow L2 get other schedules.
    device.l2_bytes = choice_ % 7 < 4 ? 1 : device.l2_bytes;
    const tile::Scope scope(pass.problem, device, choice_ % 4 == 3, true);
    std::vector<tile::Candidate> candidates =
        rank_candidates(scope, planned_.order, Effort::Patient);
    std::erase_if(candidates, [](const tile::Candidate& candidate) {
      return emulation::host_tile_kernel(tile::spec_of(candidate.variant)) == nullptr;
    });
    if (candidates.empty()) {
      return planned_.write(pass, request);
    }
    const tile::Candidate& chosen = candidates[choice_ / 4 % candidates.size()];
    Draft draft;
    add_step(pass, scope, planned_.order, chosen, draft);
    draft.kernel = chosen.describe().kernel;
    for (Launch& launch : draft.steps[0].launches) {
      if (launch.kernel.entry == "TILE") {
        launch.layout[offsetof(kernels::TileLayout, wide) / sizeof(kernels::u32)] =
            choice_ % 5 == 0 ? 1 : 0;
      }
    }
    return draft;
  }

  std::string arithmetic(const Problem& problem) const override {
    return planned_.arithmetic(problem);
  }

 private:
  tile::TileMethod planned_;
  std::uint64_t choice_;
};

// Choice 0 is the planner's own kernel.
GpuProgram program_for(const Task& task, const TestCase& tested, int arch, std::uint64_t choice) {
  GpuRequest request{.device = emulation::small_device(arch),
                     .workspace_limit = tested.workspace_limit,
                     .math = MathRequest::of(tested.math)};
  std::vector<Strategy> strategies = strategies_for(task, request, tested.strategy);
  bool has_tiles = false;
  for (Strategy& strategy : strategies) {
    const auto* tiles = dynamic_cast<const tile::TileMethod*>(strategy.method.get());
    if (tiles != nullptr && choice != 0) {
      strategy.method = std::make_shared<AnyTileKernel>(*tiles, choice);
      has_tiles = true;
    }
  }
  request.jit = choice % 2 == 0 && choice != 0 && !has_tiles;
  return with_existing_rank(has_tiles ? 0 : static_cast<int>(choice / 2 % 11), [&](int rank) {
    request.kernel_rank = rank;
    return write_program(task, strategies, request);
  });
}

Outcome emulate(int arch, const TestCase& tested, std::uint64_t choice) {
  const auto task = task_of(tested);
  return emulation::outcome_of(tested, *task, program_for(*task, tested, arch, choice));
}

Runner emulated(int arch, int case_percent) {
  return {"emulated_sm" + std::to_string(arch), false, case_percent,
          [arch](const TestCase& tested, std::uint64_t choice) {
            return emulate(arch, tested, choice);
          }};
}

}  // namespace

std::optional<Context> gpu_context() {
  static FakeGpu gpu;
  gpu.device = emulation::small_device(90);
  // So slow that every step of a network repays a compilation.
  gpu.device.clock_hz /= 100;
  gpu.device.dram_bytes_per_second /= 100;
  gpu.on_load = emulation::start_compiling;
  gpu.on_launch = [](const GpuProgram& program, const Call& call) {
    emulation::run_on_host(program, call, emulation::exact_kernel);
  };
  return gpu.context();
}

// sm_86 has the FP32 engine and little shared memory; sm_90 has the Hopper engine.
std::vector<Runner> runners() { return {emulated(90, 20), emulated(86, 8)}; }

}  // namespace einloom::test
