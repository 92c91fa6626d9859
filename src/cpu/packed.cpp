#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <new>

#include "cpu/contraction.hpp"
#include "cpu/offsets.hpp"
#include "cpu/packing.hpp"
#include "support/fail.hpp"

namespace einloom::detail::cpu {
namespace {

// In reals. A block's sums stay in the thread's scratch over all of K, so D is written only once.
// The side is a multiple of every micro-kernel's rows and columns.
constexpr int64_t kBlockSide = 480;
constexpr int64_t kBlockDepth = 192;
constexpr int64_t kLeastParallelProducts = int64_t{1} << 18;

struct alignas(64) Scratch {
  std::array<std::byte, kBlockSide * kBlockDepth * sizeof(double)> rows;
  std::array<std::byte, kBlockSide * kBlockDepth * sizeof(double)> columns;
  std::array<std::byte, kBlockSide * kBlockSide * sizeof(double)> sums;
  PerTensor<std::array<int64_t, kBlockSide>> row_offsets;
  PerTensor<std::array<int64_t, kBlockSide>> column_offsets;
  std::array<int64_t, kBlockDepth> depth_offsets;
};

// Allocated when a thread first needs it, and kept. Null if memory is short.
Scratch* thread_scratch() {
  thread_local std::unique_ptr<Scratch> scratch;
  if (!scratch) {
    scratch.reset(new (std::nothrow) Scratch);
  }
  return scratch.get();
}

struct Span {
  int64_t first;
  int64_t count;
};

// One side of the output, cut into equal blocks of whole panels.
struct Side {
  int64_t extent;
  int64_t panel;  // elements
  int64_t block;

  int64_t blocks() const { return ceil_div(extent, block); }
  void cut_into(int64_t count) { block = round_up(ceil_div(extent, count), panel); }
  Span span(int64_t index) const {
    return {index * block, std::min(block, extent - index * block)};
  }
};

template <class D>
class PackedRun {
 public:
  PackedRun(const Problem& problem, const LoopOrder& order, const InstructionSet& instructions,
            const Call& call)
      : problem_(problem),
        order_(order),
        call_(call),
        kernel_(instructions.kernel<Real>()),
        writer_(problem, call),
        row_input_(order.row_input),
        column_input_(other_input(order.row_input)),
        depth_per_element_(is_complex(problem.type(column_input_)) ? 2 : 1),
        pack_rows_(packer_for<Real>(problem.type(row_input_),
                                    depth_per_element_ == 2 ? Spread::Matrix : Spread::Rows)),
        pack_columns_(packer_for<Real>(problem.type(column_input_), Spread::Depth)),
        rows_{total_extent(order.rows), kernel_.rows / kRowsPerElement, 0},
        columns_{total_extent(order.columns), kernel_.columns, 0} {}

  void run() {
    const int64_t batches = total_extent(problem_.batch);
    const int64_t work = rows_.extent * columns_.extent * batches * total_extent(order_.depth);
    const int threads = work >= kLeastParallelProducts ? omp_get_max_threads() : 1;
    cut_blocks(ceil_div(threads, batches));
    const int64_t per_batch = rows_.blocks() * columns_.blocks();
    std::atomic<bool> out_of_memory = false;
#pragma omp parallel num_threads(threads)
    {
      Scratch* scratch = thread_scratch();
      if (scratch == nullptr) {
        out_of_memory = true;
      }
#pragma omp barrier
      if (!out_of_memory) {
#pragma omp for schedule(guided)
        for (int64_t task = 0; task < per_batch * batches; ++task) {
          run_block(*scratch, task / per_batch, rows_.span(task % per_batch / columns_.blocks()),
                    columns_.span(task % columns_.blocks()));
        }
      }
    }
    if (out_of_memory) {
      fail(Status::AllocFailed, "out of host memory: each of ", threads, " threads needs ",
           sizeof(Scratch), " bytes to pack its blocks");
    }
  }

 private:
  using Real = SumPrecision<D>;
  static constexpr int64_t kRowsPerElement = kIsComplex<D> ? 2 : 1;

  // As few blocks as fit the scratch, but enough to occupy the threads evenly.
  void cut_blocks(int64_t threads) {
    int64_t row_blocks = ceil_div(rows_.extent, kBlockSide / kRowsPerElement);
    int64_t column_blocks = ceil_div(columns_.extent, kBlockSide);
    for (;;) {
      rows_.cut_into(row_blocks);
      columns_.cut_into(column_blocks);
      const int64_t tasks = rows_.blocks() * columns_.blocks();
      const bool rows_divide = rows_.block > rows_.panel;
      const bool columns_divide = columns_.block > columns_.panel;
      if (round_up(tasks, threads) - tasks <= tasks / 8 || (!rows_divide && !columns_divide)) {
        return;
      }
      ++(rows_divide && (rows_.block >= columns_.block || !columns_divide) ? row_blocks
                                                                           : column_blocks);
    }
  }

  void run_block(Scratch& scratch, int64_t batch, Span rows, Span columns) const {
    for (const Tensor tensor : {row_input_, kC, kD}) {
      int64_t* offsets = scratch.row_offsets[tensor].data();
      fill_offsets(order_.rows, tensor, rows.first, rows.count, offsets);
      add_to_all(offsets, rows.count, offset_of(problem_.batch, tensor, batch));
    }
    for (const Tensor tensor : {column_input_, kC, kD}) {
      fill_offsets(order_.columns, tensor, columns.first, columns.count,
                   scratch.column_offsets[tensor].data());
    }
    add_to_all(scratch.column_offsets[column_input_].data(), columns.count,
               offset_of(problem_.batch, column_input_, batch));

    const int64_t row_panels = ceil_div(rows.count, rows_.panel);
    const int64_t column_panels = ceil_div(columns.count, columns_.panel);
    const int64_t tile = int64_t{kernel_.rows} * kernel_.columns;
    auto* packed_rows = reinterpret_cast<Real*>(scratch.rows.data());
    auto* packed_columns = reinterpret_cast<Real*>(scratch.columns.data());
    auto* sums = reinterpret_cast<Real*>(scratch.sums.data());
    const int64_t length = total_extent(order_.depth);
    const int64_t step = kBlockDepth / depth_per_element_;
    for (int64_t start = 0; start < length; start += step) {
      const Span depth = {start, std::min(step, length - start)};
      pack_rows_(job(scratch, row_input_, rows.count, depth), packed_rows);
      pack_columns_(job(scratch, column_input_, columns.count, depth), packed_columns);
      const int64_t reals = depth.count * depth_per_element_;
      for (int64_t j = 0; j < column_panels; ++j) {
        // When K is one block, every column of tiles reuses the same, cached memory.
        Real* tiles = sums + (length > step ? j * row_panels * tile : 0);
        if (start == 0) {
          std::fill_n(tiles, row_panels * tile, Real{});
        }
        for (int64_t i = 0; i < row_panels; ++i) {
          kernel_.multiply(reals, packed_rows + i * reals * kernel_.rows,
                           packed_columns + j * reals * kernel_.columns, tiles + i * tile);
        }
        if (start + step >= length) {
          const int64_t first = j * kernel_.columns;
          store(scratch, tiles, rows.count,
                {first, std::min(columns_.panel, columns.count - first)});
        }
      }
    }
  }

  static void add_to_all(int64_t* offsets, int64_t count, int64_t shift) {
    std::for_each(offsets, offsets + count, [&](int64_t& offset) { offset += shift; });
  }

  PackJob job(Scratch& scratch, Tensor input, int64_t count, Span depth) const {
    fill_offsets(order_.depth, input, depth.first, depth.count, scratch.depth_offsets.data());
    const bool is_rows = input == row_input_;
    return {.source = call_.origin(problem_, input),
            .free_offsets = (is_rows ? scratch.row_offsets : scratch.column_offsets)[input].data(),
            .depth_offsets = scratch.depth_offsets.data(),
            .count = count,
            .depth = depth.count,
            .width = is_rows ? kernel_.rows : kernel_.columns,
            .conjugate = problem_.tensors[input].conjugate()};
  }

  void store(const Scratch& scratch, const Real* tiles, int64_t rows, Span columns) const {
    const auto* sums = reinterpret_cast<const typename OutputWriter<D>::Value*>(tiles);
    const OutputWriter<D> writer = writer_;  // a local copy cannot alias D
    for (int64_t first = 0; first < rows;
         first += rows_.panel, sums += rows_.panel * columns_.panel) {
      const int64_t used = std::min(rows_.panel, rows - first);
      const int64_t* c_rows = scratch.row_offsets[kC].data() + first;
      const int64_t* d_rows = scratch.row_offsets[kD].data() + first;
      for (int64_t j = 0; j < columns.count; ++j) {
        const int64_t c_column = scratch.column_offsets[kC][columns.first + j];
        const int64_t d_column = scratch.column_offsets[kD][columns.first + j];
        for (int64_t i = 0; i < used; ++i) {
          writer.write(sums[j * rows_.panel + i], c_column + c_rows[i], d_column + d_rows[i]);
        }
      }
    }
  }

  const Problem& problem_;
  const LoopOrder& order_;
  const Call& call_;
  MicroKernel<Real> kernel_;
  OutputWriter<D> writer_;
  Tensor row_input_;
  Tensor column_input_;
  int64_t depth_per_element_;
  Packer<Real> pack_rows_;
  Packer<Real> pack_columns_;
  Side rows_;
  Side columns_;
};

}  // namespace

void run_packed(const Problem& problem, const LoopOrder& order, const InstructionSet& instructions,
                const Call& call) {
  with_element_type(problem.type(kD),
                    [&]<class D>(D) { PackedRun<D>(problem, order, instructions, call).run(); });
}

}  // namespace einloom::detail::cpu
