#include <semaphore>

#include "host/fake_gpu.hpp"
#include "support/fail.hpp"
#include "support/surroundings.hpp"

namespace einloom::test {
namespace {

class Takeover : public testing::Test {
 protected:
  void SetUp() override {
    gpu.on_load = [this](const detail::GpuProgram& program) {
      if (program.steps.front().jit) {
        ++compilations;
        compile();
      }
    };
  }

  void multiply(std::int64_t extent, int times, JitMode jit = JitMode::Default) {
    const TensorDescriptor matrix(DataType::F64, {extent, extent});
    for (int i = 0; i < times; ++i) {
      einsum(context, "ab,bc->ac", {{fake_address(0), matrix}, {fake_address(1), matrix}},
             {fake_address(2), matrix}, PlanPreference().set_jit_mode(jit));
    }
  }

  // A thread waits for its compilation when it ends.
  static void until_compiled(const std::function<void()>& work) {
    on_threads(1, [&](int) { work(); });
  }

  std::ptrdiff_t specialized_launches() {
    const std::vector<std::string> kernels = gpu.launched();
    return std::count_if(kernels.begin(), kernels.end(), [](const std::string& kernel) {
      return kernel.find("jit") != std::string::npos;
    });
  }

  FakeGpu gpu;
  Context context = gpu.context();
  std::function<void()> compile = [] {};
  std::atomic<int> compilations = 0;
};

TEST_F(Takeover, HoldsUpNoCall) {
  std::binary_semaphore may_finish(0);
  compile = [&] { may_finish.acquire(); };
  until_compiled([&] {
    multiply(4096, 200);
    may_finish.release();
  });
  EXPECT_EQ(specialized_launches(), 0);
  multiply(4096, 5);
  EXPECT_EQ(specialized_launches(), 5);
  EXPECT_EQ(compilations, 1);
}

TEST_F(Takeover, NeedsTheJitAndEnoughWorkToRepayIt) {
  until_compiled([&] {
    multiply(32, 200);
    multiply(16384, 2);
    multiply(4096, 200, JitMode::None);
  });
  EXPECT_EQ(compilations, 0);
}

TEST_F(Takeover, ThatFailsIsNotTriedAgain) {
  LogRecord log;
  compile = [] { detail::fail(Status::NotSupported, "no compiler"); };
  until_compiled([&] { multiply(4096, 200); });
  until_compiled([&] { multiply(4096, 200); });
  EXPECT_EQ(specialized_launches(), 0);
  EXPECT_EQ(log.count("built-in kernels stay in use: no compiler"), 1);
}

TEST_F(Takeover, ServesSixteenThreads) {
  on_threads(16, [&](int) { multiply(4096, 20); });
  EXPECT_EQ(gpu.launched().size(), 320);
  multiply(4096, 1);
  EXPECT_EQ(specialized_launches(), 1);
}

}  // namespace
}  // namespace einloom::test
