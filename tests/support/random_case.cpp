#include "support/random_case.hpp"

#include <algorithm>

namespace einloom::test {
namespace {

using T = DataType;
using Types = std::array<DataType, 3>;

const std::vector<Types> k16BitTypes = {{T::F16, T::F16, T::F16},
                                        {T::BF16, T::BF16, T::BF16},
                                        {T::F16, T::F16, T::F32},
                                        {T::BF16, T::BF16, T::F32}};
const std::vector<Types> kUniformTypes = {{T::F16, T::F16, T::F16},
                                          {T::F32, T::F32, T::F32},
                                          {T::F64, T::F64, T::F64},
                                          {T::C64, T::C64, T::C64},
                                          {T::C128, T::C128, T::C128}};
const std::vector<Types> kMixedTypes = {{T::F32, T::F32, T::F64},   {T::C64, T::C64, T::C128},
                                        {T::F32, T::C64, T::C64},   {T::C64, T::F32, T::C64},
                                        {T::F32, T::C64, T::C128},  {T::C64, T::F32, T::C128},
                                        {T::F64, T::C128, T::C128}, {T::C128, T::F64, T::C128}};

struct Recipe {
  Integers extents;
  int most_modes;  // per class
  std::int64_t most_outputs;
  std::int64_t most_terms;
  std::int64_t most_work;
  int quirk_percent;
};

Recipe recipe_of(Flavour flavour) {
  switch (flavour) {
    case Flavour::Odd:
      return {{1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 17}, 3, 2000, 200, 40'000, 20};
    case Flavour::Tiled:
      return {{2, 4, 6, 8, 8, 12, 13, 16, 16, 24, 32, 40, 72, 97, 136, 264},
              3,
              60'000,
              400,
              1'500'000,
              2};
    case Flavour::LongSum:
      return {{3, 8, 8, 11, 16, 24, 40, 64, 130, 600, 1031}, 3, 1500, 6000, 1'500'000, 2};
    case Flavour::Qubits:
      return {{2}, 9, 32'768, 256, 500'000, 0};
    default:
      return {{8, 24, 64, 64, 72, 128, 200, 264, 320}, 2, 90'000, 700, 6'000'000, 1};
  }
}

class Generator {
 public:
  Generator(Flavour flavour, std::uint64_t seed)
      : flavour_(flavour),
        recipe_(recipe_of(flavour)),
        random_(seed * 8 + static_cast<int>(flavour)) {}

  TestCase make() {
    choose_modes();
    const std::vector<Types>& family = flavour_ == Flavour::Matrices || chance(30) ? k16BitTypes
                                       : chance(25)                                ? kMixedTypes
                                                                                   : kUniformTypes;
    const Types types = pick(random_, family);
    const bool in_place = chance(30);
    TestTensor a = make_tensor(types[0], a_, true);
    TestTensor b = make_tensor(types[1], b_, true);
    TestTensor d = make_tensor(types[2], d_, false);
    Labels c_labels = d_;
    std::erase_if(c_labels, [&](std::int32_t) { return quirk(); });
    TestTensor c = in_place || chance(60) ? d : make_tensor(types[2], c_labels, true);
    c.operand.op = random_operator();
    TestCase made(std::move(a), std::move(b), std::move(c), std::move(d));
    const bool complex = types[2] == T::C64 || types[2] == T::C128;
    made.alpha = chance(3) ? 0 : scalar(complex);
    made.beta = chance(50) ? 0 : scalar(complex);
    made.in_place = in_place;
    made.workspace_limit = chance(80) ? kNoWorkspaceLimit : random_() % 2 * (random_() % 40'000);
    // An operand that must not be read stays NaN.
    if (made.alpha != 0.0) {
      made.a.randomize(random_);
      made.b.randomize(random_);
    }
    if (made.beta != 0.0) {
      made.c.randomize(random_);
    }
    if (in_place) {
      made.d.storage = made.c.storage;
    }
    return made;
  }

 private:
  bool chance(int percent) { return static_cast<int>(random_() % 100) < percent; }
  bool quirk() { return chance(recipe_.quirk_percent); }
  Operator random_operator() { return chance(30) ? Operator::Conjugate : Operator::Identity; }

  Scalar scalar(bool complex) {
    const std::vector<double> parts = {1, 1, -1, 0.375, -2.5};
    return {pick(random_, parts), complex && chance(50) ? pick(random_, parts) : 0};
  }

  void choose_modes() {
    // Which of A, B and D have the mode. The two last kinds are summed in one input alone.
    std::vector<std::string> kinds;
    for (const char* kind : {"ad", "bd", "ab"}) {
      const int least = flavour_ == Flavour::Odd ? 0 : 1;
      kinds.insert(kinds.end(), least + random_() % (recipe_.most_modes + 1 - least), kind);
    }
    kinds.insert(kinds.end(), chance(30) ? 1 + random_() % 2 : 0, "abd");
    kinds.insert(kinds.end(), quirk() ? 1 : 0, "a");
    kinds.insert(kinds.end(), quirk() ? 1 : 0, "b");
    std::shuffle(kinds.begin(), kinds.end(), random_);
    if (flavour_ == Flavour::LongSum) {
      kinds.insert(kinds.begin(), 2, "ab");
    }
    // How much the product of extents may still grow, over the kinds that have all of some letters.
    std::map<std::string, std::int64_t> room_in = {{"", recipe_.most_work},
                                                   {"d", recipe_.most_outputs},
                                                   {"a", 120'000},
                                                   {"b", 120'000},
                                                   {"abd", 12}};
    for (const std::string& kind : kinds) {
      std::vector<std::int64_t*> rooms;
      for (auto& [letters, left] : room_in) {
        if (std::includes(kind.begin(), kind.end(), letters.begin(), letters.end())) {
          rooms.push_back(&left);
        }
      }
      if (!kind.ends_with('d')) {
        rooms.push_back(&recipe_.most_terms);
      }
      const std::int64_t room = **std::min_element(
          rooms.begin(), rooms.end(), [](auto* left, auto* right) { return *left < *right; });
      std::int64_t extent = pick(random_, recipe_.extents);
      for (int tries = 0; extent > room; ++tries) {
        extent = tries < 8 ? pick(random_, recipe_.extents) : 1;
      }
      for (std::int64_t* left : rooms) {
        *left /= extent;
      }
      const auto label = static_cast<std::int32_t>(extents_.size()) - 2;
      extents_[label] = flavour_ == Flavour::Odd && chance(1) ? 0 : extent;
      for (const char name : kind) {
        (name == 'a' ? a_ : name == 'b' ? b_ : d_).push_back(label);
      }
    }
  }

  TestTensor make_tensor(DataType type, Labels labels, bool input) {
    if (!labels.empty() && quirk()) {
      const std::int32_t repeated = pick(random_, labels);
      labels.insert(labels.end(), extents_[repeated] < 10 ? 1 : 0, repeated);
    }
    std::shuffle(labels.begin(), labels.end(), random_);
    Integers extents;
    Integers strides;
    std::int64_t stride = quirk() ? 2 : 1;
    for (const std::int32_t label : labels) {
      extents.push_back(extents_[label]);
      strides.push_back(input && quirk() && chance(50) ? 0 : stride * (quirk() ? -1 : 1));
      stride *= std::max<std::int64_t>(extents.back(), 1);
      stride += quirk() ? pick(random_, Integers{1, 2, 8}) : 0;
    }
    const int shift = quirk() || chance(3) ? 1 + static_cast<int>(random_() % 7) : 0;
    return TestTensor(
        {{type, extents, strides}, labels, input ? random_operator() : Operator::Identity}, shift,
        input ? 0 : 256);
  }

  Flavour flavour_;
  Recipe recipe_;
  Random random_;
  std::map<std::int32_t, std::int64_t> extents_;
  Labels a_;
  Labels b_;
  Labels d_;
};

}  // namespace

TestCase random_case(Flavour flavour, std::uint64_t seed) {
  return Generator(flavour, seed).make();
}

}  // namespace einloom::test
