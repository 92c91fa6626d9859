// Measures what einloom costs the host: planning, executing, compiling, and memory.
//
//   einloom_overheads CASES.tsv DTYPE [PLANS|planning]
//
// With no GPU it plans for sm_90, and leaves executions out.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <numeric>
#include <random>

#include "cases.hpp"
#include "cuda/compiler.hpp"
#include "cuda/driver.hpp"
#include "cuda/jit.hpp"
#include "host_array.hpp"
#include "plan/plan_state.hpp"
#include "planner/gpu_program.hpp"
#include "support/access.hpp"

namespace {

using namespace einloom;
using namespace einloom::detail;

using Times = std::vector<double>;  // in seconds

template <class Work>
double seconds_per_call(int calls, Work work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    work();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

double median(Times times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void report(const char* what, const Times& times) {
  Times sorted = times;
  std::sort(sorted.begin(), sorted.end());
  std::printf("%-44s median %10.2f us, 9 in 10 under %10.2f us, most %10.2f us\n", what,
              median(times) * 1e6, sorted[sorted.size() * 9 / 10] * 1e6, sorted.back() * 1e6);
}

PlanPreference for_gpu(const Context& context) {
  return PlanPreference().set_gpu_arch(context.backend() == Backend::Cuda ? 0 : 90);
}

// Each operation's median over rounds that take them all in turn.
Times planning_times(const Context& context, const std::vector<Operation>& operations,
                     CacheMode mode) {
  const PlanPreference preference = for_gpu(context).set_cache_mode(mode);
  std::vector<Times> rounds(operations.size());
  for (int round = 0; round < 9; ++round) {
    for (std::size_t i = 0; i < operations.size(); ++i) {
      rounds[i].push_back(seconds_per_call(mode == CacheMode::None ? 1 : 100, [&] {
        const Plan plan(context, operations[i], preference);
      }));
    }
  }
  Times medians(operations.size());
  std::transform(rounds.begin(), rounds.end(), medians.begin(), median);
  return medians;
}

// Tensors of 30 modes of extent 2, in random orders, that share 1 to 15 modes.
std::vector<Operation> many_modes(DataType type) {
  std::mt19937 random(1);
  const auto operand = [&](int first, int count) {
    Labels labels(count);
    std::iota(labels.begin(), labels.end(), first);
    std::shuffle(labels.begin(), labels.end(), random);
    return Operand{{type, std::vector<std::int64_t>(count, 2)}, labels};
  };
  std::vector<Operation> operations;
  for (int shared = 1; shared <= 15; ++shared) {
    operations.push_back(Contraction(operand(0, 30), operand(30 - shared, 2 * shared), [&] {
      Operand d = operand(0, 30);
      for (std::int32_t& label : d.labels) {
        label += label >= 30 - shared ? shared : 0;
      }
      return d;
    }()));
    operations.push_back(Permutation(operand(0, 30), operand(0, 30)));
  }
  return operations;
}

// Each case several times, with extents that differ from its own by up to a quarter.
std::vector<Operation> with_random_extents(const std::vector<cli::Case>& cases, DataType type) {
  std::mt19937 random(1);
  std::vector<Operation> operations;
  for (int round = 0; round < 4; ++round) {
    for (const cli::Case& listed : cases) {
      cli::Case entry = listed;
      for (auto& named : entry.extents) {
        std::int64_t& extent = named.second;
        extent += static_cast<std::int64_t>(random() % (extent / 4 * 2 + 1)) - extent / 4;
      }
      operations.push_back(entry.operation(type));
    }
  }
  return operations;
}

void report_compilation(const Context& context, const std::vector<Operation>& operations) {
  const PlanPreference preference =
      for_gpu(context).set_jit_mode(JitMode::Default).set_cache_mode(CacheMode::None);
  Times compiling;
  Times reading;
  for (const Operation& operation : operations) {
    const auto& task = Access::task(operation);
    const GpuRequest request =
        gpu_request_for(Access::gpu(context), {task, preference, kNoWorkspaceLimit})
            .value_or(GpuRequest{});
    for (const GpuStep& step : plan_gpu_program(*task, request).steps) {
      for (const Launch& launch : step.launches) {
        clear_kernel_cache();
        if (launch.kernel.is_specialized()) {
          compiling.push_back(seconds_per_call(
              1, [&] { cuda::jit_image(launch.kernel, request.device.arch, false); }));
        }
      }
    }
    cuda::precompile(plan_gpu_program(*task, request), request.device.arch);
    reading.push_back(
        seconds_per_call(1, [&] { const Plan plan(context, operation, preference); }));
  }
  report("compiling a kernel", compiling);
  report("making a JIT plan whose kernels are on disk", reading);
}

// Against an empty kernel without parameters. The batches are too short to fill the stream's queue.
void report_execution(const Context& context, DataType type) {
  const cuda::Driver& driver = cuda::driver();
  const cuda::PrimaryContext primary(0);
  const cuda::ScopedContext scope(primary);
  CUmodule module = nullptr;
  CUfunction empty = nullptr;
  const std::string image =
      cuda::compile("extern \"C\" __global__ void empty() {}", context.gpu_arch()).cubin;
  cuda::check(driver.load_module(&module, image.data()), "load a kernel");
  cuda::check(driver.function(&empty, module, "empty"), "find a kernel");
  const CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, 0};
  const auto batch = [&](const auto& work) {
    context.synchronize();
    return seconds_per_call(50, work);
  };
  const Buffer input(context, 1 << 24);
  const Buffer output(context, 1 << 24);
  for (const cli::Case& entry :
       {cli::Case("", "ab,bc->ac", "a=512,b=128,c=512"), cli::Case("", "ab,ab->a", "a=4096,b=8"),
        cli::Case("", "ab->ba", "a=64,b=64")}) {
    for (const JitMode jit : {JitMode::None, JitMode::Default}) {
      const Plan plan(context, entry.operation(type), PlanPreference().set_jit_mode(jit), 0);
      Times bare;
      Times extra;
      for (int round = 0; round < 201; ++round) {
        bare.push_back(batch([&] { driver.launch(&config, empty, nullptr, nullptr); }));
        extra.push_back(batch([&] {
                          return entry.is_unary()
                                     ? plan.reduce(1, input.data(), 0, nullptr, output.data())
                                     : plan.execute(1, input.data(), input.data(), 0, nullptr,
                                                    output.data());
                        }) -
                        bare.back());
      }
      const std::string kernel = plan.kernel();
      std::printf("executing a %s %s kernel: %.2f us over a bare launch of %.2f us\n",
                  jit == JitMode::None ? "built-in" : "JIT",
                  kernel.substr(0, kernel.find(' ')).c_str(), median(extra) * 1e6,
                  median(bare) * 1e6);
    }
  }
}

double resident_megabytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) * 1e-6;
}

void report_memory(const Context& context, DataType type, std::int64_t count) {
  const Expression product("ab,bc->ac");
  std::printf("resident MB over %lld distinct plans:", static_cast<long long>(count));
  for (std::int64_t i = 1; i <= count; ++i) {
    const std::vector<TensorDescriptor> inputs = {{type, {1024 + 8 * (i % 1000), 256}},
                                                  {type, {256, 1024 + 8 * (i / 1000)}}};
    const Plan plan(context, product.contraction(inputs[0], inputs[1], product.result(inputs)),
                    for_gpu(context));
    if (i % ceil_div(count, 5) == 0) {
      std::printf(" %.1f", resident_megabytes());
    }
  }
  std::printf("\n");
}

void measure(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    cli::reject("usage: einloom_overheads CASES.tsv DTYPE [PLANS|planning]");
  }
  const auto type = from_name<DataType>(arguments[1]);
  std::vector<Operation> operations;
  const std::vector<cli::Case> cases = cli::read_cases(arguments[0], type);
  operations.reserve(cases.size());
  for (const cli::Case& entry : cases) {
    operations.push_back(entry.operation(type));
  }
  // The user's own kernel cache is left alone.
  std::string folder = (std::filesystem::temp_directory_path() / "einloom-XXXXXX").string();
  if (mkdtemp(folder.data()) == nullptr) {
    cli::reject("cannot create " + folder);
  }
  setenv("EINLOOM_KERNEL_CACHE_DIR", folder.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  const Context context;
  std::printf("%s, %s\n", context.device_name().c_str(), arguments[1].c_str());
  report("planning, uncached", planning_times(context, operations, CacheMode::None));
  report("planning with random extents, uncached",
         planning_times(context, with_random_extents(cases, type), CacheMode::None));
  if (arguments.size() > 2 && arguments[2] == "planning") {
    std::filesystem::remove_all(folder);
    return;
  }
  report("planning, cached", planning_times(context, operations, CacheMode::Pedantic));
  report("planning 30 modes, uncached", planning_times(context, many_modes(type), CacheMode::None));
  report_compilation(context, operations);
  if (context.backend() == Backend::Cuda) {
    report_execution(context, type);
  }
  report_memory(context, type, arguments.size() > 2 ? std::stoll(arguments[2]) : 1'000'000);
  std::filesystem::remove_all(folder);
}

}  // namespace

int main(int argc, char** argv) try {
  measure({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
