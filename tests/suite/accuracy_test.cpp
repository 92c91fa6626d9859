// The methods that replace plain arithmetic, against it: on each kind of data their largest
// error, relative to |A||B|, may be twice that of a chain of fma.
#include <cmath>
#include <iostream>
#include <span>

#include "support/fma_loop.hpp"
#include "support/seeds.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

using Real = long double;

// One part of one entry. `free` is A's row or B's column.
struct Draw {
  Random& random;
  bool is_a;
  std::int64_t free;
  std::int64_t k;
  std::int64_t length;
  int max_exponent;  // of the type

  Real normal() const { return std::normal_distribution<double>()(random); }
  Real uniform() const { return std::uniform_real_distribution<double>()(random); }
  bool one_in(int count) const { return random() % count == 0; }

  // The same in both halves of a sum.
  Real repeated() const {
    const std::uint64_t place = (2 * free + (is_a ? 1 : 0)) * length + k % ((length + 1) / 2) + 1;
    const std::uint64_t mixed = place * 0x9E3779B97F4A7C15U;
    return static_cast<std::int64_t>((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9U) * 0x1p-63L;
  }

  Real spread(int most) const {
    return std::ldexp(normal(), static_cast<int>(random() % (2 * most + 1)) - most);
  }

  // A's columns times D, and B's rows over D.
  Real graded(Real value, int most) const {
    const auto exponent = static_cast<int>(k * 7 % (2 * most + 1)) - most;
    return std::ldexp(value, is_a ? exponent : -exponent);
  }

  Real sign() const { return one_in(2) ? 1 : -1; }
};

struct Kind {
  const char* name;
  bool suits_slices;
  Real (*entry)(const Draw&);
};

constexpr std::array<Kind, 20> kKinds = {{
    {"normal", true, [](const Draw& d) { return d.normal(); }},
    {"positive", true, [](const Draw& d) { return d.uniform(); }},
    {"cancelling", true,
     [](const Draw& d) {
       return d.repeated() * (d.is_a && 2 * d.k >= d.length ? -1 : 1) * (1 + d.normal() / 1024);
     }},
    {"scaled rows", true,
     [](const Draw& d) { return std::ldexp(d.normal(), (d.free * 11 % 61) - 30); }},
    {"graded by 2", false, [](const Draw& d) { return d.graded(d.sign() * (1 + d.uniform()), 1); }},
    {"graded by 2^3", false,
     [](const Draw& d) { return d.graded(d.sign() * (1 + d.uniform()), 3); }},
    {"graded by 2^7", false, [](const Draw& d) { return d.graded(d.normal(), 7); }},
    {"graded by 2^16", false, [](const Draw& d) { return d.graded(d.normal(), 16); }},
    {"graded over all", false,
     [](const Draw& d) { return d.graded(1 + d.uniform(), d.max_exponent - 4); }},
    {"spread by 2^4", false, [](const Draw& d) { return d.spread(4); }},
    {"spread by 2^16", false, [](const Draw& d) { return d.spread(16); }},
    {"spread over all", false,
     [](const Draw& d) { return d.is_a ? d.spread(d.max_exponent - 16) : d.normal(); }},
    {"some zeros", true,
     [](const Draw& d) { return d.free == 1 || d.one_in(d.is_a ? 4 : 50) ? 0 : d.normal(); }},
    {"sparse", false, [](const Draw& d) { return d.one_in(8) ? d.normal() : 0; }},
    {"identity", false,
     [](const Draw& d) { return d.is_a ? (d.free == d.k ? 1 : 0) : d.normal(); }},
    {"small integers", false, [](const Draw& d) { return std::round(3 * d.normal()); }},
    {"some subnormals", false,
     [](const Draw& d) { return std::ldexp(d.normal(), d.one_in(9) ? -d.max_exponent - 5 : 0); }},
    {"subnormal A", false,
     [](const Draw& d) { return std::ldexp(d.normal(), d.is_a ? -d.max_exponent - 3 : 60); }},
    {"Inf", false,
     [](const Draw& d) {
       return d.is_a && d.free == 2 && d.k == d.length / 2 ? kInfinity : d.normal();
     }},
    {"NaN", false,
     [](const Draw& d) { return !d.is_a && d.free == 3 && d.k == 0 ? std::nanl("") : d.normal(); }},
}};

struct Method {
  DataType type;
  MathMode mode;
};

constexpr std::array<Method, 6> kMethods = {{{DataType::F32, MathMode::Default},
                                             {DataType::F32, MathMode::Fp32EmulatedBf16x9},
                                             {DataType::F64, MathMode::Fp64EmulatedFixedPoint},
                                             {DataType::C128, MathMode::Fp64EmulatedFixedPoint},
                                             {DataType::C64, MathMode::Default},
                                             {DataType::C64, MathMode::Fp32EmulatedBf16x9}}};

// Both inputs have the summed mode last.
TestCase make_case(const Kind& kind, const Method& method, std::int64_t side, std::int64_t length) {
  TestCase made(dense("ak", {side, length}, method.type), dense("bk", {side, length}, method.type),
                dense("ab", {side, side}, method.type));
  Random random(length);
  for (TestTensor* input : {&made.a, &made.b}) {
    for (std::int64_t i = 0; i < side * length; ++i) {
      const Draw draw{random,     input == &made.a, i / length,
                      i % length, length,           detail::is_double(method.type) ? 1023 : 127};
      const Real re = kind.entry(draw);
      input->set(i, {re, detail::is_complex(method.type) ? kind.entry(draw) : 0});
    }
  }
  made.math.set_math_mode(method.mode).set_emulation_strategy(EmulationStrategy::Eager);
  return made;
}

// Of each result, in units of the type's rounding. One that should not be finite must not be.
std::array<Real, 2> largest_errors(const TestCase& tested,
                                   const std::array<TestTensor, 2>& results) {
  const auto [side, length] =
      std::pair(tested.a.operand.tensor.extents()[0], tested.a.operand.tensor.extents()[1]);
  const std::vector<Exact> a = tested.a.values();
  const std::vector<Exact> b = tested.b.values();
  const auto size = [](Exact value) { return std::abs(value.real()) + std::abs(value.imag()); };
  std::array<Real, 2> largest = {};
  for (std::int64_t i = 0; i < side * side; ++i) {
    Exact sum = 0;
    Real magnitude = 0;
    for (std::int64_t k = 0; k < length; ++k) {
      const Exact x = a[i / side * length + k];
      const Exact y = b[i % side * length + k];
      sum += Exact(x.real() * y.real() - x.imag() * y.imag(),
                   x.real() * y.imag() + x.imag() * y.real());
      magnitude += size(x) * size(y);
    }
    for (const int which : {0, 1}) {
      const Exact result = results[which].get(i);
      Real error = result == sum ? 0 : size(result - sum) / magnitude;
      if (!std::isfinite(magnitude)) {
        const bool same =
            std::isnan(sum.real()) ? std::isnan(result.real()) : result.real() == sum.real();
        error = (detail::is_complex(tested.d.type()) ? !std::isfinite(size(result)) : same)
                    ? 0
                    : kInfinity;
      }
      largest[which] = std::isnan(error) ? kInfinity : std::max(largest[which], error);
    }
  }
  const int digits = detail::is_double(tested.d.type()) ? 53 : 24;
  return {std::ldexp(largest[0], digits), std::ldexp(largest[1], digits)};
}

// EINLOOM_TEST_ERRORS prints them all.
std::string report(const TestCase& tested, const Kind& kind, Real error, Real native) {
  std::ostringstream text;
  text << "accuracy: " << tested.d.type() << ' ' << tested.math.math_mode() << ", " << kind.name
       << ", k " << tested.a.operand.tensor.extents()[1] << ": " << error << ", native " << native
       << '\n';
  if (std::getenv("EINLOOM_TEST_ERRORS") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
    std::cout << text.str();
  }
  return text.str();
}

class Accuracy : public EveryRunner {
 protected:
  static void check(const Kind& kind, const Method& method, std::int64_t side, std::int64_t length,
                    Real most_over_native = 2) {
    TestCase tested = make_case(kind, method, side, length);
    const Outcome outcome = GetParam().run(tested, 0);
    const auto [error, native] = largest_errors(tested, {outcome.d, by_fma_loop(tested)});
    const std::string text = report(tested, kind, error, native);
    EXPECT_LE(error, most_over_native * native) << text << outcome.kernel;
    // A guard that refused everything would pass all else.
    if (kind.suits_slices && length >= 128 && length <= 4096) {
      ASSERT_TRUE(outcome.kernel.starts_with("sliced")) << outcome.kernel;
      tested.math = {};
      tested.strategy = kTileInPlace;
      EXPECT_FALSE(GetParam().run(tested, 0).d.storage == outcome.d.storage) << text;
    }
  }
};

// Emulation is slow, and rounds unlike tensor cores, so it tests little more than the guard.
TEST_P(Accuracy, OnEveryKindOfData) {
  const bool emulated = !GetParam().needs_gpu;
  const Integers lengths =
      emulated ? Integers{128} : Integers{1, 2, 3, 16, 64, 100, 128, 500, 4096};
  const std::size_t methods = emulated ? 4 : kMethods.size();
  on_all_cores(static_cast<int>(kKinds.size() * methods * lengths.size()), [&](std::uint64_t i) {
    const std::int64_t length = lengths[i / kKinds.size() / methods];
    check(kKinds[i % kKinds.size()], kMethods[i / kKinds.size() % methods],
          emulated || length > 500 ? 24 : 64, length);
  });
}

// The partial sums of a chain stay as small as a few terms here, which slices could not match.
TEST_P(Accuracy, WhereNeighboursCancel) {
  constexpr std::array<Kind, 2> kAlternating = {
      {{"alternating", false,
        [](const Draw& d) { return (d.is_a && d.k % 2 == 0 ? -1 : 1) * (1 + d.normal() / 1024); }},
       {"alternating in threes", false,
        [](const Draw& d) { return (d.is_a && d.k % 6 < 3 ? -1 : 1) * (1 + d.normal() / 64); }}}};
  on_all_cores(2 * kMethods.size(), [&](std::uint64_t i) {
    if (kMethods[i / 2].mode != MathMode::Fp32EmulatedBf16x9) {
      check(kAlternating[i % 2], kMethods[i / 2], 24, GetParam().needs_gpu ? 4096 : 256, 1.5);
    }
  });
}

// Only the guard's second look, which only Hopper takes, can tell that these suit the slices.
TEST_P(Accuracy, OnTheDataOfNeuralNetworks) {
  constexpr std::array<Kind, 5> kActivations = {
      {{"two ReLUs", true,
        [](const Draw& d) { return d.free == 5 ? 0 : std::max<Real>(d.normal(), 0); }},
       {"softmax of 3", true,
        [](const Draw& d) { return d.is_a ? std::exp(3 * d.normal()) : d.normal(); }},
       {"softmax of 7", true,
        [](const Draw& d) { return d.is_a ? std::exp(7 * d.normal()) : d.normal(); }},
       {"one row apart", false,
        [](const Draw& d) {
          return (d.free == 7 ? (d.k % 2 == 0) == d.is_a : d.one_in(2)) ? d.normal() : 0;
        }},
       {"one row all but apart", false, [](const Draw& d) {
          return std::ldexp(d.normal(), d.free == 7 && (d.k % 2 == 0) == d.is_a ? -40 : 0);
        }}}};
  on_all_cores(2 * kActivations.size(), [&](std::uint64_t i) {
    Kind kind = kActivations[i / 2];
    const std::optional<Context> context = gpu_context();
    kind.suits_slices =
        kind.suits_slices && GetParam().name != "gpu_sm80" && context && context->gpu_arch() == 90;
    check(kind, kMethods[i % 2 * 4], 24, GetParam().needs_gpu ? 4096 : 1024);
  });
}

TEST_P(Accuracy, ABatchEntryHasTheSameBitsBesideAnyOthers) {
  constexpr std::array<Method, 4> kBatched = {
      {kMethods[0], kMethods[2], kMethods[3], {DataType::F32, MathMode::Tf32TensorOp}}};
  // Normal, NaN, graded by 2^7, sparse, spread by 2^4.
  constexpr std::array kOfEntries = {0, 19, 6, 13, 9};
  on_all_cores(2 * kBatched.size(), [&](std::uint64_t i) {
    const Method& method = kBatched[i / 2];
    const std::int64_t side = i % 2 == 0 && GetParam().needs_gpu ? 150 : 9;
    const std::int64_t length = i % 2 == 0 ? 130 : (GetParam().needs_gpu ? 9000 : 1100);
    std::vector<TestCase> entries;
    entries.reserve(kOfEntries.size());
    for (const int kind : kOfEntries) {
      entries.push_back(make_case(kKinds[kind], method, side, length));
    }
    const auto run = [&](const std::vector<int>& chosen) {
      const auto count = std::ssize(chosen);
      TestCase batch(dense("zak", {count, side, length}, method.type),
                     dense("zbk", {count, side, length}, method.type),
                     dense("zab", {count, side, side}, method.type));
      for (const auto input : {&TestCase::a, &TestCase::b}) {
        std::vector<Exact> values;
        for (const int entry : chosen) {
          std::ranges::copy((entries[entry].*input).values(), std::back_inserter(values));
        }
        (batch.*input).assign(values);
      }
      batch.math = entries[0].math;
      const TestTensor result = GetParam().run(batch, 0).d;
      return std::vector(result.storage.begin() + static_cast<std::ptrdiff_t>(result.origin),
                         result.storage.end());
    };
    const auto mixed = run({0, 1, 2, 3, 4});
    const std::size_t bytes = side * side * size_of(method.type);
    for (int entry = 0; entry < std::ssize(entries); ++entry) {
      const auto alone = run(std::vector(entries.size(), entry));
      EXPECT_EQ(std::memcmp(&mixed[entry * bytes], &alone[entry * bytes], bytes), 0)
          << "entry " << entry << " of case " << i;
    }
  });
}

TEST_P(Accuracy, OnLongSums) {
  if (!GetParam().needs_gpu) {
    GTEST_SKIP() << "needs a GPU";
  }
  on_all_cores(4 * 3 * 2, [](std::uint64_t i) {
    check(kKinds[std::array{0, 1, 2, 6}[i % 4]], kMethods[i / 4 % 3], i < 12 ? 4 : 12,
          i < 12 ? 1 << 20 : 70'000);
  });
}

// Those that have slices, with either engine.
std::vector<Runner> slicing_runners() {
  std::vector<Runner> all = runners();
  std::erase_if(all, [](const Runner& runner) {
    return runner.name != "gpu" && runner.name != "gpu_sm80" && runner.name != "emulated_sm90";
  });
  return all;
}

INSTANTIATE_TEST_SUITE_P(All, Accuracy, testing::ValuesIn(slicing_runners()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace einloom::test
