// Each lane works out one row of the result from a list of the constant's non-zeros. A built-in
// kernel interprets the list, and in a JIT kernel it becomes straight code on registers.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/common/fragments.cuh"
#include "kernels/common/indexing.cuh"
#include "kernels/common/pipeline.cuh"
#include "kernels/coupling/layout.hpp"

namespace einloom::kernels {

template <ElementType Type>
class CouplingKernel {
 public:
  EINLOOM_DEVICE CouplingKernel(const CouplingLayout& layout, const Arguments& arguments,
                                const CoupledInputs& more)
      : layout_(layout),
        arguments_(arguments),
        more_(more),
        own_(warp_start(layout, sizeof(T), ptx::warp_index())) {}

  EINLOOM_DEVICE void run() const {
    fill_tables();
    const u32 lane = ptx::thread_index() % kCouplingRows;
    EINLOOM_NO_UNROLL
    for (u32 first = (ptx::block_index() * layout_.warps + ptx::warp_index()) * kCouplingRows;
         first < layout_.rows; first += ptx::block_count() * layout_.warps * kCouplingRows) {
      find_row(first + lane, lane);
      ptx::sync_warp();
      load(lane);
      ptx::sync_warp();
      compute(lane);
      ptx::sync_warp();
      store(lane);
      ptx::sync_warp();
    }
  }

 private:
  using T = Element<Type>;
  using Sums = T[kMostCoupledFactors];

  // With more, the compiler would keep them all in registers, and spill.
  static constexpr u32 kMostKeptBytes = 480;

  static EINLOOM_DEVICE int& slot_offset(u32 slot) { return shared_at<int>(0)[slot]; }
  EINLOOM_DEVICE T& coefficient(u32 number) const {
    return shared_at<T>(coefficients_start(layout_))[number];
  }
  EINLOOM_DEVICE i64& row_address(u32 tensor, u32 row) const {
    return shared_at<i64>(own_)[tensor * kCouplingRows + row];
  }
  EINLOOM_DEVICE T& element(u32 slot, u32 row) const {
    return (shared_at<T>(own_ + kCouplingAddressBytes) + row)[slot * kCouplingPitch];
  }

  EINLOOM_DEVICE i64 start_of(const CoupledTensor& input) const {
    return (input.input < 2 ? arguments_.address[input.input] : more_.address[input.input - 2]) +
           input.origin;
  }

  // Only the places of the constant's zeros are built in. Its values are read in each call.
  EINLOOM_DEVICE void fill_tables() const {
    const u32 threads = layout_.warps * kCouplingRows;
    EINLOOM_NO_UNROLL
    for (u32 slot = ptx::thread_index(); slot < layout_.slots; slot += threads) {
      slot_offset(slot) = layout_.slot_offsets[slot];
    }
    ptx::wait_for_earlier_kernels();
    EINLOOM_UNROLL_SOME
    for (u32 i = ptx::thread_index(); i < layout_.coefficients; i += threads) {
      const i64 offset = static_cast<int>(layout_.words[layout_.op_count + i]);
      coefficient(i) =
          conjugate_if(layout_.constant.conjugate != 0,
                       ptx::load_global<T>(start_of(layout_.constant) + offset * i64{sizeof(T)}));
    }
    ptx::sync_block();
  }

  EINLOOM_DEVICE void find_row(u32 row, u32 lane) const {
    i64 offsets[kMostCoupledFactors + 1] = {};
    u32 index = row;
    EINLOOM_UNROLL_LAYOUT
    for (u32 i = 0; i < layout_.mode_count; ++i) {
      const CouplingMode& mode = layout_.modes[i];
      const Division<u32> division = divide(index, mode.extent);
      repeat<kMostCoupledFactors + 1>(
          [&](u32 tensor) { offsets[tensor] += division.remainder * mode.stride[tensor]; });
      index = division.quotient;
    }
    repeat<kMostCoupledFactors + 1>([&](u32 i) {
      if (i <= layout_.factors) {
        const i64 start =
            i == layout_.factors ? arguments_.address[kD] : start_of(layout_.tensors[i]);
        row_address(i, lane) = row < layout_.rows ? start + offsets[i] : kOutside;
      }
    });
  }

  // Calls move(address, element) with the lanes along the tensor's memory.
  template <class Move>
  EINLOOM_DEVICE void for_each_element(u32 which, u32 lane, Move move) const {
    const CoupledTensor& tensor = layout_.tensors[which];
    EINLOOM_UNROLL_SOME
    for (u32 turn = 0; turn < tensor.slots.value; ++turn) {
      const Division<u32> place = tensor.rows_lead != 0
                                      ? Division<u32>{lane, turn}
                                      : divide(turn * kCouplingRows + lane, tensor.slots);
      const u32 slot = tensor.first_slot + place.remainder;
      move(row_address(which, place.quotient) + i64{slot_offset(slot)} * i64{sizeof(T)},
           element(slot, place.quotient));
    }
  }

  EINLOOM_DEVICE void load(u32 lane) const {
    EINLOOM_UNROLL_LAYOUT
    for (u32 i = 0; i < layout_.factors; ++i) {
      for_each_element(i, lane, [](i64 address, T& target) {
        ptx::copy_through_l1_if<sizeof(T)>(address >= 0, ptx::shared_address(&target), address);
      });
    }
    ptx::wait_for_copies();
  }

  EINLOOM_DEVICE void store(u32 lane) const {
    const Scaling<T> scaling(arguments_.scalars);
    const i64 to_c = arguments_.address[kC] - arguments_.address[kD];
    with_flag(scaling.reads_c() ? 1 : 0, [&](auto reads_c) {
      for_each_element(layout_.factors, lane, [&](i64 address, const T& sum) {
        T value = scaling.scale(sum);
        if constexpr (decltype(reads_c)::kValue != 0) {
          const T c = ptx::load_global_or_zero<T>(address + to_c);
          value = scaling.add_c(conjugate_if(layout_.conjugate_c != 0, c), value);
        }
        ptx::store_global_if(address >= 0, address, value);
      });
    });
  }

  template <u32 Level>
  EINLOOM_DEVICE void apply(u32 op, T value, u32 row, Sums& sums) const {
    if constexpr (Level == kLevelOfResult) {
      repeat<kMostCoupledFactors>([&](u32 i) {
        value = i + 1 == layout_.factors ? sums[i] : value;
        sums[i] = {};
      });
      element(slot_of_op(op), row) = value;
    } else if constexpr (Level < kMostCoupledFactors) {
      value = conjugate_if(layout_.tensors[Level].conjugate != 0, value);
      if constexpr (Level == 0) {
        sums[0] = multiply_add(coefficient(coefficient_of_op(op)), value, sums[0]);
      } else {
        sums[Level] = multiply_add(sums[Level - 1], value, sums[Level]);
        sums[Level - 1] = {};
      }
    }
  }

  template <u32 Level = 0>
  EINLOOM_DEVICE void interpret(u32 op, T value, u32 row, Sums& sums) const {
    if (level_of_op(op) == Level) {
      apply<Level>(op, value, row, sums);
    } else if constexpr (Level < kLevelOfResult) {
      interpret<Level + 1 == kMostCoupledFactors ? kLevelOfResult : Level + 1>(op, value, row,
                                                                               sums);
    }
  }

  // A batch's loads overlap.
  EINLOOM_DEVICE void run_ops(u32 count, u32 row, Sums& sums) const {
    EINLOOM_NO_UNROLL
    for (u32 first = 0; first < count; first += kCouplingOpBatch) {
      u32 ops[kCouplingOpBatch];
      T values[kCouplingOpBatch];
      repeat<kCouplingOpBatch>([&](u32 i) {
        ops[i] = layout_.words[first + i];
        values[i] = element(slot_of_op(ops[i]), row);
      });
      repeat<kCouplingOpBatch>([&](u32 i) { interpret(ops[i], values[i], row, sums); });
    }
  }

#ifdef EINLOOM_SPECIALIZED
  template <u32 Count, u32 First = 0>
  EINLOOM_DEVICE void run_ops(Constant<Count> /*count*/, u32& row, Sums& sums) const {
    if constexpr (Count > 1) {
      run_ops<Count / 2, First>({}, row, sums);
      run_ops<Count - Count / 2, First + Count / 2>({}, row, sums);
    } else {
      using Op = decltype(EINLOOM_LAYOUT_FIELD(layout_, words[First]));
      constexpr u32 kOp = Op::kValue;
      apply<level_of_op(kOp)>(kOp, element(slot_of_op(kOp), row), row, sums);
      if (level_of_op(kOp) == kLevelOfResult &&
          layout_.tensors[layout_.factors].first_slot * sizeof(T) > kMostKeptBytes) {
        row = ptx::opaque(row);
      }
    }
  }
#endif

  EINLOOM_DEVICE void compute(u32 lane) const {
    Sums sums = {};
    run_ops(EINLOOM_LAYOUT_FIELD(layout_, op_count), lane, sums);
  }

  const CouplingLayout& layout_;
  const Arguments& arguments_;
  const CoupledInputs& more_;
  u32 own_;  // where the warp's part of shared memory starts
};

}  // namespace einloom::kernels
