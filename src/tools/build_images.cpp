// Build step: compiles the built-in kernels with the same compiler and sources as the JIT, and
// writes them as one blob of compressed fat binaries and a C++ table that embeds it.
//
//   build_images FATBINARY STEM fail-on-spill|allow-spill CACHE [ARCH...]
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>
#include <vector>

#include "cuda/builtin_images.hpp"
#include "cuda/compiler.hpp"
#include "cuda/disk_cache.hpp"
#include "cuda/embedded_headers.hpp"
#include "linalg/matrix_kernels.hpp"
#include "planner/families.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace {

using einloom::Status;
using namespace einloom::detail;

struct Job {
  KernelSpec spec;
  int arch;
  std::string cubin = {};  // as fat binaries
  std::string ptx = {};
  std::string faults = {};  // that ptxas reports
  std::string error = {};
};

constexpr std::string_view kSpills = "spills";

// The source and all headers that it reaches.
std::string with_headers(std::string text) {
  std::vector<cuda::EmbeddedHeader> left(cuda::embedded_headers().begin(),
                                         cuda::embedded_headers().end());
  const auto is_included = [&](const cuda::EmbeddedHeader& header) {
    return text.find(concat("#include \"", header.name, '"')) != std::string::npos;
  };
  for (auto next = left.begin();
       (next = std::find_if(left.begin(), left.end(), is_included)) != left.end();
       left.erase(next)) {
    text += next->text;
  }
  return text;
}

// The driver unpacks a fat binary itself, so the library needs no decompressor.
std::string compressed(const std::string& fatbinary, const std::string& stem,
                       std::string_view image, int arch, bool ptx) {
  const std::filesystem::path plain = stem + (ptx ? ".ptx" : ".cubin");
  const std::filesystem::path packed = stem + ".fatbin";
  replace_file(plain, image);
  std::array<std::string, 5> words = {
      fatbinary, "--64", "--compress-all", "--create=" + packed.string(),
      concat("--image3=kind=", ptx ? "ptx" : "elf", ",sm=", cuda::target_name(arch),
             ",file=", plain.string())};
  std::array<char*, words.size() + 1> arguments{};
  std::transform(words.begin(), words.end(), arguments.begin(),
                 [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0 ||
      waitpid(child, &status, 0) != child || status != 0) {
    fail(Status::InternalError, fatbinary, " failed on ", plain);
  }
  std::string result = read_file(packed);
  std::filesystem::remove(plain);
  std::filesystem::remove(packed);
  return result;
}

std::string faults_of(const cuda::CompiledKernel& kernel) {
  std::string faults =
      kernel.spilled_bytes() != 0 ? concat(kSpills, ' ', kernel.spilled_bytes(), " bytes\n") : "";
  return kernel.report.find("Performance Loss") != std::string::npos
             ? faults + kernel.report.c_str()
             : faults;
}

// The key has only the headers that the kernel reaches, so an edit to one family compiles no other.
void compile_once(const cuda::DiskCache& cache, const std::string& fatbinary,
                  const std::string& stem, Job& job) {
  std::string key = concat(cuda::compiler_version(), ' ', digest(with_headers(job.spec.source())));
  for (const std::string& option : cuda::compiler_options(job.arch, cuda::compiler_version())) {
    key += option;
  }
  // The faults have a prefix, since an entry is never empty.
  const auto faults = cache.find(key + " faults");
  const auto cubin = cache.find(key + " packed cubin");
  const auto ptx = job.arch == cuda::kPortableArch ? cache.find(key + " packed ptx") : "";
  if (cubin && ptx && faults) {
    std::tie(job.cubin, job.ptx, job.faults) = std::tuple(*cubin, *ptx, faults->substr(1));
    return;
  }
  const cuda::CompiledKernel kernel = cuda::compile(job.spec.source(), job.arch);
  const std::string temporary = concat(stem, '-', digest(key));
  job.cubin = compressed(fatbinary, temporary, kernel.cubin, job.arch, false);
  cache.store(key + " packed cubin", job.cubin);
  if (job.arch == cuda::kPortableArch) {
    job.ptx = compressed(fatbinary, temporary, kernel.ptx.c_str(), job.arch, true);
    cache.store(key + " packed ptx", job.ptx);
  }
  job.faults = faults_of(kernel);
  cache.store(key + " faults", ':' + job.faults);
}

std::vector<Job> jobs_for(const std::vector<std::string>& archs) {
  std::vector<Job> jobs;
  for (const std::string& name : archs) {
    const int arch = std::stoi(name);
    std::set<KernelSpec> specs;  // families may share one
    const auto add = [&](const std::vector<KernelSpec>& more) {
      specs.insert(more.begin(), more.end());
    };
    add(linalg::builtins());
    for (const Family* family : families()) {
      add(family->builtins(arch));
    }
    for (const KernelSpec& spec : specs) {
      jobs.push_back({spec, arch});
    }
  }
  return jobs;
}

void check(const std::vector<Job>& jobs, bool fail_on_spill) {
  bool spilled = false;
  for (const Job& job : jobs) {
    if (!job.error.empty()) {
      fail(Status::InternalError, job.error);
    }
    if (!job.faults.empty()) {
      std::cerr << "sm_" << job.arch << ", " << job.spec.name() << ": " << job.faults;
    }
    // Registers are not tuned for architectures that have never run the kernels.
    spilled = spilled || (job.faults.starts_with(kSpills) && job.arch <= 90);
  }
  if (spilled && fail_on_spill) {
    fail(Status::InternalError, "kernels spill registers");
  }
}

// An unchanged file keeps its time, so that nothing is linked again.
void update_file(const std::filesystem::path& path, const std::string& contents) {
  if (!std::filesystem::exists(path) || read_file(path) != contents) {
    replace_file(path, contents);
  }
}

void write(const std::vector<Job>& jobs, const std::string& stem) {
  std::string blob;
  std::string rows;
  int count = 0;
  for (const Job& job : jobs) {
    for (const bool ptx : {false, true}) {
      if (const std::string& image = ptx ? job.ptx : job.cubin; !image.empty()) {
        append_all(rows, "    {\"", job.spec.name(), "\", ", job.arch, ", ", ptx ? "true" : "false",
                   ", einloom_images + ", blob.size(), "},\n");
        blob += image;
        blob.resize(round_up(std::ssize(blob), 64));
        ++count;
      }
    }
  }
  update_file(stem + ".bin", blob);
  update_file(
      stem + ".cpp",
      concat("// Of the images ", digest(blob),
             ".\n#include <array>\n#include \"cuda/builtin_images.hpp\"\n",
             R"(asm(".pushsection .rodata\n.balign 64\neinloom_images:\n.incbin \")", stem,
             R"(.bin\"\n.popsection");)",
             "\nextern \"C\" __attribute__((visibility(\"hidden\"))) const char einloom_images[];\n"
             "namespace einloom::detail::cuda {\nconstexpr std::array<BuiltinImage, ",
             count, "> kImages = {{\n", rows,
             "}};\nstd::span<const BuiltinImage> builtin_images() { return kImages; }\n}\n"));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 4) {
    reject("usage: build_images FATBINARY STEM fail-on-spill|allow-spill CACHE [ARCH...]");
  }
  std::vector<Job> jobs = jobs_for({arguments.begin() + 4, arguments.end()});
  const cuda::DiskCache cache(arguments[3], std::uintmax_t{1} << 30);
#pragma omp parallel for schedule(dynamic)
  for (Job& job : jobs) {
    try {
      compile_once(cache, arguments[0], arguments[1], job);
    } catch (const std::exception& error) {
      job.error = error.what();
    }
  }
  check(jobs, arguments[2] == "fail-on-spill");
  write(jobs, arguments[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
