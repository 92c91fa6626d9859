#include <semaphore>
#include <set>
#include <thread>

#include "host/fake_gpu.hpp"
#include "support/fail.hpp"
#include "support/surroundings.hpp"

namespace einloom::test {
namespace {

constexpr int kRace = 24;  // executions that settle which of two kernels is faster

class Takeover : public testing::Test {
 protected:
  void SetUp() override {
    gpu.on_load = [this](const detail::GpuProgram& program) {
      if (program.steps.front().is_specialized()) {
        ++compilations;
        compile();
      }
    };
    let_compiled_kernels_take(0.5);
  }

  void let_compiled_kernels_take(double share) {
    gpu.duration = [share](const std::string& kernel) {
      return kernel.starts_with("jit") ? share : 1.0;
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
  multiply(4096, kRace);
  gpu.launched();
  multiply(4096, 5);
  EXPECT_EQ(specialized_launches(), 5);
  EXPECT_EQ(compilations, 1);
}

TEST_F(Takeover, KeepsTheBuiltInKernelIfThatIsFaster) {
  for (const auto& [extent, share] : {std::pair(4096, 1.6), std::pair(8192, 1.02)}) {
    let_compiled_kernels_take(share);
    until_compiled([&, extent = extent] { multiply(extent, 200); });
    until_compiled([&, extent = extent] { multiply(extent, 200); });
    multiply(extent, kRace);
    EXPECT_GT(specialized_launches(), 0);
    multiply(extent, 50);
    EXPECT_EQ(specialized_launches(), 0);
  }
}

TEST_F(Takeover, CompilesOneKernelForExtentsThatDrift) {
  std::set<detail::KernelSpec> kernels;
  std::mutex mutex;
  gpu.on_load = [&](const detail::GpuProgram& program) {
    const std::lock_guard lock(mutex);
    if (const detail::KernelSpec& kernel = program.steps[0].launches[0].kernel;
        kernel.is_specialized()) {
      EXPECT_TRUE(kernel.has_open_sizes);
      kernels.insert(kernel);
    }
  };
  const auto drift = [&](std::int64_t first, std::int64_t count) {
    const TensorDescriptor matrix(DataType::F64, {4096, 4096});
    for (std::int64_t extent = first; extent < first + 2 * count; extent += 2) {
      const TensorDescriptor tall(DataType::F64, {extent, 4096});
      einsum(context, "ab,bc->ac", {{fake_address(0), tall}, {fake_address(1), matrix}},
             {fake_address(2), tall}, PlanPreference().set_jit_mode(JitMode::Default));
    }
  };
  until_compiled([&] { drift(40000, 20); });
  drift(40040, kRace);
  gpu.launched();
  drift(40000 - 20, 10);
  EXPECT_EQ(specialized_launches(), 10);
  EXPECT_EQ(kernels.size(), 1);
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

TEST_F(Takeover, NeedsNoCacheAndPlansOnce) {
  std::atomic<int> loads = 0;
  gpu.on_load = [&](const detail::GpuProgram&) { ++loads; };
  const TensorDescriptor matrix(DataType::F64, {4096, 4096});
  for (const CacheMode mode : {CacheMode::None, CacheMode::Pedantic}) {
    context.resize_plan_cache(0);
    const NetworkPlan plan(
        context, Expression("ab,bc->ac"), {matrix, matrix}, matrix,
        {.preference = PlanPreference().set_jit_mode(JitMode::Default).set_cache_mode(mode),
         .compiles_in_background = true});
    const auto run = [&](int times) {
      for (int i = 0; i < times; ++i) {
        plan.execute(std::array<const void*, 2>{fake_address(0), fake_address(1)}, fake_address(2));
      }
    };
    until_compiled([&] { run(200); });
    run(kRace);
    gpu.launched();
    run(5);
    EXPECT_EQ(specialized_launches(), 5);
    EXPECT_EQ(loads.exchange(0), 2);
  }
}

TEST_F(Takeover, EndsBeforeTheProgramDoes) {
  const auto exit_while_compiling = [this] {
    static std::atomic<bool> has_begun = false;
    static std::atomic<bool> has_ended = false;
    compile = [] {
      has_begun = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
      has_ended = true;
    };
    std::thread([this] { multiply(4096, 200); }).detach();
    while (!has_begun) {
      std::this_thread::yield();
    }
    // As the destructor of one of the compiler's static objects would.
    std::atexit([] { std::_Exit(has_ended ? 0 : 1); });
    std::exit(2);  // NOLINT(concurrency-mt-unsafe)
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_while_compiling(), testing::ExitedWithCode(0), "");
}

TEST_F(Takeover, ServesSixteenThreads) {
  on_threads(16, [&](int) { multiply(4096, 20); });
  EXPECT_EQ(gpu.launched().size(), 320);
  multiply(4096, kRace);
  gpu.launched();
  multiply(4096, 1);
  EXPECT_EQ(specialized_launches(), 1);
}

}  // namespace
}  // namespace einloom::test
