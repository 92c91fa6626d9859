// Contractions with little reuse, and reductions. A block takes one box of D and steps through the
// boxes of the summed modes. Each thread keeps rows x columns sums, and adds its terms to them one
// by one. Where D's box is small, threads also share out the summed modes, and a tree then folds
// their sums.
#pragma once

#include "box_walk.cuh"
#include "operators.cuh"

namespace einloom::kernels {

template <Variant V>
class StreamKernel {
 public:
  EINLOOM_DEVICE StreamKernel(const BoxLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments) {}

  EINLOOM_DEVICE void run() const {
    u32 tile = ptx::block_index();
    u32 split = 0;
    if (layout_.split_bytes != 0) {
      const Division<u64> division = divide(tile, layout_.tiles, false);
      tile = static_cast<u32>(division.remainder);
      split = static_cast<u32>(division.quotient);
    }
    Corner corner = tile_corner(layout_, arguments_, tile);
    corner.address[kD] += layout_.split_bytes * split;
    ptx::wait_for_earlier_kernels();
    if (arguments_.address[kA] != 0) {
      sum_steps(corner, split * layout_.steps_per_split);
      fold_planes();
    }
    write_output(corner);
  }

 private:
  using Sum = Element<V.d>;
  static constexpr u32 kRows = V.shape.fragments_m;
  static constexpr u32 kColumns = V.shape.fragments_n;
  // Not a member: the compiler would see that the layout is a constant only after it has unrolled
  // every loop over the sums, and take five times as long.
  using Sums = Sum[kRows][kColumns];
  // A kernel for given input types knows no operator but conjugation.
  static constexpr bool kLinear = V.a != ElementType::Any;

  EINLOOM_DEVICE bool has_b() const { return layout_.tensors[kB].copy_bytes != 0; }
  EINLOOM_DEVICE ElementType type_of(u32 input) const {
    return kLinear ? (input == kA ? V.a : V.b) : layout_.tensors[input].type;
  }

  EINLOOM_DEVICE Corner step_corner(const Corner& tile, u32 step) const {
    return moved(layout_, tile, layout_.tile_modes, layout_.step_modes, step);
  }

  // Copies run ahead of the products by all stages but one.
  EINLOOM_DEVICE void sum_steps(const Corner& tile, u32 first_step) const {
    constexpr u32 kAhead = kBoxStages - 1;
    const u32 left = layout_.steps - first_step;
    const u32 steps = layout_.steps_per_split == 1 || layout_.steps_per_split < left
                          ? layout_.steps_per_split
                          : left;
    const Place lane_a = lane_of(layout_, layout_.walks[kA]);
    const Place lane_b = lane_of(layout_, layout_.walks[kB]);
    const Place lane = lane_of(layout_, layout_.walks[kProducts]);
    const auto copy = [&](u32 step) {
      const Corner corner = step_corner(tile, first_step + step);
      const u32 stage = step % kBoxStages * layout_.stage_bytes;
      copy_box<Engine::Stream>(layout_, arguments_, kA, lane_a, corner.address[kA], corner.edge[kA],
                               stage);
      if (has_b()) {
        copy_box<Engine::Stream>(layout_, arguments_, kB, lane_b, corner.address[kB],
                                 corner.edge[kB], stage);
      }
    };
    Sums sums = {};
    const auto add = [&](u32 step) {
      const u32 stage = step % kBoxStages * layout_.stage_bytes;
      const Corner corner = step_corner(tile, first_step + step);
      const auto offset = [&](u32 input) {
        return stage + offset_of(layout_.tensors[input], corner.address[input]);
      };
      const Place start{{}, {offset(kA), offset(kB), layout_.sums_offset}, corner.edge[kProducts]};
      add_box(lane + start, step == 0, step + 1 == steps, sums);
    };
    if (kSpecialized && layout_.steps_per_split == 1) {
      copy(0);
      ptx::wait_for_copies();
      ptx::sync_block();
      add(0);
    } else {
      EINLOOM_NO_UNROLL
      for (u32 turn = 0; turn < steps + kAhead; ++turn) {
        if (turn >= kAhead) {
          ptx::wait_for_copy_groups<kAhead - 1>();
          ptx::sync_block();
        }
        if (turn < steps) {
          copy(turn);
        }
        ptx::close_copy_group();
        if (turn >= kAhead) {
          add(turn - kAhead);
        }
      }
    }
    ptx::sync_block();
  }

  // With one pass the sums stay in registers. With several they rest in shared memory between
  // steps.
  EINLOOM_DEVICE void add_box(const Place& start, bool first, bool last, Sums& sums) const {
    const Walk& walk = layout_.walks[kProducts];
    if (!has_lane(walk)) {
      return;
    }
    const Rounds& passes = walk.rounds;
    const bool one_pass = passes.outer.total * passes.inner.count.value == 1;
    EINLOOM_NO_UNROLL
    for (u32 outer = 0; outer < passes.outer.total; ++outer) {
      Place place = start + place_of(layout_, passes.outer, outer);
      EINLOOM_NO_UNROLL
      for (u32 inner = 0; inner < passes.inner.count.value;
           ++inner, place = place + passes.inner.step) {
        if (!is_inside(place, passes)) {
          continue;
        }
        if (first || !one_pass) {
          for_each_sum(place, sums, [&](Sum& sum, const Place& own) {
            sum = !first && is_inside(own, passes) ? shared_at<Sum>(own.shared[2])
                                                   : identity_of<Sum>(layout_.with_b);
          });
        }
        add_terms(place, sums);
        if (last || !one_pass) {
          for_each_sum(place, sums, [&](Sum sum, const Place& own) {
            if (is_inside(own, passes)) {
              shared_at<Sum>(own.shared[2]) = sum;
            }
          });
        }
      }
    }
  }

  template <class Function>
  EINLOOM_DEVICE void for_each_sum(const Place& place, Sums& sums, Function function) const {
    EINLOOM_UNROLL
    for (u32 i = 0; i < kRows; ++i) {
      EINLOOM_UNROLL
      for (u32 j = 0; j < kColumns; ++j) {
        function(sums[i][j], place + layout_.rows[i] + layout_.columns[j]);
      }
    }
  }

  template <u32 Input>
  EINLOOM_DEVICE Sum read(u32 offset) const {
    const Operator op = layout_.tensors[Input].op;
    if constexpr (kLinear) {
      return widen<Sum>(conjugate_if(op == Operator::Conjugate,
                                     shared_at<Element<Input == kA ? V.a : V.b>>(offset)));
    } else {
      return read_element<Sum, false>(type_of(Input), op,
                                      [&]<class T>(T) { return shared_at<T>(offset); });
    }
  }

  // Reads are not guarded, so that they can be issued early; the buffers are large enough for that.
  EINLOOM_DEVICE void add_terms(const Place& start, Sums& sums) const {
    const Rounds& depth = layout_.depth;
    if (kColumns == 1 && !has_b()) {
      // Sums get a loop of their own, in which a built-in kernel need not test the operator.
      if (layout_.with_b == Operator::Add) {
        reduce_terms(Operator::Add, start, sums);
      } else {
        reduce_terms(layout_.with_b, start, sums);
      }
      return;
    }
    for_each_round<kLinear && kRows == 1>(layout_, depth, start, [&](const Place& place) {
      Sum a[kRows];
      Sum b[kColumns];
      EINLOOM_UNROLL
      for (u32 i = 0; i < kRows; ++i) {
        a[i] = read<kA>(place.shared[kA] + layout_.rows[i].shared[kA]);
      }
      EINLOOM_UNROLL
      for (u32 j = 0; j < kColumns; ++j) {
        b[j] = read<kB>(place.shared[kB] + layout_.columns[j].shared[kB]);
      }
      if (is_inside(place, depth)) {
        EINLOOM_UNROLL
        for (u32 i = 0; i < kRows * kColumns; ++i) {
          Sum& sum = sums[i / kColumns][i % kColumns];
          sum = add_product(a[i / kColumns], b[i % kColumns], sum);
        }
      }
    });
  }

  EINLOOM_DEVICE void reduce_terms(Operator op, const Place& start, Sums& sums) const {
    for_each_round<kLinear>(layout_, layout_.depth, start, [&](const Place& place) {
      EINLOOM_UNROLL
      for (u32 i = 0; i < kRows; ++i) {
        const Sum sum =
            combine(op, sums[i][0], read<kA>(place.shared[kA] + layout_.rows[i].shared[kA]));
        sums[i][0] = is_inside(place, layout_.depth) ? sum : sums[i][0];
      }
    });
  }

  EINLOOM_DEVICE Sum add_product(Sum a, Sum b, Sum sum) const {
    if constexpr (kIsComplex<Sum>) {
      if (!is_complex(type_of(kA))) {
        return multiply_add(b, a.re, sum);
      }
      if (!is_complex(type_of(kB))) {
        return multiply_add(a, b.re, sum);
      }
    }
    return multiply_add(a, b, sum);
  }

  // Each level adds to plane p the planes p + kept, p + 2 * kept and so on, until one is left.
  EINLOOM_DEVICE void fold_planes() const {
    constexpr u32 kRadix = 8;
    EINLOOM_UNROLL_LAYOUT
    for (u32 planes = layout_.planes; planes > 1; planes = (planes + kRadix - 1) / kRadix) {
      const u32 kept_bytes = (planes + kRadix - 1) / kRadix * layout_.plane_bytes;
      EINLOOM_NO_UNROLL
      for (u32 at = ptx::thread_index() * sizeof(Sum); at < kept_bytes;
           at += ptx::thread_count() * sizeof(Sum)) {
        Sum sum = shared_at<Sum>(layout_.sums_offset + at);
        EINLOOM_UNROLL
        for (u32 i = 1; i < kRadix; ++i) {
          if (const u32 other = at + i * kept_bytes; other < planes * layout_.plane_bytes) {
            sum = combine(layout_.with_b, sum, shared_at<Sum>(layout_.sums_offset + other));
          }
        }
        shared_at<Sum>(layout_.sums_offset + at) = sum;
      }
      ptx::sync_block();
    }
  }

  EINLOOM_DEVICE void write_output(const Corner& corner) const {
    const Walk& walk = layout_.walks[kD];
    if (!has_lane(walk)) {
      return;
    }
    const Scalars& scalars = arguments_.scalars;
    const Scaling<Sum> scaling(scalars);
    const Place start = lane_of(layout_, walk) + Place{{corner.address[kD], corner.address[kC]},
                                                       {layout_.sums_offset, 0, 0},
                                                       corner.edge[kD]};
    const ElementType type = layout_.tensors[kD].type;
    const bool summed = arguments_.address[kA] != 0;
    if (summed && !scaling.reads_c()) {
      for_each_inside(layout_, walk.rounds, start, [&](const Place& place) {
        write_element(type, place.global[0], scaling.scale(shared_at<Sum>(place.shared[0])));
      });
      return;
    }
    const bool no_term = scalars.alpha_re == 0 && scalars.alpha_im == 0;
    const Sum empty = no_term ? Sum{} : identity_of<Sum>(layout_.with_b);
    for_each_inside(layout_, walk.rounds, recomputed(start), [&](const Place& place) {
      Sum value = scaling.scale(summed ? shared_at<Sum>(place.shared[0]) : empty);
      if (scaling.reads_c()) {
        const auto load = [&]<class T>(T) { return ptx::load_global<T>(place.global[1]); };
        value =
            scaling.add_c(read_element<Sum, kLinear>(type, layout_.tensors[kC].op, load), value);
      }
      write_element(type, place.global[0], value);
    });
  }

  const BoxLayout& layout_;
  const Arguments& arguments_;
};

}  // namespace einloom::kernels
