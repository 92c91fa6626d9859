#include "cuda/loaded_kernels.hpp"

#include <algorithm>

#include "cuda/builtin_images.hpp"
#include "cuda/jit.hpp"

namespace einloom::detail::cuda {
namespace {

constexpr const char* kEntryPoint = "einloom_kernel";

// Compiled kernels that no plan holds. Unloading waits for the GPU, so half of them go at once.
constexpr std::size_t kMostIdleKernels = 128;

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

Kernel::~Kernel() {
  if (module_ != nullptr && context_.is_in_epoch(epoch_) &&
      driver().push_context(context_.handle()) == CUDA_SUCCESS) {
    const BesideCaptures permit;
    CUcontext popped = nullptr;
    driver().unload_module(module_);
    driver().pop_context(&popped);
  }
}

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
  const char* bytes = image_->builtin != nullptr ? image_->builtin : image_->compiled.c_str();
  check(driver().load_module(&module_, bytes), "load a kernel");
  check(driver().function(&function_, module_, kEntryPoint), "find a kernel");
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
  if (image_ && image_->builtin == nullptr && !is_captured_ && is_being_captured(stream)) {
    is_captured_ = true;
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

std::vector<std::shared_ptr<Kernel>> LoadedKernels::take_surplus() {
  using ByKernel = std::map<KernelSpec, Entry>;
  std::map<std::uint64_t, std::pair<ByKernel*, ByKernel::iterator>> idle;  // the oldest first
  for (auto& [arch, entries] : kernels_) {
    for (auto at = entries.begin(); at != entries.end(); ++at) {
      const Entry& entry = at->second;
      if (at->first.is_specialized() && entry.kernel.use_count() == 1 &&
          !entry.kernel->is_captured()) {
        idle.emplace(entry.last_request, std::pair(&entries, at));
      }
    }
  }
  std::vector<std::shared_ptr<Kernel>> surplus;
  for (auto oldest = idle.begin();
       idle.size() > kMostIdleKernels && idle.size() - surplus.size() > kMostIdleKernels / 2;
       ++oldest) {
    const auto [entries, at] = oldest->second;
    surplus.push_back(std::move(at->second.kernel));
    entries->erase(at);
  }
  return surplus;
}

std::shared_ptr<Kernel> LoadedKernels::get(const KernelSpec& spec, int arch) {
  std::vector<std::shared_ptr<Kernel>> surplus;
  std::unique_lock finding(mutex_);
  auto& entries = kernels_[arch];
  auto found = entries.find(spec);
  if (found == entries.end()) {
    if (spec.is_specialized()) {
      surplus = take_surplus();
    }
    found =
        entries.emplace(spec, Entry{std::make_shared<Kernel>(context_, max_shared_bytes_)}).first;
  }
  found->second.last_request = ++requests_;
  std::shared_ptr<Kernel> kernel = found->second.kernel;
  finding.unlock();
  surplus.clear();
  kernel->prepare(ScopedContext(context_), [&] {
    if (spec.is_specialized()) {
      return Kernel::Image{nullptr, jit_image(spec, arch, !binary_runs_on(arch, device_arch_)),
                           arch};
    }
    const BuiltinImage& image = builtin_image(spec.name(), arch, device_arch_);
    return Kernel::Image{image.data, {}, image.arch};
  });
  return kernel;
}

}  // namespace einloom::detail::cuda
