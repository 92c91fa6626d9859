// What the planner hands to the GPU: the launches that together serve every call of one plan.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "einloom/tensor_map.hpp"
#include "launch/kernel_spec.hpp"
#include "problem/call.hpp"

namespace einloom::detail {

// What one of a kernel's four addresses points to. Scratch is the step's own part of the workspace.
enum class Address { A, B, C, D, Scratch, None };

// The kinds of call, as bits. Plans assume aligned pointers, and a factor of 0 leaves inputs
// unread.
enum Calls : unsigned {
  kCallsOfAAlone = 1,  // aligned, and with an alpha of 1
  kOtherAlignedCalls = 2,
  kAlignedCalls = kCallsOfAAlone | kOtherAlignedCalls,
  kUnalignedCalls = 4,
  kCallsWithInputs = kAlignedCalls | kUnalignedCalls,
  kCallsWithoutInputs = 8,
  kAllCalls = kCallsWithInputs | kCallsWithoutInputs,
};

// A kernel's parameters are kernels::Arguments, the tensor maps or the call's further inputs if it
// takes those, and the layout unless it has that as a constant.
struct Launch {
  KernelSpec kernel;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  std::vector<std::uint32_t> layout;
  PerTensor<Address> addresses = {Address::A, Address::B, Address::C, Address::D};
  unsigned serves = kAllCalls;
  unsigned shared_bytes_of_c = 0;  // which a call that does not read C goes without
  // By address. The parameter has a blank for each that is absent.
  std::vector<std::optional<TensorMapBuilder>> tensor_maps = {};
  // For a built-in kernel that can be compiled for a structure: takes the sizes out of its layout.
  void (*clear_sizes)(std::vector<std::uint32_t>& layout) = nullptr;
  bool takes_more_inputs = false;

  unsigned shared_bytes_for(const kernels::Arguments& arguments) const {
    return shared_bytes - (arguments.address[kC] == 0 ? shared_bytes_of_c : 0);
  }
};

// That parameter, with zeros after the call's own.
using MoreAddresses = std::array<const void*, 16>;

inline MoreAddresses more_addresses_of(const Call& call) {
  MoreAddresses addresses{};
  std::ranges::copy(call.more_inputs, addresses.begin());
  return addresses;
}

// One pass over a set of tensors. A call runs those of its launches that serve it, in order.
struct GpuStep {
  std::vector<Launch> launches;
  Binding of_pass;
  PerTensor<std::int64_t> origins;           // in bytes from the pointers
  PerTensor<int> alignments = {1, 1, 1, 1};  // of the origins in an aligned call
  kernels::Condition condition = kernels::Condition::Always;
  Binding of_piece = {};         // applies first
  bool declines_slowly = false;  // it has so many blocks that they take long even to end at once

  bool is_specialized() const;

  // Of a call that both bindings have been applied to.
  Calls kind_of(const Call& call) const;
  kernels::Arguments arguments(const Launch& launch, const Call& call) const;
};

struct GpuProgram {
  std::vector<GpuStep> steps;  // they run one after the other, and so share the workspace
  std::size_t workspace_bytes = 0;
  Algorithm algorithm = Algorithm::Gett;
  std::string kernel;
  std::string arithmetic;
  double predicted_seconds = 0;

  // Of the first launch that has one. It serves all layouts that differ only in their sizes.
  std::optional<KernelSpec> structure_kernel() const;

  // With that kernel in place of its built-in one.
  GpuProgram with_structure_kernel() const;

  // Calls start(step's index, launch's index, arguments) for the call's kernels, in order.
  template <class Start>
  void for_each_launch(const Call& whole, Start start) const {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const GpuStep& step = steps[i];
      const std::optional<Call> of_piece = step.of_piece.apply(whole);
      const std::optional<Call> call = of_piece ? step.of_pass.apply(*of_piece) : std::nullopt;
      if (!call) {
        continue;
      }
      const auto serves = [kind = step.kind_of(*call)](const Launch& launch) {
        return (launch.serves & kind) != 0;
      };
      const auto end = step.launches.end();
      for (auto next = std::find_if(step.launches.begin(), end, serves); next != end;) {
        const std::size_t index = next - step.launches.begin();
        kernels::Arguments arguments = step.arguments(*next, *call);
        arguments.workspace = reinterpret_cast<std::intptr_t>(whole.workspace.data);
        next = std::find_if(next + 1, end, serves);
        if (whole.gauges.empty() || next != end || i + 1 < steps.size()) {
          start(i, index, arguments);
          continue;
        }
        for (const kernels::Gauge& gauge : whole.gauges) {
          arguments.gauge = gauge;
          start(i, index, arguments);
        }
      }
    }
  }
};

}  // namespace einloom::detail
