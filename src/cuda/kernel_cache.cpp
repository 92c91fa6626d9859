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

const BuiltinImage& builtin_image(const Variant& variant, int arch, int device_arch) {
  const VariantList variants = builtin_variants();
  const auto index = std::find(variants.begin(), variants.end(), variant) - variants.begin();
  const BuiltinImage* portable = nullptr;
  for (const BuiltinImage& image : builtin_images()) {
    if (image.variant != index) {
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

Kernel KernelCache::builtin(const Variant& variant, int arch) {
  const Key key{general_source(variant), arch};
  if (const std::optional<Kernel> known = find(key)) {
    return *known;
  }
  const BuiltinImage& image = builtin_image(variant, arch, device_arch_);
  return load(key, image.data, image.arch, variant);
}

Kernel KernelCache::specialized(const Variant& variant, std::string source, int arch) {
  const Key key{std::move(source), arch};
  if (const std::optional<Kernel> known = find(key)) {
    return *known;
  }
  // No lock is held here, so threads compile different kernels at the same time.
  const CompiledKernel kernel = compile(key.first, arch);
  const std::string& image = binary_runs_on(arch, device_arch_) ? kernel.cubin : kernel.ptx;
  return load(key, image.data(), arch, variant);
}

std::optional<Kernel> KernelCache::find(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto known = kernels_.find(key);
  return known != kernels_.end() ? std::optional(known->second) : std::nullopt;
}

Kernel KernelCache::load(const Key& key, const char* image, int image_arch,
                         const Variant& variant) {
  const std::lock_guard lock(mutex_);
  if (const auto known = kernels_.find(key); known != kernels_.end()) {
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
  return kernels_[key] = {function, image_arch >= 90};
}

}  // namespace einloom::detail::cuda
