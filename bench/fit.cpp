// Fits a cost model to the output of einloom_sweep, starting from the present figures, and prints
// the two lists for its fitted_costs.cpp.
//
//   einloom_fit tile|map|stream CLOCK_HZ < SWEEP.tsv
#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <map>
#include <random>
#include <sstream>

#include "planner/box/cost_model.hpp"
#include "planner/cost_model.hpp"

namespace {

using namespace einloom::detail;

template <class Struct>
using Fields = std::array<double, sizeof(Struct) / sizeof(double)>;

template <class Workload, class Costs>
struct Model {
  struct Sample {
    Workload workload;
    double cycles;
  };

  using Groups = std::map<std::string, std::vector<Sample>>;  // by case and type, the fastest first

  static std::array<Groups, 2> read_sweep(double clock_hz) {
    std::array<Groups, 2> by_jit;
    for (std::string line; std::getline(std::cin, line);) {
      std::istringstream stream(line);
      std::vector<std::string> cells;
      for (std::string cell; std::getline(stream, cell, '\t');) {
        cells.push_back(cell);
      }
      Fields<Workload> fields{};
      for (std::size_t i = 0; i < fields.size(); ++i) {
        fields[i] = std::stod(cells.at(8 + i));
      }
      by_jit.at(std::stoi(cells[2]))[cells[0] + cells[1]].push_back(
          {std::bit_cast<Workload>(fields), std::stod(cells[6]) * clock_hz});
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

  static void refit(const Costs& (*present_costs)(bool), double clock_hz) {
    const std::array<Groups, 2> by_jit = read_sweep(clock_hz);
    std::cout.precision(3);
    for (const bool jit : {false, true}) {
      const Groups& groups = by_jit[jit ? 1 : 0];
      const Fields<Costs> fitted = fit(groups, std::bit_cast<Fields<Costs>>(present_costs(jit)));
      const Score scored = score(groups, std::bit_cast<Costs>(fitted));
      std::cerr << (jit ? "JIT" : "built-in") << ": error " << std::sqrt(scored.error)
                << ", first choice over best " << std::exp(scored.regret) << '\n';
      for (std::size_t i = 0; i < fitted.size(); ++i) {
        std::cout << fitted[i] << (i + 1 < fitted.size() ? ", " : "\n");
      }
    }
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view family = argc == 3 ? argv[1] : "";
  if (family == "tile") {
    Model<Workload, Costs>::refit(fitted_costs, std::stod(argv[2]));
  } else if (family == "map" || family == "stream") {
    Model<box::Workload, box::Costs>::refit(
        family == "map" ? box::fitted_map_costs : box::fitted_stream_costs, std::stod(argv[2]));
  } else {
    throw std::invalid_argument("usage: einloom_fit tile|map|stream CLOCK_HZ < SWEEP.tsv");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
