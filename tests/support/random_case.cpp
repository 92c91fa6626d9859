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

const std::vector<DataType> kRealTypes = {T::F16, T::BF16, T::F32, T::F64};
const std::vector<DataType> kAllTypes = {T::F16, T::BF16, T::F32, T::F64, T::C64, T::C128};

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
    case Flavour::Blocked:
      return {{2, 3, 5, 8, 13, 16, 20, 32, 43}, 2, 8000, 300, 200'000, 4};
    case Flavour::Qubits:
      return {{2}, 9, 32'768, 256, 500'000, 0};
    default:
      return {{8, 24, 64, 64, 72, 128, 200, 264, 320}, 2, 90'000, 700, 6'000'000, 1};
  }
}

class Generator {
 public:
  Generator(Flavour flavour, std::uint64_t seed, Form form)
      : flavour_(flavour),
        form_(form),
        recipe_(recipe_of(flavour)),
        random_(seed * 8 + static_cast<int>(flavour) + (static_cast<std::uint64_t>(form) << 40)) {}

  TestCase make() {
    choose_modes();
    TestCase made = form_ == Form::Contraction ? contraction() : other_operation();
    made.form = form_;
    const bool complex = detail::is_complex(made.d.type());
    made.alpha = chance(3) ? 0 : scalar(complex);
    made.b_factor = form_ != Form::Ternary || chance(10) ? 0 : scalar(complex);
    made.beta = form_ == Form::Permutation || chance(sums() ? 50 : 10) ? 0 : scalar(complex);
    made.workspace_limit = chance(80) ? kNoWorkspaceLimit : random_() % 2 * (random_() % 40'000);
    made.strategy = chance(15) ? 0 : random_();
    // An operand that must not be read stays NaN.
    for (const auto& [tensor, factor] :
         {std::pair(&made.a, made.alpha),
          {&made.b, form_ == Form::Contraction ? made.alpha : made.b_factor},
          {&made.c, made.beta}}) {
      if (factor != 0.0) {
        fill(*tensor,
             tensor == &made.a && form_ == Form::Reduction && made.with_b == Operator::Multiply);
      }
    }
    if (made.in_place) {
      made.d.storage = made.c.storage;
    }
    return made;
  }

 private:
  bool chance(int percent) { return static_cast<int>(random_() % 100) < percent; }
  bool quirk() { return chance(recipe_.quirk_percent); }
  bool sums() const { return form_ == Form::Contraction || form_ == Form::Reduction; }

  Operator random_operator(DataType type) {
    if (form_ == Form::Contraction || chance(60)) {
      return chance(30) ? Operator::Conjugate : Operator::Identity;
    }
    const auto& entries = EnumTable<Operator>::kEntries;
    return detail::is_complex(type)
               ? Operator::Negate
               : static_cast<Operator>(entries[random_() % (std::size(entries) - 4)].value);
  }

  Operator random_binary(DataType type) {
    const std::vector<Operator> binaries = {Operator::Add, Operator::Add, Operator::Multiply,
                                            Operator::Max, Operator::Min};
    return binaries[random_() % (detail::is_complex(type) ? 3 : binaries.size())];
  }

  // Values lie in the domain of the tensor's operator. Those for a long product are near 1 in size.
  void fill(TestTensor& tensor, bool for_product) {
    tensor.randomize(random_);
    const Operator op = tensor.operand.op;
    const bool positive = op == Operator::Sqrt || op == Operator::Log || op == Operator::Acosh;
    for (const std::int64_t offset : positive || for_product ? tensor.offsets() : Integers()) {
      const Exact value = tensor.get(offset);
      tensor.set(offset,
                 for_product ? (chance(50) ? 1.0L : -1.0L) + value / 64.0L : 1 + std::abs(value));
    }
  }

  TestCase with_addend(TestTensor a, TestTensor b, TestTensor d, DataType c_type) {
    const bool in_place = c_type == d.type() && chance(30);
    Labels c_labels = d_;
    std::erase_if(c_labels, [&](std::int32_t) { return quirk(); });
    TestTensor c = in_place || (c_type == d.type() && chance(sums() ? 60 : 20))
                       ? d
                       : make_tensor(c_type, c_labels, true);
    c.operand.op = random_operator(c_type);
    TestCase made(std::move(a), std::move(b), std::move(c), std::move(d));
    made.in_place = in_place;
    return made;
  }

  TestCase contraction() {
    const std::vector<Types>& family = flavour_ == Flavour::Matrices || chance(30) ? k16BitTypes
                                       : chance(25)                                ? kMixedTypes
                                                                                   : kUniformTypes;
    const Types types = pick(random_, family);
    TestTensor a = make_tensor(types[0], a_, true);
    TestTensor b = make_tensor(types[1], b_, true);
    return with_addend(std::move(a), std::move(b), make_tensor(types[2], d_, false), types[2]);
  }

  // These use the modes of a contraction's A.
  TestCase other_operation() {
    const DataType type = pick(random_, kAllTypes);
    const auto input_type = [&] {
      return chance(60) ? type : pick(random_, detail::is_complex(type) ? kAllTypes : kRealTypes);
    };
    const auto input = [&](bool present) {
      Labels labels = present ? a_ : Labels();
      std::erase_if(labels, [&](std::int32_t) { return !sums() && chance(10); });
      return make_tensor(input_type(), labels, true);
    };
    std::erase_if(d_, [&](std::int32_t label) {
      return std::find(a_.begin(), a_.end(), label) == a_.end() || chance(10);
    });
    d_ = sums() ? d_ : a_;
    TestTensor a = input(true);
    TestTensor b = input(form_ == Form::Ternary);
    if (form_ == Form::Permutation) {
      return permutation(std::move(a), std::move(b), type);
    }
    TestTensor d = make_tensor(type, d_, false);
    TestCase made =
        with_addend(std::move(a), std::move(b), std::move(d), sums() ? type : input_type());
    const bool only_sums = form_ == Form::Binary || (sums() && made.a.operand.tensor.block());
    made.with_b = only_sums ? Operator::Add : random_binary(type);
    made.with_c = sums() ? Operator::Add : random_binary(type);
    if (sums() && made.with_b == Operator::Multiply) {
      made.a.operand.op = chance(50) ? Operator::Negate : Operator::Identity;
    }
    return made;
  }

  TestCase permutation(TestTensor a, TestTensor b, DataType type) {
    const std::map<std::int32_t, std::int64_t> inner = extents_;
    for (int count = chance(30) && !d_.empty() ? 3 : 0; count > 0; --count) {
      extents_[pick(random_, d_)] +=
          static_cast<std::int64_t>(random_() % (flavour_ == Flavour::Blocked ? 12 : 4));
    }
    const TestTensor d = make_tensor(type, d_, false);
    TestCase made(std::move(a), std::move(b), d, d);
    const std::optional<ChannelBlock>& block = d.operand.tensor.block();
    for (std::size_t i = 0; i < d.operand.labels.size(); ++i) {
      const std::int64_t border = extents_[d.operand.labels[i]] - inner.at(d.operand.labels[i]);
      const std::int64_t unit = block && block->mode == i ? block->size : 1;
      made.padding.left.push_back(static_cast<std::int64_t>(random_() % (border + 1)) / unit *
                                  unit);
      made.padding.right.push_back(border - made.padding.left.back());
    }
    made.padding.value = scalar(detail::is_complex(type));
    return made;
  }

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
    if (!labels.empty() && quirk() && flavour_ != Flavour::Blocked &&
        (input || form_ != Form::Permutation)) {
      const std::int32_t repeated = pick(random_, labels);
      labels.insert(labels.end(), extents_[repeated] < 10 ? 1 : 0, repeated);
    }
    std::shuffle(labels.begin(), labels.end(), random_);
    ChannelBlock block{labels.size(), 1};
    if (flavour_ == Flavour::Blocked && !labels.empty() && chance(65)) {
      block = {random_() % labels.size(), pick(random_, Integers{4, 8, 8, 16})};
    }
    Integers extents;
    Integers strides;
    std::int64_t stride = block.size * (quirk() ? 2 : 1);
    for (const std::int32_t label : labels) {
      const std::int64_t stored =
          detail::ceil_div(extents_[label], block.mode == extents.size() ? block.size : 1);
      extents.push_back(extents_[label]);
      strides.push_back(input && quirk() && chance(50) ? 0 : stride * (quirk() ? -1 : 1));
      stride *= std::max<std::int64_t>(stored, 1);
      stride += quirk() ? pick(random_, Integers{1, 2, 8}) : 0;
    }
    const int shift = quirk() || chance(3) ? 1 + static_cast<int>(random_() % 7) : 0;
    const TensorDescriptor tensor =
        block.size > 1 ? TensorDescriptor::channel_blocked(type, extents, strides, block)
                       : TensorDescriptor(type, extents, strides);
    return TestTensor({tensor, labels, input ? random_operator(type) : Operator::Identity}, shift,
                      input ? 0 : 256);
  }

  Flavour flavour_;
  Form form_;
  Recipe recipe_;
  Random random_;
  std::map<std::int32_t, std::int64_t> extents_;
  Labels a_;
  Labels b_;
  Labels d_;
};

}  // namespace

TestCase random_case(Flavour flavour, std::uint64_t seed, Form form) {
  return Generator(flavour, seed, form).make();
}

}  // namespace einloom::test
