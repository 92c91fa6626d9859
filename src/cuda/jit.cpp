#include "cuda/jit.hpp"

#include <cuda.h>

#include <chrono>

#include "cuda/compiler.hpp"
#include "cuda/disk_cache.hpp"
#include "cuda/embedded_headers.hpp"
#include "cuda/profiler_range.hpp"
#include "support/files.hpp"
#include "support/log.hpp"

namespace einloom::detail::cuda {
namespace {

std::string digest_of_headers() {
  std::string all;
  for (const EmbeddedHeader& header : embedded_headers()) {
    append_all(all, header.name, '\n', header.text);
  }
  return digest(all);
}

std::string key_of(const std::string& source, int arch, bool ptx, int version) {
  static const std::string& headers = *new std::string(digest_of_headers());
  std::string key = concat(ptx ? "ptx" : "cubin", " nvrtc ", version);
  for (const std::string& option : compiler_options(arch, version)) {
    append_all(key, ' ', option);
  }
  return concat(key, " headers ", headers, '\n', source);
}

}  // namespace

std::string jit_image(const KernelSpec& spec, int arch, bool ptx) {
  const std::string source = spec.source();
  const DiskCache cache = DiskCache::from_environment();
  // Loading NVRTC to ask for its version takes longer than all the rest of a hit. What the version
  // that built the library has made is good in any case, so that is looked for first.
  std::optional<std::string> image = cache.find(key_of(source, arch, ptx, CUDA_VERSION));
  if (!image && compiler_version() != CUDA_VERSION) {
    image = cache.find(key_of(source, arch, ptx, compiler_version()));
  }
  if (image) {
    log(LogLevel::Info, "read a kernel for sm_", arch, " from the disk cache");
    return std::move(*image);
  }
  const ProfilerRange range("compile");
  const auto start = std::chrono::steady_clock::now();
  const CompiledKernel kernel = compile(source, arch);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  log(LogLevel::Info, "compiled a kernel for sm_", arch, " in ", taken.count(), " s");
  cache.store(key_of(source, arch, ptx, compiler_version()), ptx ? kernel.ptx : kernel.cubin);
  return ptx ? kernel.ptx : kernel.cubin;
}

void precompile(const GpuProgram& program, int arch) {
  for (const GpuStep& step : program.steps) {
    for (const Launch& launch : step.launches) {
      if (launch.kernel.is_specialized()) {
        jit_image(launch.kernel, arch, false);
      }
    }
  }
}

}  // namespace einloom::detail::cuda
