#include "planner/box/scope.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace einloom::detail::box {
namespace {

constexpr double kPageBytes = 2 << 20;

void sort_by_stride(const Modes& modes, Tensor tensor, ModeList& list) {
  sort_few(list, [&](int mode) {
    return static_cast<std::uint64_t>(std::abs(modes[mode].stride[tensor]) - 1);
  });
}

}  // namespace

double Runs::spread(int64_t unit) const {
  const auto width = static_cast<double>(unit);
  return (bytes + width - static_cast<double>(std::min(alignment, unit))) / bytes;
}

Scope::Scope(const Problem& planned, const DeviceModel& target, bool specialize)
    : problem(planned),
      device(target),
      jit(specialize),
      sum_bytes(detail::element_bytes(planned.compute_type())) {
  for (const Tensor tensor : kTensors) {
    bytes[tensor] = problem.tensors[tensor].present ? tensor_bytes(problem, tensor) : 0;
    if (problem.tensors[tensor].present && tensor < (is_map() ? kD : kC)) {
      copied.push_back(tensor);
      if (tensor != kC || !problem.formula.seldom_reads_c) {
        usual_inputs.push_back(tensor);
      }
    }
  }
  const std::pair<const Modes*, ModeList*> classes[] = {
      {&problem.m, &rows}, {&problem.n, &columns}, {&problem.batch, &batch}, {&problem.k, &summed}};
  for (const auto& [source, list] : classes) {
    for (const Mode& mode : *source) {
      list->push_back(static_cast<int>(modes.size()));
      modes.push_back(mode);
    }
  }
  lane_order.resize(modes.size());
  std::iota(lane_order.begin(), lane_order.end(), 0);
  for (const Tensor tensor : kTensors) {
    std::copy_if(lane_order.begin(), lane_order.end(), std::back_inserter(order[tensor]),
                 [&](int mode) { return modes[mode].stride[tensor] != 0; });
    sort_by_stride(modes, tensor, order[tensor]);
  }
  const Tensor larger = bytes[kA] >= bytes[kB] ? kA : kB;
  for (ModeList* list : {&rows, &columns, &batch, &summed, &lane_order}) {
    sort_by_stride(modes, other_input(larger), *list);
    sort_by_stride(modes, larger, *list);
  }
}

Runs Scope::runs(const Box& box, Tensor tensor) const {
  double elements = 1;
  int64_t run = 1;
  int64_t jumps = problem.tensors[tensor].origin | 128;
  bool open = true;
  for (const int mode : order[tensor]) {
    const int64_t stride = std::abs(modes[mode].stride[tensor]);
    elements *= static_cast<double>(box[mode]);
    if (open && stride == run) {
      run *= box[mode];
      open = box[mode] == modes[mode].extent;
    } else {
      open = false;
      jumps |= stride;
    }
  }
  jumps |= run;
  const int64_t size = element_bytes(tensor);
  return {elements, static_cast<double>(run * size),
          std::min<int64_t>((jumps & -jumps) * size, 128)};
}

double Scope::pages(const Box& box, Tensor tensor) const {
  double count = 1;
  for (const int mode : order[tensor]) {
    const double step =
        static_cast<double>(std::abs(modes[mode].stride[tensor]) * element_bytes(tensor)) /
        kPageBytes;
    count += std::min(step, count) * static_cast<double>(box[mode] - 1);
  }
  return count;
}

// Boxes that run at the same time should share what they can: the elements of a large input that
// lacks a mode, then partial sectors, which L2 can join, and then pages of memory, above all those
// of D.
ModeList Scope::grid_order(const Box& box, bool of_summed) const {
  Tensor larger = kD;
  for (const Tensor input : usual_inputs) {
    larger = larger == kD || bytes[input] > bytes[larger] ? input : larger;
  }
  const auto tears_sectors_at = [&](Tensor tensor, int mode) {
    const auto next = std::find_if(order[tensor].begin(), order[tensor].end(),
                                   [&](int other) { return box[other] < modes[other].extent; });
    return next != order[tensor].end() && *next == mode && runs(box, tensor).alignment < 64;
  };
  ModeList list;
  SmallVector<double, 16> distances(modes.size());
  for (int mode = 0; mode < std::ssize(modes); ++mode) {
    if (is_summed(mode) != of_summed || box[mode] == modes[mode].extent) {
      continue;
    }
    const auto step = [&](Tensor tensor) {
      return std::max(static_cast<double>(std::abs(modes[mode].stride[tensor]) * box[mode]), 1.0);
    };
    double distance = step(kD) * std::sqrt(step(larger));
    distance = tears_sectors_at(larger, mode) ? -1 : distance;
    distance = tears_sectors_at(kD, mode) ? -2 : distance;
    for (const Tensor input : usual_inputs) {
      distance = modes[mode].stride[input] == 0 && bytes[input] > device.lasting_l2_bytes()
                     ? -3
                     : distance;
    }
    distances[mode] = distance;
    list.push_back(mode);
  }
  sort_few(list, [&](int mode) { return distances[mode]; });
  return list;
}

int64_t volume(const Box& box, const ModeList& modes) {
  int64_t product = 1;
  for (const int mode : modes) {
    product *= box[mode];
  }
  return product;
}

}  // namespace einloom::detail::box
