#include <numeric>

#include "streaming/streamed_run.hpp"
#include "support/every_backend.hpp"
#include "support/seeds.hpp"
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

// Tensors with random layouts and values, and a plain loop over all labels.
struct RandomNetwork {
  std::vector<Labels> terms;
  Labels output;
  std::map<std::int32_t, std::int64_t> extents;
  std::vector<TestTensor> inputs;
  NetworkOptions options;

  RandomNetwork(Random& random, const std::vector<DataType>& types) {
    const auto below = [&](std::uint64_t limit) { return static_cast<int>(random() % limit); };
    const int label_count = 1 + below(6);
    for (int label = 0; label < label_count; ++label) {
      extents[label] = std::array{1, 2, 3, 4, 5, 7, 11}[below(label < 4 ? 7 : 3)];
    }
    terms.resize(1 + below(6));
    std::map<std::int32_t, std::int64_t> seen;
    for (Labels& term : terms) {
      Integers shape;
      const int broadcast = below(20);
      for (int rank = below(5); rank > 0; --rank) {
        const int label = term.emplace_back(below(label_count));
        shape.push_back(label == broadcast ? 1 : extents[label]);
        seen[label] = std::max(seen[label], shape.back());
      }
      const TensorDescriptor tensor = shuffled(types[below(types.size())], shape, random);
      inputs.emplace_back(Operand{tensor, term}, below(2)).randomize(random);
      options.conjugate.push_back(below(3) == 0);
    }
    extents = seen;
    for (const auto& [label, extent] : extents) {
      if (below(3) == 0) {
        output.push_back(label);
      }
    }
    std::shuffle(output.begin(), output.end(), random);
  }

  static TensorDescriptor shuffled(DataType type, const Integers& shape, Random& random) {
    std::vector<std::size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    Integers strides(shape.size());
    std::int64_t span = 1;
    for (const std::size_t mode : order) {
      strides[mode] = random() % 8 == 0 ? -span : span;
      span = span * shape[mode] + static_cast<std::int64_t>(random() % 2);
    }
    return {type, shape, strides};
  }

  std::vector<TensorDescriptor> tensors() const {
    std::vector<TensorDescriptor> all;
    all.reserve(inputs.size());
    for (const TestTensor& input : inputs) {
      all.push_back(input.operand.tensor);
    }
    return all;
  }

  // In row-major order: each element, and the sum of its terms' magnitudes.
  std::vector<std::pair<Exact, long double>> reference(std::size_t count) const {
    std::vector<std::pair<Exact, long double>> sums(count);
    std::int64_t term_count = 1;
    for (const auto& [label, extent] : extents) {
      term_count *= extent;
    }
    for (std::int64_t number = 0; number < term_count; ++number) {
      std::array<std::int64_t, 6> at{};
      std::int64_t rest = number;
      for (const auto& [label, extent] : extents) {
        at[label] = rest % extent;
        rest /= extent;
      }
      Exact product = 1;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const TensorDescriptor& tensor = inputs[i].operand.tensor;
        std::int64_t offset = 0;
        for (std::size_t mode = 0; mode < tensor.rank(); ++mode) {
          offset += at[terms[i][mode]] % tensor.extents()[mode] * tensor.strides()[mode];
        }
        const Exact factor = inputs[i].get(offset);
        product *= options.conjugate[i] ? std::conj(factor) : factor;
      }
      std::int64_t position = 0;
      for (const std::int32_t label : output) {
        position = position * extents.at(label) + at[label];
      }
      sums[position].first += product;
      sums[position].second += std::abs(product);
    }
    return sums;
  }
};

// With poison in the output and the workspace, and a guard behind the latter.
TestTensor run_share(const Context& context, const NetworkPlan& plan,
                     const std::vector<TestTensor>& inputs, TestTensor result, Share share) {
  constexpr std::size_t kGuard = 64;
  std::vector<Buffer> buffers;
  const auto upload = [&](const std::vector<unsigned char>& bytes) {
    buffers.emplace_back(context, bytes.size()).copy_from_host(bytes.data(), bytes.size());
    return static_cast<char*>(buffers.back().data());
  };
  std::vector<const void*> pointers;
  pointers.reserve(inputs.size());
  for (const TestTensor& input : inputs) {
    pointers.push_back(upload(input.storage) + input.origin);
  }
  std::vector<unsigned char> scratch(plan.required_workspace() + kGuard, 0xFF);
  const Workspace workspace{upload(scratch), plan.required_workspace()};
  plan.execute(pointers, upload(result.storage) + result.origin, workspace, nullptr, {}, share);
  buffers.back().copy_to_host(result.storage.data(), result.storage.size());
  buffers[inputs.size()].copy_to_host(scratch.data(), scratch.size());
  EXPECT_EQ(std::count(scratch.end() - kGuard, scratch.end(), 0xFF), kGuard);
  return result;
}

std::size_t bytes_named_by(const Error& error) {
  const std::string message = error.what();
  return std::stoul(message.substr(message.find("at least ") + 9));
}

class Networks : public EveryBackend {
 protected:
  void check(std::uint64_t seed, const std::vector<DataType>& types, long double rounding) const {
    Random random(seed);
    RandomNetwork network(random, types);
    const Expression expression(network.terms, network.output);
    const TensorDescriptor packed = expression.result(network.tensors());
    const DataType type = random() % 4 == 0 && types.size() > 1 ? DataType::C64 : packed.type();
    const TestTensor blank({RandomNetwork::shuffled(type, packed.extents(), random), {}}, 0, 32);
    NetworkOptions& options = network.options;
    options.search = static_cast<PathSearch>(random() % 5);
    options.min_slices = std::array{1, 1, 2, 5}[random() % 4];
    const auto make = [&] {
      return NetworkPlan(context, expression, network.tensors(), blank.operand.tensor, options);
    };
    options.memory_limit = make().intermediate_bytes() >> random() % 5;
    try {
      make();
    } catch (const Error& error) {
      ASSERT_EQ(error.status(), Status::InsufficientWorkspace) << error.what();
      ASSERT_GT(bytes_named_by(error), options.memory_limit);
      options.memory_limit = bytes_named_by(error);
    }
    const NetworkPlan plan = make();
    ASSERT_LE(plan.required_workspace(), options.memory_limit);

    std::vector<Exact> values(packed.element_count());
    for (Share share{0, options.min_slices}; share.index < share.count; ++share.index) {
      TestTensor part = run_share(context, plan, network.inputs, blank, share);
      const std::vector<Exact> added = part.values();
      std::transform(values.begin(), values.end(), added.begin(), values.begin(), std::plus<>());
      TestTensor expected = blank;
      expected.assign(std::vector<Exact>(values.size()));
      part.assign(std::vector<Exact>(values.size()));
      ASSERT_EQ(part.storage, expected.storage) << "a gap in the output was written";
    }
    const auto sums = network.reference(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_LE(std::abs(values[i] - sums[i].first), rounding * sums[i].second)
          << "element " << i << " of\n"
          << plan.explain();
    }
  }

  // Returns whether the operands had to be cut.
  bool check_from_host(std::uint64_t seed, const std::vector<DataType>& types,
                       long double rounding) const {
    Random random(seed);
    const RandomNetwork network(random, types);
    const Expression expression(network.terms, network.output);
    const TensorDescriptor packed = expression.result(network.tensors());
    const TestTensor blank({RandomNetwork::shuffled(packed.type(), packed.extents(), random), {}},
                           0, 32);
    std::vector<InputView> inputs;
    std::size_t bytes = packed.element_count() * size_of(packed.type());
    for (const TestTensor& input : network.inputs) {
      inputs.push_back({input.storage.data() + input.origin, input.operand.tensor});
      bytes += input.operand.tensor.element_count() * size_of(input.type());
    }
    NetworkOptions options = network.options;
    options.memory_limit = 1100 * (inputs.size() + 1) + random() % 1000;
    TestTensor result = blank;
    detail::streaming::run_streamed(context, expression, inputs,
                                    {result.storage.data() + result.origin, blank.operand.tensor},
                                    options, {}, {}, 0);
    const std::vector<Exact> values = result.values();
    const auto sums = network.reference(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      EXPECT_LE(std::abs(values[i] - sums[i].first), rounding * sums[i].second) << "element " << i;
    }
    TestTensor expected = blank;
    expected.assign(values);
    EXPECT_EQ(result.storage, expected.storage) << "a gap in the output was written";
    return bytes > options.memory_limit / 2;
  }
};

TEST_P(Networks, MatchAPlainLoopUnderEveryLimit) {
  on_all_cores(400, [&](std::uint64_t seed) { check(seed, {DataType::F64}, 0x1p-47L); });
}

TEST_P(Networks, MixTypes) {
  on_all_cores(300, [&](std::uint64_t seed) {
    check(seed + 1000, {DataType::F32, DataType::C64, DataType::F64, DataType::C128}, 0x1p-18L);
  });
}

TEST_P(Networks, RoundEachHalfStepOnce) {
  on_all_cores(200, [&](std::uint64_t seed) { check(seed + 2000, {DataType::BF16}, 0x1p-5L); });
}

TEST_P(Networks, TakeOperandsFromTheHostInChunks) {
  std::atomic<int> cut = 0;
  on_all_cores(600, [&](std::uint64_t seed) {
    cut += seed % 2 == 0 ? check_from_host(seed, {DataType::F32, DataType::C128}, 0x1p-18L)
                         : check_from_host(seed, {DataType::BF16}, 0x1p-5L);
  });
  EXPECT_GT(cut, 0);
}

TEST_P(Networks, MoveLargeStridedOperandsOnSeveralLanes) {
  constexpr std::int64_t kRows = 3001;
  constexpr std::int64_t kColumns = 2003;
  std::vector<std::int32_t> from(kRows * (kColumns + 5));
  std::ranges::generate(from, std::mt19937(1));
  for (const std::size_t limit : {std::size_t{0}, kNoWorkspaceLimit}) {
    std::vector<std::int32_t> to(kColumns * (kRows + 1), -1);
    einsum_from_host(context, Expression("ab->ba"),
                     {{from.data(), {DataType::I32, {kRows, kColumns}, {kColumns + 5, 1}}}},
                     {to.data(), {DataType::I32, {kColumns, kRows}, {kRows + 1, 1}}},
                     {.memory_limit = limit});
    for (std::int64_t i = 0; i < std::ssize(to); ++i) {
      const std::int64_t row = i % (kRows + 1);
      ASSERT_EQ(to[i], row == kRows ? -1 : from[row * (kColumns + 5) + i / (kRows + 1)]) << i;
    }
  }
}

TEST_P(Networks, GiveZerosForAnEmptySumWhateverTheOtherInputsHold) {
  const std::vector inputs = {TestTensor(dense("ab", {2, 0})), TestTensor(dense("bc", {0, 3})),
                              TestTensor(dense("cd", {3, 2}))};
  const TestTensor blank(dense("ad", {2, 2}));
  const NetworkPlan plan(
      context, Expression("ab,bc,cd"),
      {inputs[0].operand.tensor, inputs[1].operand.tensor, inputs[2].operand.tensor},
      blank.operand.tensor);
  EXPECT_EQ(run_share(context, plan, inputs, blank, {}).values(), std::vector<Exact>(4));
}

EINLOOM_TEST_ON_EVERY_BACKEND(Networks);

NetworkPlan chain_plan(std::int64_t extent, const NetworkOptions& options) {
  const TensorDescriptor matrix(DataType::F64, {extent, extent});
  return {Context(Backend::Cpu), Expression("ab,bc,cd,de"), {4, matrix}, matrix, options};
}

TEST(NetworkPlan, RefusesBadArgumentsBeforeItWrites) {
  const NetworkPlan plan = chain_plan(4, {});
  std::vector<double> input(16, 1);
  std::vector<double> output(16, 7);
  const Buffer scratch(Context(Backend::Cpu), plan.required_workspace());
  const auto refuses = [&](Status status, const char* text, std::vector<const void*> inputs,
                           std::size_t bytes) {
    return throws(status, text, [&] {
      plan.execute(inputs, output.data(), {scratch.data(), bytes});
    });
  };
  const void* good = input.data();
  EXPECT_TRUE(refuses(kInvalid, "has 4 inputs", {good}, scratch.size()));
  EXPECT_TRUE(refuses(kInvalid, "input 4 is null", {good, good, good, nullptr}, scratch.size()));
  EXPECT_TRUE(refuses(kInvalid, "output overlaps input 1", {output.data(), good, good, good},
                      scratch.size()));
  EXPECT_TRUE(refuses(Status::InsufficientWorkspace, "was given 8", {good, good, good, good}, 8));
  EXPECT_EQ(output, std::vector<double>(16, 7));
}

TEST(NetworkPlan, RunsWhatNoCutTouchesOnce) {
  const std::vector<TensorDescriptor> inputs = {{DataType::F64, {4096, 8}},
                                                {DataType::F64, {8, 8}},
                                                {DataType::F64, {8, 8}},
                                                {DataType::F64, {8, 8}}};
  const Expression expression("ab,bc,cd,de");
  const auto plan = [&](std::size_t limit) {
    return NetworkPlan(Context(Backend::Cpu), expression, inputs, expression.result(inputs),
                       {.path = Path{{0, 1}, {0, 1}, {0, 1}}, .memory_limit = limit});
  };
  EXPECT_GT(plan(20'000).slice_count(), 8);
  EXPECT_EQ(plan(20'000).flops(), plan(kNoWorkspaceLimit).flops());
}

TEST(NetworkPlan, LeavesALongSumTheScratchToSplit) {
  const TensorDescriptor vector(DataType::F32, {1 << 16});
  const NetworkPlan plan(Context(Backend::Cpu), Expression("a,b,a,b->"), {4, vector},
                         {DataType::F32, {}},
                         {.preference = PlanPreference().set_gpu_arch(90),
                          .path = Path{{0, 1}, {0, 1}, {0, 1}},
                          .memory_limit = 1 << 28});
  EXPECT_NE(plan.steps().back().plan.kernel().find("splits"), std::string::npos) << plan.explain();
}

TEST(NetworkPlan, StopsWhenTheProgressCallbackThrows) {
  const NetworkPlan plan = chain_plan(512, {.memory_limit = 64});
  const std::vector<double> input(std::size_t{512} * 512);
  std::vector<double> output(input.size());
  const Buffer scratch(Context(Backend::Cpu), plan.required_workspace());
  const Progress stop = [&](std::uint64_t done, std::uint64_t slices) {
    EXPECT_LT(done, slices);
    throw std::range_error("stop");
  };
  EXPECT_THROW(plan.execute(std::vector<const void*>(4, input.data()), output.data(),
                            {scratch.data(), scratch.size()}, nullptr, stop),
               std::range_error);
}

}  // namespace
}  // namespace einloom::test
