// Runs the steps of a group on one box after another. Loader warps fill the inputs' buffers, each
// as soon as its step is done with it, and math warps compute and store.
#pragma once

#include "kernels/fused/copies.cuh"
#include "kernels/fused/engines.cuh"

namespace einloom::kernels {

// Calls function(i) below the count. A JIT kernel has a Constant for it, and gets code for each i,
// since the compiler would not always unroll so long a loop.
template <class Function>
EINLOOM_DEVICE void for_each_below(u32 count, Function function) {
  EINLOOM_NO_UNROLL
  for (u32 i = 0; i < count; ++i) {
    function(i);
  }
}

template <u32 Value>
struct KnownIndex {
  constexpr operator u32() const { return Value; }  // NOLINT(google-explicit-constructor)
};

template <u32 Count, class Function>
EINLOOM_DEVICE void for_each_below(Constant<Count> /*count*/, [[maybe_unused]] Function function) {
  if constexpr (Count > 0) {
    for_each_below(Constant<Count - 1>{}, function);
    function(KnownIndex<Count - 1>{});
  }
}

template <FusedVariant V>
class FusedKernel {
 public:
  EINLOOM_DEVICE FusedKernel(const FusedLayout& layout, const Arguments& arguments,
                             const MoreInputs& more)
      : layout_(layout), arguments_(arguments), more_(more) {}

  EINLOOM_DEVICE void run() {
    const u32 thread = ptx::thread_index();
    const u32 warp = ptx::warp_index();
    if (thread < layout_.step_count * layout_.buffers) {
      ptx::init_barrier(barrier(2 * thread), layout_.loader_warps * kWarpSize);
      ptx::init_barrier(barrier(2 * thread + 1), 1);
    }
    write_tables(layout_, warp, thread % kWarpSize);
    ptx::sync_block();
    ptx::wait_for_earlier_kernels();
    if (warp >= layout_.math_warps) {
      if constexpr (V.holds_sums != 0) {
        ptx::shrink_registers<56>();
      }
      load(thread - layout_.math_warps * kWarpSize);
    } else {
      if constexpr (V.holds_sums != 0) {
        ptx::grow_registers<224>();
      }
      compute(warp, thread % kWarpSize);
    }
  }

 private:
  using T = Element<V.type>;
  using HeldTask =
      MmaTask<T, shape_of(FusedEngine::MmaHeld).rows, shape_of(FusedEngine::MmaHeld).columns>;

  EINLOOM_DEVICE u64* barrier(u32 index) const { return shared_at<u64>(layout_.barriers) + index; }
  EINLOOM_DEVICE u64* filled(u32 step) const {
    return barrier(2 * (step * layout_.buffers + buffer_));
  }
  EINLOOM_DEVICE u64* emptied(u32 step) const { return filled(step) + 1; }

  // The first step's barrier also stands for the resident inputs.
  EINLOOM_DEVICE bool is_fed(u32 step) const {
    return step == 0 || layout_.steps[step].copies != 0;
  }

  EINLOOM_DEVICE void advance() {
    if (++buffer_ == layout_.buffers) {
      buffer_ = 0;
      parity_ ^= 1;
    }
  }

  EINLOOM_DEVICE void load_input(u32 index, const FusedItem& item, u32 thread) const {
    const FusedCopy& copy = layout_.copies[index];
    const i64 address =
        copy.input < 2 ? arguments_.address[copy.input] : more_.address[copy.input - 2];
    load_box<T>(layout_, copy, corner_of(layout_, copy, address, item), buffer_, thread);
  }

  EINLOOM_DEVICE void feed(u32 index, const FusedItem& item, u32 thread) const {
    const FusedStep& step = layout_.steps[index];
    ptx::wait(emptied(index), parity_ ^ 1);
    if constexpr (kSpecialized) {
      if (step.copies > 0) {
        load_input(step.first_copy, item, thread);
      }
      if (step.copies > 1) {
        load_input(step.first_copy + 1, item, thread);
      }
    } else {
      for_each_below(step.copies, [&](u32 i) { load_input(step.first_copy + i, item, thread); });
    }
    ptx::arrive_after_copies(filled(index));
  }

  EINLOOM_DEVICE void load(u32 thread) {
    for_each_below(EINLOOM_LAYOUT_FIELD(layout_, resident_inputs), [&](auto i) {
      load_input(i, {divide(ptx::block_index(), layout_.boxes).remainder, 0}, thread);
    });
    EINLOOM_NO_UNROLL
    for (u32 job = ptx::block_index(); job < layout_.jobs; job += ptx::block_count()) {
      const auto [split, box] = divide(job, layout_.boxes);
      EINLOOM_NO_UNROLL
      for (u32 chunk = split; chunk < layout_.chunks; chunk += layout_.splits) {
        const FusedItem item{box, chunk};
        for_each_below(EINLOOM_LAYOUT_FIELD(layout_, step_count), [&](auto i) {
          if (is_fed(i)) {
            feed(i, item, ptx::opaque(thread));
          }
        });
        advance();
      }
    }
    ptx::wait_for_copies();
  }

  EINLOOM_DEVICE void meet() const {
    ptx::sync_threads(kMathWarps, layout_.math_warps * kWarpSize);
  }

  // Calls work(step, run) between the waits that it needs.
  template <class Work>
  EINLOOM_DEVICE void take_step(u32 i, u32 chunk, Work work) const {
    const FusedStep& step = layout_.steps[i];
    const bool is_last = i + 1 == layout_.step_count;
    if (is_fed(i)) {
      ptx::wait(filled(i), parity_);
    }
    work(step, StepRun{step.a.offset + buffer_ * step.a.buffer_bytes,
                       step.b.offset + buffer_ * step.b.buffer_bytes,
                       is_last && layout_.first_short_chunk < layout_.chunks &&
                               chunk >= layout_.first_short_chunk
                           ? layout_.short_terms
                           : step.terms,
                       is_last && layout_.chunks > layout_.splits && chunk >= layout_.splits});
    meet();
    if (is_fed(i) && ptx::thread_index() == 0) {
      ptx::arrive(emptied(i));
    }
  }

  // Without one that holds its sums.
  EINLOOM_DEVICE void take_steps(u32 chunk, u32 warp, u32 lane) const {
    for_each_below(EINLOOM_LAYOUT_FIELD(layout_, step_count), [&](auto i) {
      if (V.holds_sums == 0 || i + 1 < layout_.step_count) {
        const auto engine = EINLOOM_LAYOUT_FIELD(layout_, steps[i].engine);
        take_step(i, chunk, [&](const FusedStep& step, const StepRun& run) {
          run_step<V.type>(engine, step, run, ptx::opaque(warp), layout_.math_warps,
                           ptx::opaque(lane) % kWarpSize);
        });
      }
    });
  }

  EINLOOM_DEVICE void sum_in_registers(u32 split, u32 warp, u32 lane) {
    const u32 last = layout_.step_count - 1;
    typename HeldTask::Sums sums = {};
    EINLOOM_NO_UNROLL
    for (u32 chunk = split; chunk < layout_.chunks; chunk += layout_.splits) {
      take_steps(chunk, warp, lane);
      take_step(last, chunk, [&](const FusedStep& step, const StepRun& run) {
        if (warp < step.tasks) {
          HeldTask(step, ptx::opaque(warp), ptx::opaque(lane) % kWarpSize).add_products(run, sums);
        }
      });
      advance();
    }
    if (warp < layout_.steps[last].tasks) {
      HeldTask(layout_.steps[last], ptx::opaque(warp), ptx::opaque(lane) % kWarpSize).write(sums);
    }
    meet();
  }

  EINLOOM_DEVICE void compute(u32 warp, u32 lane) {
    EINLOOM_NO_UNROLL
    for (u32 job = ptx::block_index(); job < layout_.jobs; job += ptx::block_count()) {
      const auto [split, box] = divide(job, layout_.boxes);
      if constexpr (V.holds_sums != 0) {
        sum_in_registers(split, warp, lane);
      } else {
        EINLOOM_NO_UNROLL
        for (u32 chunk = split; chunk < layout_.chunks; chunk += layout_.splits) {
          take_steps(chunk, warp, lane);
          advance();
        }
      }
      store_box<T>(layout_, arguments_, box, split, ptx::opaque(ptx::thread_index()));
      meet();
    }
  }

  const FusedLayout& layout_;
  const Arguments& arguments_;
  const MoreInputs& more_;
  u32 buffer_ = 0;
  u32 parity_ = 0;
};

}  // namespace einloom::kernels
