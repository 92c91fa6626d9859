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

std::int64_t block_along(const TensorDescriptor& tensor, std::size_t mode) {
  const std::optional<ChannelBlock>& block = tensor.block();
  return block && block->mode == mode ? block->size : 1;
}

Integers offsets_of(const TensorDescriptor& tensor, bool spare) {
  Integers all = {0};
  for (std::size_t i = 0; i < tensor.rank(); ++i) {
    const std::int64_t extent = tensor.extents()[i];
    const bool past_end = spare && block_along(tensor, i) > 1;
    const std::int64_t end = past_end ? detail::round_up(extent, block_along(tensor, i)) : extent;
    Integers extended;
    for (const std::int64_t offset : all) {
      for (std::int64_t index = past_end ? extent : 0; index < end; ++index) {
        extended.push_back(offset + offset_along(tensor, i, index));
      }
    }
    all = std::move(extended);
  }
  return all;
}

}  // namespace

std::int64_t offset_along(const TensorDescriptor& tensor, std::size_t mode, std::int64_t index) {
  const std::int64_t block = block_along(tensor, mode);
  return index / block * tensor.strides()[mode] + index % block;
}

Labels labels_of(std::string_view letters) { return {letters.begin(), letters.end()}; }

TestTensor::TestTensor(Operand described, int shift, std::size_t guard)
    : operand(std::move(described)) {
  std::int64_t below = 0;
  std::int64_t above = 0;
  for (std::size_t i = 0; i < operand.tensor.rank(); ++i) {
    const std::int64_t block = block_along(operand.tensor, i);
    const std::int64_t reach = operand.tensor.strides()[i] *
                               (std::max<std::int64_t>(operand.tensor.extents()[i] - 1, 0) / block);
    above += block - 1;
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

Integers TestTensor::offsets() const { return offsets_of(operand.tensor, false); }

Integers TestTensor::spare_offsets() const {
  return operand.tensor.block() ? offsets_of(operand.tensor, true) : Integers();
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

Operation TestCase::operation() const {
  switch (form) {
    case Form::Contraction:
      return Contraction(a.operand, b.operand, c.operand, d.operand);
    case Form::Reduction:
      return Reduction(a.operand, c.operand, d.operand, with_b);
    case Form::Permutation:
      return Permutation(a.operand, d.operand, padding);
    case Form::Binary:
      return Elementwise(a.operand, with_c, c.operand, d.operand);
    default:
      return Elementwise(a.operand, with_b, b.operand, with_c, c.operand, d.operand);
  }
}

std::string TestCase::describe() const {
  std::ostringstream text;
  for (const TestTensor* tensor : {&a, &b, &c, &d}) {
    const Operand& operand = tensor->operand;
    text << tensor->type() << ' ' << operand.op << " +" << tensor->origin % 16 << " [";
    for (std::size_t i = 0; i < operand.labels.size(); ++i) {
      text << ' ' << operand.labels[i] << '=' << operand.tensor.extents()[i] << ':'
           << operand.tensor.strides()[i] << '/' << block_along(operand.tensor, i);
    }
    text << " ]\n";
  }
  text << "form " << static_cast<int>(form) << ' ' << with_b << ' ' << with_c << " alpha " << alpha
       << " b_factor " << b_factor << " beta " << beta << (in_place ? " in place" : "");
  return text.str();
}

TestCase unary_case(Form form, const Operand& input, const Operand& output) {
  TestCase made(input, {{input.tensor.type(), {}}, {}}, output);
  made.form = form;
  return made;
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
