// Adds up each element of D from a list of pairs of blocks, straight from global memory. It serves
// permutations, traces, products with no reuse, and the partial sums of splits.
#pragma once

#include "kernels/ragged/table.cuh"

#ifdef __CUDACC_RTC__
#include "kernels/ptx/shuffle.cuh"
#endif

namespace einloom::kernels {

template <ElementType Type>
class RaggedListKernel {
 public:
  EINLOOM_DEVICE explicit RaggedListKernel(const RaggedArguments& arguments)
      : arguments_(arguments), table_{arguments.table} {}

  EINLOOM_DEVICE void run() {
    const u32 item = ptx::block_index() * kListWarps + ptx::warp_index();
    const Entry entry = find_entry(arguments_, least(item, arguments_.item_count - 1));
    list_ = table_.read<List>(entry.place);
    ptx::wait_for_earlier_kernels();
    if (item >= arguments_.item_count) {
      return;
    }
    const u32 chunk = kOutputsPerLane * output_lanes();
    const u32 chunks = (list_.elements - 1) / chunk + 1;
    const u32 split = (item - entry.first_item) / chunks;
    first_ = (item - entry.first_item - split * chunks) * chunk + lane() % output_lanes();
    if (reads_inputs(arguments_.scalars) && list_.term_count != 0) {
      add_terms(split * list_.split_length);
    }
    for (u32 bit = output_lanes(); bit < kWarpSize; bit *= 2) {
      repeat<kOutputsPerLane>([&](u32 i) { sums_[i] = add(sums_[i], exchanged(sums_[i], bit)); });
    }
    if (lane() < output_lanes()) {
      list_.is_split != 0 ? write_partials(split) : write();
    }
  }

 private:
  using T = Element<Type>;
  using Offsets = Vector<u32, 2>;

  EINLOOM_DEVICE static u32 lane() { return ptx::thread_index() % kWarpSize; }
  EINLOOM_DEVICE u32 output_lanes() const { return kWarpSize >> list_.summing_bits; }
  EINLOOM_DEVICE u32 element(u32 i) const { return first_ + i * output_lanes(); }
  EINLOOM_DEVICE bool has(u32 i) const { return element(i) < list_.elements; }

  EINLOOM_DEVICE static T exchanged(T value, u32 bit) {
    if constexpr (kIsComplex<T>) {
      return {ptx::shuffle_xor(value.re, bit), ptx::shuffle_xor(value.im, bit)};
    } else {
      return ptx::shuffle_xor(value, bit);
    }
  }

  // Calls visit(mode, D's stride, each element's coordinate).
  template <class Visit>
  EINLOOM_DEVICE void for_each_output_mode(Visit visit) const {
    u32 rests[kOutputsPerLane];
    repeat<kOutputsPerLane>([&](u32 i) { rests[i] = element(i); });
    EINLOOM_NO_UNROLL
    for (u32 mode = 0; mode < arguments_.output_modes; ++mode) {
      const auto own = table_.read<Offsets>(list_.modes, mode);
      u32 coordinates[kOutputsPerLane];
      repeat<kOutputsPerLane>([&](u32 i) { coordinates[i] = rests[i]; });
      if (mode + 1 < arguments_.output_modes) {
        repeat<kOutputsPerLane>([&](u32 i) {
          rests[i] /= own.values[0];
          coordinates[i] -= rests[i] * own.values[0];
        });
      }
      visit(mode, own.values[1], coordinates);
    }
  }

  EINLOOM_DEVICE void add_terms(u64 begin) {
    const u32 words =
        words_of_term(arguments_.has_factors, arguments_.output_modes, arguments_.summed_modes);
    const u64 end = begin + list_.split_length;
    const auto start_of = [&](u32 index) {
      return table_.read<u64>(list_.terms + index * words + 4);
    };
    EINLOOM_NO_UNROLL
    for (u32 index = begin == 0 ? 0 : search_in_warp(list_.term_count, begin, start_of);
         index < list_.term_count; ++index) {
      const TablePlace place = list_.terms + index * words;
      const Term term = table_.read<Term>(place);
      if (term.start >= end) {
        break;
      }
      add_term(term, place, place + words - 4 * arguments_.summed_modes,
               begin > term.start ? static_cast<u32>(begin - term.start) : 0,
               static_cast<u32>(end - term.start < term.length ? end - term.start : term.length));
    }
  }

  // The last mode's strides are given, so that a sum over one mode reads no table.
  EINLOOM_DEVICE Offsets summed_offsets(TablePlace modes, const SummedMode& last, u32 index) const {
    Offsets offsets{};
    const auto advance = [&](const SummedMode& mode, u32 coordinate) {
      repeat<2>([&](u32 side) { offsets.values[side] += coordinate * mode.strides[side]; });
    };
    EINLOOM_NO_UNROLL
    for (u32 i = 0; i + 1 < arguments_.summed_modes; ++i) {
      const auto mode = table_.read<SummedMode>(modes, i);
      advance(mode, index % mode.extent);
      index /= mode.extent;
    }
    advance(last, index);
    return offsets;
  }

  EINLOOM_DEVICE void add_term(const Term& term, TablePlace place, TablePlace summed, u32 begin,
                               u32 end) {
    Offsets own[kOutputsPerLane] = {};
    const TablePlace strides = place + 8 + 4 * arguments_.has_factors;
    for_each_output_mode([&](u32 mode, u32 /*stride*/, const u32(&coordinates)[kOutputsPerLane]) {
      const auto both = table_.read<Offsets>(strides, mode);
      repeat<2 * kOutputsPerLane>(
          [&](u32 e) { own[e / 2].values[e % 2] += coordinates[e / 2] * both.values[e % 2]; });
    });
    const bool is_product = arguments_.input_count == 2;
    const i64 starts[2] = {
        block_address(arguments_.tensors[kA], term.positions[0]),
        is_product ? block_address(arguments_.tensors[kB], term.positions[1]) : 0};
    const auto read = [&](u32 side, bool is_wanted, u32 offset) {
      return conjugate_if(
          arguments_.tensors[side].conjugates != 0,
          ptx::load_global_or_zero<T>(is_wanted ? element_address<T>(starts[side], offset) : -1));
    };
    const SummedMode last = arguments_.summed_modes == 0
                                ? SummedMode{}
                                : table_.read<SummedMode>(summed, arguments_.summed_modes - 1);
    T sums[kOutputsPerLane] = {};
    // Four loads are under way at a time: of four elements, or of four terms of the only one.
    const bool is_alone = list_.elements <= output_lanes();
    const u32 step = 1U << list_.summing_bits;
    if (is_alone) {
      repeat<kOutputsPerLane>([&](u32 i) { own[i] = own[0]; });
    }
    EINLOOM_NO_UNROLL
    for (u32 k = begin + lane() / output_lanes(); k < end;
         k += is_alone ? kOutputsPerLane * step : step) {
      T values[kOutputsPerLane][2];
      Offsets along = summed_offsets(summed, last, k);
      repeat<kOutputsPerLane>([&](u32 i) {
        if (is_alone && i != 0) {
          along = summed_offsets(summed, last, k + i * step);
        }
        const bool is_wanted = is_alone ? has(0) && k + i * step < end : has(i);
        repeat<2>([&](u32 side) {
          values[i][side] = read(side, is_wanted && (side == 0 || is_product),
                                 along.values[side] + own[i].values[side]);
        });
      });
      repeat<kOutputsPerLane>([&](u32 i) {
        sums[i] = is_product ? multiply_add(values[i][0], values[i][1], sums[i])
                             : add(values[i][0], sums[i]);
      });
    }
    if (is_alone) {
      sums[0] = add(add(sums[0], sums[1]), add(sums[2], sums[3]));
    }
    if (arguments_.has_factors != 0) {
      const auto factor = table_.read<Complex<double>>(place + 8);
      repeat<kOutputsPerLane>([&](u32 i) { sums[i] = times_factor(sums[i], factor); });
    }
    repeat<kOutputsPerLane>([&](u32 i) { sums_[i] = add(sums_[i], sums[i]); });
  }

  EINLOOM_DEVICE void write_partials(u32 split) const {
    repeat<kOutputsPerLane>([&](u32 i) {
      const u32 offset = list_.first_partial + split * list_.elements + element(i);
      ptx::store_global_if(has(i), element_address<T>(arguments_.partials, offset), sums_[i]);
    });
  }

  EINLOOM_DEVICE void write() const {
    u32 offsets[kOutputsPerLane] = {};
    for_each_output_mode([&](u32 /*mode*/, u32 stride, const u32(&coordinates)[kOutputsPerLane]) {
      repeat<kOutputsPerLane>([&](u32 i) { offsets[i] += coordinates[i] * stride; });
    });
    const Scaling<T> scaling(arguments_.scalars);
    T results[kOutputsPerLane];
    repeat<kOutputsPerLane>([&](u32 i) { results[i] = scaling.scale(sums_[i]); });
    if (scaling.reads_c()) {
      const i64 c = block_address(arguments_.tensors[kC], list_.position);
      repeat<kOutputsPerLane>([&](u32 i) {
        results[i] = scaling.add_c(
            ptx::load_global_or_zero<T>(has(i) ? element_address<T>(c, offsets[i]) : -1),
            results[i]);
      });
    }
    const i64 d = block_address(arguments_.tensors[kD], list_.position);
    repeat<kOutputsPerLane>([&](u32 i) {
      ptx::store_global_if(has(i), element_address<T>(d, offsets[i]), results[i]);
    });
  }

  const RaggedArguments& arguments_;
  Table table_;
  List list_{};
  u32 first_ = 0;
  T sums_[kOutputsPerLane] = {};
};

}  // namespace einloom::kernels
