// Scores a cost model on the output of einloom_sweep. Given the model's fitted_costs.cpp, it also
// fits the model, starting from the present figures, and rewrites them there. It needs no GPU.
//
//   einloom_fit tile|map|stream|small [FITTED_COSTS.cpp] < SWEEP.tsv
//
// Every fourth case is held out of the fit, and scored apart.
#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "support/fail.hpp"
#include "support/files.hpp"
#include "workload_terms.hpp"

namespace {

using namespace einloom::detail;

template <class Struct>
using Fields = std::array<double, sizeof(Struct) / sizeof(double)>;

std::vector<std::string> cells_of(const std::string& line) {
  std::istringstream stream(line);
  std::vector<std::string> cells;
  for (std::string cell; std::getline(stream, cell, '\t');) {
    cells.push_back(cell);
  }
  return cells;
}

// The compiler holds designated initializers to the order of the fields.
void rewrite(const std::string& path, const std::string& constant,
             std::span<const double> figures) {
  std::string source = read_file(path);
  std::size_t at = source.find(constant + " = {");
  if (at == std::string::npos) {
    reject(path, " does not define ", constant);
  }
  at = source.find('{', at);
  for (const double figure : figures) {
    std::ostringstream rounded;
    rounded.precision(3);
    rounded << figure;
    at = source.find("= ", at) + 2;
    source.replace(at, source.find(',', at) - at, concat(std::stod(rounded.str())));
  }
  replace_file(path, source);
}

template <class Workload, class Costs>
struct Model {
  struct Sample {
    Workload workload;
    double cycles;
  };

  // By case, and by type and card; the fastest first.
  using Groups = std::map<std::pair<std::string, std::string>, std::vector<Sample>>;

  // Several sweeps may follow each other, each with its headings.
  static std::array<Groups, 2> read_sweep() {
    std::array<Groups, 2> by_jit;
    std::vector<std::string> headings;
    for (std::string line; std::getline(std::cin, line);) {
      if (line.starts_with("case\t")) {
        headings = cells_of(line);
        continue;
      }
      const auto cell = [&, cells = cells_of(line)](std::string_view heading) {
        const auto found = std::find(headings.begin(), headings.end(), heading);
        if (found == headings.end() || cells.size() != headings.size()) {
          reject("the sweep has no ", heading, "; a new term needs a new sweep");
        }
        return cells[found - headings.begin()];
      };
      Sample sample{{}, std::stod(cell("seconds")) * std::stod(cell("clock_hz"))};
      for (const auto& term : terms_of(sample.workload)) {
        sample.workload.*term.field = std::stod(cell(term.name));
      }
      by_jit.at(std::stoi(cell("jit")))[{cell("case"), cell("type") + cell("card")}].push_back(
          sample);
    }
    for (Groups& groups : by_jit) {
      for (auto& [name, samples] : groups) {
        std::sort(samples.begin(), samples.end(), [](const Sample& left, const Sample& right) {
          return left.cycles < right.cycles;
        });
      }
    }
    return by_jit;
  }

  struct Score {
    double error = 0;
    double regret = 0;  // mean log of the first choice's time over the best one's
  };

  // The order within a case matters most, and above all among the candidates that look or are fast.
  static Score score(const Groups& groups, const Costs& costs) {
    Score total;
    for (const auto& [name, samples] : groups) {
      std::vector<double> predicted(samples.size());
      std::transform(samples.begin(), samples.end(), predicted.begin(),
                     [&](const Sample& sample) { return predict_cycles(sample.workload, costs); });
      const auto choice = std::min_element(predicted.begin(), predicted.end()) - predicted.begin();
      double weights = 0;
      double mean = 0;
      double square = 0;
      for (std::size_t i = 0; i < samples.size(); ++i) {
        const double nearness =
            std::max(samples[0].cycles / samples[i].cycles, predicted[choice] / predicted[i]);
        const double weight = nearness * nearness * nearness;
        const double error = std::log(predicted[i] / samples[i].cycles);
        weights += weight;
        mean += weight * error;
        square += weight * error * error;
      }
      total.error += square / weights - 0.5 * (mean / weights) * (mean / weights);
      total.regret += std::log(samples[choice].cycles / samples[0].cycles);
    }
    const auto count = static_cast<double>(groups.size());
    return {total.error / count, total.regret / count};
  }

  // A random walk downhill. A weak pull toward the start pins the figures that the data leaves
  // open.
  static Fields<Costs> fit(const Groups& groups, const Fields<Costs>& start) {
    const auto loss = [&](const Fields<Costs>& fields) {
      double drift = 0;
      for (std::size_t i = 0; i < fields.size(); ++i) {
        drift += std::pow(std::log(fields[i] / start[i]), 2);
      }
      const Score scored = score(groups, std::bit_cast<Costs>(fields));
      return scored.error + 0.05 * scored.regret + 3e-5 * drift;
    };
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    Fields<Costs> best = start;
    double least = loss(best);
    for (int attempt = 0; attempt < 60'000; ++attempt) {
      Fields<Costs> trial = best;
      for (int change = 0; change <= attempt % 3; ++change) {
        trial[random() % trial.size()] *=
            std::exp(normal(random) * (attempt % 2 == 0 ? 0.3 : 0.04));
      }
      if (const double value = loss(trial); value < least) {
        least = value;
        best = trial;
      }
    }
    return best;
  }

  // A case is held out in all its types.
  static Groups hold_out(Groups& groups) {
    std::set<std::string> names;
    Groups held;
    for (auto group = groups.begin(); group != groups.end();) {
      names.insert(group->first.first);
      if (const auto taken = group++; names.size() % 4 == 0) {
        held.insert(groups.extract(taken));
      }
    }
    return held;
  }

  static void report(const std::string& label, const Groups& groups, const Costs& costs) {
    const Score scored = score(groups, costs);
    std::cout << label << ": error " << std::sqrt(scored.error) << ", first choice over best "
              << std::exp(scored.regret) << ", " << groups.size() << " cases\n";
  }

  // `present` has the figures of the built-in kernels, and then the JIT's if those differ.
  static void refit(const std::string& name, const std::vector<Costs>& present, const char* path) {
    std::array<Groups, 2> by_jit = read_sweep();
    std::cout.precision(3);
    for (std::size_t jit = 0; jit < present.size(); ++jit) {
      Groups& groups = by_jit.at(jit);
      const Groups held = hold_out(groups);
      const std::string constant = (jit != 0 ? "kJit" : "kBuiltin") + name;
      if (held.empty()) {
        reject("the sweep has too few cases for ", constant);
      }
      report(constant, groups, present[jit]);
      report("  held out", held, present[jit]);
      if (path != nullptr) {
        const Fields<Costs> fitted = fit(groups, std::bit_cast<Fields<Costs>>(present[jit]));
        report("  refitted", groups, std::bit_cast<Costs>(fitted));
        report("  refitted, held out", held, std::bit_cast<Costs>(fitted));
        rewrite(path, constant, fitted);
      }
    }
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view model = argc == 2 || argc == 3 ? argv[1] : "";
  const char* path = argc == 3 ? argv[2] : nullptr;
  const auto both = [](auto costs) { return std::vector{costs(false), costs(true)}; };
  if (model == "tile") {
    Model<tile::Workload, tile::Costs>::refit("Tile", both(tile::fitted_costs), path);
  } else if (model == "map") {
    Model<box::Workload, box::Costs>::refit("Map", both(box::fitted_map_costs), path);
  } else if (model == "stream") {
    Model<box::Workload, box::Costs>::refit("Stream", both(box::fitted_stream_costs), path);
  } else if (model == "small") {
    Model<small::Workload, small::Costs>::refit("Small", {small::fitted_costs()}, path);
  } else if (model == "fused") {
    Model<fused::Workload, fused::Costs>::refit("Fused", both(fused::fitted_costs), path);
  } else {
    reject("usage: einloom_fit tile|map|stream|small|fused [FITTED_COSTS.cpp] < SWEEP.tsv");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
