// Contractions with little reuse, and reductions. A block takes one box of D and steps through the
// boxes of the summed modes. Each thread keeps rows x columns sums, and adds its terms to them one
// by one. Where D's box is small, threads also share out the summed modes, and a tree then folds
// their sums.
#pragma once

#include "kernels/box/box_sequence.cuh"
#include "kernels/common/operators.cuh"

namespace einloom::kernels {

// The tests choose `Persistent` freely, to run both ways on the host.
template <BoxVariant V, bool Persistent = !kSpecialized>
class StreamKernel {
 public:
  EINLOOM_DEVICE StreamKernel(const BoxLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments) {}

  // Copies run ahead of the products by all stages but one.
  EINLOOM_DEVICE void run() const {
    const BoxSequence<Persistent> boxes(layout_, arguments_);
    const Place lane_a = lane_of(layout_, layout_.walks[kA]);
    const Place lane_b = lane_of(layout_, layout_.walks[kB]);
    const Place lane = lane_of(layout_, layout_.walks[kProducts]);
    const auto copy = [&](u32 turn, u32 stage) {
      const Corner corner = boxes.corner(turn);
      copy_box<BoxKernel::Stream, least_bytes(V.a)>(layout_, arguments_, kA, lane_a,
                                                    corner.address[kA], corner.edge[kA], stage);
      if (has_b()) {
        copy_box<BoxKernel::Stream, least_bytes(V.b)>(layout_, arguments_, kB, lane_b,
                                                      corner.address[kB], corner.edge[kB], stage);
      }
    };
    Sums sums = {};
    const auto add = [&](u32 turn, u32 stage, u32 step) {
      const Corner corner = boxes.corner(turn);
      const auto offset = [&](u32 input) {
        return stage + offset_of(layout_.tensors[input], corner.address[input]);
      };
      const Place start{{}, {offset(kA), offset(kB), layout_.sums_offset}, corner.edge[kProducts]};
      add_box(lane + start, step == 0, step + 1 == boxes.steps(), sums);
    };
    GaugeShifts shifts{};
    const auto finish = [&](const Corner& corner, const Place& output_lane) {
      if (summed()) {
        ptx::sync_block();
        fold_planes();
      }
      Meter meter;
      write_output(corner, output_lane, scaling_with(shifts), meter);
      if (is_gauged() && arguments_.gauge.role == GaugeRole::Measure) {
        meter.report(arguments_.gauge);
      }
    };
    ptx::wait_for_earlier_kernels();
    if (is_gauged() && declines_to_repeat(arguments_.gauge)) {
      return;
    }
    if (kLoadsShiftsFirst && is_gauged()) {
      shifts = load_shifts(arguments_.gauge);
    }

    if constexpr (Persistent) {
      const Place output_lane = lane_of(layout_, layout_.walks[kD]);
      u32 step = 0;
      run_pipeline(boxes, copy, [&](u32 turn, u32 stage) {
        if (summed()) {
          add(turn, stage, step);
        }
        if (++step == boxes.steps()) {
          step = 0;
          finish(boxes.corner(turn), output_lane);
        }
      });
    } else {
      if (summed()) {
        with_flag(EINLOOM_LAYOUT_FIELD(layout_, stages == 1), [&](auto single) {
          if constexpr (decltype(single)::kValue != 0) {
            copy(0, 0);
            ptx::wait_for_copies();
            ptx::sync_block();
            add(0, 0, 0);
          } else {
            run_pipeline(boxes, copy, [&](u32 turn, u32 stage) { add(turn, stage, turn); });
          }
        });
      }
      finish(boxes.first_tile(), lane_of(layout_, layout_.walks[kD]));
    }
  }

 private:
  using Sum = Element<V.computed>;
  static constexpr u32 kRows = V.rows;
  static constexpr u32 kColumns = V.columns;
  // Not a member: the compiler would see that the layout is a constant only after it has unrolled
  // every loop over the sums, and take five times as long.
  using Sums = Sum[kRows][kColumns];
  // A kernel for given input types knows no operator but conjugation.
  static constexpr bool kLinear = V.a != ElementType::Any;

  static constexpr bool kGauged = kMayBeGauged<Sum> && V.a != ElementType::BF16;
  // Later they would wait behind the copies. A built-in kernel has no registers to spare.
  static constexpr bool kLoadsShiftsFirst = kGauged && kSpecialized;
  using Factors = Scaling<Sum, kGauged>;

  static constexpr u32 least_bytes(ElementType type) { return kLinear ? bytes_of(type) : 2; }

  EINLOOM_DEVICE bool has_b() const { return kColumns > 1 || layout_.tensors[kB].copy_bytes != 0; }
  EINLOOM_DEVICE ElementType type_of(u32 input) const {
    return kLinear ? (input == kA ? V.a : V.b) : layout_.tensors[input].type;
  }

  EINLOOM_DEVICE bool is_gauged() const { return kGauged && layout_.may_be_gauged != 0; }

  EINLOOM_DEVICE Factors scaling_with(GaugeShifts shifts) const {
    if constexpr (kLoadsShiftsFirst) {
      if (is_gauged()) {
        return {arguments_.scalars, shifted_alpha(arguments_, shifts)};
      }
    }
    return Factors(arguments_, is_gauged());
  }

  EINLOOM_DEVICE bool summed() const { return arguments_.address[kA] != 0; }

  // Calls copy(turn, stage) and, once its data has landed, use(turn, stage).
  template <class Copy, class Use>
  EINLOOM_DEVICE void run_pipeline(const BoxSequence<Persistent>& boxes, Copy copy, Use use) const {
    const u32 ahead = layout_.stages > 2 ? 2 : 1;
    const u32 last_stage = ahead * layout_.stage_bytes;
    u32 stage = 0;
    EINLOOM_NO_UNROLL
    for (u32 turn = 0; turn < boxes.turns() + ahead; ++turn) {
      boxes.prepare(turn);
      if (ahead == 2) {
        ptx::wait_for_copy_groups<1>();
      } else {
        ptx::wait_for_copy_groups<0>();
      }
      ptx::sync_block();
      if (turn < boxes.turns() && summed()) {
        copy(turn, stage);
      }
      ptx::close_copy_group();
      stage = stage == last_stage ? 0 : stage + layout_.stage_bytes;
      if (turn >= ahead) {
        use(turn - ahead, stage);
      }
    }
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
      Place place = outer == 0 ? start : start + place_of(layout_, passes.outer, outer);
      EINLOOM_NO_UNROLL
      for (u32 inner = 0; inner < passes.inner.count.value;
           ++inner, place = place + passes.inner.step) {
        if (!is_inside(place, passes)) {
          continue;
        }
        if (first || !one_pass) {
          for_each_sum(place, sums, [&](Sum& sum, u32, bool) {
            sum = has_b() ? Sum{} : identity_of<Sum>(layout_.with_b);
          });
        }
        if (!first && !one_pass) {
          for_each_sum(place, sums, [&](Sum& sum, u32 offset, bool inside) {
            sum = inside ? shared_at<Sum>(offset) : sum;
          });
        }
        add_terms(place, sums);
        if (last || !one_pass) {
          for_each_sum(place, sums, [&](Sum sum, u32 offset, bool inside) {
            ptx::store_shared_if(inside, ptx::shared_memory() + offset, sum);
          });
        }
      }
    }
  }

  // Calls function(sum, its offset in shared memory, whether it is inside D).
  template <class Function>
  EINLOOM_DEVICE void for_each_sum(const Place& place, Sums& sums, Function function) const {
    const Rounds& passes = layout_.walks[kProducts].rounds;
    EINLOOM_UNROLL
    for (u32 i = 0; i < kRows; ++i) {
      EINLOOM_UNROLL
      for (u32 j = 0; j < kColumns; ++j) {
        const Place own =
            place + (i == 0 ? Place{} : layout_.rows[i]) + (j == 0 ? Place{} : layout_.columns[j]);
        function(sums[i][j], own.shared[2], is_inside(own, passes));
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

  EINLOOM_DEVICE u32 row_offset(u32 row) const {
    return row == 0 ? 0 : layout_.rows[row].shared[kA];
  }

  // Reads are not guarded, so that they can be issued early; the buffers are large enough for that.
  EINLOOM_DEVICE void add_terms(const Place& start, Sums& sums) const {
    const Rounds& depth = layout_.depth;
    if (!has_b()) {
      // Sums get a loop of their own, in which a built-in kernel need not test the operator.
      if (layout_.with_b == Operator::Add) {
        reduce_terms(Operator::Add, start, sums);
      } else {
        reduce_terms(layout_.with_b, start, sums);
      }
      return;
    }
    const auto add_term = [&](const Place& place, bool inside) {
      Sum a[kRows];
      Sum b[kColumns];
      EINLOOM_UNROLL
      for (u32 i = 0; i < kRows; ++i) {
        a[i] = read<kA>(place.shared[kA] + row_offset(i));
      }
      EINLOOM_UNROLL
      for (u32 j = 0; j < kColumns; ++j) {
        b[j] = read<kB>(place.shared[kB] + (j == 0 ? 0 : layout_.columns[j].shared[kB]));
      }
      if (inside) {
        EINLOOM_UNROLL
        for (u32 i = 0; i < kRows * kColumns; ++i) {
          Sum& sum = sums[i / kColumns][i % kColumns];
          sum = add_product(a[i / kColumns], is_complex(type_of(kA)), b[i % kColumns],
                            is_complex(type_of(kB)), sum);
        }
      }
    };
    // With no branch between the terms, a built-in kernel too reads ahead of its products.
    if (Persistent && kLinear && kRows > 1 && depth.guards == 0) {
      for_each_round<true>(layout_, depth, start,
                           [&](const Place& place) { add_term(place, true); });
      return;
    }
    for_each_round<kLinear && kRows == 1>(layout_, depth, start, [&](const Place& place) {
      add_term(place, is_inside(place, depth));
    });
  }

  EINLOOM_DEVICE void reduce_terms(Operator op, const Place& start, Sums& sums) const {
    for_each_round<kLinear>(layout_, layout_.depth, start, [&](const Place& place) {
      EINLOOM_UNROLL
      for (u32 i = 0; i < kRows; ++i) {
        const Sum sum = combine(op, sums[i][0], read<kA>(place.shared[kA] + row_offset(i)));
        sums[i][0] = is_inside(place, layout_.depth) ? sum : sums[i][0];
      }
    });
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

  EINLOOM_DEVICE void write_output(const Corner& corner, const Place& lane, const Factors& scaling,
                                   Meter& meter) const {
    const Walk& walk = layout_.walks[kD];
    if (!has_lane(walk)) {
      return;
    }
    const Scalars& scalars = arguments_.scalars;
    const Place start = lane + Place{{corner.address[kD], corner.address[kC]},
                                     {layout_.sums_offset, 0, 0},
                                     corner.edge[kD]};
    const ElementType type = layout_.tensors[kD].type;
    if (summed() && !scaling.reads_c()) {
      if (Persistent && type == V.computed) {
        // No branch, so that the loads of several rounds overlap.
        for_each_round<true>(layout_, walk.rounds, start, [&](const Place& place) {
          const bool inside = is_inside(place, walk.rounds);
          const Sum sum = shared_at<Sum>(inside ? place.shared[0] : start.shared[0]);
          ptx::store_global_if(inside, place.global[0], scaling.scale(sum));
        });
        return;
      }
      for_each_inside(layout_, walk.rounds, start, [&](const Place& place) {
        const Sum sum = shared_at<Sum>(place.shared[0]);
        if constexpr (kGauged) {
          meter.add(sum);
        }
        write_element(type, place.global[0], scaling.scale(sum));
      });
      return;
    }
    const bool no_term = scalars.alpha_re == 0 && scalars.alpha_im == 0;
    const Sum empty = no_term ? Sum{} : identity_of<Sum>(layout_.with_b);
    for_each_inside(layout_, walk.rounds, recomputed(start), [&](const Place& place) {
      Sum value = scaling.scale(summed() ? shared_at<Sum>(place.shared[0]) : empty);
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
