#include "cuda/compiler.hpp"

#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "cuda/embedded_headers.hpp"
#include "cuda/library_places.hpp"

namespace einloom::detail::cuda {
namespace {

struct Nvrtc {
  SharedLibrary library = open_nvrtc();
  EINLOOM_IMPORT(version, nvrtcVersion);
  EINLOOM_IMPORT(create, nvrtcCreateProgram);
  EINLOOM_IMPORT(destroy, nvrtcDestroyProgram);
  EINLOOM_IMPORT(compile, nvrtcCompileProgram);
  EINLOOM_IMPORT(error_text, nvrtcGetErrorString);
  EINLOOM_IMPORT(log_size, nvrtcGetProgramLogSize);
  EINLOOM_IMPORT(log, nvrtcGetProgramLog);
  EINLOOM_IMPORT(cubin_size, nvrtcGetCUBINSize);
  EINLOOM_IMPORT(cubin, nvrtcGetCUBIN);
  EINLOOM_IMPORT(ptx_size, nvrtcGetPTXSize);
  EINLOOM_IMPORT(ptx, nvrtcGetPTX);

  // NVRTC opens its other half by name alone, which fails unless their folder is on the loader's
  // path or that half is loaded already.
  Nvrtc() {
    int major = 0;
    int minor = 0;
    version(&major, &minor);
    const std::string name = concat("libnvrtc-builtins.so.", major, '.', minor);
    const SharedLibrary builtins({folder_of_code(reinterpret_cast<void*>(version)) / name, name},
                                 "NVRTC's builtins, which JIT compilation needs");
  }
};

const Nvrtc& nvrtc() {
  static const Nvrtc instance;
  return instance;
}

void check(nvrtcResult result, const std::string& log = "") {
  if (result != NVRTC_SUCCESS) {
    fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? Status::AllocFailed : Status::InternalError,
         "NVRTC failed with ", nvrtc().error_text(result), '\n', log.c_str());
  }
}

template <class GetSize, class Get>
std::string read(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  check(get_size(program, &size));
  std::string text(size, '\0');
  check(get(program, text.data()));
  return text;
}

}  // namespace

int CompiledKernel::spilled_bytes() const {
  // An array that is indexed at run time shows as a stack frame, and is as slow as a spill.
  const std::size_t end = report.find(" bytes stack frame");
  if (end == std::string::npos) {
    fail(Status::InternalError, "ptxas gave no resource report:\n", report.c_str());
  }
  const auto number_before = [&](std::size_t at) {
    return std::stoi(report.substr(report.rfind(' ', at - 1) + 1));
  };
  // Sine and cosine keep a table on the stack, which only huge arguments use.
  const bool has_table = ptx.find("__cudart_i2opi") != std::string::npos;
  return number_before(has_table ? report.find(" bytes spill stores") : end);
}

int compiler_version() {
  int major = 0;
  int minor = 0;
  check(nvrtc().version(&major, &minor));
  return 1000 * major + 10 * minor;
}

std::vector<std::string> compiler_options(int arch, int version) {
  std::vector<std::string> options = {
      "--gpu-architecture=sm_" + target_name(arch), "--std=c++20",         "--fmad=false",
      "--device-as-default-execution-space",        "--no-source-include", "--ptxas-options=-v"};
  if (version >= 12090) {
    options.emplace_back("--no-cache");  // a hit in the driver's cache would come without a report
  }
  return options;
}

CompiledKernel compile(const std::string& source, int arch) {
  const Nvrtc& api = nvrtc();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const EmbeddedHeader& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  check(api.create(&program, source.c_str(), "einloom.cu", static_cast<int>(names.size()),
                   texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(api.destroy)> owner(&program, api.destroy);

  const std::vector<std::string> words = compiler_options(arch, compiler_version());
  std::vector<const char*> options(words.size());
  std::transform(words.begin(), words.end(), options.begin(),
                 [](const std::string& word) { return word.c_str(); });
  const nvrtcResult result = api.compile(program, static_cast<int>(options.size()), options.data());
  std::string log = read(program, api.log_size, api.log);
  check(result, log);
  return {read(program, api.cubin_size, api.cubin), read(program, api.ptx_size, api.ptx),
          std::move(log)};
}

}  // namespace einloom::detail::cuda
