// One step of a group, from shared memory to shared memory.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/common/fp64_products.cuh"
#include "kernels/common/other_lane.cuh"
#include "kernels/fused/tables.cuh"

namespace einloom::kernels {

// What differs for a step from item to item.
struct StepRun {
  u32 a;  // in bytes
  u32 b;
  u32 terms;
  bool adds;  // to what an earlier chunk has left in the result
};

template <class T>
EINLOOM_DEVICE T& element_at(u32 bytes, u32 elements) {
  return *shared_at<T>(bytes + elements * u32{sizeof(T)});
}

// A warp's task on the FP64 tensor cores. Rows and columns past the end repeat the last one, so
// they compute and store the same value again, and nothing needs a guard.
template <class T, u32 Rows, u32 Columns>
class MmaTask {
 public:
  using Wide = WithPrecision<T, double>;
  using Sums = Wide[Rows][Columns][4];

  EINLOOM_DEVICE MmaTask(const FusedStep& step, u32 task, u32 lane) : step_(step), lane_(lane) {
    const auto [rest, column_group] = divide(task, step.column_groups);
    const Division<u32> by_rows = divide(rest, step.row_groups);
    const u32 row_group = by_rows.remainder;
    start_ = entry_at(step.batch_table, by_rows.quotient);
    first_column_ = column_group * Columns * kFragmentColumns;
    repeat<2 * Rows>([&](u32 i) {
      rows_[i] = entry_at(step.row_table, row_group * Rows * kFragmentRows + 8 * i + lane / 4);
    });
  }

  EINLOOM_DEVICE void read(Sums& sums) const {
    for_each_result(sums, [](const T& stored, Wide& sum) { sum = convert<Wide>(stored); });
  }

  EINLOOM_DEVICE void write(Sums& sums) const {
    for_each_result(sums, [](T& stored, const Wide& sum) { stored = convert<T>(sum); });
  }

  EINLOOM_DEVICE void add_products(const StepRun& run, Sums& sums) const {
    Lines lines;
    repeat<2 * Rows>([&](u32 i) {
      lines.rows[i] = run.a + (lower_half(start_.low) + rows_[i].low) * u32{sizeof(T)};
    });
    repeat<Columns>([&](u32 j) {
      lines.columns[j] = run.b + upper_half(start_.low + column(j, lane_ / 4).low) * u32{sizeof(T)};
    });
    u32 first = 0;
    const auto add_whole_slices = [&]<u32 Slices>(Constant<Slices>) {
      EINLOOM_NO_UNROLL
      for (; first + 4 * Slices <= run.terms; first += 4 * Slices) {
        repeat<Slices>([&](u32 i) { add_slice(lines, first + 4 * i + lane_ % 4, true, sums); });
      }
    };
    // As many at a time as the registers allow, so that their loads overlap.
    if constexpr (Rows == 1 && !kIsComplex<T>) {
      add_whole_slices(Constant<4>{});
    }
    add_whole_slices(Constant<(kIsComplex<T> ? 1 : 2)>{});
    EINLOOM_NO_UNROLL
    for (; first < run.terms; first += 4) {
      const u32 term = first + lane_ % 4;
      add_slice(lines, lesser(term, run.terms - 1), term < run.terms, sums);
    }
  }

 private:
  struct Lines {
    u32 rows[2 * Rows];
    u32 columns[Columns];
  };

  EINLOOM_DEVICE const FusedEntry& column(u32 fragment, u32 position) const {
    return entry_at(step_.column_table,
                    first_column_ + fragment * kFragmentColumns + column_of_fragment(position));
  }

  EINLOOM_DEVICE void add_slice(const Lines& lines, u32 term, bool exists, Sums& sums) const {
    const u32 offsets = entry_at(step_.term_table, term).low;
    const auto load = [&](u32 line, u32 offset, u32 conjugate) {
      const T value = element_at<T>(line, offset);
      return convert<Wide>(exists ? conjugate_if(conjugate != 0, value) : T{});
    };
    Wide a[Rows][1][2];
    Wide b[Columns][1];
    repeat<2 * Rows>([&](u32 i) {
      a[i / 2][0][i % 2] = load(lines.rows[i], lower_half(offsets), step_.conjugate_a);
    });
    repeat<Columns>(
        [&](u32 j) { b[j][0] = load(lines.columns[j], upper_half(offsets), step_.conjugate_b); });
    repeat<Rows * Columns>([&](u32 i) {
      add_fp64_products(sums[i / Columns][i % Columns], a[i / Columns], b[i % Columns]);
    });
  }

  template <class Visit>
  EINLOOM_DEVICE void for_each_result(Sums& sums, Visit visit) const {
    u32 columns[2 * Columns];
    repeat<2 * Columns>([&](u32 j) {
      const u32 offset = start_.high + column(j / 2, lane_ % 4 * 2 + j % 2).high;
      columns[j] = step_.d + offset * u32{sizeof(T)};
    });
    repeat<4 * Rows * Columns>([&](u32 index) {
      const u32 i = index / (2 * Columns);
      const u32 j = index % (2 * Columns);
      visit(element_at<T>(columns[j], rows_[i].high), sums[i / 2][j / 2][i % 2 * 2 + j % 2]);
    });
  }

  const FusedStep& step_;
  u32 lane_;
  FusedEntry start_;
  u32 first_column_;
  FusedEntry rows_[2 * Rows];
};

template <class T, u32 Rows, u32 Columns>
EINLOOM_DEVICE void run_mma_step(const FusedStep& step, const StepRun& run, u32 warp, u32 warps,
                                 u32 lane) {
  using Task = MmaTask<T, Rows, Columns>;
  EINLOOM_NO_UNROLL
  for (u32 index = warp; index < step.tasks; index += warps) {
    const Task task(step, index, lane);
    typename Task::Sums sums = {};
    if (run.adds) {
      task.read(sums);
    }
    task.add_products(run, sums);
    task.write(sums);
  }
}

// With Pairs, each row has a factor of its own in B.
template <class T, u32 Rows, u32 Columns, bool Pairs>
EINLOOM_DEVICE void add_slot(const FusedStep& step, const StepRun& run, u32 start, u32 part,
                             T (&sums)[Rows * Columns]) {
  constexpr u32 kOfB = Columns * (Pairs ? Rows : 1);
  u32 rows[Rows];
  u32 columns[kOfB];
  repeat<Rows>(
      [&](u32 i) { rows[i] = run.a + lower_half(start + step.rows[i].low) * u32{sizeof(T)}; });
  repeat<kOfB>([&](u32 j) {
    const u32 offsets = start + (Pairs ? step.rows[j] : step.columns[j]).low;
    columns[j] = run.b + upper_half(offsets) * u32{sizeof(T)};
  });
  // The next term's offsets, or their address in the table.
  const bool has_table = step.term_step == 0;
  const u32 stride = has_table ? sizeof(FusedEntry) : step.term_step;
  const u32 advance = stride << step.part_bits;
  u32 cursor = step.term_table + part * stride;
  const auto add_term = [&] {
    const u32 offsets = has_table ? *shared_at<u32>(cursor) : cursor;
    cursor += advance;
    T a[Rows];
    T b[kOfB];
    repeat<Rows>([&](u32 i) {
      a[i] = conjugate_if(step.conjugate_a != 0, element_at<T>(rows[i], lower_half(offsets)));
    });
    repeat<kOfB>([&](u32 j) {
      b[j] = conjugate_if(step.conjugate_b != 0, element_at<T>(columns[j], upper_half(offsets)));
    });
    repeat<Rows * Columns>([&](u32 i) {
      sums[i] = multiply_add(a[i / Columns], b[Pairs ? i : i % Columns], sums[i]);
    });
  };
  // As many terms at a time as the registers allow.
  constexpr u32 kTermBytes = (Rows + kOfB) * sizeof(T);
  constexpr u32 kBatch = kTermBytes <= 20 ? 4 : (kTermBytes <= 40 ? 2 : 1);
  const u32 parts = 1U << step.part_bits;
  u32 term = part;
  EINLOOM_NO_UNROLL
  for (; term + (kBatch - 1) * parts < run.terms; term += kBatch * parts) {
    repeat<kBatch>([&](u32 /*i*/) { add_term(); });
  }
  EINLOOM_NO_UNROLL
  for (; kBatch > 1 && term < run.terms; term += parts) {
    add_term();
  }
}

// Where a thread's rows do not divide their mode, some are computed twice.
template <class T, u32 Rows, u32 Columns, bool Pairs>
EINLOOM_DEVICE void run_fma_step(const FusedStep& step, const StepRun& run, u32 warp, u32 warps,
                                 u32 lane) {
  constexpr u32 kSums = Rows * Columns;
  const u32 part = lane % (1U << step.part_bits);
  EINLOOM_NO_UNROLL
  for (u32 first = warp * kWarpSize; first < step.slots.count << step.part_bits;
       first += warps * kWarpSize) {
    const u32 slot = (first + lane) >> step.part_bits;
    const FusedEntry start = entry_at(step.slots, lesser(slot, step.slots.count - 1));
    T sums[kSums] = {};
    add_slot<T, Rows, Columns, Pairs>(step, run, start.low, part, sums);
    EINLOOM_UNROLL_LAYOUT
    for (u32 bit = 0; bit < step.part_bits; ++bit) {
      repeat<kSums>([&](u32 i) { sums[i] = add(sums[i], of_other_lane(sums[i], 1U << bit)); });
    }
    const auto result = [&](u32 i) -> T& {
      return element_at<T>(
          step.d, start.high + step.rows[i / Columns].high + step.columns[i % Columns].high);
    };
    if (part == 0 && slot < step.slots.count) {
      if (run.adds) {
        repeat<kSums>([&](u32 i) { sums[i] = add(result(i), sums[i]); });
      }
      repeat<kSums>([&](u32 i) { result(i) = sums[i]; });
    }
  }
}

template <ElementType Type, u32 Engine>
EINLOOM_DEVICE void run_step(Constant<Engine> /*engine*/, const FusedStep& step, const StepRun& run,
                             u32 warp, u32 warps, u32 lane) {
  constexpr auto kEngine = static_cast<FusedEngine>(Engine);
  constexpr EngineShape kShape = shape_of(kEngine);
  if constexpr (has_engine(Type, kEngine) && kShape.is_mma) {
    run_mma_step<Element<Type>, kShape.rows, kShape.columns>(step, run, warp, warps, lane);
  } else if constexpr (has_engine(Type, kEngine)) {
    run_fma_step<Element<Type>, kShape.rows, kShape.columns, kEngine == FusedEngine::FmaPairs>(
        step, run, warp, warps, lane);
  }
}

// Tries the engines from the first on.
template <ElementType Type, u32 First = 0>
EINLOOM_DEVICE void run_step(u32 engine, const FusedStep& step, const StepRun& run, u32 warp,
                             u32 warps, u32 lane) {
  if (engine == First) {
    run_step<Type>(Constant<First>{}, step, run, warp, warps, lane);
  } else if constexpr (First + 1 < static_cast<u32>(FusedEngine::Count)) {
    run_step<Type, First + 1>(engine, step, run, warp, warps, lane);
  }
}

}  // namespace einloom::kernels
