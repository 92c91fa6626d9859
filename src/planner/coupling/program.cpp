#include "planner/coupling/program.hpp"

#include "planner/common/layout_parts.hpp"

namespace einloom::detail::coupling {
namespace {

using kernels::kMostCoupledFactors;
using kernels::u32;
using Coordinates = std::array<int64_t, Group::kMostModes>;

constexpr double kMostPositions = 1 << 22;

// One product of the sum: its slots from the result's down to the first factor's.
struct Term {
  std::array<u32, kMostCoupledFactors + 1> slots;
  int64_t offset;  // in the constant
};

// The *inner* modes are the constant's and the summed ones. The others number the rows.
class ProgramWriter {
 public:
  ProgramWriter(const Group& group, int constant, kernels::CouplingLayout& layout)
      : group_(group), constant_(group.values[constant]), layout_(layout) {
    inner_ = ~group.values.back().modes | constant_.modes;
    for (int input = 0; input < group.inputs(); ++input) {
      if (input != constant) {
        tensors_.push_back(input);
      }
    }
    // The factors that vary least within a sum are multiplied last, and so least often.
    sort_few(tensors_, [&](int input) {
      return -volume(group.values[input].modes & ~group.values.back().modes);
    });
    layout_.factors = tensors_.size();
    layout_.constant.input = constant;
    layout_.constant.conjugate = constant_.conjugate ? 1 : 0;
    tensors_.push_back(group.result());
  }

  bool write() { return write_rows() && write_slots() && write_ops(); }

 private:
  double volume(const Group::ModeSet& modes) const {
    double product = 1;
    for (std::size_t mode = 0; mode < group_.extents.size(); ++mode) {
      product *= modes[mode] ? static_cast<double>(group_.extents[mode]) : 1;
    }
    return product;
  }

  std::vector<int> inner_modes(const Group::Value& value) const {
    std::vector<int> modes;
    for (const Group::Leg& leg : value.legs) {
      if (inner_[leg.mode]) {
        modes.push_back(leg.mode);
      }
    }
    return modes;
  }

  // The first mode is the fastest. Stops, and returns false, when visit() does.
  template <class Visit>
  bool for_each_position(const std::vector<int>& modes, Coordinates& at, Visit visit) const {
    for (bool has_more = true; has_more;) {
      if (!visit()) {
        return false;
      }
      has_more = std::ranges::any_of(modes, [&](int mode) {
        at[mode] = (at[mode] + 1) % group_.extents[mode];
        return at[mode] != 0;
      });
    }
    return true;
  }

  static int64_t offset_in(const Group::Value& value, const Coordinates& at) {
    int64_t offset = 0;
    for (const auto& [mode, stride] : value.legs) {
      offset += at[mode] * stride;
    }
    return offset;
  }

  bool write_rows() {
    const double rows = volume(~inner_);
    for (const Group::Leg& leg : group_.values.back().legs) {
      if (inner_[leg.mode]) {
        continue;
      }
      if (layout_.mode_count == kernels::kMostCouplingModes || rows > 0x1p30) {
        return false;
      }
      kernels::CouplingMode& mode = layout_.modes[layout_.mode_count++];
      mode.extent = make_divisor(group_.extents[leg.mode]);
      for (std::size_t i = 0; i < tensors_.size(); ++i) {
        mode.stride[i] = group_.values[tensors_[i]].stride(leg.mode) * element_bytes(group_.type);
      }
    }
    layout_.rows = static_cast<u32>(rows);
    return true;
  }

  bool write_slots() {
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      const Group::Value& value = group_.values[tensors_[i]];
      const u32 first = layout_.slots;
      Coordinates at{};
      if (!for_each_position(inner_modes(value), at, [&] {
            const int64_t offset = offset_in(value, at);
            if (layout_.slots == kernels::kMostCouplingSlots || std::abs(offset) > INT32_MAX) {
              return false;
            }
            layout_.slot_offsets[layout_.slots++] = static_cast<int>(offset);
            return true;
          })) {
        return false;
      }
      layout_.tensors[i] = {.origin = value.origin * element_bytes(group_.type),
                            .slots = make_small_divisor(layout_.slots - first),
                            .first_slot = first,
                            .input = static_cast<u32>(tensors_[i]),
                            .conjugate = value.conjugate ? 1U : 0U,
                            .rows_lead = !value.legs.empty() && !inner_[value.legs[0].mode]};
    }
    return true;
  }

  u32 slot_at(std::size_t tensor, const Coordinates& at) const {
    int64_t slot = 0;
    int64_t period = 1;
    for (const Group::Leg& leg : group_.values[tensors_[tensor]].legs) {
      if (inner_[leg.mode]) {
        slot += at[leg.mode] * std::exchange(period, period * group_.extents[leg.mode]);
      }
    }
    return layout_.tensors[tensor].first_slot + static_cast<u32>(slot);
  }

  std::optional<std::vector<Term>> list_terms() const {
    std::vector<int> summed;
    for (int mode = 0; mode < std::ssize(group_.extents); ++mode) {
      if (inner_[mode] && !constant_.modes[mode] && group_.extents[mode] > 1) {
        summed.push_back(mode);
      }
    }
    std::vector<Term> terms;
    Coordinates at{};
    const auto add_terms = [&] {
      const int64_t offset = constant_.origin + offset_in(constant_, at);
      return !constant_.nonzeros->contains(offset) || for_each_position(summed, at, [&] {
        Term& term = terms.emplace_back();
        term.offset = offset;
        for (std::size_t i = 0; i < tensors_.size(); ++i) {
          term.slots[layout_.factors - i] = slot_at(i, at);
        }
        return terms.size() < kernels::kMostCouplingWords && std::abs(offset) <= INT32_MAX;
      });
    };
    if (volume(constant_.modes) > kMostPositions ||
        !for_each_position(inner_modes(constant_), at, add_terms)) {
      return std::nullopt;
    }
    std::ranges::stable_sort(terms, {}, &Term::slots);
    return terms;
  }

  bool write_ops() {
    const std::optional<std::vector<Term>> terms = list_terms();
    if (!terms) {
      return false;
    }
    const u32 factors = layout_.factors;
    std::vector<u32> ops;
    std::vector<u32> offsets;
    auto term = terms->begin();
    for (u32 result = layout_.tensors[factors].first_slot; result < layout_.slots; ++result) {
      for (; term != terms->end() && term->slots[0] == result; ++term) {
        ops.push_back(kernels::coupling_op(0, term->slots[factors], offsets.size()));
        offsets.push_back(static_cast<u32>(term->offset));
        // A level's sum is complete when the next term differs at or above it.
        const auto shared =
            term + 1 == terms->end()
                ? 0
                : std::ranges::mismatch(term->slots, term[1].slots).in1 - term->slots.begin();
        for (u32 level = 1; level < factors && factors - level >= shared; ++level) {
          ops.push_back(kernels::coupling_op(level, term->slots[factors - level], 0));
        }
      }
      ops.push_back(kernels::coupling_op(kernels::kLevelOfResult, result, 0));
    }
    ops.resize(round_up(std::ssize(ops), kernels::kCouplingOpBatch), kernels::kLevelOfNothing);
    if (ops.size() + offsets.size() > kernels::kMostCouplingWords) {
      return false;
    }
    layout_.op_count = ops.size();
    layout_.coefficients = offsets.size();
    std::ranges::copy(offsets, std::ranges::copy(ops, layout_.words).out);
    return true;
  }

  const Group& group_;
  const Group::Value& constant_;
  kernels::CouplingLayout& layout_;
  Group::ModeSet inner_;
  SmallVector<int, kMostCoupledFactors + 1> tensors_;  // by level, and then the result
};

}  // namespace

std::shared_ptr<kernels::CouplingLayout> write_layout(const Group& group) {
  for (int input = 0; input < group.inputs() && group.steps.size() <= kMostCoupledFactors;
       ++input) {
    if (group.values[input].nonzeros) {
      auto layout = std::make_shared<kernels::CouplingLayout>();
      if (ProgramWriter(group, input, *layout).write()) {
        return layout;
      }
    }
  }
  return nullptr;
}

}  // namespace einloom::detail::coupling
