#include "support/chain_case.hpp"

#include <numeric>

#include "plan/plan_state.hpp"
#include "support/access.hpp"
#include "support/text.hpp"

namespace einloom::test {
namespace {

using Extents = std::map<std::int32_t, std::int64_t>;

bool has_label(const Labels& labels, std::int32_t label) {
  return std::ranges::find(labels, label) != labels.end();
}

Labels united(Labels labels, const Labels& more) {
  std::ranges::copy_if(more, std::back_inserter(labels),
                       [&](std::int32_t label) { return !has_label(labels, label); });
  return labels;
}

std::int64_t volume_over(const Labels& labels, const Extents& extents) {
  std::int64_t volume = 1;
  for (const std::int32_t label : labels) {
    volume *= extents.at(label);
  }
  return volume;
}

Integers shape_over(const Labels& labels, const Extents& extents) {
  Integers shape(labels.size());
  std::ranges::transform(labels, shape.begin(),
                         [&](std::int32_t label) { return extents.at(label); });
  return shape;
}

class ChainMaker {
 public:
  ChainMaker(Random& random, DataType type, std::int64_t most_terms)
      : random_(random), type_(type), most_terms_(most_terms), is_plain_(below(2) == 0) {}

  ChainCase make() {
    Labels current;
    for (int i = 1 + below(4); i > 0; --i) {
      current.push_back(new_label(most_terms_ / 4 / volume_over(current, extents_)));
    }
    terms_.push_back(current);
    std::vector<bool> is_product;
    for (int i = 1 + below(below(4) == 0 ? 6 : 3); i > 0; --i) {
      const Labels partner = partner_of(current);
      is_product.push_back(below(5) == 0);
      terms_.push_back(partner);
      if (is_product.back()) {
        terms_.emplace_back(partner.begin(), partner.begin() + below(std::ssize(partner) + 1));
      }
    }
    ChainCase made{{}, tensor_over(current, false), {}};
    for (const Labels& term : terms_) {
      made.inputs.push_back(tensor_over(term, true));
    }
    int chain = 0;
    int next = 1;
    const auto join = [&](int left, int right) {
      made.steps.push_back(below(2) == 0 ? std::array{left, right} : std::array{right, left});
      return static_cast<int>(terms_.size() + made.steps.size()) - 1;
    };
    for (const bool of_two : is_product) {
      chain = join(chain, of_two ? join(next, next + 1) : next);
      next += of_two ? 2 : 1;
    }
    if (below(3) == 0) {
      made.alpha = {0.75, traits_of(type_).is_complex ? -0.5 : 0};
      made.beta = -1.5;
      made.output.randomize(random_);
    }
    return made;
  }

 private:
  int below(std::int64_t limit) { return static_cast<int>(random_() % limit); }

  std::int32_t new_label(std::int64_t most) {
    constexpr std::array kExtents = {2, 2,  2,  3,  4,  4,  5,  6,   7,   8,
                                     9, 16, 21, 32, 50, 64, 97, 300, 1001};
    const auto label = static_cast<std::int32_t>(extents_.size());
    extents_[label] = std::clamp<std::int64_t>(most, 1, kExtents[below(kExtents.size())]);
    return label;
  }

  // Sums some modes of `current`, shares some, and adds some.
  Labels partner_of(Labels& current) {
    std::int64_t room = most_terms_ / volume_over(current, extents_);
    Labels partner;
    for (const std::int32_t label : Labels(current)) {
      const int role = below(6);
      if (role < 3) {
        partner.push_back(label);
      }
      if (role < 2 || below(40) == 0) {
        std::erase(current, label);
      }
    }
    for (int i = below(3); i > 0; --i) {
      partner.push_back(current.emplace_back(new_label(room)));
      room /= extents_[partner.back()];
    }
    return partner;
  }

  TestTensor tensor_over(Labels labels, bool is_input) {
    std::shuffle(labels.begin(), labels.end(), random_);
    const Integers shape = shape_over(labels, extents_);
    Integers strides(shape.size());
    std::int64_t span = 1;
    for (std::size_t mode = 0; mode < shape.size(); ++mode) {
      const int oddity = is_plain_ ? -1 : below(12);
      strides[mode] = oddity == 0 ? -span : (oddity == 1 && is_input ? 0 : span);
      span = span * shape[mode] + (oddity == 2 ? 1 + below(4) : 0);
    }
    const Operator op = is_input && below(3) == 0 ? Operator::Conjugate : Operator::Identity;
    TestTensor tensor({{type_, shape, strides}, labels, op}, below(4) == 0 ? 1 : 0, 64);
    if (is_input) {
      tensor.randomize(random_);
    }
    return tensor;
  }

  Random& random_;
  DataType type_;
  std::int64_t most_terms_;
  bool is_plain_;
  Extents extents_;
  std::vector<Labels> terms_;
};

// Row-major, with the sum of the magnitudes of each element's terms.
struct ExactTensor {
  Labels labels;
  std::vector<Exact> values;
  std::vector<double> magnitudes;
};

ExactTensor exact_product(const ExactTensor& a, const ExactTensor& b, const Labels& kept,
                          const Extents& extents) {
  const auto size = static_cast<std::size_t>(volume_over(kept, extents));
  ExactTensor d{kept, std::vector<Exact>(size), std::vector<double>(size)};
  const Labels all = united(a.labels, b.labels);
  const Integers shape = shape_over(all, extents);
  std::vector<std::array<std::int64_t, 3>> strides(all.size());
  const std::array<const Labels*, 3> tensors = {&a.labels, &b.labels, &kept};
  for (int tensor = 0; tensor < 3; ++tensor) {
    std::int64_t stride = 1;
    for (auto label = tensors[tensor]->rbegin(); label != tensors[tensor]->rend(); ++label) {
      strides[std::ranges::find(all, *label) - all.begin()][tensor] =
          std::exchange(stride, stride * extents.at(*label));
    }
  }
  Integers position(all.size());
  std::array<std::int64_t, 3> at{};
  for (std::int64_t left = volume_over(all, extents); left > 0; --left) {
    const Exact x = a.values[at[0]];
    const Exact y = b.values[at[1]];
    d.values[at[2]] +=
        Exact(x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real());
    d.magnitudes[at[2]] += a.magnitudes[at[0]] * b.magnitudes[at[1]];
    for (std::size_t mode = all.size(); mode-- > 0;) {
      const bool wraps = ++position[mode] == shape[mode];
      for (int tensor = 0; tensor < 3; ++tensor) {
        at[tensor] += strides[mode][tensor] * (wraps ? 1 - shape[mode] : 1);
      }
      if (!wraps) {
        break;
      }
      position[mode] = 0;
    }
  }
  return d;
}

// With the roundings that a sum of its length may lose, over all steps.
std::pair<ExactTensor, double> exact_result(const ChainCase& tested) {
  Extents extents;
  std::vector<ExactTensor> values;
  for (const TestTensor& input : tested.inputs) {
    const Operand& operand = input.operand;
    ExactTensor& exact = values.emplace_back(ExactTensor{operand.labels, input.values(), {}});
    for (Exact& value : exact.values) {
      value = operand.op == Operator::Conjugate ? std::conj(value) : value;
      exact.magnitudes.push_back(std::abs(std::complex<double>(value)));
    }
    for (std::size_t mode = 0; mode < operand.labels.size(); ++mode) {
      extents[operand.labels[mode]] = operand.tensor.extents()[mode];
    }
  }
  double roundings = 4;
  for (const auto& [left, right] : tested.steps) {
    const ExactTensor a = std::exchange(values[left], {});
    const ExactTensor b = std::exchange(values[right], {});
    const Labels all = united(a.labels, b.labels);
    Labels kept = all;
    std::erase_if(kept, [&](std::int32_t label) {
      return !has_label(tested.output.operand.labels, label) &&
             std::ranges::none_of(
                 values, [&](const ExactTensor& other) { return has_label(other.labels, label); });
    });
    roundings += 4 + 2 * std::sqrt(volume_over(all, extents) / volume_over(kept, extents));
    const bool is_last = values.size() + 2 == 2 * tested.inputs.size();
    values.push_back(exact_product(a, b, is_last ? tested.output.operand.labels : kept, extents));
  }
  return {std::move(values.back()), roundings};
}

}  // namespace

std::vector<Operand> ChainCase::operands() const {
  std::vector<Operand> all;
  all.reserve(inputs.size());
  for (const TestTensor& input : inputs) {
    all.push_back(input.operand);
  }
  return all;
}

std::string ChainCase::describe() const {
  std::vector<Operand> all = operands();
  all.push_back(output.operand);
  std::string text = detail::concat(output.type());
  for (const Operand& operand : all) {
    text += " [";
    for (std::size_t mode = 0; mode < operand.labels.size(); ++mode) {
      detail::append_all(text, ' ', operand.labels[mode], ':', operand.tensor.extents()[mode], '*',
                         operand.tensor.strides()[mode]);
    }
    text += " ]";
  }
  return text;
}

ChainCase random_chain(Random& random, DataType type, std::int64_t most_terms) {
  return ChainMaker(random, type, most_terms).make();
}

ChainCase dense_chain(std::string_view subscripts, const Extents& extents, DataType type) {
  const Expression expression(subscripts);
  const auto tensor_over = [&](const Labels& labels) {
    return TestTensor({{type, shape_over(labels, extents)}, labels}, 0, 64);
  };
  Random random(1);
  ChainCase made{{}, tensor_over(expression.output()), {}};
  const auto count = static_cast<int>(expression.inputs().size());
  for (int i = 0; i < count; ++i) {
    made.inputs.emplace_back(tensor_over(expression.inputs()[i])).randomize(random);
    if (i > 0) {
      made.steps.push_back({i == 1 ? 0 : count + i - 2, i});
    }
  }
  return made;
}

TestTensor run_chain(const Context& context, const ChainCase& tested, std::size_t workspace_bytes,
                     const ExecuteChain& execute) {
  constexpr std::size_t kGuard = 64;
  std::vector<Buffer> buffers;
  const auto upload = [&](const std::vector<unsigned char>& bytes) {
    buffers.emplace_back(context, bytes.size()).copy_from_host(bytes.data(), bytes.size());
    return static_cast<char*>(buffers.back().data());
  };
  std::vector<const void*> pointers;
  pointers.reserve(tested.inputs.size());
  for (const TestTensor& input : tested.inputs) {
    pointers.push_back(upload(input.storage) + input.origin);
  }
  std::vector<unsigned char> scratch(workspace_bytes + kGuard, 0xFF);
  const Workspace workspace{upload(scratch), workspace_bytes};
  TestTensor result = tested.output;
  execute(pointers, upload(result.storage) + result.origin, workspace);
  buffers.back().copy_to_host(result.storage.data(), result.storage.size());
  buffers[pointers.size()].copy_to_host(scratch.data(), scratch.size());
  EXPECT_EQ(std::count(scratch.end() - kGuard, scratch.end(), 0xFF), kGuard);
  return result;
}

TestTensor run_group(const Context& context, const ChainCase& tested, const Plan& plan) {
  const auto execute = [&](std::span<const void* const> inputs, void* output, Workspace workspace) {
    detail::Access::state(plan).run(Form::Group, {tested.alpha,
                                                  0,
                                                  tested.beta,
                                                  {inputs[0], inputs[1], output, output},
                                                  workspace,
                                                  nullptr,
                                                  {},
                                                  inputs.subspan(2)});
  };
  return run_chain(context, tested, plan.required_workspace(), execute);
}

testing::AssertionResult matches_reference(const ChainCase& tested, const TestTensor& result) {
  const auto [exact, roundings] = exact_result(tested);
  const double rounding = detail::is_double(result.type()) ? 0x1p-53 : 0x1p-24;
  const Integers offsets = result.offsets();
  TestTensor expected = tested.output;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const Exact before =
        tested.beta == 0.0 ? 0 : Exact(tested.beta) * tested.output.get(offsets[i]);
    const Exact wanted = Exact(tested.alpha) * exact.values[i] + before;
    const Exact found = result.get(offsets[i]);
    if (!(std::abs(found - wanted) <=
          roundings * rounding *
              (std::abs(tested.alpha) * exact.magnitudes[i] + std::abs(before)))) {
      return testing::AssertionFailure() << "element " << i << " is " << found << ", not " << wanted
                                         << ", in " << tested.describe();
    }
    expected.set(offsets[i], found);
  }
  if (expected.storage != result.storage) {
    return testing::AssertionFailure()
           << "bytes beside the output have changed in " << tested.describe();
  }
  return testing::AssertionSuccess();
}

}  // namespace einloom::test
