// Small matrices get a block each, in one launch for each size of block. Meanwhile the large ones
// are solved on several streams at once, since each alone leaves most of the GPU idle.
#include <algorithm>
#include <map>

#include "cuda/gpu.hpp"
#include "linalg/solvers.hpp"
#include "support/access.hpp"
#include "support/first_fit.hpp"
#include "support/parallel.hpp"

namespace einloom::detail::linalg {
namespace {

constexpr int64_t kMostSmallRows = 1024;
constexpr int64_t kMostSmallEighSize = 32;
constexpr std::size_t kMostStreams = 8;

bool suits_a_block(const MatrixBatch& matrix) {
  return matrix.a.rows <= kMostSmallRows &&
         matrix.a.columns <= (matrix.method == MatrixMethod::Eigh ? kMostSmallEighSize
                                                                  : kernels::kMostBlockColumns);
}

// The result holds the launches' lists.
std::shared_ptr<void> launch_small(Work& work, Device& device,
                                   const std::vector<const MatrixBatch*>& matrices) {
  std::map<unsigned, std::vector<MatrixLaunch>, std::greater<>> by_threads;
  for (const MatrixBatch* matrix : matrices) {
    const int64_t columns = matrix->a.columns;
    const MatrixLaunch own =
        block_launch(device, kernels::MatrixKernel::Ragged, *matrix, element_bytes(work.type()),
                     columns, matrix->method == MatrixMethod::Qr ? columns : ceil_div(columns, 2));
    by_threads[own.threads <= kernels::kWarpSize ? kernels::kWarpSize
               : own.threads <= 128              ? 128
                                                 : kernels::kMostMatrixThreads]
        .push_back(own);
  }
  std::vector<kernels::MatrixArguments> list;
  for (const auto& [threads, launches] : by_threads) {
    for (const MatrixLaunch& launch : launches) {
      list.push_back(launch.arguments);
    }
  }
  std::shared_ptr<void> memory = work.allocate(list.size() * sizeof(list[0]));
  work.copy_and_wait(memory.get(), list.data(), list.size() * sizeof(list[0]));
  auto next = reinterpret_cast<std::intptr_t>(memory.get());
  for (const auto& [threads, launches] : by_threads) {
    MatrixLaunch all{
        kernels::MatrixKernel::Ragged, static_cast<unsigned>(launches.size()), threads, 0, {}};
    all.arguments.list = std::exchange(next, next + launches.size() * sizeof(list[0]));
    for (const MatrixLaunch& launch : launches) {
      all.shared_bytes = std::max(all.shared_bytes, launch.shared_bytes);
    }
    device.launch(all);
  }
  return memory;
}

// The caller's allocator is ordered on the caller's stream, and may need its thread. So a side
// stream gets a range of its own beforehand.
class StreamMemory {
 public:
  StreamMemory(const Work& work, const MatrixBatch& largest)
      : context_(work.context()),
        bytes_(bytes_for(largest, work.type())),
        memory_(work.allocate(bytes_)) {}

  std::shared_ptr<void> take(std::size_t bytes) {
    const std::size_t offset = places_.take(bytes);
    if (offset + bytes <= bytes_) {
      return {static_cast<char*>(memory_.get()) + offset,
              [this, offset](void* /*memory*/) { places_.give_back(offset); }};
    }
    places_.give_back(offset);
    const auto buffer = std::make_shared<Buffer>(context_, bytes);
    return {buffer, buffer->data()};
  }

 private:
  // For the Gram cascade's two squares and cuSOLVER's workspace, with room to spare.
  static std::size_t bytes_for(const MatrixBatch& matrix, DataType type) {
    constexpr int64_t kFixedBytes = 8 << 20;
    const int64_t elements =
        8 * matrix.rank() * matrix.rank() + 512 * (matrix.a.rows + matrix.a.columns);
    return kFixedBytes + elements * element_bytes(type);
  }

  Context context_;
  std::size_t bytes_;
  std::shared_ptr<void> memory_;
  FirstFit places_;
};

}  // namespace

void solve_ragged_on_gpu(Work& work, std::span<const MatrixBatch> matrices,
                         const Entries& disturbed, Device* device) {
  const auto noise_of = [&](const MatrixBatch* matrix) {
    return disturbed.contains(matrix - matrices.data()) ? Entries{0} : Entries{};
  };
  std::vector<const MatrixBatch*> small;
  std::vector<const MatrixBatch*> large;
  for (const MatrixBatch& matrix : matrices) {
    (suits_a_block(matrix) && noise_of(&matrix).empty() ? small : large).push_back(&matrix);
  }
  for (std::vector<const MatrixBatch*>* list : {&small, &large}) {
    std::stable_sort(list->begin(), list->end(),
                     [](const MatrixBatch* left, const MatrixBatch* right) {
                       return left->rank() > right->rank();
                     });
  }
  const std::size_t streams =
      device != nullptr || large.size() < 2 ? 0 : std::min(large.size(), kMostStreams);
  std::vector<StreamMemory> memories;
  for (std::size_t i = 0; i < streams; ++i) {
    memories.emplace_back(work, *large[i]);
  }
  const std::unique_ptr<Device> opened = device == nullptr ? open_device(work) : nullptr;
  Device& main = device != nullptr ? *device : *opened;
  // It also waits for the stream, which the side streams need.
  const std::shared_ptr<void> lists = launch_small(work, main, small);
  if (streams == 0) {
    for (const MatrixBatch* matrix : large) {
      solve_on_gpu(work, main, *matrix, noise_of(matrix));
    }
    return;
  }
  // Each stream starts with the matrix that its memory is for, and the later ones are smaller.
  std::atomic<std::size_t> next = streams;
  in_parallel(streams, true, [&](std::size_t number) {
    Work side = work.beside(Access::gpu(work.context())->side_stream(static_cast<int>(number) + 1),
                            [&](std::size_t bytes) { return memories[number].take(bytes); });
    try {
      const std::unique_ptr<Device> own = open_device(side);
      for (std::size_t i = number; i < large.size(); i = next++) {
        solve_on_gpu(side, *own, *large[i], noise_of(large[i]));
      }
    } catch (...) {
      next = large.size();
      work.context().synchronize(side.stream());
      throw;
    }
    work.context().synchronize(side.stream());
  });
}

}  // namespace einloom::detail::linalg
