#include "planner/box/candidate.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace einloom::detail::box {
namespace {

using kernels::CopyMethod;

// Registers take the slowest modes, which leaves the fastest to the lanes.
int take_registers(const ModeList& modes, int room, Lines& lines) {
  int taken = 1;
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (std::find(modes.begin(), modes.end(), line->mode) != modes.end()) {
      line->registers =
          static_cast<int>(ceil_div(line->count, ceil_div(line->count, room / taken)));
      taken *= line->registers;
    }
  }
  return taken;
}

}  // namespace

bool has_typed_kernels(const Problem& problem) {
  const DataType type = problem.type(kA);
  return problem.is_linear() && (!problem.tensors[kB].present || problem.type(kB) == type) &&
         problem.compute_type() == common_type(type, DataType::F32);
}

bool has_copy_kernel(const Scope& scope) {
  const Problem& problem = scope.problem;
  const Formula& formula = problem.formula;
  const TensorInfo& a = problem.tensors[kA];
  return !scope.jit && scope.is_map() && scope.usual_inputs.size() == 1 && a.present &&
         a.type == problem.type(kD) && a.op == Operator::Identity &&
         formula.with_b == Operator::Add && formula.with_c == Operator::Add && !formula.is_gauged;
}

BoxVariant builtin_stream_for(const Problem& problem, const Shape& shape) {
  return builtin_stream(
      has_typed_kernels(problem) ? element_type(problem.type(kA)) : ElementType::Any,
      element_type(problem.compute_type()),
      {static_cast<kernels::u32>(shape.rows), static_cast<kernels::u32>(shape.columns)});
}

Lines lines_of(const Scope& scope, const Box& box, const ModeList& modes) {
  Lines lines;
  for (const int mode : modes) {
    if (box[mode] > 1) {
      lines.push_back({});
      lines.back().mode = mode;
      lines.back().count = static_cast<int>(box[mode]);
      lines.back().last_count = static_cast<int>((scope.modes[mode].extent - 1) % box[mode] + 1);
    }
  }
  return lines;
}

int widest_store(const Scope& scope, const Box& box) {
  const ModeList& order = scope.order[kD];
  if (scope.element_bytes(kD) != 2 || !scope.is_map() || !(scope.jit || has_copy_kernel(scope)) ||
      order.empty() || scope.modes[order[0]].stride[kD] != 1) {
    return 1;
  }
  int64_t multiples =
      8 | scope.problem.tensors[kD].origin | box[order[0]] | scope.modes[order[0]].extent;
  for (std::size_t i = 1; i < order.size(); ++i) {
    multiples |= scope.modes[order[i]].stride[kD];
  }
  return static_cast<int>(multiples & -multiples);
}

Shape share_products(const Scope& scope, const Box& box, int threads, int rows, int columns,
                     const Shape* model) {
  Shape shape{box, threads, lines_of(scope, box, scope.lane_order)};
  shape.rows = take_registers(scope.rows, rows, shape.products);
  shape.columns = take_registers(scope.columns, columns, shape.products);
  const auto select = [&](const Lines& lines, bool summed) {
    Lines selected;
    std::copy_if(lines.begin(), lines.end(), std::back_inserter(selected),
                 [&](const Line& line) { return scope.is_summed(line.mode) == summed; });
    return selected;
  };
  Lines free = select(shape.products, false);
  Lines summed = select(model != nullptr ? model->products : shape.products, true);
  share_among(threads / product_of(summed, &Line::lanes), free);
  if (model == nullptr) {
    share_among(threads / product_of(free, &Line::lanes), summed);
  }
  std::array next = {free.begin(), summed.begin()};
  for (Line& line : shape.products) {
    line = *next[scope.is_summed(line.mode) ? 1 : 0]++;
  }
  return shape;
}

int Candidate::stages() const {
  return steps > 1 && (persistent || steps_per_split > 1) ? kernels::kBoxStages
                                                          : (persistent ? 2 : 1);
}

// A block with few steps never reaches its later stages.
int Candidate::sums_offset() const {
  return stage_bytes *
         (persistent ? stages() : static_cast<int>(std::min<int64_t>(steps_per_split, stages())));
}

int Candidate::corners_offset() const {
  return static_cast<int>(round_up(sums_offset() + buffers[kD].bytes, 16));
}

int Candidate::shared_bytes(bool with_c) const {
  return persistent
             ? corners_offset() + static_cast<int>(kernels::kKeptCorners * kernels::kCornerBytes)
             : sums_offset() + buffers[kD].bytes - (with_c ? 0 : buffers[kC].bytes);
}

int64_t Candidate::blocks(const Scope& scope) const {
  if (!persistent || splits() > 1) {
    return tiles * splits();
  }
  return ceil_div(tiles, ceil_div(tiles, int64_t{scope.device.sm_count} * resident_blocks(scope)));
}

int Candidate::resident_blocks(const Scope& scope) const {
  const int words = scope.sum_bytes / 4;
  const int operators = scope.problem.is_linear() ? 0 : 32;
  int registers = 0;
  if (has_copy_kernel(scope)) {
    registers = 256 / static_cast<int>(builtin_copy(scope.element_bytes(kD)).blocks_per_sm) / 8 * 8;
  } else if (scope.is_map()) {
    registers = scope.jit
                    ? 16 + 8 * words + 8 * static_cast<int>(scope.usual_inputs.size()) + operators
                    : 64;
    registers += scope.jit && scope.problem.formula.is_gauged ? 8 : 0;
  } else if (!scope.jit) {
    registers =
        256 / static_cast<int>(builtin_stream_for(scope.problem, shape).blocks_per_sm) / 8 * 8;
  } else {
    const int addressing = steps_per_split > 1 ? 48 : 28;
    registers = addressing + operators +
                (shape.rows * shape.columns + 2 * (shape.rows + shape.columns)) * words;
  }
  // The compiler computes the addresses of unrolled stores ahead.
  registers += scope.jit && stores_per_thread() > 24 ? 16 : 0;
  for (const Tensor input : scope.copied) {
    registers += scope.jit && passes_registers(scope, input) ? 8 : 0;
  }
  const int threads =
      std::min(65536 / static_cast<int>(round_up(registers, 8)), scope.device.threads_per_sm());
  const auto bytes = static_cast<int>(round_up(usual_shared_bytes(scope), 128));
  return std::min(std::max(threads / shape.threads, 1),
                  scope.device.shared_bytes_per_sm / (bytes + kReservedSharedBytes));
}

KernelCandidate Candidate::describe(const Scope& scope) const {
  KernelCandidate text;
  for (const int mode : scope.lane_order) {
    if (shape.box[mode] > 1) {
      append_all(text.tile, text.tile.empty() ? "" : "x", shape.box[mode],
                 scope.is_summed(mode) ? "k" : "");
    }
  }
  text.tile = text.tile.empty() ? "1" : text.tile;
  for (const Tensor input : scope.usual_inputs) {
    const Buffer& buffer = buffers[input];
    const bool registers = passes_registers(scope, input);
    append_all(text.loader, text.loader.empty() ? "" : ",",
               registers ? "regs" : (buffer.method == CopyMethod::Covering ? "cover" : "async"),
               buffer.vector);
  }
  const char* family =
      scope.is_map() ? "map" : (planes > 1 || scope.copied.size() == 1 ? "reduce" : "stream");
  text.kernel = concat(family, " box=", text.tile, " threads=", shape.threads);
  if (!scope.is_map()) {
    append_all(text.kernel, " sums=", shape.rows, 'x', shape.columns,
               planes > 1 ? concat('/', planes) : "");
  }
  append_all(text.kernel, text.loader.empty() ? "" : " load=", text.loader,
             shape.store_vector > 1 ? concat(" store=", shape.store_vector) : "",
             splits() > 1 ? concat(" splits=", splits()) : "");
  text.predicted_seconds = predicted_seconds;
  return text;
}

KernelKey Candidate::key(const Scope& scope) const {
  KernelKey key{"box",
                {{"threads", shape.threads},
                 {"rows", shape.rows},
                 {"columns", shape.columns},
                 {"planes", planes},
                 {"store", shape.store_vector},
                 {"splits", splits()}}};
  int sides = 0;
  for (const int mode : scope.lane_order) {
    if (shape.box[mode] > 1) {
      key.fields[concat(scope.is_summed(mode) ? "summed" : "free", sides++)] = shape.box[mode];
    }
  }
  key.fields["sides"] = sides;
  for (std::size_t i = 0; i < scope.usual_inputs.size(); ++i) {
    const Tensor input = scope.usual_inputs[i];
    const bool registers = passes_registers(scope, input);
    key.fields[concat("vector", i)] = buffers[input].vector;
    key.fields[concat("registers", i)] = registers ? 1 : 0;
    key.fields[concat("covers", i)] =
        !registers && buffers[input].method == CopyMethod::Covering ? 1 : 0;
  }
  return key;
}

}  // namespace einloom::detail::box
