#include "cpu/reduction.hpp"

#include <algorithm>

#include "cpu/offsets.hpp"
#include "cpu/operators.hpp"

namespace einloom::detail::cpu {
namespace {

constexpr int64_t kMostParts = 16;

using Table = std::array<int64_t, kBlock>;

template <class Value>
class Loops {
 public:
  Loops(const Problem& problem, const Modes& outputs, const Call& call)
      : problem_(problem),
        outputs_(outputs),
        call_(call),
        count_(total_extent(outputs)),
        length_(call.touches(kA) ? total_extent(problem.k) : 0),
        along_terms_(length_ >= 16 &&
                     (count_ < 16 || least_stride(problem.k, kA) < least_stride(outputs, kA))) {}

  // Many outputs are shared among the threads. With few, the terms are, in a fixed number of parts.
  void run() const {
    const int64_t block = along_terms_ && length_ >= kBlock ? 16 : kBlock;
    const bool parallel = count_ * length_ >= kLeastParallelWork;
    const int64_t parts =
        count_ < kMostParts * block && length_ >= kMostParts * kBlock ? kMostParts : 1;
#pragma omp parallel for schedule(static) if (parallel && parts == 1)
    for (int64_t first = 0; first < count_; first += block) {
      const auto width = static_cast<std::size_t>(std::min(block, count_ - first));
      if (parts == 1) {
        Block results;
        reduce(first, 0, length_, {results.data(), width});
        write(first, {results.data(), width});
      } else {
        reduce_in_parts(first, width, parallel);
      }
    }
  }

 private:
  using Block = std::array<Value, kBlock>;

  void reduce_in_parts(int64_t first, std::size_t width, bool parallel) const {
    std::array<Block, kMostParts> results;
    const int64_t part_length = round_up(ceil_div(length_, kMostParts), kBlock);
#pragma omp parallel for schedule(static) if (parallel)
    for (int64_t part = 0; part < kMostParts; ++part) {
      reduce(first, part * part_length, std::min((part + 1) * part_length, length_),
             {results[part].data(), width});
    }
    const std::span<Value> total(results[0].data(), width);
    with_binary<Value>(problem_.formula.with_b, [&](auto combine, Value) {
      for (int64_t part = 1; part < kMostParts; ++part) {
        std::transform(total.begin(), total.end(), results[part].begin(), total.begin(), combine);
      }
    });
    write(first, total);
  }

  void reduce(int64_t first, int64_t begin, int64_t end, std::span<Value> results) const {
    Table own;
    Table terms;
    Block values;
    fill_offsets(outputs_, kA, first, std::ssize(results), own.data());
    const auto read = [&](int64_t base, const Table& offsets, std::size_t count) {
      gather(
          problem_.tensors[kA], call_.origin(problem_, kA),
          [&](std::size_t i) { return base + offsets[i]; }, std::span(values.data(), count));
    };
    with_binary<Value>(problem_.formula.with_b, [&](auto combine, Value identity) {
      std::fill(results.begin(), results.end(), identity);
      for (int64_t start = begin; start < end; start += kBlock) {
        const auto depth = static_cast<std::size_t>(std::min(kBlock, end - start));
        fill_offsets(problem_.k, kA, start, static_cast<int64_t>(depth), terms.data());
        for (std::size_t k = 0; k < depth && !along_terms_; ++k) {
          read(terms[k], own, results.size());
          std::transform(results.begin(), results.end(), values.begin(), results.begin(), combine);
        }
        for (std::size_t i = 0; i < results.size() && along_terms_; ++i) {
          read(own[i], terms, depth);
          // A tree, whose levels vectorize as a chain would not.
          for (std::size_t left = depth; left > 1; left -= left / 2) {
            std::transform(values.begin(), values.begin() + left / 2,
                           values.begin() + (left - left / 2), values.begin(), combine);
          }
          results[i] = combine(results[i], values[0]);
        }
      }
    });
  }

  void write(int64_t first, std::span<Value> results) const {
    Table offsets;
    const auto offset = [&](std::size_t i) { return offsets[i]; };
    Block addends{};
    if (call_.touches(kC)) {
      fill_offsets(outputs_, kC, first, std::ssize(results), offsets.data());
      gather(problem_.tensors[kC], call_.origin(problem_, kC), offset,
             std::span(addends.data(), results.size()));
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = (call_.alpha != 0.0 ? times(results[i], call_.alpha) : 0) +
                   (call_.touches(kC) ? times(addends[i], call_.beta) : 0);
    }
    fill_offsets(outputs_, kD, first, std::ssize(results), offsets.data());
    scatter(problem_.type(kD), call_.origin(problem_, kD), offset, results);
  }

  const Problem& problem_;
  const Modes& outputs_;
  const Call& call_;
  int64_t count_;
  int64_t length_;
  bool along_terms_;  // else the inner loop runs along the outputs
};

}  // namespace

Reduction::Reduction(const Problem& problem)
    : problem_(problem), outputs_(in_memory_order(problem.output_modes(), kA)) {}

void Reduction::run(const Call& call) const {
  if (is_complex(problem_.type(kD))) {
    Loops<Scalar>(problem_, outputs_, call).run();
  } else {
    Loops<double>(problem_, outputs_, call).run();
  }
}

}  // namespace einloom::detail::cpu
