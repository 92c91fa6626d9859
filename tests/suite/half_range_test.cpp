// FP16 networks whose intermediates are too large to widen, and so have gauges.
#include "support/runner.hpp"

namespace einloom::test {
namespace {

struct HalfNetwork {
  const char* name;
  const char* subscripts;
  std::vector<Integers> shapes;
  Algorithm algorithm = Algorithm::Default;
  std::size_t memory_limit = kNoWorkspaceLimit;
};

void PrintTo(const HalfNetwork& network, std::ostream* stream) { *stream << network.name; }

class HalfRange : public testing::TestWithParam<HalfNetwork> {
 protected:
  using Values = std::vector<double>;

  static TensorDescriptor tensor(DataType type, std::size_t input) {
    return {type, GetParam().shapes[input]};
  }

  // The last two scales make up for the first two.
  static std::vector<Values> random_inputs(double scale) {
    Random random(1);
    std::normal_distribution<double> normal;
    std::vector<Values> inputs;
    const std::size_t count = GetParam().shapes.size();
    for (std::size_t i = 0; i < count; ++i) {
      const double late = count == 3 ? std::clamp(0.01 / (scale * scale), 1e-4, 1e4) : 0.05 / scale;
      Values& values = inputs.emplace_back(tensor(DataType::F16, i).element_count());
      for (double& value : values) {
        value = static_cast<float>(
            Float16(static_cast<float>(normal(random) * (i < 2 ? scale : late))));
      }
    }
    return inputs;
  }

  template <class Element>
  static Values evaluate(const Context& context, DataType type, const std::vector<Values>& inputs,
                         NetworkOptions options) {
    std::vector<TensorDescriptor> tensors;
    std::vector<Buffer> buffers;
    std::vector<const void*> pointers;
    for (const Values& values : inputs) {
      tensors.push_back(tensor(type, tensors.size()));
      std::vector<Element> elements(values.size());
      std::transform(values.begin(), values.end(), elements.begin(),
                     [](double value) { return Element(static_cast<float>(value)); });
      Buffer& buffer = buffers.emplace_back(context, elements.size() * sizeof(Element));
      buffer.copy_from_host(elements.data(), buffer.size());
      pointers.push_back(buffer.data());
    }
    const Expression expression(GetParam().subscripts);
    const TensorDescriptor result = expression.result(tensors);
    options.search = PathSearch::LeftToRight;
    const NetworkPlan plan(context, expression, tensors, result, options);
    EXPECT_LE(plan.required_workspace(), options.memory_limit);
    const auto poisoned = [&](std::size_t bytes) {
      Buffer buffer(context, bytes);
      buffer.copy_from_host(std::vector<unsigned char>(bytes, 0xFF).data(), bytes);
      return buffer;
    };
    const Buffer output = poisoned(result.element_count() * sizeof(Element));
    const Buffer workspace = poisoned(plan.required_workspace());
    plan.execute(pointers, output.data(), {workspace.data(), workspace.size()});
    std::vector<Element> elements(result.element_count());
    output.copy_to_host(elements.data(), output.size());
    Values values(elements.size());
    std::transform(elements.begin(), elements.end(), values.begin(), [](Element element) {
      return static_cast<std::conditional_t<sizeof(Element) == 2, float, double>>(element);
    });
    return values;
  }
};

TEST_P(HalfRange, IsKeptOnAGpu) {
  const std::optional<Context> context = gpu_context();
  if (!context) {
    GTEST_SKIP() << "needs a GPU";
  }
  const Context cpu(Backend::Cpu);
  NetworkOptions options{.preference = PlanPreference().set_algorithm(GetParam().algorithm),
                         .memory_limit = GetParam().memory_limit};
  for (const double scale : {200.0, 1.0, 1e-4}) {
    std::vector<Values> inputs = random_inputs(scale);
    options.preference.set_jit_mode(JitMode::None);
    const Values found = evaluate<Float16>(*context, DataType::F16, inputs, options);
    options.preference.set_jit_mode(JitMode::Default);
    EXPECT_TRUE(evaluate<Float16>(*context, DataType::F16, inputs, options) == found) << scale;
    const Values exact = evaluate<double>(cpu, DataType::F64, inputs, {});
    // The roundings of random terms add up as the root of their squares.
    for (Values& values : inputs) {
      std::transform(values.begin(), values.end(), values.begin(), [](double x) { return x * x; });
    }
    const Values squares = evaluate<double>(cpu, DataType::F64, inputs, {});
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      const double bound = 0x1p-8 * std::sqrt(squares[i]) + 0x1p-10 * std::abs(exact[i]) + 0x1p-24;
      wrong += std::abs(found[i] - exact[i]) <= bound ? 0 : 1;
    }
    EXPECT_EQ(wrong, 0) << "at the scale " << scale;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Producers, HalfRange,
    testing::Values(
        HalfNetwork{"tiles", "ab,bc,cd->ad", {{171, 40}, {40, 165}, {165, 168}}},
        HalfNetwork{"split_sum", "ab,bc,cd->ad", {{32, 2048}, {2048, 32}, {32, 4200}}},
        HalfNetwork{"stream", "ac,c,cd->ad", {{171, 165}, {165}, {165, 168}}},
        HalfNetwork{"early_sum", "acx,c,cd->ad", {{171, 165, 3}, {165}, {165, 168}}},
        HalfNetwork{
            "copies", "abx,bcx,cdx->xad", {{72, 24, 8}, {24, 88, 8}, {88, 88, 8}}, Algorithm::Ttgt},
        HalfNetwork{"two_gauges", "ab,bc,cd,de->ae", {{168, 8}, {8, 168}, {168, 168}, {168, 160}}},
        HalfNetwork{"small_end", "ab,bc,cd,d->a", {{168, 8}, {8, 168}, {168, 168}, {168}}},
        HalfNetwork{"slices",
                    "ab,bc,cd,ad->c",
                    {{168, 8}, {8, 168}, {168, 168}, {168, 168}},
                    Algorithm::Default,
                    90'000}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace einloom::test
