#include <set>

#include "host/fake_gpu.hpp"
#include "support/surroundings.hpp"

namespace einloom::test {
namespace {

std::size_t distinct(const std::vector<std::string>& kernels) {
  return std::set(kernels.begin(), kernels.end()).size();
}

TEST(Tuning, LaunchesOncePerExecutionAndKeepsTheFastest) {
  FakeGpu gpu;
  const Plan plan(gpu.context(), square_product(512), tuning().set_incremental_count(3));
  favour(gpu, plan, 2);
  EXPECT_TRUE(plan.is_tuning());
  EXPECT_TRUE(gpu.launched().empty());

  execute(plan, 9, 1, 1);
  const std::vector<std::string> tried = gpu.launched();
  EXPECT_EQ(tried.size(), 9);
  EXPECT_EQ(distinct(tried), 3);
  EXPECT_FALSE(plan.is_tuning());
  EXPECT_EQ(plan.kernel_rank(), 2);
  const std::vector<KernelCandidate> candidates = plan.candidates();
  EXPECT_EQ(candidates[0].measured_seconds, 2.0);
  EXPECT_EQ(candidates[2].measured_seconds, 1.0);
  EXPECT_FALSE(candidates.at(3).measured_seconds);
  EXPECT_NE(plan.explain().find("tuning: done"), std::string::npos);

  execute(plan, 2);
  EXPECT_EQ(gpu.launched(), std::vector(2, tried[2]));
  EXPECT_EQ(gpu.timings, 9);
}

TEST(Tuning, ALuckyRunDoesNotWinTheRunOff) {
  FakeGpu gpu;
  const Plan plan(gpu.context(), square_product(512), tuning().set_incremental_count(2));
  gpu.duration = [is_first = true,
                  steady = plan.candidates().at(1).kernel](const std::string& kernel) mutable {
    return kernel == steady ? 1.0 : (std::exchange(is_first, false) ? 0.95 : 1.1);
  };
  execute(plan, 6);
  EXPECT_FALSE(plan.is_tuning());
  EXPECT_EQ(plan.kernel_rank(), 0);
  execute(plan, 100);
  EXPECT_EQ(plan.kernel_rank(), 1);
  EXPECT_EQ(gpu.timings, 22);
}

TEST(Tuning, StartsAtTheKernelRankAndStopsAtTheLastCandidate) {
  FakeGpu gpu;
  const Contraction product = square_product(512);
  const auto last =
      static_cast<int>(Plan(gpu.context(), product, tuning()).candidates().size()) - 1;
  const Plan plan(gpu.context(), product, tuning().set_kernel_rank(last - 1));
  favour(gpu, plan, last);
  execute(plan, 20);
  EXPECT_EQ(distinct(gpu.launched()), 2);
  EXPECT_EQ(plan.kernel_rank(), last);
}

TEST(Tuning, DoesNotWaitForAStreamThatIsBehind) {
  FakeGpu gpu;
  gpu.is_stalled = true;
  const Plan plan(gpu.context(), square_product(512), tuning());
  favour(gpu, plan, 1);
  execute(plan, 100);
  EXPECT_EQ(gpu.launched().size(), 100);
  EXPECT_TRUE(plan.is_tuning());
  gpu.is_stalled = false;
  EXPECT_FALSE(plan.is_tuning());
  EXPECT_EQ(plan.kernel_rank(), 1);
}

TEST(Tuning, TimesNeitherCapturesNorCallsWithoutAProduct) {
  FakeGpu gpu;
  const Plan plan(gpu.context(), square_product(512), tuning());
  execute(plan, 20, 0, 2);
  gpu.captures = true;
  execute(plan, 20);
  EXPECT_EQ(gpu.timings, 0);
  EXPECT_EQ(distinct(gpu.launched()), 1);
  EXPECT_TRUE(plan.is_tuning());
}

TEST(Tuning, ComparesCallsThatReadCOnlyWithEachOther) {
  FakeGpu gpu;
  const Plan plan(gpu.context(), square_product(512), tuning().set_incremental_count(2));
  favour(gpu, plan, 1);
  bool reads_c = false;
  gpu.duration = [&, plain = gpu.duration](const std::string& kernel) {
    return plain(kernel) + (reads_c ? 10 : 0);
  };
  for (int i = 0; i < 20; ++i) {
    reads_c = i % 2 == 1;
    execute(plan, 1, 1, reads_c ? 1 : 0);
  }
  EXPECT_FALSE(plan.is_tuning());
  EXPECT_EQ(plan.kernel_rank(), 1);
}

TEST(Tuning, GoesOnAcrossPlansUnlessTheCacheIsBypassed) {
  FakeGpu gpu;
  const Context context = gpu.context();
  for (const CacheMode mode : {CacheMode::Pedantic, CacheMode::None}) {
    const auto plan = [&] {
      return Plan(context, square_product(512), tuning().set_cache_mode(mode));
    };
    for (int i = 0; i < 12; ++i) {
      execute(plan());
    }
    EXPECT_EQ(plan().is_tuning(), mode == CacheMode::None);
  }
}

TEST(Tuning, EndsUnderSixteenThreads) {
  FakeGpu gpu;
  const Context context = gpu.context();
  const Plan plan(context, square_product(512), tuning());
  favour(gpu, plan, 3);
  on_threads(16, [&](int) {
    for (int i = 0; i < 50; ++i) {
      const Plan same(context, square_product(512), tuning());
      execute(same);
      EXPECT_FALSE(same.kernel().empty());
    }
  });
  EXPECT_EQ(gpu.launched().size(), 800);
  execute(plan, 12);
  EXPECT_EQ(gpu.timings, 12);
  EXPECT_EQ(plan.kernel_rank(), 3);
}

}  // namespace
}  // namespace einloom::test
