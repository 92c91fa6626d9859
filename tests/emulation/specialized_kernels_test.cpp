// With its layout as a constant, a JIT kernel takes other branches than a built-in one does.
#include "emulation/host_jit.hpp"
#include "support/random_case.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

using namespace detail;

// A case whose JIT plan has a kernel with all of these words in its description.
struct Sample {
  std::vector<std::string> words;
  Flavour flavour;
  Form form = Form::Contraction;
  std::uint64_t strategy = 0;
  int arch = 90;
  bool has_open_sizes = false;
};

struct Prepared {
  TestCase tested;
  GpuProgram builtin;
  GpuProgram specialized;
};

std::optional<Prepared> prepared_if_suitable(const Sample& sample, std::uint64_t seed) {
  TestCase tested = random_case(sample.flavour, seed, sample.form);
  const auto task = task_of(tested);
  if (task->pieces.size() != 1 || tested.d.operand.tensor.element_count() < 16) {
    return std::nullopt;
  }
  GpuRequest request{.device = emulation::small_device(sample.arch),
                     .workspace_limit = tested.workspace_limit};
  const std::vector<Strategy> strategies = strategies_for(*task, request, sample.strategy);
  const GpuProgram builtin = write_program(*task, strategies, request);
  request.jit = true;
  const GpuProgram specialized = sample.has_open_sizes ? builtin.with_structure_kernel()
                                                       : write_program(*task, strategies, request);
  const std::string description =
      concat(specialized.kernel, ' ', specialized.arithmetic, ' ', tested.a.type());
  // Another call would leave the JIT kernel out.
  const bool is_aligned =
      (specialized.steps[0].kind_of(host_call(tested, *task, tested.d)) & kAlignedCalls) != 0;
  const auto is_in = [&](const std::string& word) {
    return description.find(word) != std::string::npos;
  };
  if (!is_aligned || !std::ranges::all_of(sample.words, is_in)) {
    return std::nullopt;
  }
  return Prepared{std::move(tested), builtin, specialized};
}

Prepared prepare(const Sample& sample) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    if (std::optional<Prepared> prepared = prepared_if_suitable(sample, seed)) {
      return std::move(*prepared);
    }
  }
  throw std::runtime_error("no random case has " + testing::PrintToString(sample.words));
}

void expect_right(const std::vector<Sample>& samples) {
  std::vector<Prepared> cases;
  for (const Sample& sample : samples) {
    emulation::start_compiling(cases.emplace_back(prepare(sample)).specialized);
  }
  for (const auto& [tested, builtin, specialized] : cases) {
    SCOPED_TRACE(tested.describe() + specialized.kernel);
    const auto task = task_of(tested);
    int specialized_launches = 0;
    const Outcome outcome =
        emulation::outcome_of(tested, *task, specialized, [&](const KernelSpec& spec) {
          specialized_launches += spec.is_specialized() ? 1 : 0;
          return emulation::exact_kernel(spec);
        });
    EXPECT_GT(specialized_launches, 0);
    EXPECT_TRUE(matches_reference(tested, outcome.d));
    EXPECT_TRUE(outcome.d.storage == emulation::outcome_of(tested, *task, builtin).d.storage)
        << "the built-in kernels give other bits";
  }
}

TEST(SpecializedKernels, MultiplyTiles) {
  constexpr Form kProduct = Form::Contraction;
  expect_right({{{"hopper", "tma"}, Flavour::Matrices, kProduct, kTileInPlace},
                {{"hopper", "async"}, Flavour::Tiled, kProduct, kTileInPlace},
                {{"gather", "regs", "16-bit"}, Flavour::Odd, kProduct, kTileInPlace},
                {{"stagings="}, Flavour::Tiled, kProduct, kTileInPlace},
                {{"-once", "fp64"}, Flavour::Tiled, kProduct, kTileInPlace},
                {{"c128", "*"}, Flavour::Tiled, kProduct, kTileInPlace},
                {{"splits=", "f64"}, Flavour::LongSum, kProduct, kTileInPlace},
                {{"fused", "f32"}, Flavour::Tiled, kProduct, kTileInPlace, 86}});
}

TEST(SpecializedKernels, MultiplyTilesOfOpenSizes) {
  constexpr Form kProduct = Form::Contraction;
  expect_right({{{"hopper", "tma"}, Flavour::Matrices, kProduct, kTileInPlace, 90, true},
                {{"f64", "*"}, Flavour::Tiled, kProduct, kTileInPlace, 90, true},
                {{"splits=", "c64"}, Flavour::LongSum, kProduct, kTileInPlace, 90, true}});
}

TEST(SpecializedKernels, SumAndCopySmallTensors) {
  expect_right({{{"small", "parts="}, Flavour::Odd, Form::Contraction, kSmall + 24},
                {{"small"}, Flavour::Odd, Form::Permutation, kSmall}});
}

TEST(SpecializedKernels, StreamAndReduce) {
  expect_right({{{"stream", "f64"}, Flavour::Qubits, Form::Contraction, kStreamed},
                {{"stream", "f16"}, Flavour::Tiled, Form::Contraction, kStreamed},
                {{"c64"}, Flavour::Odd, Form::Contraction, kStreamed},
                {{"reduce", "splits="}, Flavour::LongSum, Form::Reduction, kStreamed}});
}

TEST(SpecializedKernels, Map) {
  expect_right({{{"store="}, Flavour::Tiled, Form::Permutation, kStreamed},
                {{"f32"}, Flavour::Odd, Form::Permutation, kStreamed},
                {{"c64"}, Flavour::Qubits, Form::Binary, kStreamed},
                {{"f64"}, Flavour::Tiled, Form::Ternary, kStreamed}});
}

}  // namespace
}  // namespace einloom::test
