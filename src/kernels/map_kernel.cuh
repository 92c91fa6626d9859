// Permutations and elementwise operations. A block takes one box: it copies each input to shared
// memory in that input's order, and then computes and writes the results in D's.
#pragma once

#include "box_walk.cuh"
#include "operators.cuh"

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
    copy_box<Engine::Map, 2>(layout, arguments, input, lane_of(layout, layout.walks[input]),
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
         arguments.scalars.alpha_im == 0;
}

template <class Value>
EINLOOM_DEVICE void write_results(const BoxLayout& layout, const Arguments& arguments,
                                  const Place& start) {
  const Scalars& scalars = arguments.scalars;
  const Value factors[] = {factor_as<Value>(scalars.alpha_re, scalars.alpha_im),
                           factor_as<Value>(scalars.b_factor_re, scalars.b_factor_im),
                           factor_as<Value>(scalars.beta_re, scalars.beta_im)};
  for_each_inside(layout, layout.walks[kD].rounds, start, [&](const Place& place) {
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
    write_element(layout.tensors[kD].type, place.global[0], value);
  });
}

template <Variant V>
EINLOOM_DEVICE void run_map_kernel(const BoxLayout& layout, const Arguments& arguments) {
  const Corner corner = tile_corner(layout, arguments, ptx::block_index());
  ptx::wait_for_earlier_kernels();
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
  if (!has_lane(walk)) {
    return;
  }
  if (!is_plain_copy(layout, arguments)) {
    write_results<Element<V.d>>(layout, arguments, recomputed(start));
    return;
  }
  with_width<2>(bytes_of(layout.tensors[kD].type), [&](auto width) {
    for_each_inside<true>(layout, walk.rounds, start, [](const Place& place) {
      ptx::store_global(place.global[0],
                        shared_at<Bits<decltype(width)::kValue>>(place.shared[kA]));
    });
  });
}

}  // namespace einloom::kernels
