#include "host/fake_gpu.hpp"
#include "support/surroundings.hpp"

namespace einloom::test {
namespace {

TEST(Log, HasWhatItsLevelAsksFor) {
  const FakeGpu gpu;
  for (const LogLevel level :
       {LogLevel::Off, LogLevel::Error, LogLevel::Warning, LogLevel::Info, LogLevel::Trace}) {
    LogRecord log(level);
    const Plan plan(gpu.context(), square_product(64));
    execute(plan);
    EXPECT_THROW(plan.permute(1, nullptr, nullptr), Error);
    EXPECT_EQ(log.count("not by permute()"), level >= LogLevel::Error ? 1 : 0);
    EXPECT_EQ(log.count("planned"), level >= LogLevel::Info ? 1 : 0);
    EXPECT_EQ(log.count("executing"), level >= LogLevel::Trace ? 1 : 0);
  }
}

TEST(Log, CallbackMayUseTheLibraryAndThrow) {
  const FakeGpu gpu;
  const Context context = gpu.context();
  int calls = 0;
  set_logging(LogLevel::Trace, [&](LogLevel, std::string_view) {
    ++calls;
    execute(Plan(context, square_product(32)));
    throw std::runtime_error("ignored");
  });
  on_threads(16, [&](int thread) { execute(Plan(context, square_product(64 + thread))); });
  set_logging(LogLevel::Off);
  EXPECT_EQ(calls, 32);
}

}  // namespace
}  // namespace einloom::test
