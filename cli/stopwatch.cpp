#include "stopwatch.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <thread>

#include "cuda_tools.hpp"
#include "host_array.hpp"

namespace einloom::cli {
namespace {

bool on_gpu(const Context& context) { return context.backend() == Backend::Cuda; }

// Seconds per call, for each batch.
std::vector<double> time_batches(const Context& context, const std::function<void()>& work,
                                 int calls, int batches) {
  const auto batch = [&] {
    for (int i = 0; i < calls; ++i) {
      work();
    }
  };
  std::vector<double> times(batches);
  if (on_gpu(context)) {
    times = time_on_gpu(batch, batches);
  } else {
    std::generate(times.begin(), times.end(), [&] {
      const auto start = std::chrono::steady_clock::now();
      batch();
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    });
  }
  for (double& seconds : times) {
    seconds /= calls;
  }
  return times;
}

double copy_bandwidth(const Context& context) {
  const std::size_t bytes = std::size_t{on_gpu(context) ? 1024U : 256U} << 20;
  const Buffer source(context, bytes);
  const Buffer target(context, bytes);
  poison(context, source, bytes);
  const auto copy = [&] {
    if (on_gpu(context)) {
      return copy_on_gpu(target.data(), source.data(), bytes);
    }
    constexpr std::size_t kPiece = std::size_t{8} << 20;
#pragma omp parallel for
    for (std::size_t start = 0; start < bytes; start += kPiece) {
      std::memcpy(static_cast<char*>(target.data()) + start,
                  static_cast<const char*>(source.data()) + start, kPiece);
    }
  };
  return 2.0 * static_cast<double>(bytes) / measure_seconds(context, copy);
}

}  // namespace

double measure_seconds(const Context& context, const std::function<void()>& work,
                       double budget_seconds) {
  constexpr int kBatches = 4;
  const double first = time_batches(context, work, 1, on_gpu(context) ? 2 : 1).back();
  const int batches = first > 1 ? 1 : kBatches;
  const int calls = static_cast<int>(std::clamp(budget_seconds / batches / first, 1.0, 200.0));
  // A GPU's clock drops under load. The peers of bench/peers.py get the same rest.
  if (on_gpu(context)) {
    std::this_thread::sleep_for(std::chrono::duration<double>(budget_seconds));
  }
  std::vector<double> times = time_batches(context, work, calls, batches);
  std::sort(times.begin(), times.end());
  return (times[(batches - 1) / 2] + times[batches / 2]) / 2;
}

void poison(const Context& context, const Buffer& buffer, std::size_t bytes) {
  if (on_gpu(context)) {
    fill_on_gpu(buffer.data(), 0xFF, bytes);
  } else {
    std::memset(buffer.data(), 0xFF, bytes);
  }
}

std::int64_t ceiling_gemm_size(const Context& context) { return on_gpu(context) ? 4096 : 1440; }

Ceilings measure_ceilings(const Context& context, DataType type, const Buffer& a, const Buffer& b,
                          const Buffer& d) {
  const std::int64_t size = ceiling_gemm_size(context);
  const TensorDescriptor matrix(type, {size, size});
  const Plan own(context, Expression("ab,bc->ac").contraction(matrix, matrix, matrix), {}, 0);
  std::string source = "cuBLAS";
  std::function<void()> gemm;
  if (on_gpu(context)) {
    gemm = cublas_gemm(type, static_cast<int>(size), a.data(), b.data(), d.data());
  }
  if (!gemm) {
    source = "einloom";
    gemm = [&] { own.execute(1, a.data(), b.data(), 0, nullptr, d.data()); };
  }
  gemm();  // cuBLAS loads its kernel in the first call
  const double flops =
      (traits_of(type).is_complex ? 8 : 2) * std::pow(static_cast<double>(size), 3);
  return {copy_bandwidth(context), flops / measure_seconds(context, gemm), source};
}

}  // namespace einloom::cli
