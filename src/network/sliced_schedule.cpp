// Gives a network's schedule an order of contraction and cuts that fit its memory.
#include <bit>

#include "network/arena.hpp"
#include "network/cutting.hpp"
#include "network/network_state.hpp"
#include "plan/math_settings.hpp"
#include "problem/types.hpp"

namespace einloom::detail {
namespace {

constexpr double kCpuOperationsPerSecond = 1e11;

// Cuts that add less work than this leave too little for another order to gain.
constexpr double kLeastOverheadToReorder = 1.1;

// Rounded down to 1 or 1.5 times a power of two, so that small changes in it change no bits.
std::size_t room_on_device(const Context& context, const TensorDescriptor& output) {
  const double written = static_cast<double>(output.element_count()) * element_bytes(output.type());
  const auto left = static_cast<std::size_t>(
      std::max(0.85 * static_cast<double>(context.available_bytes()) - written, 0x1p24));
  const std::size_t power = std::bit_floor(left);
  return power + (left & power / 2);
}

}  // namespace

std::size_t NetworkState::first_room() const {
  const bool is_open = options.memory_limit == kNoWorkspaceLimit && options.fits_device;
  return is_open && network.inputs.size() > 2 ? room_on_device(context, terminals.back().tensor)
                                              : options.memory_limit;
}

network::Goal NetworkState::goal() const {
  network::Goal found{
      .search = options.search, .effort = options.effort, .progress = options.search_progress};
  DataType type = terminals.back().tensor.type();
  for (const network::Terminal& terminal : terminals) {
    type = is_integer(terminal.tensor.type()) ? type : common_type(type, terminal.tensor.type());
  }
  if (room != kNoWorkspaceLimit) {
    const int bytes = element_bytes(type == DataType::F16 && !is_for_gpu() ? DataType::F32 : type);
    found.most_elements = std::max(network::beside_scratch(static_cast<double>(room)) / bytes, 4.0);
  }
  // Pedantic's bits, and the slices that devices share, must not depend on the device.
  const bool is_portable =
      options.min_slices > 1 || MathRequest::of(options.preference).mode == MathMode::Pedantic;
  if (!is_for_gpu() && !is_portable) {
    found.operations_per_second = kCpuOperationsPerSecond;
  }
  if (is_complex(type)) {
    found.operations_per_second /= 4;
    found.objective.per_element /= 2;
  }
  return found;
}

void NetworkState::cut(const std::vector<double>& pieces) {
  cut_as_given(schedule, options.sliced_modes);
  cut_as_found(schedule, pieces);
  const bool is_empty = terminals.back().tensor.element_count() == 0;
  intermediate_bytes =
      gauges.bytes() +
      cut_to_fit(schedule, arena_limit(), is_empty ? 1 : options.min_slices, gauges.bytes() == 0);
}

void NetworkState::cut_to_room(const std::vector<double>& pieces) {
  if (room != options.memory_limit &&
      (!pieces.empty() || place_intermediates(schedule) > static_cast<double>(room))) {
    options.memory_limit = room;
  }
  const bool may_reorder =
      !options.path && options.memory_limit != kNoWorkspaceLimit && options.sliced_modes.empty() &&
      network.inputs.size() > 2 && gauges.bytes() == 0 &&
      !searches_randomly(network, options.search) &&
      (options.search == PathSearch::Auto || options.search == PathSearch::Thorough);
  const double uncut = may_reorder ? work_of(schedule) : 0;
  cut(pieces);
  if (may_reorder && work_of(schedule) > kLeastOverheadToReorder * uncut) {
    try_order(search_randomly(network, goal()));
  }
}

// The best order without a limit may be a poor one under it.
void NetworkState::try_order(const network::Order& order) {
  const network::Pairs other = pairs_of(network, order.path);
  const network::Schedule uncut = first_schedule(other);
  if (other == pairs || network::GaugeTable(uncut).bytes() != 0) {
    return;
  }
  for (const std::vector<double>& pieces : {std::vector<double>(), order.pieces}) {
    network::Schedule best = std::exchange(schedule, uncut);
    const std::size_t best_bytes = intermediate_bytes;
    bool is_better = false;
    try {
      cut(pieces);
      is_better = work_of(schedule) < work_of(best);
    } catch (const Error& error) {
      if (error.status() != Status::InsufficientWorkspace) {
        throw;
      }
    }
    if (is_better) {
      pairs = other;
      path = network::path_of(schedule.output(), pairs);
      gauges = network::GaugeTable(uncut);
    } else {
      schedule = std::move(best);
      intermediate_bytes = best_bytes;
    }
  }
}

}  // namespace einloom::detail
