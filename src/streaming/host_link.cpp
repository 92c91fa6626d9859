#include "streaming/host_link.hpp"

#include <cstring>
#include <list>
#include <mutex>
#include <numeric>

#include "support/parallel.hpp"

namespace einloom::detail::streaming {
namespace {

// One core copies about 5 GB/s, and the link takes ten times that. Smaller pieces queue in the
// driver, and larger ones leave the caches.
constexpr std::size_t kMostLanes = 14;
constexpr std::size_t kPieceBytes = 2 << 20;
constexpr std::size_t kLeastPiecesPerLane = 4;
constexpr int kFirstStream = 1000;

// The modes that take memory, from the innermost.
std::vector<std::size_t> in_memory_order(const TensorDescriptor& tensor) {
  std::vector<std::size_t> modes(tensor.rank());
  std::iota(modes.rbegin(), modes.rend(), 0);
  std::erase_if(modes, [&](std::size_t i) { return tensor.strides()[i] == 0; });
  std::ranges::stable_sort(modes, {}, [&](std::size_t i) { return std::abs(tensor.strides()[i]); });
  return modes;
}

// A host tensor's bytes in packed order, as contiguous runs.
class Runs {
 public:
  explicit Runs(const TensorDescriptor& tensor)
      : run_(static_cast<int64_t>(size_of(tensor.type()))) {
    const int64_t element = run_;
    for (const std::size_t i : in_memory_order(tensor)) {
      const Loop loop{tensor.extents()[i], tensor.strides()[i] * element};
      if (loops_.empty() && loop.stride == run_) {
        run_ *= loop.count;
      } else if (loop.count != 1) {
        loops_.push_back(loop);
      }
    }
    loops_.push_back({1, 0});
  }

  std::size_t run_bytes() const { return run_; }

  // Calls copy(offset on the host, offset from `begin`, bytes).
  template <class Copy>
  void for_each(int64_t begin, int64_t bytes, Copy copy) const {
    const Loop inner = loops_.front();
    int64_t skipped = begin % run_;
    for (int64_t done = 0; done < bytes;) {
      int64_t number = (begin + done) / run_;
      int64_t left = inner.count - number % inner.count;
      int64_t offset = 0;
      for (const Loop& loop : loops_) {
        offset += number % loop.count * loop.stride;
        number /= loop.count;
      }
      for (; left > 0 && done < bytes; --left, offset += inner.stride) {
        const int64_t length = std::min(run_ - skipped, bytes - done);
        copy(offset + std::exchange(skipped, 0), done, length);
        done += length;
      }
    }
  }

 private:
  struct Loop {
    int64_t count;
    int64_t stride;
  };

  int64_t run_;
  std::vector<Loop> loops_;
};

struct Portion {
  int64_t begin;
  int64_t bytes;
  char* staging;
};

// A lane's pieces take turns in the two halves of its memory.
class Pieces {
 public:
  explicit Pieces(std::size_t bytes) : bytes_(bytes) {}

  template <class Work>
  void on_lanes(const cuda::Gpu* gpu, Work work) {
    const std::size_t lanes =
        std::clamp<std::size_t>(bytes_ / kPieceBytes / kLeastPiecesPerLane, 1, kMostLanes);
    in_parallel(lanes, true, [&](std::size_t) {
      if (next_ < bytes_) {
        work(*take_lane(gpu));
      }
    });
  }

  std::optional<Portion> next(const Lane& lane, std::size_t turn) {
    const std::size_t begin = next_.fetch_add(kPieceBytes);
    if (begin >= bytes_) {
      return std::nullopt;
    }
    return Portion{static_cast<int64_t>(begin),
                   static_cast<int64_t>(std::min(kPieceBytes, bytes_ - begin)),
                   lane.staging + turn % 2 * kPieceBytes};
  }

 private:
  std::size_t bytes_;
  std::atomic<std::size_t> next_ = 0;
};

// Ends the lane's last copy first.
void start_copy(const Lane& lane, void* destination, const void* source, std::size_t bytes) {
  lane.finish();
  if (lane.gpu != nullptr) {
    lane.gpu->copy_on(lane.stream, destination, source, bytes);
  } else {
    std::memcpy(destination, source, bytes);
  }
}

}  // namespace

TensorDescriptor packed_like(const TensorDescriptor& tensor) {
  std::vector<int64_t> strides(tensor.rank());
  int64_t stride = 1;
  for (const std::size_t i : in_memory_order(tensor)) {
    strides[i] = std::exchange(stride, stride * std::max<int64_t>(tensor.extents()[i], 1));
  }
  return {tensor.type(), tensor.extents(), std::move(strides)};
}

std::size_t packed_bytes(const TensorDescriptor& tensor) {
  std::size_t bytes = tensor.element_count() == 0 ? 0 : size_of(tensor.type());
  for (const std::size_t i : in_memory_order(tensor)) {
    bytes *= tensor.extents()[i];
  }
  return bytes;
}

std::size_t run_bytes(const TensorDescriptor& tensor) { return Runs(tensor).run_bytes(); }

void upload(const cuda::Gpu* gpu, void* packed, const void* host, const TensorDescriptor& tensor) {
  const Runs runs(tensor);
  Pieces pieces(packed_bytes(tensor));
  pieces.on_lanes(gpu, [&](const Lane& lane) {
    for (std::size_t turn = 0; const auto piece = pieces.next(lane, turn); ++turn) {
      runs.for_each(piece->begin, piece->bytes, [&](int64_t from, int64_t to, int64_t bytes) {
        std::memcpy(piece->staging + to, static_cast<const char*>(host) + from, bytes);
      });
      start_copy(lane, static_cast<char*>(packed) + piece->begin, piece->staging, piece->bytes);
    }
    lane.finish();
  });
}

void download(const cuda::Gpu* gpu, void* host, const void* packed,
              const TensorDescriptor& tensor) {
  const Runs runs(tensor);
  Pieces pieces(packed_bytes(tensor));
  pieces.on_lanes(gpu, [&](const Lane& lane) {
    std::optional<Portion> arrived;
    std::size_t turn = 0;
    do {
      const std::optional<Portion> piece = pieces.next(lane, turn++);
      if (piece) {
        start_copy(lane, piece->staging, static_cast<const char*>(packed) + piece->begin,
                   piece->bytes);
      } else {
        lane.finish();
      }
      if (arrived) {
        runs.for_each(arrived->begin, arrived->bytes, [&](int64_t to, int64_t from, int64_t bytes) {
          std::memcpy(static_cast<char*>(host) + to, arrived->staging + from, bytes);
        });
      }
      arrived = piece;
    } while (arrived);
  });
}

void Lane::finish() const {
  if (gpu != nullptr) {
    gpu->synchronize(stream);
  }
}

std::shared_ptr<const Lane> take_lane(const cuda::Gpu* gpu) {
  struct Pool {
    std::mutex mutex;
    std::list<Lane> idle;
    std::list<Lane> busy;
  };
  // Never destroyed: other threads may be at work at exit.
  static Pool& pool = *new Pool;
  const std::uint64_t epoch = gpu != nullptr ? gpu->epoch() : 0;
  const std::lock_guard lock(pool.mutex);
  auto lane = std::ranges::find_if(
      pool.idle, [&](const Lane& idle) { return idle.gpu == gpu && idle.epoch == epoch; });
  if (lane == pool.idle.end()) {
    const auto number = static_cast<int>(kFirstStream + pool.idle.size() + pool.busy.size());
    lane = pool.idle.insert(
        lane, gpu == nullptr ? Lane{gpu, epoch, nullptr, new char[2 * kPieceBytes]}
                             : Lane{gpu, epoch, gpu->side_stream(number),
                                    static_cast<char*>(gpu->pin_for_good(2 * kPieceBytes))});
  }
  pool.busy.splice(pool.busy.end(), pool.idle, lane);
  return {&*lane, [lane](const Lane*) {
            const std::lock_guard again(pool.mutex);
            pool.idle.splice(pool.idle.begin(), pool.busy, lane);
          }};
}

}  // namespace einloom::detail::streaming
