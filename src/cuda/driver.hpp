// The CUDA driver, loaded on first use.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>

#include "support/shared_library.hpp"

namespace einloom::detail::cuda {

struct Driver {
  SharedLibrary library{{"libcuda.so.1"}, "the NVIDIA driver"};
  EINLOOM_IMPORT(init, cuInit);
  EINLOOM_IMPORT(version, cuDriverGetVersion);
  EINLOOM_IMPORT(error_text, cuGetErrorString);
  EINLOOM_IMPORT(device_count, cuDeviceGetCount);
  EINLOOM_IMPORT(device, cuDeviceGet);
  EINLOOM_IMPORT(device_name, cuDeviceGetName);
  EINLOOM_IMPORT(device_attribute, cuDeviceGetAttribute);
  EINLOOM_IMPORT(retain_primary_context, cuDevicePrimaryCtxRetain);
  EINLOOM_IMPORT(current_context, cuCtxGetCurrent);
  EINLOOM_IMPORT(context_id, cuCtxGetId);
  EINLOOM_IMPORT(push_context, cuCtxPushCurrent);
  EINLOOM_IMPORT(pop_context, cuCtxPopCurrent);
  EINLOOM_IMPORT(create_stream, cuStreamCreate);
  EINLOOM_IMPORT(synchronize, cuStreamSynchronize);
  EINLOOM_IMPORT(allocate, cuMemAlloc);
  EINLOOM_IMPORT(allocate_pinned, cuMemHostAlloc);
  EINLOOM_IMPORT(free, cuMemFree);
  EINLOOM_IMPORT(total_memory, cuDeviceTotalMem);
  EINLOOM_IMPORT(memory_info, cuMemGetInfo);
  EINLOOM_IMPORT(copy, cuMemcpy);
  EINLOOM_IMPORT(copy_on, cuMemcpyAsync);
  EINLOOM_IMPORT(fill_words_on, cuMemsetD32Async);
  EINLOOM_IMPORT(pointer_attribute, cuPointerGetAttribute);
  EINLOOM_IMPORT(load_module, cuModuleLoadData);
  EINLOOM_IMPORT(unload_module, cuModuleUnload);
  EINLOOM_IMPORT(function, cuModuleGetFunction);
  EINLOOM_IMPORT(set_function_attribute, cuFuncSetAttribute);
  EINLOOM_IMPORT(launch, cuLaunchKernelEx);
  EINLOOM_IMPORT(capture_status, cuStreamIsCapturing);
  EINLOOM_IMPORT(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  EINLOOM_IMPORT(create_event, cuEventCreate);
  EINLOOM_IMPORT(destroy_event, cuEventDestroy);
  EINLOOM_IMPORT(record_event, cuEventRecord);
  EINLOOM_IMPORT(elapsed_time, cuEventElapsedTime);
  EINLOOM_IMPORT(encode_tensor_map, cuTensorMapEncodeTiled);
};

const Driver& driver();

void check(CUresult result, const char* action);

// The context that the CUDA runtime and the frameworks use. cudaDeviceReset() destroys all that is
// in it, and the next *epoch* starts empty.
class PrimaryContext {
 public:
  explicit PrimaryContext(CUdevice device);

  CUcontext handle() const { return handle_; }

  // Starts a new one if the last has ended. No two of a process have the same number.
  std::uint64_t epoch() const;

  bool is_in_epoch(std::uint64_t epoch) const noexcept;

 private:
  void retain() const;

  CUdevice device_;
  mutable std::atomic<CUcontext> handle_;
};

// Makes a context current for a scope, and leaves the thread as it was.
class ScopedContext {
 public:
  explicit ScopedContext(const PrimaryContext& context);
  ~ScopedContext();
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;

  std::uint64_t epoch() const { return epoch_; }

 private:
  std::uint64_t epoch_;
  bool pushed_ = false;
};

// A stream that cannot be asked counts too; a launch will say what is wrong with it.
bool is_being_captured(CUstream stream);

// While any stream is being captured, CUDA refuses some calls from all threads, and spoils the
// capture. This permits them for a scope; they must not touch the captured stream.
class BesideCaptures {
 public:
  BesideCaptures() { driver().exchange_capture_mode(&mode_); }
  ~BesideCaptures() { driver().exchange_capture_mode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

inline CUdeviceptr device_pointer(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace einloom::detail::cuda
