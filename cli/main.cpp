#include <CLI/CLI.hpp>
#include <iostream>
#include <new>

#include "commands.hpp"

namespace {

using einloom::cli::Options;

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

void add_device_options(CLI::App& command, Options& options) {
  command.add_option("--device", options.device,
                     "cpu or cuda; the default is a GPU if there is one");
  command.add_option("--math", options.math, "The math mode")->capture_default_str();
  command.add_option("--algorithm", options.algorithm, "default, gett, tgett or ttgt");
}

void add_dtype(CLI::App& command, Options& options) {
  command.add_option("--dtype", options.dtype, "f16, bf16, f32, f64, c64 or c128")
      ->capture_default_str();
}

void add_run(CLI::App& app, Options& options) {
  CLI::App& run = *app.add_subcommand("run", "Evaluate an expression of one or two .npy files");
  run.add_option("expression", options.subscripts, "Such as \"ab,bc->ac\"")->required();
  run.add_option("inputs", options.inputs, "The .npy files")->required();
  run.add_option("-o,--output", options.output, "The .npy file to write")->required();
  add_device_options(run, options);
  run.add_flag("--jit", options.jit, "Compile a kernel for this layout");
  run.callback([&] { run_command(options); });
}

void add_plan(CLI::App& app, Options& options) {
  CLI::App& plan = *app.add_subcommand("plan", "Show how an expression would run");
  plan.add_option("expression", options.subscripts, "Such as \"ab,bc->ac\"")->required();
  plan.add_option("--extents", options.extents, "Such as a=64,b=64,c=64");
  add_dtype(plan, options);
  add_device_options(plan, options);
  plan.add_option("--arch", options.arch, "Plan for this GPU architecture, such as 90");
  plan.add_option("--kernel-rank", options.kernel_rank, "0 is the best kernel, 1 the next");
  plan.add_flag("--jit", options.jit, "Choose among the kernels that the JIT can make");
  plan.add_flag("--json", options.json, "Print JSON");
  plan.callback([&] { plan_command(options); });
}

void add_bench(CLI::App& app, Options& options) {
  CLI::App& bench = *app.add_subcommand("bench", "Check and time a list of cases");
  bench
      .add_option("cases", options.cases,
                  "Lines of name, expression and extents, with tabs between")
      ->required();
  add_dtype(bench, options);
  add_device_options(bench, options);
  bench.preparse_callback([&](std::size_t) { options.jit = true; });
  bench.add_flag("--jit,!--no-jit", options.jit, "Compile a kernel per case (the default), or not");
  bench.add_flag("--json", options.json, "Print JSON");
  bench.callback([&] { bench_command(options); });
}

int run_program(int argc, char** argv) {
  CLI::App app("Contracts, permutes and reduces dense tensors on a GPU or the CPU.", "einloom");
  app.set_version_flag("--version", "einloom " + einloom::version());
  app.require_subcommand(1);
  Options options;
  add_run(app, options);
  add_plan(app, options);
  add_bench(app, options);
  app.add_subcommand("info", "Show the version and the devices")
      ->callback(einloom::cli::info_command);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadInput;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  using einloom::Status;
  try {
    return run_program(argc, argv);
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
