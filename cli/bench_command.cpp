#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "peer.hpp"
#include "progress.hpp"

namespace einloom::cli {
namespace {

struct Timing {
  double seconds;
  double floor_seconds;
  std::string algorithm;
  std::string kernel;
  double peer_seconds = std::nan("");  // if there is a peer, and it takes the case
};

struct Report {
  std::string device;
  Ceilings ceilings;
  std::vector<Timing> timings;

  double mean_ratio() const {
    double sum = 0;
    for (const Timing& timing : timings) {
      sum += std::log(timing.seconds / timing.floor_seconds);
    }
    return std::exp(sum / static_cast<double>(timings.size()));
  }

  double mean_speedup() const {
    double sum = 0;
    double count = 0;
    for (const Timing& timing : timings) {
      if (!std::isnan(timing.peer_seconds)) {
        sum += std::log(timing.peer_seconds / timing.seconds);
        ++count;
      }
    }
    return std::exp(sum / count);
  }
};

Report measure(const Options& options, const std::vector<Case>& cases) {
  const Context context = options.context();
  const std::optional<Peer> peer =
      options.against.empty()
          ? std::nullopt
          : std::optional(Peer(options.against, context, options.type(), options.jit));
  const std::vector<Plan> plans = plan_with_progress(context, options, cases);
  show_progress("measuring the ceilings");
  const TestBed bed(context, options.type(), cases);
  Report report{context.device_name(), bed.ceilings(), {}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Case& entry = cases[i];
    show_progress(i, cases.size(), entry.name);
    bed.tune(entry, plans[i]);
    bed.check(entry, plans[i], options.preference());
    report.timings.push_back(
        {bed.seconds(entry, plans[i]),
         report.ceilings.floor_seconds(entry.flops(options.type()), entry.bytes(options.type())),
         to_string(plans[i].algorithm()), plans[i].kernel()});
    if (const std::optional<Work> work = peer ? peer->plan(entry) : std::nullopt) {
      bed.check(entry, *work, options.against);
      report.timings.back().peer_seconds = bed.seconds(*work);
    }
  }
  show_progress("");
  return report;
}

void print_table(const Options& options, const std::vector<Case>& cases, const Report& report) {
  const int width = name_width(cases);
  std::printf("%s, %s: copy %.0f GB/s, GEMM %.3g TFLOP/s (%s)\n", report.device.c_str(),
              options.dtype.c_str(), report.ceilings.copy_bytes_per_second * 1e-9,
              report.ceilings.gemm_flops_per_second * 1e-12, report.ceilings.gemm_source.c_str());
  std::printf("%-*s %11s %11s %6s  %-9s %s\n", width, "case", "time us", "floor us", "ratio",
              "algorithm", "kernel");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Timing& timing = report.timings[i];
    std::printf("%-*s %11.1f %11.1f %6.2f  %-9s %s\n", width, cases[i].name.c_str(),
                timing.seconds * 1e6, timing.floor_seconds * 1e6,
                timing.seconds / timing.floor_seconds, timing.algorithm.c_str(),
                timing.kernel.c_str());
  }
  std::printf("geometric mean of time / floor: %.3f\n", report.mean_ratio());
  if (options.against.empty()) {
    return;
  }
  std::printf("\n%s\n%-*s %11s %15s\n", options.against.c_str(), width, "case", "time us",
              "over einloom's");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Timing& timing = report.timings[i];
    std::printf("%-*s %11.1f %15.2f\n", width, cases[i].name.c_str(), timing.peer_seconds * 1e6,
                timing.peer_seconds / timing.seconds);
  }
  std::printf("geometric mean of its time / einloom's: %.3f\n", report.mean_speedup());
}

void print_json(const Options& options, const std::vector<Case>& cases, const Report& report) {
  using Json = nlohmann::ordered_json;
  Json rows = Json::array();
  for (std::size_t i = 0; i < cases.size(); ++i) {
    Json shapes = Json::array();
    for (const TensorDescriptor& input : cases[i].inputs(options.type())) {
      shapes.push_back(input.extents());
    }
    rows.push_back({{"name", cases[i].name},
                    {"expression", cases[i].subscripts},
                    {"shapes", shapes},
                    {"seconds", report.timings[i].seconds},
                    {"floor_seconds", report.timings[i].floor_seconds},
                    {"algorithm", report.timings[i].algorithm},
                    {"kernel", report.timings[i].kernel}});
    if (!options.against.empty()) {
      rows.back()["against_seconds"] = report.timings[i].peer_seconds;
    }
  }
  Json document = {{"device", report.device},
                   {"dtype", options.dtype},
                   {"copy_bytes_per_second", report.ceilings.copy_bytes_per_second},
                   {"gemm_flops_per_second", report.ceilings.gemm_flops_per_second},
                   {"gemm_source", report.ceilings.gemm_source},
                   {"cases", rows},
                   {"mean_ratio", report.mean_ratio()}};
  if (!options.against.empty()) {
    document["mean_speedup"] = report.mean_speedup();
  }
  std::cout << document.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace

void bench_command(const Options& options) {
  const std::vector<Case> cases = read_cases(options.cases, options.type());
  (options.json ? print_json : print_table)(options, cases, measure(options, cases));
}

}  // namespace einloom::cli
