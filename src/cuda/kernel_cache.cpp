#include "cuda/kernel_cache.hpp"

#include <algorithm>

#include "cuda/builtin_images.hpp"
#include "cuda/compiler.hpp"
#include "cuda/kernel_source.hpp"

namespace einloom::detail::cuda {
namespace {

// Machine code runs on later minor versions of its own major version.
bool binary_runs_on(int arch, int device_arch) {
  return arch / 10 == device_arch / 10 && arch <= device_arch;
}

const char* builtin_image(const Variant& variant, int arch, int device_arch) {
  const std::vector<Variant> variants = builtin_variants();
  const auto index = std::find(variants.begin(), variants.end(), variant) - variants.begin();
  const char* portable = nullptr;
  for (const BuiltinImage& image : builtin_images()) {
    if (image.variant != index) {
      continue;
    }
    if (image.ptx) {
      portable = image.data;
    } else if (binary_runs_on(image.arch, arch) && binary_runs_on(image.arch, device_arch)) {
      return image.data;
    }
  }
  if (portable == nullptr) {
    fail(Status::ArchMismatch, "this build of einloom has no kernels for sm_", arch,
         "; add it to EINLOOM_CUDA_ARCHS");
  }
  return portable;
}

}  // namespace

CUfunction KernelCache::builtin(const Variant& variant, int arch) {
  const Key key{general_source(variant), arch};
  CUfunction known = find(key);
  return known != nullptr ? known : load(key, builtin_image(variant, arch, device_arch_), variant);
}

CUfunction KernelCache::specialized(const TileLaunch& launch, int arch) {
  const Key key{specialized_source(launch.variant, launch.layout), arch};
  if (CUfunction known = find(key)) {
    return known;
  }
  // No lock is held here, so threads compile different kernels at the same time.
  const CompiledKernel kernel = compile(key.first, arch);
  const std::string& image = binary_runs_on(arch, device_arch_) ? kernel.cubin : kernel.ptx;
  return load(key, image.data(), launch.variant);
}

CUfunction KernelCache::find(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto known = functions_.find(key);
  return known != functions_.end() ? known->second : nullptr;
}

CUfunction KernelCache::load(const Key& key, const char* image, const Variant& variant) {
  const std::lock_guard lock(mutex_);
  if (const auto known = functions_.find(key); known != functions_.end()) {
    return known->second;
  }
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  check(driver().load_module(&module, image), "load a kernel");
  check(driver().function(&function, module, kEntryPoint), "find a kernel");
  if (variant.engine != Engine::Finish) {
    check(driver().set_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          max_shared_bytes_),
          "raise a kernel's shared memory");
  }
  return functions_[key] = function;
}

}  // namespace einloom::detail::cuda
