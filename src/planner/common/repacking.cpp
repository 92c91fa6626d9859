#include "planner/common/repacking.hpp"

#include <algorithm>

#include "launch/device_model.hpp"

namespace einloom::detail {
namespace {

using Role = Binding::Role;

constexpr int64_t kCopyAlignment = 256;

class Repacker {
 public:
  Repacker(const Problem& problem, const Copied& copied)
      : problem_(problem),
        copied_(copied),
        formula_(problem.formula),
        tensors_(problem.tensors),
        batch_(problem.batch) {
    // A copy takes the order of whichever tensor stays in place and shares the modes.
    const Tensor larger = tensor_bytes(problem, kA) >= tensor_bytes(problem, kB) ? kA : kB;
    depth_ = problem.depth_along(copied[kA] == copied[kB] ? larger : (copied[kA] ? kB : kA));
    for (const Tensor input : {kA, kB}) {
      free_[input] = in_memory_order(problem.free_modes(input), copied[input] ? kD : input);
    }
  }

  Repacking run() {
    const int64_t padded_depth = pad_depth();
    for (const Tensor input : {kA, kB}) {
      if (copied_[input]) {
        copy_input(input, padded_depth);
      }
    }
    if (copied_[kD]) {
      copy_output();
    }
    if (padded_depth != 0) {
      depth_ = {{padded_depth, {1, 1, 0, 0}}};
    }
    binding_.scratch_offset = bytes_;
    const Modes modes = joined(joined(free_[kA], free_[kB]), joined(depth_, batch_));
    return {std::move(before_), {{formula_, tensors_, modes}, binding_}, std::move(after_), bytes_};
  }

 private:
  // Zeros after both inputs' rows make an odd depth fit for vectors and TMA. 0 if there are none.
  int64_t pad_depth() const {
    const int64_t length = total_extent(depth_);
    const int64_t unit =
        kSectorBytes / std::min(problem_.bytes_per_element(kA), problem_.bytes_per_element(kB));
    const bool shared = std::all_of(depth_.begin(), depth_.end(), [](const Mode& mode) {
      return mode.stride[kA] != 0 && mode.stride[kB] != 0;
    });
    const bool pads = copied_[kA] && copied_[kB] && shared && length % unit != 0 &&
                      length >= (is_16_bit(problem_.type(kA)) ? 12 : 64);
    return pads ? round_up(length, unit) : 0;
  }

  void reserve(Tensor tensor, int64_t elements) {
    binding_.workspace_offsets[tensor] = bytes_;
    tensors_[tensor].origin = 0;
    bytes_ += round_up(elements * element_bytes(tensors_[tensor].type), kCopyAlignment);
  }

  void copy_input(Tensor input, int64_t padded_depth) {
    Modes copy;
    int64_t stride = 1;
    const auto pack = [&](Modes& modes) {
      for (Mode& mode : modes) {
        if (mode.stride[input] != 0) {
          copy.push_back({mode.extent, {mode.stride[input], 0, 0, stride}});
          mode.stride[input] = stride;
          stride *= mode.extent;
        }
      }
    };
    const int64_t length = total_extent(depth_);
    if (padded_depth != 0 || length * problem_.bytes_per_element(input) >= 128 ||
        length >= total_extent(free_[input])) {
      pack(depth_);
      stride = std::max(stride, padded_depth);
      pack(free_[input]);
    } else {
      pack(free_[input]);
      pack(depth_);
    }
    pack(batch_);

    const TensorInfo source{true, problem_.type(input), Operator::Identity, tensors_[input].origin};
    TensorInfo target{true, source.type};
    Binding binding{.role = Role::Intermediate, .source_of_a = input};
    binding.workspace_offsets[kD] = bytes_;
    reserve(input, stride);
    before_.push_back({{{Kind::Map}, {{source, {}, {}, target}}, copy}, binding});
    if (padded_depth != 0) {
      target.origin = length;
      binding.role = Role::Fill;
      const Modes zeros = {{padded_depth - length, {0, 0, 0, 1}},
                           {stride / padded_depth, {0, 0, 0, padded_depth}}};
      before_.push_back({{{Kind::Map}, {{{}, {}, {}, target}}, zeros}, binding});
    }
  }

  // Alpha and C come in with the last pass. A 16-bit result waits for it in FP32, to be rounded
  // once.
  void copy_output() {
    const bool rows_first = least_stride(free_[kA], kD) < least_stride(free_[kB], kD);
    Modes copy;
    int64_t stride = 1;
    for (Modes* modes : {&free_[rows_first ? kA : kB], &free_[rows_first ? kB : kA], &batch_}) {
      for (Mode& mode : *modes) {
        copy.push_back({mode.extent, {stride, 0, mode.stride[kC], mode.stride[kD]}});
        mode.stride[kC] = mode.stride[kD] = stride;
        stride *= mode.extent;
      }
    }
    const TensorInfo packed{true, common_type(problem_.type(kD), DataType::F32)};
    Binding binding;
    binding.workspace_offsets[kA] = bytes_;
    after_.push_back({{{.kind = Kind::Map,
                        .seldom_reads_c = true,
                        .is_gauged = std::exchange(formula_.is_gauged, false)},
                       {{packed, {}, tensors_[kC], tensors_[kD]}},
                       copy},
                      binding});
    tensors_[kC] = tensors_[kD] = packed;
    binding_.role = Role::Intermediate;
    reserve(kD, stride);
  }

  const Problem& problem_;
  Copied copied_;
  Formula formula_;
  PerTensor<TensorInfo> tensors_;
  std::array<Modes, 2> free_;
  Modes depth_;
  Modes batch_;
  Binding binding_;
  std::vector<Piece> before_;
  std::vector<Piece> after_;
  std::size_t bytes_ = 0;
};

}  // namespace

Repacking repack(const Problem& problem, const Copied& copied) {
  return Repacker(problem, copied).run();
}

}  // namespace einloom::detail
