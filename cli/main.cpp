#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <new>

#include "commands.hpp"

namespace {

using einloom::cli::Options;

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

// CLI11 takes "->" for an option, and "[a,b]" for a list. No argument holds a NUL, so one ahead of
// them hides that.
std::string shielded(const std::string& argument) {
  return argument.starts_with("->") || argument.starts_with('[') ? '\0' + argument : argument;
}

void unshield_arguments(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    option->transform(
        [](const std::string& text) { return text.substr(text.starts_with('\0') ? 1 : 0); });
  }
  for (CLI::App* subcommand : command.get_subcommands({})) {
    unshield_arguments(*subcommand);
  }
}

void add_plan_options(CLI::App& command, Options& options) {
  command.add_option("--device", options.device,
                     "cpu or cuda; the default is a GPU if there is one");
  const auto add = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->group("Preferences");
  };
  add("--math", options.math,
      "default, pedantic, tensor_op, tf32_tensor_op, fp32_emulated_bf16x9 or "
      "fp64_emulated_fixed_point");
  add("--emulation-strategy", options.emulation_strategy,
      "performant, or eager to force the math mode's method");
  add("--mantissa-bits", options.mantissa_bits, "For fixed point; 0 chooses them from the data");
  add("--deterministic-mode", options.deterministic_mode,
      "deterministic or allow_non_deterministic");
  add("--algorithm", options.algorithm, "default, default_patient, gett, tgett or ttgt");
  add("--kernel-rank", options.kernel_rank, "0 is the best kernel, 1 the next");
  add("--arch,--gpu-arch", options.arch, "Plan for this GPU architecture, such as 90");
  add("--autotune-mode", options.autotune_mode, "none, or incremental, which --plan-cache implies");
  add("--incremental-count", options.incremental_count, "The candidates that autotuning tries")
      ->capture_default_str();
  add("--cache-mode", options.cache_mode, "pedantic or none");
  add("--memory-limit,--workspace-limit", options.workspace_limit,
      "On temporary memory; in bytes, or with a unit such as MiB or GB");
  command
      .add_flag("--jit,!--no-jit", options.jit,
                "Compile kernels for the layout; the default in bench and tune")
      ->group("Preferences");
}

void add_tuned_plans(CLI::App& command, Options& options) {
  command.add_option("--plan-cache", options.plan_cache, "Use the kernels that tune has chosen");
}

void add_optimize(CLI::App& command, Options& options) {
  command.add_option("--optimize", options.optimize,
                     "The order of a network: auto, greedy, optimal, thorough, left_to_right, or a "
                     "path such as \"[(1, 2), (0, 1)]\"");
  command.add_option("--effort", options.effort, "Multiplies the time that the search may take");
}

void add_cases(CLI::App& command, Options& options) {
  command
      .add_option("cases", options.cases,
                  "Lines of name, expression and extents, with tabs between")
      ->required();
  command.preparse_callback([&](std::size_t) { options.jit = true; });
}

void add_dtype(CLI::App& command, Options& options) {
  command.add_option("--dtype", options.dtype, "f16, bf16, f32, f64, c64 or c128")
      ->capture_default_str();
}

void add_run(CLI::App& app, Options& options) {
  CLI::App& run = *app.add_subcommand("run", "Evaluate an expression of .npy and .npz files");
  run.add_option("expression", options.subscripts, "Such as \"ab,bc->ac\"")->required();
  run.add_option("inputs", options.inputs, "The .npy files, .npz files, or FILE.npz:NAME")
      ->required();
  run.add_option("-o,--output", options.output, "The .npy file to write")->required();
  run.add_option("--checkpoint", options.checkpoint, "A file from which a sliced run can go on");
  add_optimize(run, options);
  add_plan_options(run, options);
  add_tuned_plans(run, options);
  run.callback([&] { run_command(options); });
}

void add_plan(CLI::App& app, Options& options) {
  CLI::App& plan = *app.add_subcommand("plan", "Show how an expression would run");
  plan.add_option("expression", options.subscripts, "Such as \"ab,bc->ac\"")->required();
  CLI::Option* extents = plan.add_option("--extents", options.extents, "Such as a=64,b=64,c=64");
  plan.add_option("--shapes", options.shapes, "By input, such as 8x64x32,32x16")->excludes(extents);
  add_optimize(plan, options);
  add_dtype(plan, options);
  add_plan_options(plan, options);
  add_tuned_plans(plan, options);
  CLI::Option* json = plan.add_flag("--json", options.json, "Print JSON");
  plan.add_flag("--svg", options.svg, "Print a picture of the steps")->excludes(json);
  plan.callback([&] { plan_command(options); });
}

void add_bench(CLI::App& app, Options& options) {
  CLI::App& bench = *app.add_subcommand("bench", "Check and time a list of cases");
  add_cases(bench, options);
  add_dtype(bench, options);
  add_plan_options(bench, options);
  add_tuned_plans(bench, options);
  bench.add_option("--against", options.against,
                   "Also time this library with cuTENSOR's interface");
  bench.add_flag("--json", options.json, "Print JSON");
  bench.callback([&] { bench_command(options); });
}

void add_tune(CLI::App& app, Options& options) {
  CLI::App& tune = *app.add_subcommand("tune", "Find the fastest kernels for a list of cases");
  add_cases(tune, options);
  add_dtype(tune, options);
  add_plan_options(tune, options);
  tune.add_option("-o,--output,--plan-cache", options.plan_cache,
                  "The plan cache to write or extend")
      ->default_str(einloom::cli::kDefaultPlanCache);
  tune.callback([&] { tune_command(options); });
}

void add_cache(CLI::App& app, Options& options) {
  CLI::App& cache = *app.add_subcommand("cache", "Manage the compiled kernels on disk");
  cache.require_subcommand(1);
  cache.add_subcommand("info", "Show their folder, number and size")
      ->callback(einloom::cli::cache_info_command);
  cache.add_subcommand("clear", "Remove them")->callback(einloom::clear_kernel_cache);
  CLI::App& save = *cache.add_subcommand("export", "Write them to one file");
  save.add_option("file", options.output)->required();
  save.callback([&] {
    const std::size_t count = einloom::export_kernel_cache(options.output);
    std::cerr << "exported " << count << " kernels to " << options.output << '\n';
  });
  CLI::App& load = *cache.add_subcommand("import", "Add those of an exported file");
  load.add_option("file", options.inputs)->required()->expected(1);
  load.callback([&] {
    const std::size_t count = einloom::import_kernel_cache(options.inputs[0]);
    std::cerr << "imported " << count << " kernels from " << options.inputs[0] << '\n';
  });
}

int run_program(int argc, char** argv) {
  CLI::App app("Contracts, permutes and reduces dense tensors on a GPU or the CPU.", "einloom");
  app.set_version_flag("--version", "einloom " + einloom::version());
  app.require_subcommand(1);
  Options options;
  add_run(app, options);
  add_plan(app, options);
  add_bench(app, options);
  add_tune(app, options);
  add_cache(app, options);
  app.add_subcommand("info", "Show the version and the devices")
      ->callback(einloom::cli::info_command);
  unshield_arguments(app);
  std::vector<std::string> last_first;
  for (int i = argc - 1; i > 0; --i) {
    last_first.push_back(shielded(argv[i]));
  }
  try {
    app.parse(last_first);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  using einloom::Status;
  // A write past the limit on a file's size then fails like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = run_program(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw einloom::Error(Status::IoError, "cannot write the standard output: " +
                                                std::generic_category().message(errno));
    }
    return status;
  } catch (const einloom::Error& error) {
    std::cerr << "einloom: " << error.what() << '\n';
    const bool ours =
        error.status() == Status::InternalError || error.status() == Status::CudaError;
    return ours ? kFailure : kBadInput;
  } catch (const std::bad_alloc&) {
    std::cerr << "einloom: out of host memory\n";
    return kBadInput;
  } catch (const std::exception& error) {
    std::cerr << "einloom: " << error.what() << '\n';
    return kFailure;
  }
}
