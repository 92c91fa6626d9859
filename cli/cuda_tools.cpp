#include "cuda_tools.hpp"

#include "einloom/error.hpp"

#ifdef EINLOOM_CUDA_LIBRARY_DIR

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <array>
#include <future>
#include <memory>

namespace einloom::cli {
namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) {
    throw Error(Status::CudaError, std::string("CUDA failed: ") + cudaGetErrorString(result));
  }
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Error(Status::CudaError, "cuBLAS failed with status " + std::to_string(status));
  }
}

auto recorded_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> owner(event, cudaEventDestroy);
  check(cudaEventRecord(event));
  return owner;
}

// Holds the stream back while the result lives, so that short kernels are not timed at the pace of
// the host. A call that waits for the GPU, as at a full queue, ends the hold after a while.
std::promise<void> hold_stream() {
  std::promise<void> release;
  auto released = std::make_unique<std::future<void>>(release.get_future());
  const auto wait = [](void* future) {
    const std::unique_ptr<std::future<void>> owned(static_cast<std::future<void>*>(future));
    owned->wait_for(std::chrono::milliseconds(5));
  };
  check(cudaLaunchHostFunc(nullptr, wait, released.release()));
  return release;
}

// Spelled out, because the header overloads the name.
using GemmEx = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                  int, const void*, const void*, cudaDataType, int, const void*,
                                  cudaDataType, int, const void*, void*, cudaDataType, int,
                                  cublasComputeType_t, cublasGemmAlgo_t);

}  // namespace

std::vector<double> time_on_gpu(const std::function<void()>& batch, int batches) {
  std::vector<decltype(recorded_event())> events;
  std::promise<void> hold = hold_stream();
  events.push_back(recorded_event());
  for (int i = 0; i < batches; ++i) {
    batch();
    events.push_back(recorded_event());
  }
  hold.set_value();
  check(cudaEventSynchronize(events.back().get()));
  std::vector<double> times;
  for (int i = 0; i < batches; ++i) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, events[i].get(), events[i + 1].get()));
    times.push_back(milliseconds * 1e-3);
  }
  return times;
}

void copy_on_gpu(void* target, const void* source, std::size_t bytes) {
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice));
}

void fill_on_gpu(void* target, int byte, std::size_t bytes) {
  check(cudaMemsetAsync(target, byte, bytes));
}

std::function<void()> cublas_gemm(DataType type, int size, const void* a, const void* b, void* d,
                                  bool tf32) {
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_NOW);
  if (library == nullptr) {
    library = dlopen((EINLOOM_CUDA_LIBRARY_DIR "/" + name).c_str(), RTLD_NOW);
  }
  if (library == nullptr) {
    return {};
  }
  const auto create = reinterpret_cast<decltype(&cublasCreate)>(dlsym(library, "cublasCreate_v2"));
  const auto destroy =
      reinterpret_cast<decltype(&cublasDestroy)>(dlsym(library, "cublasDestroy_v2"));
  const auto gemm = reinterpret_cast<GemmEx>(dlsym(library, "cublasGemmEx"));
  cublasHandle_t created = nullptr;
  check(create(&created));
  const std::shared_ptr<cublasContext> handle(created, destroy);
  return [=] {
    // Read as real or complex, in either precision, these are 1 and 0.
    static constexpr std::array<float, 2> kOneF32 = {1, 0};
    static constexpr std::array<double, 2> kOneF64 = {1, 0};
    static constexpr std::array<double, 2> kZero = {0, 0};
    const bool fp64 = traits_of(type).real == DataType::F64;
    const auto data = static_cast<cudaDataType>(type);
    check(
        gemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, size, size, size,
             fp64 ? static_cast<const void*>(kOneF64.data()) : kOneF32.data(), b, data, size, a,
             data, size, kZero.data(), d, data, size,
             fp64 ? CUBLAS_COMPUTE_64F : (tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F),
             CUBLAS_GEMM_DEFAULT));
  };
}

}  // namespace einloom::cli

#else

// No context is on a GPU in such a build, so nothing calls these.
namespace einloom::cli {
namespace {
[[noreturn]] void no_cuda() { throw Error(Status::NotSupported, "this build has no CUDA support"); }
}  // namespace

std::vector<double> time_on_gpu(const std::function<void()>&, int) { no_cuda(); }
void copy_on_gpu(void*, const void*, std::size_t) { no_cuda(); }
void fill_on_gpu(void*, int, std::size_t) { no_cuda(); }
std::function<void()> cublas_gemm(DataType, int, const void*, const void*, void*, bool) {
  no_cuda();
}

}  // namespace einloom::cli

#endif
