#include "cuda/loaded_kernels.hpp"

#include <algorithm>

#include "cuda/builtin_images.hpp"
#include "cuda/jit.hpp"

namespace einloom::detail::cuda {
namespace {

constexpr const char* kEntryPoint = "einloom_kernel";

// Machine code runs on later minor versions of its own major version.
bool binary_runs_on(int arch, int device_arch) {
  return arch / 10 == device_arch / 10 && arch <= device_arch;
}

const BuiltinImage& builtin_image(const std::string& name, int arch, int device_arch) {
  const BuiltinImage* portable = nullptr;
  for (const BuiltinImage& image : builtin_images()) {
    if (image.name != name) {
      continue;
    }
    if (image.ptx) {
      portable = &image;
    } else if (binary_runs_on(image.arch, arch) && binary_runs_on(image.arch, device_arch)) {
      return image;
    }
  }
  if (portable == nullptr) {
    fail(Status::ArchMismatch, "this build of einloom has no kernels for sm_", arch,
         "; add it to EINLOOM_CUDA_ARCHS");
  }
  return *portable;
}

}  // namespace

void Kernel::prepare(const ScopedContext& scope, const std::function<Image()>& make_image) {
  const std::lock_guard lock(mutex_);
  if (!image_) {
    image_ = make_image();
  }
  load(scope.epoch());
}

void Kernel::load(std::uint64_t epoch) {
  if (epoch_ == epoch || !image_) {
    return;
  }
  const BesideCaptures permit;
  CUmodule module = nullptr;
  const char* bytes = image_->builtin != nullptr ? image_->builtin : image_->compiled.c_str();
  check(driver().load_module(&module, bytes), "load a kernel");
  check(driver().function(&function_, module, kEntryPoint), "find a kernel");
  check(driver().set_function_attribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        max_shared_bytes_),
        "raise a kernel's shared memory");
  epoch_ = epoch;
}

void Kernel::start(const ScopedContext& scope, const Grid& grid, Stream stream,
                   std::array<const void*, 3> parameters) {
  if (epoch_ != scope.epoch()) {
    const std::lock_guard lock(mutex_);
    load(scope.epoch());
  }
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const unsigned overlaps = grid.may_start_early && image_ && image_->arch >= 90 ? 1 : 0;
  const CUlaunchConfig config = {grid.blocks,       1,      1,        grid.threads, 1, 1,
                                 grid.shared_bytes, stream, &overlap, overlaps};
  check(driver().launch(&config, function_, const_cast<void**>(parameters.data()), nullptr),
        "launch a kernel");
}

Kernel& LoadedKernels::get(const KernelSpec& spec, int arch) {
  std::unique_lock finding(mutex_);
  Kernel& kernel = kernels_[arch].try_emplace(spec, max_shared_bytes_).first->second;
  finding.unlock();
  kernel.prepare(ScopedContext(context_), [&] {
    if (spec.is_specialized()) {
      return Kernel::Image{nullptr, jit_image(spec, arch, !binary_runs_on(arch, device_arch_)),
                           arch};
    }
    const BuiltinImage& found = builtin_image(spec.name(), arch, device_arch_);
    return Kernel::Image{found.data, {}, found.arch};
  });
  return kernel;
}

}  // namespace einloom::detail::cuda
