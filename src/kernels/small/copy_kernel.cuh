// Small permutations and additions, with a thread for each element.
#pragma once

#include "kernels/common/operators.cuh"
#include "kernels/small/slots.cuh"

namespace einloom::kernels {

template <ElementType Computed>
EINLOOM_DEVICE void run_small_copy(const SmallLayout& layout, const Arguments& arguments) {
  using Value = Element<Computed>;
  const u32 index = ptx::block_index() * layout.block_slots + ptx::thread_index();
  const Slot slot = slot_at(layout, index);
  const Scalars& scalars = arguments.scalars;
  const auto is_read = [&](u32 input) { return arguments.address[input] != 0; };
  const auto address = [&](u32 tensor) { return arguments.address[tensor] + slot.offsets[tensor]; };
  const auto term = [&](u32 input, Value factor) {
    const auto read = [&]<class T>(T) { return ptx::load_global<T>(address(input)); };
    const Operator op = layout.conjugate[input] != 0 ? Operator::Conjugate : Operator::Identity;
    return multiply(read_element<Value, true>(layout.types[input], op, read), factor);
  };
  // Then bits are moved as they are, the payload of a NaN too.
  const bool is_plain = layout.types[kA] == layout.types[kD] && layout.conjugate[kA] == 0 &&
                        is_read(kA) && !is_read(kC) && scalars.alpha_re == 1 &&
                        scalars.alpha_im == 0 && arguments.gauge.role == GaugeRole::None;
  ptx::wait_for_earlier_kernels();
  if (kMayBeGauged<Value> && declines_to_repeat(arguments.gauge)) {
    return;
  }
  Meter meter;
  if (index < layout.slots && is_plain) {
    with_width<2>(bytes_of(layout.types[kD]), [&](auto width) {
      ptx::store_global(address(kD), ptx::load_global<Bits<decltype(width)::kValue>>(address(kA)));
    });
  } else if (index < layout.slots) {
    const auto alpha = alpha_as<Value>(arguments, true);
    Value value = is_read(kA) ? term(kA, alpha) : alpha;
    if (is_read(kC)) {
      value = add(value, term(kC, factor_as<Value>(scalars.beta_re, scalars.beta_im)));
    }
    if constexpr (kMayBeGauged<Value>) {
      meter.add(value);
    }
    write_element(layout.types[kD], address(kD), value);
  }
  if (kMayBeGauged<Value> && arguments.gauge.role == GaugeRole::Measure) {
    meter.report(arguments.gauge);
  }
}

}  // namespace einloom::kernels
