#include "linalg/work.hpp"

#include <cstring>

#include "cuda/gpu.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace einloom::detail::linalg {

// The context's math mode is not for factorizations: they rely on products of full accuracy.
Work::Work(const Context& context, DataType type, const FactorOptions& options)
    : context_(context),
      type_(type),
      stream_(options.stream),
      allocator_(options.allocate),
      preference_(PlanPreference()
                      .set_math_mode(MathMode::Default)
                      .set_emulation_strategy(EmulationStrategy::Default)
                      .set_deterministic_mode(
                          options.deterministic_mode.value_or(context.deterministic_mode()))) {
  if (const cuda::Gpu* gpu = Access::gpu(context); gpu != nullptr && gpu->is_capturing(stream_)) {
    fail(Status::NotSupported,
         "a factorization waits for its result, so it cannot be captured in a CUDA graph");
  }
}

Work Work::beside(Stream stream, Allocator allocator) const {
  return {context_,
          type_,
          {.deterministic_mode = preference_.deterministic_mode(),
           .stream = stream,
           .allocate = std::move(allocator)}};
}

std::shared_ptr<void> Work::allocate(std::size_t bytes) const {
  if (bytes == 0) {
    return nullptr;
  }
  if (!allocator_) {
    // Freeing a GPU's memory waits for the work that is queued.
    const auto buffer = std::make_shared<Buffer>(context_, bytes);
    return {buffer, buffer->data()};
  }
  std::shared_ptr<void> memory = allocator_(bytes);
  if (!memory) {
    fail(Status::AllocFailed, "the allocator gave no memory for ", bytes, " bytes");
  }
  return memory;
}

void* Work::scratch(std::size_t bytes) {
  if (bytes > scratch_bytes_) {
    release_scratch();
    scratch_ = allocate(bytes);
    scratch_bytes_ = bytes;
  }
  return scratch_.get();
}

void Work::release_scratch() {
  scratch_.reset();
  scratch_bytes_ = 0;
}

char* Work::address(const MatrixArray& array, int64_t matrix, int64_t column) const {
  return reinterpret_cast<char*>(array.address) +
         (matrix * array.pitch + column * array.rows) * element_bytes(type_);
}

char* Work::real_address(const MatrixArray& array, int64_t matrix) const {
  return reinterpret_cast<char*>(array.address) + matrix * array.pitch * element_bytes(real_type());
}

void Work::copy(void* destination, const void* source, std::size_t bytes) const {
  if (bytes == 0) {
    return;
  }
  if (const cuda::Gpu* gpu = Access::gpu(context_)) {
    gpu->copy_on(stream_, destination, source, bytes);
  } else {
    std::memcpy(destination, source, bytes);
  }
}

void Work::clear(void* memory, std::size_t bytes) const {
  if (bytes == 0) {
    return;
  }
  if (const cuda::Gpu* gpu = Access::gpu(context_)) {
    gpu->clear_on(stream_, memory, bytes);
  } else {
    std::memset(memory, 0, bytes);
  }
}

void Work::copy_and_wait(void* destination, const void* source, std::size_t bytes) const {
  copy(destination, source, bytes);
  context_.synchronize(stream_);
}

std::vector<double> Work::read_reals(const void* source, std::size_t count) const {
  const auto read = [&](auto values) {
    copy_and_wait(values.data(), source, count * sizeof(values[0]));
    return std::vector<double>(values.begin(), values.end());
  };
  return is_double(type_) ? read(std::vector<double>(count)) : read(std::vector<float>(count));
}

void Work::write_reals(void* destination, const std::vector<double>& values) const {
  const auto write = [&](const auto& converted) {
    copy_and_wait(destination, converted.data(), converted.size() * sizeof(converted[0]));
  };
  is_double(type_) ? write(values) : write(std::vector<float>(values.begin(), values.end()));
}

Placed Work::diagonal_of(void* matrix, int64_t size, int64_t rows) const {
  return {matrix, {{real_type(), {size}, {(rows + 1) * (is_complex(type_) ? 2 : 1)}}, {'i'}}};
}

std::vector<double> Work::read_diagonal(void* matrix, int64_t size, int64_t rows) {
  void* const packed = scratch(size * element_bytes(real_type()));
  permute(diagonal_of(matrix, size, rows), {packed, {{real_type(), {size}}, {'i'}}});
  return read_reals(packed, size);
}

void Work::write_diagonal(void* square, const std::vector<double>& values) {
  const int64_t size = std::ssize(values);
  void* const packed = scratch(size * element_bytes(real_type()));
  write_reals(packed, values);
  permute({packed, {{real_type(), {size}}, {'i'}}}, diagonal_of(square, size, size));
}

// In FP64, where the squares of FP32 numbers neither overflow nor get lost in their sum.
double Work::square_norm(void* elements, int64_t count) {
  constexpr std::size_t kSumBytes = 256;
  const Operand reals{{real_type(), {count * (is_complex(type_) ? 2 : 1)}}, {'i'}};
  const Plan plan(context_, Contraction(reals, reals, {{DataType::F64, {}}, {}}), preference_);
  const std::size_t bytes = plan.required_workspace();
  char* const place = static_cast<char*>(scratch(kSumBytes + bytes));
  plan.execute(1, elements, elements, 0, nullptr, place, {place + kSumBytes, bytes}, stream_);
  double sum = 0;
  copy_and_wait(&sum, place, sizeof(sum));
  return sum;
}

void Work::permute(const Placed& a, const Placed& d) const {
  Plan(context_, Permutation(a.operand, d.operand), preference_)
      .permute(1, a.data, d.data, stream_);
}

void Work::contract(const Placed& a, const Placed& b, const Placed& d, double alpha, double beta) {
  const Plan plan(context_, Contraction(a.operand, b.operand, d.operand), preference_);
  const std::size_t bytes = plan.required_workspace();
  plan.execute(alpha, a.data, b.data, beta, d.data, d.data, {scratch(bytes), bytes}, stream_);
}

Placed Work::matrix(void* data, int64_t rows, int64_t columns, Labels labels, Operator op) const {
  return {data, {{type_, {rows, columns}, {1, rows}}, std::move(labels), op}};
}

}  // namespace einloom::detail::linalg
