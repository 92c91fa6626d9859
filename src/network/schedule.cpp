#include "network/schedule.hpp"

#include <numeric>

#include "problem/types.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace einloom::detail::network {
namespace {

// Below this, one more launch costs more than an early sum saves.
constexpr double kLeastTermsForEarlySum = 1 << 16;

// With more terms for each integer, converting those costs less than the floating kernels gain.
constexpr double kMostTermsPerInteger = 8;

// As `type`, real or complex, in the precision of `model`.
DataType in_precision_of(DataType model, DataType type) {
  return is_16_bit(model) || is_integer(model) ? model
                                               : make_type(is_complex(type), is_double(model));
}

// Integer inputs take no part. An integer output's own type serves, as wrapping commutes with sums
// and products.
DataType precision_for(const std::vector<TensorDescriptor>& inputs, DataType output) {
  DataType precision = output;
  for (const TensorDescriptor& input : inputs) {
    const DataType type = input.type();
    if (is_integer(type)) {
      continue;
    }
    if (is_integer(output) || (is_complex(type) && !is_complex(output))) {
      fail(Status::NotSupported, "the result has the ", is_complex(type) ? "complex" : "floating",
           " type ", common_type_of(inputs), ", which an output of type ", output, " cannot hold");
    }
    precision = common_type(precision, type);
  }
  return precision;
}

}  // namespace

Schedule::Schedule(const Network& of, const Pairs& pairs,
                   const std::vector<TensorDescriptor>& inputs,
                   const TensorDescriptor& output_tensor, StepRules rules)
    : network(&of), is_blocked(of.indices.size()), sum(output()) {
  Indices holders;  // by index, among the values that no step has read yet
  for (const Index& index : of.indices) {
    chunks.push_back(index.extent);
    holders.push_back(index.holders);
  }
  longest_chunks = chunks;
  const auto tensor_of = [&](int value) -> const TensorDescriptor& {
    return value < output() ? inputs[value] : output_tensor;
  };
  const auto modes_of = [&](int value) -> const Indices& {
    return value < output() ? of.inputs[value] : of.output;
  };
  for (int value = 0; value <= output(); ++value) {
    if (const auto& block = tensor_of(value).block();
        block && modes_of(value)[block->mode] != kNoIndex) {
      is_blocked[modes_of(value)[block->mode]] = true;
    }
  }
  for (int value = 0; value <= output(); ++value) {
    const std::vector<int64_t>& strides = tensor_of(value).strides();
    Indices positions(strides.size());
    std::iota(positions.begin(), positions.end(), 0);
    std::stable_sort(positions.begin(), positions.end(), [&](int left, int right) {
      return std::abs(strides[left]) > std::abs(strides[right]);
    });
    Indices indices;
    for (const int position : positions) {
      const int index = modes_of(value)[position];
      if (index != kNoIndex && (chunks[index] != 1 || is_blocked[index]) &&
          !contains(indices, index)) {
        indices.push_back(index);
      }
    }
    add_value(std::move(indices), tensor_of(value).type());
  }

  DataType precision = precision_for(inputs, output_tensor.type());
  const auto needs_conversion = [&](int value) {
    return is_integer(values[value].type) && !is_integer(precision);
  };
  if (pairs.empty()) {
    const int input = needs_conversion(0) && !rules.sums_integers
                          ? add_conversion(0, inputs[0], in_precision_of(precision, DataType::F32))
                          : 0;
    steps.push_back({input, std::nullopt, output()});
    return;
  }
  precision = rules.widens ? common_type(precision, DataType::F32) : precision;
  // The integer kernel has no gauges.
  const bool sums_integers = rules.sums_integers && precision != DataType::F16;
  const auto still_needed = [&](Indices indices, int least_holders) {
    std::erase_if(indices, [&](int index) {
      return !of.indices[index].in_output && holders[index] < least_holders;
    });
    return indices;
  };
  Indices operands(inputs.size());  // their values, by the numbers in `pairs`
  std::iota(operands.begin(), operands.end(), 0);
  for (const auto& [left, right] : pairs) {
    Indices sides = {operands[left], operands[right]};
    const DataType a = values[sides[0]].type;
    const DataType b = values[sides[1]].type;
    const DataType type = in_precision_of(precision, common_type(a, b));
    const double terms = volume(indices_of({sides[0], sides[1], 0}));
    const double read = volume(values[sides[0]].indices) + volume(values[sides[1]].indices);
    const bool may_sum = rules.sums_early && terms > std::max(kLeastTermsForEarlySum, 4 * read);
    const auto kept = [&](int value) {
      return may_sum ? still_needed(values[value].indices, 2) : values[value].indices;
    };
    const auto sums_first = [&](int value) { return kept(value) != values[value].indices; };
    const auto is_read_as_it_lies = [&](int value) {
      return sums_integers && needs_conversion(value) &&
             terms <= kMostTermsPerInteger * volume(values[value].indices);
    };
    const bool is_direct =
        std::ranges::none_of(sides, sums_first) &&
        (can_contract(a, b, type) || std::ranges::any_of(sides, is_read_as_it_lies));
    for (int& side : sides) {
      const DataType wanted = in_precision_of(precision, values[side].type);
      if (!is_direct && needs_conversion(side) && !(sums_integers && sums_first(side))) {
        side = add_conversion(side, inputs[side], wanted);
      }
      if (!is_direct &&
          (sums_first(side) || (wanted != values[side].type && !is_integer(wanted)))) {
        steps.push_back({side, std::nullopt, add_value(kept(side), wanted)});
        side = steps.back().d;
      }
    }
    for (const int index : values[sides[0]].indices) {
      --holders[index];
    }
    for (const int index : values[sides[1]].indices) {
      --holders[index];
    }
    Indices indices = still_needed(indices_of({sides[0], sides[1], 0}), 1);
    for (const int index : indices) {
      ++holders[index];
    }
    const bool is_last = operands.size() + 1 == inputs.size() + pairs.size();
    steps.push_back({sides[0], sides[1], is_last ? output() : add_value(std::move(indices), type)});
    operands.push_back(steps.back().d);
    if (is_last && type != output_tensor.type()) {
      sum_in(type);
    }
  }
}

int Schedule::add_value(Indices indices, DataType type) {
  values.push_back({std::move(indices), type});
  return static_cast<int>(values.size()) - 1;
}

int Schedule::add_conversion(int input, const TensorDescriptor& tensor, DataType type) {
  const int converted = add_value(values[input].indices, type);
  Value& value = values[converted];
  value.is_converted = true;
  value.broadcast = value.indices;
  for (std::size_t mode = 0; mode < tensor.rank(); ++mode) {
    if (tensor.strides()[mode] != 0 || tensor.block()) {
      std::erase(value.broadcast, network->inputs[input][mode]);
    }
  }
  steps.push_back({input, std::nullopt, converted});
  return converted;
}

void Schedule::sum_in(DataType type) {
  sum = steps.back().d = add_value(values[output()].indices, type);
  steps.push_back({sum, std::nullopt, output()});
}

void Schedule::add_portions_separately() {
  if (sum == output()) {
    sum_in(values[output()].type);
  }
  sum = output();
}

std::vector<Cut> Schedule::cuts() const {
  std::vector<Cut> all;
  for (const int i : order_of_cuts) {
    all.push_back({i, chunks[i], ceil_div(network->indices[i].extent, chunks[i])});
  }
  if (!all.empty()) {
    return all;
  }
  for (const bool in_output : {false, true}) {
    for (int i = 0; i < std::ssize(chunks); ++i) {
      const Index& index = network->indices[i];
      if (index.in_output == in_output && chunks[i] < index.extent) {
        all.push_back({i, chunks[i], ceil_div(index.extent, chunks[i])});
      }
    }
  }
  return all;
}

std::span<const Step> Schedule::group_ending_at(std::size_t step) const {
  if (steps[step].is_inner) {
    return {};
  }
  std::size_t first = step;
  while (first > 0 && steps[first - 1].is_inner) {
    --first;
  }
  return std::span(steps).subspan(first, step + 1 - first);
}

Indices Schedule::indices_of(const Step& step) const {
  Indices all = values[step.a].indices;
  if (step.b) {
    for (const int index : values[*step.b].indices) {
      if (!contains(values[step.a].indices, index)) {
        all.push_back(index);
      }
    }
  }
  return all;
}

double Schedule::volume(const Indices& indices) const {
  return std::accumulate(indices.begin(), indices.end(), 1.0, [&](double product, int index) {
    return product * static_cast<double>(chunks[index]);
  });
}

double Schedule::bytes(int value) const {
  return volume(values[value].indices) / std::max(volume(values[value].broadcast), 1.0) *
         element_bytes(values[value].type);
}

double Schedule::flops(const Step& step) const {
  const Indices all = indices_of(step);
  return volume(all) * ((step.b ? 1 : 0) + (all.size() > values[step.d].indices.size() ? 1 : 0));
}

void Schedule::adopt_chunks() {
  const std::vector<Cut> all = cuts();
  if (!all.empty() && !network->indices[all[0].index].in_output && is_16_bit(values[sum].type)) {
    sum_in(DataType::F32);
  }
  has_portions = !all.empty();
}

double Schedule::runs(const Step& step, const std::vector<Cut>& all_cuts) const {
  double count = 1;
  const Indices used = all_cuts.empty() ? Indices() : indices_of(step);
  for (std::size_t i = step.follows; i < all_cuts.size(); ++i) {
    const Cut& cut = all_cuts[i];
    count *= contains(used, cut.index) ? static_cast<double>(network->indices[cut.index].extent) /
                                             static_cast<double>(cut.chunk)
                                       : static_cast<double>(cut.count);
  }
  return count;
}

}  // namespace einloom::detail::network
