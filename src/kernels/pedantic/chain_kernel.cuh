// A thread sums one output, term by term in the order of the modes. This serves the Pedantic sums
// that would leave a tile empty.
#pragma once

#include "kernels/common/fragments.cuh"
#include "kernels/common/indexing.cuh"
#include "kernels/common/operators.cuh"
#include "kernels/pedantic/layout.hpp"

namespace einloom::kernels {

template <ElementType SumType>
class ChainKernel {
 public:
  EINLOOM_DEVICE ChainKernel(const ChainLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments) {}

  EINLOOM_DEVICE void run() const {
    const Scaling<Sum> scaling(arguments_);
    ptx::wait_for_earlier_kernels();
    for (u64 index = u64{ptx::block_index()} * kChainThreads + ptx::thread_index();
         index < layout_.output.extent; index += u64{ptx::block_count()} * kChainThreads) {
      const OffsetPair inputs =
          offsets(layout_.output, index, kA, {arguments_.address[kA], arguments_.address[kB]});
      Sum sum{};
      for (u64 run = 0; arguments_.address[kA] != 0 && run < layout_.runs.extent; ++run) {
        add_run(offsets(layout_.runs, run, kA, inputs), sum);
      }
      sum = scaling.scale(sum);
      const OffsetPair outputs =
          offsets(layout_.output, index, kC, {arguments_.address[kC], arguments_.address[kD]});
      if (scaling.reads_c()) {
        Sum c[1];
        read(kC, outputs.first, 1, c);
        sum = scaling.add_c(c[0], sum);
      }
      write_element(layout_.types[kD], outputs.second, sum);
    }
  }

 private:
  using Sum = Element<SumType>;
  static constexpr u32 kBatch = 8;

  // In the tensor `first` and the next one.
  EINLOOM_DEVICE OffsetPair offsets(const Axis& axis, u64 index, u32 first,
                                    OffsetPair start) const {
    with_index_type(layout_, [&]<class Index>(Index) {
      start = axis_offsets(layout_, axis, static_cast<Index>(index), first, first + 1, start);
    });
    return start;
  }

  template <u32 Count>
  EINLOOM_DEVICE void read(u32 tensor, i64 address, u64 count, Sum (&values)[Count]) const {
    with_type<Sum>(layout_.types[tensor], [&]<class T>(T) {
      T elements[Count];
      repeat<Count>([&](u32 i) {
        elements[i] = ptx::load_global_or_zero<T>(
            i < count ? address + i * layout_.run.stride[tensor] : kOutside);
      });
      repeat<Count>([&](u32 i) {
        values[i] = conjugate_if(layout_.conjugate[tensor] != 0, widen<Sum>(elements[i]));
      });
    });
  }

  EINLOOM_DEVICE void add_run(OffsetPair at, Sum& sum) const {
    const u64 length = layout_.run.extent.value;
    EINLOOM_NO_UNROLL
    for (u64 done = 0; done < length; done += kBatch) {
      Sum a[kBatch];
      Sum b[kBatch];
      read(kA, at.first, length - done, a);
      if (arguments_.address[kB] != 0) {
        read(kB, at.second, length - done, b);
      } else {
        repeat<kBatch>([&](u32 i) { b[i] = from_real<Sum>(1.0F); });
      }
      // The zeros past the end can change only the sign of a zero, which the scaling erases.
      repeat<kBatch>([&](u32 i) {
        sum = add_product(a[i], is_complex(layout_.types[kA]), b[i], is_complex(layout_.types[kB]),
                          sum);
      });
      at.first += kBatch * layout_.run.stride[kA];
      at.second += kBatch * layout_.run.stride[kB];
    }
  }

  const ChainLayout& layout_;
  const Arguments& arguments_;
};

}  // namespace einloom::kernels
