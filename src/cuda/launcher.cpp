#include "cuda/launcher.hpp"

#include <array>

namespace einloom::detail::cuda {
namespace {

void encode(const TensorMapShape& shape, kernels::i64 address, kernels::TensorMap& map) {
  static_assert(sizeof(map) == sizeof(CUtensorMap));
  constexpr std::array<cuuint32_t, kernels::kTensorMapRank> kDense = {1, 1, 1, 1, 1};
  check(driver().encode_tensor_map(
            reinterpret_cast<CUtensorMap*>(&map), CU_TENSOR_MAP_DATA_TYPE_UINT16,
            kernels::kTensorMapRank, reinterpret_cast<void*>(address), shape.extents.data(),
            shape.stride_bytes.data() + 1, shape.box.data(), kDense.data(),
            CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
            CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encode a tensor map");
}

class Launcher final : public LoadedProgram {
 public:
  Launcher(const LaunchTarget& target, KernelCache& kernels, const GpuProgram& program, int arch,
           bool jit)
      : target_(target),
        program_(program),
        finish_(kernels.builtin(program.aligned.finish.variant, arch)) {
    if (const auto& tile = program.aligned.tile) {
      aligned_tile_ = jit ? kernels.specialized(*tile, arch) : kernels.builtin(tile->variant, arch);
      unaligned_tile_ = kernels.builtin(program.unaligned.tile->variant, arch);
    }
  }

  void launch(const Problem& problem, const Call& call) const override {
    const ScopedContext scope(target_.context);
    check_reach(problem, call);
    const bool unaligned = program_.needs_unaligned_route(problem, call);
    const GpuProgram::Route& route = unaligned ? program_.unaligned : program_.aligned;
    if (route.runs_tile(call)) {
      const TileLaunch& tile = *route.tile;
      const kernels::Arguments arguments = tile.arguments(problem, call);
      alignas(CUtensorMap) kernels::TensorMaps maps{};
      for (const int which : {0, 1}) {
        if (const auto& shape = tile.tensor_maps[which]) {
          encode(*shape, arguments.address[which], maps.operands[which]);
        }
      }
      // A JIT kernel has no third parameter, and the driver then ignores that entry.
      start(unaligned ? unaligned_tile_ : aligned_tile_, tile.blocks, tile.variant.shape.threads(),
            tile.shared_bytes, call.stream, {&arguments, &maps, &tile.layout});
    }
    if (route.runs_finish(call)) {
      const kernels::Arguments arguments = FinishLaunch::arguments(problem, call);
      start(finish_, route.finish.blocks, kernels::kFinishThreads, 0, call.stream,
            {&arguments, &route.finish.layout});
    }
  }

 private:
  // A bad address would fault in the kernel and take the whole CUDA context down with it.
  void check_reach(const Problem& problem, const Call& call) const {
    if (target_.reaches_all_host_memory) {
      return;
    }
    for (const Tensor tensor : kTensors) {
      const Footprint& footprint = problem.tensors[tensor].footprint;
      if (call.touches(tensor)) {
        const std::array<char, 2> name = {name_of(tensor), '\0'};
        check_range(name.data(), call.pointers[tensor], footprint.begin, footprint.end);
      }
    }
    if (program_.workspace_bytes != 0) {
      check_range("the workspace", call.workspace.data, 0,
                  static_cast<int64_t>(program_.workspace_bytes));
    }
  }

  void check_range(const char* name, const void* pointer, int64_t begin, int64_t end) const {
    const auto reachable = [&](int64_t offset) {
      CUdeviceptr mapped = 0;
      return driver().pointer_attribute(&mapped, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                        device_pointer(pointer) + offset) == CUDA_SUCCESS;
    };
    if (reachable(begin) && reachable(end - 1)) {
      return;
    }
    if (!reachable(0)) {
      reject("GPU ", target_.ordinal, " cannot reach ", name, " at ", pointer,
             ": it is not device, managed or pinned memory that this GPU has mapped");
    }
    reject("GPU ", target_.ordinal, " cannot reach all of ", name, " at ", pointer, ": its ",
           end - begin, " bytes run past the allocation");
  }

  static void start(const Kernel& kernel, unsigned blocks, unsigned threads, unsigned shared_bytes,
                    Stream stream, std::array<const void*, 3> parameters) {
    CUlaunchAttribute overlap{};
    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config = {blocks,
                                   1,
                                   1,
                                   threads,
                                   1,
                                   1,
                                   shared_bytes,
                                   stream,
                                   &overlap,
                                   kernel.may_start_early ? 1U : 0U};
    check(driver().launch(&config, kernel.function, const_cast<void**>(parameters.data()), nullptr),
          "launch a kernel");
  }

  LaunchTarget target_;
  GpuProgram program_;
  Kernel finish_;
  Kernel aligned_tile_;
  Kernel unaligned_tile_;
};

}  // namespace

std::unique_ptr<LoadedProgram> make_launcher(const LaunchTarget& target, KernelCache& kernels,
                                             const GpuProgram& program, int arch, bool jit) {
  return std::make_unique<Launcher>(target, kernels, program, arch, jit);
}

}  // namespace einloom::detail::cuda
