// Where a box lies in shared memory, and how each walk passes through it.
#include <algorithm>

#include "planner/box/candidate.hpp"

namespace einloom::detail::box {
namespace {

using kernels::CopyMethod;
using kernels::kProducts;
using kernels::u32;

constexpr int kVectorBytes = 16;
constexpr int kShortestCoveredRun = 112;  // bytes

// Joins lines that continue each other in every offset. A line along an unfinished mode ends a
// join.
Lines joined(const Scope& scope, const Box& box, const Lines& lines) {
  Lines result;
  for (const Line& line : lines) {
    if (!result.empty() && scope.boxes_along(box, result.back().mode) == 1) {
      Line& inner = result.back();
      if (inner.step * inner.count == line.step) {
        inner = {line.mode, inner.count * line.count, inner.count * line.last_count, inner.step};
        continue;
      }
    }
    result.push_back(line);
  }
  return result;
}

class Arranger {
 public:
  Arranger(const Scope& scope, Candidate& candidate)
      : scope_(scope), box_(candidate.shape.box), candidate_(candidate) {}

  void run() {
    Lines& outputs = candidate_.walks[kD];
    outputs = lines_of(scope_, box_, scope_.order[kD]);
    const int vector = candidate_.shape.store_vector;
    if (vector > 1) {
      outputs[0].count /= vector;
      outputs[0].last_count /= vector;
      outputs[0].width = vector;
    }
    share_among(candidate_.shape.threads, outputs);
    candidate_.walks[kProducts] = candidate_.shape.products;
    Lines& readers = scope_.is_map() ? outputs : candidate_.walks[kProducts];
    for (const Tensor input : scope_.copied) {
      place_input(input, readers);
    }
    if (!scope_.is_map()) {
      place_sums(readers, outputs);
    }
    for (Line& line : outputs) {
      line.step.global[0] = global_step(kD, line.mode);
      line.step.global[1] = scope_.is_map() ? 0 : global_step(kC, line.mode);
    }
    if (vector > 1) {
      candidate_.next_element = outputs[0].step;
      outputs[0].step = outputs[0].step * vector;
    }
    outputs = joined(scope_, box_, outputs);
    share_among(candidate_.shape.threads, outputs);
    if (scope_.is_map()) {
      for (const Tensor input : scope_.copied) {
        candidate_.buffers[input].wavefronts =
            conflicts(outputs, input, scope_.element_bytes(input));
      }
    }
  }

 private:
  int64_t global_step(Tensor tensor, int mode) const {
    return scope_.modes[mode].stride[tensor] * scope_.element_bytes(tensor);
  }

  static int conflicts(const Lines& lines, int slot, int bytes) {
    Steps steps(lines.size());
    std::transform(lines.begin(), lines.end(), steps.begin(),
                   [&](const Line& line) { return line.step.shared[slot]; });
    return wavefronts(lines, steps, bytes);
  }

  static int conflicts(const Lines& lines, const Steps& by_mode, int bytes) {
    Steps steps(lines.size());
    std::transform(lines.begin(), lines.end(), steps.begin(),
                   [&](const Line& line) { return by_mode[line.mode] * line.width; });
    return wavefronts(lines, steps, bytes);
  }

  struct Copy {
    int bytes;
    bool scatters;
  };

  // The widest access that is aligned everywhere in global memory and, unless it scatters, in
  // shared memory.
  Copy widest_copy(Tensor input, const Lines& lines) const {
    const int bytes = scope_.element_bytes(input);
    if (lines.empty() || lines[0].step.global[0] != bytes ||
        lines[0].step.shared[0] != static_cast<u32>(bytes)) {
      return {bytes, false};
    }
    int64_t global =
        kVectorBytes |
        (scope_.problem.tensors[input].origin | lines[0].count | lines[0].last_count) * bytes;
    int64_t shared = 0;
    for (std::size_t i = 1; i < lines.size(); ++i) {
      global |= lines[i].step.global[0];
      shared |= lines[i].step.shared[0];
    }
    for (const int mode : scope_.order[input]) {
      global |= scope_.boxes_along(box_, mode) > 1 ? global_step(input, mode) * box_[mode] : 0;
    }
    const int64_t both = global | shared;
    // In a JIT kernel, cp.async of single elements is faster where it is possible.
    const bool scatters = scope_.is_map() && (bytes == 2 || !scope_.jit) &&
                          global % kVectorBytes == 0 && shared % kVectorBytes != 0;
    return {scatters ? kVectorBytes : static_cast<int>(both & -both), scatters};
  }

  bool is_read_by_several_boxes(Tensor input) const {
    const auto lacks = [&](int mode) { return scope_.modes[mode].stride[input] == 0; };
    return std::any_of(candidate_.tile_modes.begin(), candidate_.tile_modes.end(), lacks) ||
           std::any_of(candidate_.step_modes.begin(), candidate_.step_modes.end(), lacks);
  }

  Lines copy_lines(Tensor input, const Steps& steps) const {
    Lines lines = lines_of(scope_, box_, scope_.order[input]);
    for (Line& line : lines) {
      line.step = {
          {global_step(input, line.mode), 0}, {static_cast<u32>(steps[line.mode]), 0, 0}, 0};
    }
    return joined(scope_, box_, lines);
  }

  // The modes follow each other in `order`, with padding before up to two of those that `users`
  // spread a warp over. `cost` rates the steps, given the wavefronts of such a warp.
  template <class Cost>
  Steps padded_steps(const ModeList& order, int bytes, const Lines& users, Cost cost) const {
    Steps pads(box_.size());
    Steps steps(box_.size());
    const auto rate = [&] {
      int step = bytes;
      for (const int mode : order) {
        steps[mode] = step += pads[mode];
        step *= static_cast<int>(box_[mode]);
      }
      const int passes = conflicts(users, steps, bytes);
      return std::pair(cost(steps, passes, step), passes);
    };
    auto best = rate();
    for (int round = 0; round < 2 && best.second > std::max(bytes / 4, 1); ++round) {
      std::pair<int, int> choice = {-1, 0};
      int lanes = 1;
      for (auto line = users.begin(); line != users.end() && lanes < 32; lanes *= (line++)->lanes) {
        if (line->lanes == 1 || steps[line->mode] <= bytes || pads[line->mode] != 0) {
          continue;
        }
        for (int pad = std::max(bytes, 4); pad <= 64; pad *= 2) {
          pads[line->mode] = pad;
          if (const auto rating = rate(); rating.first < best.first) {
            best = rating;
            choice = {line->mode, pad};
          }
        }
        pads[line->mode] = 0;
      }
      if (choice.first < 0) {
        break;
      }
      pads[choice.first] = choice.second;
    }
    rate();
    return steps;
  }

  // For CopyMethod::Covering. Nothing if the runs are too short, or other boxes find the input in
  // L1.
  std::optional<Steps> covering_steps(Tensor input) const {
    Steps steps(box_.size());
    int64_t size = scope_.element_bytes(input);
    bool in_run = true;
    bool unfinished = false;
    for (const int mode : scope_.order[input]) {
      if (box_[mode] > 1 && in_run && (unfinished || global_step(input, mode) != size)) {
        if (size < kShortestCoveredRun) {
          return std::nullopt;
        }
        in_run = false;
        size += int64_t{2} * kVectorBytes;  // room for a vector on either side
      }
      size += box_[mode] > 1 ? (global_step(input, mode) - size) & (kSectorBytes - 1) : 0;
      steps[mode] = static_cast<int>(size);
      size *= box_[mode];
      unfinished = unfinished || (box_[mode] > 1 && scope_.boxes_along(box_, mode) > 1);
    }
    return size >= kShortestCoveredRun && scope_.bytes[input] > kL1InputBytes ? std::optional(steps)
                                                                              : std::nullopt;
  }

  void place_input(Tensor input, Lines& readers) {
    const int bytes = scope_.element_bytes(input);
    const double elements = scope_.runs(box_, input).elements;
    const Shape& shape = candidate_.shape;
    const double reads = static_cast<double>(volume(box_, scope_.lane_order)) /
                         (input == kA ? shape.columns : shape.rows);
    // In wavefronts per lane. A copy costs about two.
    const auto cost = [&](int passes, double copy_bytes) {
      return reads * passes + 2 * elements * bytes / copy_bytes;
    };
    const auto plain_cost = [&](const Steps& trial, int passes) {
      const Copy copy = widest_copy(input, copy_lines(input, trial));
      return cost(passes, copy.scatters ? 1.3 * bytes : (copy.bytes == 2 ? 1 : copy.bytes));
    };
    Steps steps = padded_steps(scope_.order[input], bytes, readers,
                               [&](const Steps& trial, int passes, int size) {
                                 return plain_cost(trial, passes) + size / 8.0;
                               });
    Copy copy = widest_copy(input, copy_lines(input, steps));
    Buffer& buffer = candidate_.buffers[input];
    const std::optional<Steps> covering =
        copy.bytes < kVectorBytes ? covering_steps(input) : std::nullopt;
    if (covering && cost(conflicts(readers, *covering, bytes), 12) <
                        plain_cost(steps, conflicts(readers, steps, bytes))) {
      steps = *covering;
      copy.bytes = kVectorBytes;
      buffer.method = CopyMethod::Covering;
    } else if (copy.scatters) {
      buffer.method = CopyMethod::Scatter;
    } else if (copy.bytes == kVectorBytes && !is_read_by_several_boxes(input)) {
      buffer.method = CopyMethod::PastL1;
    }
    buffer.vector = copy.bytes / bytes;
    Lines& copies = candidate_.walks[input] = copy_lines(input, steps);
    if (buffer.method == CopyMethod::Covering) {
      Line& run = copies[0];
      run.run_bytes = run.count * bytes;
      run.count = static_cast<int>(ceil_div(run.run_bytes + kVectorBytes - bytes, kVectorBytes));
      run.last_count *= bytes;
      run.step = run.step * buffer.vector;
    } else if (buffer.vector > 1) {
      copies[0] = {copies[0].mode, copies[0].count / buffer.vector,
                   copies[0].last_count / buffer.vector, copies[0].step * buffer.vector};
    }
    share_among(shape.threads, copies);
    int end = buffer.method == CopyMethod::Covering ? kSectorBytes + kVectorBytes + bytes : bytes;
    for (Line& line : readers) {
      line.step.shared[input] = steps[line.mode];
      end += steps[line.mode] * ((scope_.is_map() ? line.count * line.width : line.reach()) - 1);
    }
    buffer.wavefronts = conflicts(readers, input, bytes);
    buffer.offset = candidate_.stage_bytes;
    buffer.bytes = static_cast<int>(round_up(end, 128));
    candidate_.stage_bytes += buffer.bytes;
  }

  // The lanes of the summed modes number the planes. Only the planes as a whole are padded, since
  // the tree that folds them takes them to be evenly spaced.
  void place_sums(Lines& products, Lines& outputs) {
    const int bytes = scope_.sum_bytes;
    const Steps steps =
        padded_steps(scope_.order[kD], bytes, products,
                     [&](const Steps&, int passes, int size) { return size * (4.0 + passes); });
    int plane = bytes;
    for (Line& line : outputs) {
      line.step.shared[0] = steps[line.mode];
      plane += steps[line.mode] * (line.count - 1);
    }
    const bool shared_outputs = std::any_of(
        products.begin(), products.end(),
        [&](const Line& line) { return scope_.is_summed(line.mode) && line.lanes > 1; });
    candidate_.plane_bytes =
        shared_outputs ? static_cast<int>(round_up_to_odd(plane, bytes)) : plane;
    for (Line& line : products) {
      const bool summed = scope_.is_summed(line.mode);
      line.step.shared[2] = summed ? candidate_.planes * candidate_.plane_bytes : steps[line.mode];
      candidate_.planes *= summed ? line.lanes : 1;
    }
    candidate_.buffers[kD] = {.bytes = candidate_.planes * candidate_.plane_bytes,
                              .wavefronts = conflicts(products, 2, bytes)};
  }

  const Scope& scope_;
  const Box& box_;
  Candidate& candidate_;
};

}  // namespace

std::optional<Candidate> arrange(const Scope& scope, Shape shape) {
  Candidate candidate{};
  candidate.shape = std::move(shape);
  const Box& box = candidate.shape.box;
  candidate.tile_modes = scope.grid_order(box, false);
  candidate.step_modes = scope.grid_order(box, true);
  for (int mode = 0; mode < std::ssize(box); ++mode) {
    (scope.is_summed(mode) ? candidate.steps : candidate.tiles) *= scope.boxes_along(box, mode);
  }
  if (candidate.tiles * candidate.steps >= int64_t{1} << 31) {
    return std::nullopt;
  }
  candidate.steps_per_split = candidate.steps;
  candidate.persistent = !scope.jit && !scope.is_map();
  Arranger(scope, candidate).run();
  std::size_t digits = 0;
  for (const Lines& lines : candidate.walks) {
    int bits = 0;
    for (const Line& line : lines) {
      digits += (line.lanes > 1 ? 1 : 0) + (line.rounds > 1 ? 1 : 0);
      bits += line.coordinate_bits();
    }
    if (bits > 32) {
      return std::nullopt;
    }
  }
  if (digits > kernels::kMaxDigits ||
      candidate.shared_bytes(true) + kReservedSharedBytes > scope.device.shared_bytes_per_sm) {
    return std::nullopt;
  }
  return candidate;
}

}  // namespace einloom::detail::box
