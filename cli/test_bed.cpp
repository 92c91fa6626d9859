#include "test_bed.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <sstream>

#include "cuda_tools.hpp"

namespace einloom::cli {
namespace {

using Exact = std::complex<long double>;

// Operand 2 is the output.
TensorDescriptor largest(const Context& context, const std::vector<Case>& cases,
                         std::size_t operand, DataType type) {
  std::int64_t count = ceiling_gemm_size(context) * ceiling_gemm_size(context);
  for (const Case& entry : cases) {
    if (operand != 1 || !entry.is_unary()) {
      count = std::max(
          count, (operand < 2 ? entry.inputs(type)[operand] : entry.output(type)).element_count());
    }
  }
  return {type, {count}};
}

HostArray random_array(const TensorDescriptor& tensor, std::uint64_t seed) {
  constexpr std::int64_t kChunk = 1 << 16;
  HostArray array(tensor);
  const std::int64_t count = tensor.element_count();
  const bool complex = traits_of(tensor.type()).is_complex;
#pragma omp parallel for
  for (std::int64_t first = 0; first < count; first += kChunk) {
    std::mt19937_64 random(seed + first);
    std::normal_distribution<double> normal;
    for (std::int64_t i = first; i < std::min(first + kChunk, count); ++i) {
      array.set(i, {normal(random), complex ? normal(random) : 0});
    }
  }
  return array;
}

double epsilon_of(DataType type) {
  switch (type) {
    case DataType::F16:
      return 0x1p-10;
    case DataType::BF16:
      return 0x1p-7;
    case DataType::F32:
    case DataType::C64:
      return 0x1p-23;
    default:
      return 0x1p-52;
  }
}

// Relative to |A||B|, on normal data.
double input_rounding(DataType type, const PlanPreference& preference) {
  const MathMode mode = preference.math_mode() | MathMode::DisallowReducedPrecisionReduction;
  const auto is = [&](MathMode plain) {
    return mode == (plain | MathMode::DisallowReducedPrecisionReduction);
  };
  if (epsilon_of(type) == epsilon_of(DataType::F64)) {
    const bool fixed = (mode | MathMode::Fp64EmulatedFixedPoint) == mode;
    return fixed && preference.mantissa_bits() != 0 ? std::exp2(8 - preference.mantissa_bits()) : 0;
  }
  return is(MathMode::TensorOp) || is(MathMode::Tf32TensorOp) ? 0x1p-10 : 0;
}

struct Loop {
  std::int64_t extent;
  std::int64_t a_stride;
  std::int64_t b_stride;
};

Loop loop_of(const Case& tested, std::int32_t label) {
  const auto stride = [&](std::size_t which) {
    const TensorDescriptor tensor = tested.inputs(DataType::F32)[which];
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < tensor.rank(); ++i) {
      sum += tested.expression.inputs()[which][i] == label ? tensor.strides()[i] : 0;
    }
    return sum;
  };
  return {tested.extents.at(label), stride(0), tested.is_unary() ? 0 : stride(1)};
}

class Reference {
 public:
  Reference(const Case& tested, const HostArray& a, const HostArray& b)
      : a_(a), b_(tested.is_unary() ? nullptr : &b) {
    const Labels& output = tested.expression.output();
    for (auto label = output.rbegin(); label != output.rend(); ++label) {
      free_.push_back(loop_of(tested, *label));
    }
    for (const auto& [label, extent] : tested.extents) {
      if (std::find(output.begin(), output.end(), label) == output.end()) {
        summed_.push_back(loop_of(tested, label));
        terms_ *= extent;
      }
    }
  }

  std::int64_t terms() const { return terms_; }

  struct Sum {
    Exact value;
    long double magnitude = 0;
  };

  Sum at(std::int64_t index) const {
    std::int64_t a_offset = 0;
    std::int64_t b_offset = 0;
    for (const Loop& loop : free_) {
      a_offset += index % loop.extent * loop.a_stride;
      b_offset += index % loop.extent * loop.b_stride;
      index /= loop.extent;
    }
    Sum sum;
    add(0, a_offset, b_offset, sum);
    return sum;
  }

 private:
  void add(std::size_t level, std::int64_t a_offset, std::int64_t b_offset, Sum& sum) const {
    if (level == summed_.size()) {
      const Exact product = b_ != nullptr ? Exact(a_.get(a_offset)) * Exact(b_->get(b_offset))
                                          : Exact(a_.get(a_offset));
      sum.value += product;
      sum.magnitude += std::abs(product.real()) + std::abs(product.imag());
      return;
    }
    const Loop& loop = summed_[level];
    for (std::int64_t i = 0; i < loop.extent; ++i) {
      add(level + 1, a_offset + i * loop.a_stride, b_offset + i * loop.b_stride, sum);
    }
  }

  const HostArray& a_;
  const HostArray* b_;
  std::vector<Loop> free_;
  std::vector<Loop> summed_;
  std::int64_t terms_ = 1;
};

}  // namespace

TestBed::TestBed(const Context& context, DataType type, const std::vector<Case>& cases)
    : context_(context),
      type_(type),
      host_a_(random_array(largest(context, cases, 0, type), 1)),
      host_b_(random_array(largest(context, cases, 1, type), 2)),
      host_d_(largest(context, cases, 2, type)),
      a_(upload(context, host_a_)),
      b_(upload(context, host_b_)),
      d_(context, host_d_.bytes()) {}

void TestBed::run(const Case& entry, const Plan& plan, const Buffer& workspace) const {
  if (entry.is_unary()) {
    plan.reduce(1, a_.data(), 0, nullptr, d_.data(), {workspace.data(), workspace.size()});
  } else {
    plan.execute(1, a_.data(), b_.data(), 0, nullptr, d_.data(),
                 {workspace.data(), workspace.size()});
  }
}

void TestBed::check(const Case& tested, const Plan& plan, const PlanPreference& preference) const {
  const Buffer workspace(context_, plan.required_workspace());
  check(
      tested, [&](const void*, const void*, void*) { run(tested, plan, workspace); }, plan.kernel(),
      preference);
}

void TestBed::check(const Case& tested, const Work& work, const std::string& name,
                    const PlanPreference& preference) const {
  const TensorDescriptor output = tested.output(type_);
  const std::int64_t count = output.element_count();
  poison(context_, d_, packed_bytes(output));
  work(a_.data(), b_.data(), d_.data());
  d_.copy_to_host(host_d_.data(), packed_bytes(output));

  std::int64_t wrong = count;
#pragma omp parallel for reduction(min : wrong)
  for (std::int64_t i = 0; i < count; ++i) {
    wrong = std::isnan(host_d_.get(i).real()) ? std::min(wrong, i) : wrong;
  }

  const Reference reference(tested, host_a_, host_b_);
  const std::int64_t samples = std::min(
      count, std::clamp<std::int64_t>((std::int64_t{1} << 23) / reference.terms(), 4, 2048));
  // On random data, rounding errors grow with the square root of the number of terms.
  const double sum_error = std::min(epsilon_of(type_), epsilon_of(DataType::F32)) *
                               (8 + 2 * std::sqrt(static_cast<double>(reference.terms()))) +
                           input_rounding(type_, preference);
#pragma omp parallel for reduction(min : wrong)
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const std::uint64_t scattered = (sample * 0x9E3779B97F4A7C15U >> 8) % count;
    const auto index = samples == count ? sample : count - 1 - static_cast<std::int64_t>(scattered);
    const Reference::Sum sum = reference.at(index);
    const long double bound =
        sum_error * sum.magnitude + epsilon_of(type_) * (std::abs(sum.value) + 0x1p-14);
    wrong =
        std::abs(Exact(host_d_.get(index)) - sum.value) <= bound ? wrong : std::min(wrong, index);
  }
  if (wrong < count) {
    std::ostringstream message;
    message << "wrong result in case " << tested.name << " (" << name << "): element " << wrong
            << " is " << host_d_.get(wrong) << ", not " << reference.at(wrong).value;
    throw Error(Status::InternalError, message.str());
  }
}

void TestBed::tune(const Case& tuned, const Plan& plan) const {
  constexpr int kQueued = 12;  // so that the GPU does not wait for the host within a timing
  const Buffer workspace(context_, plan.is_tuning() ? plan.required_workspace() : 0);
  constexpr int kRunOffBatches = 2;
  for (int left = plan.is_tuning() ? kRunOffBatches : 0; left > 0;) {
    left -= plan.is_tuning() ? 0 : 1;
    for (int i = 0; i < kQueued; ++i) {
      run(tuned, plan, workspace);
    }
    context_.synchronize();
  }
}

double TestBed::seconds(const Case& timed, const Plan& plan, double budget_seconds) const {
  const Buffer workspace(context_, plan.required_workspace());
  return measure_seconds(
      context_, [&] { run(timed, plan, workspace); }, budget_seconds);
}

double TestBed::seconds(const Work& work) const {
  return measure_seconds(context_, [&] { work(a_.data(), b_.data(), d_.data()); });
}

double TestBed::cublas_seconds(std::int64_t size, bool tf32, double budget_seconds) const {
  const std::function<void()> gemm =
      cublas_gemm(type_, static_cast<int>(size), a_.data(), b_.data(), d_.data(), tf32);
  if (!gemm) {
    return std::nan("");
  }
  gemm();  // cuBLAS loads its kernel in the first call
  return measure_seconds(context_, gemm, budget_seconds);
}

std::vector<Plan> make_plans(std::size_t count, const std::function<Plan(std::size_t)>& make) {
  std::vector<std::optional<Plan>> made(count);
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < count; ++i) {
    try {
      made[i] = make(i);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
  std::vector<Plan> plans;
  plans.reserve(count);
  for (const std::optional<Plan>& plan : made) {
    plans.push_back(*plan);
  }
  return plans;
}

}  // namespace einloom::cli
