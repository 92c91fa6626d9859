// A GPU that computes nothing. It records what is launched, and its clock is the test's to set.
#pragma once

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <mutex>

#include "cuda/gpu.hpp"
#include "support/access.hpp"
#include "support/test_case.hpp"

namespace einloom::test {

class FakeGpu : public detail::cuda::Gpu {
 public:
  std::string card = "Fake";
  detail::DeviceModel device = detail::typical_device(90);
  std::function<double(const std::string& kernel)> duration = [](const auto&) { return 1.0; };
  std::function<void(const detail::GpuProgram&)> on_load = [](const auto&) {};
  // If it is set, memory is real.
  std::function<void(const detail::GpuProgram&, const detail::Call&)> on_launch;
  std::atomic<bool> is_stalled = false;  // no timer becomes ready
  std::atomic<bool> captures = false;
  mutable std::atomic<int> timings = 0;

  Context context() const { return detail::Access::context(*this); }

  // Takes the kernels launched since the last call. Specialized ones start with "jit".
  std::vector<std::string> launched() {
    const std::lock_guard lock(mutex_);
    return std::exchange(launched_, {});
  }

  std::string name() const override { return card; }
  const detail::DeviceModel& model() const override { return device; }
  std::size_t total_bytes() const override { return std::size_t{1} << 34; }
  bool runs(int arch) const override { return arch <= device.arch; }
  void synchronize(Stream) const override {}
  void* allocate(std::size_t bytes) const override { return std::malloc(bytes); }
  void* pin_for_good(std::size_t bytes) const override { return allocate(bytes); }
  void release(void* memory, std::uint64_t) const noexcept override { std::free(memory); }
  std::uint64_t epoch() const override { return 1; }
  TensorMap encode(const TensorMapBuilder&, const void*) const override { return {}; }
  void check_reach(const char*, const void*, std::int64_t, std::int64_t, Stream) const override {}
  Stream side_stream(int) const override { return nullptr; }
  detail::cuda::Starter starter(const detail::KernelSpec&) const override { return {}; }
  bool is_capturing(Stream) const override { return captures; }

  void copy(void* destination, const void* source, std::size_t bytes) const override {
    std::memcpy(destination, source, bytes);
  }

  void copy_on(Stream /*stream*/, void* destination, const void* source,
               std::size_t bytes) const override {
    copy(destination, source, bytes);
  }

  void upload(void* destination, const void* source, std::size_t bytes) const override {
    copy(destination, source, bytes);
  }

  void clear_on(Stream /*stream*/, void* memory, std::size_t bytes) const override {
    std::memset(memory, 0, on_launch ? bytes : 0);
  }

  std::unique_ptr<detail::cuda::LoadedProgram> load(detail::GpuProgram program,
                                                    int) const override {
    on_load(program);
    return std::make_unique<Program>(*this, std::move(program));
  }

  std::unique_ptr<detail::cuda::Timer> make_timer() const override {
    return std::make_unique<Timer>(*this);
  }

 private:
  class Program final : public detail::cuda::LoadedProgram {
   public:
    Program(const FakeGpu& gpu, detail::GpuProgram program)
        : gpu_(gpu), program_(std::move(program)) {}

    void launch(const detail::Task&, const detail::Call& call) const override {
      if (gpu_.on_launch) {
        gpu_.on_launch(program_, call);
      }
      const std::string name =
          (program_.steps.front().is_specialized() ? "jit " : "") + program_.kernel;
      stream_clock += gpu_.duration(name);
      const std::lock_guard lock(gpu_.mutex_);
      gpu_.launched_.push_back(name);
    }

    const detail::GpuProgram& program() const override { return program_; }

   private:
    const FakeGpu& gpu_;
    detail::GpuProgram program_;
  };

  class Timer final : public detail::cuda::Timer {
   public:
    explicit Timer(const FakeGpu& gpu) : gpu_(gpu) {}

    void start(Stream) override {
      ++gpu_.timings;
      seconds_ = -stream_clock;
    }

    void stop(Stream) override { seconds_ += stream_clock; }

    std::optional<double> seconds() override {
      return gpu_.is_stalled ? std::nullopt : std::optional(seconds_);
    }

   private:
    const FakeGpu& gpu_;
    double seconds_ = 0;
  };

  static inline thread_local double stream_clock = 0;  // each thread has a stream of its own
  mutable std::mutex mutex_;
  mutable std::vector<std::string> launched_;
};

inline Contraction square_product(std::int64_t extent) {
  const TensorDescriptor matrix(DataType::F64, {extent, extent});
  return Expression("ab,bc->ac").contraction(matrix, matrix, matrix);
}

// The `index`th of some ranges that are far apart. A FakeGpu never touches them.
inline void* fake_address(std::uintptr_t index) {
  return reinterpret_cast<void*>((index + 1) << 40);
}

inline void execute(const Plan& plan, int times = 1, double alpha = 1, double beta = 0) {
  for (int i = 0; i < times; ++i) {
    plan.execute(alpha, fake_address(0), fake_address(1), beta, fake_address(2), fake_address(2),
                 {fake_address(3), plan.required_workspace()});
  }
}

inline PlanPreference tuning() {
  return PlanPreference().set_autotune_mode(AutotuneMode::Incremental);
}

// Makes the candidate of that rank twice as fast as the others.
inline void favour(FakeGpu& gpu, const Plan& plan, int rank) {
  gpu.duration = [fast = plan.candidates().at(rank).kernel](const std::string& kernel) {
    return kernel.find(fast) != std::string::npos ? 1.0 : 2.0;
  };
}

}  // namespace einloom::test
