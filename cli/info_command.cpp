#include <iostream>

#include "commands.hpp"

namespace einloom::cli {

void info_command() {
  std::cout << "einloom " << version() << "\ncpu: " << Context(Backend::Cpu).device_name() << '\n';
  int gpus = 0;
  try {
    for (;; ++gpus) {
      const Context gpu(Backend::Cuda, gpus);
      std::cout << "cuda " << gpus << ": " << gpu.device_name() << ", sm_" << gpu.gpu_arch()
                << '\n';
    }
  } catch (const Error& error) {
    // InvalidValue says that the list has ended.
    if (gpus == 0 || error.status() != Status::InvalidValue) {
      std::cout << "cuda " << gpus << ": unavailable: " << error.what() << '\n';
    }
  }
  for (const OptionalLibrary& library : optional_libraries()) {
    std::cout << library.name << ": " << (library.path.empty() ? library.problem : library.path)
              << '\n';
  }
  std::cout << "default device: " << Context().backend() << '\n';
}

void cache_info_command() {
  const KernelCacheInfo info = kernel_cache_info();
  std::cout << "directory: " << (info.directory.empty() ? "none" : info.directory.string())
            << "\nkernels: " << info.kernels << "\nbytes: " << info.bytes
            << "\nbyte_limit: " << info.byte_limit << '\n';
}

}  // namespace einloom::cli
