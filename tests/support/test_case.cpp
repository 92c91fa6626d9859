#include "support/test_case.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>

namespace einloom::test {
namespace {

constexpr std::size_t kGuardBytes = 256;

template <class T>
T read(const unsigned char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <class T>
void write(unsigned char* bytes, T value) {
  std::memcpy(bytes, &value, sizeof(T));
}

long double epsilon_of(DataType type) {
  if (size_of(type) == 2) {
    return type == DataType::F16 ? 0x1p-10L : 0x1p-7L;
  }
  return type == DataType::F32 || type == DataType::C64 ? 0x1p-23L : 0x1p-52L;
}

long double size_bound(Exact value) { return std::abs(value.real()) + std::abs(value.imag()); }

using Offsets = std::array<std::int64_t, 4>;

// The offsets in A, B, C and D of every combination of these labels' indices.
std::vector<Offsets> combinations(const TestCase& tested,
                                  const std::map<std::int32_t, std::int64_t>& labels) {
  const std::array<const Operand*, 4> operands = {&tested.a.operand, &tested.b.operand,
                                                  &tested.c.operand, &tested.d.operand};
  std::vector<Offsets> all = {Offsets{}};
  for (const auto& [label, extent] : labels) {
    std::vector<Offsets> extended;
    for (Offsets offsets : all) {
      for (std::int64_t index = 0; index < extent; ++index) {
        extended.push_back(offsets);
        for (std::size_t t = 0; t < operands.size(); ++t) {
          for (std::size_t i = 0; i < operands[t]->labels.size(); ++i) {
            offsets[t] += operands[t]->labels[i] == label ? operands[t]->tensor.strides()[i] : 0;
          }
        }
      }
    }
    all = std::move(extended);
  }
  return all;
}

// An input's values after its operator, by offset.
class Decoded {
 public:
  explicit Decoded(const TestTensor& tensor)
      : origin_(static_cast<std::int64_t>(tensor.origin / size_of(tensor.type()))),
        values_(tensor.storage.size() / size_of(tensor.type())) {
    for (const std::int64_t offset : tensor.offsets()) {
      const std::complex<double> value(tensor.get(offset));
      values_[origin_ + offset] =
          tensor.operand.op == Operator::Conjugate ? std::conj(value) : value;
    }
  }

  Exact operator[](std::int64_t offset) const { return values_[origin_ + offset]; }

 private:
  std::int64_t origin_;
  std::vector<std::complex<double>> values_;
};

}  // namespace

Labels labels_of(std::string_view letters) { return {letters.begin(), letters.end()}; }

TestTensor::TestTensor(Operand described, int shift, std::size_t guard)
    : operand(std::move(described)) {
  std::int64_t below = 0;
  std::int64_t above = 0;
  for (std::size_t i = 0; i < operand.tensor.rank(); ++i) {
    const std::int64_t reach =
        operand.tensor.strides()[i] * std::max<std::int64_t>(operand.tensor.extents()[i] - 1, 0);
    (reach < 0 ? below : above) += std::abs(reach);
  }
  origin = guard + (shift + below) * size_of(type());
  storage.assign(origin + (above + 1) * size_of(type()) + guard, 0xFF);
}

Exact TestTensor::get(std::int64_t offset) const {
  const unsigned char* at = &storage[origin + offset * size_of(type())];
  switch (type()) {
    case DataType::F16:
      return static_cast<float>(read<Float16>(at));
    case DataType::BF16:
      return static_cast<float>(read<BFloat16>(at));
    case DataType::F32:
      return read<float>(at);
    case DataType::F64:
      return read<double>(at);
    case DataType::C64:
      return read<std::complex<float>>(at);
    default:
      return read<std::complex<double>>(at);
  }
}

void TestTensor::set(std::int64_t offset, Exact value) {
  unsigned char* at = &storage[origin + offset * size_of(type())];
  const auto real = static_cast<float>(value.real());
  switch (type()) {
    case DataType::F16:
      return write(at, Float16(real));
    case DataType::BF16:
      return write(at, BFloat16(real));
    case DataType::F32:
      return write(at, real);
    case DataType::F64:
      return write(at, static_cast<double>(value.real()));
    case DataType::C64:
      return write(at, std::complex<float>(value));
    default:
      return write(at, std::complex<double>(value));
  }
}

Integers TestTensor::offsets() const {
  Integers all = {0};
  for (std::size_t i = 0; i < operand.tensor.rank(); ++i) {
    Integers extended;
    for (const std::int64_t offset : all) {
      for (std::int64_t index = 0; index < operand.tensor.extents()[i]; ++index) {
        extended.push_back(offset + index * operand.tensor.strides()[i]);
      }
    }
    all = std::move(extended);
  }
  return all;
}

std::vector<Exact> TestTensor::values() const {
  std::vector<Exact> all;
  for (const std::int64_t offset : offsets()) {
    all.push_back(get(offset));
  }
  return all;
}

void TestTensor::assign(const std::vector<Exact>& row_major) {
  std::size_t next = 0;
  for (const std::int64_t offset : offsets()) {
    set(offset, row_major[next++ % row_major.size()]);
  }
}

void TestTensor::randomize(Random& random) {
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const std::int64_t offset : offsets()) {
    set(offset, {uniform(random), uniform(random)});
  }
}

TestCase::TestCase(const Operand& left, const Operand& right, const Operand& output)
    : TestCase(TestTensor(left), TestTensor(right), TestTensor(output),
               TestTensor(output, 0, kGuardBytes)) {}

TestCase::TestCase(TestTensor left, TestTensor right, TestTensor addend, TestTensor output)
    : a(std::move(left)), b(std::move(right)), c(std::move(addend)), d(std::move(output)) {}

std::string TestCase::describe() const {
  std::ostringstream text;
  for (const TestTensor* tensor : {&a, &b, &c, &d}) {
    const Operand& operand = tensor->operand;
    text << tensor->type() << ' ' << operand.op << " +" << tensor->origin % 16 << " [";
    for (std::size_t i = 0; i < operand.labels.size(); ++i) {
      text << ' ' << operand.labels[i] << '=' << operand.tensor.extents()[i] << ':'
           << operand.tensor.strides()[i];
    }
    text << " ]\n";
  }
  text << "alpha " << alpha << " beta " << beta << (in_place ? " in place" : "");
  return text.str();
}

TestCase dense_case(std::string_view subscripts,
                    const std::map<std::int32_t, std::int64_t>& extents, DataType type) {
  const Expression expression(subscripts);
  const auto operand = [&](const Labels& labels) {
    Integers shape;
    for (const std::int32_t label : labels) {
      shape.push_back(extents.at(label));
    }
    return Operand{{type, shape}, labels};
  };
  TestCase made(operand(expression.inputs()[0]), operand(expression.inputs()[1]),
                operand(expression.output()));
  Random random(extents.size());
  for (TestTensor* tensor : {&made.a, &made.b, &made.c}) {
    tensor->randomize(random);
  }
  return made;
}

testing::AssertionResult matches_reference(const TestCase& tested, const TestTensor& result) {
  std::map<std::int32_t, std::int64_t> free;
  std::map<std::int32_t, std::int64_t> summed;
  for (const TestTensor* tensor : {&tested.d, &tested.a, &tested.b}) {
    for (std::size_t i = 0; i < tensor->operand.labels.size(); ++i) {
      const std::int32_t label = tensor->operand.labels[i];
      (tensor == &tested.d || free.contains(label) ? free : summed)[label] =
          tensor->operand.tensor.extents()[i];
    }
  }
  const std::vector<Offsets> terms =
      tested.alpha == 0.0 ? std::vector<Offsets>() : combinations(tested, summed);
  const Decoded a(tested.a);
  const Decoded b(tested.b);
  const Decoded c(tested.c);
  // Sums are in FP32 at least. Epsilon is twice the unit roundoff, which covers both the truncation
  // in tensor cores and the two roundings per term of a complex sum.
  const long double output_epsilon = epsilon_of(result.type());
  const long double sum_error = std::min(output_epsilon, epsilon_of(DataType::F32)) *
                                static_cast<long double>(terms.size() + 4);
  const long double underflow = result.type() == DataType::F16 ? 0x1p-25L : 0;

  TestTensor untouched = result;
  const std::size_t bytes = size_of(result.type());
  for (const Offsets& at : combinations(tested, free)) {
    Exact sum = 0;
    long double magnitude = 0;
    for (const Offsets& term : terms) {
      const Exact x = a[at[0] + term[0]];
      const Exact y = b[at[1] + term[1]];
      sum += Exact(x.real() * y.real() - x.imag() * y.imag(),
                   x.real() * y.imag() + x.imag() * y.real());
      magnitude += size_bound(x) * size_bound(y);
    }
    const Exact addend = tested.beta == 0.0 ? Exact() : Exact(tested.beta) * c[at[2]];
    const Exact expected = Exact(tested.alpha) * sum + addend;
    const long double bound =
        sum_error * (size_bound(tested.alpha) * magnitude + size_bound(addend)) +
        output_epsilon / 2 * size_bound(expected) + underflow;
    if (!(size_bound(result.get(at[3]) - expected) <= bound)) {
      return testing::AssertionFailure() << "offset " << at[3] << " is " << result.get(at[3])
                                         << ", not " << expected << " within " << bound << '\n'
                                         << tested.describe();
    }
    const std::size_t position = result.origin + at[3] * bytes;
    std::copy_n(&tested.d.storage[position], bytes, &untouched.storage[position]);
  }
  if (untouched.storage != tested.d.storage) {
    return testing::AssertionFailure() << "bytes outside D were written\n" << tested.describe();
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult throws(Status status, std::string_view text,
                                const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.status() == status &&
        std::string_view(error.what()).find(text) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "threw " << error.status() << ": " << error.what();
  }
  return testing::AssertionFailure() << "threw nothing";
}

}  // namespace einloom::test
