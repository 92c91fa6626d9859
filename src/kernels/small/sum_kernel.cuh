// Small contractions and sums. Their time is that of a few trips to L2, so threads load their terms
// straight into registers, many at a time, and work out all addresses before the first.
#pragma once

#include "kernels/common/operators.cuh"
#include "kernels/common/other_lane.cuh"
#include "kernels/small/slots.cuh"

namespace einloom::kernels {

template <SmallVariant V>
class SmallSumKernel {
 public:
  EINLOOM_DEVICE SmallSumKernel(const SmallLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments) {}

  EINLOOM_DEVICE void run() const {
    const u32 thread = ptx::thread_index();
    const u32 above = thread >> layout_.part_shift;
    const u32 part = above % (1U << layout_.part_bits);
    const u32 index = ptx::block_index() * layout_.block_slots +
                      (above >> layout_.part_bits << layout_.part_shift) +
                      thread % (1U << layout_.part_shift);
    const Slot slot = slot_at(layout_, index);
    write_term_table();
    ptx::wait_for_earlier_kernels();
    if (kMayBeGauged<Sum> && declines_to_repeat(arguments_.gauge)) {
      return;
    }
    const Scaling<Sum, kMayBeGauged<Sum>> scaling(arguments_);
    Sums sums = {};
    const bool exists = index < layout_.slots;
    if (exists && arguments_.address[kA] != 0) {
      add_part(slot, part, sums);
    }
    fold_parts(part, sums);
    Meter meter;
    if (exists && part == 0) {
      write(slot, scaling, sums, meter);
    }
    if (kMayBeGauged<Sum> && arguments_.gauge.role == GaugeRole::Measure) {
      meter.report(arguments_.gauge);
    }
  }

 private:
  using Sum = Element<V.sum>;
  static constexpr u32 kSums = V.rows * V.columns;
  static constexpr u32 kBatch = small_batch(V);
  using Sums = Sum[kSums];

  EINLOOM_DEVICE bool has_table() const { return layout_.summed_modes > 1; }

  static EINLOOM_DEVICE SmallTerm* table() {
    return reinterpret_cast<SmallTerm*>(ptx::shared_memory());
  }

  EINLOOM_DEVICE u32 threads() const { return layout_.block_slots << layout_.part_bits; }

  EINLOOM_DEVICE void write_term_table() const {
    if (has_table()) {
      EINLOOM_NO_UNROLL
      for (u32 i = ptx::thread_index(); i < layout_.terms; i += threads()) {
        table()[i] = term_at(layout_, i);
      }
      ptx::sync_block();
    }
  }

  EINLOOM_DEVICE bool has(const SmallSide& side, u32 first, u32 i) const {
    return i == 0 || first + i * layout_.modes[side.mode].extent < side.extent;
  }

  // Calls function(T{}) with the type of an input.
  template <class Function>
  EINLOOM_DEVICE void with_input_type(u32 input, Function function) const {
    if constexpr (V.input == ElementType::Any) {
      with_type<Sum>(layout_.types[input], function);
    } else {
      function(Element<V.input>{});
    }
  }

  template <u32 Count>
  EINLOOM_DEVICE void load(u32 input, const i64 (&lines)[Count], const i64 (&terms)[kBatch],
                           Sum (&values)[kBatch * Count]) const {
    with_input_type(input, [&]<class T>(T) {
      repeat<kBatch * Count>([&](u32 i) {
        const T element = ptx::load_global_or_zero<T>(lines[i % Count] + terms[i / Count]);
        values[i] = conjugate_if(layout_.conjugate[input] != 0, widen<Sum>(element));
      });
    });
  }

  EINLOOM_DEVICE void add_part(const Slot& slot, u32 part, Sums& sums) const {
    // A row past the end reads the first one again, and is not written.
    i64 rows[V.rows];
    i64 columns[V.columns];
    repeat<V.rows>([&](u32 i) {
      const int steps = has(layout_.rows, slot.row, i) ? i : 0;
      rows[i] = arguments_.address[kA] + (slot.offsets[kA] + steps * layout_.rows.step[kA]);
    });
    repeat<V.columns>([&](u32 i) {
      const int steps = has(layout_.columns, slot.column, i) ? i : 0;
      columns[i] = arguments_.address[kB] + (slot.offsets[kB] + steps * layout_.columns.step[kB]);
    });
    EINLOOM_NO_UNROLL
    for (u32 first = part; first < layout_.terms; first += kBatch << layout_.part_bits) {
      add_batch(rows, columns, first, sums);
    }
  }

  // The zeros past the end can change only the sign of a zero, which the scaling erases.
  EINLOOM_DEVICE void add_batch(const i64 (&rows)[V.rows], const i64 (&columns)[V.columns],
                                u32 first, Sums& sums) const {
    const SmallMode& only = layout_.modes[layout_.output_modes];
    i64 in_a[kBatch];
    i64 in_b[kBatch];
    repeat<kBatch>([&](u32 i) {
      const u32 wanted = first + (i << layout_.part_bits);
      const bool exists = wanted < layout_.terms;
      const int index = exists ? wanted : 0;
      const SmallTerm term = has_table()
                                 ? table()[index]
                                 : SmallTerm{index * only.stride[kA], index * only.stride[kB]};
      in_a[i] = exists ? term.a : kOutside;
      in_b[i] = exists && arguments_.address[kB] != 0 ? term.b : kOutside;
    });
    Sum a[kBatch * V.rows];
    Sum b[kBatch * V.columns];
    load(kA, rows, in_a, a);
    load(kB, columns, in_b, b);
    const bool is_any = V.input == ElementType::Any;
    const bool is_reduction = V.columns == 1 && arguments_.address[kB] == 0;
    repeat<kBatch * kSums>([&](u32 i) {
      const u32 term = i / kSums;
      const Sum left = a[term * V.rows + i % kSums / V.columns];
      const Sum right = b[term * V.columns + i % V.columns];
      Sum& sum = sums[i % kSums];
      sum = is_reduction ? add(sum, left)
                         : add_product(left, !is_any || is_complex(layout_.types[kA]), right,
                                       !is_any || is_complex(layout_.types[kB]), sum);
    });
  }

  // The upper half of the parts is added to the lower, until one is left. So the order of the sum
  // does not depend on which threads have them.
  EINLOOM_DEVICE void fold_parts(u32 part, Sums& sums) const {
    Sum* own =
        reinterpret_cast<Sum*>(ptx::shared_memory() + layout_.fold_offset) + ptx::thread_index();
    EINLOOM_UNROLL_LAYOUT
    for (u32 done = 0; done < layout_.part_bits; ++done) {
      const u32 half = 1U << (layout_.part_bits - 1 - done);
      const u32 distance = half << layout_.part_shift;
      if (distance < kWarpSize) {
        repeat<kSums>([&](u32 i) { sums[i] = add(sums[i], of_other_lane(sums[i], distance)); });
        continue;
      }
      if (part >= half && part < 2 * half) {
        repeat<kSums>([&](u32 i) { own[i * threads()] = sums[i]; });
      }
      ptx::sync_block();
      if (part < half) {
        repeat<kSums>([&](u32 i) { sums[i] = add(sums[i], own[i * threads() + distance]); });
      }
    }
  }

  template <class Scaled>
  EINLOOM_DEVICE void write(const Slot& slot, const Scaled& scaling, Sums& sums,
                            Meter& meter) const {
    const auto exists = [&](u32 i) {
      return has(layout_.rows, slot.row, i / V.columns) &&
             has(layout_.columns, slot.column, i % V.columns);
    };
    const auto address = [&](u32 tensor, u32 i) {
      return arguments_.address[tensor] + slot.offsets[tensor] +
             i64{layout_.rows.step[tensor]} * (i / V.columns) +
             i64{layout_.columns.step[tensor]} * (i % V.columns);
    };
    if constexpr (kMayBeGauged<Sum>) {
      if (arguments_.gauge.role == GaugeRole::Measure) {
        repeat<kSums>([&](u32 i) { meter.add(exists(i) ? sums[i] : 0); });
      }
    }
    repeat<kSums>([&](u32 i) { sums[i] = scaling.scale(sums[i]); });
    with_type<Sum>(layout_.types[kD], [&]<class T>(T) {
      if (scaling.reads_c()) {
        repeat<kSums>([&](u32 i) {
          const T c = ptx::load_global_or_zero<T>(exists(i) ? address(kC, i) : kOutside);
          sums[i] = scaling.add_c(conjugate_if(layout_.conjugate[kC] != 0, widen<Sum>(c)), sums[i]);
        });
      }
      repeat<kSums>([&](u32 i) {
        if (exists(i)) {
          ptx::store_global(address(kD, i), narrow<T>(sums[i]));
        }
      });
    });
  }

  const SmallLayout& layout_;
  const Arguments& arguments_;
};

}  // namespace einloom::kernels
