#include "problem/group.hpp"

#include <algorithm>
#include <limits>

#include "support/files.hpp"
#include "support/text.hpp"

namespace einloom::detail {
namespace {

void add_leg(Group::Value& value, int mode, int64_t stride) {
  if (value.modes[mode]) {
    std::ranges::find(value.legs, mode, &Group::Leg::mode)->stride += stride;
    return;
  }
  value.modes.set(mode);
  value.legs.push_back({mode, stride});
}

void sort_legs(Group::Value& value) {
  sort_few(value.legs, [](const Group::Leg& leg) {
    return leg.stride == 0 ? std::numeric_limits<int64_t>::max() : std::abs(leg.stride);
  });
}

Task::Memory memory_of(const Group& group, const Group::Value& value) {
  Footprint footprint = Footprint::of_element(element_bytes(group.type));
  for (const auto& [mode, stride] : value.legs) {
    footprint.add_mode(group.extents[mode], stride, 1);
  }
  footprint.begin += value.origin * footprint.element_bytes;
  footprint.end += value.origin * footprint.element_bytes;
  return {true, group.type, footprint};
}

std::string signature_of(const Group& group) {
  std::string text = concat("group ", group.type);
  for (int i = 0; i <= group.result(); ++i) {
    const Group::Value& value = group.values[i];
    if (i >= group.inputs()) {
      const auto [a, b] = group.steps[i - group.inputs()];
      append_all(text, " (", a, ',', b, ')');
    }
    if (i < group.inputs() || i == group.result()) {
      append_all(text, value.conjugate ? " conjugate:" : " ", value.origin, '[');
      for (const auto& [mode, stride] : value.legs) {
        append_all(text, text.back() == '[' ? "" : ",", mode, ':', group.extents[mode], '*',
                   stride);
      }
      text += ']';
    }
    if (value.nonzeros) {
      std::string offsets;
      for (const int64_t offset : *value.nonzeros) {
        append_all(offsets, offset, ',');
      }
      append_all(text, '=', digest(offsets));
    }
  }
  return text;
}

}  // namespace

int64_t Group::Value::stride(int mode) const {
  return modes[mode] ? std::ranges::find(legs, mode, &Leg::mode)->stride : 0;
}

Group::Group(std::span<const Operand> inputs, std::vector<Pair> pairs, const Operand& output)
    : type(output.tensor.type()), steps(std::move(pairs)) {
  Labels seen;
  for (const Operand& input : inputs) {
    values.push_back(value_of(input, seen));
  }
  values.push_back(value_of(output, seen));
  make_strides_positive();
  std::ranges::for_each(values, sort_legs);
  merge_modes();
  add_intermediates();
}

Group::Group(const Problem& problem) : type(problem.type(kD)), values(3), steps{{0, 1}} {
  for (const Modes* modes : {&problem.m, &problem.n, &problem.k, &problem.batch}) {
    for (const Mode& mode : *modes) {
      const auto number = static_cast<int>(extents.size());
      extents.push_back(mode.extent);
      if (modes != &problem.n) {
        add_leg(values[0], number, mode.stride[kA]);
      }
      if (mode.stride[kB] != 0) {
        add_leg(values[1], number, mode.stride[kB]);
      }
      if (modes != &problem.k) {
        add_leg(values[2], number, mode.stride[kD]);
      }
    }
  }
  values[0].conjugate = problem.tensors[kA].conjugate();
  values[1].conjugate = problem.tensors[kB].conjugate();
  std::ranges::for_each(values, sort_legs);
}

Group::Value Group::value_of(const Operand& operand, Labels& seen) {
  Value value{.conjugate = operand.op == Operator::Conjugate && is_complex(type)};
  for (std::size_t i = 0; i < operand.labels.size(); ++i) {
    if (operand.tensor.extents()[i] == 1) {
      continue;
    }
    const auto mode = static_cast<int>(std::ranges::find(seen, operand.labels[i]) - seen.begin());
    if (mode == std::ssize(seen)) {
      seen.push_back(operand.labels[i]);
      extents.push_back(operand.tensor.extents()[i]);
    }
    add_leg(value, mode, operand.tensor.strides()[i]);
  }
  return value;
}

void Group::make_strides_positive() {
  for (const auto [mode, stride] : values.back().legs) {
    for (Value& value : values) {
      if (stride < 0 && value.modes[mode]) {
        Leg& leg = *std::ranges::find(value.legs, mode, &Leg::mode);
        value.origin += leg.stride * (extents[mode] - 1);
        leg.stride = -leg.stride;
      }
    }
  }
}

// A mode that is merged away keeps its number, with an extent of 1.
void Group::merge_modes() {
  const auto continues = [&](int inner, int outer) {
    return std::ranges::all_of(values, [&](const Value& value) {
      return value.modes[inner] == value.modes[outer] &&
             value.stride(outer) == value.stride(inner) * extents[inner];
    });
  };
  for (const Value& leader : values) {
    for (std::size_t i = leader.legs.size(); i-- > 1;) {
      const int inner = leader.legs[i - 1].mode;
      const int outer = leader.legs[i].mode;
      if (!continues(inner, outer)) {
        continue;
      }
      extents[inner] *= std::exchange(extents[outer], 1);
      for (Value& value : values) {
        if (value.modes[outer]) {
          value.modes.reset(outer);
          value.legs.erase(std::ranges::find(value.legs, outer, &Leg::mode));
        }
      }
    }
  }
}

// Each keeps the modes that a later step or the result needs.
void Group::add_intermediates() {
  Value output = std::move(values.back());
  values.pop_back();
  for (std::size_t step = 0; step + 1 < steps.size(); ++step) {
    ModeSet needed = output.modes;
    for (const Pair& later : std::span(steps).subspan(step + 1)) {
      for (const int operand : later) {
        needed |= operand < std::ssize(values) ? values[operand].modes : ModeSet();
      }
    }
    Value made;
    for (const int operand : steps[step]) {
      for (const Leg& leg : values[operand].legs) {
        if (needed[leg.mode]) {
          add_leg(made, leg.mode, 0);
        }
      }
    }
    values.push_back(std::move(made));
  }
  values.push_back(std::move(output));
}

Task make_task(Group group) {
  const Group::Value& result = group.values.back();
  Task task{Form::Group, {}, true, {}, signature_of(group), 0, nullptr};
  task.hash = std::hash<std::string>()(task.signature);
  const Task::Memory written = memory_of(group, result);
  task.tensors = {memory_of(group, group.values[0]), memory_of(group, group.values[1]), written,
                  written};
  task.tensors[kC].may_be_d = true;
  for (int input = 2; input < group.inputs(); ++input) {
    task.more_inputs.push_back(memory_of(group, group.values[input]).footprint);
  }
  Modes modes;
  for (const auto& [mode, stride] : result.legs) {
    modes.push_back({group.extents[mode], {0, 0, stride, stride}});
  }
  const TensorInfo input{true, group.type};
  const TensorInfo output{true, group.type, Operator::Identity, result.origin};
  task.pieces.push_back({Problem({Kind::Contraction}, {input, input, output, output}, modes), {}});
  task.group = std::make_shared<Group>(std::move(group));
  return task;
}

}  // namespace einloom::detail
