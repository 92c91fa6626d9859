#include "cuda/launcher.hpp"

#include <array>

#include "cuda/tensor_map.hpp"

namespace einloom::detail::cuda {
namespace {

class Launcher final : public LoadedProgram {
 public:
  Launcher(const LaunchTarget& target, LoadedKernels& loaded, GpuProgram program, int arch)
      : target_(target), program_(std::move(program)), arch_(arch) {
    for (const GpuStep& step : program_.steps) {
      std::vector<Kernel*>& of_step = kernels_.emplace_back();
      for (const Launch& launch : step.launches) {
        of_step.push_back(&loaded.get(launch.kernel, arch));
      }
    }
  }

  const GpuProgram& program() const override { return program_; }

  void launch(const Task& task, const Call& call) const override {
    const ScopedContext scope(target_.context);
    check_reach(task, call);
    program_.for_each_launch(
        call, [&](std::size_t step, std::size_t index, const kernels::Arguments& arguments) {
          start(scope, *kernels_[step][index], program_.steps[step].launches[index], arguments,
                call.stream);
        });
  }

 private:
  // A JIT kernel has no parameter for its layout, and the driver then ignores that entry.
  void start(const ScopedContext& scope, Kernel& kernel, const Launch& launch,
             const kernels::Arguments& arguments, Stream stream) const {
    const Kernel::Grid grid{launch.blocks, launch.threads, launch.shared_bytes_for(arguments),
                            true};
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

  // A bad address would fault in the kernel and take the whole CUDA context down with it.
  void check_reach(const Task& task, const Call& call) const {
    if (target_.reaches_all_host_memory) {
      return;
    }
    for (const Tensor tensor : kTensors) {
      const Footprint& footprint = task.tensors[tensor].footprint;
      if (call.touches(tensor)) {
        const std::array<char, 2> name = {name_of(tensor), '\0'};
        check_range(name.data(), call.pointers[tensor], footprint.begin, footprint.end,
                    call.stream);
      }
    }
    if (program_.workspace_bytes != 0) {
      check_range("the workspace", call.workspace.data, 0,
                  static_cast<int64_t>(program_.workspace_bytes), call.stream);
    }
  }

  void check_range(const char* name, const void* pointer, int64_t begin, int64_t end,
                   Stream stream) const {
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
      reject("GPU ", target_.ordinal, " cannot reach ", name, " at ", pointer,
             ": it is not device, managed or pinned memory that this GPU has mapped");
    }
    reject("GPU ", target_.ordinal, " cannot reach all of ", name, " at ", pointer, ": its ",
           end - begin, " bytes run past the allocation");
  }

  LaunchTarget target_;
  GpuProgram program_;
  int arch_;
  std::vector<std::vector<Kernel*>> kernels_;  // by step and launch
};

}  // namespace

std::unique_ptr<LoadedProgram> make_launcher(const LaunchTarget& target, LoadedKernels& kernels,
                                             GpuProgram program, int arch) {
  return std::make_unique<Launcher>(target, kernels, std::move(program), arch);
}

}  // namespace einloom::detail::cuda
