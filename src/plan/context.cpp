#include "einloom/context.hpp"

#include <cstdlib>
#include <cstring>

#include "cpu/contraction.hpp"
#include "cuda/gpu.hpp"
#include "plan/math_settings.hpp"
#include "plan/plan_cache.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/host_memory.hpp"

namespace einloom {
namespace {

void* allocate(const detail::cuda::Gpu* gpu, std::size_t bytes) {
  if (bytes == 0) {
    return nullptr;
  }
  if (gpu != nullptr) {
    return gpu->allocate(bytes);
  }
  constexpr std::size_t kCacheLine = 64;
  void* memory = nullptr;
  if (posix_memalign(&memory, kCacheLine, bytes) != 0) {
    detail::fail(Status::AllocFailed, "out of host memory: ", bytes, " bytes are needed");
  }
  return memory;
}

void copy(const detail::cuda::Gpu* gpu, void* destination, const void* source, std::size_t bytes,
          std::size_t capacity) {
  if (bytes > capacity) {
    detail::reject("cannot copy ", bytes, " bytes with a buffer of ", capacity);
  }
  if (bytes == 0) {
    return;
  }
  if (destination == nullptr || source == nullptr) {
    detail::reject("cannot copy with a null host pointer");
  }
  if (gpu != nullptr) {
    gpu->copy(destination, source, bytes);
  } else {
    std::memcpy(destination, source, bytes);
  }
}

const detail::cuda::Gpu* first_usable_gpu() {
  try {
    return &detail::cuda::open_gpu(0);
  } catch (const Error&) {
    return nullptr;
  }
}

// Null for the CPU.
const detail::cuda::Gpu* open_device(Backend backend, int ordinal) {
  if (from_integer<Backend>(static_cast<std::int64_t>(backend)) == Backend::Cuda) {
    return &detail::cuda::open_gpu(ordinal);
  }
  if (ordinal != 0) {
    detail::reject("the CPU back end has only device 0, not ", ordinal);
  }
  return nullptr;
}

}  // namespace

std::string version() { return EINLOOM_VERSION; }

Context::Context(const detail::cuda::Gpu* gpu)
    : gpu_(gpu),
      plans_(std::make_shared<detail::PlanCache>(gpu)),
      math_(std::make_shared<detail::MathSettings>()) {}

Context::Context() : Context(first_usable_gpu()) {}

Context::Context(Backend backend, int ordinal) : Context(open_device(backend, ordinal)) {}

Backend Context::backend() const { return gpu_ != nullptr ? Backend::Cuda : Backend::Cpu; }

std::string Context::device_name() const {
  return gpu_ != nullptr ? gpu_->name() : detail::cpu::describe_processor();
}

std::size_t Context::available_bytes() const {
  return gpu_ != nullptr ? gpu_->total_bytes() : detail::available_host_bytes();
}

int Context::gpu_arch() const { return gpu_ != nullptr ? gpu_->model().arch : 0; }

void Context::synchronize(Stream stream) const {
  if (gpu_ != nullptr) {
    gpu_->synchronize(stream);
  }
}

// A preference checks the values.
void Context::set_math_mode(MathMode mode) const {
  math_->mode = PlanPreference().set_math_mode(mode).math_mode();
}

void Context::set_deterministic_mode(DeterministicMode mode) const {
  math_->deterministic_mode = PlanPreference().set_deterministic_mode(mode).deterministic_mode();
}

void Context::set_emulation_strategy(EmulationStrategy strategy) const {
  math_->emulation_strategy =
      PlanPreference().set_emulation_strategy(strategy).emulation_strategy();
}

void Context::set_mantissa_bits(int bits) const {
  math_->mantissa_bits = PlanPreference().set_mantissa_bits(bits).mantissa_bits();
}

MathMode Context::math_mode() const { return math_->mode; }
DeterministicMode Context::deterministic_mode() const { return math_->deterministic_mode; }
EmulationStrategy Context::emulation_strategy() const { return math_->emulation_strategy; }
int Context::mantissa_bits() const { return math_->mantissa_bits; }

void Context::resize_plan_cache(std::size_t capacity) const { plans_->resize(capacity); }
PlanCacheInfo Context::plan_cache_info() const { return plans_->info(); }
void Context::save_plan_cache(const std::filesystem::path& path) const { plans_->save(path); }
void Context::load_plan_cache(const std::filesystem::path& path) const { plans_->load(path); }

Buffer::Buffer(const Context& context, std::size_t bytes)
    : memory_(allocate(detail::Access::gpu(context), bytes), {detail::Access::gpu(context), 0}),
      size_(bytes) {
  if (Release& release = memory_.get_deleter(); memory_ && release.gpu != nullptr) {
    release.epoch = release.gpu->epoch();
  }
}

void Buffer::Release::operator()(void* memory) const noexcept {
  if (gpu != nullptr) {
    gpu->release(memory, epoch);
  } else {
    std::free(memory);
  }
}

void Buffer::copy_from_host(const void* source, std::size_t bytes) {
  copy(memory_.get_deleter().gpu, data(), source, bytes, size());
}

void Buffer::copy_to_host(void* destination, std::size_t bytes) const {
  copy(memory_.get_deleter().gpu, destination, data(), bytes, size());
}

}  // namespace einloom
