#include "network/cutting.hpp"

#include <cmath>
#include <limits>

#include "network/annealing.hpp"
#include "network/arena.hpp"
#include "network/reuse.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace einloom::detail::network {
namespace {

// In operations of a GPU.
constexpr double kWorkPerByte = 20;
constexpr double kWorkPerLaunch = 1e5;

double portion_count(const Schedule& schedule) {
  double count = 1;
  for (const Cut& cut : schedule.cuts()) {
    count *= static_cast<double>(cut.count);
  }
  return count;
}

// Of the schedule as it would run with its present chunks. Placing takes longer, so it is left out
// where even a perfect placement would exceed `hopeless_above`.
double bytes_needed(Schedule schedule, double hopeless_above) {
  schedule.adopt_chunks();
  const std::vector<double> live = live_bytes(schedule, lifetimes_of(schedule));
  const double least = *std::max_element(live.begin(), live.end());
  return least > hopeless_above ? least : place_intermediates(schedule);
}

// A chunk near that length. Equal chunks need fewer plans, and multiples of 16 keep portions of the
// inputs aligned.
int64_t chunk_near(const Schedule& schedule, int index, int64_t wanted) {
  const int64_t extent = schedule.network->indices[index].extent;
  int64_t divisor = 1;
  for (int64_t factor = 1; factor <= wanted && factor <= extent / factor; ++factor) {
    if (extent % factor == 0) {
      divisor = std::max({divisor, factor, extent / factor <= wanted ? extent / factor : 1});
    }
  }
  std::size_t ragged = 0;
  for (const Cut& cut : schedule.cuts()) {
    ragged += cut.index != index && schedule.network->indices[cut.index].extent % cut.chunk != 0;
  }
  if (ragged == kMostRaggedCuts ||
      (10 * divisor >= 7 * wanted && (wanted < 64 || divisor % 8 == 0))) {
    return divisor;
  }
  return wanted < 64 ? wanted : round_up(wanted, 16);
}

// By index, the share of a portion's work that halving it would halve. The rest is done twice.
std::vector<double> shares_of_work(const Schedule& schedule) {
  std::vector<double> shares(schedule.chunks.size());
  double total = 0;
  const auto add = [&](const Indices& indices, double work) {
    total += work;
    for (const int index : indices) {
      shares[index] += work;
    }
  };
  for (const Step& step : schedule.steps) {
    add({}, kWorkPerLaunch);
    add(schedule.indices_of(step), schedule.flops(step));
    for (const int value : {step.a, step.b.value_or(step.d), step.d}) {
      add(schedule.values[value].indices, kWorkPerByte * schedule.bytes(value));
    }
  }
  for (double& share : shares) {
    share /= total;
  }
  return shares;
}

// By index, the bytes that have it, with the steps near the peak counting most.
std::vector<double> shares_of_memory(const Schedule& schedule) {
  const std::vector<Lifetime> lifetimes = lifetimes_of(schedule);
  const std::vector<double> live = live_bytes(schedule, lifetimes);
  const double peak = *std::max_element(live.begin(), live.end());
  std::vector<double> shares(schedule.chunks.size());
  for (const Lifetime& lifetime : lifetimes) {
    double weight = 0;
    for (std::size_t step = lifetime.first_step; step <= lifetime.last_step; ++step) {
      const double height = live[step] / peak;
      weight += height * height * height;
    }
    for (const int index : schedule.values[lifetime.value].indices) {
      shares[index] += weight * lifetime.bytes;
    }
  }
  return shares;
}

// Halves the index with the most gain for the work that it adds. False if none gains.
bool cut_once(Schedule& schedule, const std::vector<double>& gains) {
  const std::vector<double> work = shares_of_work(schedule);
  int best = -1;
  double best_score = 0;
  for (int index = 0; index < std::ssize(gains); ++index) {
    // Among equals, long chunks go first: short ones make poor tiles.
    const double loss = 1.02 - work[index] + 0.1 / static_cast<double>(schedule.chunks[index]);
    if (schedule.chunks[index] > 1 && !schedule.is_blocked[index] &&
        gains[index] / loss > best_score) {
      best = index;
      best_score = gains[index] / loss;
    }
  }
  if (best >= 0) {
    schedule.chunks[best] = chunk_near(schedule, best, ceil_div(schedule.chunks[best], 2));
  }
  return best >= 0;
}

// Cuts down to `target` if it can, and else to `limit`. Returns the one that it has met. The cuts
// depend on neither, so a limit that the error names is met.
double cut_to_fit(Schedule& schedule, double target, double limit) {
  std::vector<std::vector<int64_t>> earlier;
  while (bytes_needed(schedule, target) > target) {
    earlier.push_back(schedule.chunks);
    Schedule adopted = schedule;
    adopted.adopt_chunks();
    if (cut_once(schedule, shares_of_memory(adopted)) && portion_count(schedule) <= kMostPortions) {
      continue;
    }
    if (target < limit) {
      schedule.chunks = earlier[0];
      return cut_to_fit(schedule, limit, limit);
    }
    double least = std::numeric_limits<double>::infinity();
    for (auto chunks = earlier.rbegin(); chunks != earlier.rend(); ++chunks) {
      schedule.chunks = *chunks;
      least = std::min(least, bytes_needed(schedule, least));
    }
    const std::string needed = least < 0x1p63 ? concat(static_cast<int64_t>(least)) : concat(least);
    fail(Status::InsufficientWorkspace, "the expression needs at least ", needed,
         " bytes of temporary memory in up to 2^256 slices, but the memory limit is ",
         static_cast<int64_t>(limit));
  }
  // Later cuts may have made an earlier one needless.
  for (const Cut& cut : schedule.cuts()) {
    schedule.chunks[cut.index] = schedule.longest_chunks[cut.index];
    if (bytes_needed(schedule, target) > target) {
      schedule.chunks[cut.index] = cut.chunk;
    }
  }
  return target;
}

}  // namespace

void cut_as_given(Schedule& schedule, const std::vector<SlicedMode>& modes) {
  const Network& network = *schedule.network;
  for (const SlicedMode& mode : modes) {
    const auto found = std::find_if(network.indices.begin(), network.indices.end(),
                                    [&](const Index& index) { return index.label == mode.label; });
    const auto index = static_cast<std::size_t>(found - network.indices.begin());
    const std::string name = network.expression.label_name(mode.label);
    if (found == network.indices.end() || mode.chunk < 1 || schedule.is_blocked[index]) {
      reject("mode '", name, "' cannot be sliced in chunks of ", mode.chunk, ": ",
             found == network.indices.end() ? "no input has it"
             : mode.chunk < 1               ? "a chunk has an extent of 1 at least"
                                            : "it is channel-blocked");
    }
    schedule.chunks[index] = std::min(schedule.chunks[index], mode.chunk);
  }
  schedule.longest_chunks = schedule.chunks;
  const std::vector<Cut> cuts = schedule.cuts();
  const auto ragged = std::count_if(cuts.begin(), cuts.end(), [&](const Cut& cut) {
    return network.indices[cut.index].extent % cut.chunk != 0;
  });
  if (portion_count(schedule) > kMostPortions || ragged > static_cast<int>(kMostRaggedCuts)) {
    fail(Status::NotSupported, "the sliced modes make ", portion_count(schedule), " slices, and ",
         ragged, " of them end in a shorter chunk; the limits are 2^256 and ", kMostRaggedCuts);
  }
}

void cut_as_found(Schedule& schedule, const std::vector<double>& pieces) {
  for (int index = 0; index < std::ssize(pieces); ++index) {
    if (pieces[index] > 1 && !schedule.is_blocked[index]) {
      const double wanted =
          std::ceil(static_cast<double>(schedule.network->indices[index].extent) / pieces[index]);
      schedule.chunks[index] = std::min(schedule.chunks[index],
                                        chunk_near(schedule, index, static_cast<int64_t>(wanted)));
    }
  }
}

double beside_scratch(double limit) {
  return limit - (limit >= 0x1p16 ? std::min(limit / 32, 0x1p24) : 0);
}

double work_of(const Schedule& schedule, const Step& step) {
  const double bytes =
      schedule.bytes(step.a) + (step.b ? schedule.bytes(*step.b) : 0) + schedule.bytes(step.d);
  return kWorkPerLaunch + schedule.flops(step) + kWorkPerByte * bytes;
}

double work_of(const Schedule& schedule) {
  const std::vector<Cut> cuts = schedule.cuts();
  double total = 0;
  for (const Step& step : schedule.steps) {
    total += work_of(schedule, step) * schedule.runs(step, cuts);
  }
  return total;
}

std::size_t cut_to_fit(Schedule& schedule, std::size_t memory_limit, std::uint64_t min_slices,
                       bool nests) {
  double limit = std::min(static_cast<double>(memory_limit), 0x1p52);
  const double whole = place_intermediates(schedule);
  if (whole <= limit && min_slices <= 1 && schedule.cuts().empty()) {
    return static_cast<std::size_t>(whole);
  }
  if (whole > limit && memory_limit == kNoWorkspaceLimit) {
    fail(Status::AllocFailed, "the expression needs ", whole,
         " bytes of temporary memory; set a memory limit to slice it");
  }
  const bool is_forced = whole > limit || schedule.chunks != schedule.longest_chunks;
  limit = cut_to_fit(schedule, is_forced ? beside_scratch(limit) : limit, limit);
  const std::vector<double> any_index(schedule.chunks.size(), 1);
  while (portion_count(schedule) < std::min(static_cast<double>(min_slices), 0x1p32)) {
    const std::vector<int64_t> before = schedule.chunks;
    if (!cut_once(schedule, any_index) || portion_count(schedule) > kMostPortions ||
        bytes_needed(schedule, limit) > limit) {
      schedule.chunks = before;
      break;
    }
  }
  schedule.adopt_chunks();
  order_cuts(schedule);
  hoist_steps(schedule, limit, nests);
  return static_cast<std::size_t>(place_intermediates(schedule));
}

}  // namespace einloom::detail::network
