#include "problem/problem.hpp"

#include <algorithm>
#include <limits>

#include "support/fail.hpp"

namespace einloom::detail {
namespace {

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

Modes merged(const Modes& modes, bool neighbours_only) {
  Modes result;
  for (const Mode& mode : modes) {
    const auto first = neighbours_only && !result.empty() ? result.end() - 1 : result.begin();
    const auto continued = std::find_if(first, result.end(), [&](const Mode& inner) {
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

Problem::Problem(const Formula& computed, const PerTensor<TensorInfo>& operands, const Modes& modes)
    : formula(computed), tensors(operands) {
  for (Mode mode : modes) {
    if (mode.extent > 1) {
      if (!formula.is_chained || mode.stride[kD] != 0) {
        orient(mode, *this);
      }
      class_of(mode, *this).push_back(mode);
    }
  }
  for (Modes* free : {&m, &n, &batch}) {
    *free = merged(in_memory_order(*free, kD), false);
  }
  k = depth_along(kB);
  k = merged(depth_along(kA), formula.is_chained);
}

Modes Problem::depth_along(Tensor input) const {
  return formula.is_chained ? k : in_memory_order(k, input);
}

bool Problem::has_integers() const {
  return std::ranges::any_of(tensors, is_integer, &TensorInfo::type);
}

DataType Problem::compute_type() const {
  DataType common = DataType::F32;
  for (const TensorInfo& tensor : tensors) {
    common = tensor.present && !is_integer(tensor.type) ? common_type(common, tensor.type) : common;
  }
  return common;
}

bool Problem::is_linear() const {
  return std::all_of(tensors.begin(), tensors.end(), [](const TensorInfo& tensor) {
    return tensor.op == Operator::Identity || tensor.conjugate();
  });
}

Modes Problem::output_modes() const { return in_memory_order(joined(joined(m, n), batch), kD); }

int64_t Problem::output_count() const {
  return total_extent(m) * total_extent(n) * total_extent(batch);
}

Modes joined(Modes first, const Modes& second) {
  first.append(second.begin(), second.end());
  return first;
}

int64_t total_extent(const Modes& modes) {
  int64_t total = 1;
  for (const Mode& mode : modes) {
    total *= mode.extent;
  }
  return total;
}

Modes in_memory_order(Modes modes, Tensor tensor) {
  sort_few(modes, [&](const Mode& mode) { return stride_rank(mode, tensor); });
  return modes;
}

int64_t least_stride(const Modes& modes, Tensor tensor) {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const Mode& mode : modes) {
    least = std::min(least, stride_rank(mode, tensor));
  }
  return least;
}

double tensor_bytes(const Problem& problem, Tensor tensor) {
  double bytes = problem.bytes_per_element(tensor);
  problem.for_each_mode([&](const Mode& mode) {
    bytes *= mode.stride[tensor] != 0 ? static_cast<double>(mode.extent) : 1;
  });
  return bytes;
}

std::string label_text(std::int32_t label) {
  const bool letter = (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
  return letter ? concat('\'', static_cast<char>(label), '\'') : std::to_string(label);
}

}  // namespace einloom::detail
