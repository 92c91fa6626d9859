#include "streaming/chunking.hpp"

#include <cmath>

#include "problem/types.hpp"
#include "streaming/host_link.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"
#include "support/text.hpp"

namespace einloom::detail::streaming {
namespace {

using network::Cut;

// The choice needs only their orders of magnitude.
constexpr double kLinkBytesPerSecond = 4e10;
constexpr double kDeviceBytesPerSecond = 2e12;
constexpr double kFlopsPerSecond = 4e13;
constexpr double kSecondsPerRound = 5e-4;
constexpr double kBytesLostPerRun = 256;

constexpr std::size_t kMostTrades = 16;
constexpr double kLeastGainOfCut = 0.01;
// Each shorter last chunk doubles the number of plans.
constexpr int kMostRaggedCuts = 3;
constexpr std::uint64_t kMostRounds = std::uint64_t{1} << 24;
constexpr int64_t kAlignment = 256;

}  // namespace

Chunking::Chunking(const network::Network& network, const std::vector<TensorDescriptor>& terminals)
    : network_(&network), terminals_(&terminals) {}

const network::Indices& Chunking::modes_of(std::size_t terminal) const {
  return terminal < network_->inputs.size() ? network_->inputs[terminal] : network_->output;
}

std::uint64_t Chunking::rounds() const {
  std::uint64_t product = 1;
  for (const Cut& cut : cuts_) {
    product *= cut.count;
  }
  return product;
}

std::uint64_t Chunking::rounds_per_sum() const {
  std::uint64_t product = 1;
  for (const Cut& cut : cuts_) {
    product *= network_->indices[cut.index].in_output ? 1 : cut.count;
  }
  return product;
}

Chunking::Chunk Chunking::chunk(std::size_t terminal, std::uint64_t round) const {
  const TensorDescriptor& whole = (*terminals_)[terminal];
  const network::Indices& modes = modes_of(terminal);
  std::vector<int64_t> extents = whole.extents();
  int64_t offset = 0;
  for (const Cut& cut : cuts_) {
    const auto first = static_cast<int64_t>(round % cut.count) * cut.chunk;
    round /= cut.count;
    for (std::size_t i = 0; i < modes.size(); ++i) {
      if (modes[i] == cut.index) {
        extents[i] = std::min(cut.chunk, extents[i] - first);
        offset += first * whole.strides()[i];
      }
    }
  }
  return {offset * element_bytes(whole.type()),
          {whole.type(), std::move(extents), whole.strides()}};
}

std::vector<std::uint64_t> Chunking::distinct_rounds() const {
  std::vector<std::uint64_t> found = {0};
  std::uint64_t period = 1;
  for (const Cut& cut : cuts_) {
    if (network_->indices[cut.index].extent % cut.chunk != 0) {
      for (std::size_t i = found.size(); i-- > 0;) {
        found.push_back(found[i] + (cut.count - 1) * period);
      }
    }
    period *= cut.count;
  }
  return found;
}

std::size_t Chunking::slot_bytes(std::size_t terminal) const {
  return round_up(static_cast<int64_t>(packed_bytes(chunk(terminal, 0).tensor)), kAlignment);
}

std::size_t Chunking::slots(std::size_t terminal) const {
  const auto is_own = [&](const Cut& cut) {
    return network::contains(modes_of(terminal), cut.index);
  };
  return std::ranges::any_of(cuts_, is_own) ? 2 : 1;
}

std::size_t Chunking::wide_sum_bytes() const {
  const bool is_narrow = is_16_bit(terminals_->back().type());
  return is_narrow && rounds_per_sum() > 1 ? 2 * slot_bytes(terminals_->size() - 1) : 0;
}

std::size_t Chunking::device_bytes() const {
  std::size_t bytes = wide_sum_bytes();
  for (std::size_t i = 0; i < terminals_->size(); ++i) {
    bytes += slots(i) * slot_bytes(i);
  }
  return bytes;
}

// A chunk stays on the device while only cuts that it lacks move on.
double Chunking::seconds_to_move(std::size_t terminal) const {
  double moves = 1;
  for (const Cut& cut : cuts_) {
    if (network::contains(modes_of(terminal), cut.index)) {
      moves *=
          static_cast<double>(network_->indices[cut.index].extent) / static_cast<double>(cut.chunk);
    } else if (moves > 1) {
      moves *= static_cast<double>(cut.count);
    }
  }
  const TensorDescriptor first = chunk(terminal, 0).tensor;
  const auto run = static_cast<double>(std::max<std::size_t>(run_bytes(first), 1));
  return moves * static_cast<double>(packed_bytes(first)) * (1 + kBytesLostPerRun / run) /
         kLinkBytesPerSecond;
}

double Chunking::transfer_seconds() const {
  double seconds = 0;
  for (std::size_t i = 0; i < terminals_->size(); ++i) {
    seconds += seconds_to_move(i);
  }
  return seconds;
}

std::string Chunking::describe() const {
  std::string text;
  for (const Cut& cut : cuts_) {
    append_all(text, "; ", network_->expression.label_name(network_->indices[cut.index].label),
               " in chunks of ", cut.chunk);
  }
  return text;
}

Chunking::Rated Chunking::rated(const network::Schedule& schedule) const {
  const auto share = [&](const network::Indices& indices) {
    double part = 1;
    for (const Cut& cut : cuts_) {
      part /= network::contains(indices, cut.index) ? static_cast<double>(cut.count) : 1;
    }
    return part;
  };
  const auto moved = [&](int value) {
    return schedule.bytes(value) * share(schedule.values[value].indices);
  };
  double of_round = 0;
  for (const network::Step& step : schedule.steps) {
    const double bytes = moved(step.a) + (step.b ? moved(*step.b) : 0) + 2 * moved(step.d);
    of_round += std::max(schedule.flops(step) * share(schedule.indices_of(step)) / kFlopsPerSecond,
                         bytes / kDeviceBytesPerSecond);
  }
  double chunk_bytes = 0;
  for (std::size_t i = 0; i < terminals_->size(); ++i) {
    chunk_bytes += static_cast<double>(slot_bytes(i));
  }
  // Nothing hides the first upload and the last download, or else the last round's work.
  const auto count = static_cast<double>(rounds());
  const double busiest =
      std::max(transfer_seconds() + of_round, count * of_round + chunk_bytes / kLinkBytesPerSecond);
  return {cuts_, busiest + count * kSecondsPerRound, chunk_bytes};
}

std::optional<Chunking> Chunking::with_halved(int index) const {
  Chunking halved = *this;
  std::vector<Cut>& cuts = halved.cuts_;
  const int64_t extent = network_->indices[index].extent;
  auto cut = std::ranges::find(cuts, index, &Cut::index);
  if (cut == cuts.end()) {
    cut = cuts.insert(cut, {index, extent, 1});
  }
  if (cut->chunk <= 1 || rounds() > kMostRounds) {
    return std::nullopt;
  }
  cut->chunk = ceil_div(cut->chunk, 2);
  const auto is_ragged = [&](const Cut& other) {
    return network_->indices[other.index].extent % other.chunk != 0;
  };
  if (std::ranges::count_if(cuts, is_ragged) > kMostRaggedCuts) {
    cut->chunk = 1;
  }
  cut->count = ceil_div(extent, cut->chunk);
  // The cuts of large inputs change slowly, so that those pass least often.
  std::ranges::stable_sort(cuts, {}, [&](const Cut& other) {
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < network_->inputs.size(); ++i) {
      bytes += network::contains(modes_of(i), other.index) ? packed_bytes((*terminals_)[i]) : 0;
    }
    return std::pair(network_->indices[other.index].in_output, bytes);
  });
  return halved;
}

// The indices of the few largest chunks.
network::Indices Chunking::candidates() const {
  std::vector<std::pair<std::size_t, std::size_t>> by_size;
  by_size.reserve(terminals_->size());
  for (std::size_t i = 0; i < terminals_->size(); ++i) {
    by_size.emplace_back(slot_bytes(i), i);
  }
  std::ranges::sort(by_size, std::greater());
  by_size.resize(std::min<std::size_t>(by_size.size(), 4));
  network::Indices indices;
  for (const auto& [bytes, terminal] : by_size) {
    for (const int index : modes_of(terminal)) {
      if (index != network::kNoIndex && !network::contains(indices, index)) {
        indices.push_back(index);
      }
    }
  }
  return indices;
}

// A few of those that no other beats in both time and size.
std::vector<Chunking::Rated> Chunking::best_trades(std::vector<Rated> all) {
  std::ranges::stable_sort(
      all, {}, [](const Rated& state) { return std::pair(state.seconds, state.chunk_bytes); });
  std::vector<Rated> front;
  for (Rated& state : all) {
    if (front.empty() || state.chunk_bytes < front.back().chunk_bytes) {
      front.push_back(std::move(state));
    }
  }
  if (front.size() > kMostTrades) {
    front.erase(front.begin() + kMostTrades - 1, front.end() - 1);
  }
  return front;
}

Chunking Chunking::with_cuts(std::vector<Cut> cuts) const {
  Chunking other(*network_, *terminals_);
  other.cuts_ = std::move(cuts);
  return other;
}

void Chunking::choose(std::size_t room, bool keeps_bits) {
  if (device_bytes() <= room && (keeps_bits || transfer_seconds() < 4 * kSecondsPerRound)) {
    return;
  }
  const std::vector<TensorDescriptor> inputs(terminals_->begin(), terminals_->end() - 1);
  const Path path = find_path(network_->expression, inputs, PathSearch::Greedy);
  const network::Schedule schedule(*network_, pairs_of(*network_, path), inputs, terminals_->back(),
                                   {true, false, true});
  // Each pass halves one more chunk. The cheapest cut may lead nowhere, so it goes on from several.
  std::vector<Rated> front = {rated(schedule)};
  std::optional<Rated> best;
  for (int passes_in_vain = 0; !front.empty() && passes_in_vain < 2;) {
    passes_in_vain += best ? 1 : 0;
    std::vector<Rated> next;
    for (const Rated& state : front) {
      const Chunking chunking = with_cuts(state.cuts);
      if (chunking.device_bytes() <= room &&
          (!best || state.seconds < best->seconds * (1 - kLeastGainOfCut))) {
        best = state;
        passes_in_vain = keeps_bits ? 2 : 0;
      }
      for (const int index : chunking.candidates()) {
        if (keeps_bits && !network_->indices[index].in_output) {
          continue;
        }
        if (const std::optional<Chunking> halved = chunking.with_halved(index)) {
          next.push_back(halved->rated(schedule));
        }
      }
    }
    front = best_trades(std::move(next));
  }
  if (!best) {
    fail(Status::AllocFailed, "no chunks of the operands fit in the ", room,
         " bytes that they may take on the device",
         keeps_bits ? "; Pedantic cuts no summed mode" : "");
  }
  cuts_ = best->cuts;
}

}  // namespace einloom::detail::streaming
