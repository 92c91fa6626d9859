// The library of commit 8f9ea0a wrote the fixture, on a driver that reported random times. It names
// kernels by their descriptions alone, and must never be changed.
#include <regex>

#include "host/fake_gpu.hpp"
#include "support/files.hpp"
#include "support/surroundings.hpp"

namespace einloom::test {
namespace {

struct TunedCase {
  const char* subscripts;
  std::vector<std::vector<std::int64_t>> shapes;  // the output's last
  DataType type;
  MathMode math = MathMode::Default;

  Operation operation() const {
    const Expression expression(subscripts);
    const auto tensor = [&](std::size_t i) { return TensorDescriptor(type, shapes[i]); };
    if (shapes.size() == 2) {
      return Reduction({tensor(0), expression.inputs()[0]}, {tensor(1), expression.output()});
    }
    return expression.contraction(tensor(0), tensor(1), tensor(2));
  }
};

std::vector<TunedCase> tuned_cases() {
  using enum DataType;
  return {{"ab,bc->ac", {{2048, 1024}, {1024, 2048}, {2048, 2048}}, F16},
          {"bda,dc->abc", {{312, 312, 312}, {312, 24}, {312, 312, 24}}, F16},
          {"ab,bc->ac", {{256, 16384}, {16384, 256}, {256, 256}}, F64},
          {"ab,bc->ac", {{4096, 4096}, {4096, 4096}, {4096, 4096}}, F32},
          {"abc,bd->adc", {{4096, 4, 1024}, {4, 4}, {4096, 4, 1024}}, C64},
          {"a,a->", {{1 << 20}, {1 << 20}, {}}, F64, MathMode::Pedantic},
          {"abc->b", {{301, 37, 1001}, {37}}, F32},
          {"abc->cab", {{96, 97, 256}, {256, 96, 97}}, F16}};
}

void expect_tuned_as_released(const Context& context, const std::string& released) {
  for (const TunedCase& tuned : tuned_cases()) {
    for (const JitMode jit : {JitMode::None, JitMode::Default}) {
      const Plan plan(context, tuned.operation(),
                      tuning().set_jit_mode(jit).set_math_mode(tuned.math));
      const std::string kernel = plan.candidates().at(plan.kernel_rank()).kernel;
      EXPECT_FALSE(plan.is_tuning()) << kernel;
      EXPECT_NE(released.find(R"("kernel":")" + kernel + '"'), std::string::npos) << kernel;
    }
  }
}

TEST(ReleasedTuning, IsKeptWhateverBecomesOfRanksAndDescriptions) {
  const std::string released = detail::read_file(EINLOOM_TEST_DATA "/tuning_of_8f9ea0a.json");
  const FakeGpu gpu;
  const ScratchFolder folder;
  const auto loaded = [&](const std::string& text) {
    detail::replace_file(folder / "plans.json",
                         std::regex_replace(text, std::regex(R"("rank":\d+)"), R"("rank":9)"));
    Context context = gpu.context();
    context.load_plan_cache(folder / "plans.json");
    return context;
  };
  const Context first = loaded(released);
  expect_tuned_as_released(first, released);

  first.save_plan_cache(folder / "saved.json");
  const std::string reworded =
      std::regex_replace(detail::read_file(folder / "saved.json"),
                         std::regex(R"("kernel":"[^"]*")"), R"("kernel":"other words")");
  expect_tuned_as_released(loaded(reworded), released);
}

}  // namespace
}  // namespace einloom::test
