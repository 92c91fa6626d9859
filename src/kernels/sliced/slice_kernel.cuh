// Scales both inputs, cuts them into slices and writes the panels. This is also their permutation.
// A line's owner holds every eighth position of it; both panels agree on that, which is all that
// the products need.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/sliced/chunk_reader.cuh"
#include "kernels/sliced/guard.cuh"

namespace einloom::kernels {

// A value below 2^77, rounded to an integer: (high - 2^30) * 2^48 + (low - 2^47).
struct BiasedInteger {
  u64 low;
  u32 high;

  static EINLOOM_DEVICE BiasedInteger of(double value) {
    constexpr double kRounder = 0x1.8p52;
    const double upper = ptx::fma(value, 0x1p-48, kRounder + 0x1p30);
    const double rest = ptx::fma(upper - (kRounder + 0x1p30), -0x1p48, value);
    return {__builtin_bit_cast(u64, rest + (kRounder + 0x1p47)) % (u64{1} << 49),
            static_cast<u32>(__builtin_bit_cast(u64, upper))};
  }

  EINLOOM_DEVICE u32 residue(const Modulus& modulus) const {
    u32 sum = ptx::dot_bytes(static_cast<u32>(low), modulus.weights[0], modulus.start);
    sum = ptx::dot_bytes(static_cast<u32>(low >> 32), modulus.weights[1], sum);
    sum = ptx::dot_bytes(high, modulus.weights[2], sum);
    return sum - ptx::multiply_high(sum, modulus.magic) * modulus.value;
  }
};

// To nearest, ties to even. What would round to Inf is truncated, and a NaN stays one.
EINLOOM_DEVICE u32 round_to_tf32(float value) {
  constexpr u32 kExponent = 0x7F800000;
  const auto bits = __builtin_bit_cast(u32, value);
  const u32 rounded = bits + 0xFFF + (bits >> 13 & 1);
  if ((bits & 0x7FFFFFFF) > kExponent) {
    return 0x7FFFE000;
  }
  return ((rounded & kExponent) == kExponent ? bits : rounded) & 0xFFFFE000;
}

// Returns the two values' leading slices, and leaves the remainders, which are exact.
template <class Slice>
EINLOOM_DEVICE u32 take_slices(float& first, float& second) {
  const u32 pair = ptx::convert_pair(first, second, Slice{});
  first -= convert<float>(Slice{static_cast<u16>(pair)});
  second -= convert<float>(Slice{static_cast<u16>(pair >> 16)});
  return pair;
}

template <SlicedVariant V>
class SliceKernel {
 public:
  // From the end, which the survey has left in L2.
  EINLOOM_DEVICE SliceKernel(const SliceLayout& layout, const Arguments& arguments)
      : layout_(layout),
        arguments_(arguments),
        reader_(layout, arguments, ptx::block_count() - 1 - ptx::block_index()) {}

  EINLOOM_DEVICE void run() const {
    const SlicedInput& input = reader_.input();
    const u32 row = reader_.first_row() + ptx::thread_index() / kLineOwners;
    const bool inside = reader_.has_row(row);
    const OffsetPair indices = axis_offsets(layout_, input.rows, inside ? row : 0, kC, kD);
    ptx::wait_for_earlier_kernels();
    Verdict verdict{is_skipped(arguments_) ? 0U : 1U, 0};
    Real scale = 1;
    if constexpr (V.slicing != Slicing::Tf32) {
      const int log = ptx::load_global<int>(arguments_.workspace + input.logs + 4 * indices.second);
      verdict = decide<Real>(layout_, arguments_);
      scale = FloatFormat<Real>::power_of_two(shift_of(verdict.level, log));
      if (ptx::block_index() == 0 && ptx::thread_index() == 0) {
        ptx::store_global(arguments_.workspace, verdict);
      }
    }
    if (ptx::block_index() == 0 && ptx::thread_index() == 0) {
      ptx::store_global(arguments_.workspace + kPaceOffset, 0);
    }
    if (verdict.planes == 0) {
      return;
    }
    reader_.for_each_chunk([&](u32 chunk, Values& values) {
      if (input.order != ReadOrder::Depth) {
        hand_to_owners(values);
      }
      if (inside) {
        write(values, scale, chunk, static_cast<u32>(indices.first), verdict.planes);
      }
    });
  }

 private:
  using Real = Element<V.real>;
  using Values = Real[kOwnedValues];
  static constexpr u32 kPerLine = line_depth(V.slicing) / kLineOwners;
  static constexpr u32 kLines = kOwnedValues / kPerLine;

  // The reader's barrier keeps this chunk from overwriting the last one too early.
  EINLOOM_DEVICE void hand_to_owners(Values& values) const {
    const auto at = [](u32 row, u32 position) -> Real& {
      return shared_at<Real>(
          kReaderBytes)[row * kChunkDepth + (position ^ (row % 4 * 8 + row / 4))];
    };
    repeat<kOwnedValues>([&](u32 i) { at(reader_.row(), reader_.position(i)) = values[i]; });
    ptx::sync_block();
    const u32 thread = ptx::thread_index();
    repeat<kOwnedValues>(
        [&](u32 i) { values[i] = at(thread / kLineOwners, thread % kLineOwners + 8 * i); });
  }

  // A complex row becomes (re, im), and a complex column the twins (re, -im) and (im, re).
  EINLOOM_DEVICE void arrange(const Values& values, Real scale, u32 twin, Values& line) const {
    if (layout_.is_complex == 0) {
      repeat<kOwnedValues>([&](u32 i) { line[i] = values[i] * scale; });
      return;
    }
    const bool negates = (reader_.input().conjugate != 0) != (reader_.which() == kB && twin == 0);
    repeat<kOwnedValues / 2>([&](u64 i) {
      const Real re = values[i] * scale;
      const Real im = values[kOwnedValues / 2 + i] * (negates ? -scale : scale);
      line[2 * i] = twin == 0 ? re : im;
      line[2 * i + 1] = twin == 0 ? im : re;
    });
  }

  template <u32 Words>
  EINLOOM_DEVICE void store(u32 step, u32 row, u32 slice, const Vector<u32, Words>& words) const {
    const SlicedInput& input = reader_.input();
    const u32 byte = (slice * kLineOwners + ptx::thread_index() % kLineOwners) * sizeof(words);
    ptx::store_global(arguments_.workspace + input.panel + step * input.step_bytes +
                          i64{row} * kSwizzleLineBytes + (byte ^ (row % 8 * 16)),
                      words);
  }

  EINLOOM_DEVICE bool has_twins() const { return layout_.is_complex != 0 && reader_.which() == kB; }

  EINLOOM_DEVICE void write(const Values& values, Real scale, u32 chunk, u32 row,
                            u32 planes) const {
    Values lines;
    if constexpr (V.slicing == Slicing::Residues) {
      arrange(values, scale, 0, lines);
      write_residues(lines, chunk, row, planes);
    } else {
      EINLOOM_NO_UNROLL
      for (u32 twin = 0; twin < (has_twins() ? 2 : 1); ++twin) {
        arrange(values, scale, twin, lines);
        repeat<kLines>([&](u32 line) {
          if (const u32 step = chunk * kLines + line; step < layout_.steps) {
            write_slices(lines + u64{line} * kPerLine, step, row + twin);
          }
        });
      }
    }
  }

  EINLOOM_DEVICE void write_slices(float* values, u32 step, u32 row) const {
    if constexpr (V.slicing == Slicing::Tf32) {
      Vector<u32, kPerLine> words;
      repeat<kPerLine>([&](u32 i) { words.values[i] = round_to_tf32(values[i]); });
      store(step, row, 0, words);
    } else {
      constexpr bool kTriple = V.slicing == Slicing::BFloatTriple;
      using Slice = Element<kTriple ? ElementType::BF16 : ElementType::F16>;
      repeat<kTriple ? 3 : 8 / kPerLine>([&](u32 slice) {
        Vector<u32, kPerLine / 2> words;
        repeat<kPerLine / 2>(
            [&](u64 i) { words.values[i] = take_slices<Slice>(values[2 * i], values[2 * i + 1]); });
        store(step, row, slice, words);
      });
    }
  }

  EINLOOM_DEVICE void write_residues(const Values& values, u32 step, u32 row, u32 planes) const {
    BiasedInteger integers[kOwnedValues];
    repeat<kOwnedValues>([&](u32 i) { integers[i] = BiasedInteger::of(values[i]); });
    EINLOOM_NO_UNROLL
    for (u32 plane = 0; plane < planes; ++plane, step += layout_.steps) {
      Vector<u32, 4> words = {};
      repeat<kOwnedValues>([&](u32 i) {
        words.values[i / 4] += integers[i].residue(layout_.moduli[plane]) << (i % 4 * 8);
      });
      store(step, row, 0, words);
      if (has_twins()) {
        // Each pair (x, y) becomes (-y, x).
        constexpr u32 kEven = 0x00FF00FF;
        for (u32& word : words.values) {
          word = (word & kEven) << 8 |
                 ((layout_.moduli[plane].value * 0x10001 - (word >> 8 & kEven)) & kEven);
        }
        store(step, row + 1, 0, words);
      }
    }
  }

  const SliceLayout& layout_;
  const Arguments& arguments_;
  ChunkReader<Real> reader_;
};

}  // namespace einloom::kernels
