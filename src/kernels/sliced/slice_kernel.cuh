// Scales both inputs, cuts them into slices and writes the panels. This is also their permutation.
// A line's owner holds every eighth position of it; both panels agree on that, which is all that
// the products need.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/sliced/chunk_reader.cuh"
#include "kernels/sliced/residues.cuh"

namespace einloom::kernels {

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
    const u32 entry = divide(static_cast<u32>(indices.second), input.logs_per_entry).quotient;
    ptx::wait_for_earlier_kernels();
    const auto summary = ptx::load_global<u32>(arguments_.workspace);
    const auto verdict = ptx::load_global<Verdict>(verdict_address(arguments_, entry));
    const int log = ptx::load_global<int>(arguments_.workspace + input.logs + 4 * indices.second);
    if ((summary & kWantedBits) == 0) {
      return;
    }
    if (ptx::block_index() == 0 && ptx::thread_index() == 0) {
      ptx::store_global(arguments_.workspace + kPaceOffset, 0);
    }
    const bool is_wanted = inside && (kLooks ? verdict.doubt != Doubt::None
                                             : (kWantedBits >> verdict.planes & 1) != 0);
    const Row own{static_cast<u32>(indices.first), verdict, log == kLogOfZeros,
                  V.slicing == Slicing::Tf32 || !is_wanted
                      ? 1
                      : FloatFormat<Real>::power_of_two(
                            shift_of(level_of<Real>(layout_, verdict.planes), log))};
    const bool skips_chunks = kLooks && (summary & bit_of(Doubt::Range)) == 0;
    reader_.for_each_chunk(skips_chunks ? layout_.guard.chunks_per_look : 1,
                           [&](u32 chunk, Values& values) {
                             if (input.order != ReadOrder::Depth) {
                               hand_to_owners(values);
                             }
                             if (is_wanted) {
                               write(values, own, chunk);
                             }
                           });
  }

 private:
  using Real = Element<V.real>;
  using Values = Real[kOwnedValues];
  static constexpr u32 kPerLine = line_depth(V.slicing) / kLineOwners;
  static constexpr u32 kLines = kOwnedValues / kPerLine;
  static constexpr bool kLooks = V.slicing == Slicing::Magnitudes;
  // TF32 takes the entries that fail the guard of FP16.
  static constexpr u32 kWantedBits = kLooks ? kDoubtBits : (V.slicing == Slicing::Tf32 ? 1U : ~1U);

  struct Row {
    u32 line;
    Verdict verdict;
    bool is_zero;
    Real scale;
  };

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

  EINLOOM_DEVICE void write(const Values& values, const Row& row, u32 chunk) const {
    if constexpr (makes_residues(V.slicing)) {
      if (level_of<Real>(layout_, row.verdict.planes) <= kMostLevelOfTwoWords) {
        write_residues<2>(values, row, chunk);
      } else {
        write_residues<3>(values, row, chunk);
      }
    } else {
      const bool has_twins = layout_.is_complex != 0 && reader_.which() == kB;
      EINLOOM_NO_UNROLL
      for (u32 twin = 0; twin < (has_twins ? 2 : 1); ++twin) {
        Values lines;
        arrange(values, row.scale, twin, lines);
        repeat<kLines>([&](u32 line) {
          if (const u32 step = chunk * kLines + line; step < layout_.steps) {
            write_slices(lines + u64{line} * kPerLine, row, step, row.line + twin);
          }
        });
      }
    }
  }

  // A row of zeros has no error, so it passes for one of large entries.
  static EINLOOM_DEVICE float magnitude(float value, const Row& row) {
    const float size = row.is_zero ? 0x1p14F : (value < 0 ? -value : value);
    return row.verdict.doubt == Doubt::Range ? size : (size >= kLargeFactor ? 1.0F : 0.0F);
  }

  EINLOOM_DEVICE void write_slices(float* values, const Row& row, u32 step, u32 line) const {
    if constexpr (V.slicing == Slicing::Tf32) {
      Vector<u32, kPerLine> words;
      repeat<kPerLine>([&](u32 i) { words.values[i] = round_to_tf32(values[i]); });
      store(step, line, 0, words);
    } else if constexpr (kLooks) {
      const auto pair = [&](u64 i) {
        return ptx::convert_pair(magnitude(values[i], row), magnitude(values[i + 1], row), Half{});
      };
      Vector<u32, kPerLine / 4> words;
      repeat<kPerLine / 4>([&](u64 i) {
        words.values[i] = (pair(4 * i) >> 8 & 0x00FF00FF) | (pair(4 * i + 2) & 0xFF00FF00);
      });
      store(step, line, 0, words);
    } else {
      constexpr bool kTriple = V.slicing == Slicing::BFloatTriple;
      using Slice = Element<kTriple ? ElementType::BF16 : ElementType::F16>;
      repeat<kTriple ? 3 : 8 / kPerLine>([&](u32 slice) {
        if (V.slicing == Slicing::HalfPair && slice == 1) {
          const float factor = row.verdict.planes == kWideSlices ? kWideFactor : 1;
          repeat<kPerLine>([&](u32 i) { values[i] *= factor; });
        }
        Vector<u32, kPerLine / 2> words;
        repeat<kPerLine / 2>(
            [&](u64 i) { words.values[i] = take_slices<Slice>(values[2 * i], values[2 * i + 1]); });
        store(step, line, slice, words);
      });
    }
  }

  template <u32 Words>
  EINLOOM_DEVICE void write_residues(const Values& values, const Row& row, u32 chunk) const {
    constexpr u32 kHalf = kOwnedValues / 2;
    const Real of_second_half = reader_.input().conjugate != 0 ? -row.scale : row.scale;
    BiasedInteger<Words> integers[kOwnedValues];
    repeat<kOwnedValues>([&](u32 i) {
      const bool is_imaginary = V.slicing == Slicing::ComplexResidues && i >= kHalf;
      integers[i] =
          BiasedInteger<Words>::of(values[i] * (is_imaginary ? of_second_half : row.scale));
    });
    EINLOOM_NO_UNROLL
    for (u32 plane = 0; plane < row.verdict.planes; ++plane) {
      const Modulus& modulus = layout_.moduli[plane];
      if constexpr (V.slicing == Slicing::Residues) {
        u32 numbers[kOwnedValues];
        repeat<kOwnedValues>([&](u32 i) { numbers[i] = integers[i].folded(modulus.of_one); });
        store(plane * layout_.steps + chunk, row.line, 0, packed_residues(numbers, modulus));
      } else {
        u32 numbers[2][kHalf];
        repeat<kHalf>([&](u32 i) {
          const u32 re = integers[i].folded(modulus.of_one);
          const u32 im = integers[kHalf + i].folded(modulus.of_root);
          numbers[0][i] = re + im;
          numbers[1][i] = re + modulus.value * kAboveAnyFolded - im;
        });
        // A chunk fills half of a line.
        repeat<2>([&](u32 sign) {
          const u32 step = (2 * plane + sign) * layout_.steps + chunk / 2;
          store(step, row.line, chunk % 2, packed_residues(numbers[sign], modulus));
          if (chunk % 2 == 0 && chunk + 1 == layout_.chunks) {
            store(step, row.line, 1, Vector<u32, 2>{});
          }
        });
      }
    }
  }

  const SliceLayout& layout_;
  const Arguments& arguments_;
  ChunkReader<Real> reader_;
};

}  // namespace einloom::kernels
