#pragma once

#include "planner/tile/candidate.hpp"

namespace einloom::detail::tile {

// Predicts a tile shape's time before its tilings are known, by taking them to be ideal. That is
// cheap enough to pick the few shapes that are worth working out.
class Sketch {
 public:
  explicit Sketch(const Scope& scope);

  double seconds(const TileVariant& variant, Tensor row_input, int64_t length,
                 int64_t splits) const;

 private:
  enum Side { kM, kN, kK, kBatch };

  // A mode with which a tensor's contiguous memory goes on.
  struct Stretch {
    Side side;
    int64_t extent;
  };

  int64_t run_bytes(Tensor tensor, std::array<int64_t, 4> room) const;

  const Scope& scope_;
  std::array<int64_t, 4> extents_;  // by Side
  PerTensor<SmallVector<Stretch, 8>> stretches_;
  PerTensor<int> vectors_;
};

}  // namespace einloom::detail::tile
