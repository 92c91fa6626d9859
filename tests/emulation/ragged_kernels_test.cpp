// Block-sparse plans for a GPU, with their kernels on the host.
#include <set>

#include "emulation/block.hpp"
#include "emulation/host_launcher.hpp"
#include "host/fake_gpu.hpp"
#include "support/block_case.hpp"
#include "support/seeds.hpp"

namespace einloom::test {
namespace {

class EmulatedGpu final : public FakeGpu {
 public:
  mutable int launches = 0;

  detail::cuda::Starter starter(const detail::KernelSpec& spec) const override {
    return [this, kernel = emulation::host_ragged_kernel(spec)](
               const detail::cuda::Grid& grid, Stream /*stream*/, const void* parameter) {
      ASSERT_NE(kernel, nullptr);
      ASSERT_LE(grid.shared_bytes, device.shared_bytes_per_sm - detail::kReservedSharedBytes);
      ++launches;
      for (unsigned block = 0; block < grid.blocks; ++block) {
        emulation::run_block({block, grid.blocks, grid.threads, grid.shared_bytes},
                             [&] { kernel(parameter, {}, {}); });
      }
    };
  }
};

TEST(RaggedKernels, MatchADenseLoop) {
  std::mutex mutex;
  std::set<std::string> seen;
  on_all_cores(420 * test_percent() / 100, [&](std::uint64_t seed) {
    const auto engine = static_cast<RaggedEngine>(seed % 3);
    EmulatedGpu gpu;
    if (seed % 4 != 1) {
      gpu.device =
          emulation::small_device(seed % 4 == 0 && engine != RaggedEngine::LargeTiles ? 89 : 90);
    }
    const std::string plan =
        check_block_case(gpu.context(), seed, seed % 7 < 2 ? 1e6 : 3e4, engine);
    EXPECT_LE(gpu.launches, 2 * (std::count(plan.begin(), plan.end(), '\n') - 1));
    const std::lock_guard lock(mutex);
    for (const char* name : {"lists", "small tiles", "large tiles"}) {
      if (const std::size_t at = plan.rfind(name); at != std::string::npos) {
        seen.insert(name +
                    std::string(plan.find("split", at) != std::string::npos ? ", split" : ""));
      }
    }
  });
  EXPECT_TRUE(test_percent() < 100 || seen.size() == 6) << testing::PrintToString(seen);
}

}  // namespace
}  // namespace einloom::test
