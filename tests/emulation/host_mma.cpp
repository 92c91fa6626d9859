// Matrix instructions of the host PTX layer. They sum in ascending k; tensor cores round 16-bit
// products differently, but within the same error bound.
#include <array>

#include "emulation/host_ptx.hpp"

namespace einloom::kernels::ptx {
namespace {

using emulation::require;

template <class T>
class WarpValues {
 public:
  explicit WarpValues(const T& own) : lanes_(emulation::exchange_in_warp(&own, sizeof(T))) {}
  [[gnu::always_inline]] const T& operator[](u32 lane) const {
    return *reinterpret_cast<const T*>(lanes_[lane].bytes);
  }

 private:
  const emulation::LaneData* lanes_;
};

u32 group() { return thread_index() % kWarpSize / 4; }
u32 member() { return thread_index() % 4; }

// One element of a 128-byte swizzled operand, addressed as its descriptor says.
u16 element_at(const MatrixDescriptor& matrix, u32 free, u32 k) {
  const auto field = [&](int shift) {
    return static_cast<u32>(matrix.bits >> shift & 0x3FFF) * 16;
  };
  const u32 address =
      field(0) + (matrix.transposed
                      ? free / 64 * field(16) + free % 64 * 2 + k / 8 * field(32) + k % 8 * 128
                      : free / 8 * field(32) + free % 8 * 128 + k * 2);
  return *reinterpret_cast<const u16*>(shared_memory() + (address ^ (address / 128 % 8 * 16)));
}

}  // namespace

void load_matrices(u32* out, u32 count, bool transpose, const void* line) {
  using Line = std::array<u16, 8>;
  Line own{};
  if (thread_index() % kWarpSize < 8 * count) {
    require(shared_address(line) % 16 == 0, "ldmatrix lines are aligned to 16 bytes");
    std::memcpy(own.data(), line, sizeof(own));
  }
  const WarpValues<Line> lines(own);
  for (u32 matrix = 0; matrix < count; ++matrix) {
    const auto at = [&](u32 column) -> u32 {
      return transpose ? lines[8 * matrix + column][group()] : lines[8 * matrix + group()][column];
    };
    out[matrix] = at(2 * member()) | at(2 * member() + 1) << 16;
  }
}

// The two products touch only registers, so the sanitizers would only slow them.
__attribute__((no_sanitize("address", "alignment"))) void mma(double& c0, double& c1, double& c2,
                                                              double& c3, double a_upper,
                                                              double a_lower, double b) {
  const WarpValues<std::array<double, 3>> lanes({a_upper, a_lower, b});
  const std::array<double*, 4> sums = {&c0, &c1, &c2, &c3};
  const u32 row = group();
  const u32 column = 2 * member();
  for (u32 e = 0; e < 4; ++e) {
    for (u32 k = 0; k < 4; ++k) {
      *sums[e] = std::fma(lanes[4 * row + k][e / 2], lanes[4 * (column + e % 2) + k][2], *sums[e]);
    }
  }
}

__attribute__((no_sanitize("address", "alignment"))) void half_mma(float (&c)[4], const u32 (&a)[4],
                                                                   const u32 (&b)[2],
                                                                   Decode decode) {
  const WarpValues<std::array<u32, 6>> lanes({a[0], a[1], a[2], a[3], b[0], b[1]});
  const u32 row = group();
  const u32 column = 2 * member();
  for (u32 e = 0; e < 4; ++e) {
    for (u32 k = 0; k < 16; ++k) {
      const auto part = [&](u32 owner, u32 index) {
        return decode(static_cast<u16>(lanes[4 * owner + k % 8 / 2][index] >> (k % 2 * 16)));
      };
      c[e] += part(row, k / 8 * 2 + e / 2) * part(column + e % 2, 4 + k / 8);
    }
  }
}

void warpgroup_mma(float (*c)[4], u32 fragments, MatrixDescriptor a, MatrixDescriptor b,
                   Decode decode) {
  require(a.bits >> 62 == 1 && b.bits >> 62 == 1, "wgmma operands have the 128-byte swizzle");
  const u32 row = warp_index() % 4 * 16 + group();
  const u32 first_column = 2 * member();
  for (u32 k = 0; k < 16; ++k) {
    const float upper = decode(element_at(a, row, k));
    const float lower = decode(element_at(a, row + 8, k));
    for (u32 n = 0; n < 2 * fragments; ++n) {
      const float factor = decode(element_at(b, n / 2 * 8 + first_column + n % 2, k));
      c[n / 2][n % 2] += upper * factor;
      c[n / 2][2 + n % 2] += lower * factor;
    }
  }
}

}  // namespace einloom::kernels::ptx
