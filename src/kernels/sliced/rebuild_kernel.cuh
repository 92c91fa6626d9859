// Rebuilds each sum of integers from its residues, by the Chinese remainder theorem, and writes D.
// The integers have up to 160 bits. They are held as limbs of 40 bits in doubles, where every step
// but the last is exact.
#pragma once

#include "kernels/sliced/product_kernel.cuh"

namespace einloom::kernels {

template <SlicedVariant V>
class RebuildKernel {
 public:
  EINLOOM_DEVICE RebuildKernel(const ProductLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments) {}

  EINLOOM_DEVICE void run() const {
    ptx::wait_for_earlier_kernels();
    const auto verdict = ptx::load_global<Verdict>(arguments_.workspace);
    if (verdict.planes == 0) {
      return;
    }
    const u32 thread = ptx::thread_index();
    if (thread < verdict.planes || thread == kMaxModuli) {
      store_weight(thread, verdict.planes);
    }
    ptx::sync_block();
    const Limbs& range = weights()[kMaxModuli];
    const double inverse =
        1 / (range.values[3] + range.values[2] + range.values[1] + range.values[0]);
    const PanelWriter<V> writer(layout_, arguments_, shared_at<char>(kWeightBytes));
    for (u32 item = ptx::block_index(); item < layout_.tiles * kRebuildParts;
         item += ptx::block_count()) {
      const u32 tile = item / kRebuildParts;
      writer.template fill_tables<kSliceThreads>(work_item(layout_, tile), verdict.level, thread);
      ptx::sync_block();
      EINLOOM_NO_UNROLL
      for (u32 i = 0; i < kFragments / kRebuildParts; ++i) {
        const u32 fragment = item % kRebuildParts * (kFragments / kRebuildParts) + i;
        double sums[1][4];
        rebuild(tile, fragment, verdict.planes, inverse, sums[0]);
        writer.write({thread / kWarpSize, thread % kWarpSize}, fragment, sums);
      }
      ptx::sync_block();
    }
  }

 private:
  struct alignas(16) Limbs {
    double values[kLimbs];
  };

  static constexpr u32 kFragments = V.shape.fragments_m * V.shape.fragments_n;
  static constexpr int kLimbBits = 40;
  // A residue's bits are read as a subnormal double, which saves converting it. The weights make up
  // for all but this power of two.
  static constexpr int kSumExponent = -300;

  static EINLOOM_DEVICE Limbs* weights() { return shared_at<Limbs>(0); }

  // The integer that is 1 by its own modulus and 0 by all others. With no own modulus it is the
  // product of all.
  EINLOOM_DEVICE void store_weight(u32 own, u32 planes) const {
    u64 limbs[kLimbs] = {1};
    const auto multiply = [&](u32 factor) {
      u64 carry = 0;
      repeat<kLimbs>([&](u32 i) {
        carry += limbs[i] * factor;
        limbs[i] = carry % (u64{1} << kLimbBits);
        carry >>= kLimbBits;
      });
    };
    const Modulus& modulus = layout_.moduli[own % kMaxModuli];
    u32 residue = 1;
    for (u32 plane = 0; plane < planes; ++plane) {
      if (plane != own) {
        multiply(layout_.moduli[plane].value);
        residue = reduce(residue * layout_.moduli[plane].value, modulus);
      }
    }
    int exponent = kSumExponent;
    if (own < planes) {
      u32 inverse = 1;
      for (u32 multiple = residue; multiple != 1; ++inverse) {
        multiple += residue - (multiple + residue >= modulus.value ? modulus.value : 0);
      }
      multiply(inverse);
      exponent += 1074;
    }
    repeat<kLimbs>([&](u32 i) {
      weights()[own].values[i] =
          static_cast<double>(limbs[i]) *
          FloatFormat<double>::power_of_two(exponent + kLimbBits * static_cast<int>(i));
    });
  }

  EINLOOM_DEVICE void rebuild(u32 tile, u32 fragment, u32 planes, double inverse,
                              double (&results)[4]) const {
    u32 words[kMaxModuli];
    i64 address = residue_address(layout_, arguments_, tile, kFragments,
                                  fragment * kSliceThreads + ptx::thread_index());
    repeat<kMaxModuli>([&](u32 plane) {
      words[plane] = ptx::load_global_or_zero<u32>(plane < planes ? address : kOutside);
      address += i64{layout_.tiles} * kFragments * kSliceThreads * 4;
    });
    double sums[4][kLimbs] = {};
    repeat<kMaxModuli>([&](u32 plane) {
      if (plane < planes) {
        const Limbs weight = weights()[plane];
        repeat<4>([&](u32 e) {
          const auto residue = __builtin_bit_cast(double, u64{words[plane] >> (8 * e) & 0xFF});
          repeat<kLimbs>(
              [&](u32 i) { sums[e][i] = ptx::fma(residue, weight.values[i], sums[e][i]); });
        });
      }
    });
    repeat<4>([&](u32 e) { results[e] = nearest_to_zero(sums[e], inverse); });
  }

  // Takes off the nearest multiple of the range, and adds the limbs with their rounding errors.
  static EINLOOM_DEVICE double nearest_to_zero(const double (&sums)[kLimbs], double inverse) {
    constexpr double kRounder = 0x1.8p52;
    const double multiple =
        ptx::fma(sums[3] + sums[2] + sums[1] + sums[0], inverse, kRounder) - kRounder;
    double total = 0;
    double error = 0;
    repeat<kLimbs>([&](u32 step) {
      const u32 i = kLimbs - 1 - step;
      const double limb = ptx::fma(-multiple, weights()[kMaxModuli].values[i], sums[i]);
      const double next = step == 0 ? limb : total + limb;
      error += step == 0 ? 0 : limb - (next - total);
      total = next;
    });
    return (total + error) * FloatFormat<double>::power_of_two(-kSumExponent);
  }

  const ProductLayout& layout_;
  const Arguments& arguments_;
};

}  // namespace einloom::kernels
