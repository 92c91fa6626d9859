// Permutations and elementwise operations. A block takes one box: it copies each input to shared
// memory in that input's order, and then computes and writes the results in D's.
#pragma once

#include "kernels/box/box_walk.cuh"
#include "kernels/common/operators.cuh"

namespace einloom::kernels {

EINLOOM_DEVICE bool is_read(const BoxLayout& layout, const Arguments& arguments, u32 input) {
  return layout.tensors[input].copy_bytes != 0 && arguments.address[input] != 0;
}

EINLOOM_DEVICE void copy_input(const BoxLayout& layout, const Arguments& arguments,
                               const Corner& corner, u32 input) {
  // An index that is not a constant would put the corner on the stack.
  const auto own = [&](const auto& values) {
    return input == kA ? values[kA] : (input == kB ? values[kB] : values[kC]);
  };
  if (is_read(layout, arguments, input)) {
    copy_box<BoxKernel::Map, 2>(layout, arguments, input, lane_of(layout, layout.walks[input]),
                                own(corner.address), own(corner.edge), 0);
  }
}

// Then bits are moved as they are, the payload of a NaN too.
EINLOOM_DEVICE bool is_plain_copy(const BoxLayout& layout, const Arguments& arguments) {
  const BoxTensor& a = layout.tensors[kA];
  return a.type == layout.tensors[kD].type && a.op == Operator::Identity &&
         layout.with_b == Operator::Add && layout.with_c == Operator::Add &&
         is_read(layout, arguments, kA) && !is_read(layout, arguments, kB) &&
         !is_read(layout, arguments, kC) && arguments.scalars.alpha_re == 1 &&
         arguments.scalars.alpha_im == 0 &&
         (layout.may_be_gauged == 0 || arguments.gauge.role == GaugeRole::None);
}

template <class Value>
EINLOOM_DEVICE Value result_at(const BoxLayout& layout, const Arguments& arguments,
                               const Value (&factors)[3], const Place& place) {
  const auto term = [&](u32 input) {
    const BoxTensor& tensor = layout.tensors[input];
    const auto read = [&]<class T>(T) { return shared_at<T>(place.shared[input]); };
    return multiply(read_element<Value, false>(tensor.type, tensor.op, read), factors[input]);
  };
  Value value = is_read(layout, arguments, kA) ? term(kA) : factors[kA];
  const auto include = [&](u32 input, Operator op) {
    if (is_read(layout, arguments, input)) {
      value = combine(op, value, term(input));
    } else if (op != Operator::Add) {
      value = combine(op, value, Value{});
    }
  };
  include(kB, layout.with_b);
  include(kC, layout.with_c);
  return value;
}

// Stores the 16 bits that bits_at(place) gives for each element.
template <class Function>
EINLOOM_DEVICE void store_vectors(const BoxLayout& layout, const Arguments& arguments,
                                  const Place& start, Function bits_at) {
  const Rounds& rounds = layout.walks[kD].rounds;
  const u32 bytes = 2 * layout.store_vector;
  if ((arguments.address[kD] & (bytes - 1)) != 0) {
    EINLOOM_NO_UNROLL
    for (u32 i = 0; i < layout.store_vector; ++i) {
      for_each_inside(
          layout, rounds, recomputed(start) + layout.next_element * i,
          [&](const Place& place) { ptx::store_global(place.global[0], bits_at(place)); });
    }
    return;
  }
  with_width<4>(bytes, [&](auto width) {
    constexpr u32 kBytes = decltype(width)::kValue;
    for_each_inside(layout, rounds, start, [&](const Place& place) {
      Vector<u32, kBytes / 4> pairs;
      EINLOOM_UNROLL
      for (u32 i = 0; i < kBytes / 4; ++i) {
        const Place first = place + layout.next_element * (2 * i);
        pairs.values[i] = bits_at(first) | u32{bits_at(first + layout.next_element)} << 16;
      }
      static_assert(sizeof(Bits<kBytes>) == sizeof(pairs));
      ptx::store_global(place.global[0], __builtin_bit_cast(Bits<kBytes>, pairs));
    });
  });
}

template <class Value, bool StoresVectors>
EINLOOM_DEVICE void write_results(const BoxLayout& layout, const Arguments& arguments,
                                  const Place& start, Meter& meter) {
  const Scalars& scalars = arguments.scalars;
  const Value factors[] = {alpha_as<Value>(arguments, layout.may_be_gauged != 0),
                           factor_as<Value>(scalars.b_factor_re, scalars.b_factor_im),
                           factor_as<Value>(scalars.beta_re, scalars.beta_im)};
  const ElementType type = layout.tensors[kD].type;
  const auto measured_at = [&](const Place& place) {
    const Value value = result_at(layout, arguments, factors, place);
    if constexpr (kMayBeGauged<Value>) {
      meter.add(value);
    }
    return value;
  };
  if (StoresVectors && layout.store_vector > 1) {
    store_vectors(layout, arguments, start, [&](const Place& place) {
      const Value value = measured_at(place);
      return type == ElementType::F16 ? __builtin_bit_cast(u16, narrow<Half>(value))
                                      : __builtin_bit_cast(u16, narrow<BFloat>(value));
    });
    return;
  }
  for_each_inside(layout, layout.walks[kD].rounds, start, [&](const Place& place) {
    write_element(type, place.global[0], measured_at(place));
  });
}

template <bool StoresVectors, class Bytes>
EINLOOM_DEVICE void write_copies(const BoxLayout& layout, const Arguments& arguments,
                                 const Place& start, Bytes element_bytes) {
  if (StoresVectors && layout.store_vector > 1) {
    store_vectors(layout, arguments, start,
                  [](const Place& place) { return shared_at<u16>(place.shared[kA]); });
    return;
  }
  with_width<2>(element_bytes, [&](auto width) {
    for_each_inside<true>(layout, layout.walks[kD].rounds, start, [](const Place& place) {
      ptx::store_global(place.global[0],
                        shared_at<Bits<decltype(width)::kValue>>(place.shared[kA]));
    });
  });
}

// The map kernel cut down to plain copies, so that more blocks fit and each starts sooner. A JIT
// kernel needs no such help.
template <u32 Bytes>
EINLOOM_DEVICE void run_copy_kernel(const BoxLayout& layout, const Arguments& arguments) {
  const Corner corner = tile_corner(layout, arguments, ptx::block_index());
  const Place lane = lane_of(layout, layout.walks[kA]);
  ptx::wait_for_earlier_kernels();
  copy_box<BoxKernel::Copy, Bytes>(layout, arguments, kA, lane, corner.address[kA], corner.edge[kA],
                                   0);
  const Walk& walk = layout.walks[kD];
  const Place start =
      lane_of(layout, walk) + Place{{corner.address[kD], 0},
                                    {offset_of(layout.tensors[kA], corner.address[kA]), 0, 0},
                                    corner.edge[kD]};
  ptx::wait_for_copies();
  ptx::sync_block();
  if (has_lane(walk)) {
    write_copies<Bytes == 2>(layout, arguments, start, Constant<Bytes>{});
  }
}

template <BoxVariant V, bool StoresVectors = kSpecialized>
EINLOOM_DEVICE void run_map_kernel(const BoxLayout& layout, const Arguments& arguments) {
  const Corner corner = tile_corner(layout, arguments, ptx::block_index());
  const bool is_gauged = V.computed == ElementType::F32 && layout.may_be_gauged != 0;
  ptx::wait_for_earlier_kernels();
  if (is_gauged && declines_to_repeat(arguments.gauge)) {
    return;
  }
  if constexpr (kSpecialized) {
    // Spelled out: the compiler finds the loop too large to unroll before it has folded the layout.
    copy_input(layout, arguments, corner, kA);
    copy_input(layout, arguments, corner, kB);
    copy_input(layout, arguments, corner, kC);
  } else {
    EINLOOM_NO_UNROLL
    for (u32 input = kA; input < kD; ++input) {
      copy_input(layout, arguments, corner, input);
    }
  }
  const Walk& walk = layout.walks[kD];
  const auto offset = [&](u32 input) {
    return offset_of(layout.tensors[input], corner.address[input]);
  };
  const Place start =
      lane_of(layout, walk) +
      Place{{corner.address[kD], 0}, {offset(kA), offset(kB), offset(kC)}, corner.edge[kD]};
  ptx::wait_for_copies();
  ptx::sync_block();
  Meter meter;
  if (has_lane(walk)) {
    if (is_plain_copy(layout, arguments)) {
      write_copies<StoresVectors>(layout, arguments, start, bytes_of(layout.tensors[kD].type));
    } else {
      write_results<Element<V.computed>, StoresVectors>(layout, arguments, recomputed(start),
                                                        meter);
    }
  }
  if (is_gauged && arguments.gauge.role == GaugeRole::Measure) {
    meter.report(arguments.gauge);
  }
}

}  // namespace einloom::kernels
