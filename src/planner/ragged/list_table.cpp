#include "planner/ragged/list_table.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "planner/ragged/builtins.hpp"
#include "problem/types.hpp"

namespace einloom::detail::ragged {
namespace {

using kernels::u32;
using sparse::kLeft;
using sparse::kResult;
using sparse::kRight;

constexpr int kLaneBits = 5;
constexpr double kElementsPerTurn = kernels::kWarpSize * kernels::kOutputsPerLane;
constexpr double kTurnsPerTerm = 3;  // to find its addresses
constexpr double kLeastTurnsOfSplit = 48;
constexpr double kItemsPerSm = 64;  // that keep it busy to the end

int bits_for(int64_t count) {
  return std::min<int>(std::bit_width(static_cast<std::uint64_t>(std::max<int64_t>(count, 1) - 1)),
                       kLaneBits);
}

// A turn is one round of loads by one warp.
double turns_of(const sparse::Step& step) {
  double visits = 0;
  for (const sparse::Group& group : step.groups) {
    for (int64_t i = 0; i < int64_t{group.rows} * group.columns; ++i) {
      visits += (group.depths + 1.0) * (step.d->sizes[step.cells[group.d + i]] + kElementsPerTurn);
    }
  }
  return (size_of(step).multiply_adds + kTurnsPerTerm * visits) / kElementsPerTurn;
}

}  // namespace

double list_cycles(const sparse::Step& step, const DeviceModel& device) {
  constexpr double kCyclesPerTurn = 40;
  const double arithmetic = kElementsPerTurn * (is_complex(step.type()) ? 4 : 1) /
                            device.plain_rate(is_double(step.type()));
  return turns_of(step) * std::max(kCyclesPerTurn, arithmetic) / device.sm_count;
}

ListWriter::ListWriter(const sparse::Step& step, std::size_t output_modes, TableWriter& table,
                       double most_turns)
    : step_(step), table_(table), most_turns_(most_turns) {
  arguments_.output_modes = output_modes;
}

kernels::List ListWriter::start_list(const Output& output) {
  const sparse::View& d = *step_.d;
  kernels::List list{};
  list.position = d.places[output.block];
  list.elements = d.sizes[output.block];
  TablePlace next = list.modes = table_.reserve(8 * output.axis.size());
  for (const sparse::MergedMode& mode : output.axis) {
    next = table_.put(next, static_cast<u32>(mode.extent(kResult, d, output.block)));
    next = table_.put(next, mode.stride(kResult, d, output.block));
  }
  return list;
}

void ListWriter::end_list(kernels::List list, std::int32_t block, int64_t length,
                          bool runs_along_sum) {
  const int term_bits = bits_for(length / std::max<int64_t>(list.term_count, 1));
  list.summing_bits =
      runs_along_sum ? term_bits : std::min(term_bits, kLaneBits - bits_for(list.elements));
  const int64_t output_lanes = kernels::kWarpSize >> list.summing_bits;
  const int64_t terms_per_turn = (list.elements <= output_lanes ? kernels::kOutputsPerLane : 1)
                                 << list.summing_bits;
  const double turns = ceil_div(length, terms_per_turn) + kTurnsPerTerm * list.term_count;
  const auto wanted = static_cast<int64_t>(std::max(turns / most_turns_, 1.0));
  list.split_length = std::max<int64_t>(ceil_div(length, wanted), 1);
  const int64_t splits = std::max<int64_t>(ceil_div(length, list.split_length), 1);
  if (splits > 1) {
    list.is_split = 1;
    list.first_partial = partial_count_;
    splits_.push_back({block, partial_count_, splits});
    partial_count_ += splits * list.elements;
  }
  const int64_t items = splits * ceil_div(list.elements, kernels::kOutputsPerLane * output_lanes);
  entries_.push_back(
      {static_cast<u32>(item_count_), static_cast<u32>(items), table_.reserve(sizeof(list)), 0});
  table_.put(entries_.back().place, list);
  item_count_ += items;
  if (item_count_ > INT32_MAX) {
    fail(Status::NotSupported, "the result has too many elements for one launch");
  }
}

void ListWriter::add_sum(const Output& output, const sparse::Axis& summed,
                         const sparse::Group& group, std::int32_t row, std::int32_t column) {
  const sparse::View& a = *step_.a;
  const sparse::View& b = step_.b ? *step_.b : a;
  arguments_.input_count = step_.b ? 2 : 1;
  arguments_.summed_modes = summed.size();
  arguments_.has_factors = !a.factors.empty() || !b.factors.empty();
  const u32 words = kernels::words_of_term(arguments_.has_factors, arguments_.output_modes,
                                           arguments_.summed_modes);
  kernels::List list = start_list(output);
  list.term_count = group.depths;
  list.terms = table_.reserve(std::size_t{4} * words * group.depths);
  int64_t length = 0;
  int64_t runs_along_sum = 0;  // a vote by length
  for (std::int32_t depth = 0; depth < group.depths; ++depth) {
    const std::int32_t of_a = step_.a_of(group, row, depth);
    const std::int32_t of_b = step_.b ? step_.b_of(group, column, depth) : of_a;
    const auto strides_of = [&](const sparse::MergedMode& mode) {
      return std::array{mode.stride(kLeft, a, of_a), mode.stride(kRight, b, of_b)};
    };
    const int64_t own = extent_along(summed, kLeft, a, of_a);
    const TablePlace start = list.terms + depth * words;
    TablePlace next = table_.put(start, kernels::Term{{a.places[of_a], b.places[of_b]},
                                                      static_cast<kernels::u64>(length),
                                                      static_cast<kernels::u64>(own)});
    if (arguments_.has_factors != 0) {
      next = table_.put(next, a.factor(of_a) * (step_.b ? b.factor(of_b) : 1));
    }
    for (const sparse::MergedMode& mode : output.axis) {
      next = table_.put(next, strides_of(mode));
    }
    next = start + words - 4 * arguments_.summed_modes;
    for (const sparse::MergedMode& mode : summed) {
      const auto [in_a, in_b] = strides_of(mode);
      next = table_.put(next, kernels::SummedMode{
                                  static_cast<u32>(mode.extent(kLeft, a, of_a)), {in_a, in_b}, 0});
    }
    const bool is_contiguous =
        own >= 8 && std::abs(strides_of(summed[0])[b.sizes[of_b] > a.sizes[of_a] ? 1 : 0]) == 1;
    runs_along_sum += is_contiguous ? own : -own;
    length += own;
  }
  end_list(list, output.block, length, runs_along_sum > 0);
}

void ListWriter::add_partials(const Output& output, int64_t first, std::span<const int64_t> strides,
                              int64_t splits, int64_t pitch) {
  reads_partials_ = true;
  arguments_.input_count = arguments_.summed_modes = 1;
  const u32 words = kernels::words_of_term(0, arguments_.output_modes, 1);
  kernels::List list = start_list(output);
  list.term_count = 1;
  list.terms = table_.reserve(std::size_t{4} * words);
  TablePlace next = table_.put(list.terms, kernels::Term{{first * element_bytes(step_.type()), 0},
                                                         0,
                                                         static_cast<kernels::u64>(splits)});
  for (const int64_t stride : strides) {
    next = table_.put(next, std::array{static_cast<int>(stride), 0});
  }
  table_.put(list.terms + words - 4,
             kernels::SummedMode{static_cast<u32>(splits), {static_cast<int>(pitch), 0}, 0});
  end_list(list, output.block, splits, false);
}

void ListWriter::add_empty(const Output& output) {
  end_list(start_list(output), output.block, 0, false);
}

void ListWriter::finish(Program& program) {
  if (entries_.empty()) {
    return;
  }
  table_.add_entries(entries_, arguments_);
  program.launches.push_back({list_spec(element_type(step_.type())),
                              static_cast<unsigned>(ceil_div(item_count_, kernels::kListWarps)),
                              kernels::kListWarps * kernels::kWarpSize, 0, arguments_,
                              reads_partials_});
}

Program write_lists(const sparse::Step& step, const Request& request, TableWriter& table) {
  const sparse::ListAxes axes(step);
  const double most_turns =
      std::max(turns_of(step) / (kItemsPerSm * request.device.sm_count), kLeastTurnsOfSplit);
  ListWriter sums(step, axes.outputs.size(), table, request.may_split ? most_turns : INFINITY);
  for (const sparse::Group& group : step.groups) {
    for (std::int32_t row = 0; row < group.rows; ++row) {
      for (std::int32_t column = 0; column < group.columns; ++column) {
        sums.add_sum({axes.outputs, step.d_of(group, row, column)}, axes.terms, group, row, column);
      }
    }
  }
  ListWriter totals(step, axes.outputs.size(), table, INFINITY);
  std::vector<int64_t> strides;
  for (const ListWriter::Split& split : sums.splits()) {
    strides.clear();
    int64_t size = 1;
    for (const sparse::MergedMode& mode : axes.outputs) {
      strides.push_back(std::exchange(size, size * mode.extent(kResult, *step.d, split.block)));
    }
    totals.add_partials({axes.outputs, split.block}, split.first, strides, split.count, size);
  }
  Program program{Engine::Lists};
  program.partial_bytes = sums.partial_count() * element_bytes(step.type());
  sums.finish(program);
  totals.finish(program);
  return program;
}

}  // namespace einloom::detail::ragged
