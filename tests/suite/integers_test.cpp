// Networks with integer and bool tensors, on the CPU and on a real or emulated GPU.
#include <bit>
#include <cstring>
#include <map>
#include <numeric>

#include "support/runner.hpp"

namespace einloom::test {
namespace {

using Word = std::uint64_t;

// Row-major, but for one mode that may be broadcast. A floating tensor holds small whole numbers.
struct Whole {
  TensorDescriptor tensor;
  std::vector<unsigned char> bytes;

  Whole(DataType type, const Integers& shape, Random& random, bool may_broadcast, bool is_small)
      : tensor(type, shape), bytes(tensor.element_count() * size_of(type)) {
    for (std::int64_t i = 0; i < tensor.element_count(); ++i) {
      const auto small =
          static_cast<std::int64_t>(random() % 3) - (traits_of(type).is_signed ? 1 : 0);
      const Word word = is_small || random() % 2 == 0 ? small : random();
      const std::array<double, 2> wide = {static_cast<double>(small), 0};
      const auto single = static_cast<float>(small);
      const void* source = &word;
      if (!traits_of(type).is_integer) {
        source = type == DataType::F32 ? static_cast<const void*>(&single) : wide.data();
      }
      std::memcpy(&bytes[i * size_of(type)], source, size_of(type));
    }
    if (may_broadcast && !shape.empty() && random() % 4 == 0) {
      Integers strides = tensor.strides();
      strides[random() % shape.size()] = 0;
      tensor = {type, shape, strides};
    }
  }

  Word at(std::int64_t offset, bool as_truth) const {
    const DataTypeTraits& traits = traits_of(tensor.type());
    Word word = 0;
    std::memcpy(&word, &bytes[offset * traits.bytes], std::min(traits.bytes, 8U));
    if (!traits.is_integer) {
      return static_cast<std::int64_t>(traits.bytes == 4
                                           ? std::bit_cast<float>(static_cast<std::uint32_t>(word))
                                           : std::bit_cast<double>(word));
    }
    const int unused = 64 - 8 * static_cast<int>(traits.bytes);
    return as_truth || traits.type == DataType::Bool
               ? Word{word != 0}
               : (traits.is_signed ? static_cast<std::int64_t>(word << unused) >> unused : word);
  }
};

std::vector<Word> sums_by_loop(const Expression& expression, const std::vector<Whole>& inputs,
                               const Whole& output) {
  std::map<std::int32_t, std::int64_t> extents;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (std::size_t mode = 0; mode < inputs[i].tensor.rank(); ++mode) {
      extents[expression.inputs()[i][mode]] = inputs[i].tensor.extents()[mode];
    }
  }
  std::array<std::int64_t, 128> position{};
  const auto offset = [&](const Labels& labels, const Whole& of) {
    return std::inner_product(
        labels.begin(), labels.end(), of.tensor.strides().begin(), std::int64_t{0}, std::plus(),
        [&](std::int32_t label, std::int64_t stride) { return position[label] * stride; });
  };
  std::vector<Word> sums(output.tensor.element_count());
  for (auto digit = extents.begin(); digit != extents.end();) {
    Word product = 1;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      product *= inputs[i].at(offset(expression.inputs()[i], inputs[i]),
                              output.tensor.type() == DataType::Bool);
    }
    sums[offset(expression.output(), output)] += product;
    for (digit = extents.begin();
         digit != extents.end() && ++position[digit->first] == digit->second; ++digit) {
      position[digit->first] = 0;
    }
  }
  return sums;
}

struct IntegerCase {
  const char* subscripts;
  std::vector<Integers> shapes;
};

const std::vector<IntegerCase> kIntegerCases = {
    {"ab->ba", {{19, 31}}},
    {"aa->", {{9, 9}}},
    {"ab->a", {{3, 2100}}},
    {"ab->b", {{4500, 3}}},
    {"a,a->", {{9001}, {9001}}},
    {"ab,b->ab", {{40, 9}, {9}}},
    {"ab,bc->ca", {{17, 23}, {23, 21}}},
    {"abc,cb->a", {{300, 5, 2}, {2, 5}}},
    {"ab,cd->ac", {{17, 16}, {18, 15}}},
    {"ab,bc,cd,d->a", {{7, 12}, {12, 11}, {11, 10}, {10}}},
};

void check_integers(const Context& context, const IntegerCase& tested, Random& random) {
  constexpr std::array kFloating = {DataType::F32, DataType::F64, DataType::C128};
  const auto any_integer = [&] { return kIntegerTypes[random() % kIntegerTypes.size()].type; };
  const DataType type = random() % 3 == 0 ? kFloating[random() % 3] : any_integer();
  const DataTypeTraits& traits = traits_of(type);
  std::vector<Whole> inputs;
  std::vector<TensorDescriptor> tensors;
  std::vector<Buffer> buffers;
  std::vector<const void*> pointers;
  const auto uploaded = [&](const std::vector<unsigned char>& bytes) {
    buffers.emplace_back(context, bytes.size()).copy_from_host(bytes.data(), bytes.size());
    return buffers.back().data();
  };
  for (const Integers& shape : tested.shapes) {
    inputs.emplace_back(random() % 3 == 0 ? type : any_integer(), shape, random, true,
                        !traits.is_integer);
    tensors.push_back(inputs.back().tensor);
    pointers.push_back(uploaded(inputs.back().bytes));
  }
  const Expression expression(tested.subscripts);
  const Whole before(type, expression.result(tensors).extents(), random, false, !traits.is_integer);
  NetworkOptions options{.memory_limit = random() % 3 == 0 ? 1024 : kNoWorkspaceLimit};
  options.preference.set_math_mode(random() % 4 == 0 ? MathMode::Pedantic : MathMode::Default);
  const NetworkPlan plan(context, expression, tensors, before.tensor, options);
  SCOPED_TRACE(plan.explain() + " into " + to_string(type));
  ASSERT_LE(plan.required_workspace(), options.memory_limit);

  const int alpha = std::array{1, 1, 1, 3, 0}[random() % 5];
  const int beta = std::array{0, 0, 1, type == DataType::Bool ? 1 : -2}[random() % 4];
  const Workspace workspace{uploaded(std::vector<unsigned char>(plan.required_workspace(), 0xFF)),
                            plan.required_workspace()};
  plan.update(alpha, pointers, beta, uploaded(before.bytes), workspace);
  Whole after = before;
  buffers.back().copy_to_host(after.bytes.data(), after.bytes.size());
  const std::vector<Word> sums = sums_by_loop(expression, inputs, before);
  const Word mask = traits.is_integer ? ~Word{0} >> (64 - 8 * traits.bytes) : ~Word{0};
  for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
    const Word exact = alpha * sums[i] + beta * before.at(i, false);
    ASSERT_EQ(after.at(i, false) & mask, (type == DataType::Bool ? Word{exact != 0} : exact) & mask)
        << i;
  }
}

void check_all_integer_cases(const Context& context, int rounds) {
  Random random(1);
  for (int round = 0; round < rounds; ++round) {
    for (const IntegerCase& tested : kIntegerCases) {
      ASSERT_NO_FATAL_FAILURE(check_integers(context, tested, random)) << tested.subscripts;
    }
  }
}

TEST(IntegerNetworks, AreExactOnTheCpu) { check_all_integer_cases(Context(Backend::Cpu), 40); }

TEST(IntegerNetworks, AreExactOnAGpu) {
  const std::optional<Context> context = gpu_context();
  if (!context) {
    GTEST_SKIP() << "needs a GPU";
  }
  check_all_integer_cases(*context, 20);
}

TEST(IntegerNetworks, ConvertABroadcastMaskWithoutExpandingIt) {
  const TensorDescriptor mask(DataType::Bool, {4096, 512}, {0, 1});
  const NetworkPlan plan(Context(Backend::Cpu), Expression("ab,bc->ac"),
                         {mask, {DataType::F64, {512, 64}}}, {DataType::F64, {4096, 64}});
  EXPECT_EQ(plan.intermediate_bytes(), 512 * sizeof(double));
}

TEST(IntegerNetworks, PromoteAsInNumPy) {
  using enum DataType;
  for (const auto& [a, b, c, result] :
       std::vector<std::array<DataType, 4>>{{Bool, Bool, Bool, Bool},
                                            {Bool, U8, U8, U8},
                                            {I8, U8, Bool, I16},
                                            {U32, I8, U8, I64},
                                            {U64, I8, I8, F64},
                                            {I8, U8, F16, F16},
                                            {I32, Bool, C64, C128}}) {
    EXPECT_EQ(Expression(",,").result({{a, {}}, {b, {}}, {c, {}}}).type(), result);
  }
}

TEST(IntegerNetworks, RefuseWhatWouldRound) {
  const Context context(Backend::Cpu);
  const Operand whole{{DataType::I32, {2}}, {0}};
  const Operand real{{DataType::F32, {2}}, {0}};
  EXPECT_TRUE(throws(Status::NotSupported, "cannot hold", [&] { Permutation(real, whole); }));
  EXPECT_TRUE(throws(Status::NotSupported, "contracted, summed and permuted",
                     [&] { Reduction(whole, whole, Operator::Max); }));
  std::array<std::int32_t, 4> data{};
  EXPECT_TRUE(throws(Status::InvalidValue, "whole number", [&] {
    Plan(context, Permutation(whole, whole)).permute(0.5, data.data(), &data[2]);
  }));
}

}  // namespace
}  // namespace einloom::test
