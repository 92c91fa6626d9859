#include "problem/problem.hpp"

#include <algorithm>
#include <limits>

#include "support/fail.hpp"

namespace einloom::detail {
namespace {

struct LabelledMode {
  std::int32_t label;
  Tensor first_seen_in;
  Mode mode;
  PerTensor<bool> present;
};

using Operands = PerTensor<const Operand*>;

void check_types(const Operands& operands) {
  const auto type = [&](Tensor tensor) { return operands[tensor]->tensor.type(); };
  if (type(kC) != type(kD)) {
    fail(Status::NotSupported, "C has type ", type(kC), " but D has type ", type(kD),
         "; they must be equal");
  }
  if (!can_contract(type(kA), type(kB), type(kD))) {
    fail(Status::NotSupported, "cannot contract A of type ", type(kA), " and B of type ", type(kB),
         " into D of type ", type(kD),
         "; A and B need one precision, D that or the next wider one, and D is complex exactly if "
         "an input is");
  }
  for (const Operand* operand : operands) {
    from_integer<Operator>(static_cast<int64_t>(operand->op));
  }
  if (operands[kD]->op != Operator::Identity) {
    reject("the output D takes no operator");
  }
}

std::vector<LabelledMode> collect_modes(const Operands& operands) {
  std::vector<LabelledMode> modes;
  for (const Tensor tensor : {kA, kB, kD, kC}) {
    const Operand& operand = *operands[tensor];
    if (operand.labels.size() != operand.tensor.rank()) {
      reject(name_of(tensor), " has ", operand.tensor.rank(), " modes but ", operand.labels.size(),
             " labels");
    }
    for (std::size_t i = 0; i < operand.labels.size(); ++i) {
      const std::int32_t label = operand.labels[i];
      const int64_t extent = operand.tensor.extents()[i];
      auto known = std::find_if(modes.begin(), modes.end(),
                                [&](const LabelledMode& mode) { return mode.label == label; });
      if (tensor == kD && known == modes.end()) {
        reject("output mode ", label_text(label), " is in no input");
      }
      if (tensor == kC && (known == modes.end() || !known->present[kD])) {
        reject("mode ", label_text(label), " of C is not a mode of D");
      }
      if (known == modes.end()) {
        known = modes.insert(modes.end(), {label, tensor, {extent, {}}, {}});
      } else if (known->mode.extent != extent) {
        reject("mode ", label_text(label), " has extent ", known->mode.extent, " in ",
               name_of(known->first_seen_in), " but ", extent, " in ", name_of(tensor));
      }
      known->present[tensor] = true;
      // The strides of a repeated label add up to the stride of its diagonal.
      known->mode.stride[tensor] += extent > 1 ? operand.tensor.strides()[i] : 0;
    }
  }
  return modes;
}

Footprint footprint_of(const std::vector<LabelledMode>& modes, Tensor tensor, int64_t bytes) {
  Footprint footprint{.steps = {}, .begin = 0, .end = bytes, .element_bytes = bytes};
  for (const LabelledMode& labelled : modes) {
    const Mode& mode = labelled.mode;
    if (labelled.present[tensor] && mode.extent == 0) {
      return {.steps = {}, .begin = 0, .end = 0, .element_bytes = bytes};
    }
    if (const int64_t step = mode.stride[tensor] * bytes; step != 0) {
      footprint.steps.push_back({std::abs(step), mode.extent - 1});
      (step < 0 ? footprint.begin : footprint.end) += step * (mode.extent - 1);
    }
  }
  std::sort(footprint.steps.begin(), footprint.steps.end(),
            [](const auto& left, const auto& right) { return left.bytes > right.bytes; });
  return footprint;
}

void check_output(const std::vector<LabelledMode>& modes, const Footprint& footprint) {
  for (const LabelledMode& labelled : modes) {
    if (labelled.present[kD] && labelled.mode.extent > 1 && labelled.mode.stride[kD] == 0) {
      reject("the output D overlaps itself: mode ", label_text(labelled.label), " has extent ",
             labelled.mode.extent, " and stride 0");
    }
  }
  const Overlap verdict = overlaps_itself(footprint);
  if (verdict == Overlap::Yes) {
    reject("the output D overlaps itself: its strides give two elements the same address");
  }
  if (verdict == Overlap::Unknown) {
    fail(Status::NotSupported,
         "the strides of D are too irregular to rule out that it overlaps itself");
  }
}

// Walks the mode from its other end if that makes the leading tensor's stride positive.
void orient(Mode& mode, Problem& problem) {
  for (const Tensor leader : {kD, kA, kB}) {
    if (mode.stride[leader] > 0) {
      return;
    }
    if (mode.stride[leader] < 0) {
      for (const Tensor tensor : kTensors) {
        problem.tensors[tensor].origin += mode.stride[tensor] * (mode.extent - 1);
        mode.stride[tensor] = -mode.stride[tensor];
      }
      return;
    }
  }
}

Modes& class_of(const Mode& mode, Problem& problem) {
  if (mode.stride[kD] == 0) {
    return problem.k;
  }
  if (mode.stride[kB] == 0) {
    return problem.m;
  }
  return mode.stride[kA] == 0 ? problem.n : problem.batch;
}

Modes merged(const Modes& modes) {
  Modes result;
  for (const Mode& mode : modes) {
    const auto continued = std::find_if(result.begin(), result.end(), [&](const Mode& inner) {
      return std::all_of(kTensors.begin(), kTensors.end(), [&](Tensor tensor) {
        return mode.stride[tensor] == inner.stride[tensor] * inner.extent;
      });
    });
    if (continued == result.end()) {
      result.push_back(mode);
    } else {
      continued->extent *= mode.extent;
    }
  }
  return result;
}

int64_t stride_rank(const Mode& mode, Tensor tensor) {
  const int64_t stride = std::abs(mode.stride[tensor]);
  return stride == 0 ? std::numeric_limits<int64_t>::max() : stride;
}

}  // namespace

Problem normalize(const Operand& a, const Operand& b, const Operand& c, const Operand& d) {
  const Operands operands = {&a, &b, &c, &d};
  check_types(operands);
  std::vector<LabelledMode> modes = collect_modes(operands);

  Problem problem{};
  for (const Tensor tensor : kTensors) {
    const DataType type = operands[tensor]->tensor.type();
    problem.tensors[tensor] = {
        .type = type,
        .conjugate = is_complex(type) && operands[tensor]->op == Operator::Conjugate,
        .origin = 0,
        .footprint = footprint_of(modes, tensor, element_bytes(type))};
  }
  problem.empty_output = d.tensor.element_count() == 0;
  if (problem.empty_output) {
    return problem;
  }
  check_output(modes, problem.tensors[kD].footprint);
  problem.empty_sum = a.tensor.element_count() == 0 || b.tensor.element_count() == 0;
  problem.c_like_d = true;

  int64_t multiply_adds = 1;
  for (LabelledMode& labelled : modes) {
    Mode& mode = labelled.mode;
    if (mode.extent <= 1 || (problem.empty_sum && !labelled.present[kD])) {
      continue;
    }
    if (__builtin_mul_overflow(multiply_adds, mode.extent, &multiply_adds)) {
      reject("size overflow: the contraction has 2^63 multiply-adds or more");
    }
    problem.c_like_d = problem.c_like_d && mode.stride[kC] == mode.stride[kD];
    orient(mode, problem);
    class_of(mode, problem).push_back(mode);
  }
  for (Modes* free : {&problem.m, &problem.n, &problem.batch}) {
    *free = merged(in_memory_order(*free, kD));
  }
  problem.k = merged(in_memory_order(in_memory_order(problem.k, kB), kA));
  return problem;
}

int64_t total_extent(const Modes& modes) {
  int64_t total = 1;
  for (const Mode& mode : modes) {
    total *= mode.extent;
  }
  return total;
}

Modes in_memory_order(Modes modes, Tensor tensor) {
  std::stable_sort(modes.begin(), modes.end(), [&](const Mode& left, const Mode& right) {
    return stride_rank(left, tensor) < stride_rank(right, tensor);
  });
  return modes;
}

int64_t least_stride(const Modes& modes, Tensor tensor) {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const Mode& mode : modes) {
    least = std::min(least, stride_rank(mode, tensor));
  }
  return least;
}

std::string label_text(std::int32_t label) {
  const bool letter = (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
  return letter ? concat('\'', static_cast<char>(label), '\'') : std::to_string(label);
}

}  // namespace einloom::detail

namespace einloom {

Contraction::Contraction(const Operand& a, const Operand& b, const Operand& c, const Operand& d)
    : problem_(std::make_shared<detail::Problem>(detail::normalize(a, b, c, d))) {}

Contraction::Contraction(const Operand& a, const Operand& b, const Operand& d)
    : Contraction(a, b, d, d) {}

}  // namespace einloom
