#include "planner/box/launch.hpp"

#include <algorithm>

#include "planner/common/layout_parts.hpp"

namespace einloom::detail::box {
namespace {

using kernels::Place;
using kernels::u32;

class LayoutWriter {
 public:
  LayoutWriter(const Scope& scope, const Candidate& candidate, kernels::BoxLayout& layout)
      : scope_(scope), candidate_(candidate), layout_(layout), grid_(candidate.tile_modes) {
    grid_.append(candidate.step_modes.begin(), candidate.step_modes.end());
  }

  void write_grid() {
    const Box& box = candidate_.shape.box;
    for (std::size_t i = 0; i < grid_.size(); ++i) {
      kernels::GridMode& entry = layout_.grid[i];
      entry.count = make_divisor(scope_.boxes_along(box, grid_[i]));
      for (const Tensor tensor : kTensors) {
        entry.step[tensor] =
            scope_.modes[grid_[i]].stride[tensor] * box[grid_[i]] * scope_.element_bytes(tensor);
      }
    }
  }

  void write_walk(Tensor which) {
    const bool products = !scope_.is_map() && which == kC;
    kernels::Walk& walk = layout_.walks[which];
    Lines own;
    Lines summed;
    Lines lines = candidate_.walks[which];
    int shift = 0;
    for (Line& line : lines) {
      const bool in_depth = products && scope_.is_summed(line.mode);
      if (const int bits = line.coordinate_bits(); bits != 0) {
        const u32 guard = 1U << (shift + bits - 1);
        const int limit = line.run_bytes != 0 ? line.run_bytes : line.count;
        line.step.coordinates = (line.run_bytes != 0 ? 16U : 1U) << shift;
        (in_depth ? layout_.depth : walk.rounds).guards |= guard;
        walk.start += guard - (static_cast<u32>(limit) << shift);
        if (line.last_count != limit) {
          const auto position = std::find(grid_.begin(), grid_.end(), line.mode) - grid_.begin();
          layout_.grid[position].edge[which] = static_cast<u32>(limit - line.last_count) << shift;
        }
        shift += bits;
      }
      (in_depth ? summed : own).push_back(line);
    }
    walk.lanes = {next_digit_, 0, 1};
    for (const Line& line : lines) {
      append(walk.lanes, line.lanes, line.step);
    }
    write_rounds(own, walk.rounds);
    if (products) {
      for (Line& line : summed) {
        line.step.shared[2] = 0;  // all of a thread's terms go to one plane
      }
      write_rounds(summed, layout_.depth);
      write_registers(own, scope_.rows, layout_.rows);
      write_registers(own, scope_.columns, layout_.columns);
    }
  }

 private:
  void append(kernels::Digits& digits, int count, const Place& step) {
    if (count > 1) {
      layout_.digits[next_digit_++] = {make_small_divisor(count), step};
      ++digits.count;
      digits.total *= count;
    }
  }

  void write_rounds(const Lines& lines, kernels::Rounds& rounds) {
    const auto inner = std::max_element(
        lines.begin(), lines.end(),
        [](const Line& left, const Line& right) { return left.rounds < right.rounds; });
    rounds.inner = {make_small_divisor(1), {}};
    rounds.outer = {next_digit_, 0, 1};
    for (auto line = lines.begin(); line != lines.end(); ++line) {
      const Place step = line->step * (line->lanes * line->registers);
      if (line == inner) {
        rounds.inner = {make_small_divisor(line->rounds), step};
      } else {
        append(rounds.outer, line->rounds, step);
      }
    }
  }

  // Entries that are left over stay 0, so a kernel with more registers computes its first sum
  // again.
  static void write_registers(const Lines& lines, const ModeList& modes, Place* places) {
    int filled = 1;
    for (const Line& line : lines) {
      if (std::find(modes.begin(), modes.end(), line.mode) != modes.end()) {
        for (int i = filled; i < filled * line.registers; ++i) {
          places[i] = places[i - filled] + line.step * line.lanes;
        }
        filled *= line.registers;
      }
    }
  }

  const Scope& scope_;
  const Candidate& candidate_;
  kernels::BoxLayout& layout_;
  ModeList grid_;
  u32 next_digit_ = 0;
};

BoxVariant variant_of(const Scope& scope, const Candidate& candidate) {
  const Problem& problem = scope.problem;
  const Shape& shape = candidate.shape;
  const ElementType sum = element_type(problem.compute_type());
  if (scope.jit) {
    const auto input = [&](Tensor which) {
      return scope.is_map() || !problem.is_linear()
                 ? ElementType::Any
                 : element_type(problem.type(problem.tensors[which].present ? which : kA));
    };
    return {scope.is_map() ? BoxKernel::Map : BoxKernel::Stream,
            input(kA),
            input(kB),
            sum,
            static_cast<u32>(shape.threads),
            static_cast<u32>(shape.rows),
            static_cast<u32>(shape.columns),
            static_cast<u32>(candidate.resident_blocks(scope))};
  }
  return scope.is_map() ? builtin_map(sum) : builtin_stream_for(problem, shape);
}

// A pipeline's narrow copies wait in L1 while they are in flight, and L1 is what shared memory
// leaves. So where the blocks would fill that, each asks for so much that one fewer fits.
int least_shared_bytes(const Scope& scope, const Candidate& candidate) {
  if (!scope.jit || candidate.steps_per_split <= 1) {
    return 0;
  }
  const bool fills_l1 =
      std::any_of(scope.usual_inputs.begin(), scope.usual_inputs.end(), [&](Tensor input) {
        return candidate.buffers[input].passes_l1() && scope.bytes[input] > kL1InputBytes;
      });
  const int blocks = candidate.resident_blocks(scope);
  const int room = scope.device.shared_bytes_per_sm;
  const int used = blocks * (candidate.usual_shared_bytes(scope) + kReservedSharedBytes);
  const bool starves = scope.device.l1_bytes(used) == scope.device.l1_bytes(room);
  // Two blocks would lose half their warps, and from seven on the others would still fill it.
  return fills_l1 && starves && blocks > 2 && blocks < 7 ? room / blocks : 0;
}

kernels::BoxLayout layout_of(const Scope& scope, const Candidate& candidate) {
  const Problem& problem = scope.problem;
  kernels::BoxLayout layout{};
  LayoutWriter writer(scope, candidate, layout);
  writer.write_grid();
  for (const Tensor tensor : kTensors) {
    writer.write_walk(tensor);
    layout.tensors[tensor].type = element_type(problem.type(tensor));
    layout.tensors[tensor].op = static_cast<kernels::Operator>(problem.tensors[tensor].op);
  }
  for (const Tensor input : scope.copied) {
    kernels::BoxTensor& tensor = layout.tensors[input];
    tensor.copy_bytes = candidate.buffers[input].vector * scope.element_bytes(input);
    tensor.offset = candidate.buffers[input].offset;
    tensor.method = candidate.buffers[input].method;
    tensor.end = tensor.box_end = scope.element_bytes(input);
    for (const int mode : scope.order[input]) {
      const int64_t step =
          std::max<int64_t>(scope.modes[mode].stride[input], 0) * scope.element_bytes(input);
      tensor.end += step * (scope.modes[mode].extent - 1);
      tensor.box_end += step * (candidate.shape.box[mode] - 1);
    }
  }
  layout.tiles = make_divisor(candidate.tiles);
  layout.tile_modes = candidate.tile_modes.size();
  layout.step_modes = candidate.step_modes.size();
  layout.with_b = static_cast<kernels::Operator>(problem.formula.with_b);
  layout.with_c = static_cast<kernels::Operator>(problem.formula.with_c);
  layout.may_be_gauged = problem.formula.is_gauged;
  layout.store_vector = candidate.shape.store_vector;
  layout.next_element = candidate.next_element;
  layout.split_bytes =
      candidate.splits() > 1 ? problem.output_count() * scope.element_bytes(kD) : 0;
  layout.steps = candidate.steps;
  layout.steps_per_split = candidate.steps_per_split;
  layout.stages = candidate.stages();
  layout.corners_offset = candidate.corners_offset();
  layout.stage_bytes = candidate.stage_bytes;
  layout.sums_offset = candidate.sums_offset();
  layout.planes = candidate.planes;
  layout.plane_bytes = candidate.plane_bytes;
  return layout;
}

Launch make_launch(const Scope& scope, const Candidate& candidate) {
  const auto shared_bytes = [&, least = least_shared_bytes(scope, candidate)](bool with_c) {
    return static_cast<unsigned>(std::max(candidate.shared_bytes(with_c), least));
  };
  Launch launch{.kernel = spec_of(variant_of(scope, candidate)),
                .blocks = static_cast<unsigned>(candidate.blocks(scope)),
                .threads = static_cast<unsigned>(candidate.shape.threads),
                .shared_bytes = shared_bytes(true),
                .layout = words_of(layout_of(scope, candidate)),
                .shared_bytes_of_c = shared_bytes(true) - shared_bytes(false)};
  if (scope.jit) {
    launch.kernel.constant_layout = launch.layout;
  }
  return launch;
}

}  // namespace

KernelSpec spec_of(const BoxVariant& variant) {
  constexpr std::array kEntries = {"MAP", "STREAM", "COPY"};
  return {"kernels/box/entry.cuh",
          kEntries.at(static_cast<std::size_t>(variant.kernel)),
          {{"a", variant.a},
           {"b", variant.b},
           {"computed", variant.computed},
           {"threads", variant.threads},
           {"rows", variant.rows},
           {"columns", variant.columns},
           {"blocks_per_sm", variant.blocks_per_sm}}};
}

std::vector<Launch> make_launches(const Scope& scope, const Candidate& candidate) {
  std::vector<Launch> launches;
  launches.reserve(2);
  Launch& first = launches.emplace_back(make_launch(scope, candidate));
  if (!has_copy_kernel(scope)) {
    return launches;
  }
  // The built-in map kernel stores no vectors.
  const bool is_shared = candidate.shape.store_vector == 1;
  launches.push_back(is_shared ? first
                               : make_launch(scope, *without_vector_stores(scope, candidate)));
  launches[1].serves &= ~kCallsOfAAlone;
  first.kernel = spec_of(builtin_copy(scope.element_bytes(kD)));
  first.serves = kCallsOfAAlone;
  return launches;
}

}  // namespace einloom::detail::box
