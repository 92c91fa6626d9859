#include "cuda/launcher.hpp"

#include <array>

#include "cuda/driver_gpu.hpp"
#include "cuda/tensor_map.hpp"
#include "support/log.hpp"

namespace einloom::detail::cuda {
namespace {

class Launcher final : public LoadedProgram {
 public:
  Launcher(const Gpu& gpu, GpuProgram program, int arch)
      : gpu_(gpu), parts_(parts_of(gpu)), program_(std::move(program)), arch_(arch) {
    for (const GpuStep& step : program_.steps) {
      auto& of_step = kernels_.emplace_back();
      for (const Launch& launch : step.launches) {
        of_step.push_back(parts_.kernels.get(launch.kernel, arch));
      }
    }
  }

  const GpuProgram& program() const override { return program_; }

  void launch(const Task& task, const Call& call) const override {
    if (logs(LogLevel::Trace) && gpu_.is_capturing(call.stream)) {
      log(LogLevel::Trace, "its kernels go into a graph");
    }
    const ScopedContext scope(parts_.context);
    check_reach(task, call);
    program_.for_each_launch(call, [&](std::size_t step, std::size_t index,
                                       const kernels::Arguments& arguments) {
      start(scope, *kernels_[step][index], program_.steps[step].launches[index], arguments, call);
    });
  }

 private:
  // A JIT kernel has no parameter for its layout, and the driver then ignores that entry.
  void start(const ScopedContext& scope, Kernel& kernel, const Launch& launch,
             const kernels::Arguments& arguments, const Call& call) const {
    const Stream stream = call.stream;
    const Grid grid{launch.blocks, launch.threads, launch.shared_bytes_for(arguments), true};
    if (launch.takes_more_inputs) {
      const MoreAddresses more = more_addresses_of(call);
      return kernel.start(scope, grid, stream, {&arguments, &more, launch.layout.data()});
    }
    if (launch.tensor_maps.empty()) {
      return kernel.start(scope, grid, stream, {&arguments, launch.layout.data()});
    }
    std::array<TensorMap, 2> maps{};
    static_assert(sizeof(maps) == sizeof(kernels::TensorMaps));
    for (std::size_t i = 0; i < launch.tensor_maps.size(); ++i) {
      if (const auto& map = launch.tensor_maps[i]) {
        maps.at(i) =
            encode_tensor_map(*map, reinterpret_cast<const void*>(arguments.address[i]), arch_);
      }
    }
    kernel.start(scope, grid, stream, {&arguments, &maps, launch.layout.data()});
  }

  void check_reach(const Task& task, const Call& call) const {
    for (const Tensor tensor : kTensors) {
      const Footprint& footprint = task.tensors[tensor].footprint;
      if (call.touches(tensor)) {
        const std::array<char, 2> name = {name_of(tensor), '\0'};
        gpu_.check_reach(name.data(), call.pointers[tensor], footprint.begin, footprint.end,
                         call.stream);
      }
    }
    for (std::size_t i = 0; i < call.more_inputs.size(); ++i) {
      const Footprint& footprint = task.more_inputs[i];
      gpu_.check_reach("an input", call.more_inputs[i], footprint.begin, footprint.end,
                       call.stream);
    }
    if (program_.workspace_bytes != 0) {
      gpu_.check_reach("the workspace", call.workspace.data, 0,
                       static_cast<int64_t>(program_.workspace_bytes), call.stream);
    }
  }

  const Gpu& gpu_;
  GpuParts parts_;
  GpuProgram program_;
  int arch_;
  std::vector<std::vector<std::shared_ptr<Kernel>>> kernels_;  // by step and launch
};

}  // namespace

std::unique_ptr<LoadedProgram> make_launcher(const Gpu& gpu, GpuProgram program, int arch) {
  return std::make_unique<Launcher>(gpu, std::move(program), arch);
}

}  // namespace einloom::detail::cuda
