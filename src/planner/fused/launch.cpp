#include "planner/fused/launch.hpp"

#include <bit>

#include "planner/fused/repeats.hpp"

namespace einloom::detail::fused {
namespace {

using kernels::u32;

constexpr int kPlaceAlignment = 128;

class LayoutWriter {
 public:
  LayoutWriter(const Scope& scope, const Candidate& candidate, const Arrangement& arrangement)
      : scope_(scope),
        group_(scope.group),
        candidate_(candidate),
        box_(candidate.box),
        arrangement_(arrangement),
        guards_(box_.size()),
        copies_(group_.values.size()) {}

  // Returns the bytes of shared memory, or nothing.
  std::optional<int64_t> write(bool conjugate_c) {
    layout_.math_warps = candidate_.team.math_warps;
    layout_.loader_warps = candidate_.team.loader_warps;
    layout_.buffers = candidate_.buffers;
    layout_.step_count = scope_.steps.size();
    layout_.conjugate_c = conjugate_c ? 1 : 0;
    write_cuts();
    for (int input = 0; input < group_.inputs(); ++input) {
      if (candidate_.is_resident(scope_, input)) {
        write_load(input);
      }
    }
    layout_.resident_inputs = copy_count_;
    for (int step = 0; step < std::ssize(scope_.steps); ++step) {
      write_step(step);
    }
    write_store();
    const int64_t bytes = write_places();
    return is_valid_ && !tables_.has_overflowed() ? std::optional(bytes) : std::nullopt;
  }

  const kernels::FusedLayout& layout() const { return layout_; }

 private:
  // Blocks that run at the same time take neighbouring boxes. A ragged sum's short chunks come
  // last.
  void order_cuts() {
    for (const int mode : scope_.cuttable) {
      if (scope_.is_cut(box_, mode)) {
        cuts_.push_back(mode);
      }
    }
    sort_few(cuts_, [&](int mode) {
      int64_t nearest = INT64_MAX;
      for (const Group::Value& value : group_.values) {
        const int64_t stride = std::abs(value.stride(mode));
        nearest = stride != 0 ? std::min(nearest, stride * box_[mode]) : nearest;
      }
      const bool is_summed = !scope_.is_in_result(mode);
      return std::tuple(
          is_summed, is_summed ? scope_.is_ragged(box_, mode) : !candidate_.pinned[mode], nearest);
    });
    if (cuts_.size() > kernels::kMostFusedCuts) {
      is_valid_ = false;
      cuts_.clear();
    }
  }

  void write_cuts() {
    order_cuts();
    layout_.jobs = candidate_.boxes * candidate_.splits;
    layout_.boxes = make_divisor(candidate_.boxes);
    layout_.splits = candidate_.splits;
    layout_.first_short_chunk = layout_.chunks = candidate_.chunks;
    int shift = 16;
    for (const int mode : cuts_) {
      const int64_t count = scope_.boxes_along(box_, mode);
      kernels::FusedCut& cut = layout_.cuts[layout_.cut_count++];
      cut.count = make_divisor(count);
      layout_.result_cuts += scope_.is_in_result(mode) ? 1 : 0;
      const auto left = static_cast<int>(group_.extents[mode] % box_[mode]);
      if (left == 0) {
        continue;
      }
      const auto bits = static_cast<int>(std::bit_width(static_cast<unsigned>(box_[mode] - 1)));
      guards_[mode] = 1 << shift;
      cut.edge = ((1U << bits) - left) << shift;
      layout_.guard_mask |= 1U << (shift + bits);
      shift += bits + 1;
      if (!scope_.is_in_result(mode)) {
        layout_.first_short_chunk = candidate_.chunks / count * (count - 1);
        layout_.short_terms = count_of(arrangement_.steps.back().terms) / box_[mode] * left;
      }
    }
  }

  void write_copy(int value, const Group::Value& global, int threads, u32 cuts,
                  kernels::FusedCopy& copy) {
    const Placement& placement = arrangement_.values[value];
    const Vectors& vectors = placement.vectors;
    Strides strides;
    double span = 0;
    int leg = 0;
    for (const auto& [mode, stride] : global.legs) {
      const FusedEntry step{static_cast<u32>(stride),
                            static_cast<u32>(placement.strides[mode] + guards_[mode])};
      span += std::abs(static_cast<double>(stride)) * (box_[mode] - 1);
      if (++leg == vectors.modes) {
        const auto width = static_cast<u32>(vectors.elements);
        strides.push_back(
            {static_cast<int>(stride) * vectors.last_count / vectors.elements, {width, width}});
        strides.push_back({box_[mode] / vectors.last_count, times(step, vectors.last_count)});
      } else if (leg > vectors.modes && box_[mode] > 1) {
        strides.push_back({box_[mode], step});
      }
    }
    write_slots(merged(strides), threads, tables_, copy);
    copy.vector_bytes = vectors.elements * scope_.bytes;
    copy.origin = global.origin * scope_.bytes;
    copy.first_stride = stride_count_;
    const bool moves = std::ranges::any_of(cuts_, [&](int mode) { return global.modes[mode]; });
    copy.strides = moves ? cuts : 0;
    is_valid_ =
        is_valid_ && span < 0x1p31 && stride_count_ + copy.strides <= kernels::kMostCutStrides;
    for (u32 i = 0; is_valid_ && i < copy.strides; ++i) {
      layout_.cut_strides[stride_count_++] =
          global.stride(cuts_[i]) * box_[cuts_[i]] * scope_.bytes;
    }
    copies_[value] = &copy;
  }

  void write_load(int input) {
    kernels::FusedCopy& copy = layout_.copies[copy_count_++];
    copy.input = input;
    write_copy(input, group_.values[input], 32 * candidate_.team.loader_warps, layout_.cut_count,
               copy);
  }

  // The launch's own origin moves D.
  void write_store() {
    Group::Value target = group_.values.back();
    target.origin = 0;
    if (candidate_.splits > 1) {
      int64_t packed = 1;
      for (Group::Leg& leg : target.legs) {
        leg.stride = std::exchange(packed, packed * group_.extents[leg.mode]);
      }
      layout_.split_bytes = packed * scope_.bytes;
    }
    write_copy(group_.result(), target, 32 * candidate_.team.math_warps, layout_.result_cuts,
               layout_.store);
  }

  // The operand of the rows, that of the columns, and the result.
  std::array<int, 3> values_of(int step) const {
    const Group::Pair& operands = scope_.steps[step].operands;
    const int row_operand = candidate_.deals[step].row_operand;
    return {operands[row_operand], operands[1 - row_operand], group_.inputs() + step};
  }

  FusedEntry entry_of(int step, int mode) const {
    const auto stride = [&](int value) {
      return static_cast<u32>(arrangement_.values[value].strides[mode]);
    };
    const auto [a, b, d] = values_of(step);
    return {stride(a) | stride(b) << 16, stride(d)};
  }

  Strides strides_of(int step, const Digits& digits) const {
    Strides strides;
    for (const Digit& digit : digits) {
      strides.push_back({digit.count, entry_of(step, digit.mode)});
    }
    return strides;
  }

  void write_mma(int index, kernels::FusedStep& step) {
    const StepOrder& order = arrangement_.steps[index];
    const kernels::EngineShape shape = shape_of(step.engine);
    const auto task_rows = static_cast<int>(16 * shape.rows);
    const auto task_columns = static_cast<int>(8 * shape.columns);
    // Rows beyond whole tasks pose as batch entries, which keeps the tables short.
    Strides rows;
    Strides batch;
    for (const Stride& stride : strides_of(index, order.lanes)) {
      (count_of(rows) % task_rows == 0 ? batch : rows).push_back(stride);
    }
    const Strides own_batch = strides_of(index, order.batch);
    batch.append(own_batch.begin(), own_batch.end());
    step.row_groups = make_small_divisor(ceil_div(count_of(rows), task_rows));
    step.column_groups = make_small_divisor(ceil_div(count_of(order.columns), task_columns));
    step.tasks = count_of(batch) * step.row_groups.value * step.column_groups.value;
    step.batch_table = tables_.add_table(batch);
    step.row_table = tables_.add_table(rows, task_rows);
    step.column_table = tables_.add_table(strides_of(index, order.columns), task_columns);
    step.term_table = tables_.add_table(strides_of(index, order.terms));
  }

  void write_spread(int step, const Spread& spread, FusedEntry (&entries)[4]) const {
    for (int i = 1; i < spread.counts[0] * spread.counts[1]; ++i) {
      for (const int which : {0, 1}) {
        const int mode = spread.modes[which];
        const int position = which == 0 ? i % spread.counts[0] : i / spread.counts[0];
        const FusedEntry part =
            times(entry_of(step, mode), position * (box_[mode] / spread.counts[which]));
        entries[i] = {entries[i].low + part.low, entries[i].high + part.high};
      }
    }
  }

  void write_fma(int index, kernels::FusedStep& step) {
    const StepOrder& order = arrangement_.steps[index];
    const Deal& deal = candidate_.deals[index];
    write_spread(index, deal.rows, step.rows);
    write_spread(index, deal.columns, step.columns);
    step.part_bits = deal.part_bits;
    step.slots = tables_.add_walk(strides_of(index, order.lanes));
    const Strides terms = merged(strides_of(index, order.terms));
    if (terms.size() > 1) {
      step.term_table = tables_.add_table(terms);
    } else {
      step.term_step = terms.empty() ? 1 : terms[0].step.low;
    }
  }

  void write_step(int index) {
    kernels::FusedStep& step = layout_.steps[index];
    const auto [a, b, d] = values_of(index);
    step.engine = candidate_.deals[index].engine;
    step.conjugate_a = group_.values[a].conjugate ? 1 : 0;
    step.conjugate_b = group_.values[b].conjugate ? 1 : 0;
    step.terms = count_of(arrangement_.steps[index].terms);
    step.first_copy = copy_count_;
    for (const int operand : {a, b}) {
      if (operand < group_.inputs() && !candidate_.is_resident(scope_, operand)) {
        write_load(operand);
      }
    }
    step.copies = copy_count_ - step.first_copy;
    shape_of(step.engine).is_mma ? write_mma(index, step) : write_fma(index, step);
  }

  int64_t bytes_of(int value) const {
    return round_up(int64_t{arrangement_.values[value].size} * scope_.bytes, kPlaceAlignment);
  }

  // The steps during which a step's result must stay.
  std::pair<int, int> lifetime_of(int value) const {
    const int first = value - group_.inputs();
    if (value == group_.result()) {
      return {candidate_.adds_in_shared_memory() ? 0 : first, first};
    }
    const auto reader = std::ranges::find_if(group_.steps, [&](const Group::Pair& pair) {
      return pair[0] == value || pair[1] == value;
    });
    return {first, static_cast<int>(reader - group_.steps.begin())};
  }

  // The largest first, each in the lowest gap. Returns the end.
  int64_t place_results(int64_t start, std::vector<kernels::FusedPlace>& places) const {
    SmallVector<int, Group::kMostSteps> order;
    for (int value = group_.inputs(); value <= group_.result(); ++value) {
      order.push_back(value);
    }
    sort_few(order, [&](int value) { return -bytes_of(value); });
    int64_t end = start;
    for (const int* next = order.begin(); next != order.end(); ++next) {
      const auto [first, last] = lifetime_of(*next);
      int64_t offset = start;
      for (const int* other = order.begin(); other != next;) {
        const auto [from, until] = lifetime_of(*other);
        const int64_t other_end = places[*other].offset + bytes_of(*other);
        const bool collides = from <= last && first <= until && offset < other_end &&
                              places[*other].offset < offset + bytes_of(*next);
        offset = collides ? other_end : offset;
        other = collides ? order.begin() : other + 1;
      }
      places[*next].offset = offset;
      end = std::max(end, offset + bytes_of(*next));
    }
    return end;
  }

  int64_t write_places() {
    layout_.barriers = tables_.bytes();
    int64_t end = round_up(layout_.barriers + int64_t{16} * layout_.step_count * layout_.buffers,
                           kPlaceAlignment);
    std::vector<kernels::FusedPlace> places(group_.values.size());
    for (int input = 0; input < group_.inputs(); ++input) {
      const bool is_resident = candidate_.is_resident(scope_, input);
      places[input] = {static_cast<u32>(end), static_cast<u32>(is_resident ? 0 : bytes_of(input))};
      end += bytes_of(input) * (is_resident ? 1 : candidate_.buffers);
      copies_[input]->place = places[input];
    }
    end = place_results(end, places);
    layout_.store.place = places.back();
    for (int index = 0; index < std::ssize(scope_.steps); ++index) {
      const auto [a, b, d] = values_of(index);
      layout_.steps[index].a = places[a];
      layout_.steps[index].b = places[b];
      layout_.steps[index].d = places[d].offset;
    }
    return end;
  }

  const Scope& scope_;
  const Group& group_;
  const Candidate& candidate_;
  const Box& box_;
  const Arrangement& arrangement_;
  kernels::FusedLayout layout_{};
  TableWriter tables_{layout_};
  ModeList cuts_;
  Box guards_;                               // by mode, what a step along it adds to the guard
  std::vector<kernels::FusedCopy*> copies_;  // by value
  u32 copy_count_ = 0;
  u32 stride_count_ = 0;
  bool is_valid_ = true;
};

}  // namespace

std::optional<Launch> make_launch(const Scope& scope, const Candidate& candidate,
                                  const Arrangement& arrangement, bool conjugate_c) {
  LayoutWriter writer(scope, candidate, arrangement);
  const std::optional<int64_t> bytes = writer.write(conjugate_c);
  if (!bytes || *bytes > shared_limit(scope.device, candidate.team)) {
    return std::nullopt;
  }
  const Team& team = candidate.team;
  const bool is_split = candidate.splits > 1;
  return Launch{.kernel = spec_of({element_type(scope.group.type), team.holds_sums ? 1U : 0U}),
                .blocks = static_cast<unsigned>(candidate.blocks),
                .threads = 32U * (team.math_warps + team.loader_warps),
                .shared_bytes = static_cast<unsigned>(*bytes),
                .layout = words_of(writer.layout()),
                .addresses = {Address::A, Address::B, is_split ? Address::None : Address::C,
                              is_split ? Address::Scratch : Address::D},
                .serves = kCallsWithInputs,
                .takes_more_inputs = true};
}

}  // namespace einloom::detail::fused
