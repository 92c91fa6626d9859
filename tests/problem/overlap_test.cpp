#include "problem/overlap.hpp"

#include <set>

#include "problem/problem.hpp"
#include "support/access.hpp"
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

using detail::Overlap;

struct View {
  TestTensor tensor;
  detail::Footprint footprint;
};

View random_view(Random& random, DataType type) {
  Integers extents;
  Integers strides;
  Labels labels;
  for (auto rank = random() % 4; rank > 0; --rank) {
    extents.push_back(1 + static_cast<std::int64_t>(random() % 4));
    strides.push_back((1 + static_cast<std::int64_t>(random() % 14)) *
                      (random() % 4 == 0 ? -1 : 1));
    labels.push_back(static_cast<std::int32_t>(rank));
  }
  const Operand operand{{type, extents, strides}, labels};
  return {TestTensor(operand),
          detail::Access::task(Reduction(operand, {{type, {}}, {}}))->tensors[0].footprint};
}

TEST(Overlap, WithItselfAgreesWithEnumeration) {
  Random random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const View view = random_view(random, DataType::F32);
    const Integers offsets = view.tensor.offsets();
    const bool repeats = std::set(offsets.begin(), offsets.end()).size() < offsets.size();
    ASSERT_EQ(overlaps_itself(view.footprint), repeats ? Overlap::Yes : Overlap::No) << trial;
  }
}

TEST(Overlap, OfTwoViewsAgreesWithEnumeration) {
  Random random(2);
  const std::array<char, 1024> memory{};
  for (int trial = 0; trial < 5000; ++trial) {
    const View first = random_view(random, DataType::F32);
    const View second = random_view(random, trial % 2 == 0 ? DataType::F32 : DataType::F16);
    const std::int64_t bytes = second.footprint.element_bytes;
    const std::int64_t shift = (static_cast<std::int64_t>(random() % 61) - 30) * bytes;
    bool shared = false;
    for (const std::int64_t x : first.tensor.offsets()) {
      for (const std::int64_t y : second.tensor.offsets()) {
        shared = shared || (4 * x < shift + (y + 1) * bytes && shift + y * bytes < 4 * (x + 1));
      }
    }
    ASSERT_EQ(overlap(&memory[512], first.footprint, &memory[512 + shift], second.footprint),
              shared ? Overlap::Yes : Overlap::No)
        << trial;
  }
}

TEST(Overlap, DecidesLargeInterleavedViews) {
  constexpr std::int64_t kRow = std::int64_t{8} << 20;
  const auto view = [&](std::int64_t step, std::int64_t count) {
    return detail::Footprint{
        {{kRow, 999'999}, {step, count - 1}}, 0, kRow * 999'999 + step * (count - 1) + 8, 8};
  };
  const std::vector<char> row(kRow);
  EXPECT_EQ(overlap(row.data(), view(16, 1 << 19), &row[8], view(16, 1 << 19)), Overlap::No);
  EXPECT_EQ(overlap(row.data(), view(8, 1 << 19), &row[kRow / 2], view(8, 1 << 19)), Overlap::No);
  EXPECT_EQ(overlap(row.data(), view(8, 1 << 19), &row[kRow / 2 - 8], view(8, 1 << 19)),
            Overlap::Yes);
}

}  // namespace
}  // namespace einloom::test
