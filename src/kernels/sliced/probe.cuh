// Follows the partial sums of one output over its first terms.
//
// Plain arithmetic errs by the roundings of its partial sums, and slices by those of the terms. So
// slices keep up only where the partial sums outgrow the terms, as they do unless neighbours cancel
// or few terms matter. One such output is enough, since it has the largest error of plain sums.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/common/fragments.cuh"
#include "kernels/common/indexing.cuh"
#include "kernels/common/pipeline.cuh"
#include "kernels/sliced/guard.cuh"

namespace einloom::kernels {

template <class Real>
class Probe {
 public:
  EINLOOM_DEVICE Probe(const SliceLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments), entry_(ptx::block_index() / kProbes) {}

  EINLOOM_DEVICE void run() const {
    const i64 rows[2] = {row_address(kA), row_address(kB)};
    ptx::wait_for_earlier_kernels();
    const u32 positions = layout_.chunks * (layout_.is_complex != 0 ? 1 : 2) * kDepthBox;
    const u32 each = (positions + kSliceThreads - 1) / kSliceThreads;
    double own = 0;
    for_own_terms(rows, each, [&](double term) { own += term; });
    double partial = sum_before(own, 0);
    double excess = 0;
    double size = 0;
    for_own_terms(rows, each, [&](double term) {
      partial += term;
      const bool rounds = term * term > partial * partial * kSquareOfLostTerm;
      excess += (rounds ? partial * partial : 0) - *layout_.guard.least_growth * term * term;
      size += term * term;
    });
    excess += sum_before(excess, 1);
    size += sum_before(size, 2);
    if (ptx::thread_index() == kSliceThreads - 1) {
      const Finding finding =
          size == 0 ? Finding::NoTerms : (excess < 0 ? Finding::Cancels : Finding::Grows);
      ptx::store_global(findings_address(layout_, arguments_, entry_) +
                            i64{4} * (2 * kExtremeCount + ptx::block_index() % kProbes),
                        static_cast<u32>(finding));
    }
  }

 private:
  static constexpr double kSquareOfLostTerm = FloatFormat<Real>::kDouble ? 0x1p-110 : 0x1p-52;

  // Of the same place in every batch entry, and whatever their number.
  EINLOOM_DEVICE i64 row_address(u32 which) const {
    const SlicedInput& input = layout_.inputs[which];
    const u32 scattered = (2 * (ptx::block_index() % kProbes) + which + 1) * 0x9E3779B9U;
    const u32 row = ptx::multiply_high(scattered, static_cast<u32>(input.logs_per_entry.value));
    return arguments_.address[which] + axis_offsets(layout_, input.free, row, which, which).first +
           axis_offsets(layout_, layout_.batch, entry_, which, which).first;
  }

  EINLOOM_DEVICE Complex<Real> load(u32 which, i64 address) const {
    const SlicedInput& input = layout_.inputs[which];
    return input.is_complex != 0 ? conjugate_if(input.conjugate != 0,
                                                ptx::load_global_or_zero<Complex<Real>>(address))
                                 : Complex<Real>{ptx::load_global_or_zero<Real>(address), 0};
  }

  // A blend of their two parts, four at a time so that the loads overlap.
  template <class Use>
  EINLOOM_DEVICE void for_own_terms(const i64 (&rows)[2], u32 each, Use use) const {
    each = each < kProbedTermsPerThread ? each : kProbedTermsPerThread;
    EINLOOM_NO_UNROLL
    for (u32 first = 0; first < each; first += 4) {
      Complex<Real> a[4];
      Complex<Real> b[4];
      repeat<4>([&](u32 i) {
        const u32 position = ptx::thread_index() * each + first + i;
        const OffsetPair at = first + i < each
                                  ? side_offsets(layout_, layout_.depth, position / kDepthBox,
                                                 position % kDepthBox, kA, kB)
                                  : OffsetPair{kOutside, kOutside};
        a[i] = load(kA, rows[kA] + at.first);
        b[i] = load(kB, rows[kB] + at.second);
      });
      repeat<4>([&](u32 i) {
        const auto term =
            multiply_add(convert<Complex<double>>(a[i]), convert<Complex<double>>(b[i]), {});
        use(term.re + 0.7 * term.im);
      });
    }
  }

  // Over the earlier threads. Each call of a block has its own number.
  static EINLOOM_DEVICE double sum_before(double own, u32 number) {
    constexpr u32 kGroup = 16;
    const u32 thread = ptx::thread_index();
    double* all = shared_at<double>(number * (kSliceThreads + kGroup) * 8);
    all[thread] = own;
    ptx::sync_block();
    double sum = 0;
    repeat<kGroup>(
        [&](u32 i) { sum += i < thread % kGroup ? all[thread / kGroup * kGroup + i] : 0; });
    if (thread % kGroup == kGroup - 1) {
      all[kSliceThreads + thread / kGroup] = sum + own;
    }
    ptx::sync_block();
    repeat<kSliceThreads / kGroup>(
        [&](u32 i) { sum += i < thread / kGroup ? all[kSliceThreads + i] : 0; });
    return sum;
  }

  const SliceLayout& layout_;
  const Arguments& arguments_;
  u32 entry_;
};

}  // namespace einloom::kernels
