#include "emulation/host_jit.hpp"

#include <cstdlib>
#include <future>

#include "kernels/coupling/layout.hpp"
#include "kernels/fused/layout.hpp"
#include "kernels/tile/layout.hpp"
#include "support/files.hpp"
#include "support/shared_library.hpp"
#include "support/surroundings.hpp"

namespace einloom::emulation {
namespace {

using namespace detail;

std::mutex mutex;
std::map<KernelSpec, std::shared_future<Runnable>> started;

template <class Inputs>
Runnable with_more_inputs(const SharedLibrary& loaded) {
  return [entry = loaded.find<void (*)(kernels::Arguments, Inputs)>("einloom_kernel")](
             const void*, const auto& arguments, const auto& maps) {
    entry(arguments, reinterpret_cast<const Inputs&>(maps));
  };
}

Runnable compiled(const KernelSpec& spec) {
  const test::ScratchFolder folder;
  const std::filesystem::path source = folder / "kernel.cpp";
  const std::filesystem::path library = folder / (digest(spec.source()) + ".so");
  replace_file(source, spec.source());
  const std::string command = concat(EINLOOM_HOST_JIT, ' ', source, " -o ", library);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe in glibc
  if (std::system(command.c_str()) != 0) {
    throw std::runtime_error("failed: " + command);
  }
  const SharedLibrary loaded({library}, "a kernel");
  if (spec.has_open_sizes) {
    using Entry = void (*)(kernels::Arguments, kernels::TensorMaps, kernels::TileLayout);
    return [entry = loaded.find<Entry>("einloom_kernel")](const void* layout, const auto& arguments,
                                                          const auto& maps) {
      entry(arguments, maps, *static_cast<const kernels::TileLayout*>(layout));
    };
  }
  if (spec.entry == "FUSED") {
    return with_more_inputs<kernels::MoreInputs>(loaded);
  }
  if (spec.entry == "COUPLING") {
    return with_more_inputs<kernels::CoupledInputs>(loaded);
  }
  if (spec.entry == "TILE") {
    return
        [entry = loaded.find<void (*)(kernels::Arguments, kernels::TensorMaps)>("einloom_kernel")](
            const void*, const auto& arguments, const auto& maps) { entry(arguments, maps); };
  }
  return [entry = loaded.find<void (*)(kernels::Arguments)>("einloom_kernel")](
             const void*, const auto& arguments, const auto&) { entry(arguments); };
}

}  // namespace

void start_compiling(const GpuProgram& program) {
  const std::lock_guard lock(mutex);
  for (const GpuStep& step : program.steps) {
    for (const Launch& launch : step.launches) {
      if (launch.kernel.is_specialized() && !started.contains(launch.kernel)) {
        started[launch.kernel] = std::async(std::launch::async, compiled, launch.kernel);
      }
    }
  }
}

Runnable exact_kernel(const KernelSpec& spec) {
  const std::lock_guard lock(mutex);
  return spec.is_specialized() ? started.at(spec).get() : general_kernel(spec);
}

}  // namespace einloom::emulation
