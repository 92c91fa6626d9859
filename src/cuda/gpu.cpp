#include "cuda/gpu.hpp"

#include <array>

#include "cuda/builtin_images.hpp"
#include "cuda/driver_gpu.hpp"
#include "cuda/event_timer.hpp"
#include "cuda/launcher.hpp"
#include "cuda/tensor_map.hpp"

namespace einloom::detail::cuda {
namespace {

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().device_attribute(&value, which, device), "query the GPU");
  return value;
}

CUdevice find_device(int ordinal) {
  int version = 0;
  check(driver().version(&version), "query the NVIDIA driver");
  if (version / 1000 < CUDA_VERSION / 1000) {
    fail(Status::NotSupported, "the NVIDIA driver supports CUDA ", version / 1000,
         ", but einloom was built with CUDA ", CUDA_VERSION / 1000);
  }
  check(driver().init(0), "start CUDA");
  int count = 0;
  check(driver().device_count(&count), "count GPUs");
  if (ordinal < 0 || ordinal >= count) {
    reject("there is no GPU ", ordinal, "; this machine has ", count);
  }
  CUdevice device = 0;
  check(driver().device(&device, ordinal), "open the GPU");
  return device;
}

DeviceModel query_model(CUdevice device) {
  const auto get = [&](CUdevice_attribute which) { return attribute(device, which); };
  const int arch = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                   get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (arch < kPortableArch) {
    fail(Status::ArchMismatch, "the GPU is sm_", arch, "; einloom needs sm_", kPortableArch,
         " or newer");
  }
  const double transfers_per_second = 2e3 * get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  const double bandwidth =
      transfers_per_second * get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  const double clock_hz = 1e3 * get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  // Integrated GPUs may report no clocks.
  return {.arch = arch,
          .sm_count = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .shared_bytes_per_sm = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          .l2_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .clock_hz = clock_hz > 0 ? clock_hz : 1.5e9,
          .dram_bytes_per_second = bandwidth > 0 ? bandwidth : 2.5e11};
}

class DriverGpu final : public Gpu {
 public:
  explicit DriverGpu(int ordinal)
      : device_(find_device(ordinal)),
        model_(query_model(device_)),
        context_(device_),
        ordinal_(ordinal),
        reaches_all_host_memory_(
            attribute(device_, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) !=
            0),
        kernels_(context_, model_.arch,
                 attribute(device_, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)) {
    check(driver().total_memory(&total_bytes_, device_), "query the GPU");
  }

  std::string name() const override {
    std::array<char, 256> text{};
    check(driver().device_name(text.data(), text.size(), device_), "query the GPU");
    return text.data();
  }

  const DeviceModel& model() const override { return model_; }

  std::size_t total_bytes() const override { return total_bytes_; }

  // Only sm_90a code is tied to one architecture.
  bool runs(int arch) const override {
    return arch == 90 ? model_.arch == 90 : arch <= model_.arch;
  }

  void synchronize(Stream stream) const override {
    const ScopedContext scope(context_);
    check(driver().synchronize(stream), "finish the GPU's work");
  }

  void* allocate(std::size_t bytes) const override {
    const ScopedContext scope(context_);
    const BesideCaptures permit;
    CUdeviceptr memory = 0;
    const CUresult result = driver().allocate(&memory, bytes);
    std::size_t free = 0;
    std::size_t total = 0;
    if (result != CUDA_SUCCESS && driver().memory_info(&free, &total) == CUDA_SUCCESS &&
        (result == CUDA_ERROR_OUT_OF_MEMORY || bytes > total)) {
      fail(Status::AllocFailed, "out of GPU memory: ", bytes, " bytes are needed, and ", free,
           " of ", total, " are free");
    }
    check(result, "allocate GPU memory");
    return reinterpret_cast<void*>(memory);
  }

  void* pin_for_good(std::size_t bytes) const override {
    const ScopedContext scope(context_);
    const BesideCaptures permit;
    void* memory = nullptr;
    check(driver().allocate_pinned(&memory, bytes, 0), "allocate pinned host memory");
    return memory;
  }

  std::uint64_t epoch() const override { return context_.epoch(); }

  void release(void* memory, std::uint64_t epoch) const noexcept override {
    // After a reset, or once the driver has shut down, the memory is gone.
    if (context_.is_in_epoch(epoch) && driver().push_context(context_.handle()) == CUDA_SUCCESS) {
      const BesideCaptures permit;
      CUcontext popped = nullptr;
      driver().free(device_pointer(memory));
      driver().pop_context(&popped);
    }
  }

  void copy(void* destination, const void* source, std::size_t bytes) const override {
    const ScopedContext scope(context_);
    check(driver().copy(device_pointer(destination), device_pointer(source), bytes), "copy memory");
    // An upload may return once it is staged; other streams must be able to rely on the data.
    check(driver().synchronize(nullptr), "copy memory");
  }

  void copy_on(Stream stream, void* destination, const void* source,
               std::size_t bytes) const override {
    const ScopedContext scope(context_);
    check(driver().copy_on(device_pointer(destination), device_pointer(source), bytes, stream),
          "copy memory");
  }

  void upload(void* destination, const void* source, std::size_t bytes) const override {
    const ScopedContext scope(context_);
    const BesideCaptures permit;
    copy_on(side_stream(0), destination, source, bytes);
    synchronize(side_stream(0));
  }

  void clear_on(Stream stream, void* memory, std::size_t bytes) const override {
    const ScopedContext scope(context_);
    check(driver().fill_words_on(device_pointer(memory), 0, bytes / 4, stream), "clear memory");
  }

  void check_reach(const char* name, const void* pointer, int64_t begin, int64_t end,
                   Stream stream) const override {
    if (reaches_all_host_memory_) {
      return;
    }
    const ScopedContext scope(context_);
    const auto reachable = [&](int64_t offset) {
      CUdeviceptr mapped = 0;
      return driver().pointer_attribute(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                        device_pointer(pointer) + offset) == CUDA_SUCCESS;
    };
    constexpr CUdeviceptr kPageBytes = 4096;
    const bool in_one_page = (device_pointer(pointer) + begin) / kPageBytes ==
                             (device_pointer(pointer) + end - 1) / kPageBytes;
    // What a graph allocates is mapped only when the graph is launched.
    if ((reachable(begin) && (in_one_page || reachable(end - 1))) || is_being_captured(stream)) {
      return;
    }
    if (!reachable(0)) {
      reject("GPU ", ordinal_, " cannot reach ", name, " at ", pointer,
             ": it is not device, managed or pinned memory that this GPU has mapped");
    }
    reject("GPU ", ordinal_, " cannot reach all of ", name, " at ", pointer, ": its ", end - begin,
           " bytes run past the allocation");
  }

  Stream side_stream(int number) const override {
    const ScopedContext scope(context_);
    const std::lock_guard lock(mutex_);
    CUstream& stream = side_streams_[{scope.epoch(), number}];
    if (stream == nullptr) {
      check(driver().create_stream(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
    }
    return stream;
  }

  GpuParts parts() const { return {context_, kernels_}; }

  TensorMap encode(const TensorMapBuilder& map, const void* address) const override {
    const ScopedContext scope(context_);
    return encode_tensor_map(map, address, model_.arch);
  }

  std::unique_ptr<LoadedProgram> load(GpuProgram program, int arch) const override {
    return make_launcher(*this, std::move(program), arch);
  }

  Starter starter(const KernelSpec& spec) const override {
    return [this, kernel = kernels_.get(spec, model_.arch)](const Grid& grid, Stream stream,
                                                            const void* parameter) {
      kernel->start(ScopedContext(context_), grid, stream, {parameter});
    };
  }

  std::unique_ptr<Timer> make_timer() const override { return make_event_timer(context_); }

  bool is_capturing(Stream stream) const override {
    const ScopedContext scope(context_);
    return is_being_captured(stream);
  }

 private:
  CUdevice device_;
  DeviceModel model_;
  PrimaryContext context_;
  int ordinal_;
  std::size_t total_bytes_ = 0;
  bool reaches_all_host_memory_;
  mutable LoadedKernels kernels_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::uint64_t, int>, CUstream> side_streams_;  // by epoch and number
};

}  // namespace

GpuParts parts_of(const Gpu& gpu) { return dynamic_cast<const DriverGpu&>(gpu).parts(); }

const Gpu& open_gpu(int ordinal) {
  static std::mutex mutex;
  // Never destroyed: a static Plan or Buffer may outlive any static object of the library.
  static auto& gpus = *new std::map<int, DriverGpu>;
  const std::lock_guard lock(mutex);
  return gpus.try_emplace(ordinal, ordinal).first->second;
}

}  // namespace einloom::detail::cuda
