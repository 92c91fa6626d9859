// A GPU, as the rest of the library sees it. This header needs no CUDA toolkit.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "launch/device_model.hpp"
#include "launch/program.hpp"
#include "problem/task.hpp"

namespace einloom::detail::cuda {

// A program whose kernels are on the device.
class LoadedProgram {
 public:
  virtual ~LoadedProgram() = default;
  virtual void launch(const Task& task, const Call& call) const = 0;
  virtual const GpuProgram& program() const = 0;
};

struct Grid {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  // The kernel waits for the one before it by itself; see wait_for_earlier_kernels().
  bool may_start_early;
};

// Launches one kernel, which has one parameter.
using Starter = std::function<void(const Grid& grid, Stream stream, const void* parameter)>;

// Times a stretch of a stream's work, without ever waiting for it.
class Timer {
 public:
  virtual ~Timer() = default;
  virtual void start(Stream stream) = 0;
  virtual void stop(Stream stream) = 0;

  // Nothing until the work is done.
  virtual std::optional<double> seconds() = 0;
};

class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual std::string name() const = 0;
  virtual const DeviceModel& model() const = 0;
  virtual std::size_t total_bytes() const = 0;

  // Whether this card runs a plan for `arch`.
  virtual bool runs(int arch) const = 0;

  virtual void synchronize(Stream stream) const = 0;
  // A reset of the device frees all memory and starts a new epoch, whose memory may have the same
  // addresses.
  virtual std::uint64_t epoch() const = 0;
  virtual void* allocate(std::size_t bytes) const = 0;
  virtual void release(void* memory, std::uint64_t epoch) const noexcept = 0;
  // Host memory that copies reach at full speed. It lasts as long as the epoch.
  virtual void* pin_for_good(std::size_t bytes) const = 0;
  virtual void copy(void* destination, const void* source, std::size_t bytes) const = 0;
  virtual void copy_on(Stream stream, void* destination, const void* source,
                       std::size_t bytes) const = 0;
  // Waits for this copy alone, and spoils no capture.
  virtual void upload(void* destination, const void* source, std::size_t bytes) const = 0;
  // Whole 32-bit words.
  virtual void clear_on(Stream stream, void* memory, std::size_t bytes) const = 0;

  // Throws unless the GPU can reach these bytes around a pointer. A bad address would fault in a
  // kernel, and take the whole CUDA context down with it.
  virtual void check_reach(const char* name, const void* pointer, std::int64_t begin,
                           std::int64_t end, Stream stream) const = 0;

  // One of the library's own streams, which wait for no other. Uploads take number 0.
  virtual Stream side_stream(int number) const = 0;

  virtual TensorMap encode(const TensorMapBuilder& map, const void* address) const = 0;

  // Compiles the kernels that are not built in.
  virtual std::unique_ptr<LoadedProgram> load(GpuProgram program, int arch) const = 0;
  virtual Starter starter(const KernelSpec& kernel) const = 0;

  virtual std::unique_ptr<Timer> make_timer() const = 0;
  virtual bool is_capturing(Stream stream) const = 0;
};

// Throws with the reason if there is no such GPU. It stays open until exit, with all kernels that
// were captured, so that CUDA graphs outlive their plans.
const Gpu& open_gpu(int ordinal);

}  // namespace einloom::detail::cuda
