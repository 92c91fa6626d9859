// Rebuilds each sum of integers from its residues, by the Chinese remainder theorem, and writes D.
// The integers are held as limbs in doubles, where every step but the last is exact.
#pragma once

#include "kernels/sliced/product_kernel.cuh"

namespace einloom::kernels {

template <SlicedVariant V>
class RebuildKernel {
 public:
  EINLOOM_DEVICE RebuildKernel(const RebuildLayout& layout, const Arguments& arguments)
      : layout_(layout.product), weights_(layout.weights), arguments_(arguments) {}

  EINLOOM_DEVICE void run() const {
    ptx::wait_for_earlier_kernels();
    if (is_skipped(arguments_)) {
      return;
    }
    const u32 thread = ptx::thread_index();
    const PanelWriter<V> writer(layout_, arguments_, shared_at<char>(0));
    EINLOOM_NO_UNROLL
    for (u32 index = ptx::block_index(); index < layout_.tiles * kRebuildParts;
         index += ptx::block_count()) {
      const WorkItem<u32> item = work_item(layout_, index / kRebuildParts);
      const auto moduli = ptx::load_global<u32>(verdict_address(arguments_, item.batch));
      if (moduli == 0) {
        continue;
      }
      const int level = level_of<double>(layout_, moduli);
      writer.template fill_tables<kSliceThreads>(item, level, thread);
      ptx::sync_block();
      if (moduli <= kMostModuliOfThreeLimbs) {
        rebuild_part<kLimbs - 1, kPlanesPerModulus == 1 ? 15 : 8>(index, moduli, writer);
      } else {
        rebuild_part<kLimbs, kPlanesPerModulus == 1 ? 9 : 3>(index, moduli, writer);
      }
      ptx::sync_block();
    }
  }

 private:
  static constexpr u32 kFragments = V.shape.fragments_m * V.shape.fragments_n;
  static constexpr u32 kPlanesPerModulus = V.slicing == Slicing::ComplexResidues ? 2 : 1;
  static constexpr u32 kMostModuliOfThreeLimbs = 14 + kPlanesPerModulus;

  // The residues of a batch of moduli are loaded together.
  template <u32 Count, u32 Batch>
  EINLOOM_DEVICE void rebuild_part(u32 index, u32 moduli, const PanelWriter<V>& writer) const {
    const u32 thread = ptx::thread_index();
    const Limbs* range = weights_ + first_weight(moduli, kPlanesPerModulus);
    const double inverse =
        1 / (*range->values[3] + *range->values[2] + *range->values[1] + *range->values[0]);
    EINLOOM_NO_UNROLL
    for (u32 i = 0; i < kFragments / kRebuildParts; ++i) {
      const u32 fragment = index % kRebuildParts * (kFragments / kRebuildParts) + i;
      i64 address = residue_address(layout_, arguments_, index / kRebuildParts, kFragments,
                                    fragment * kSliceThreads + thread);
      double sums[kPlanesPerModulus][4][Count] = {};
      EINLOOM_NO_UNROLL
      for (u32 first = 0; first < moduli; first += Batch) {
        u32 words[Batch][kPlanesPerModulus];
        repeat<Batch * kPlanesPerModulus>([&](u32 plane) {
          words[plane / kPlanesPerModulus][plane % kPlanesPerModulus] =
              ptx::load_global_or_zero<u32>(first + plane / kPlanesPerModulus < moduli ? address
                                                                                       : kOutside);
          address += i64{layout_.tiles} * kFragments * kSliceThreads * 4;
        });
        repeat<Batch * kPlanesPerModulus>([&](u32 plane) {
          const u32 part = plane % kPlanesPerModulus;
          if (const u32 modulus = first + plane / kPlanesPerModulus; modulus < moduli) {
            add_residues(words[plane / kPlanesPerModulus], modulus, part,
                         range[1 + modulus * kPlanesPerModulus + part], sums[part]);
          }
        });
      }
      double parts[kPlanesPerModulus][4];
      repeat<4 * kPlanesPerModulus>([&](u32 e) {
        parts[e / 4][e % 4] = nearest_to_zero(sums[e / 4][e % 4], *range, inverse);
      });
      const MathThread<V.shape> place{thread / kWarpSize, thread % kWarpSize};
      if constexpr (kPlanesPerModulus == 1) {
        writer.write(place, fragment, parts);
      } else {
        Complex<double> results[1][4];
        repeat<4>([&](u32 e) { results[0][e] = {parts[0][e], parts[1][e]}; });
        writer.write(place, fragment, results);
      }
    }
  }

  // The two planes of a complex product have the sum 2 re and the difference 2 j im. The weights
  // undo those factors.
  template <u32 Count>
  EINLOOM_DEVICE void add_residues(const u32 (&words)[kPlanesPerModulus], u32 modulus, u32 part,
                                   const Limbs& weight, double (&sums)[4][Count]) const {
    // Two residues in each, with room for their carries.
    u32 pairs[2] = {};
    if constexpr (kPlanesPerModulus == 2) {
      repeat<2>([&](u32 i) {
        const u32 other = words[1] >> (8 * i) & 0x00FF00FF;
        pairs[i] = (words[0] >> (8 * i) & 0x00FF00FF) +
                   (part == 0 ? other : layout_.moduli[modulus].value * 0x10001 - other);
      });
    }
    repeat<4>([&](u32 e) {
      const u32 residue = kPlanesPerModulus == 1 ? words[0] >> (8 * e) & 0xFF
                                                 : pairs[e % 2] >> (e / 2 * 16) & 0xFFFF;
      repeat<Count>([&](u32 i) {
        sums[e][i] =
            ptx::fma(__builtin_bit_cast(double, u64{residue}), *weight.values[i], sums[e][i]);
      });
    });
  }

  // Takes off the nearest multiple of the range, and adds the limbs with their rounding errors.
  template <u32 Count>
  static EINLOOM_DEVICE double nearest_to_zero(const double (&sums)[Count], const Limbs& range,
                                               double inverse) {
    constexpr double kRounder = 0x1.8p52;
    const double multiple =
        ptx::fma(sums[Count - 1] + sums[Count - 2] + sums[Count - 3] + (Count > 3 ? sums[0] : 0),
                 inverse, kRounder) -
        kRounder;
    double total = 0;
    double error = 0;
    repeat<Count>([&](u32 step) {
      const u32 i = Count - 1 - step;
      const double limb = ptx::fma(-multiple, *range.values[i], sums[i]);
      const double next = step == 0 ? limb : total + limb;
      error += step == 0 ? 0 : limb - (next - total);
      total = next;
    });
    return (total + error) * FloatFormat<double>::power_of_two(-kSumExponent);
  }

  const ProductLayout& layout_;
  const Limbs* weights_;
  const Arguments& arguments_;
};

}  // namespace einloom::kernels
