// The Device of a real GPU. cuSOLVER is loaded on first use.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <map>
#include <mutex>

#include "cuda/driver_gpu.hpp"
#include "cuda/library_places.hpp"
#include "linalg/device.hpp"
#include "linalg/matrix_kernels.hpp"
#include "support/access.hpp"
#include "support/integers.hpp"

namespace einloom::detail::linalg {
namespace {

struct Cusolver {
  SharedLibrary library = cuda::open_cusolver();
  EINLOOM_IMPORT(create, cusolverDnCreate);
  EINLOOM_IMPORT(create_parameters, cusolverDnCreateParams);
  EINLOOM_IMPORT(set_stream, cusolverDnSetStream);
  EINLOOM_IMPORT(set_deterministic_mode, cusolverDnSetDeterministicMode);
  EINLOOM_IMPORT(geqrf_size, cusolverDnXgeqrf_bufferSize);
  EINLOOM_IMPORT(geqrf, cusolverDnXgeqrf);
  EINLOOM_IMPORT(potrf_size, cusolverDnXpotrf_bufferSize);
  EINLOOM_IMPORT(potrf, cusolverDnXpotrf);
  EINLOOM_IMPORT(syevd_size, cusolverDnXsyevd_bufferSize);
  EINLOOM_IMPORT(syevd, cusolverDnXsyevd);
  EINLOOM_IMPORT(sorgqr_size, cusolverDnSorgqr_bufferSize);
  EINLOOM_IMPORT(dorgqr_size, cusolverDnDorgqr_bufferSize);
  EINLOOM_IMPORT(cungqr_size, cusolverDnCungqr_bufferSize);
  EINLOOM_IMPORT(zungqr_size, cusolverDnZungqr_bufferSize);
  EINLOOM_IMPORT(sorgqr, cusolverDnSorgqr);
  EINLOOM_IMPORT(dorgqr, cusolverDnDorgqr);
  EINLOOM_IMPORT(cungqr, cusolverDnCungqr);
  EINLOOM_IMPORT(zungqr, cusolverDnZungqr);
  EINLOOM_IMPORT(syev_batched_size, cusolverDnXsyevBatched_bufferSize);
  EINLOOM_IMPORT(syev_batched, cusolverDnXsyevBatched);
  // cuSOLVER has loaded the cuBLAS that suits it.
  EINLOOM_IMPORT(create_blas, cublasCreate);
  EINLOOM_IMPORT(set_blas_stream, cublasSetStream);
  EINLOOM_IMPORT(strsm, cublasStrsm);
  EINLOOM_IMPORT(dtrsm, cublasDtrsm);
  EINLOOM_IMPORT(ctrsm, cublasCtrsm);
  EINLOOM_IMPORT(ztrsm, cublasZtrsm);
};

const Cusolver& cusolver() {
  static const Cusolver instance;
  return instance;
}

void check_cusolver(cusolverStatus_t status, const char* action) {
  if (status != CUSOLVER_STATUS_SUCCESS) {
    const bool is_too_large =
        status == CUSOLVER_STATUS_INVALID_VALUE || status == CUSOLVER_STATUS_NOT_SUPPORTED;
    fail(status == CUSOLVER_STATUS_ALLOC_FAILED
             ? Status::AllocFailed
             : (is_too_large ? Status::NotSupported : Status::CudaError),
         "cuSOLVER cannot ", action, is_too_large ? " at this size" : "", " (its status is ",
         static_cast<int>(status), ')');
  }
}

void check_cublas(cublasStatus_t status, const char* action) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Status::AllocFailed : Status::CudaError,
         "cuBLAS cannot ", action, " (its status is ", static_cast<int>(status), ')');
  }
}

struct Handle {
  cusolverDnHandle_t solver = nullptr;
  cusolverDnParams_t parameters = nullptr;
  cublasHandle_t blas = nullptr;  // made on first use
};

// A handle takes long to make and serves one thread at a time, so idle ones are kept until exit.
class HandlePool {
 public:
  Handle take(std::uint64_t epoch) {
    Handle handle;
    if (const std::lock_guard lock(mutex_); !idle_[epoch].empty()) {
      handle = idle_[epoch].back();
      idle_[epoch].pop_back();
      return handle;
    }
    check_cusolver(cusolver().create(&handle.solver), "start");
    check_cusolver(cusolver().create_parameters(&handle.parameters), "start");
    return handle;
  }

  void give_back(std::uint64_t epoch, Handle handle) {
    const std::lock_guard lock(mutex_);
    idle_[epoch].push_back(handle);
  }

  static HandlePool& instance() {
    static auto& pool = *new HandlePool;
    return pool;
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, std::vector<Handle>> idle_;  // by the epoch of a context
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(Work& work)
      : work_(work),
        gpu_(*Access::gpu(work.context())),
        parts_(cuda::parts_of(gpu_)),
        scope_(parts_.context),
        type_(static_cast<cudaDataType>(work.type())),
        real_type_(static_cast<cudaDataType>(work.real_type())) {}

  CudaDevice(const CudaDevice&) = delete;

  // The next user may have another stream, and the host's workspace may still be in use.
  ~CudaDevice() override {
    if (handle_.solver != nullptr) {
      cuda::driver().synchronize(work_.stream());
      HandlePool::instance().give_back(scope_.epoch(), handle_);
    }
  }

  int sm_count() const override { return gpu_.model().sm_count; }
  int shared_bytes_per_block() const override { return parts_.kernels.max_shared_bytes(); }

  void launch(const MatrixLaunch& launch) override {
    parts_.kernels.get(spec_of(launch.kernel, work_.type()), gpu_.model().arch)
        ->start(scope_, {launch.blocks, launch.threads, launch.shared_bytes, false}, work_.stream(),
                {&launch.arguments});
  }

  void qr(int64_t rows, int64_t columns, void* a, int64_t q_columns, void* q) override {
    const Cusolver& api = open();
    const int64_t rank = std::min(rows, columns);
    const int64_t element = element_bytes(work_.type());
    const int64_t tau_bytes = round_up((rank + 1) * element, 256);
    Sizes sizes;
    check_cusolver(api.geqrf_size(handle_.solver, handle_.parameters, rows, columns, type_, a, rows,
                                  type_, nullptr, type_, &sizes.device, &sizes.host),
                   "plan a QR");
    const auto both = [&]<class T>(T /*element*/, auto size_of, auto form_q) {
      const auto [m, n, k] =
          std::array{static_cast<int>(rows), static_cast<int>(q_columns), static_cast<int>(rank)};
      int count = 0;
      if (q_columns != 0) {
        check_cusolver(size_of(handle_.solver, m, n, k, static_cast<T*>(q), m, nullptr, &count),
                       "plan a QR");
        check_cusolver(count < 0 ? CUSOLVER_STATUS_NOT_SUPPORTED : CUSOLVER_STATUS_SUCCESS,
                       "count its workspace in 32 bits");
      }
      char* tau = static_cast<char*>(
          work_.scratch(tau_bytes + std::max<std::size_t>(sizes.device, count * element)));
      // It would only repeat the status, as nothing but a bad argument makes a QR fail.
      int* info = reinterpret_cast<int*>(tau + rank * element);
      check_cusolver(
          api.geqrf(handle_.solver, handle_.parameters, rows, columns, type_, a, rows, type_, tau,
                    type_, tau + tau_bytes, sizes.device, on_host(sizes.host), sizes.host, info),
          "compute a QR");
      if (q_columns != 0) {
        work_.copy(q, a, rows * rank * element);
        check_cusolver(
            form_q(handle_.solver, m, n, k, static_cast<T*>(q), m, reinterpret_cast<T*>(tau),
                   reinterpret_cast<T*>(tau + tau_bytes), count, info),
            "form Q");
      }
    };
    switch (work_.type()) {
      case DataType::F32:
        return both(float{}, api.sorgqr_size, api.sorgqr);
      case DataType::F64:
        return both(double{}, api.dorgqr_size, api.dorgqr);
      case DataType::C64:
        return both(cuComplex{}, api.cungqr_size, api.cungqr);
      default:
        return both(cuDoubleComplex{}, api.zungqr_size, api.zungqr);
    }
  }

  void cholesky(int64_t size, void* a, int* info) override {
    const Cusolver& api = open();
    Sizes sizes;
    check_cusolver(api.potrf_size(handle_.solver, handle_.parameters, CUBLAS_FILL_MODE_LOWER, size,
                                  type_, a, size, type_, &sizes.device, &sizes.host),
                   "plan a Cholesky factor");
    check_cusolver(api.potrf(handle_.solver, handle_.parameters, CUBLAS_FILL_MODE_LOWER, size,
                             type_, a, size, type_, work_.scratch(sizes.device), sizes.device,
                             on_host(sizes.host), sizes.host, info),
                   "compute a Cholesky factor");
  }

  void divide_by_triangle(int64_t rows, int64_t columns, void* a, const void* l) override {
    const Cusolver& api = open();
    if (handle_.blas == nullptr) {
      check_cublas(api.create_blas(&handle_.blas), "start");
    }
    check_cublas(api.set_blas_stream(handle_.blas, work_.stream()), "take the stream");
    const auto solve = [&]<class T>(T one, auto routine) {
      const auto [m, n] = std::array{static_cast<int>(rows), static_cast<int>(columns)};
      check_cublas(routine(handle_.blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_C,
                           CUBLAS_DIAG_NON_UNIT, m, n, &one, static_cast<const T*>(l), n,
                           static_cast<T*>(a), m),
                   "divide by a triangle");
    };
    switch (work_.type()) {
      case DataType::F32:
        return solve(1.0F, api.strsm);
      case DataType::F64:
        return solve(1.0, api.dtrsm);
      case DataType::C64:
        return solve(cuComplex{1, 0}, api.ctrsm);
      default:
        return solve(cuDoubleComplex{1, 0}, api.ztrsm);
    }
  }

  void eigh(int64_t size, int64_t count, void* a, void* values, bool vectors, int* info) override {
    const Sizes sizes = eigh_sizes(size, count, vectors);
    const auto solve = [&](auto routine, auto... batch) {
      return routine(handle_.solver, handle_.parameters, mode_of(vectors), CUBLAS_FILL_MODE_LOWER,
                     size, type_, a, size, real_type_, values, type_, work_.scratch(sizes.device),
                     sizes.device, on_host(sizes.host), sizes.host, info, batch...);
    };
    check_cusolver(count == 1 ? solve(cusolver().syevd) : solve(cusolver().syev_batched, count),
                   "compute eigenvalues");
  }

  std::size_t eigh_workspace(int64_t size, int64_t count, bool vectors) override {
    return eigh_sizes(size, count, vectors).device;
  }

 private:
  struct Sizes {
    std::size_t device = 0;
    std::size_t host = 0;
  };

  static cusolverEigMode_t mode_of(bool vectors) {
    return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  }

  const Cusolver& open() {
    if (handle_.solver == nullptr) {
      const DeterministicMode mode = work_.preference().deterministic_mode();
      handle_ = HandlePool::instance().take(scope_.epoch());
      check_cusolver(cusolver().set_stream(handle_.solver, work_.stream()), "take the stream");
      check_cusolver(cusolver().set_deterministic_mode(
                         handle_.solver, static_cast<cusolverDeterministicMode_t>(mode)),
                     "take the deterministic mode");
      log(LogLevel::Info, "cuSOLVER runs in the mode ", mode);
    }
    return cusolver();
  }

  void* on_host(std::size_t bytes) {
    if (bytes > host_workspace_.size()) {
      work_.context().synchronize(work_.stream());
      host_workspace_.resize(bytes);
    }
    return host_workspace_.data();
  }

  Sizes eigh_sizes(int64_t size, int64_t count, bool vectors) {
    const Cusolver& api = open();
    Sizes sizes;
    const auto ask = [&](auto routine, auto... batch) {
      return routine(handle_.solver, handle_.parameters, mode_of(vectors), CUBLAS_FILL_MODE_LOWER,
                     size, type_, nullptr, size, real_type_, nullptr, type_, &sizes.device,
                     &sizes.host, batch...);
    };
    check_cusolver(count == 1 ? ask(api.syevd_size) : ask(api.syev_batched_size, count),
                   "plan an eigendecomposition");
    return sizes;
  }

  Work& work_;
  const cuda::Gpu& gpu_;
  cuda::GpuParts parts_;
  cuda::ScopedContext scope_;
  cudaDataType type_;
  cudaDataType real_type_;
  Handle handle_;
  std::vector<char> host_workspace_;
};

}  // namespace

std::unique_ptr<Device> open_device(Work& work) { return std::make_unique<CudaDevice>(work); }

}  // namespace einloom::detail::linalg
